//! Writes the short remarks that say what a node has instead, where it does not meet a clause.

use super::judge::Judge;
use super::verdict::Verdict;
use crate::knowledge::catalog::{Bound, Comparison, Condition, Interval, MeasureComparison, Part, Profile, Scalar};
use crate::knowledge::concept::ast::Operator;

/// The most values of one property that a remark lists.
const MAX_VALUES: usize = 5;

fn is_about_code(condition: &Condition) -> bool {
    matches!(condition, Condition::Compatible(_))
}

fn describe_measure(comparison: &MeasureComparison, profile: &Profile) -> String {
    let text = &comparison.measure.text;
    let Some(Interval { least, most }) = comparison.measure.evaluate(profile) else {
        return format!("{text} has no value");
    };
    match comparison.bound {
        Bound::Number(_, dimension) if least == most => format!("{text} is {}", dimension.rounded(least)),
        Bound::Number(_, dimension) if least > 0.0 && most.is_infinite() => {
            format!("{text} is at least {}, and not all is stated", dimension.rounded(least))
        }
        Bound::Number(_, dimension) if least.is_finite() && most.is_finite() => {
            format!("{text} is from {} to {}", dimension.rounded(least), dimension.rounded(most))
        }
        _ if least == most => {
            format!("{text} is {} {}", if least < comparison.limit() { "below" } else { "at least" }, comparison.bound)
        }
        _ => format!("{text} depends on what is not stated"),
    }
}

