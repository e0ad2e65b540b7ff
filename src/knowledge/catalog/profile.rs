//! Shapes, which say what a clause needs to know about an individual, and profiles, which hold those facts.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::values::{TermId, Version};
use crate::base::vocab::{gm, owl, rdf};
use crate::knowledge::store::{Datum, Store, Triple};

/// The kind of value that a property's objects are read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    Number,
    Version,
    Text,
    Resource,
}

/// Which facts to read about an individual. The lists are kept sorted, so that two shapes which ask for the same facts
/// are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    classes: bool,
    values: Vec<(TermId, Reading)>,
    parts: Vec<(TermId, Shape)>,
}

/// One value of a property, read as a [`Reading`] asks.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Number(f64),
    Version(Arc<Version>),
    Text(Arc<str>),
    Resource(TermId),
    /// The value is not of the kind that was asked for, such as the text "8" for a number.
    Unreadable,
}

/// The facts that one shape selects about one individual. Many individuals have equal profiles.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Profile {
    values: SmallVec<[(TermId, Scalar); 1]>,
    /// The individual's named classes, sorted by id.
    classes: Box<[TermId]>,
    /// The parts as (role, count, profile). Consecutive parts with equal profiles share one entry, called a run.
    parts: Box<[(TermId, u32, Profile)]>,
}

impl Shape {
    pub fn with_classes(&mut self) {
        self.classes = true;
    }

    pub fn with_values(&mut self, property: TermId, reading: Reading) {
        if let Err(at) = self.values.binary_search(&(property, reading)) {
            self.values.insert(at, (property, reading));
        }
    }

    /// Adds `role` to the shape, and returns the shape of its parts, so that the caller can extend it.
    pub fn with_parts(&mut self, role: TermId) -> &mut Self {
        let at = self.parts.binary_search_by_key(&role, |(role, _)| *role).unwrap_or_else(|at| {
            self.parts.insert(at, (role, Self::default()));
            at
        });
        &mut self.parts[at].1
    }

    /// Returns the individuals whose profiles may be affected by the changed facts.
    pub fn touched(&self, store: &Store, changed: &[Triple]) -> Vec<TermId> {
        let is_read = |predicate: TermId| {
            predicate == owl::SAME_AS
                || (self.classes && predicate == rdf::TYPE)
                || self.values.iter().any(|(property, _)| *property == predicate)
                || self.parts.iter().any(|(role, _)| *role == predicate)
        };
        let mut touched: Vec<_> = changed.iter().filter(|fact| is_read(fact[1])).map(|fact| fact[0]).collect();
        for (role, inner) in &self.parts {
            touched
                .extend(inner.touched(store, changed).into_iter().flat_map(|part| store.facts.subjects(*role, part)));
        }
        touched.sort_unstable();
        touched.dedup();
        touched
    }
}

impl Scalar {
    pub fn read(store: &Store, value: TermId, reading: Reading) -> Self {
        let literal = store.terms.literal(value);
        let scalar = match reading {
            Reading::Number => literal.and_then(|it| Datum::of(it).number()).filter(|n| !n.is_nan()).map(Self::Number),
            Reading::Version => literal.and_then(|it| Version::parse(it.value())).map(|it| Self::Version(it.into())),
            Reading::Text => (!value.is_blank()).then(|| Self::Text(store.plain_text(value).into())),
            Reading::Resource => (!value.is_literal()).then_some(Self::Resource(value)),
        };
        scalar.unwrap_or(Self::Unreadable)
    }
}

/// Equality is total, because `Scalar::read` never makes a NaN.
impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            // Adding zero makes -0 hash as 0, which it equals. The bytes are swapped because the low bits of whole
            // numbers are all zero, which hashes badly.
            Self::Number(number) => (number + 0.0).to_bits().swap_bytes().hash(state),
            Self::Version(version) => version.hash(state),
            Self::Text(text) => text.hash(state),
            Self::Resource(id) => id.hash(state),
            Self::Unreadable => {}
        }
    }
}

impl Profile {
    pub fn read(store: &Store, id: TermId, shape: &Shape) -> Self {
        let values = shape.values.iter().flat_map(|&(property, reading)| {
            store.facts.objects(id, property).map(move |value| (property, Scalar::read(store, value, reading)))
        });
        let classes = if shape.classes {
            store.facts.objects(id, rdf::TYPE).filter(|class| class.is_iri()).collect()
        } else {
            Box::default()
        };
        let mut parts: Vec<(TermId, u32, Self)> = Vec::new();
        for (role, inner) in &shape.parts {
            for part in store.parts(id, *role).map(|part| Self::read(store, part, inner)) {
                match parts.last_mut() {
                    Some((last_role, count, last)) if last_role == role && *last == part => *count += 1,
                    _ => parts.push((*role, 1, part)),
                }
            }
        }
        Self { values: values.collect(), classes, parts: parts.into() }
    }

    /// Returns the number if the profile consists of one number and nothing else.
    pub(super) fn as_number(&self) -> Option<f64> {
        match self.values[..] {
            [(_, Scalar::Number(number))] if self.classes.is_empty() && self.parts.is_empty() => Some(number),
            _ => None,
        }
    }

    pub fn classes(&self) -> &[TermId] {
        &self.classes
    }

    pub fn values(&self, property: TermId) -> impl Iterator<Item = &Scalar> + Clone {
        self.values.iter().filter(move |(own, _)| *own == property).map(|(_, value)| value)
    }

    /// Returns the parts under `role`. Consecutive parts with equal profiles are given once, as a count and a profile.
    pub fn parts(&self, role: TermId) -> impl Iterator<Item = (u32, &Self)> + Clone {
        self.parts.iter().filter(move |(own, ..)| *own == role).map(|(_, count, part)| (*count, part))
    }

    /// Whether the individual may have more devices under `role` than it lists.
    pub fn may_have_more(&self, role: TermId) -> bool {
        self.values(gm::MAY_HAVE).any(|value| *value == Scalar::Resource(role))
    }

    /// Returns a property, of the individual or of one of its parts, that has a value of the wrong kind.
    pub fn unreadable(&self) -> Option<TermId> {
        let own = self.values.iter().find(|(_, value)| *value == Scalar::Unreadable).map(|(property, _)| *property);
        own.or_else(|| self.parts.iter().find_map(|(.., part)| part.unreadable()))
    }
}
