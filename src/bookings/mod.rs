//! The life cycle of bookings, with quotas, accounts and the configuration. It owns the ledger.
//!
//! Every change is worked out as a `Draft`, with no lock held, and is then committed as a `Proposal`.

mod accounts;
mod admission;
mod amendments;
mod batch;
mod book;
mod calendar;
mod cards;
mod cluster;
mod configure;
mod draft;
mod duties;
mod enforcers;
#[cfg(test)]
pub mod fixture;
mod graph;
mod holdings;
mod idleness;
mod inputs;
mod ledger_cache;
mod life;
mod listing;
mod offers;
mod proposal;
mod quotes;
mod renames;
mod replies;
mod review;
mod service;
#[cfg(test)]
mod tests;
mod warnings;

pub use amendments::new_end;
pub use book::{key_in_use, retry_key};
pub use draft::Draft;
pub use graph::BookingsGraph;
pub use inputs::Forwarded;
pub use replies::allocation_reply;
pub use service::BookingService;
