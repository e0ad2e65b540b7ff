//! What one server does for all as time passes.

use crate::api::Change;
use crate::base::diagnostic::Result;
use crate::base::values::Seconds;
use crate::broker::Broker;

/// Agreements in one transaction, so that a backlog holds up no booking for long.
const BATCH: i64 = 200;

impl Broker {
    /// Announces the starts, ends and expiries that the clock has brought about. Each is marked as announced in the same
    /// transaction, so it happens once, whoever calls this and whoever dies.
    pub(in crate::broker) fn do_timed_duties(&self) -> Result<()> {
        while self.options.now.is_none()
            && !self.database.glance(|tables| tables.agreements_due(self.now(), 1))?.is_empty()
        {
            self.at_desk(|desk| {
                let mut notices = Vec::new();
                for agreement in desk.tables.agreements_due(desk.now, BATCH)? {
                    notices.extend(desk.keep(agreement)?);
                }
                notices.sort_by_key(|notice| (notice.at, !notice.change.is_some_and(Change::is_an_end)));
                notices.iter().try_for_each(|notice| desk.tables.announce(notice))?;
                desk.retry_flagged()?;
                desk.tables.forget_unaccepted(desk.now - Seconds::DAY)
            })?;
        }
        Ok(())
    }
}
