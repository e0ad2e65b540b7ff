//! Writes a workflow in other programs' languages.

mod cwl;
mod dot;

pub use cwl::to_cwl;
pub use dot::to_dot;
