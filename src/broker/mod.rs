//! The public facade. It puts the features together, says who is calling, and runs the background work.

mod access;
mod background;
mod backups;
mod bookings;
mod facade;
mod grid;
mod knowledge;
mod notices;
mod peers;
mod retries;
mod service;
mod simulations;
mod upgrade;

pub use background::{BackgroundState, ServerStatus};
pub use facade::Broker;
pub use service::{Perform, Service, load_is_read_only};
