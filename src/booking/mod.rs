//! Agreements: what was offered or booked, the calendar that they add up to, and the operator's controls on them.

mod agreement;
mod controls;
mod enforcement;
mod federating;
mod ledger;
mod life;
mod news;
mod quota;
mod service;
mod settings_file;

pub use agreement::{Agreement, Client, Leg, Order, RetryKey};
pub use controls::{Class, Controls, Group, Policy, Prices};
pub use enforcement::{Outside, Receipt};
pub use federating::Federating;
pub use ledger::{Ledger, Present};
pub use life::{BookingState, Change, Entry, Stage};
pub use news::Announced;
pub use quota::Quota;
pub use service::{Monitoring, Overrun, Running, ServiceClass};
