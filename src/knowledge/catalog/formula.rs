//! Arithmetic over a node's values, with its names resolved. Ranks, totals and measures are made of it.

use serde::{Deserialize, Serialize};

use super::{Profile, Reading, Scalar, Shape};
use crate::base::values::{Dimension, TermId, Version};
use crate::base::vocab::gm;
use crate::knowledge::concept::ast::Operator;

/// Arithmetic over a node's values. `P` identifies one such value: a [`Path`], or an index into a list of paths.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Formula<P = Path> {
    Constant(f64),
    Value(P),
    /// The operator is one of `+ - * /`, `^` for a power, or `?`, which gives the right side if the left is not finite.
    Binary(Box<Formula<P>>, char, Box<Formula<P>>),
}

/// A value such as `sum(gpu.memory)`: the roles to follow, the property at their end, and how to aggregate its values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Path {
    pub aggregate: Aggregate,
    pub roles: Vec<TermId>,
    /// The property to read, or `None` to count the parts themselves.
    pub property: Option<(TermId, Reading)>,
    pub dimension: Dimension,
    /// Whether the value is aggregated over all nodes, and so is the same for each.
    pub overall: bool,
}

/// An amount that a set of nodes must reach together.
#[derive(Clone, Debug)]
pub struct Total {
    /// The left-hand side as it was written, such as `gpus`.
    pub name: String,
    pub path: Path,
    pub least: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Aggregate {
    Max,
    Min,
    Sum,
    Count,
}

/// Which value to take of a card that states none, and whose model comes with several.
#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Least,
    Most,
}

impl Formula {
    /// The dimension of the formula's value. It is `Pure` unless the arithmetic plainly keeps one.
    pub fn dimension(&self) -> Dimension {
        match self {
            Self::Constant(_) => Dimension::Pure,
            Self::Value(path) if path.aggregate == Aggregate::Count => Dimension::Pure,
            Self::Value(path) => path.dimension,
            Self::Binary(left, operator, right) => match (left.dimension(), operator, right.dimension()) {
                (kept, '+' | '-' | '*' | '/', Dimension::Pure) | (Dimension::Pure, '+' | '-' | '*', kept) => kept,
                (left, '+' | '-', right) if left == right => left,
                _ => Dimension::Pure,
            },
        }
    }
}

impl<P> Formula<P> {
    pub fn map<'a, Q>(&'a self, change: &mut impl FnMut(&'a P) -> Q) -> Formula<Q> {
        match self {
            Self::Constant(value) => Formula::Constant(*value),
            Self::Value(path) => Formula::Value(change(path)),
            Self::Binary(left, operator, right) => {
                Formula::Binary(Box::new(left.map(change)), *operator, Box::new(right.map(change)))
            }
        }
    }

    /// Computes the formula, with `value` giving each leaf. A missing value is NaN, which carries into the result.
    pub fn evaluate(&self, value: &impl Fn(&P) -> f64) -> f64 {
        match self {
            Self::Constant(constant) => *constant,
            Self::Value(path) => value(path),
            Self::Binary(left, operator, right) => match (left.evaluate(value), operator, right.evaluate(value)) {
                (left, '+', right) => left + right,
                (left, '-', right) => left - right,
                (left, '*', right) => left * right,
                (left, '^', right) => left.powf(right),
                (left, '?', right) => {
                    if left.is_finite() {
                        left
                    } else {
                        right
                    }
                }
                (left, _, right) => left / right,
            },
        }
    }
}

/// Whether the role links to GPUs, or to slices of them.
pub(super) fn is_role_of_cards(role: TermId) -> bool {
    [gm::HAS_GPU, gm::HAS_SLICED_GPU, gm::HAS_MIG_SLICE].contains(&role)
}

/// Spells out a bare `G` as `GB` in a lower bound on the memory of cards, since that is how they are sold.
pub(super) fn as_sold(size: &str, operator: Operator, is_card_memory: bool) -> String {
    let is_lower_bound = matches!(operator, Operator::AtLeast | Operator::Greater);
    let size = size.trim();
    if is_card_memory && is_lower_bound && size.ends_with(['G', 'g']) { format!("{size}B") } else { size.to_owned() }
}

