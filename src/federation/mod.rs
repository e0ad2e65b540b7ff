//! Other brokers. They share no database with this one, and are called only as its agreements with them allow.

mod amendments;
mod answers;
mod callers;
mod choice;
mod commitment;
mod delegation;
mod duties;
mod following;
mod forwarding;
mod hops;
mod inquiry;
mod listing;
mod neighbours;
mod offers;
mod peer;
mod peers;
mod placing;
mod questions;
mod quota;
mod rounds;
mod service;
mod sharing;
mod simulation;
mod spreading;
mod summaries;
#[cfg(test)]
mod tests;
mod transport;

pub use questions::Question;
pub use quota::FORWARDED;
pub use service::Federation;
pub use simulation::Network;
pub use transport::HttpTransport;
