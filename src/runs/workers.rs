//! Who will run a user's steps on which node, and where a step's tools are or could be installed.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::record::RunRecord;
use super::records::Worker;
use super::service::RunDraft;
use super::tools::{Pending, RequiredTools, needs_deployment};
use crate::api::agents::AgentScope;
use crate::api::{Caller, Step};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{NodeKey, Seconds, TermId};
use crate::planning::booking::{Leg, ResourceRequest};
use crate::scheduler::tools::check_not_revoked;
use crate::scheduler::{BookableNodes, Candidates, stated_length};
use crate::synthesis::Requirements;

/// The workers that have been heard from lately and can serve one user, by node.
#[derive(Default)]
pub struct Workers {
    /// The worker that would run the user's steps on each node.
    pub runners: FxHashMap<NodeKey, Arc<Worker>>,
    /// The worker that would install tools on each node. Only a node's own agent does that.
    pub installers: FxHashMap<NodeKey, Arc<Worker>>,
}

/// Where one step could run.
pub struct EligibleNodes {
    pub length: Seconds,
    /// The step's own tool and its dependencies, apart from those that are on every PATH.
    pub tools: Vec<TermId>,
    /// The candidates that already have the step's tools, and the keys of those among them on which a worker could run
    /// it.
    pub equipped: (Arc<Candidates>, FxHashSet<NodeKey>),
    /// The candidates that meet the step's needs apart from tools, and the keys of those among them that have a worker
    /// and either have the tools or could have them installed.
    pub bare: (Arc<Candidates>, FxHashSet<NodeKey>),
}

impl Workers {
    /// Finds the workers for a user, or with `only` just the private worker of that name. A node's own agent is
    /// preferred to a batch system that has the node.
    pub fn of(draft: &RunDraft<'_>, bookable: &BookableNodes, user: &str, only: Option<&str>) -> Result<Self> {
        let mut present = match only {
            Some(name) => Vec::from_iter(draft.read_unrecorded(|tables| tables.record::<Worker>(name))?),
            None => draft.read_unrecorded(|tables| tables.open_records())?,
        };
        present.retain(|it| it.is_private == only.is_some() && it.is_present(draft.now));
        present.sort_by_key(|it| matches!(it.scope, AgentScope::Node(_)));
        let mut workers = Self::default();
        for worker in present.into_iter().map(Arc::new) {
            for node in draft.runs.sources.nodes_within(&bookable.snapshot.store, &worker.scope) {
                if worker.is_private || worker.serves(user) {
                    workers.runners.insert(node.clone(), worker.clone());
                }
                if matches!(worker.scope, AgentScope::Node(_)) {
                    workers.installers.insert(node, worker.clone());
                }
            }
        }
        Ok(workers)
    }

    pub fn for_run(draft: &RunDraft<'_>, bookable: &BookableNodes, run: &RunRecord) -> Result<Self> {
        Self::of(draft, bookable, &run.customer.name, run.worker.as_deref())
    }

