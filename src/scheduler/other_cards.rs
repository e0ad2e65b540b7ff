//! Gives a booking other cards of the same nodes, in place of those that have failed or no longer meet its goal.

use super::context::Scheduler;
use crate::base::values::Interval;
use crate::planning::booking::{BookingRecord, Leg};
use crate::planning::{Calendar, NodeAllocation};

impl Scheduler<'_> {
    /// Returns the booking at the same time on other cards of its nodes, or else on other nodes. `calendar` must not
    /// contain the booking.
    pub fn elsewhere(&self, calendar: &Calendar, booking: &BookingRecord) -> Option<BookingRecord> {
        let fits = |moved: &BookingRecord| self.check_room(calendar, moved).is_ok();
        self.with_other_cards(calendar, booking)
            .filter(fits)
            .or_else(|| self.reallocated(calendar, booking).filter(fits))
    }

    /// Returns the booking with the same nodes, amounts and price, and as many of its cards as can stay. `calendar` must
    /// not contain the booking. The caller still has to check that the result fits.
    fn with_other_cards(&self, calendar: &Calendar, booking: &BookingRecord) -> Option<BookingRecord> {
        // A run's step that has begun cannot be shown other cards.
        if booking.run.is_some() && booking.is_claimed {
            return None;
        }
        let mut calendar = calendar.clone();
        let mut moved = BookingRecord { problem: None, ..booking.clone() };
        for (leg, was) in moved.legs.iter_mut().zip(&booking.legs) {
            let Some(interval) = was.interval.within(Interval::onward(self.now)) else { continue };
            for allocation in &mut leg.allocations {
                if !allocation.gpus.is_empty() {
                    self.choose_cards_again(&calendar, was, interval, allocation)?;
                }
                calendar.add(was.interval, allocation);
            }
        }
        (moved.legs != booking.legs).then_some(moved)
    }

    fn choose_cards_again(
        &self,
        calendar: &Calendar,
        leg: &Leg,
        interval: Interval,
        allocation: &mut NodeAllocation,
    ) -> Option<()> {
        let candidates = self.bookable.candidates(self.caller, &leg.resources).ok()?;
        let mut need = candidates.need(self.bookable, candidates.member(&allocation.node)?).ok()?.clone();
        for demand in &mut need.gpus {
            demand.among.sort_by_key(|name| !allocation.gpus.contains(name));
        }
        let held = Interval { end: interval.end + allocation.cleanup, ..interval };
        let chosen = need.choose_gpus(|name| calendar.is_card_free(&allocation.node, name, held))?;
        if chosen.len() < allocation.gpus.len() {
            return None;
        }
        allocation.identities.retain(|name, _| chosen.contains(name));
        allocation.gpus = chosen;
        Some(())
    }
}
