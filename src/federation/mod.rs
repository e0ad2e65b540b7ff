//! The calculations for dealing with other brokers: how far trust reaches, whom to ask, and whom to choose.

mod choice;
mod journey;
mod neighbours;
mod sharing;

pub use choice::{Policy, availability, confidence, entropy};
pub use journey::{Journey, Visits};
pub use neighbours::{Kind, Neighbours};
pub use sharing::share_out;
