//! Takes back booked cards that stay idle. This happens only as an agent reports what it has just seen, so a stale or
//! a missing report takes nothing.

use std::collections::BTreeMap;

use super::draft::Draft;
use crate::api::ReleaseRequest;
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval, NodeKey, Seconds};
use crate::planning::booking::{BookingRecord, BookingState, Change};
use crate::planning::{Amounts, NodeAllocation};

/// How long before a card is taken back its owner is warned.
fn notice(limit: Seconds) -> Seconds {
    Seconds(limit.0 / 2).min(Seconds::HOUR)
}

impl Draft {
    /// When a card will be taken back if it stays idle. It is `None` until its owner has been warned.
    pub(super) fn reclaimed_at(&self, booking: &BookingRecord, node: &NodeKey, card: &str) -> Option<Instant> {
        let warned_at = booking.usage.idle_warnings.get(&node.to_string())?.get(card)?;
        Some(*warned_at + notice(self.settings.controls.idle_limit?))
    }

    /// Warns of the booking's cards on a node that are near the limit on idleness, and takes back those that are past
    /// it. `idle` says for how many seconds each card has been idle.
    pub(super) fn follow_idleness(&mut self, id: &str, node: &NodeKey, idle: &BTreeMap<String, u64>) -> Result<()> {
        let Some(limit) = self.settings.controls.idle_limit else { return Ok(()) };
        let mut booking = self.find(id)?;
        let moment = Interval::starting(self.now, Seconds(1));
        let mut running =
            booking.legs.iter().filter(|leg| leg.interval.overlaps(moment)).flat_map(|leg| &leg.allocations);
        let Some(allocation) = running.find(|it| it.node == *node).cloned() else { return Ok(()) };
        if !booking.is_booked(self.now) || booking.flag().is_some() {
            return Ok(());
        }
        let idle_for = |card: &str| Seconds(idle.get(card).map_or(0, |seconds| (*seconds).min(i32::MAX as u64) as i64));
        let near_limit = allocation.gpus.iter().filter(|card| idle_for(card).0 >= (limit.0 - notice(limit).0).max(1));

        let earlier = booking.usage.idle_warnings.remove(&node.to_string()).unwrap_or_default();
        let warned_at = |card: &str| earlier.get(card).copied().unwrap_or(self.now);
        let warnings: BTreeMap<_, _> = near_limit.map(|card| (card.to_string(), warned_at(card))).collect();
        let new: Vec<_> = warnings.keys().filter(|card| !earlier.contains_key(*card)).cloned().collect();
        let is_due = |(card, at): &(&String, &Instant)| idle_for(card) >= limit && **at + notice(limit) <= self.now;
        let due: Vec<_> = warnings.iter().filter(is_due).map(|(card, _)| card.clone()).collect();
        let has_changed = warnings != earlier;
        if !warnings.is_empty() {
            booking.usage.idle_warnings.insert(node.to_string(), warnings);
        }

        if !new.is_empty() {
            let note =
                format!("unless it is used within {}, {} of {node} will be taken back", notice(limit), new.join(", "));
            booking = self.tell(booking, Change::Idle, Some(note));
        } else if has_changed {
            self.save(&booking);
        }
        if due.is_empty() { Ok(()) } else { self.reclaim(booking, &allocation, due, limit) }
    }

    /// Takes back cards, with their share of the allocation's CPUs and memory. A booking of a whole node keeps those,
    /// since it may be there for them.
    fn reclaim(
        &mut self,
        booking: BookingRecord,
        allocation: &NodeAllocation,
        cards: Vec<String>,
        limit: Seconds,
    ) -> Result<()> {
        let cause = format!("{} of {} had been idle for {limit}", cards.join(", "), allocation.node);
        let mut request = ReleaseRequest { node: vec![allocation.node.to_string()], ..ReleaseRequest::default() };
        let share = |amount: u64| amount / allocation.gpus.len() as u64 * cards.len() as u64;
        let mut amounts = Amounts::default();
        if allocation.exclusive || allocation.was_exclusive {
            request.gpu = cards;
        } else if cards.len() < allocation.gpus.len() {
            amounts = Amounts { cpus: share(allocation.amounts.cpus), memory: share(allocation.amounts.memory) };
            request.gpu = cards;
        } else if booking.legs.iter().flat_map(|leg| &leg.allocations).all(|it| it.node == allocation.node) {
            return self.close(booking, BookingState::Terminated, Change::Terminated, Some(cause)).map(drop);
        }
        self.release(booking, &request, amounts, Some(cause)).map(drop)
    }
}
