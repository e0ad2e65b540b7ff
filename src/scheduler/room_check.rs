//! Whether a booking can stand as it is: on its nodes, and in the calendar.

use super::context::Scheduler;
use super::lasting::still_suits;
use super::refusal::describe_obstacle;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval};
use crate::planning::booking::{BookingRecord, Leg};
use crate::planning::{Access, Calendar, Need, NodeAllocation, Prospect};

/// An allocation whose node still meets the goal, and is still large enough for it.
pub struct Pinned<'a> {
    pub allocation: &'a NodeAllocation,
    pub need: Need,
    pub node_policy: usize,
}

impl Pinned<'_> {
    pub fn free_until(&self, calendar: &Calendar, accesses: &[Access], interval: Interval) -> Instant {
        calendar.free_until(
            Prospect { need: &self.need, access: &accesses[self.node_policy] },
            self.allocation,
            interval,
        )
    }
}

impl<'s> Scheduler<'s> {
    /// Checks each allocation of a leg against its node as that is in this snapshot. The calendar plays no part.
    pub fn pinned<'a>(&self, leg: &'a Leg) -> Result<Vec<Pinned<'a>>> {
        let bookable = self.bookable;
        // If the goal's view or one of its classes has been removed, the booking stands and its goal is not checked.
        let goal = match bookable.resolved_goal(self.caller, &leg.resources) {
            Err(error) if !error.is_definite() => return Err(error),
            outcome => outcome.ok(),
        };
        let pin = |allocation: &'a NodeAllocation| {
            let id = bookable
                .node(&allocation.node)
                .ok_or_else(|| Error::new(Code::NoMatch, format!("{} is gone", allocation.node)))?;
            let need = bookable.need_again(id, allocation);
            let need = need
                .map_err(|obstacle| Error::new(Code::Unavailable, describe_obstacle(&obstacle, &[&allocation.node])))?;
            if goal.as_ref().is_some_and(|goal| !still_suits(goal, id, allocation)) {
                return Err(Error::new(Code::NoMatch, format!("{} does not meet its goal any more", allocation.node)));
            }
            let on_cluster = self.ledger.calendar().clusters().node(&allocation.node);
            let closed = on_cluster.filter(|node| node.open_partitions().next().is_none());
            if let Some(cause) = closed.and_then(|node| node.objections(&need, leg.interval.length())) {
                return Err(Error::new(Code::Unavailable, format!("on {}, {cause}", allocation.node)));
            }
            Ok(Pinned { allocation, need, node_policy: bookable.node_policy(id) })
        };
        leg.allocations.iter().map(pin).collect()
    }

    /// Fails unless the part of the booking that is still to come fits into `calendar`, which must not contain the
    /// booking.
    pub fn check_room(&self, calendar: &Calendar, booking: &BookingRecord) -> Result<()> {
        let bookable = self.bookable;
        let accesses = bookable.accesses(booking.customer.class, self.now);
        // The steps of a workflow may share a node, so each step is added to a copy of the calendar before the next is
        // checked.
        let mut calendar = std::borrow::Cow::Borrowed(calendar);
        for leg in &booking.legs {
            let Some(interval) = leg.interval.within(Interval::onward(self.now)) else { continue };
            for pinned in self.pinned(leg)? {
                if pinned.free_until(&calendar, &accesses, interval) < interval.end {
                    let node = &pinned.allocation.node;
                    let mut outages = accesses[pinned.node_policy].outages.iter();
                    return Err(match outages.find_map(|it| Some((it, it.during(interval).next()?))) {
                        Some((outage, Interval { start, end })) => Error::new(
                            Code::NoSlot,
                            format!("{node} is closed for {} from {start} to {end}", outage.name),
                        )
                        .with_times([start, end]),
                        None if calendar.clusters().node(node).is_some() => Error::new(
                            Code::NoSlot,
                            format!("{node} has no room for it beside other bookings, jobs or reservations"),
                        ),
                        None => Error::new(Code::NoSlot, format!("{node} has no room for it beside other bookings")),
                    });
                }
            }
            if booking.is_workflow() {
                for (interval, allocation) in leg.parts() {
                    calendar.to_mut().add(interval, allocation);
                }
            }
        }
        Ok(())
    }
}
