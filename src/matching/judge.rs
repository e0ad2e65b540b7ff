//! The verdict of a condition on one profile. This is the meaning of a goal.

use super::classes::Classes;
use super::{Degree, Verdict};
use crate::catalog::{Bound, Comparison, Condition, Flex, Profile, Scalar, Shape, Taxonomy, alternatives};
use crate::store::Store;
use crate::values::TermId;

pub struct Judge<'a> {
    pub store: &'a Store,
    pub(super) classes: Classes<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, classes: Classes::new(Taxonomy(store)) }
    }

    /// Reads an individual from the store, and judges it.
    pub fn individual<'c>(&self, id: TermId, conditions: impl IntoIterator<Item = &'c Condition> + Clone) -> Verdict {
        self.all(conditions.clone(), &self.profile(id, conditions), None)
    }

    /// What judging the conditions needs to know of an individual.
    pub fn profile<'c>(&self, id: TermId, conditions: impl IntoIterator<Item = &'c Condition>) -> Profile {
        Profile::read(self.store, id, &Shape::for_conditions(conditions))
    }

    /// The conjunction. `around` is the flexibility of the part that it stands in.
    pub fn all<'c>(
        &self,
        conditions: impl IntoIterator<Item = &'c Condition> + Clone,
        profile: &Profile,
        around: Option<Flex>,
    ) -> Verdict {
        let mut verdict = Verdict::EXACT;
        for condition in conditions.clone() {
            verdict = verdict.and(self.one(condition, profile, around));
            if verdict.is_none() {
                return Verdict::NONE;
            }
        }
        if conditions.clone().into_iter().filter(|condition| condition.device_clauses() > 0).count() < 2 {
            return verdict;
        }
        let each = alternatives(conditions)
            .into_iter()
            .map(|alternative| self.on_distinct_devices(&alternative, profile, around));
        each.fold(Verdict::NONE, Verdict::or)
    }

    pub fn one(&self, condition: &Condition, profile: &Profile, around: Option<Flex>) -> Verdict {
        match condition {
            Condition::Is(class, flex) => self.classes.verdict(class.id, profile.classes(), flex.or(around)),
            Condition::Compare(comparison) => compare(comparison, profile, around),
            Condition::Has(part) => self.part(part, profile, around),
            Condition::Not(inner) => match self.one(inner, profile, None).degree {
                Degree::Exact => Verdict::missed(inner.flex().or(around), || 1.0),
                Degree::General | Degree::Possible => Verdict::POSSIBLE,
                Degree::Near | Degree::None => Verdict::EXACT,
            },
            Condition::All(inner) => self.all(inner, profile, around),
            Condition::Any(inner) => {
                inner.iter().map(|it| self.one(it, profile, around)).fold(Verdict::NONE, Verdict::or)
            }
        }
    }
}

/// The best verdict among the property's values.
fn compare(comparison: &Comparison, profile: &Profile, around: Option<Flex>) -> Verdict {
    let verdicts = profile.values(comparison.property.id).filter_map(|value| compare_value(comparison, value, around));
    verdicts.reduce(Verdict::or).unwrap_or(Verdict::POSSIBLE)
}

/// `None` for a value of another kind than the bound.
#[inline]
pub(super) fn compare_value(comparison: &Comparison, value: &Scalar, around: Option<Flex>) -> Option<Verdict> {
    let Comparison { operator, bound, flex, .. } = comparison;
    Some(match (operator.accepts(bound.order_of(value)?), value, bound) {
        (true, ..) => Verdict::EXACT,
        (_, Scalar::Number(value), Bound::Number(bound, _)) => {
            Verdict::missed_by(flex.or(around), (value - bound).abs(), *bound)
        }
        _ => Verdict::missed(flex.or(around), || 1.0),
    })
}
