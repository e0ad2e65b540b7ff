//! Turns stored offers, holds and bookings into API replies and notices.

use crate::api::{Allocation, Booking, Event, Notice, Topic};
use crate::base::values::Instant;
use crate::planning::NodeAllocation;
use crate::planning::booking::{BookingRecord, Entry, Leg};

pub fn booking_reply(booking: &BookingRecord, now: Instant) -> Booking {
    let span = booking.span();
    let state = booking.state(now);
    Booking {
        id: booking.id.clone(),
        state,
        start: span.start.timestamp(),
        end: span.end.timestamp(),
        goal: booking.goal.clone(),
        allocations: booking
            .legs
            .iter()
            .flat_map(|leg| {
                leg.allocations.iter().map(|allocation| allocation_reply(leg, allocation, is_bound(booking, now)))
            })
            .collect(),
        owner: booking.customer.name.clone(),
        project: booking.customer.project.clone(),
        cost: booking.cost,
        open: booking.is_open,
        expires: booking.expiry().map(Instant::timestamp),
        claim_by: booking.no_show().map(Instant::timestamp),
        problem: booking.problem.clone().filter(|_| state.is_standing()),
        enforced: state.is_standing() && booking.is_enforced(now),
        refusal: booking.refusal(now).map(str::to_owned),
        run: booking.run.clone(),
        dry_run: false,
        history: events(booking, now).collect(),
        peers: Vec::new(),
    }
}

/// Describes an allocation. Unless `is_bound` is set, the names of its node and GPUs are left out.
pub fn allocation_reply(leg: &Leg, allocation: &NodeAllocation, is_bound: bool) -> Allocation {
    let bound = is_bound.then_some(allocation);
    Allocation {
        node: bound.map_or("", |it| &it.node.name).to_owned(),
        site: bound.and_then(|it| it.node.site.as_deref()).map(str::to_owned),
        broker: None,
        cpus: allocation.amounts.cpus,
        memory: allocation.amounts.memory,
        gpus: bound.iter().flat_map(|it| &it.gpus).map(ToString::to_string).collect(),
        devices: allocation.gpus.len(),
        exclusive: allocation.exclusive,
        start: leg.interval.start.timestamp(),
        end: leg.interval.end.timestamp(),
        step: leg.step.clone(),
        leases: allocation.leases.iter().map(|lease| lease.activity.to_string()).collect(),
    }
}

/// Whether replies name the booking's nodes. Those of an open reservation are hidden until it starts, since they may
/// change.
pub fn is_bound(booking: &BookingRecord, now: Instant) -> bool {
    !booking.is_open || booking.holdings().any(|(interval, _)| interval.start <= now)
}

pub fn events(booking: &BookingRecord, now: Instant) -> impl Iterator<Item = Event> {
    let event =
        |Entry { at, change, by, note }| Event { at: at.timestamp(), booking: booking.id.clone(), change, by, note };
    booking.history_at(now).into_iter().map(event)
}

pub fn notice(booking: &BookingRecord, Entry { at, change, by, note }: Entry) -> Notice {
    let owner = Some(booking.customer.name.clone());
    let booking = Some(booking.id.clone());
    Notice { booking, owner, change: Some(change), by, note, ..Notice::new(Topic::Booking, at.timestamp()) }
}
