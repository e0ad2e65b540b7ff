//! Degrees of match, and verdicts, which add a distance to a degree and combine under `and` and `or`.

use std::cmp::Ordering;

use crate::api::Degree;
use crate::knowledge::catalog::Flex;

/// How well an individual meets a clause or a goal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub degree: Degree,
    /// How far the individual is from meeting the clause or goal. Within one degree, a lower distance is better.
    pub distance: f64,
}

impl Verdict {
    pub const EXACT: Self = Self { degree: Degree::Exact, distance: 0.0 };
    pub const POSSIBLE: Self = Self { degree: Degree::Possible, distance: 0.0 };
    pub const NONE: Self = Self { degree: Degree::None, distance: 0.0 };

    /// Returns the verdict on a failed clause. A flexible clause gives the degree `Near`, at a distance of `gap`
    /// divided by the level of flexibility. Any other clause gives the degree `None`.
    pub fn missed(flex: Option<Flex>, gap: impl FnOnce() -> f64) -> Self {
        match flex {
            Some(Flex { level: level @ 1.., .. }) => Self { degree: Degree::Near, distance: gap() / f64::from(level) },
            _ => Self::NONE,
        }
    }

    /// Returns the verdict on a missed number or count. The gap is divided by `per` if there is one, and otherwise by
    /// the requested value, or by 1 if that is 0.
    pub fn missed_by(flex: Option<Flex>, gap: f64, requested: f64) -> Self {
        let scale = flex.and_then(|flex| flex.per).unwrap_or(if requested == 0.0 { 1.0 } else { requested.abs() });
        Self::missed(flex, || gap / scale)
    }

    pub fn is_exact(self) -> bool {
        self.degree == Degree::Exact
    }

    pub fn is_none(self) -> bool {
        self.degree == Degree::None
    }

    /// Combines the verdicts of a conjunction: the worse degree, and the sum of the distances.
    pub fn and(self, other: Self) -> Self {
        Self { degree: self.degree.max(other.degree), distance: self.distance + other.distance }
    }

    /// Returns the better verdict, or `self` if they tie.
    pub fn or(self, other: Self) -> Self {
        if other.compare(&self).is_lt() { other } else { self }
    }

    /// Orders verdicts by degree and then by distance, so that the better one is less.
    pub fn compare(&self, other: &Self) -> Ordering {
        self.degree.cmp(&other.degree).then(self.distance.total_cmp(&other.distance))
    }
}
