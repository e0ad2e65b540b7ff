//! Looks up nodes by the names that agents use, and checks which nodes a caller may report on or act for.

use std::sync::Arc;

use super::service::SourceService;
use super::status::described;
use crate::api::agents::AgentScope;
use crate::api::{Caller, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::NodeKey;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{FormerKeys, Subject, key_of};
use crate::knowledge::store::Store;

/// Writes a node's key as `NAME` or `NAME@SITE`, which is also the name of its agent's token.
pub fn agent_name(NodeKey { name, site }: &NodeKey) -> String {
    site.iter().fold(name.to_string(), |name, site| format!("{name}@{site}"))
}

/// Reads a node's key from `NAME` or `NAME@SITE`.
pub fn parse_agent_name(text: &str) -> Result<NodeKey> {
    let (name, site) = text.split_once('@').map_or((text, None), |(name, site)| (name, Some(site)));
    let is_bad = |part: &str| part.is_empty() || part.trim() != part || part.contains(char::is_control);
    if text.len() > 255 || is_bad(name) || site.is_some_and(is_bad) {
        return Err(Error::new(Code::BadValue, format!("{text:?} is not a node's name, or NAME@SITE")));
    }
    Ok(NodeKey { name: name.into(), site: site.map(Arc::from) })
}

impl SourceService {
    /// The node that an agent means by the name that it was told at its start. The node may have another site by now.
    pub fn node_once_called(&self, store: &Store, text: &str) -> Result<NodeKey> {
        let key = self.node_called(store, text)?;
        Ok(FormerKeys::of(store).present_key(&key).filter(|present| present.name == key.name).unwrap_or(key))
    }
    /// The node that `NAME` or `NAME@SITE` stands for, whether or not it is known. A name alone means the only node of
    /// that name, or else the only one that an agent has reported on, or else the one that has no site.
    pub fn node_called(&self, store: &Store, text: &str) -> Result<NodeKey> {
        let given = parse_agent_name(text)?;
        let name = &*given.name;
        let site = given.site.as_ref();
        let population = self.matcher.catalog.table(store, Subject::Node, &[]).population;
        let namesakes: Vec<_> = population.named(name).map(|row| population.key(row)).collect();
        let has_agent = |key: &&NodeKey| store.sources.info(&format!("agent/{}", agent_name(key))).is_some();
        let with_agents: Vec<_> =
            namesakes.iter().copied().filter(|key| namesakes.len() > 1 && has_agent(key)).collect();
        match namesakes[..] {
            [only] if site.is_none() => Ok(only.clone()),
            // If several sites have a node of this name and an agent has reported on only one, the name means that one.
            _ if site.is_none()
                && let [reported] = with_agents[..] =>
            {
                Ok(reported.clone())
            }
            [first, _, ..] if site.is_none() && !namesakes.contains(&&given) => {
                let error = Error::new(Code::Ambiguous, format!("several sites have a node `{name}`"));
                Err(error.with_help(format!("name one, as in `{}`", agent_name(first))))
            }
            _ => Ok(given),
        }
    }

    pub fn has_node(&self, store: &Store, node: &NodeKey) -> bool {
        let population = self.matcher.catalog.table(store, Subject::Node, &[]).population;
        population.named(&node.name).any(|row| population.key(row) == node)
    }

    /// Finds a node as [`Self::node_called`] does, but fails unless some source describes it.
    pub fn known_node(&self, store: &Store, text: &str) -> Result<NodeKey> {
        let population = self.matcher.catalog.table(store, Subject::Node, &[]).population;
        let node = self.node_called(store, text)?;
        let row = population.named(&node.name).find(|row| *population.key(*row) == node);
        Ok(population.key(row.map_or_else(|| population.find(store, text), Ok)?).clone())
    }

    /// Finds a node as [`Self::node_called`] does, but fails unless the caller is an admin or that node's agent.
    pub fn own_node(&self, caller: &Caller, store: &Store, text: &str) -> Result<NodeKey> {
        let node = self.node_called(store, text)?;
        match caller.role() {
            Role::Admin => Ok(node),
            Role::Agent if self.node_once_called(store, caller.name())? == self.node_once_called(store, text)? => {
                Ok(node)
            }
            Role::Agent => {
                Err(Error::new(Code::Forbidden, format!("this token speaks only for the node `{}`", caller.name())))
            }
            _ => Err(Error::new(Code::Forbidden, format!("only the agent of `{text}`, or an admin, can speak for it"))
                .with_command_help(format!("`gridmatch token create {text} --role agent` makes its token"))),
        }
    }

    /// Fails unless the caller may speak for all the nodes in the scope.
    pub fn check_scope(&self, caller: &Caller, store: &Store, scope: &AgentScope) -> Result<()> {
        match scope {
            AgentScope::Node(name) => self.own_node(caller, store, name).map(drop),
            AgentScope::Source(source) if store.sources.info(source).is_none() => {
                Err(Error::new(Code::NotFound, format!("there is no source `{source}`")))
            }
            AgentScope::Source(source) => self.check_ownership(caller, store, [&**source]),
        }
    }

    pub fn nodes_within(&self, store: &Store, scope: &AgentScope) -> Vec<NodeKey> {
        match scope {
            AgentScope::Node(name) => self.node_once_called(store, name).into_iter().collect(),
            AgentScope::Source(source) => {
                described(store, gm::NODE, &[source]).into_iter().map(|id| key_of(store, id)).collect()
            }
        }
    }
}
