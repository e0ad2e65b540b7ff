//! Finds an earlier slot for a waiting booking, in room that has come free.
//!
//! Most freed room helps nobody, and the waiting list may be long. So a waiter is ruled out by its times first, then by
//! what has been learnt from others who ask the same, and only then by a search of the freed nodes alone.

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::Scheduler;
use super::job::JobLimits;
use super::lasting::meets_lastingly;
use super::placement::Choice;
use super::planner::Planner;
use super::task::Task;
use crate::base::values::{Instant, Interval, NodeKey, Seconds};
use crate::planning::booking::{BookingRecord, Leg, Waiter};
use crate::planning::{Calendar, Prospect, Window};

/// Room that has come free on a node.
#[derive(Clone)]
pub struct FreedRoom {
    pub node: NodeKey,
    pub interval: Interval,
}

/// One piece of freed room while it is offered to the waiting list.
pub struct RoomSearch {
    pub room: FreedRoom,
    /// The number on the waiting list of the next booking that the room is to be offered to.
    pub next_number: u64,
    /// The numbers of the waiters that have a slot on the room's node, and so may be in their own way.
    residents: FxHashSet<u64>,
    /// For each hash of a request, the shortest length that is known not to fit into the room.
    too_long: FxHashMap<u64, Seconds>,
    /// The longest time for which any node stays held after a booking.
    cleanup: Seconds,
}

impl RoomSearch {
    pub fn new(scheduler: Scheduler<'_>, room: FreedRoom) -> Self {
        let residents = scheduler.ledger.on_node(&room.node).filter_map(|it| Some(it.waiting?.number)).collect();
        let cleanup = scheduler.bookable.settings.controls.groups.iter().map(|group| group.cleanup).max();
        Self { room, next_number: 0, residents, too_long: FxHashMap::default(), cleanup: cleanup.unwrap_or_default() }
    }

    /// The starts from `soonest` on at which a slot of this length would use the room.
    fn starts(&self, soonest: Instant, length: Seconds) -> Window {
        let first = self.room.interval.start - length - self.cleanup + Seconds(1);
        Window::new(first.max(soonest), self.room.interval.end - Seconds(1), length)
    }

    /// Whether the room's node could give the waiter a part of an earlier slot, from `soonest` on.
    pub fn could_help(&mut self, scheduler: Scheduler<'_>, waiter: &Waiter, soonest: Instant) -> bool {
        let length = waiter.slot.length();
        let for_anyone = self.starts(soonest, length);
        let own = Window {
            earliest: for_anyone.earliest.max(waiter.earliest),
            latest: for_anyone.latest.min(waiter.slot.start - Seconds(1)),
            ..for_anyone
        };
        if own.earliest > own.latest {
            return false;
        }
        if self.residents.contains(&waiter.number) {
            return self.fits(scheduler, &scheduler.ledger.calendar_without(&waiter.booking.id), waiter, own);
        }
        if self.too_long.get(&waiter.request_hash).is_some_and(|shortest| length >= *shortest) {
            return false;
        }
        if !waiter.booking.legs.iter().any(|leg| self.has_node_for(scheduler, leg)) {
            self.too_long.insert(waiter.request_hash, Seconds(0));
            return false;
        }
        let calendar = scheduler.ledger.calendar();
        if !self.fits(scheduler, calendar, waiter, for_anyone) {
            self.too_long.insert(waiter.request_hash, length);
            return false;
        }
        own == for_anyone || self.fits(scheduler, calendar, waiter, own)
    }

    /// Notes that a search of all nodes found no earlier slot for a waiter whose client has no limits. Unless the
    /// waiter's own times narrowed that search, others who ask the same for as long need none.
    pub fn note_failure(&mut self, waiter: &Waiter, soonest: Instant) {
        let length = waiter.slot.length();
        let starts = self.starts(soonest, length);
        if waiter.earliest <= starts.earliest && starts.latest + length + self.cleanup <= waiter.slot.start {
            let shortest = self.too_long.entry(waiter.request_hash).or_insert(length);
            *shortest = length.min(*shortest);
        }
    }

    /// Whether the room's node meets a leg's goal. This judges one node, where finding the candidates searches all.
    fn has_node_for(&self, scheduler: Scheduler<'_>, leg: &Leg) -> bool {
        let goal = scheduler.bookable.resolved_goal(scheduler.caller, &leg.resources).ok();
        goal.zip(scheduler.bookable.node(&self.room.node)).is_some_and(|(goal, node)| meets_lastingly(&goal, node))
    }

    /// Whether the room's node has room for one of the waiter's legs, with a start in the window.
    fn fits(&self, scheduler: Scheduler<'_>, calendar: &Calendar, waiter: &Waiter, window: Window) -> bool {
        let bookable = scheduler.bookable;
        let accesses = bookable.accesses(waiter.booking.customer.class, scheduler.now);
        let place = |leg: &Leg| {
            let candidates = bookable.candidates(scheduler.caller, &leg.resources).ok()?;
            let member = candidates.member(&self.room.node)?;
            let need = candidates.need(bookable, member).ok()?;
            calendar.place([Prospect { need, access: &accesses[member.node_policy] }], 1, window)
        };
        waiter.booking.legs.iter().any(|leg| place(leg).is_some())
    }
}

impl Planner<'_> {
    /// Returns the booking in the first slot that starts from `earliest` and before its own, if there is one. With
    /// `among`, only those nodes are searched. The booking's rates are those of the new slot, but never add up to more
    /// than those of the old one.
    pub fn earlier_slot(
        &self,
        booking: &BookingRecord,
        earliest: Instant,
        among: Option<&FxHashSet<NodeKey>>,
    ) -> Option<BookingRecord> {
        let slot = booking.span();
        let task = |leg: &Leg| {
            let candidates = self.bookable.candidates(self.scheduler.caller, &leg.resources).ok()?;
            Some(Task { candidates, length: slot.length(), step: None, after: Vec::new() })
        };
        let tasks: Vec<_> = booking.legs.iter().map(task).collect::<Option<_>>()?;
        let starts = Window::new(earliest, slot.start - Seconds(1), slot.length());
        let limits = JobLimits { starts, finish_by: Instant::NEVER, max_cost: None };
        let calendar = self.scheduler.ledger.calendar_without(&booking.id);
        let placements = self.place_in(&calendar, &tasks, limits, among.map_or(Choice::Best, Choice::Among))?;

        let mut moved = booking.clone();
        for (leg, placement) in moved.legs.iter_mut().zip(placements) {
            leg.interval = placement.interval;
            leg.allocations = placement.allocations;
        }
        moved.cap_rates(booking.worth_from(slot.start));
        Some(moved)
    }
}
