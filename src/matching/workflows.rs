//! Answers a request to compose workflows, among the tools that the request and the caller's view allow.

use std::sync::Arc;

use super::judge::Judge;
use super::search::Matcher;
use super::service::MatchService;
use crate::api::{Caller, ComposeRequest, Degree, Workflows};
use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Schema, resolve_goal};
use crate::knowledge::store::Store;
use crate::snapshot::Snapshot;
use crate::synthesis::{Tool, answer, node_goal};

impl MatchService {
    /// Finds the shortest workflows from the data that the user has to the data that is wanted, or says what is
    /// missing.
    pub fn compose(&self, caller: &Caller, snapshot: Arc<Snapshot>, request: &ComposeRequest) -> Result<Workflows> {
        self.compose_among(caller, snapshot, request, None, |_, _| true)
    }

    /// Composes workflows from the tools that pass `is_usable`. If a view is given, a tool must also be able to run on
    /// one of the view's nodes.
    pub fn compose_among(
        &self,
        caller: &Caller,
        snapshot: Arc<Snapshot>,
        request: &ComposeRequest,
        view: Option<&str>,
        is_usable: fn(&Store, &Tool) -> bool,
    ) -> Result<Workflows> {
        let registry = &snapshot.synthesis.registry;
        let view = view.map(|name| self.viewed(caller, &snapshot, name)).transpose()?;
        let nodes = view.as_ref().and_then(|view| view.nodes.as_deref());
        let usable = registry.tools.iter().map(|tool| {
            let is_reliable =
                request.min_reliability.is_none_or(|least| tool.reliability.is_some_and(|it| it >= least));
            Ok(is_reliable
                && is_usable(&snapshot.store, tool)
                && ((!request.deployed && view.is_none()) || self.is_deployed(&snapshot, nodes, tool)?))
        });
        let usable = usable.collect::<Result<Vec<_>>>()?;
        let deadline = caller.searching_for(self.options.query_time).deadline;
        let mut reply = answer(&Schema::of(&snapshot.store), registry, request, &usable, deadline)?;
        // The reason and the list of what is missing would speak of tools outside the view.
        if reply.workflows.is_empty() && view.is_some() {
            reply.reason = Some("the shared nodes can run none".to_owned());
            reply.missing = Vec::new();
        }
        Ok(reply)
    }

    /// Whether some node can run the tool. If `nodes` is given, only those count.
    fn is_deployed(&self, snapshot: &Snapshot, nodes: Option<&[TermId]>, tool: &Tool) -> Result<bool> {
        let store = &snapshot.store;
        if !store.facts.any([None, Some(gm::RUNS), None]) {
            return Ok(false);
        }
        let (goal, _) = resolve_goal(store, &format!("what {} requires", tool.name), &node_goal(store, tool.id))?;
        let matcher = Matcher::new(Judge::new(store), &self.catalog).confined_to(nodes);
        Ok(matcher.rank(&goal, &[], Degree::Exact, 0).counts[0] > 0)
    }
}
