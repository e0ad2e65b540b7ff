use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::catalog::Flex;

/// How well a node meets a clause or a goal, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Degree {
    /// The description entails it.
    Exact,
    /// The node is described only by a superclass of what was asked.
    General,
    /// Nothing known contradicts it, but a fact is missing.
    Possible,
    /// Only clauses that have `flex` fail.
    Near,
    /// A hard clause fails.
    None,
}

impl fmt::Display for Degree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["exact", "general", "possible", "near", "none"][*self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    pub degree: Degree,
    pub distance: f64,
}

impl Verdict {
    pub const EXACT: Self = Self { degree: Degree::Exact, distance: 0.0 };
    pub const POSSIBLE: Self = Self { degree: Degree::Possible, distance: 0.0 };
    pub const NONE: Self = Self { degree: Degree::None, distance: 0.0 };

    /// A failed clause: near, at `gap / flex`, unless the clause is hard.
    pub fn missed(flex: Option<Flex>, gap: impl FnOnce() -> f64) -> Self {
        match flex {
            Some(Flex { level: level @ 1.., .. }) => Self { degree: Degree::Near, distance: gap() / f64::from(level) },
            _ => Self::NONE,
        }
    }

    /// A missed number or count. The scale is what was requested, or 1 if that is 0, unless `per` gives one.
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

    pub fn and(self, other: Self) -> Self {
        Self { degree: self.degree.max(other.degree), distance: self.distance + other.distance }
    }

    pub fn or(self, other: Self) -> Self {
        if other.compare(&self).is_lt() { other } else { self }
    }

    /// The better comes first.
    pub fn compare(&self, other: &Self) -> Ordering {
        self.degree.cmp(&other.degree).then(self.distance.total_cmp(&other.distance))
    }
}
