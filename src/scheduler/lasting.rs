//! Removes the clauses on live values from a goal. Such clauses do not constrain a booking that starts after the live
//! values have expired.

use std::borrow::Cow;

use super::tools::ToolGoal;
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Condition, Part};
use crate::knowledge::store::Store;
use crate::matching::{ResolvedGoal, holds_what_it_asked_for};
use crate::planning::NodeAllocation;

/// The conditions, with each clause on a live property taken as met. `None` if they have no such clause.
pub fn lasting(store: &Store, conditions: &[Condition]) -> Option<Vec<Condition>> {
    conditions.iter().any(|it| is_live(store, it)).then(|| all_without_live(store, conditions))
}

fn is_live(store: &Store, condition: &Condition) -> bool {
    condition.walk().into_iter().flat_map(Condition::compared).any(|property| store.is_a(property, gm::LIVE_PROPERTY))
}

fn all_without_live(store: &Store, conditions: &[Condition]) -> Vec<Condition> {
    conditions.iter().filter_map(|it| without_live(store, it)).collect()
}

/// Returns the condition without its clauses on live properties, or `None` if nothing is left to meet.
fn without_live(store: &Store, condition: &Condition) -> Option<Condition> {
    match condition {
        _ if !is_live(store, condition) => Some(condition.clone()),
        Condition::Has(part) => {
            Some(Condition::Has(Part { conditions: all_without_live(store, &part.conditions), ..part.clone() }))
        }
        Condition::All(inner) => Some(all_without_live(store, inner)).filter(|it| !it.is_empty()).map(Condition::All),
        Condition::Any(inner) => {
            inner.iter().map(|it| without_live(store, it)).collect::<Option<_>>().map(Condition::Any)
        }
        _ => None,
    }
}

/// The goal's conditions without those on live values, and without the tools that can be installed on the node.
fn conditions_for<'a>(store: &Store, resolved: &'a ResolvedGoal, node: TermId) -> Cow<'a, [Condition]> {
    let all = &resolved.goal.conditions;
    let left = ToolGoal::of(store, all).map_or(Cow::Borrowed(&all[..]), |tools| tools.left_for(node).into());
    lasting(store, &left).map_or(left, Cow::Owned)
}

/// Whether the node meets the goal, apart from its clauses on live values.
pub fn meets_lastingly(resolved: &ResolvedGoal, node: TermId) -> bool {
    let judge = resolved.judge();
    judge.individual(node, conditions_for(judge.store, resolved, node).iter()).is_exact()
}

/// Whether the node, and the very devices that the allocation holds of it, meet the goal apart from its clauses on live
/// values.
pub fn still_suits(resolved: &ResolvedGoal, node: TermId, allocation: &NodeAllocation) -> bool {
    let judge = resolved.matcher().judge;
    let is_among_rows = resolved.goal.query.as_ref().is_none_or(|(_, rows)| rows.binary_search(&node).is_ok());
    is_among_rows && holds_what_it_asked_for(&judge, &conditions_for(judge.store, resolved, node), node, allocation)
}
