//! Finds the terms in a source that are probably misspelt, and the places where a file has them.

mod own_terms;
mod places;
mod standards;
mod unknown_terms;

pub use own_terms::undeclared_terms;
pub use places::places_of;
pub use unknown_terms::{Slip, unknown_terms};
