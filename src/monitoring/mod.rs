//! Live values, and the health of nodes.

mod capacity;
mod events;
mod foreground;
mod health;
mod listing;
mod refresh;
mod reports;
mod row;
mod service;
mod table;

pub use health::GracePeriod;
pub use service::Monitor;
