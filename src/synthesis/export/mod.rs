//! Writes a workflow in other programs' languages.

mod cwl;
mod cwl_tool;
mod dot;

pub use cwl::to_cwl;
pub use dot::to_dot;
