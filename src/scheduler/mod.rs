//! From candidates and a calendar to placements, offers and refusals. It works on snapshots, and stores nothing.

mod alternatives;
mod bookable;
mod candidates;
mod card_classes;
mod compromises;
mod context;
mod delays;
mod displacement;
mod earlier;
mod job;
mod known_needs;
mod lasting;
mod other_cards;
mod placement;
mod planner;
mod refusal;
mod renames;
mod room_check;
mod steps;
mod swaps;
mod task;
pub mod tools;

pub use alternatives::offer_limit;
pub use bookable::BookableNodes;
pub use candidates::Candidates;
pub use context::Scheduler;
pub use earlier::{FreedRoom, RoomSearch};
pub use job::{Job, JobLimits, Times, resource_request_of, times};
pub use placement::Choice;
pub use placement::PlacementContext;
pub use planner::{Allowance, Plan, Planner, place, quota_uses};
pub use refusal::{describe_obstacle, listed};
pub use renames::Renamed;
pub use steps::stated_length;
pub use task::MAX_TASKS;

pub use task::Task;