impl Path {
    pub(super) fn is_card_memory(&self) -> bool {
        self.roles.last().copied().is_some_and(is_role_of_cards)
            && self.property.is_some_and(|(id, _)| id == gm::MEMORY)
    }
    pub fn shape(&self) -> Shape {
        let mut shape = Shape::default();
        let inner = self.roles.iter().fold(&mut shape, |shape, role| shape.with_parts(*role));
        if let Some((property, reading)) = self.property {
            inner.with_values(property, reading);
        }
        shape
    }

    /// Combines the values of many nodes, skipping unknown ones: their sum for `Sum`, and otherwise the greatest.
    pub fn over(&self, values: impl Iterator<Item = f64>) -> f64 {
        let known = values.filter(|value| !value.is_nan());
        if self.aggregate == Aggregate::Sum { known.sum() } else { known.fold(f64::NAN, f64::max) }
    }

    /// Combines the values of one node's parts into the node's value. The greatest or least of no values is NaN.
    pub fn over_parts(&self, values: impl Iterator<Item = f64>) -> f64 {
        match self.aggregate {
            Aggregate::Max => values.fold(f64::NAN, f64::max),
            Aggregate::Min => values.fold(f64::NAN, f64::min),
            Aggregate::Sum | Aggregate::Count => values.sum(),
        }
    }

    /// Evaluates the path on one profile, with the least value that each card may have.
    pub fn value(&self, profile: &Profile) -> f64 {
        self.value_at(profile, End::Least)
    }

    /// Evaluates the path on one profile. The greatest or least of no values is NaN.
    pub fn value_at(&self, profile: &Profile, end: End) -> f64 {
        let start = if matches!(self.aggregate, Aggregate::Sum | Aggregate::Count) { 0.0 } else { f64::NAN };
        self.fold(profile, &self.roles, end, 1.0, start)
    }

    /// Whether the path's value on a single-number profile is that number, so that a column's order can rank by it.
    pub fn is_own_number(&self) -> bool {
        !self.overall && self.aggregate != Aggregate::Count
    }

    /// Evaluates the path on a profile that is just this number.
    pub fn of_number(&self, number: f64) -> f64 {
        if self.aggregate == Aggregate::Count { 1.0 } else { number }
    }

    /// Follows `roles` and aggregates the values at their end into `so_far`. `times` is how many equal parts `profile`
    /// stands for.
    fn fold(&self, profile: &Profile, roles: &[TermId], end: End, times: f64, so_far: f64) -> f64 {
        if let Some((role, rest)) = roles.split_first() {
            let add = |so_far, (count, part)| self.fold(part, rest, end, times * f64::from(count), so_far);
            return profile.parts(*role).fold(so_far, add);
        }
        let Some((property, _)) = self.property else { return so_far + times };
        let numbers = profile.values(property).filter_map(|value| number_at(value, end));
        numbers.fold(so_far, |so_far, number| match self.aggregate {
            Aggregate::Max => so_far.max(number),
            Aggregate::Min => so_far.min(number),
            Aggregate::Sum => so_far + times * number,
            Aggregate::Count => so_far + times,
        })
    }
}

/// Returns the value as a number, if it is one or a version.
pub(super) fn number_at(value: &Scalar, end: End) -> Option<f64> {
    let numbers = value.possibilities().iter().filter_map(|value| match value {
        Scalar::Number(number) => Some(*number),
        Scalar::Version(version) => Some(version_number(version)),
        _ => None,
    });
    numbers.reduce(if end == End::Least { f64::min } else { f64::max })
}

/// Turns a version into a number that sorts as versions do: 12.10 is 12.010, which is above 12.009.
pub(super) fn version_number(version: &Version) -> f64 {
    version.components().iter().rev().fold(0.0, |rest, it| *it as f64 + rest / 1e3)
}
