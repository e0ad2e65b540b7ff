//! What running a job and installing a tool consist of, as data. The broker decides, and `site` does.

mod recipe;
mod run;
mod script;

pub use recipe::{Recipe, RecipeStep};
pub use run::{Attempt, End, Flow, Run, RunState, Seat, Stage, StepState};
pub use script::{NO_FOLDER, Surroundings, check_variable, command_of};
