//! A goal whose names and values have been resolved against one snapshot.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::formula::version_number;
use super::{Interval, Measure, Reading, Scalar, Shape};
use crate::base::values::{Dimension, TermId, Version};
use crate::base::vocab::gm;

pub use crate::knowledge::concept::ast::Operator;

/// What a goal looks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// If the goal names defined classes, the goal before their definitions were written out in their place.
    pub original: Option<Box<Goal>>,
}

impl Goal {
    /// The goal with its defined classes still named. This is the form to store, so that it follows their definitions.
    pub fn as_written(&self) -> &Self {
        self.original.as_deref().unwrap_or(self)
    }
}

/// A class, property or other resource that has been found in the store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    pub id: TermId,
    /// The shortest name by which a goal can refer to the term.
    pub name: String,
    pub iri: String,
}

/// One clause of a goal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Condition {
    /// The individual is a member of this class.
    Is(Term, Option<Flex>),
    /// The individual is known to be a member of this defined class. Unlike `Is`, this is never merely possible.
    Member(Term),
    Compare(Comparison),
    Measure(MeasureComparison),
    Compatible(Compatibility),
    /// The individual has enough parts of some kind.
    Has(Part),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

/// A clause such as `memory >= 128GiB`. It holds if any one value of the property satisfies the comparison.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub property: Term,
    pub operator: Operator,
    pub bound: Bound,
    pub flex: Option<Flex>,
}

/// A clause such as `count(gpu) = 4`. Its bound is a number or a version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MeasureComparison {
    pub measure: Measure,
    pub operator: Operator,
    pub bound: Bound,
    pub flex: Option<Flex>,
}

/// A clause on what a card can run: `supports = Bf16`, `runsCodeFor = sm_80` or `canRun = "torch 2.8+cu128"`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compatibility {
    pub property: Term,
    /// The number format, the target or the build. Its name is as a goal writes it.
    pub value: Term,
    /// The same clause, in terms of the card's target and its CUDA.
    pub meaning: Box<Condition>,
    pub flex: Option<Flex>,
}

/// The right-hand side of a comparison.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bound {
    Number(f64, Dimension),
    /// A version and its original spelling, which is kept so that 22.04 is not shown as 22.4.
    Version(Version, String),
    Text(String),
    Resource(Term),
    /// Any of these resources is equal to the bound. No goal is written with this: it is part of a [`Compatibility`].
    Among(Vec<TermId>),
}

/// A clause such as `4 gpu: NvidiaGpu { memory >= 40GB }`, which asks for at least `count` parts under a role.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    pub count: u32,
    pub reach: Reach,
    /// Whether the parts must all be joined to each other.
    pub is_linked: bool,
    pub role: Role,
    /// The conditions that each counted part must meet. The classes come first.
    pub conditions: Vec<Condition>,
    /// The flexibility of the count, and of each condition that has none of its own.
    pub flex: Option<Flex>,
}

/// Which devices a clause is about. A goal is matched only once all its clauses have the reach `Own`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    /// The clause asks for devices of its own.
    Own,
    /// The clause is about each card that the clauses beside it ask for, as `vram >= 24GB` is.
    EachCard,
    /// The clause raises the count of the clauses beside it, as `gpus >= 2` does.
    Count,
}

/// A property that links an individual to its parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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

impl Part {
    /// A clause that asks for `count` parts of its own, and has no flexibility.
    pub fn new(count: u32, role: Role, conditions: Vec<Condition>) -> Self {
        Self { count, reach: Reach::Own, is_linked: false, role, conditions, flex: None }
    }

    /// Whether links between the parts decide the clause. A single part needs none.
    pub fn needs_links(&self) -> bool {
        self.is_linked && self.count > 1
    }
}

impl Comparison {
    pub fn is_about_state(&self) -> bool {
        self.property.id == gm::STATE && matches!(self.bound, Bound::Text(_))
    }

    /// Whether the value meets the comparison. It is `None` if the value is of another kind, or is one of several of which
    /// only some meet it.
    pub fn is_met_by(&self, value: &Scalar) -> Option<bool> {
        let outcome = |value| self.bound.order_of(value).map(|order| self.operator.accepts(order));
        let mut outcomes = value.possibilities().iter().filter_map(outcome);
        let first = outcomes.next()?;
        outcomes.all(|other| other == first).then_some(first)
    }
}

impl MeasureComparison {
    /// The bound, as a number that the measure's values compare with.
    pub fn limit(&self) -> f64 {
        match &self.bound {
            Bound::Number(number, _) => *number,
            Bound::Version(version, _) => version_number(version),
            Bound::Text(_) | Bound::Resource(_) | Bound::Among(_) => f64::NAN,
        }
    }

