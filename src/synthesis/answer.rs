//! Answers a request for workflows: sets up the composer, and words its result.

use super::compose::{Composer, Limits};
use super::left_out::Omissions;
use super::method::ToolSet;
use super::registry::Registry;
use super::request::{Resolved, check_amounts, settings};
use super::selection::Selector;
use super::shortfall::Shortfall;
use super::steps::has_program;
use crate::api::{ComposeRequest, Workflows};
use crate::base::deadline::Deadline;
use crate::base::diagnostic::Result;
use crate::base::vocab::gm;
use crate::knowledge::catalog::Schema;

const MAX_WORKFLOWS: usize = 1_000;
const DEFAULT_SUGGESTIONS: usize = 10;
/// The search budget if the request gives none, in millions of operations.
const DEFAULT_BUDGET: u64 = 1_000;
const NOTE: &str = "A fit by type is all that was checked. Whether the steps make sense together is for you to judge.";

/// Finds the shortest workflows among the `usable` tools, or says why there is none.
pub fn answer(
    schema: &Schema<'_>,
    registry: &Registry,
    request: &ComposeRequest,
    usable: &[bool],
    deadline: Deadline,
) -> Result<Workflows> {
    let (objective, export) = settings(request)?;
    let store = schema.store;
    let selector = Selector { schema, registry };
    let mut resolved = Resolved::of(selector, request)?;
    super::ape::add_to(&mut resolved, selector, &request.ape)?;
    check_amounts(resolved.have.len() + resolved.may_use.len(), resolved.want.len())?;

    let ready = selector.tools_where(|it| has_program(store, it.id) || store.facts.subjects(gm::RUNS, it.id).len() > 0);
    let only_may_use = resolved.have.is_empty() && !resolved.may_use.is_empty();
    let takes_all = request.all_tools || only_may_use || !request.ape.is_empty();
    let omissions = if takes_all { Omissions::default() } else { Omissions::of(selector, &resolved, &ready) };
    let mut permitted = ToolSet::with_capacity(usable.len());
    permitted.extend((0..usable.len()).filter(|tool| usable[*tool]));
    permitted.difference_with(&resolved.avoided);
    let mut allowed = permitted.clone();
    omissions.remove_from(&mut allowed);

    let composer = Composer {
        schema,
        registry,
        must_use: resolved.have.len(),
        given: [resolved.have, resolved.may_use].concat(),
        want: resolved.want,
        allowed,
        ready,
        method: resolved.method,
        least_reliability: request.min_reliability.filter(|least| *least > 0.0),
        deadline,
    };
    let budget = request.budget.unwrap_or(DEFAULT_BUDGET) * 1_000_000;
    let count = request.limit.map(|limit| limit.min(MAX_WORKFLOWS));
    let found = composer.compose(Limits { objective, count, budget })?;
    let mut reply = Workflows {
        workflows: found.workflows,
        complete: found.is_complete,
        minimal: found.is_minimal,
        missing: found.missing,
        warnings: resolved.warnings,
        ..Workflows::default()
    };
    if reply.workflows.is_empty() && composer.given.is_empty() {
        reply.workflows = composer.suggest(count.unwrap_or(DEFAULT_SUGGESTIONS));
        reply.suggested = !reply.workflows.is_empty();
        reply.missing.retain(|_| !reply.suggested);
    }
    let with_omitted = Composer { allowed: permitted, ..composer.clone() };
    if with_omitted.allowed != composer.allowed {
        reply.left_out = omissions.report(registry, &with_omitted.relevant_tools());
    }
    match reply.workflows.first() {
        Some(first) => {
            reply.document = export.map(|export| export(first)).transpose()?;
            reply.note = Some(NOTE.to_owned());
        }
        None => Shortfall { composer, with_omitted, omissions, request, budget }.explain(&mut reply)?,
    }
    Ok(reply)
}
