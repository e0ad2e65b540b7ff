//! Agreements: what was offered or booked, and the calendar that they add up to.

mod agreement;
mod ledger;

pub use agreement::{Agreement, RetryKey, Stage};
pub use ledger::Ledger;
