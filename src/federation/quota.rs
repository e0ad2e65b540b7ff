//! What forwarded bookings add to their owner's use of a quota.

use super::delegation::{Delegation, Phase, check_not_forwarded, state_at};
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval};
use crate::bookings::Forwarded;
use crate::config::{ForwardedUse, Quota};
use crate::storage::{Scope, Tables};

/// How the bookings here take those at peers into account.
pub const FORWARDED: Forwarded = Forwarded { check_key: check_not_forwarded, use_of };

/// What the owner holds at other brokers. A booking counts from the moment of its decision.
fn use_of(tables: Tables<'_>, owner: &str, now: Instant) -> Result<ForwardedUse> {
    let mut total = ForwardedUse::default();
    for delegation in tables.open_records::<Delegation>()? {
        let is_decided = matches!(delegation.phase, Phase::Held | Phase::Confirming | Phase::Booked | Phase::Releasing);
        if delegation.owner == owner && is_decided && delegation.failure.is_none() {
            add_use(&mut total, &delegation, now);
        }
    }
    Ok(total)
}

/// Describes the limit that the owner would exceed if this undecided booking went ahead, if there is one.
pub fn excess_with(tables: Tables<'_>, undecided: &Delegation, quota: Quota, now: Instant) -> Result<Option<String>> {
    if quota.is_unlimited() {
        return Ok(None);
    }
    let here = tables.booking_records(Scope { owner: Some(&undecided.owner), ..Scope::from(now) })?;
    let mut forwarded = use_of(tables, &undecided.owner, now)?;
    add_use(&mut forwarded, undecided, now);
    Ok(quota.excess(&here, &forwarded, now))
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
