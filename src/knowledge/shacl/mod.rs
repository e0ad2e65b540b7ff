//! Validates the reasoned facts against the SHACL Core shapes that are among them.
//!
//! The words are the standard's. A shape's *targets* select its *focus nodes*. Its *path* leads from a focus node to
//! the *value nodes*, which its *constraints* test. Each failure is a *result*.

mod changes;
mod constraints;
mod data;
mod flaws;
mod literals;
mod nesting;
mod path;
mod read;
mod report;
mod shape;
mod validate;
mod wording;

pub use changes::new_violations;
pub use flaws::Flaw;
pub use read::read_shapes;
pub use report::report;
pub use validate::validate;
pub use wording::warnings;
