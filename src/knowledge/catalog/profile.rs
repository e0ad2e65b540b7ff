//! Shapes, which say what a clause needs to know about an individual, and profiles, which hold those facts.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::devices::{bad_state, linked_sets_among};
use super::model_values::{model_facts, model_property};
use crate::base::values::{TermId, Version};
use crate::base::vocab::{gm, owl, rdf};
use crate::knowledge::store::{Datum, Store, Triple};

/// The kind of value that a property's objects are read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reading {
    Number,
    Version,
    Text,
    Resource,
}

/// Which facts to read about an individual. The lists are kept sorted, so that two shapes which ask for the same facts
/// are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    classes: bool,
    /// Whether to read how the parts of this shape are joined to each other.
    links: bool,
    values: Vec<(TermId, Reading)>,
    parts: Vec<(TermId, Shape)>,
}

/// One value of a property, read as a [`Reading`] asks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scalar {
    Number(f64),
    Version(Arc<Version>),
    Text(Arc<str>),
    Resource(TermId),
    /// The card states no value, and has one of these, which its model comes with.
    OneOf(Arc<[Scalar]>),
    /// The value is not of the kind that was asked for, such as the text "8" for a number.
    Unreadable,
}

/// The facts that one shape selects about one individual. Many individuals have equal profiles.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Profile {
    values: SmallVec<[(TermId, Scalar); 1]>,
    /// The individual's named classes, sorted by id.
    classes: Box<[TermId]>,
    /// The parts as (role, count, profile). Consecutive parts with equal profiles share one entry, called a run.
    parts: Box<[(TermId, u32, Profile)]>,
    /// The sets of parts that are all joined to each other, each as its role and its positions among that role's parts.
    linked_sets: Box<[(TermId, Vec<usize>)]>,
}

impl Shape {
    pub fn with_classes(&mut self) {
        self.classes = true;
    }

    pub fn with_links(&mut self) {
        self.links = true;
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
        let of_models: Vec<_> = self.values.iter().filter_map(|(property, _)| model_property(*property)).collect();
        let is_read = |[subject, predicate, _]: Triple| {
            predicate == owl::SAME_AS
                || (predicate == rdf::TYPE
                    && (self.classes || (!of_models.is_empty() && !store.is_a(subject, gm::NODE))))
                || (self.links && predicate == gm::LINKED_TO)
                || self.values.iter().any(|(property, _)| *property == predicate)
                || self.parts.iter().any(|(role, _)| *role == predicate)
        };
        let mut touched: Vec<_> = changed.iter().filter(|fact| is_read(**fact)).map(|fact| fact[0]).collect();
        let models = changed.iter().filter(|fact| of_models.contains(&fact[1]));
        touched.extend(models.flat_map(|[model, ..]| store.facts.subjects(rdf::TYPE, *model)));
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

    /// The values that this may be: itself, unless it is one of several.
    pub fn possibilities(&self) -> &[Self] {
        if let Self::OneOf(values) = self { values } else { std::slice::from_ref(self) }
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
            Self::OneOf(values) => values.hash(state),
            Self::Unreadable => {}
        }
    }
}

impl Profile {
    pub fn read(store: &Store, id: TermId, shape: &Shape) -> Self {
        let mut values = SmallVec::new();
        for &(property, reading) in &shape.values {
            let read = |value| Scalar::read(store, value, reading);
            let own = store.facts.objects(id, property);
            if (property, reading) == (gm::STATE, Reading::Text) {
                // `up` is the state of all that has no state which keeps it from being booked, and of nothing else.
                let up = Scalar::Text("up".into());
                values.extend(own.map(read).filter(|state| *state != up).map(|state| (property, state)));
                values.extend(bad_state(store, id).is_none().then_some((property, up)));
                continue;
            }
            if own.len() == 0 {
                let possible: Vec<_> = model_facts(store, id, property).into_iter().map(|fact| read(fact[2])).collect();
                values.extend((!possible.is_empty()).then(|| (property, Scalar::OneOf(possible.into()))));
            }
            values.extend(own.map(|value| (property, read(value))));
        }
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
        let linked = shape.parts.iter().filter(|(_, inner)| inner.links).flat_map(|(role, _)| {
            let sets = linked_sets_among(store, &Vec::from_iter(store.parts(id, *role)));
            sets.into_iter().map(|set| (*role, set))
        });
        Self { values, classes, parts: parts.into(), linked_sets: linked.collect() }
    }

    /// Returns the number if the profile consists of one number and nothing else.
    pub(super) fn as_number(&self) -> Option<f64> {
        match self.values[..] {
            [(_, Scalar::Number(number))] if self.classes.is_empty() && self.parts.is_empty() => Some(number),
            _ => None,
        }
    }

    /// Returns the text if the profile consists of one text and nothing else.
    pub fn as_text(&self) -> Option<&str> {
        match &self.values[..] {
            [(_, Scalar::Text(text))] if self.classes.is_empty() && self.parts.is_empty() => Some(text),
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

    /// The sets of parts under `role` that are all joined to each other. A part is known by its position, with each part
    /// of a run counted.
    pub fn linked_sets(&self, role: TermId) -> Vec<Vec<usize>> {
        self.linked_sets.iter().filter(|(own, _)| *own == role).map(|(_, set)| set.clone()).collect()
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
