//! Resolves the expressions of ranks, totals and measures.

use super::formula::Aggregate;
use super::formula::as_sold;
use super::goal::Operator;
use super::{Formula, Path, Reading, Schema, Total, ValueKind};
use crate::base::diagnostic::{Code, Error, Result, Span};
use crate::base::values::{Dimension, Quantity, UTILITY_WEIGHTS};
use crate::base::vocab::gm;
use crate::knowledge::concept::ast::{Expression, Name};
use crate::knowledge::concept::parse_rank;
use crate::knowledge::store::Store;

const AGGREGATES: [(&str, Aggregate); 4] =
    [("max", Aggregate::Max), ("min", Aggregate::Min), ("sum", Aggregate::Sum), ("count", Aggregate::Count)];

const UTILITY: &str = "utility";

impl Total {
    /// Parses a list of totals such as `gpus >= 16, memory >= 2TiB`.
    pub fn resolve(store: &Store, text: &str) -> Result<Vec<Self>> {
        let schema = Schema::of(store);
        let one = |clause: &str| {
            let malformed = || {
                Error::new(Code::Syntax, "a total is an amount, `>=` and a quantity, as in `gpus >= 16`")
                    .at(Span::of(clause, text))
            };
            let (name, least) = clause.split_once(">=").ok_or_else(malformed)?;
            let path = match &parse_rank(name, &|prefix| schema.prefixes.contains(prefix)).map_err(|_| malformed())?[..]
            {
                [Expression::Path(steps)] => Path::of(&schema, text, Aggregate::Sum, steps)?.for_one_node(),
                [call @ Expression::Call(..)] if let Formula::Value(path) = Formula::of(&schema, text, call)? => path,
                _ => return Err(malformed()),
            };
            let least =
                Quantity::parse(&as_sold(least, Operator::AtLeast, path.is_card_memory()), Some(path.dimension))
                    .map_err(|error| error.at(Span::of(least, text)))?
                    .value;
            if least > 0.0 { Ok(Self { name: name.trim().to_owned(), path, least }) } else { Err(malformed()) }
        };
        text.split(',').map(one).collect::<Result<_>>().map_err(|error| error.within("total", text))
    }
}

impl Formula {
    /// Builds the formula for the rank function `utility`, which is (1 - e^-u) / (1 - e^-1). Here u is the weighted
    /// mean of three ratios: a node's CPUs to those of all nodes, its clock speed to the highest, and its free CPUs to
    /// its total CPUs. A ratio that is unknown counts as 0.
    fn utility(weights: [f64; 3]) -> Self {
        let join = |left, operator, right| Self::Binary(Box::new(left), operator, Box::new(right));
        let value = |property, aggregate, overall| {
            Self::Value(Path {
                aggregate,
                roles: Vec::new(),
                property: Some((property, Reading::Number)),
                dimension: Dimension::Pure,
                overall,
            })
        };
        let own = |property| value(property, Aggregate::Max, false);
        let ratios = [
            join(own(gm::TOTAL_CPUS), '/', value(gm::TOTAL_CPUS, Aggregate::Sum, true)),
            join(own(gm::CLOCK_SPEED), '/', value(gm::CLOCK_SPEED, Aggregate::Max, true)),
            join(own(gm::FREE_CPUS), '/', own(gm::TOTAL_CPUS)),
        ];
        let terms = ratios.into_iter().zip(weights).map(|(ratio, weight)| {
            join(Self::Constant(weight / weights.iter().sum::<f64>()), '*', join(ratio, '?', Self::Constant(0.0)))
        });
        let mean = terms.fold(Self::Constant(0.0), |sum, term| join(sum, '+', term));
        let decay = (-1_f64).exp();
        join(join(Self::Constant(1.0), '-', join(Self::Constant(decay), '^', mean)), '/', Self::Constant(1.0 - decay))
    }

