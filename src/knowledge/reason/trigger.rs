//! The keys under which rules are indexed: a fact's property or, for `rdf:type`, its class.

use super::slot::{Atom, Slot};
use crate::base::values::TermId;
use crate::base::vocab::rdf;
use crate::knowledge::store::Index;

/// A kind of fact. A fact with the predicate `rdf:type` has both the trigger of that property and that of its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trigger {
    Property(TermId),
    Class(TermId),
    /// What a pattern with a variable predicate waits for. No fact has this trigger.
    AnyProperty,
    /// What a pattern with `rdf:type` and a variable class waits for. No fact has this trigger.
    AnyClass,
}

impl Trigger {
    pub fn of_atom(atom: &Atom) -> Self {
        match atom.map(Slot::constant) {
            [_, Some(rdf::TYPE), Some(class)] => Self::Class(class),
            [_, Some(rdf::TYPE), None] => Self::AnyClass,
            [_, Some(property), _] => Self::Property(property),
            [_, None, _] => Self::AnyProperty,
        }
    }

    /// Lists the distinct triggers of the facts.
    pub fn all_in(facts: &Index) -> impl Iterator<Item = Self> {
        facts.predicates().map(Self::Property).chain(facts.values_of(rdf::TYPE).map(Self::Class))
    }

    /// The trigger of the patterns that match facts of this kind through a variable.
    pub fn wildcard(self) -> Self {
        match self {
            Self::Property(_) | Self::AnyProperty => Self::AnyProperty,
            Self::Class(_) | Self::AnyClass => Self::AnyClass,
        }
    }

    pub fn is_wildcard(self) -> bool {
        self == self.wildcard()
    }
}

/// Returns the variable that picks an atom's trigger: its class for `rdf:type`, and otherwise its predicate.
pub fn selector(atom: &Atom) -> Option<Slot> {
    let slot = if atom[1] == Slot::Constant(rdf::TYPE) { atom[2] } else { atom[1] };
    slot.variable().map(Slot::Variable)
}
