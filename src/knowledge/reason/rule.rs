//! Rules as the engine runs them: over integer ids, with numbered variables.

use std::sync::Arc;

use super::builtins::{Builtin, Output};
use super::slot::{Atom, Slot};
use crate::base::diagnostic::Location;
use crate::base::values::TermId;

/// A set of a rule's premises, as a bit mask of their positions in its body.
pub type PremiseSet = u128;

/// One condition in a rule's body.
#[derive(Clone, Debug, PartialEq)]
pub enum Premise {
    /// A fact matches the pattern.
    Holds(Atom),
    /// No fact matches the pattern. This is written `noValue`.
    Absent(Atom, Equality),
    /// No asserted fact matches the pattern. This is written `unstated`. It needs no stratification, since rules only
    /// derive facts and never assert them.
    Unstated(Atom, Equality),
    /// No fact matches the pattern, whether asserted or derived, apart from the defaults that such rules supply. This
    /// is written `noOtherValue`. The predicate is a constant.
    NoOther(Atom, Equality),
    /// A built-in succeeds with these arguments.
    Call(&'static Builtin, Vec<Slot>),
}

/// How a negated pattern compares its object with the objects of facts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Equality {
    /// The objects must be the same term.
    Term,
    /// The objects must have the same value, as `8` and `"08"^^xsd:int` do.
    Value,
}

impl Equality {
    /// Returns the pattern under which an index finds every fact that may match `atom`. Indexes compare only ids, so a
    /// comparison by value leaves the object open.
    pub fn lookup(self, atom: Atom) -> Atom {
        match self {
            Self::Term => atom,
            Self::Value => [atom[0], atom[1], Slot::Any],
        }
    }
}

#[derive(Debug)]
pub struct Rule {
    pub name: Arc<str>,
    pub location: Location,
    /// The number of variables in the rule.
    pub variables: usize,
    pub body: Vec<Premise>,
    pub head: Vec<Atom>,
}

impl Premise {
    pub fn slots(&self) -> &[Slot] {
        match self {
            Self::Holds(atom) | Self::Absent(atom, _) | Self::Unstated(atom, _) | Self::NoOther(atom, _) => atom,
            Self::Call(_, arguments) => arguments,
        }
    }

    /// The patterns of the facts that the premise counts or adds up: those of the subject, and then those of its parts.
    pub fn aggregated(&self) -> Vec<Atom> {
        match self {
            Self::Call(builtin, arguments) if builtin.is_aggregate => {
                let of_parts = (arguments.len() == 4).then(|| [Slot::Any, arguments[2], Slot::Any]);
                std::iter::once([arguments[0], arguments[1], Slot::Any]).chain(of_parts).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Call(builtin, _) if builtin.is_aggregate)
    }
}

impl Rule {
    /// Whether two rules derive the same facts for the same reasons, wherever they were written.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.body == other.body && self.head == other.head
    }

    /// Whether the rule uses `noValue` or an aggregate, and so needs stratification.
    pub fn negates(&self) -> bool {
        self.body.iter().any(|premise| matches!(premise, Premise::Absent(..)) || premise.is_aggregate())
    }

    /// Whether the rule calls a built-in that may add terms to the dictionary.
    pub fn makes_terms(&self) -> bool {
        self.body.iter().any(|premise| matches!(premise, Premise::Call(builtin, _) if builtin.output != Output::Known))
    }

    pub fn all_premises(&self) -> PremiseSet {
        (1 << self.body.len()) - 1
    }

    pub fn constants(&self) -> impl Iterator<Item = TermId> {
        self.body.iter().flat_map(Premise::slots).chain(self.head.iter().flatten()).filter_map(|slot| slot.constant())
    }
}
