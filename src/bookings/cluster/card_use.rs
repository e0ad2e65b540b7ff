//! Counts the booked cards of a cluster as used while a job in their booking's reservation holds them.

use super::jobs::booking_of;
use super::nodes::ClusterNodes;
use crate::api::enforcement::Enforcement;
use crate::base::diagnostic::Result;
use crate::base::values::{Interval, Seconds};
use crate::bookings::card_time::{CardReading, record_card_time};
use crate::bookings::service::BookingService;

impl BookingService {
    /// Takes an agent's report to stand for the time since the one before it.
    pub(super) fn record_use_by_jobs(&self, nodes: &ClusterNodes<'_>, report: &Enforcement) -> Result<()> {
        let Some(period) = report.period else { return Ok(()) };
        let now = self.clock.now();
        let interval =
            Interval { start: now - self.settings()?.controls.monitoring.validity(Seconds(period.into())), end: now };
        let ledger = self.ledger()?;
        let mut readings = Vec::new();
        for node in nodes.all() {
            let mut reading = CardReading { node: node.key.clone(), interval, cards: Default::default() };
            for booking in ledger.on_node(&reading.node) {
                let jobs =
                    report.jobs.iter().filter(|job| job.reservation.as_deref().map(booking_of) == Some(&booking.id));
                let running =
                    booking.holdings().filter(|(held, it)| it.node == reading.node && held.overlaps(interval));
                for (_, allocation) in running {
                    let shares =
                        jobs.clone().filter(|job| !job.is_suspended).filter_map(|job| job.nodes.get(&*node.key.name));
                    let held: usize = shares.map(|share| share.gpus.len()).sum();
                    reading
                        .cards
                        .extend(allocation.gpus.iter().zip(0..).map(|(card, at)| (card.to_string(), at < held)));
                }
            }
            readings.extend((!reading.cards.is_empty()).then_some(reading));
        }
        if readings.is_empty() {
            return Ok(());
        }
        let transaction = self.database.write()?;
        readings.iter().try_for_each(|reading| record_card_time(transaction.tables(), &ledger, reading))?;
        transaction.commit()
    }
}
