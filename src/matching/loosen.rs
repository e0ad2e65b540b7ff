//! Weakens a clause just enough for one node to meet it.

use super::judge::Judge;
use super::verdict::Verdict;
use crate::base::values::Dimension;
use crate::knowledge::catalog::{
    Bound, Comparison, Condition, Flex, MeasureComparison, Part, Profile, Scalar, Schema, Taxonomy,
};
use crate::knowledge::concept::ast::Operator;

/// A flexibility to pass to the judge for clauses that have none of their own. Every miss is then a near match with a
/// distance, so misses can be compared.
pub const ALL_FLEXIBLE: Option<Flex> = Some(Flex { level: 1, per: None });

/// Returns the clause with its count of parts reduced by one, or `None` if the clause has to be dropped instead.
pub fn one_fewer(condition: &Condition) -> Option<Condition> {
    match condition {
        Condition::Has(part) if part.count > 1 => Some(Condition::Has(Part { count: part.count - 1, ..part.clone() })),
        _ => None,
    }
}

fn inclusive(operator: Operator) -> Operator {
    match operator {
        Operator::Greater => Operator::AtLeast,
        Operator::Less => Operator::AtMost,
        other => other,
    }
}

/// Rounds a value to a bound, in the direction that keeps the comparison met.
fn bound_for(value: f64, operator: Operator, dimension: Dimension) -> f64 {
    match operator {
        Operator::AtLeast => dimension.tidy(value, f64::floor),
        Operator::AtMost => dimension.tidy(value, f64::ceil),
        _ => value,
    }
}

/// Moves the bound to the profile's own value of the measure.
fn loosen_measure(comparison: &MeasureComparison, profile: &Profile) -> Option<MeasureComparison> {
    let Bound::Number(_, dimension) = comparison.bound else { return None };
    let operator = inclusive(comparison.operator);
    let known = comparison.measure.evaluate(profile)?;
    let value =
        Some(if operator == Operator::AtMost { known.most } else { known.least }).filter(|it| it.is_finite())?;
    let bound = Bound::Number(bound_for(value, operator, dimension), dimension);
    Some(MeasureComparison { operator, bound, ..comparison.clone() })
}

impl Judge<'_> {
    /// Weakens the clause until the profile meets it, or returns `None` if it has to be dropped. The result reads no
    /// fact that the original did not, so it can be judged on the same column.
    pub fn loosen(&self, condition: &Condition, profile: &Profile) -> Option<Condition> {
        if self.one(condition, profile, None).is_exact() {
            return Some(condition.clone());
        }
        let looser = match condition {
            Condition::Is(class, flex) => {
                let taxonomy = Taxonomy(self.store);
                let shared = taxonomy
                    .most_specific(taxonomy.ancestors(class.id).filter(|above| profile.classes().contains(above)));
                Condition::Is(Schema::of(self.store).term(*shared.first()?), *flex)
            }
            Condition::Compare(comparison) => Condition::Compare(self.loosen_comparison(comparison, profile)?),
            Condition::Has(part) => Condition::Has(self.loosen_part(part, profile)?),
            Condition::Measure(comparison) => Condition::Measure(loosen_measure(comparison, profile)?),
            Condition::Compatible(clause) => {
                Condition::Compatible(self.other_build(clause, profile, Verdict::is_exact)?)
            }
            Condition::Not(_) | Condition::Member(_) => return None,
            Condition::All(inner) => {
                Condition::All(Some(self.loosen_each(inner, profile)).filter(|left| !left.is_empty())?)
            }
            Condition::Any(inner) => {
                let mut nearest_first: Vec<_> = (0..inner.len()).collect();
                nearest_first.sort_by(|a, b| {
                    self.one(&inner[*a], profile, ALL_FLEXIBLE).compare(&self.one(&inner[*b], profile, ALL_FLEXIBLE))
                });
                let (at, looser) =
                    nearest_first.into_iter().find_map(|at| Some((at, self.loosen(&inner[at], profile)?)))?;
                Condition::Any([&inner[..at], &[looser], &inner[at + 1..]].concat())
            }
        };
        self.one(&looser, profile, None).is_exact().then_some(looser)
    }

    fn loosen_each(&self, conditions: &[Condition], profile: &Profile) -> Vec<Condition> {
        conditions.iter().filter_map(|condition| self.loosen(condition, profile)).collect()
    }

    /// Moves the bound to the profile's own value. A number is rounded in the direction that keeps the clause met.
    fn loosen_comparison(&self, comparison: &Comparison, profile: &Profile) -> Option<Comparison> {
        let operator = inclusive(comparison.operator);
        let values = profile.values(comparison.property.id).flat_map(Scalar::possibilities);
        let values = values.filter(|value| comparison.bound.order_of(value).is_some());
        // Of the values that a model comes with, the bound has to allow the worst.
        let is_worse = |a: &Scalar, b: &Scalar| match (a, b) {
            (Scalar::Number(a), Scalar::Number(b)) => (a < b) == (operator == Operator::AtLeast),
            (Scalar::Version(a), Scalar::Version(b)) => (a < b) == (operator == Operator::AtLeast),
            _ => false,
        };
        let is_of_model = profile.values(comparison.property.id).any(|value| matches!(value, Scalar::OneOf(_)));
        let value = values.reduce(|kept, next| if is_of_model && is_worse(next, kept) { next } else { kept })?;
        let bound = match (value, &comparison.bound) {
            (Scalar::Number(value), Bound::Number(_, dimension)) if value.is_finite() => {
                Bound::Number(bound_for(*value, operator, *dimension), *dimension)
            }
            (Scalar::Version(version), _) => Bound::Version((**version).clone(), version.to_string()),
            (Scalar::Text(text), _) => Bound::Text(text.to_string()),
            (Scalar::Resource(id), _) if id.is_iri() => Bound::Resource(Schema::of(self.store).term(*id)),
            _ => return None,
        };
        Some(Comparison { operator, bound, ..comparison.clone() })
    }

    /// Loosens the clause's conditions to fit the part that comes closest to meeting them, and lowers the clause's
    /// count to the number of parts that then qualify.
    fn loosen_part(&self, part: &Part, profile: &Profile) -> Option<Part> {
        let mut runs: Vec<(Verdict, u32, &Profile)> = profile
            .parts(part.role.term.id)
            .map(|(count, one)| (self.all(&part.conditions, one, ALL_FLEXIBLE), count, one))
            .collect();
        runs.sort_by(|a, b| a.0.compare(&b.0));
        let conditions = self.loosen_each(&part.conditions, runs.first()?.2);
        let count = runs
            .iter()
            .filter(|(.., one)| self.all(&conditions, one, None).is_exact())
            .map(|run| run.1)
            .sum::<u32>()
            .min(part.count);
        let looser = Part { count, conditions, ..part.clone() };
        if !looser.needs_links() {
            return (count > 0).then_some(looser);
        }
        // Fewer linked parts are nearer to the goal than parts with no links.
        let fewer = (2..=count).rev().map(|count| Part { count, ..looser.clone() });
        let mut ways = fewer.chain([Part { is_linked: false, ..looser.clone() }]);
        ways.find(|way| self.part(way, profile, None).is_exact())
    }
}
