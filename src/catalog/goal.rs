//! A goal whose names and values have been resolved against one snapshot.

use std::cmp::Ordering;

use super::{Reading, Scalar, Shape};
pub use crate::concept::ast::Operator;
use crate::values::{Dimension, TermId, Version};
use crate::vocab::gm;

/// What a goal looks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subject {
    #[default]
    Node,
    Activity,
}

#[derive(Clone, Debug, Default)]
pub struct Goal {
    pub subject: Subject,
    /// All must hold.
    pub conditions: Vec<Condition>,
    pub preferences: Vec<Condition>,
    /// Properties to show with each match.
    pub select: Vec<Term>,
    /// For a goal in SPARQL, its text and the individuals that it found.
    pub query: Option<(String, Vec<TermId>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub id: TermId,
    /// What a goal can call it.
    pub name: String,
    pub iri: String,
}

#[derive(Clone, Debug)]
pub enum Condition {
    Is(Term, Option<Flex>),
    Compare(Comparison),
    Has(Part),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub property: Term,
    pub operator: Operator,
    pub bound: Bound,
    pub flex: Option<Flex>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    Number(f64, Dimension),
    /// With its spelling, since 22.04 is not to be shown as 22.4.
    Version(Version, String),
    Text(String),
    Resource(Term),
}

#[derive(Clone, Debug)]
pub struct Part {
    pub count: u32,
    pub role: Role,
    /// What one and the same individual must meet, its classes first.
    pub conditions: Vec<Condition>,
    /// Applies to the count, and to each condition that has none of its own.
    pub flex: Option<Flex>,
}

#[derive(Clone, Debug)]
pub struct Role {
    pub term: Term,
    /// Closed-world, and two clauses need distinct individuals.
    pub is_device: bool,
    /// What the part has, its owner has.
    pub is_inherited: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flex {
    /// From 0, which is hard, to 10.
    pub level: u8,
    /// What a gap is measured in, if not the requested value.
    pub per: Option<f64>,
}

impl Subject {
    pub fn class(self) -> TermId {
        match self {
            Self::Node => gm::NODE,
            Self::Activity => gm::ACTIVITY,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Node => "node",
            Self::Activity => "activity",
        }
    }
}

impl Bound {
    pub fn reading(&self) -> Reading {
        match self {
            Self::Number(..) => Reading::Number,
            Self::Version(..) => Reading::Version,
            Self::Text(_) => Reading::Text,
            Self::Resource(_) => Reading::Resource,
        }
    }

    /// How `value` compares with the bound, if it is of its kind.
    #[inline]
    pub fn order_of(&self, value: &Scalar) -> Option<Ordering> {
        match (value, self) {
            (Scalar::Number(value), Self::Number(bound, _)) => value.partial_cmp(bound),
            (Scalar::Version(value), Self::Version(bound, _)) => Some(value.compare_to(bound)),
            (Scalar::Text(value), Self::Text(bound)) => Some((**value).cmp(bound)),
            (Scalar::Resource(value), Self::Resource(bound)) => Some(value.cmp(&bound.id)),
            _ => None,
        }
    }
}

impl Shape {
    /// All that judging the conditions needs.
    pub fn for_conditions<'a>(conditions: impl IntoIterator<Item = &'a Condition>) -> Self {
        let mut shape = Self::default();
        conditions.into_iter().for_each(|condition| condition.add_to(&mut shape));
        shape
    }
}

impl Condition {
    /// How many clauses in it ask for devices of the subject itself.
    pub fn device_clauses(&self) -> usize {
        match self {
            Self::Has(part) => part.role.is_device.into(),
            Self::All(inner) => inner.iter().map(Self::device_clauses).sum(),
            Self::Any(inner) => inner.iter().map(Self::device_clauses).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// The flexibility that was written on it.
    pub fn flex(&self) -> Option<Flex> {
        match self {
            Self::Is(_, flex) => *flex,
            Self::Compare(comparison) => comparison.flex,
            Self::Has(part) => part.flex,
            _ => None,
        }
    }

    fn add_to(&self, shape: &mut Shape) {
        match self {
            Self::Is(..) => shape.with_classes(),
            Self::Compare(comparison) => shape.with_values(comparison.property.id, comparison.bound.reading()),
            Self::Has(part) => {
                let inner = shape.with_parts(part.role.term.id);
                part.conditions.iter().for_each(|condition| condition.add_to(inner));
            }
            Self::Not(inner) => inner.add_to(shape),
            Self::All(inner) | Self::Any(inner) => inner.iter().for_each(|condition| condition.add_to(shape)),
        }
    }
}

/// The conjunction as alternatives, in the order written, in which no device clause is under an `or`.
/// Which devices are left for one clause depends on the alternative that another took.
pub fn alternatives<'a>(conditions: impl IntoIterator<Item = &'a Condition>) -> Vec<Vec<&'a Condition>> {
    conditions.into_iter().fold(vec![Vec::new()], |so_far, condition| {
        let own = match condition {
            Condition::All(inner) => alternatives(inner.iter().collect::<Vec<_>>()),
            Condition::Any(inner) if condition.device_clauses() > 0 => {
                inner.iter().flat_map(|one| alternatives(vec![one])).collect()
            }
            _ => vec![vec![condition]],
        };
        so_far.iter().flat_map(|before| own.iter().map(move |own| [&before[..], own].concat())).collect()
    })
}