    /// Finds the nodes on which a worker could run the step. Fails, with the reason, if there is none.
    pub fn eligible_nodes(
        &self,
        draft: &RunDraft<'_>,
        bookable: &BookableNodes,
        run: &RunRecord,
        step: &Step,
    ) -> Result<EligibleNodes> {
        let store = &bookable.snapshot.store;
        let registry = &bookable.snapshot.synthesis.registry;
        let (length, Requirements { activities, mut clauses, hints }) =
            match store.terms.find_iri(&step.iri).and_then(|id| registry.position(id)) {
                _ if run.program.is_some() => (None, Requirements::default()),
                Some(at) => (stated_length(&registry.tools[at])?, Requirements::of(store, registry.tools[at].id)),
                None => {
                    return Err(Error::new(Code::NoMatch, format!("`{}` is no longer a known activity", step.name)));
                }
            };
        activities.iter().try_for_each(|(id, _)| check_not_revoked(store, *id))?;
        let mut tools = Vec::new();
        let mut tool_clauses = Vec::new();
        for (activity, clause) in &activities {
            if needs_deployment(store, *activity)? {
                tools.push(*activity);
                tool_clauses.push(clause.as_str());
            }
        }
        let candidates = |more: Vec<&str>| {
            let goal = [more, vec![&run.resources.goal]].concat().join("\n");
            modest_candidates(&draft.caller, bookable, ResourceRequest { goal, ..run.resources.clone() })
        };

        let served = |candidates: &Candidates| {
            Vec::from_iter(
                candidates
                    .members
                    .iter()
                    .filter(|it| self.runners.contains_key(&it.key))
                    .map(|it| (it.id, it.key.clone())),
            )
        };
        if !hints.is_empty() && served(&*candidates(clauses.iter().map(String::as_str).collect())?).is_empty() {
            clauses.retain(|clause| !hints.contains(clause));
        }
        let hardware = || clauses.iter().map(String::as_str);
        let equipped = candidates(tool_clauses.into_iter().chain(hardware()).collect())?;
        let bare = candidates(hardware().collect())?;
        let pending = Pending::of(draft)?;
        let mut with = FxHashSet::default();
        let mut without = FxHashSet::default();
        let mut obstacle = None;
        for (id, key) in served(&bare) {
            let installer = self.installers.get(&key).map(|it| &**it);
            match draft.tools_of_step(bookable, run, &tools, id).lacking(&key, installer, &pending) {
                Ok(install) => {
                    with.extend((install.recipes.is_empty() && equipped.member(&key).is_some()).then(|| key.clone()));
                    without.insert(key);
                }
                Err(error) => obstacle = obstacle.or(Some(error)),
            }
        }
        match obstacle {
            _ if !without.is_empty() => Ok(EligibleNodes {
                length: length.unwrap_or(run.length),
                tools,
                equipped: (equipped, with),
                bare: (bare, without),
            }),
            Some(error) => Err(error),
            None if bare.members.is_empty() => Err(bare.why_impossible(bookable)),
            None if run.worker.is_some() => {
                Err(Error::new(Code::NoMatch, format!("this machine does not meet `{}`", bare.goal)))
            }
            None => {
                let message =
                    format!("no agent runs the jobs of {} on a node that meets `{}`", run.customer.name, bare.goal);
                Err(Error::new(Code::Unavailable, message)
                    .with_setup_help("an agent's configuration lists the users whom it serves; with no `--server` and no `--detach`, `--here` needs none"))
            }
        }
    }
}

impl RunDraft<'_> {
    /// What a step needs on a node: its `own` tools, and those that the goals of the run and of its booking ask for.
    pub fn tools_of_step<'a>(
        &self,
        bookable: &'a BookableNodes,
        run: &RunRecord,
        own: &[TermId],
        node: TermId,
    ) -> RequiredTools<'a> {
        let booking = self.standing(run.booking.as_deref());
        let is_on_node =
            |leg: &&Leg| leg.step.is_none() && leg.allocations.iter().any(|it| bookable.node(&it.node) == Some(node));
        let of_booking = booking.iter().flat_map(|booking| &booking.legs).filter(is_on_node).map(|leg| &leg.resources);
        let of_run = bookable.tools_for(&run.resources, node);
        let mut chosen: Vec<_> = of_booking.flat_map(|goal| bookable.tools_for(goal, node)).collect();
        chosen.retain(|tool| of_run.iter().all(|own| own.activity != tool.activity));
        chosen.extend(of_run);
        RequiredTools::new(&bookable.snapshot.store, node, own, &chosen, run.pins.clone())
    }
}

impl EligibleNodes {
    pub fn has(&self, node: &NodeKey) -> bool {
        self.equipped.1.contains(node) || self.bare.1.contains(node)
    }
}

/// The candidates for a step. A resource request with no amount takes one CPU, whereas a booking would take the whole
/// node.
fn modest_candidates(caller: &Caller, bookable: &BookableNodes, resources: ResourceRequest) -> Result<Arc<Candidates>> {
    let candidates = bookable.candidates(caller, &resources)?;
    let takes_all = candidates
        .members
        .iter()
        .find_map(|it| candidates.need(bookable, it).ok())
        .is_some_and(|it| it.exclusive && it.capacity.cpus > 0);
    if takes_all && !candidates.resources.exclusive && candidates.resources.total.is_none() {
        bookable.candidates(caller, &ResourceRequest { cpus: Some(1), ..resources })
    } else {
        Ok(candidates)
    }
}
