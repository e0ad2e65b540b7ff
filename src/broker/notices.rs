//! Requests about notices, the outbox and calendars to subscribe to.

use super::facade::Broker;
use crate::api::{NoticeChoices, NoticesRequest, Outbox, Role, Subscription, Tokens};
use crate::base::diagnostic::Result;

impl Broker {
    /// What the caller is told, and where.
    pub fn notices(&self) -> Result<NoticeChoices> {
        self.notices.choices(&self.caller)
    }

    /// Changes what the caller is told, and where.
    pub fn choose_notices(&self, request: &NoticesRequest) -> Result<NoticeChoices> {
        self.notices.choose(&self.caller, request)
    }

    /// Lists the caller's messages that have not been delivered yet, or for an admin everyone's.
    pub fn outbox(&self) -> Result<Outbox> {
        self.notices.outbox(&self.caller)
    }

    /// Writes the notices that are due, tries to deliver all, and returns those that are left. A server does that by
    /// itself; a site with none can call this from a timer.
    pub fn send_outbox(&self) -> Result<Outbox> {
        self.caller.require(Role::Admin, "send the outbox")?;
        self.bookings.do_timed_duties(&self.caller)?;
        self.notices.send_outbox(&self.caller)
    }

    /// Makes a new secret address for the caller's calendar, in place of any earlier one.
    pub fn subscribe(&self) -> Result<Subscription> {
        self.access.subscribe(&self.caller)
    }

    /// Revokes the address of the caller's calendar.
    pub fn unsubscribe(&self) -> Result<Tokens> {
        self.access.unsubscribe(&self.caller)
    }

    pub(crate) fn subscribed_calendar(&self, secret: &str) -> Result<String> {
        self.access.subscribed_calendar(secret)
    }

    /// One round of a server's work on notices, which may have to wait for a mail server.
    pub(crate) fn do_notice_round(&self, is_stopping: impl Fn() -> bool) -> Result<()> {
        self.notices.do_round(&self.caller, is_stopping)
    }
}
