//! What forwarded bookings add to their owner's use of a quota.

use super::delegation::{Delegation, Phase, check_not_forwarded, state_at};
use super::service::Federation;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval};
use crate::bookings::Forwarded;
use crate::config::{ForwardedUse, Quota};
use crate::storage::{Scope, Tables};

/// The functions by which the local bookings take forwarded ones into account, when they check retry keys and quotas.
pub const FORWARDED: Forwarded = Forwarded { check_key: check_not_forwarded, use_of };

/// What the owner holds at other brokers. A forwarded booking counts once the decision to hold or book it is stored.
fn use_of(tables: Tables<'_>, owner: &str, now: Instant) -> Result<ForwardedUse> {
    use_besides(tables, owner, "", now)
}

/// What the owner holds at other brokers, apart from the booking with the id `besides`.
fn use_besides(tables: Tables<'_>, owner: &str, besides: &str, now: Instant) -> Result<ForwardedUse> {
    let mut total = ForwardedUse::default();
    for delegation in tables.open_records::<Delegation>()? {
        let is_decided = matches!(delegation.phase, Phase::Held | Phase::Confirming | Phase::Booked | Phase::Releasing);
        if delegation.owner == owner && delegation.id != besides && is_decided && delegation.failure.is_none() {
            add_use(&mut total, &delegation, now);
        }
    }
    Ok(total)
}

/// Describes the limit that the owner would exceed if this booking went ahead, if there is one.
pub fn excess_with(tables: Tables<'_>, planned: &Delegation, quota: Quota, now: Instant) -> Result<Option<String>> {
    if quota.is_unlimited() {
        return Ok(None);
    }
    let here = tables.booking_records(Scope { owner: Some(&planned.owner), ..Scope::from(now) })?;
    let mut forwarded = use_besides(tables, &planned.owner, &planned.id, now)?;
    add_use(&mut forwarded, planned, now);
    Ok(quota.excess(&here, &forwarded, now))
}

impl Federation {
    /// Fails if the owner's quota has no room for the booking to last until `end` at the peers.
    pub fn check_quota_until(&self, delegation: &Delegation, end: Instant) -> Result<()> {
        let quota = self.bookings.settings()?.controls.user_quota(&delegation.owner);
        let mut extended = delegation.clone();
        for seen in extended.parts.iter_mut().filter_map(|part| part.seen.as_mut()) {
            for held in seen.allocations.iter_mut().filter(|held| held.end == seen.end) {
                held.end = end.timestamp();
            }
        }
        match self.database.read(|tables| excess_with(tables, &extended, quota, self.clock.now()))? {
            Some(excess) => Err(Error::new(Code::OverQuota, format!("{} {excess}", delegation.owner))),
            None => Ok(()),
        }
    }
}

fn add_use(total: &mut ForwardedUse, delegation: &Delegation, now: Instant) {
    let standing = delegation.seen().filter(|(_, seen)| state_at(seen, now.timestamp()).is_standing());
    let (here, elsewhere): (Vec<_>, Vec<_>) = standing.partition(|(part, _)| part.route.is_empty());
    // A part that is here is among this broker's own bookings, and is counted with them.
    if here.is_empty() && !elsewhere.is_empty() {
        total.bookings += 1;
    }
    for held in elsewhere.iter().flat_map(|(_, seen)| &seen.allocations) {
        total.amounts.push((Interval { start: held.start.into(), end: held.end.into() }, held.cpus, held.devices));
    }
}
