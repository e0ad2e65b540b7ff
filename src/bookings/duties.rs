//! The timed duties, which one server does on behalf of all that share the database.

use super::service::BookingService;
use crate::api::Caller;
use crate::base::diagnostic::Result;
use crate::base::values::Seconds;
use crate::planning::booking::Change;

/// How many bookings are handled in one change, so that a backlog does not hold the write lock for long.
const BATCH: i64 = 200;

impl BookingService {
    /// Announces the starts, ends and expiries that the clock has brought about. Each is marked as announced in the
    /// same commit, so it is announced once even if several processes call this or one of them dies.
    pub fn do_timed_duties(&self, caller: &Caller) -> Result<()> {
        while !self.clock.is_replaced()
            && !self.database.read_one(|tables| tables.bookings_due(self.clock.now(), 1))?.is_empty()
        {
            self.change(caller, |draft| {
                for due in draft.read_unrecorded(|tables| tables.bookings_due(draft.now, BATCH))? {
                    let booking = draft.find(&due.id)?;
                    draft.save(&booking);
                }
                draft.proposal.notices.sort_by_key(|notice| (notice.at, !notice.change.is_some_and(Change::is_an_end)));
                draft.proposal.forget_before = Some(draft.now - Seconds::DAY);
                Ok(())
            })?;
        }
        Ok(())
    }
}
