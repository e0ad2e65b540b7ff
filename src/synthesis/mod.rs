//! Builds workflows from the inputs and outputs of activities. `compounds` chains activities forwards into compound
//! activities, and `compose` searches backwards from a goal.

mod command;
mod compose;
mod compounds;
mod export;
mod registry;
mod request;
mod requirements;
mod shortfall;

pub use command::{CommandLine, Piece, Word, words_of};
pub use compose::{Composer, Objective};
pub use compounds::{BUILTINS, Synthesis};
pub use registry::{Tool, is_true};
pub use request::{datum, settings, tools_called};
pub use requirements::{Requirements, node_goal};
pub use shortfall::reason;