    /// Resolves a call of an aggregate, or of `utility`.
    fn call(schema: &Schema<'_>, text: &str, name: &str, arguments: &[Expression<'_>]) -> Result<Self> {
        let aggregate = AGGREGATES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let weight = |argument: &Expression<'_>| {
            if let Expression::Quantity(it) = argument { it.parse::<f64>().ok() } else { None }
        };
        match (aggregate, arguments) {
            (Some((_, aggregate)), [Expression::Path(steps)]) => {
                Path::of(schema, text, *aggregate, steps).map(Self::Value)
            }
            (Some(_), _) => Err(Error::new(Code::BadValue, format!("`{name}` takes one path, such as `gpu.memory`"))),
            (None, [share, power, offering])
                if name == UTILITY
                    && let [Some(share), Some(power), Some(offering)] = [share, power, offering].map(weight)
                    && share + power + offering > 0.0 =>
            {
                Ok(Self::utility([share, power, offering]))
            }
            _ => Err(Error::new(Code::UnknownName, format!("`{name}` is not a function of such arguments"))
                .with_help("the functions are max, min, sum and count of a path, and utility of three weights")),
        }
    }

    /// Parses the comma-separated rank keys in `text`. `argument` is the name that errors give the text.
    pub fn resolve(store: &Store, argument: &str, text: &str) -> Result<Vec<Self>> {
        let schema = Schema::of(store);
        let keys = parse_rank(text, &|prefix| schema.prefixes.contains(prefix));
        let keys = keys.and_then(|keys| keys.iter().map(|key| Self::of(&schema, text, key)).collect());
        keys.map_err(|error| error.within(argument, text))
    }

    pub(super) fn of(schema: &Schema<'_>, text: &str, expression: &Expression<'_>) -> Result<Self> {
        let boxed = |inner| Self::of(schema, text, inner).map(Box::new);
        Ok(match expression {
            Expression::Quantity(written) => {
                Self::Constant(Quantity::parse(written, None).map_err(|it| it.at(Span::of(written, text)))?.value)
            }
            Expression::Path(steps) if matches!(steps[..], [name] if name.text == UTILITY) => {
                Self::utility(UTILITY_WEIGHTS)
            }
            Expression::Path(steps) => Self::Value(Path::of(schema, text, Aggregate::Max, steps)?),
            Expression::Call(name, arguments) => {
                Self::call(schema, text, name, arguments).map_err(|it| it.at(Span::of(name, text)))?
            }
            Expression::Negated(inner) => Self::Binary(Box::new(Self::Constant(0.0)), '-', boxed(inner)?),
            Expression::Binary(left, operator, right) => Self::Binary(boxed(left)?, *operator, boxed(right)?),
        })
    }
}

impl Path {
    /// Makes a sum the plain value again, if it is the node's own and not that of its parts.
    fn for_one_node(self) -> Self {
        if self.roles.is_empty() { Self { aggregate: Aggregate::Max, ..self } } else { self }
    }
    fn of(schema: &Schema<'_>, text: &str, aggregate: Aggregate, steps: &[Name<'_>]) -> Result<Self> {
        let at = |culprit: &str, error: Error| error.at(Span::of(culprit, text));
        let mut path =
            Self { aggregate, roles: Vec::new(), property: None, dimension: Dimension::Pure, overall: false };
        if let [name] = steps
            && name.text.eq_ignore_ascii_case("vram")
            && schema.property(*name).is_err()
        {
            let property = Some((gm::MEMORY, Reading::Number));
            return Ok(Self { roles: vec![gm::HAS_GPU], property, dimension: Dimension::Size, ..path });
        }
        for (index, name) in steps.iter().enumerate() {
            // `gpus` is a count of `gpu`.
            let singular = || schema.role_in_plural(name.text);
            let property = schema.property(*name).or_else(|error| singular().ok_or_else(|| at(name.text, error)))?;
            let property = schema.in_our_terms(property);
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
                    path.property = Some((property, Reading::Number));
                    path.dimension = dimension;
                }
            }
        }
        path.aggregate = path.property.map_or(Aggregate::Count, |_| aggregate);
        Ok(path)
    }
}