impl Judge<'_> {
    /// Returns each clause's verdict, with a remark if the clause is not met. If there are too few devices for several
    /// clauses together, the failure is reported on the later clause.
    pub fn by_clause(&self, conditions: &[Condition], profile: &Profile) -> Vec<(Verdict, Option<String>)> {
        let mut competing = Vec::new();
        let mut so_far = Verdict::EXACT;
        let each = conditions.iter().map(|condition| {
            let alone = self.one(condition, profile, None);
            if condition.device_clauses() > 0 && !alone.is_none() && !so_far.is_none() {
                competing.push(condition);
                let before = std::mem::replace(&mut so_far, self.all(competing.iter().copied(), profile, None));
                if so_far.compare(&before.and(alone)).is_gt() {
                    let verdict =
                        Verdict { degree: so_far.degree, distance: (so_far.distance - before.distance).max(0.0) };
                    return (verdict, Some("too few devices are left by the clauses before it".to_owned()));
                }
            }
            (alone, self.remark(condition, profile))
        });
        each.collect()
    }

    /// Says what the profile has instead, or returns `None` if it meets the clause.
    pub(super) fn remark(&self, condition: &Condition, profile: &Profile) -> Option<String> {
        (!self.one(condition, profile, None).is_exact()).then(|| self.describe(condition, profile))
    }

    /// Describes the profile's facts that bear on the condition, whether or not it is met.
    pub(super) fn describe(&self, condition: &Condition, profile: &Profile) -> String {
        match condition {
            Condition::Is(class, _) => {
                let related = self.classes.related(class.id, profile.classes());
                let names: Vec<_> = related.iter().map(|class| self.store.plain_text(*class)).collect();
                if names.is_empty() {
                    format!("is not known to be {}", class.name)
                } else {
                    format!("is {}", names.join(" and "))
                }
            }
            Condition::Compare(comparison) => self.describe_values(comparison, profile),
            Condition::Member(class) if profile.classes().contains(&class.id) => format!("is {class}"),
            Condition::Member(class) => format!("is not stated to be {class}"),
            Condition::Measure(comparison) => describe_measure(comparison, profile),
            Condition::Compatible(compatibility) => self.describe_compatibility(compatibility, profile),
            Condition::Has(part) => self.describe_parts(part, profile),
            Condition::Not(inner) => self.describe(inner, profile),
            Condition::All(inner) | Condition::Any(inner) => self.describe_all(inner, profile),
        }
    }

    /// Joins the remarks on the conditions that are not met. If all are met, as happens inside a `not` that failed, the
    /// facts behind every condition are described instead.
    fn describe_all(&self, conditions: &[Condition], profile: &Profile) -> String {
        let mut remarks: Vec<_> = conditions.iter().filter_map(|it| self.remark(it, profile)).collect();
        if remarks.is_empty() {
            remarks = conditions.iter().map(|it| self.describe(it, profile)).collect();
        }
        remarks.dedup();
        remarks.join("; ")
    }

    fn describe_values(&self, comparison: &Comparison, profile: &Profile) -> String {
        let Comparison { property, operator, bound, .. } = comparison;
        if let Some(Scalar::OneOf(values)) = profile.values(property.id).next() {
            let mut values = values.to_vec();
            values.sort_by(|a, b| match (a, b) {
                (Scalar::Number(a), Scalar::Number(b)) => a.total_cmp(b),
                (Scalar::Version(a), Scalar::Version(b)) => a.cmp(b),
                _ => std::cmp::Ordering::Equal,
            });
            let shown: Vec<_> = values.iter().take(MAX_VALUES).map(|value| self.in_words(value, bound)).collect();
            return format!("{} is not stated, and its model comes with {}", property.name, shown.join(" or "));
        }
        let values = profile.values(property.id).filter(|value| bound.order_of(value).is_some());
        let shown = values.map(|value| match (value, bound) {
            (Scalar::Number(value), Bound::Number(bound, dimension)) => {
                let gap = dimension.rounded((value - bound).abs());
                match (operator, dimension.rounded(*value)) {
                    (Operator::AtLeast | Operator::Greater | Operator::Equal, shown) if value < bound => {
                        format!("{shown}, short by {gap}")
                    }
                    (Operator::AtMost | Operator::Less | Operator::Equal, shown) if value > bound => {
                        format!("{shown}, over by {gap}")
                    }
                    (_, shown) => shown,
                }
            }
            _ => self.in_words(value, bound),
        });
        match shown.take(MAX_VALUES).collect::<Vec<_>>() {
            shown if !shown.is_empty() => format!("{} is {}", property.name, shown.join(" and ")),
            _ if profile.values(property.id).next().is_some() => {
                format!("{} has a value of the wrong kind", property.name)
            }
            _ => format!("{} is not stated", property.name),
        }
    }

    /// Writes a value that is compared with `bound`.
    fn in_words(&self, value: &Scalar, bound: &Bound) -> String {
        match (value, bound) {
            (Scalar::Number(number), Bound::Number(_, dimension)) => dimension.rounded(*number),
            (Scalar::Version(version), _) => version.to_string(),
            (Scalar::Text(text), _) => format!("{text:?}"),
            (Scalar::Resource(id), _) => self.store.plain_text(*id).to_owned(),
            _ => String::new(),
        }
    }

    /// Says what the links lack, for a clause that enough parts would meet if they did not have to be linked.
    fn describe_links(&self, part: &Part, profile: &Profile) -> String {
        if profile.linked_sets(part.role.term.id).is_empty() {
            return "no links are stated between them".to_owned();
        }
        let is_met = |count: &u32| self.part(&Part { count: *count, ..part.clone() }, profile, None).is_exact();
        match (2..part.count).rev().find(is_met) {
            Some(count) => format!("at most {count} such are all linked to each other"),
            None => "no two such are linked to each other".to_owned(),
        }
    }

    fn describe_parts(&self, part: &Part, profile: &Profile) -> String {
        let role = &part.role.term.name;
        let runs: Vec<_> = self.runs(part, profile, None).into_iter().zip(profile.parts(part.role.term.id)).collect();
        let total: u32 = runs.iter().map(|((_, count), _)| count).sum();
        let met: u32 = runs.iter().filter(|((verdict, _), _)| verdict.is_exact()).map(|((_, count), _)| count).sum();
        // Describe the best part that fails or, if enough parts qualify, one that qualifies.
        let is_wanted = |(verdict, _): &(Verdict, u32)| verdict.is_exact() == (met >= part.count);
        let example = runs.iter().filter(|(run, _)| is_wanted(run)).min_by(|a, b| a.0.0.compare(&b.0.0));
        match example.map(|(_, (_, one))| self.describe_all(&part.conditions, one)) {
            _ if met < part.count && profile.may_have_more(part.role.term.id) => format!("{role} could not be read"),
            _ if total == 0 && part.role.is_device => format!("has no {role}"),
            _ if total == 0 => format!("{role} is not stated"),
            _ if met >= part.count && !self.part(part, profile, None).is_exact() => self.describe_links(part, profile),
            Some(others) if met > 0 && met < part.count && part.conditions.iter().any(is_about_code) => {
                format!("has {met} such, short by {}; of the others: {others}", part.count - met)
            }
            _ if (1..part.count).contains(&met) => format!("has {met} such, short by {}", part.count - met),
            Some(remark) if remark.starts_with("is ") => format!("{role} {remark}"),
            Some(remark) if !remark.is_empty() => format!("{role}: {remark}"),
            _ => format!("has {total} {role}"),
        }
    }
}