    /// Whether a measure with this value meets the clause, or `None` if that depends on what is not stated.
    pub fn is_met_by(&self, value: Option<Interval>) -> Option<bool> {
        let Some(Interval { least, most }) = value else { return Some(false) };
        let limit = self.limit();
        let accepts = |value: f64| value.partial_cmp(&limit).is_some_and(|order| self.operator.accepts(order));
        let outcomes = [least, limit.max(least).min(most), most].map(accepts);
        outcomes.iter().all(|outcome| *outcome == outcomes[0]).then_some(outcomes[0])
    }

    /// If the measure counts the parts under one role, returns that role and the counts that meet the clause: from the
    /// first number on, and below the second if there is one.
    pub fn counts(&self) -> Option<(TermId, u32, Option<u32>)> {
        let path = self.measure.as_path().filter(|path| path.property.is_none())?;
        let [role] = path.roles[..] else { return None };
        let first_at = self.limit().ceil() as u32;
        let first_above = (self.limit().floor() + 1.0) as u32;
        Some(match self.operator {
            Operator::AtLeast => (role, first_at, None),
            Operator::Greater => (role, first_above, None),
            Operator::Equal => (role, first_at, Some(first_above)),
            Operator::AtMost => (role, 0, Some(first_above)),
            Operator::Less => (role, 0, Some(first_at)),
        })
    }
}

impl Bound {
    pub fn reading(&self) -> Reading {
        match self {
            Self::Number(..) => Reading::Number,
            Self::Version(..) => Reading::Version,
            Self::Text(_) => Reading::Text,
            Self::Resource(_) | Self::Among(_) => Reading::Resource,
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
            (Scalar::Resource(value), Self::Among(bound)) => Some(bound.contains(value).cmp(&true)),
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
            Self::Measure(comparison) => comparison.flex,
            Self::Has(part) => part.flex,
            Self::Compatible(compatibility) => compatibility.flex,
            _ => None,
        }
    }

    /// Gives this very clause the flexibility, unless it has one or cannot have any.
    pub fn default_flex(&mut self, flex: Option<Flex>) {
        let own = match self {
            Self::Is(_, own) => own,
            Self::Compare(comparison) => &mut comparison.flex,
            Self::Measure(comparison) => &mut comparison.flex,
            Self::Compatible(compatibility) => &mut compatibility.flex,
            Self::Has(part) => &mut part.flex,
            _ => return,
        };
        *own = own.or(flex);
    }

    /// The conditions directly inside this one, whether they are about the same individual or about its parts.
    pub fn inner(&self) -> &[Self] {
        match self {
            Self::Has(Part { conditions, .. }) | Self::All(conditions) | Self::Any(conditions) => conditions,
            Self::Not(inner) | Self::Compatible(Compatibility { meaning: inner, .. }) => std::slice::from_ref(inner),
            Self::Is(..) | Self::Member(_) | Self::Compare(_) | Self::Measure(_) => &[],
        }
    }

    /// Lists this condition and all those inside it, at any depth.
    pub fn walk(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.inner().iter().flat_map(Self::walk)).collect()
    }

    /// The properties whose values this very clause compares.
    pub fn compared(&self) -> Vec<TermId> {
        match self {
            Self::Compare(comparison) => vec![comparison.property.id],
            Self::Measure(comparison) => comparison.measure.properties().collect(),
            _ => Vec::new(),
        }
    }

    /// Joins the conditions with `and`. A single condition stands for itself.
    pub fn all(mut conditions: Vec<Self>) -> Self {
        if conditions.len() == 1 { conditions.remove(0) } else { Self::All(conditions) }
    }

    /// Joins the conditions with `or`. A single condition stands for itself.
    pub fn any(mut conditions: Vec<Self>) -> Self {
        if conditions.len() == 1 { conditions.remove(0) } else { Self::Any(conditions) }
    }

    /// The clauses that must all hold for this condition to hold.
    pub fn into_clauses(self) -> Vec<Self> {
        if let Self::All(inner) = self { inner } else { vec![self] }
    }

    /// Extends `shape` with the facts that this condition reads.
    fn add_to(&self, shape: &mut Shape) {
        match self {
            Self::Is(..) | Self::Member(_) => shape.with_classes(),
            Self::Measure(comparison) => comparison.measure.add_to(shape),
            Self::Compare(comparison) => shape.with_values(comparison.property.id, comparison.bound.reading()),
            Self::Has(part) => {
                if part.role.is_device {
                    shape.with_values(crate::base::vocab::gm::MAY_HAVE, super::Reading::Resource);
                }
                let inner = shape.with_parts(part.role.term.id);
                if part.needs_links() {
                    inner.with_links();
                }
                part.conditions.iter().for_each(|condition| condition.add_to(inner));
            }
            Self::Not(inner) => inner.add_to(shape),
            Self::Compatible(compatibility) => {
                // The card's CUDA is read even if this build needs none, so that other builds can be judged in its place.
                if compatibility.property.id == gm::CAN_RUN {
                    shape.with_values(gm::CUDA, Reading::Version);
                }
                compatibility.meaning.add_to(shape);
            }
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
