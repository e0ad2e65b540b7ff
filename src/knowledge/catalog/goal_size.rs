//! The limits on the size of a goal, which keep judging it quick.

use super::Condition;
use crate::base::diagnostic::{Code, Error, Result};

/// The most combinations of branches that a goal may have, counting only the `or`s that contain device clauses.
pub(super) const MAX_ALTERNATIVES: usize = 256;
const MAX_DEVICE_CLAUSES: usize = 64;

/// Fails if judging the conditions and the preferences would take too long.
pub(super) fn check_size(conditions: &[Condition], preferences: &[Condition]) -> Result<()> {
    if conditions.iter().chain(preferences).map(Condition::device_clauses).sum::<usize>() > MAX_DEVICE_CLAUSES {
        let error =
            Error::new(Code::TooLarge, format!("a goal has at most {MAX_DEVICE_CLAUSES} clauses about devices"));
        return Err(error.with_help("a count goes before one clause, as in `8 gpu: Gpu`"));
    }
    let too_many = |conditions: &[Condition]| most_alternatives(conditions).1 > MAX_ALTERNATIVES;
    if too_many(conditions) || preferences.chunks(1).any(too_many) {
        let message = format!("the `or`s around device clauses combine in more than {MAX_ALTERNATIVES} ways");
        return Err(Error::new(Code::TooLarge, message).with_help("move the `or` inside: `gpu { A100 or H100 }`"));
    }
    Ok(())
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
