//! Builds workflows from the inputs and outputs of activities. `compounds` chains activities forwards into compound
//! activities, and `compose` searches backwards from a goal.

mod answer;
mod ape;
mod arguments;
mod command;
mod compose;
mod compounds;
mod export;
mod left_out;
mod method;
mod registry;
mod request;
mod requirements;
mod selection;
mod shortfall;
mod steps;

pub use answer::answer;
pub use arguments::is_true;
pub use command::{CommandLine, Piece, Word, words_of};
pub use compose::Objective;
pub use compounds::{BUILTINS, Synthesis};
pub use registry::Tool;
pub use request::exporter;
pub use request::{datum, settings};
pub use requirements::{Requirements, node_goal};
pub use steps::{has_program, set_program};
