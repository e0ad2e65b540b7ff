//! The life cycle of bookings, with quotas, accounts and the configuration. It owns the ledger.
//!
//! Every change is worked out as a `Draft`, with no lock held, and is then committed as a `Proposal`.

mod accounts;
mod admission;
mod allowances;
mod amendments;
mod batch;
mod book;
mod calendar;
mod card_time;
mod cards;
mod cluster;
mod configure;
mod displacement;
mod draft;
mod duties;
mod editing;
mod enforcers;
mod environment;
mod faults;
#[cfg(test)]
pub mod fixture;
mod forwarded;
mod free;
mod graph;
mod holdings;
mod idleness;
mod inputs;
mod ledger_cache;
mod lending;
mod life;
mod listing;
mod maintenance;
mod offers;
mod previews;
mod proposal;
mod quotes;
mod renames;
mod replies;
mod review;
mod series;
mod service;
#[cfg(test)]
mod tests;
mod timeline;
mod usage;
mod waiting;
mod warnings;

pub use amendments::new_end;
pub use book::{key_in_use, retry_key};
pub use card_time::{CardReading, record_card_time};
pub use draft::Draft;
pub use faults::StandingFaults;
pub use graph::BookingsGraph;
pub use life::jobs_in_the_way;
pub use listing::is_on_node;
pub use replies::allocation_reply;
pub use service::BookingService;
pub use timeline::TimelinePage;
