//! Goal-directed composition: finds the shortest workflows from the given data to the wanted data.
//!
//! There are two searches. `by_types` knows only which types of data exist so far. That is quick, and is enough when all
//! data is merely at hand. `by_data` wires each input to one datum, which the rules on using data need.

mod by_data;
mod by_types;
mod layout;
mod problem;

use self::by_data::{Rules, Search};
use self::problem::{Outcome, Problem};
use super::method::ToolSet;
use super::registry::ToolId;
use crate::api::{MissingInput, Workflow};
use crate::base::diagnostic::{Code, Error, Result};

pub use self::problem::{Composer, Datum, Limits, Objective};

/// The first try of `by_data` gets one part in this many of the budget. That is enough for all but deep workflows.
const FIRST_TRY: u64 = 20;

/// The result of [`Composer::compose`].
pub struct Composed {
    pub workflows: Vec<Workflow>,
    /// Whether the first workflow is proven to be the shortest, or it is proven that there is none.
    pub is_minimal: bool,
    /// False if the budget ended the search.
    pub is_complete: bool,
    /// If the goal cannot be reached, the further inputs that would make it reachable.
    pub missing: Vec<MissingInput>,
}

impl Composer<'_, '_> {
    /// Finds workflows, best first. They use all the data that must be used, unless no workflow can.
    pub fn compose(&self, limits: Limits) -> Result<Composed> {
        if self.must_use + self.method.uses.len() + self.method.sequence.len() > by_data::MAX_MARKS {
            let message = format!("a request has at most {} data and constraints in all", by_data::MAX_MARKS);
            return Err(Error::new(Code::TooLarge, message));
        }
        let problem = Problem::new(self);
        let outcome = match self.method.only_tools().filter(|uses| uses.len() <= by_types::MAX_USES) {
            Some(uses) if self.must_use == 0 => by_types::compose(&problem, &uses, limits)?,
            _ if self.must_use == 0 => wire(&problem, Rules::AT_HAND, limits)?,
            _ => match wire(&problem, Rules::USING_ALL, limits)? {
                using_all if !using_all.wirings.is_empty() => using_all,
                Outcome { is_complete, .. } => {
                    let shortest = wire(&problem, Rules::USING_SOME, limits)?;
                    let is_minimal = is_complete && shortest.is_minimal;
                    Outcome { is_minimal, is_complete: is_complete && shortest.is_complete, ..shortest }
                }
            },
        };
        self.deadline.check()?;
        Ok(Composed {
            missing: if outcome.wirings.is_empty() { by_types::missing(&problem)? } else { Vec::new() },
            workflows: outcome.wirings.iter().map(|wiring| problem.workflow(wiring)).collect(),
            is_minimal: outcome.is_minimal,
            is_complete: outcome.is_complete,
        })
    }

    /// The allowed tools that can run on what the given data leads to, and that lead on to the wanted data.
    pub fn relevant_tools(&self) -> ToolSet {
        by_data::relevant_tools(&Problem::new(self))
    }

    /// Suggests single steps that produce the wanted data. Those that produce most of it come first, and among equals
    /// those with the fewest required inputs.
    pub fn suggest(&self, limit: usize) -> Vec<Workflow> {
        let problem = Problem::new(self);
        let Some(uses) = self.method.only_tools() else { return Vec::new() };
        let is_usable = |tool: &ToolId| uses.iter().all(|tools| tools.contains(*tool));
        let gives = |tool: ToolId| problem.wanted_outputs(tool).iter().flatten().count();
        let mut found: Vec<_> = self.allowed.ones().filter(is_usable).map(|tool| (gives(tool), tool)).collect();
        found.retain(|(count, _)| *count > 0);
        found.sort_by_key(|(count, tool)| {
            let required = self.registry.tools[*tool].inputs.iter().filter(|input| input.is_required).count();
            (std::cmp::Reverse(*count), required, problem.vagueness(*tool))
        });
        found.into_iter().take(limit).map(|(_, tool)| problem.suggestion(tool)).collect()
    }
}

/// Searches by data. If the budget runs out before a workflow is found, it settles for one that is not proven shortest.
fn wire(problem: &Problem<'_, '_>, rules: Rules, limits: Limits) -> Result<Outcome> {
    let search = Search::new(problem, &problem.composer.allowed, rules);
    let first_try = Limits { budget: limits.budget / FIRST_TRY, ..limits };
    let outcome = search.shortest(first_try, 0);
    if outcome.is_complete {
        return Ok(outcome);
    }
    if outcome.wirings.is_empty()
        && let Some(outcome) = rewired(problem, rules, first_try)?
    {
        return Ok(outcome);
    }
    let outcome = search.shortest(limits, 0);
    Ok(if outcome.wirings.is_empty() && !outcome.is_complete { search.any(limits.budget / 2) } else { outcome })
}

/// Tries to wire the steps that the search by types finds. No workflow is shorter than that, so if they can be wired by
/// the rules, they are a shortest workflow.
fn rewired(problem: &Problem<'_, '_>, rules: Rules, limits: Limits) -> Result<Option<Outcome>> {
    let relaxed =
        by_types::compose(problem, &[], Limits { count: Some(1), budget: FIRST_TRY * limits.budget, ..limits })?;
    let Some(wiring) = relaxed.wirings.first().filter(|_| relaxed.is_minimal && !problem.has_collections()) else {
        return Ok(None);
    };
    let mut tools = ToolSet::with_capacity(problem.composer.allowed.len());
    tools.extend(wiring.steps.iter().map(|step| step.tool));
    let search = Search::new(problem, &tools, Rules { may_repeat: false, ..rules });
    let outcome = search.shortest(Limits { count: Some(1), ..limits }, wiring.steps.len());
    let is_as_short = outcome.wirings.first().is_some_and(|own| {
        own.steps.len() == wiring.steps.len()
            && (limits.objective == Objective::Steps || own.layers() == wiring.layers())
    });
    let is_complete = limits.count.is_none_or(|count| count == 1);
    Ok(is_as_short.then_some(Outcome { is_minimal: true, is_complete, ..outcome }))
}
