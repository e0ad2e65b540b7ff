//! What a clause needs to know about an individual, and that knowledge read out of the store.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::store::{Datum, Store, Triple};
use crate::values::{TermId, Version};
use crate::vocab::{owl, rdf};

/// How a property's values are to be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    Number,
    Version,
    Text,
    Resource,
}

/// Which facts to read. Kept in order, so that equal needs make equal shapes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    classes: bool,
    values: Vec<(TermId, Reading)>,
    parts: Vec<(TermId, Shape)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Number(f64),
    Version(Arc<Version>),
    Text(Arc<str>),
    Resource(TermId),
    /// Not of the kind that was to be read, such as the text "8" for a number.
    Unreadable,
}

/// The facts of one shape about one individual. Many individuals have the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Profile {
    values: SmallVec<[(TermId, Scalar); 1]>,
    /// Named classes, in order of id.
    classes: Box<[TermId]>,
    /// Role, how many alike, and their profile.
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

    /// The shape of the parts under `role`, to add to.
    pub fn with_parts(&mut self, role: TermId) -> &mut Self {
        let at = self.parts.binary_search_by_key(&role, |(role, _)| *role).unwrap_or_else(|at| {
            self.parts.insert(at, (role, Self::default()));
            at
        });
        &mut self.parts[at].1
    }

    /// The individuals whose profile the changed facts may have changed.
    pub(super) fn touched(&self, store: &Store, changed: &[Triple]) -> Vec<TermId> {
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

/// A number is never NaN.
impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            // Adding zero makes -0 hash as 0, which it equals. Whole numbers end in zero bits, hence the swap.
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
        let classes = match shape.classes {
            true => store.facts.objects(id, rdf::TYPE).filter(|class| class.is_iri()).collect(),
            false => Box::default(),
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

    /// The number, if that is all there is to it.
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

    /// Runs of parts that are alike, each with its length.
    pub fn parts(&self, role: TermId) -> impl Iterator<Item = (u32, &Self)> + Clone {
        self.parts.iter().filter(move |(own, ..)| *own == role).map(|(_, count, part)| (*count, part))
    }

    /// A property, here or in a part, that has a value of the wrong kind.
    pub fn unreadable(&self) -> Option<TermId> {
        let own = self.values.iter().find(|(_, value)| *value == Scalar::Unreadable).map(|(property, _)| *property);
        own.or_else(|| self.parts.iter().find_map(|(.., part)| part.unreadable()))
    }
}
