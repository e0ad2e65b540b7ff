//! Tells users what happens to their bookings, by mail and by webhook.
//!
//! Messages are written from the log of events and from the clock, and wait in an outbox in the database until they are
//! delivered. So no change to a booking waits for a mail server, and no restart loses a message.

mod choices;
mod choosing;
mod delivery;
mod happenings;
mod letter;
mod mail;
mod outbox;
mod reminders;
mod service;
mod webhook;

pub use choices::{address_of, forget_own_address, learn_address};
pub use letter::Letter;
pub use outbox::{post_invitation_mail, withdraw_invitation_mail};
pub use service::NoticeService;
