//! Who will run a user's steps on which node, and where a step's tools are or could be installed.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::record::Run;
use super::records::Worker;
use super::service::RunDraft;
use super::tools::{Kit, check_not_revoked};
use crate::api::agents::Reach;
use crate::api::{Caller, Step};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{NodeKey, Seconds};
use crate::planning::booking::Order;
use crate::scheduler::{Pool, Stock, stated_length};
use crate::synthesis::Requirements;

/// The workers that are there for one user.
#[derive(Default)]
pub struct Crew {
    pub runners: FxHashMap<NodeKey, Arc<Worker>>,
    pub installers: FxHashMap<NodeKey, Arc<Worker>>,
}

/// Where one step could run.
pub struct Venues {
    pub length: Seconds,
    pub kit: Kit,
    /// The nodes that have its tools, and those on which they could be installed. Each set has a pool that holds it.
    pub equipped: (Arc<Pool>, FxHashSet<NodeKey>),
    pub bare: (Arc<Pool>, FxHashSet<NodeKey>),
}

impl Crew {
    /// With `only`, that one worker. A node's own agent comes before a batch system that has the node.
    pub fn of(draft: &RunDraft<'_>, stock: &Stock, user: &str, only: Option<&str>) -> Result<Self> {
        let mut workers = match only {
            Some(name) => Vec::from_iter(draft.peek(|tables| tables.record::<Worker>(name))?),
            None => draft.peek(|tables| tables.open_records())?,
        };
        workers.retain(|it| it.is_private == only.is_some() && it.is_present(draft.now));
        workers.sort_by_key(|it| matches!(it.reach, Reach::Node(_)));
        let mut crew = Self::default();
        for worker in workers.into_iter().map(Arc::new) {
            for node in draft.runs.sources.nodes_within(&stock.knowledge.store, &worker.reach) {
                if worker.is_private || worker.users.iter().any(|it| it == user) {
                    crew.runners.insert(node.clone(), worker.clone());
                }
                if matches!(worker.reach, Reach::Node(_)) {
                    crew.installers.insert(node, worker.clone());
                }
            }
        }
        Ok(crew)
    }

    pub fn for_run(draft: &RunDraft<'_>, stock: &Stock, run: &Run) -> Result<Self> {
        Self::of(draft, stock, &run.client.name, run.worker.as_deref())
    }

    /// Fails if there is none.
    pub fn venues(&self, draft: &RunDraft<'_>, stock: &Stock, run: &Run, step: &Step) -> Result<Venues> {
        let (store, registry) = (&stock.knowledge.store, &stock.knowledge.synthesis.registry);
        let (length, Requirements { activities, clauses }) =
            match store.terms.find_iri(&step.iri).and_then(|id| registry.position(id)) {
                _ if run.program.is_some() => (None, Requirements::default()),
                Some(at) => (stated_length(&registry.tools[at])?, Requirements::of(store, registry.tools[at].id)),
                None => {
                    return Err(Error::new(Code::NoMatch, format!("`{}` is no longer a known activity", step.name)));
                }
            };
        activities.iter().try_for_each(|(id, _)| check_not_revoked(store, *id))?;
        let kit = Kit::of(draft, store, activities)?;
        let pool = |more: Vec<&str>| {
            let goal = [more, vec![&run.order.goal]].concat().join("\n");
            modest_pool(&draft.caller, stock, Order { goal, ..run.order.clone() })
        };
        let hardware = || clauses.iter().map(String::as_str);
        let (equipped, bare) = (pool(kit.clauses().chain(hardware()).collect())?, pool(hardware().collect())?);
        let served = |pool: &Pool| {
            Vec::from_iter(
                pool.members.iter().filter(|it| self.runners.contains_key(&it.key)).map(|it| (it.id, it.key.clone())),
            )
        };
        let with: FxHashSet<_> = served(&equipped).into_iter().map(|(_, key)| key).collect();
        let installable = served(&bare)
            .into_iter()
            .map(|(id, key)| Ok((kit.lacking(store, id, &key, self.installers.get(&key).map(|it| &**it))?, key)));
        let installable: Vec<Result<_>> = installable.collect();
        let without: FxHashSet<_> = installable.iter().flatten().map(|(_, key)| key.clone()).collect();
        match installable.into_iter().find_map(Result::err) {
            _ if !with.is_empty() || !without.is_empty() => Ok(Venues {
                length: length.unwrap_or(run.length),
                kit,
                equipped: (equipped, with),
                bare: (bare, without),
            }),
            Some(error) => Err(error),
            None if bare.members.is_empty() => Err(bare.never(stock)),
            None if run.worker.is_some() => {
                Err(Error::new(Code::NoMatch, format!("this machine does not meet `{}`", bare.goal)))
            }
            None => {
                let message =
                    format!("no agent runs the jobs of {} on a node that meets `{}`", run.client.name, bare.goal);
                Err(Error::new(Code::Unavailable, message)
                    .with_setup_help("an agent's configuration lists the users whom it serves; with no `--server` and no `--detach`, `--here` needs none"))
            }
        }
    }
}

impl Venues {
    pub fn has(&self, node: &NodeKey) -> bool {
        self.equipped.1.contains(node) || self.bare.1.contains(node)
    }
}

/// An order with no amount takes one CPU, where a booking would take the whole node.
fn modest_pool(caller: &Caller, stock: &Stock, order: Order) -> Result<Arc<Pool>> {
    let pool = stock.pool(caller, &order)?;
    let takes_all = pool
        .members
        .iter()
        .find_map(|it| pool.need(stock, it).ok())
        .is_some_and(|it| it.exclusive && it.capacity.cpus > 0);
    match takes_all && !pool.order.exclusive && pool.order.total.is_none() {
        true => stock.pool(caller, &Order { cpus: Some(1), ..order }),
        false => Ok(pool),
    }
}
