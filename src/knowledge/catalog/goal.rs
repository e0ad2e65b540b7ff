//! A goal whose names and values have been resolved against one snapshot.

use std::cmp::Ordering;

use super::{Reading, Scalar, Shape};
use crate::base::values::{Dimension, TermId, Version};
use crate::base::vocab::gm;

pub use crate::knowledge::concept::ast::Operator;

/// What a goal looks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Subject {
    #[default]
    Node,
    Activity,
}

/// The requirements on one node or activity.
#[derive(Clone, Debug, Default)]
pub struct Goal {
    pub subject: Subject,
    /// The clauses that must all hold.
    pub conditions: Vec<Condition>,
    /// The `prefer` clauses, which only order the matches.
    pub preferences: Vec<Condition>,
    /// Properties to show with each match.
    pub select: Vec<Term>,
    /// For a goal in SPARQL, its text and the individuals that it found.
    pub query: Option<(String, Vec<TermId>)>,
}

/// A class, property or other resource that has been found in the store.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub id: TermId,
    /// The shortest name by which a goal can refer to the term.
    pub name: String,
    pub iri: String,
}

/// One clause of a goal.
#[derive(Clone, Debug)]
pub enum Condition {
    /// The individual is a member of this class.
    Is(Term, Option<Flex>),
    Compare(Comparison),
    /// The individual has enough parts of some kind.
    Has(Part),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

/// A clause such as `memory >= 128GiB`. It holds if any one value of the property satisfies the comparison.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub property: Term,
    pub operator: Operator,
    pub bound: Bound,
    pub flex: Option<Flex>,
}

/// The right-hand side of a comparison.
#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    Number(f64, Dimension),
    /// A version and its original spelling, which is kept so that 22.04 is not shown as 22.4.
    Version(Version, String),
    Text(String),
    Resource(Term),
}

/// A clause such as `4 gpu: NvidiaGpu { memory >= 40GB }`, which asks for at least `count` parts under a role.
#[derive(Clone, Debug)]
pub struct Part {
    pub count: u32,
    pub role: Role,
    /// The conditions that each counted part must meet. The classes come first.
    pub conditions: Vec<Condition>,
    /// The flexibility of the count, and of each condition that has none of its own.
    pub flex: Option<Flex>,
}

/// A property that links an individual to its parts.
#[derive(Clone, Debug)]
pub struct Role {
    pub term: Term,
    /// Whether the parts are devices, such as GPUs. A node that lists no device is taken to have none, and one device
    /// cannot satisfy two clauses.
    pub is_device: bool,
    /// Whether the part's properties are also those of its owner, as a host's are those of its node.
    pub is_inherited: bool,
}

/// A clause's flexibility, which lets an individual that misses the clause still be a near match. The distance of that
/// match is the size of the miss, called the gap, divided by `level`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flex {
    /// How flexible the clause is, from 0 to 10. At 0 the clause is hard, which means that it may not be missed.
    pub level: u8,
    /// The unit in which a gap is measured. By default it is the requested value.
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

    /// Returns how `value` compares with the bound, or `None` if they are of different kinds.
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
    /// Returns the shape of all the facts that are needed to judge the conditions.
    pub fn for_conditions<'a>(conditions: impl IntoIterator<Item = &'a Condition>) -> Self {
        let mut shape = Self::default();
        conditions.into_iter().for_each(|condition| condition.add_to(&mut shape));
        shape
    }
}

impl Condition {
    /// Counts the clauses in this condition that ask for devices of the subject itself. An `or` counts as its largest
    /// branch, and a `not` as none.
    pub fn device_clauses(&self) -> usize {
        match self {
            Self::Has(part) => part.role.is_device.into(),
            Self::All(inner) => inner.iter().map(Self::device_clauses).sum(),
            Self::Any(inner) => inner.iter().map(Self::device_clauses).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// Returns the flexibility that was written on this very clause, and not on one around it.
    pub fn flex(&self) -> Option<Flex> {
        match self {
            Self::Is(_, flex) => *flex,
            Self::Compare(comparison) => comparison.flex,
            Self::Has(part) => part.flex,
            _ => None,
        }
    }

    /// Extends `shape` with the facts that this condition reads.
    fn add_to(&self, shape: &mut Shape) {
        match self {
            Self::Is(..) => shape.with_classes(),
            Self::Compare(comparison) => shape.with_values(comparison.property.id, comparison.bound.reading()),
            Self::Has(part) => {
                if part.role.is_device {
                    shape.with_values(crate::base::vocab::gm::MAY_HAVE, super::Reading::Resource);
                }
                let inner = shape.with_parts(part.role.term.id);
                part.conditions.iter().for_each(|condition| condition.add_to(inner));
            }
            Self::Not(inner) => inner.add_to(shape),
            Self::All(inner) | Self::Any(inner) => inner.iter().for_each(|condition| condition.add_to(shape)),
        }
    }
}

/// Expands a conjunction into alternative conjunctions, in the order written, so that no device clause is left under an
/// `or`. An `or` over devices cannot be judged alone, because the branch that is taken decides which devices are left
/// for the other clauses.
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
