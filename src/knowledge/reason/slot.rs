//! The variables and constants from which patterns and calls are made.

use crate::base::values::TermId;

/// One position of a triple pattern, or one argument of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Variable(usize),
    Constant(TermId),
    /// Matches anything and binds nothing.
    Any,
}

/// A triple pattern in a rule: subject, predicate and object.
pub type Atom = [Slot; 3];

impl Slot {
    pub fn variable(self) -> Option<usize> {
        if let Self::Variable(variable) = self { Some(variable) } else { None }
    }

    pub fn constant(self) -> Option<TermId> {
        if let Self::Constant(id) = self { Some(id) } else { None }
    }
}
