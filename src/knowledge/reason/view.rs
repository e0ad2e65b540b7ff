//! The facts that joins and built-ins read.

use crate::knowledge::store::{Index, Sources};

/// The data that a rule's premises are evaluated against.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub facts: &'a Index,
    pub sources: &'a Sources,
    /// The facts that `noValue` and aggregates look at. They stay fixed while a closure is computed.
    pub negated: &'a Index,
}
