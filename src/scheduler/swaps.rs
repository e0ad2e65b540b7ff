//! Finds other nodes for an open reservation that is in the way, or for a booking whose node has failed.

use rustc_hash::FxHashSet;

use super::context::Scheduler;
use super::job::JobLimits;
use super::placement::{Choice, PlacementContext};
use super::planner::{Plan, place};
use super::task::Task;
use crate::base::values::{Instant, Interval};
use crate::planning::booking::{BookingRecord, Leg};
use crate::planning::{Access, Calendar, Placement, Window};

/// How many times making room is tried. Each round leaves in place the reservations that the last one could not move.
const MAX_ROUNDS: usize = 8;
/// How many open reservations may make room, for each node that is asked for.
const MOVABLE_FOR_EACH_NODE: usize = 64;

impl<'s> Scheduler<'s> {
    /// Returns the open reservations in `period` that may be moved to make room for a request for `nodes` nodes. Of the
    /// reservations that are `in_the_way`, only a limited number near `start` are returned, so that a search does not
    /// slow down as they pile up.
    pub fn movable_reservations(
        &self,
        period: Interval,
        start: Instant,
        nodes: usize,
        in_the_way: impl Fn(&BookingRecord) -> bool,
    ) -> Vec<&'s BookingRecord> {
        let most = nodes.saturating_mul(MOVABLE_FOR_EACH_NODE);
        let cleanup =
            self.bookable.settings.controls.groups.iter().map(|group| group.cleanup).max().unwrap_or_default();
        let ahead =
            self.ledger.open_reservations_after(self.now).take_while(|it| it.span().start < period.end + cleanup);
        let mut nearest = std::collections::VecDeque::new();
        for reservation in ahead.filter(|it| it.done_at() > period.start && in_the_way(it)) {
            if nearest.len() == most {
                // The reservations come in order of start, so once one starts at or after `start`, the rest are further
                // away.
                if reservation.span().start >= start {
                    break;
                }
                nearest.pop_front();
            }
            nearest.push_back(reservation);
        }
        nearest.into()
    }

    /// Runs `place` on the calendar without the `loose` reservations, and finds other nodes for those that it
    /// displaces. Returns `None` if no round can move them all.
    pub fn making_room(
        &self,
        calendar: &Calendar,
        mut loose: Vec<&BookingRecord>,
        place: impl Fn(&Calendar) -> Option<Vec<Placement>>,
    ) -> Option<Plan> {
        let bookable = self.bookable;
        let held = |it: &BookingRecord| Interval { end: it.done_at(), ..it.span() };
        for _ in 0..MAX_ROUNDS {
            let mut trial = (!loose.is_empty()).then(|| calendar.clone())?;
            loose.iter().for_each(|booking| booking.remove_from(&mut trial));
            let placements = place(&trial)?;
            let taken =
                || placements.iter().flat_map(|it| it.allocations.iter().map(|allocation| (it.interval, allocation)));
            taken().for_each(|(interval, allocation)| trial.add(interval, allocation));
            let is_hit = |booking: &&BookingRecord| {
                let is_on = |node| booking.holdings().any(|(_, allocation)| allocation.node == node);
                taken().any(|(it, allocation)| {
                    held(booking).overlaps(Interval { end: it.end + allocation.cleanup, ..it })
                        && is_on(allocation.node.clone())
                })
            };
            let (mut hit, clear): (Vec<&BookingRecord>, Vec<_>) = loose.iter().copied().partition(is_hit);
            clear.iter().for_each(|booking| booking.add_to(&mut trial));
            let candidate_count = |leg: &Leg| {
                bookable.candidates(self.caller, &leg.resources).map_or(0, |candidates| candidates.members.len())
            };
            hit.sort_by_cached_key(|booking| booking.legs.iter().map(candidate_count).min());
            let mut swapped = Vec::new();
            let mut stuck = Vec::new();
            for booking in hit {
                match self.reallocated(&trial, booking) {
                    Some(moved) => {
                        moved.add_to(&mut trial);
                        swapped.push(moved);
                    }
                    None => stuck.push(&booking.id),
                }
            }
            if stuck.is_empty() {
                return Some(Plan { placements, swapped });
            }
            loose.retain(|booking| !stuck.contains(&&booking.id));
        }
        None
    }

    /// Returns the booking with new allocations for the legs that have not started, at the same times and the same
    /// price. It keeps its nodes where it can. `calendar` must not contain the booking.
    pub fn reallocated(&self, calendar: &Calendar, booking: &BookingRecord) -> Option<BookingRecord> {
        let bookable = self.bookable;
        let mut moved = booking.clone();
        let mut calendar = calendar.clone();
        // A booking that is being moved was already promised, so the limits on length and the window quotas do not
        // apply.
        let lenient = |access| Access { longest: None, window_quota: None, ..access };
        let accesses = &Vec::from_iter(bookable.accesses(booking.customer.class, self.now).into_iter().map(lenient));
        let (started, waiting): (Vec<_>, Vec<_>) =
            moved.legs.iter_mut().partition(|leg| leg.interval.start <= self.now);
        started
            .iter()
            .flat_map(|leg| leg.parts())
            .for_each(|(interval, allocation)| calendar.add(interval, allocation));
        let mut waiting = Some(waiting).filter(|legs| !legs.is_empty())?;
        for legs in waiting.chunks_mut(if booking.is_workflow() { 1 } else { usize::MAX }) {
            let interval = legs[0].interval;
            let task = |leg: &&mut Leg| {
                Some(Task {
                    candidates: bookable.candidates(self.caller, &leg.resources).ok()?,
                    length: interval.length(),
                    step: None,
                    after: Vec::new(),
                })
            };
            let own: FxHashSet<_> =
                legs.iter().flat_map(|leg| &leg.allocations).map(|allocation| allocation.node.clone()).collect();
            let context =
                PlacementContext { bookable, calendar: &calendar, accesses, choice: Choice::Preferring(&own) };
            let limits = JobLimits { starts: Window::at(interval), finish_by: Instant::NEVER, max_cost: None };
            let placements = place(&legs.iter().map(task).collect::<Option<Vec<_>>>()?, context, limits)?;
            for (leg, Placement { mut allocations, .. }) in legs.iter_mut().zip(placements) {
                let rate =
                    leg.allocations.iter().map(|allocation| allocation.rate).sum::<f64>() / allocations.len() as f64;
                allocations.iter_mut().for_each(|allocation| allocation.rate = rate);
                leg.allocations = allocations;
                leg.parts().for_each(|(interval, allocation)| calendar.add(interval, allocation));
            }
        }
        Some(BookingRecord { problem: None, ..moved })
    }
}
