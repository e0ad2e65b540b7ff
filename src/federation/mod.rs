//! Other brokers. They share no database with this one, and are called only as its agreements with them allow.

mod accounting;
mod amendments;
mod answers;
mod broker_filter;
mod callers;
mod choice;
mod commitment;
mod coordinator;
mod delegation;
mod duties;
mod environment;
mod following;
mod forwarding;
mod hops;
mod inquiry;
mod listing;
mod neighbours;
mod observing;
mod offers;
mod part;
mod peer;
mod peers;
mod placing;
mod questions;
mod reconciling;
mod recovery;
mod relaying;
mod repair;
mod replacement;
mod rounds;
mod service;
mod sharing;
mod shown;
mod simulation;
mod spreading;
mod summaries;
mod survey;
#[cfg(test)]
mod tests;
mod transport;

pub use broker_filter::BrokerFilter;
pub use delegation::check_not_forwarded;
pub use questions::Question;
pub use service::Federation;
pub use simulation::Network;
pub use transport::HttpTransport;
