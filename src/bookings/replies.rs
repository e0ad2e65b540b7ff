//! Agreements as replies show them.

use crate::api::{Allocation, Booking, Event, Notice, Topic};
use crate::base::values::Instant;
use crate::planning::Claim;
use crate::planning::booking::{Agreement, Entry, Leg};

pub fn booking(agreement: &Agreement, now: Instant) -> Booking {
    let (span, state) = (agreement.span(), agreement.state(now));
    let allocation = |leg: &Leg, claim: &Claim| allocation(leg, claim, is_bound(agreement, now));
    Booking {
        id: agreement.id.clone(),
        state,
        start: span.start.timestamp(),
        end: span.end.timestamp(),
        goal: agreement.goal.clone(),
        allocations: agreement
            .legs
            .iter()
            .flat_map(|leg| leg.claims.iter().map(|claim| allocation(leg, claim)))
            .collect(),
        owner: agreement.client.name.clone(),
        project: agreement.client.project.clone(),
        cost: agreement.cost,
        open: agreement.is_open,
        expires: agreement.expiry().map(Instant::timestamp),
        claim_by: agreement.no_show().map(Instant::timestamp),
        problem: agreement.problem.clone().filter(|_| state.is_standing()),
        enforced: state.is_standing() && agreement.is_enforced(now),
        refusal: agreement.refusal(now).map(str::to_owned),
        run: agreement.run.clone(),
        history: events(agreement, now).collect(),
        peers: Vec::new(),
    }
}

pub fn allocation(leg: &Leg, claim: &Claim, is_bound: bool) -> Allocation {
    let bound = is_bound.then_some(claim);
    Allocation {
        node: bound.map_or("", |it| &it.node.name).to_owned(),
        site: bound.and_then(|it| it.node.site.as_deref()).map(str::to_owned),
        broker: None,
        cpus: claim.amounts.cpus,
        memory: claim.amounts.memory,
        gpus: bound.iter().flat_map(|it| &it.gpus).map(ToString::to_string).collect(),
        devices: claim.gpus.len(),
        exclusive: claim.exclusive,
        start: leg.interval.start.timestamp(),
        end: leg.interval.end.timestamp(),
        step: leg.step.clone(),
        leases: claim.leases.iter().map(|lease| lease.activity.to_string()).collect(),
    }
}

/// Whether its nodes are told.
pub fn is_bound(agreement: &Agreement, now: Instant) -> bool {
    !agreement.is_open || agreement.holdings().any(|(interval, _)| interval.start <= now)
}

pub fn events(agreement: &Agreement, now: Instant) -> impl Iterator<Item = Event> {
    let event =
        |Entry { at, change, by, note }| Event { at: at.timestamp(), booking: agreement.id.clone(), change, by, note };
    agreement.history_at(now).into_iter().map(event)
}

pub fn notice(agreement: &Agreement, Entry { at, change, by, note }: Entry) -> Notice {
    let (booking, owner) = (Some(agreement.id.clone()), Some(agreement.client.name.clone()));
    Notice { booking, owner, change: Some(change), by, note, ..Notice::new(Topic::Booking, at.timestamp()) }
}
