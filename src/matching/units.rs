//! Points out when nodes miss a size only because of GB against GiB.

use super::search::Matcher;
use crate::api::Degree;
use crate::base::diagnostic::{Code, Error, counted};
use crate::base::values::{Dimension, Quantity};
use crate::knowledge::catalog::{Bound, Comparison, Condition, Goal, MeasureComparison};
use crate::knowledge::concept::ast::Operator;

/// A goal whose sizes are read in the other kind of unit, wherever that is more lenient.
pub struct OtherUnits {
    pub goal: Goal,
    /// Each size as it was, and as it is now.
    changes: Vec<(f64, f64)>,
}

impl OtherUnits {
    /// Returns `None` if the goal has no size that the other kind of unit would make easier to meet.
    pub fn of(goal: &Goal) -> Option<Self> {
        let mut other = Self { goal: goal.clone(), changes: Vec::new() };
        other.goal.conditions.iter_mut().for_each(|condition| swap_units(condition, &mut other.changes));
        other.changes.dedup();
        (!other.changes.is_empty()).then_some(other)
    }

    /// The remark that `who`, such as "2 more nodes", would match with the other units.
    pub fn remark(&self, who: &str) -> String {
        let size = |bytes: f64| Dimension::Size.exact(bytes);
        let swaps: Vec<_> =
            self.changes.iter().map(|(old, new)| format!("{} for {}", size(*new), size(*old))).collect();
        format!("{who} would match with {}: a GiB, or a bare G, is 7% more than a GB", swaps.join(" and "))
    }
}

impl Matcher<'_> {
    /// Warns if the other units would give the goal more than the `exact` matches that it has.
    pub fn missed_by_units(&self, goal: &Goal, exact: usize) -> Option<Error> {
        let other = OtherUnits::of(goal)?;
        let more =
            self.rank(&other.goal, &[], Degree::Exact, 0).counts[0].checked_sub(exact).filter(|more| *more > 0)?;
        let noun = if exact > 0 { format!("more {}", goal.subject.noun()) } else { goal.subject.noun().to_owned() };
        Some(Error::new(Code::NoMatch, other.remark(&counted(more, &noun))))
    }
}

/// Swaps the units of the sizes in a condition, apart from those under `not`, and notes each change.
fn swap_units(condition: &mut Condition, changes: &mut Vec<(f64, f64)>) {
    match condition {
        Condition::Compare(Comparison { operator, bound: Bound::Number(size, Dimension::Size), .. })
        | Condition::Measure(MeasureComparison { operator, bound: Bound::Number(size, Dimension::Size), .. }) => {
            let is_lenient = |other: &f64| match operator {
                Operator::AtLeast | Operator::Greater => other < size,
                Operator::AtMost | Operator::Less => other > size,
                Operator::Equal => true,
            };
            if let Some(other) = in_other_unit(*size).filter(is_lenient) {
                changes.push((std::mem::replace(size, other), other));
            }
        }
        Condition::Has(part) => part.conditions.iter_mut().for_each(|it| swap_units(it, changes)),
        Condition::All(inner) | Condition::Any(inner) => inner.iter_mut().for_each(|it| swap_units(it, changes)),
        _ => {}
    }
}

/// The size that has the same number, in GB for GiB or the other way round. TB and TiB are swapped too.
fn in_other_unit(size: f64) -> Option<f64> {
    let text = Dimension::Size.exact(size);
    let swaps = [("GiB", "GB"), ("TiB", "TB"), ("GB", "GiB"), ("TB", "TiB")];
    let swapped = swaps.iter().find_map(|(unit, other)| Some(format!("{}{other}", text.strip_suffix(unit)?)))?;
    Some(Quantity::parse(&swapped, Some(Dimension::Size)).ok()?.value)
}
