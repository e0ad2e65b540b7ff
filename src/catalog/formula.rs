//! Rank expressions with their names resolved.

use super::{Profile, Reading, Scalar, Schema, Shape, ValueKind};
use crate::concept::ast::{Expression, Name};
use crate::concept::parse_rank;
use crate::diagnostic::{Code, Error, Result, Span};
use crate::store::Store;
use crate::values::{Dimension, Quantity, TermId};

/// Arithmetic over a node's values. `P` stands for one of them.
#[derive(Clone, Debug)]
pub enum Formula<P = Path> {
    Constant(f64),
    Value(P),
    Binary(Box<Formula<P>>, char, Box<Formula<P>>),
}

/// `sum(gpu.memory)`: the roles to follow, the property at their end, and what to make of its values.
#[derive(Clone, Debug)]
pub struct Path {
    pub aggregate: Aggregate,
    pub roles: Vec<TermId>,
    /// `None` to count the parts themselves.
    pub property: Option<(TermId, Reading)>,
    pub dimension: Dimension,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aggregate {
    Max,
    Min,
    Sum,
    Count,
}

const AGGREGATES: [(&str, Aggregate); 4] =
    [("max", Aggregate::Max), ("min", Aggregate::Min), ("sum", Aggregate::Sum), ("count", Aggregate::Count)];

impl Formula {
    /// Each key of `text`, which errors call `argument`.
    pub fn resolve(store: &Store, argument: &str, text: &str) -> Result<Vec<Self>> {
        let schema = Schema::of(store);
        let keys = parse_rank(text, &|prefix| schema.prefixes.contains(prefix));
        let keys = keys.and_then(|keys| keys.iter().map(|key| Self::of(&schema, text, key)).collect());
        keys.map_err(|error| error.within(argument, text))
    }

    fn of(schema: &Schema<'_>, text: &str, expression: &Expression<'_>) -> Result<Self> {
        let boxed = |inner| Self::of(schema, text, inner).map(Box::new);
        Ok(match expression {
            Expression::Quantity(written) => {
                Self::Constant(Quantity::parse(written, None).map_err(|it| it.at(Span::of(written, text)))?.value)
            }
            Expression::Path { function, steps } => Self::Value(Path::of(schema, text, *function, steps)?),
            Expression::Negated(inner) => Self::Binary(Box::new(Self::Constant(0.0)), '-', boxed(inner)?),
            Expression::Binary(left, operator, right) => Self::Binary(boxed(left)?, *operator, boxed(right)?),
        })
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

    /// NaN if a value is missing.
    pub fn evaluate(&self, value: &impl Fn(&P) -> f64) -> f64 {
        match self {
            Self::Constant(constant) => *constant,
            Self::Value(path) => value(path),
            Self::Binary(left, operator, right) => match (left.evaluate(value), operator, right.evaluate(value)) {
                (left, '+', right) => left + right,
                (left, '-', right) => left - right,
                (left, '*', right) => left * right,
                (left, _, right) => left / right,
            },
        }
    }
}

impl Path {
    /// A number of the subject itself.
    pub fn number(property: TermId) -> Self {
        let property = Some((property, Reading::Number));
        Self { aggregate: Aggregate::Max, roles: Vec::new(), property, dimension: Dimension::Pure }
    }

    fn of(schema: &Schema<'_>, text: &str, function: Option<&str>, steps: &[Name<'_>]) -> Result<Self> {
        let at = |culprit: &str, error: Error| error.at(Span::of(culprit, text));
        let aggregate = function.map(|name| {
            let known = AGGREGATES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
            known.map(|(_, aggregate)| *aggregate).ok_or_else(|| {
                let error = Error::new(Code::UnknownName, format!("`{name}` is not a function"));
                at(name, error.with_help("the functions are max, min, sum and count"))
            })
        });
        let aggregate = aggregate.transpose()?;
        let mut path =
            Self { aggregate: Aggregate::Max, roles: Vec::new(), property: None, dimension: Dimension::Pure };
        for (index, name) in steps.iter().enumerate() {
            let property = schema.property(*name).map_err(|error| at(name.text, error))?;
            let wrong = |cause: &str| at(name.text, Error::new(Code::BadValue, format!("`{}` {cause}", name.text)));
            match (schema.value_kind(property), index + 1 == steps.len()) {
                (ValueKind::Part | ValueKind::Resource, _) | (ValueKind::Undeclared, false) => {
                    path.roles.push(property)
                }
                (_, false) => return Err(wrong("has values, not parts")),
                (ValueKind::Text, true) => return Err(wrong("is a text, not a number")),
                (ValueKind::Version, true) => path.property = Some((property, Reading::Version)),
                (ValueKind::Undeclared, true) => path.property = Some((property, Reading::Number)),
                (ValueKind::Quantity(dimension), true) => {
                    (path.property, path.dimension) = (Some((property, Reading::Number)), dimension);
                }
            }
        }
        path.aggregate = path.property.map_or(Aggregate::Count, |_| aggregate.unwrap_or(Aggregate::Max));
        Ok(path)
    }

    pub fn shape(&self) -> Shape {
        let mut shape = Shape::default();
        let inner = self.roles.iter().fold(&mut shape, |shape, role| shape.with_parts(*role));
        if let Some((property, reading)) = self.property {
            inner.with_values(property, reading);
        }
        shape
    }

    /// NaN for the greatest or least of no values.
    pub fn value(&self, profile: &Profile) -> f64 {
        let start = if matches!(self.aggregate, Aggregate::Sum | Aggregate::Count) { 0.0 } else { f64::NAN };
        self.fold(profile, &self.roles, 1.0, start)
    }

    fn fold(&self, profile: &Profile, roles: &[TermId], times: f64, so_far: f64) -> f64 {
        if let Some((role, rest)) = roles.split_first() {
            let add = |so_far, (count, part)| self.fold(part, rest, times * f64::from(count), so_far);
            return profile.parts(*role).fold(so_far, add);
        }
        let Some((property, _)) = self.property else { return so_far + times };
        let numbers = profile.values(property).filter_map(|value| match value {
            Scalar::Number(number) => Some(*number),
            // In the order of the versions: 12.10 is 12.010, above 12.009.
            Scalar::Version(version) => {
                Some(version.components().iter().rev().fold(0.0, |rest, it| *it as f64 + rest / 1e3))
            }
            _ => None,
        });
        numbers.fold(so_far, |so_far, number| match self.aggregate {
            Aggregate::Max => so_far.max(number),
            Aggregate::Min => so_far.min(number),
            Aggregate::Sum => so_far + times * number,
            Aggregate::Count => so_far + times,
        })
    }
}
