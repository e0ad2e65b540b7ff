//! A server's periodic work on its peers and its forwarded bookings.

use std::collections::HashSet;

use super::delegation::{Delegation, Phase};
use super::service::Federation;
use crate::api::Booking;
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Seconds};

impl Federation {
    /// Does one round of a server's work: refreshes the peers' summaries, finishes interrupted delegations, and fetches
    /// the state of the bookings at peers that have just answered.
    pub fn do_peer_duties(&self) -> Result<()> {
        let before = self.peer_records()?;
        let after = self.refreshed(before.clone())?;
        let heard = before.iter().zip(&after).filter(|(was, is)| was.asked != is.asked && is.failure.is_none());
        let heard: HashSet<_> = heard.map(|(_, peer)| &peer.name).collect();
        for delegation in self.database.read_one(|tables| tables.open_records::<Delegation>())? {
            let is_due = delegation.phase == Phase::Booked
                && delegation.parts.iter().filter_map(|part| part.route.first()).any(|peer| heard.contains(peer));
            let id = delegation.id.clone();
            let outcome = if is_due { self.followed(delegation).map(drop) } else { self.settle(delegation).map(drop) };
            if let Err(error) = outcome {
                tracing::warn!("the forwarded booking `{id}` is held up: {error}");
            }
        }
        self.keep_offers(&[])
    }

    /// Deletes the records of the forwarded bookings that ended before `bar`.
    pub fn delete_forwarded_before(&self, bar: Instant) -> Result<()> {
        let end_of = |seen: &Booking| match seen.history.last() {
            Some(last) if !seen.state.is_standing() => last.at,
            _ => seen.end,
        };
        let has_expired = |delegation: &Delegation| delegation.seen().all(|(_, seen)| end_of(seen) < bar.timestamp());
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
