//! Which nodes a caller may speak for.

use std::sync::Arc;

use crate::api::Role;
use crate::api::agents::Reach;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::NodeKey;
use crate::base::vocab::gm;
use crate::broker::{Broker, status};
use crate::knowledge::catalog::{Subject, key_of};
use crate::knowledge::store::Store;

/// `NAME` or `NAME@SITE`, which can be a token's name.
pub fn agent_name(NodeKey { name, site }: &NodeKey) -> String {
    site.iter().fold(name.to_string(), |name, site| format!("{name}@{site}"))
}

impl Broker {
    /// The node that `NAME` or `NAME@SITE` stands for, be it known or not. A name alone means the node that has no site,
    /// or else the only one of that name.
    pub(in crate::broker) fn node_called(&self, store: &Store, text: &str) -> Result<NodeKey> {
        let (name, site) = text.split_once('@').map_or((text, None), |(name, site)| (name, Some(site)));
        if text.len() > 255
            || [name]
                .into_iter()
                .chain(site)
                .any(|it| it.is_empty() || it.trim() != it || it.contains(char::is_control))
        {
            return Err(Error::new(Code::BadValue, format!("{text:?} is not a node's name, or NAME@SITE")));
        }
        let given = NodeKey { name: name.into(), site: site.map(Arc::from) };
        let population = self.catalog.table(store, Subject::Node, &[]).population;
        let namesakes: Vec<_> = population.named(name).map(|row| population.key(row)).collect();
        match namesakes[..] {
            [only] if site.is_none() => Ok(only.clone()),
            [first, _, ..] if site.is_none() && !namesakes.contains(&&given) => {
                let error = Error::new(Code::Ambiguous, format!("several sites have a node `{name}`"));
                Err(error.with_help(format!("name one, as in `{}`", agent_name(first))))
            }
            _ => Ok(given),
        }
    }

    /// The same, for one that is described.
    pub(in crate::broker) fn known_node(&self, store: &Store, text: &str) -> Result<NodeKey> {
        let population = self.catalog.table(store, Subject::Node, &[]).population;
        let node = self.node_called(store, text)?;
        let row = population.named(&node.name).find(|row| *population.key(*row) == node);
        Ok(population.key(row.map_or_else(|| population.find(store, text), Ok)?).clone())
    }

    /// The same, for an admin or for the agent whose token has that name.
    pub(in crate::broker) fn own_node(&self, store: &Store, text: &str) -> Result<NodeKey> {
        let node = self.node_called(store, text)?;
        match self.caller.role {
            Role::Admin => Ok(node),
            Role::Agent if self.node_called(store, self.caller())? == node => Ok(node),
            Role::Agent => {
                Err(Error::new(Code::Forbidden, format!("this token speaks only for the node `{}`", self.caller())))
            }
            _ => Err(Error::new(Code::Forbidden, format!("only the agent of `{text}`, or an admin, can speak for it"))
                .with_help(format!("`gridmatch token create {text} --role agent` makes its token"))),
        }
    }

    /// Fails unless the caller may speak for them all.
    pub(in crate::broker) fn check_reach(&self, store: &Store, reach: &Reach) -> Result<()> {
        match reach {
            Reach::Node(name) => self.own_node(store, name).map(drop),
            Reach::Source(source) if store.sources.info(source).is_none() => {
                Err(Error::new(Code::NotFound, format!("there is no source `{source}`")))
            }
            Reach::Source(source) => self.check_ownership(store, [&**source]),
        }
    }

    pub(in crate::broker) fn nodes_within(&self, store: &Store, reach: &Reach) -> Vec<NodeKey> {
        match reach {
            Reach::Node(name) => self.node_called(store, name).into_iter().collect(),
            Reach::Source(source) => {
                status::described(store, gm::NODE, &[source]).into_iter().map(|id| key_of(store, id)).collect()
            }
        }
    }
}
