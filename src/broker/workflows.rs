//! A composition, from request to reply.

use super::Broker;
use super::knowledge::Knowledge;
use super::shortfall::reason;
use crate::api::{ComposeRequest, Workflow, Workflows};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Schema, resolve_goal};
use crate::knowledge::store::Store;
use crate::matching::{Degree, Matcher};
use crate::synthesis::{Composer, Datum, Objective, Registry, Tool, node_goal, to_cwl, to_dot};

const MAX_WORKFLOWS: usize = 1_000;
const MAX_DATA: usize = 256;
const DEFAULT_SUGGESTIONS: usize = 10;
/// In millions of operations.
const DEFAULT_BUDGET: u64 = 1_000;
const MAX_BUDGET: u64 = 100_000;

impl Broker {
    /// The shortest workflows from what is had to what is wanted, or what is missing for one.
    pub fn compose(&self, request: &ComposeRequest) -> Result<Workflows> {
        if request.federated {
            self.federated_workflows(request)
        } else {
            self.compose_among(request, None, |_, _| true)
        }
    }

    /// With a view, only from what its nodes can run.
    pub(super) fn compose_among(
        &self,
        request: &ComposeRequest,
        view: Option<&str>,
        is_usable: fn(&Store, &Tool) -> bool,
    ) -> Result<Workflows> {
        let (objective, export) = settings(request)?;
        let knowledge = self.knowledge()?;
        let (schema, registry) = (&Schema::of(&knowledge.store), &knowledge.synthesis.registry);
        let [have, want] = [&request.have, &request.want]
            .map(|data| data.iter().map(|text| datum(schema, text)).collect::<Result<Vec<_>>>());
        let [uses, avoided] = [&request.uses, &request.avoid]
            .map(|names| names.iter().map(|name| tools_called(schema, registry, name)).collect::<Result<Vec<_>>>());
        let view = view.map(|name| self.viewed(&knowledge, name)).transpose()?;
        let nodes = view.as_ref().and_then(|view| view.nodes.as_deref());
        let allowed = registry.tools.iter().map(|tool| {
            let is_reliable =
                request.min_reliability.is_none_or(|least| tool.reliability.is_some_and(|it| it >= least));
            Ok(is_reliable
                && is_usable(&knowledge.store, tool)
                && ((!request.deployed && view.is_none()) || self.is_deployed(&knowledge, nodes, tool)?))
        });
        let mut composer = Composer {
            schema,
            registry,
            have: have?,
            want: want?,
            allowed: allowed.collect::<Result<_>>()?,
            uses: uses?,
            least_reliability: request.min_reliability.filter(|least| *least > 0.0),
        };
        avoided?.into_iter().flatten().for_each(|tool| composer.allowed[tool] = false);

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
                (reply.suggested, reply.missing) = (true, Vec::new());
            }
        }
        match reply.workflows.first() {
            Some(first) => reply.document = export.map(|export| export(first)).transpose()?,
            // What is missing is told in terms of all tools.
            None if view.is_some() => {
                (reply.reason, reply.missing) = (Some("the shared nodes can run none".to_owned()), Vec::new())
            }
            None => reply.reason = Some(reason(composer, request, &reply, budget)?),
        }
        Ok(reply)
    }

    fn is_deployed(&self, knowledge: &Knowledge, nodes: Option<&[TermId]>, tool: &Tool) -> Result<bool> {
        let store = &knowledge.store;
        if !store.facts.any([None, Some(gm::RUNS), None]) {
            return Ok(false);
        }
        let (goal, _) = resolve_goal(store, &format!("what {} requires", tool.name), &node_goal(store, tool.id))?;
        Ok(Matcher::new(store, &self.catalog).confined_to(nodes).rank(&goal, &[], Degree::Exact, 0).counts[0] > 0)
    }
}

type Export = fn(&Workflow) -> Result<String>;

pub(super) fn settings(request: &ComposeRequest) -> Result<(Objective, Option<Export>)> {
    if !(1..=MAX_DATA).contains(&request.want.len()) || request.have.len() > MAX_DATA {
        return bad(format!("a request wants from 1 to {MAX_DATA} things, and has at most as many"));
    }
    if request.limit == Some(0) {
        return bad("the limit on workflows is at least 1");
    }
    if request.budget.is_some_and(|budget| budget > MAX_BUDGET) {
        return bad(format!("the budget is at most {MAX_BUDGET}"));
    }
    if request.min_reliability.is_some_and(|least| !(0.0..=1.0).contains(&least)) {
        return bad("a reliability is from 0 to 1".to_owned());
    }
    let objective = match request.minimize.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("steps") => Objective::Steps,
        Some("layers") => Objective::Layers,
        Some(other) => return bad(format!("what is minimized is `steps` or `layers`, not `{other}`")),
    };
    let export: Option<Export> = match request.format.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("json" | "text") => None,
        Some("dot") => Some(|workflow| Ok(to_dot(workflow))),
        Some("cwl") => Some(to_cwl),
        Some(other) => return bad(format!("a workflow is exported as `dot` or `cwl`, not `{other}`")),
    };
    Ok((objective, export))
}

/// A label may have a `+` of its own, so the whole text is tried first.
pub(super) fn datum(schema: &Schema<'_>, text: &str) -> Result<Datum> {
    let (text, is_collection) = text.trim().strip_suffix("[]").map_or((text.trim(), false), |text| (text, true));
    let classes = match schema.data_class_called(text) {
        Err(_) if text.contains('+') => {
            text.split('+').map(|it| schema.data_class_called(it.trim())).collect::<Result<_>>()?
        }
        whole => vec![whole?],
    };
    Ok(Datum { classes, is_collection })
}

/// The activity of that name, all functions of the tool of that name, or else all activities of that class.
fn tools_called(schema: &Schema<'_>, registry: &Registry, name: &str) -> Result<Vec<usize>> {
    let (store, name) = (schema.store, name.trim());
    let class = schema.class_called(name);
    let is_meant = |tool: &Tool| {
        let mut names = [&*tool.name, store.terms.text(tool.id)].into_iter().chain(store.text_of(tool.id, gm::TOOL));
        names.any(|it| it.eq_ignore_ascii_case(name)) || class.as_ref().is_ok_and(|class| store.is_a(tool.id, *class))
    };
    let tools: Vec<_> = (0..registry.tools.len()).filter(|at| is_meant(&registry.tools[*at])).collect();
    match class {
        Err(error) if tools.is_empty() && error.code() == Code::UnknownName => {
            Err(Error::new(Code::UnknownName, format!("`{name}` is not a known tool or operation"))
                .suggesting(name, registry.tools.iter().map(|tool| &tool.name)))
        }
        Err(error) if tools.is_empty() => Err(error),
        _ => Ok(tools),
    }
}
