//! Answers a request to compose workflows, by setting up the composer and wording its result.

use std::sync::Arc;

use super::search::Matcher;
use super::service::MatchService;
use crate::api::{Caller, ComposeRequest, Degree, Workflows};
use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Schema, resolve_goal};
use crate::knowledge::store::Store;
use crate::snapshot::Snapshot;
use crate::synthesis::{Composer, Tool, datum, node_goal, reason, settings, tools_called};

const MAX_WORKFLOWS: usize = 1_000;
const DEFAULT_SUGGESTIONS: usize = 10;
/// The search budget if the request gives none, in millions of operations.
const DEFAULT_BUDGET: u64 = 1_000;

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
        let (objective, export) = settings(request)?;

        let schema = &Schema::of(&snapshot.store);
        let registry = &snapshot.synthesis.registry;
        let [have, want] = [&request.have, &request.want]
            .map(|data| data.iter().map(|text| datum(schema, text)).collect::<Result<Vec<_>>>());
        let [uses, avoided] = [&request.uses, &request.avoid]
            .map(|names| names.iter().map(|name| tools_called(schema, registry, name)).collect::<Result<Vec<_>>>());
        let view = view.map(|name| self.viewed(caller, &snapshot, name)).transpose()?;
        let nodes = view.as_ref().and_then(|view| view.nodes.as_deref());
        let allowed = registry.tools.iter().map(|tool| {
            let is_reliable =
                request.min_reliability.is_none_or(|least| tool.reliability.is_some_and(|it| it >= least));
            Ok(is_reliable
                && is_usable(&snapshot.store, tool)
                && ((!request.deployed && view.is_none()) || self.is_deployed(&snapshot, nodes, tool)?))
        });
        let mut composer = Composer {
            schema,
            registry,
            have: have?,
            want: want?,
            allowed: allowed.collect::<Result<_>>()?,
            uses: uses?,
            deadline: caller.searching_for(self.options.query_time).deadline,
            least_reliability: request.min_reliability.filter(|least| *least > 0.0),
        };
        for tool in avoided?.into_iter().flatten() {
            composer.allowed[tool] = false;
        }

        let budget = request.budget.unwrap_or(DEFAULT_BUDGET) * 1_000_000;
        let limit = request.limit.map(|limit| limit.min(MAX_WORKFLOWS));
        let found = composer.compose(objective, limit, budget)?;
        let mut reply = Workflows {
            workflows: found.workflows,
            complete: found.is_complete,
            minimal: found.is_minimal,
            missing: found.missing,
            ..Workflows::default()
        };
        if reply.workflows.is_empty() && request.have.is_empty() {
            reply.workflows = composer.suggest(limit.unwrap_or(DEFAULT_SUGGESTIONS));
            if !reply.workflows.is_empty() {
                reply.suggested = true;
                reply.missing = Vec::new();
            }
        }
        match reply.workflows.first() {
            Some(first) => reply.document = export.map(|export| export(first)).transpose()?,
            // The list of what is missing would speak of tools outside the view, so it is left out.
            None if view.is_some() => {
                reply.reason = Some("the shared nodes can run none".to_owned());
                reply.missing = Vec::new();
            }
            None => reply.reason = Some(reason(composer, request, &reply, budget)?),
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
        Ok(Matcher::new(store, &self.catalog).confined_to(nodes).rank(&goal, &[], Degree::Exact, 0).counts[0] > 0)
    }
}
