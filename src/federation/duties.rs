//! A server's periodic work on its peers and its forwarded bookings.

use super::delegation::{Delegation, Phase};
use super::part::Part;
use super::service::Federation;
use super::summaries::is_within;
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Seconds};

impl Federation {
    /// Does one round of a server's work: refreshes the peers' summaries, and finishes interrupted delegations. Once in
    /// a period it also reconciles with the peers.
    pub fn do_peer_duties(&self) -> Result<()> {
        let peers = self.refreshed(self.peer_records()?)?;
        let period = self.bookings.settings()?.controls.federation.period();
        let now = self.clock.real();
        let is_due = self.reconciled.lock().is_none_or(|at| !is_within(at, period, now));
        if is_due {
            *self.reconciled.lock() = Some(now);
            let answering: Vec<_> = peers.iter().filter(|peer| peer.failure.is_none()).collect();
            for (peer, comparison) in answering.iter().zip(self.compare_with_all(&answering)) {
                comparison.failure.inspect(|error| tracing::warn!("cannot reconcile with `{}`: {error}", peer.name));
            }
        }
        self.advance_open_delegations(is_due)?;
        self.keep_offers(&[])
    }

    /// Does what the delegations still need. Lost parts are booked again only if `replaces` is set.
    pub fn advance_open_delegations(&self, replaces: bool) -> Result<()> {
        for delegation in self.database.read_one(|tables| tables.open_records::<Delegation>())? {
            let mut coordinator = self.coordinate(delegation, None)?;
            let outcome = if replaces { coordinator.replace_lost_parts() } else { coordinator.settle() };
            if let Err(error) = outcome {
                tracing::warn!("the forwarded booking `{}` is held up: {error}", coordinator.delegation.id);
            }
        }
        Ok(())
    }

    /// Deletes the delegations of the forwarded bookings that ended before `bar`. Their place in reports stays.
    pub fn delete_forwarded_before(&self, bar: Instant) -> Result<()> {
        let has_expired =
            |delegation: &Delegation| delegation.parts.iter().filter_map(Part::over_at).all(|at| at < bar.timestamp());
        self.database.delete_closed(bar, has_expired, |_, _| Ok(()))
    }

    /// Stores new offers, and clears away those that expired over a day ago.
    pub fn keep_offers(&self, offers: &[Delegation]) -> Result<()> {
        let bar = (self.clock.now() - Seconds::DAY).timestamp();
        let mut old = self.database.read_one(|tables| tables.open_records::<Delegation>())?;
        old.retain(|it| !self.clock.is_replaced() && matches!(it.phase, Phase::Offered { until } if until < bar));
        if offers.is_empty() && old.is_empty() {
            return Ok(());
        }
        let transaction = self.database.write()?;
        old.iter().try_for_each(|it| transaction.tables().delete::<Delegation>(&it.id))?;
        offers.iter().try_for_each(|it| transaction.tables().put(it))?;
        transaction.commit()
    }
}
