//! Lets a task outlive its agent. Each task is the child of a keeper, a small process that supervises it alone: the
//! keeper warns the task, ends it with its booking, and writes down how it ended. Agent and keeper talk through the
//! files of one folder, so an agent that starts again finds all that the one before it knew.

mod folder;
mod keepers;
mod process;

pub use keepers::Keepers;
pub use process::keep;
