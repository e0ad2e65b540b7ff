//! Judges a condition on one profile. This code defines what a goal means; the faster paths must agree with it.

use std::sync::Arc;

use super::classes::Classes;
use super::memo::Memo;
use super::verdict::Verdict;
use crate::api::Degree;
use crate::base::values::TermId;
use crate::knowledge::catalog::{
    Bound, Comparison, Condition, Flex, MeasureComparison, Profile, Scalar, Shape, Taxonomy, alternatives,
};
use crate::knowledge::store::Store;

/// Judges conditions against one snapshot, and caches what it learns of the class hierarchy.
pub struct Judge<'a> {
    pub store: &'a Store,
    pub(super) classes: Classes<'a>,
    pub(super) memo: Arc<Memo>,
}

impl<'a> Judge<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self::with_memo(store, Arc::default())
    }

    /// Makes a judge that shares what other judges of this very store have worked out.
    pub(super) fn with_memo(store: &'a Store, memo: Arc<Memo>) -> Self {
        Self { store, classes: Classes::new(Taxonomy(store), memo.clone()), memo }
    }

    /// Reads an individual from the store, and judges it.
    pub fn individual<'c>(&self, id: TermId, conditions: impl IntoIterator<Item = &'c Condition> + Clone) -> Verdict {
        self.all(conditions.clone(), &self.profile(id, conditions), None)
    }

    /// Reads the facts about an individual that are needed to judge the conditions.
    pub fn profile<'c>(&self, id: TermId, conditions: impl IntoIterator<Item = &'c Condition>) -> Profile {
        Profile::read(self.store, id, &Shape::for_conditions(conditions))
    }

    /// Judges a conjunction. `outer_flex` is the flexibility of the enclosing part clause, if any.
    pub fn all<'c>(
        &self,
        conditions: impl IntoIterator<Item = &'c Condition> + Clone,
        profile: &Profile,
        outer_flex: Option<Flex>,
    ) -> Verdict {
        let mut verdict = Verdict::EXACT;
        for condition in conditions.clone() {
            verdict = verdict.and(self.one(condition, profile, outer_flex));
            if verdict.is_none() {
                return Verdict::NONE;
            }
        }
        // Each clause has been judged alone. That is enough unless several of them compete for devices.
        if conditions.clone().into_iter().filter(|condition| condition.device_clauses() > 0).count() < 2 {
            return verdict;
        }
        let each = alternatives(conditions)
            .into_iter()
            .map(|alternative| self.on_distinct_devices(&alternative, profile, outer_flex));
        each.fold(Verdict::NONE, Verdict::or)
    }

    /// Judges one condition. `outer_flex` applies if the condition has no flexibility of its own.
    pub fn one(&self, condition: &Condition, profile: &Profile, outer_flex: Option<Flex>) -> Verdict {
        match condition {
            Condition::Is(class, flex) => self.classes.verdict(class.id, profile.classes(), flex.or(outer_flex)),
            Condition::Compare(comparison) => compare(comparison, profile, outer_flex),
            Condition::Member(class) if profile.classes().contains(&class.id) => Verdict::EXACT,
            Condition::Member(_) => Verdict::missed(outer_flex, || 1.0),
            Condition::Measure(comparison) => measure(comparison, profile, outer_flex),
            Condition::Compatible(compatibility) => match self.one(&compatibility.meaning, profile, None) {
                verdict if verdict.is_none() => Verdict::missed(compatibility.flex.or(outer_flex), || 1.0),
                verdict => verdict,
            },
            Condition::Has(part) => self.part(part, profile, outer_flex),
            Condition::Not(inner) => match self.one(inner, profile, None).degree {
                Degree::Exact => Verdict::missed(inner.flex().or(outer_flex), || 1.0),
                Degree::General | Degree::Possible => Verdict::POSSIBLE,
                Degree::Near | Degree::None => Verdict::EXACT,
            },
            Condition::All(inner) => self.all(inner, profile, outer_flex),
            Condition::Any(inner) => {
                inner.iter().map(|it| self.one(it, profile, outer_flex)).fold(Verdict::NONE, Verdict::or)
            }
        }
    }
}

/// Returns the best verdict among the property's values, or "possible" if it has none that can be compared.
fn compare(comparison: &Comparison, profile: &Profile, outer_flex: Option<Flex>) -> Verdict {
    let verdicts =
        profile.values(comparison.property.id).filter_map(|value| compare_value(comparison, value, outer_flex));
    verdicts.reduce(Verdict::or).unwrap_or(Verdict::POSSIBLE)
}

fn measure(comparison: &MeasureComparison, profile: &Profile, outer_flex: Option<Flex>) -> Verdict {
    let value = comparison.measure.evaluate(profile);
    let flex = comparison.flex.or(outer_flex);
    let limit = comparison.limit();
    match (comparison.is_met_by(value), value) {
        (Some(true), _) => Verdict::EXACT,
        (None, _) => Verdict::POSSIBLE,
        (Some(false), Some(value)) => {
            Verdict::missed_by(flex, (limit.max(value.least).min(value.most) - limit).abs(), limit)
        }
        (Some(false), None) => Verdict::missed(flex, || 1.0),
    }
}

/// Judges one value against the bound. Returns `None` if they are of different kinds.
#[inline]
pub(super) fn compare_value(comparison: &Comparison, value: &Scalar, outer_flex: Option<Flex>) -> Option<Verdict> {
    if let Scalar::OneOf(values) = value {
        // A card that has one of its model's values meets what all of them meet, and misses by as little as any does.
        let verdicts = values.iter().filter_map(|value| compare_value(comparison, value, outer_flex));
        return comparison.is_met_by(value).and(verdicts.reduce(Verdict::or));
    }
    let Comparison { operator, bound, flex, .. } = comparison;
    Some(match (operator.accepts(bound.order_of(value)?), value, bound) {
        (true, ..) => Verdict::EXACT,
        (_, Scalar::Number(value), Bound::Number(bound, _)) => {
            Verdict::missed_by(flex.or(outer_flex), (value - bound).abs(), *bound)
        }
        _ => Verdict::missed(flex.or(outer_flex), || 1.0),
    })
}
