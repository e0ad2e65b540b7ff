//! Runs and deployments. Each step gets a booking, and when that starts, an attempt at it is handed to a worker.
//!
//! Nothing about a run is kept in memory. Each change to a run is committed together with its bookings, its charges and
//! its events, so any process can take the run further.

mod advance;
mod allocation;
mod assumptions;
mod deployments;
mod dispatch;
mod flows;
mod in_use;
mod installs;
mod outcomes;
mod record;
mod records;
mod replies;
mod script;
mod service;
mod step_script;
mod submit;
#[cfg(test)]
mod tests;
mod tools;
mod upkeep;
mod work;
mod workers;

pub use flows::with_known_steps;
pub use service::{AdvanceOptions, RunService};
