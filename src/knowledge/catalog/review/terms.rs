//! Finds values of the wrong kind.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::Review;
use crate::base::diagnostic::Code;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Reading, Scalar, ValueKind, resolve_goal};
use crate::knowledge::store::Datum;

impl Review<'_> {
    /// Reports literals that their datatype does not allow, and values that goals cannot compare.
    pub(super) fn wrong_values(&mut self) {
        let store = self.store;
        let mut kinds = FxHashMap::default();
        let faults = self.statements().filter_map(|fact @ [_, property, value]| {
            let is_unreadable = |reading| Scalar::read(store, value, reading) == Scalar::Unreadable;
            let literal = store.terms.literal(value);
            let fault = match *kinds.entry(property).or_insert_with(|| self.schema.value_kind(property)) {
                _ if literal.is_some_and(|it| matches!(Datum::of(it), Datum::IllFormed)) => {
                    "is not a valid value of its datatype"
                }
                ValueKind::Quantity(_) if is_unreadable(Reading::Number) => {
                    "is not a number, so goals take it as unknown"
                }
                ValueKind::Version if is_unreadable(Reading::Version) => {
                    "is not a version, so goals take it as unknown"
                }
                ValueKind::Part if literal.is_some() => "is a literal where an individual is expected",
                _ => return None,
            };
            Some((fact, fault))
        });
        self.report(faults.collect(), |review, ([subject, property, value], fault)| {
            let [subject, property, value] = [subject, property, value].map(|id| review.show(id));
            review.finding(Code::BadValue, format!("{value}, the {property} of {subject}, {fault}"))
        });
    }

    /// Reports the values of `gm:requires` that are not valid goals.
    pub(super) fn unreadable_requirements(&mut self) {
        let store = self.store;
        let goals: BTreeSet<_> = self.statements_with(gm::REQUIRES).map(|[.., goal]| store.terms.text(goal)).collect();
        let faults = goals.into_iter().filter_map(|goal| resolve_goal(store, "requires", goal).err());
        self.report(faults.collect(), |review, fault| fault.about(review.source));
    }
}
