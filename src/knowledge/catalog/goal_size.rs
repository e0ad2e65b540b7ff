//! The limits on the size of a goal, which keep judging it quick.

use super::Condition;
use crate::base::diagnostic::{Code, Error, Result};

/// The most combinations of branches that a goal may have, counting only the `or`s that contain device clauses.
pub(super) const MAX_ALTERNATIVES: usize = 256;
const MAX_DEVICE_CLAUSES: usize = 64;
/// The most clauses that ask for linked devices at once. Each combination of linked sets for them is tried.
const MAX_LINKED_CLAUSES: usize = 3;

/// Fails if judging the conditions and the preferences would take too long.
pub(super) fn check_size(conditions: &[Condition], preferences: &[Condition]) -> Result<()> {
    if conditions.iter().chain(preferences).map(Condition::device_clauses).sum::<usize>() > MAX_DEVICE_CLAUSES {
        let error =
            Error::new(Code::TooLarge, format!("a goal has at most {MAX_DEVICE_CLAUSES} clauses about devices"));
        return Err(error.with_help("a count goes before one clause, as in `8 gpu: Gpu`"));
    }
    let nested = conditions.iter().chain(preferences).flat_map(Condition::walk).map(|condition| match condition {
        Condition::Has(part) => part.conditions.iter().map(linked_clauses).sum(),
        _ => linked_clauses(condition),
    });
    if nested.chain([conditions.iter().map(linked_clauses).sum()]).any(|count| count > MAX_LINKED_CLAUSES) {
        return Err(Error::new(Code::TooLarge, format!("a goal has at most {MAX_LINKED_CLAUSES} `linked` clauses")));
    }
    let too_many = |conditions: &[Condition]| most_alternatives(conditions).1 > MAX_ALTERNATIVES;
    if too_many(conditions) || preferences.chunks(1).any(too_many) {
        let message = format!("the `or`s around device clauses combine in more than {MAX_ALTERNATIVES} ways");
        return Err(Error::new(Code::TooLarge, message).with_help("move the `or` inside: `gpu { A100 or H100 }`"));
    }
    Ok(())
}

/// Counts the clauses in the condition that ask for linked devices. An `or` counts as its largest branch.
fn linked_clauses(condition: &Condition) -> usize {
    match condition {
        Condition::Has(part) => part.needs_links().into(),
        Condition::All(inner) => inner.iter().map(linked_clauses).sum(),
        Condition::Any(inner) => inner.iter().map(linked_clauses).max().unwrap_or(0),
        _ => 0,
    }
}

/// Counts the alternatives that `super::alternatives` would expand a conjunction into, without building them. Returns
/// the conjunction's count, and the largest count among the conjunction and those nested in it.
fn most_alternatives(conditions: &[Condition]) -> (usize, usize) {
    conditions.iter().fold((1, 1), |(product, most), condition| {
        let (own, within) = match condition {
            Condition::All(inner) => most_alternatives(inner),
            Condition::Any(inner) => {
                let each = inner.chunks(1).map(most_alternatives);
                let (sum, most) =
                    each.fold((0_usize, 1), |(sum, most), one| (sum.saturating_add(one.0), most.max(one.1)));
                (if condition.device_clauses() > 0 { sum } else { 1 }, most)
            }
            Condition::Not(inner) => (1, most_alternatives(std::slice::from_ref(inner)).1),
            Condition::Has(part) => (1, most_alternatives(&part.conditions).1),
            _ => (1, 1),
        };
        let product = own.saturating_mul(product);
        (product, most.max(within).max(product))
    })
}
