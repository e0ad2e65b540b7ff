//! Evaluates an expression in a goal, such as `sum(gpu.memory)`, as far as the facts settle it.

use serde::{Deserialize, Serialize};

use super::formula::{Aggregate, Formula, Path};
use super::formula::{End, number_at};
use super::model_values::model_facts;
use super::{Profile, Reading, Scalar, Shape};
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::store::{Store, Triple};

/// The left side of a clause such as `sum(gpu.memory) >= 300GB`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measure {
    /// The expression with the shortest name for each property.
    pub text: String,
    /// The expression with a full IRI for each name.
    pub full_text: String,
    pub formula: Formula,
    /// The roles in the expression that link to devices. A node that lists no device has none.
    pub device_roles: Vec<TermId>,
}

/// The least and the greatest value that an expression may have. They differ if a part or a value is not stated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub least: f64,
    pub most: f64,
}

const UNKNOWN: Interval = Interval { least: f64::NEG_INFINITY, most: f64::INFINITY };

impl Measure {
    /// The expression's only path, if it has no arithmetic around it.
    pub fn as_path(&self) -> Option<&Path> {
        if let Formula::Value(path) = &self.formula { Some(path) } else { None }
    }

    pub fn paths(&self) -> Vec<&Path> {
        let mut paths = Vec::new();
        self.formula.map(&mut |path| paths.push(path));
        paths
    }

    /// The roles and the properties that the expression reads.
    pub fn properties(&self) -> impl Iterator<Item = TermId> {
        self.paths().into_iter().flat_map(|path| path.roles.iter().copied().chain(path.property.map(|it| it.0)))
    }

    pub fn add_to(&self, shape: &mut Shape) {
        for path in self.paths() {
            let mut inner = &mut *shape;
            for role in &path.roles {
                if self.device_roles.contains(role) {
                    inner.with_values(gm::MAY_HAVE, Reading::Resource);
                }
                inner = inner.with_parts(*role);
            }
            if let Some((property, reading)) = path.property {
                inner.with_values(property, reading);
            }
        }
    }

    /// The facts about an individual and its parts that the expression reads.
    pub fn facts(&self, store: &Store, individual: TermId) -> Vec<Triple> {
        let mut facts = Vec::new();
        for path in self.paths() {
            let mut subjects = vec![individual];
            for property in path.roles.iter().copied().chain(path.property.map(|it| it.0)) {
                let step: Vec<_> =
                    subjects.iter().flat_map(|it| store.facts.matching([Some(*it), Some(property), None])).collect();
                facts.extend(subjects.iter().flat_map(|it| model_facts(store, *it, property)));
                subjects = step.iter().map(|fact| fact[2]).collect();
                facts.extend(step);
            }
        }
        facts
    }

    /// Returns `None` if the expression certainly has no value, like the largest card of a node with no cards.
    pub fn evaluate(&self, profile: &Profile) -> Option<Interval> {
        let is_complete = |path: &Path| self.is_complete(path, &path.roles, profile);
        let ends = |path: &Path| Interval {
            least: path.value_at(profile, End::Least),
            most: path.value_at(profile, End::Most),
        };
        if let Some(path) = self.as_path() {
            let known = ends(path);
            return match path.aggregate {
                _ if is_complete(path) => known.least.is_finite().then_some(known),
                _ if known.least.is_nan() => Some(UNKNOWN),
                Aggregate::Min => Some(Interval { most: known.most, ..UNKNOWN }),
                _ => Some(Interval { least: known.least, ..UNKNOWN }),
            };
        }
        let is_open = |known: Interval| known.least < known.most;
        if self.paths().into_iter().any(|path| !is_complete(path) || is_open(ends(path))) {
            return Some(UNKNOWN);
        }
        let value = self.formula.evaluate(&|path| path.value(profile));
        value.is_finite().then_some(Interval { least: value, most: value })
    }

    /// Whether every part along `roles`, and the value at their end, is stated.
    fn is_complete(&self, path: &Path, roles: &[TermId], profile: &Profile) -> bool {
        let Some((role, rest)) = roles.split_first() else {
            let is_number = |value: &Scalar| number_at(value, End::Least).is_some();
            return path.property.is_none_or(|(property, _)| profile.values(property).any(is_number));
        };
        let are_all_listed = match self.device_roles.contains(role) {
            true => !profile.may_have_more(*role),
            false => profile.parts(*role).next().is_some(),
        };
        are_all_listed && profile.parts(*role).all(|(_, part)| self.is_complete(path, rest, part))
    }
}
