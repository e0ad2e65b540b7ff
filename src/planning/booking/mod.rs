//! Bookings as they are stored, their life cycle, and the calendar that they add up to.

mod announcements;
mod cluster_jobs;
mod enforcement;
mod federated;
mod ledger;
mod lending;
mod life;
mod record;
mod waiting_list;

pub use cluster_jobs::{Extent, JobShape};
pub use enforcement::Outside;
pub use federated::{FederatedUser, Forwarding, Guest, PEER_KEY_PREFIX};
pub use ledger::{Ledger, Present};
pub use life::{BookingState, Change, Entry, Stage};
pub use record::{BookingRecord, Class, Customer, Leg, Receipt, ResourceRequest, RetryKey, Waiting};
pub use waiting_list::Waiter;
