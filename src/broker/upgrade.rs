//! The part of the migration to format 3 that needs the reasoner. It is done before the nodes or the bookings change.

use super::facade::Broker;
use crate::api::{Caller, Role};
use crate::base::diagnostic::{Code, Result};

/// The setting that the migration's SQL leaves while this part is still to be done.
const UNFINISHED: &str = "unfinished upgrade";

impl Broker {
    /// Finishes the upgrade before a request that only reads. A database that cannot be written is read as it is.
    pub(super) fn try_to_finish_upgrade(&self) -> Result<()> {
        self.finish_upgrade().or_else(|error| if error.code() == Code::Storage { Ok(()) } else { Err(error) })
    }
    /// Records which cards the bookings hold, reports the nodes that may be one machine, and checks the bookings against
    /// the cards that really exist. Each step may be repeated, so another process can finish what one has begun.
    pub(super) fn finish_upgrade(&self) -> Result<()> {
        if self.database.read_one(|tables| tables.setting::<bool>(UNFINISHED))?.is_none() {
            return Ok(());
        }
        let operator = &Caller::new(&self.options.operator, Role::Admin);
        self.federation.account_for_older_bookings(operator)?;
        self.bookings.identify_cards(operator)?;
        let reported = self.bookings.follow(operator, self.sources.report_namesakes(operator)?);
        reported.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        self.bookings.review_if_due(operator)?;
        let transaction = self.database.write()?;
        transaction.tables().unset(UNFINISHED)?;
        transaction.commit()
    }
}
