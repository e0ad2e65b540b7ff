//! Builds workflows from the inputs and outputs of activities. `compounds` chains activities forwards into compound
//! activities, and `compose` searches backwards from a goal.

mod command;
mod compose;
mod compounds;
mod export;
mod registry;
mod requirements;
mod workflow;

pub use command::{CommandLine, Piece, Word, words_of};
pub use compose::{Composer, Datum, Objective};
pub use compounds::{BUILTINS, Cut, Synthesis};
pub use export::{to_cwl, to_dot};
pub use registry::{Registry, Tool, is_true};
pub use requirements::{Requirements, node_goal};
pub use workflow::{Argument, MissingInput, Origin, Step, Workflow};
