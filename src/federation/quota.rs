//! What forwarded bookings add to their owner's use of a quota.

use super::delegation::{Delegation, Phase, check_not_forwarded, state_at};
use super::service::Federation;
use crate::api::{Caller, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval};
use crate::bookings::Forwarded;
use crate::config::QuotaUse;
use crate::planning::CardHolding;
use crate::scheduler::BookableNodes;
use crate::storage::{Scope, Tables};

/// The functions by which the local bookings take forwarded ones into account, when they check retry keys and quotas.
pub const FORWARDED: Forwarded = Forwarded { check_key: check_not_forwarded, use_of };

/// What the owner holds at other brokers. A forwarded booking counts once the decision to hold or book it is stored.
fn use_of(tables: Tables<'_>, owner: &str, now: Instant) -> Result<QuotaUse> {
    use_besides(tables, owner, "", now)
}

/// What the owner holds at other brokers, apart from the booking with the id `besides`.
fn use_besides(tables: Tables<'_>, owner: &str, besides: &str, now: Instant) -> Result<QuotaUse> {
    let mut total = QuotaUse::default();
    for delegation in tables.open_records::<Delegation>()? {
        let is_decided = matches!(delegation.phase, Phase::Held | Phase::Confirming | Phase::Booked | Phase::Releasing);
        if delegation.owner == owner && delegation.id != besides && is_decided && delegation.failure.is_none() {
            add_use(&mut total, &delegation, now);
        }
    }
    Ok(total)
}

/// Describes the limit that the owner would exceed if this booking went ahead, if there is one.
pub fn excess_with(
    tables: Tables<'_>,
    planned: &Delegation,
    bookable: &BookableNodes,
    now: Instant,
) -> Result<Option<String>> {
    let quota = bookable.settings.controls.user_quota(&planned.owner);
    if quota.is_unlimited() {
        return Ok(None);
    }
    let mut held = use_besides(tables, &planned.owner, &planned.id, now)?;
    for booking in
        tables.booking_records(Scope { owner: Some(&planned.owner), ..Scope::from(quota.counts_from(now)) })?
    {
        held.add(&booking, now, |allocation| bookable.weight_of(allocation));
    }
    let mut more = QuotaUse::default();
    add_use(&mut more, planned, now);
    let start = more.holdings.iter().map(|(cards, _)| cards.interval.start).min();
    let too_far = start.filter(|_| planned.phase != Phase::Booked).and_then(|start| quota.excess_ahead(start, now));
    Ok(too_far.or_else(|| quota.excess(&held, &more, now)))
}

impl Federation {
    /// Fails if the owner's quota has no room for the booking to last until `end` at the peers.
    pub fn check_quota_until(&self, delegation: &Delegation, end: Instant) -> Result<()> {
        let bookable = self.bookings.bookable_nodes(&Caller::new(&delegation.owner, Role::User))?;
        let mut extended = delegation.clone();
        for seen in extended.parts.iter_mut().filter_map(|part| part.seen.as_mut()) {
            for held in seen.allocations.iter_mut().filter(|held| held.end == seen.end) {
                held.end = end.timestamp();
            }
        }
        match self.database.read(|tables| excess_with(tables, &extended, &bookable, self.clock.now()))? {
            Some(excess) => Err(Error::new(Code::OverQuota, format!("{} {excess}", delegation.owner))),
            None => Ok(()),
        }
    }
}

fn add_use(total: &mut QuotaUse, delegation: &Delegation, now: Instant) {
    let standing = delegation.seen().filter(|(_, seen)| state_at(seen, now.timestamp()).is_standing());
    let (here, elsewhere): (Vec<_>, Vec<_>) = standing.partition(|(part, _)| part.route.is_empty());
    // A part that is here is among this broker's own bookings, and is counted with them.
    if here.is_empty() && !elsewhere.is_empty() {
        total.bookings += 1;
    }
    for held in elsewhere.iter().flat_map(|(_, seen)| &seen.allocations) {
        let interval = Interval { start: held.start.into(), end: held.end.into() };
        total.holdings.push((CardHolding { interval, cards: held.devices, weight: held.devices as f64 }, held.cpus));
    }
}
