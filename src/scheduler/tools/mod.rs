//! The tools on nodes: which version each deployment is, and what could be installed to meet a goal.

mod deployments;
mod goal;
mod recipe;

pub use deployments::{
    Pin, Pins, Versions, activity_of, check_not_revoked, deployments_of, deployments_on, digest_of, folder_of, name_of,
};
pub use goal::{ChosenTool, ToolGoal, is_on_every_path};
