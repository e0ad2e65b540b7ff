//! What a forwarded booking costs its owner, and the record by which it counts here like any other booking.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::delegation::{Delegation, Origin, Phase};
use super::part::{LOST, Loss, Part, was_booked};
use crate::api::Allocation;
use crate::base::diagnostic::Result;
use crate::base::values::{CardIdentity, Instant, Interval, NodeKey, Seconds};
use crate::bookings::Draft;
use crate::planning::booking::{
    BookingRecord, BookingState, Change, Class, Customer, Forwarding, Leg, PEER_KEY_PREFIX, RetryKey, Stage,
};
use crate::planning::{Amounts, NodeAllocation};

/// Parts that end within this time of each other have ended together.
const TOGETHER: Seconds = Seconds(60);
/// The most cards of one node that are counted, whatever a peer says.
const MAX_CARDS: usize = 4_096;

impl Delegation {
    /// What the part's broker charges for it, or will once it is confirmed.
    pub fn price_of(&self, part: &Part) -> u64 {
        let Some(seen) = part.current().filter(|_| !part.is_missing) else { return 0 };
        let is_pending = part.is_wanted() && part.ended.is_none();
        if was_booked(seen) || is_pending { seen.cost.saturating_sub(part.borne) } else { 0 }
    }

    /// What all the parts cost.
    pub fn price(&self) -> u64 {
        self.parts.iter().map(|part| self.price_of(part)).fold(0, u64::saturating_add)
    }

    /// What the owner pays for a part at another broker. That is due once the decision to book is stored.
    pub fn charge_for(&self, part: &Part) -> u64 {
        let is_decided = matches!(self.phase, Phase::Confirming | Phase::Booked);
        let is_due = is_decided || part.current().is_some_and(|seen| was_booked(seen));
        if is_due && !part.is_here() { self.price_of(part).saturating_sub(part.waived) } else { 0 }
    }

    pub fn customer(&self) -> Customer {
        let guest = if let Origin::Relayed(guest) = &self.origin { guest.clone().map(Box::new) } else { None };
        Customer { name: self.owner.clone(), project: self.project.clone(), class: Class::Moderate, guest }
    }

    /// Fails unless the owner's limits and credits allow the booking as it is here, with `more` credits on top.
    pub fn admit(&self, draft: &Draft, more: u64) -> Result<()> {
        let Some(record) = self.record(draft.now.timestamp()) else { return Ok(()) };
        // A part here is paid for when it is accepted, out of the same account.
        let counted = self.parts.iter().filter(|part| !part.is_here() || part.is_only_held());
        let price = counted.map(|part| self.price_of(part).saturating_sub(part.waived)).fold(more, u64::saturating_add);
        draft.admit_forwarded(&record, price)
    }

    /// The record that stands for the parts at other brokers in quotas, accounts, reports and notices.
    pub fn record(&self, now: Timestamp) -> Option<BookingRecord> {
        let shown = self.shown(now)?;
        let cost = self.parts.iter().map(|part| self.charge_for(part)).fold(0, u64::saturating_add);
        let over_at = Instant::from(self.wanted().filter_map(Part::over_at).max()?);
        let stage = match shown.state {
            BookingState::Offered => return None,
            BookingState::Held | BookingState::Expired if cost == 0 && self.phase != Phase::Confirming => {
                Stage::Held { expires: shown.expires.unwrap_or(shown.end).into() }
            }
            state if state.is_standing() => Stage::Accepted,
            BookingState::Completed if over_at >= shown.end.into() => Stage::Accepted,
            // The record of a hold is deleted after a day, and one that has cost something has to stay.
            BookingState::Declined | BookingState::Expired if cost > 0 => {
                Stage::Closed { at: over_at, state: BookingState::Cancelled }
            }
            state => Stage::Closed { at: over_at, state },
        };
        let mut legs = Vec::new();
        let mut released = Vec::new();
        for part in self.parts.iter().filter(|part| !part.is_here() && part.loss() != Some(Loss::Forgotten)) {
            let Some(seen) = part.current() else { continue };
            let part_over_at = Instant::from(part.over_at()?);
            let ends_with_booking = !shown.state.is_standing() && part_over_at + TOGETHER >= over_at;
            let is_leg = part.is_wanted() && (part.stands(now) || ends_with_booking);
            let mut kinds = seen.cards.iter().map(Vec::as_slice).chain(std::iter::repeat(&[][..]));
            for (allocation, kinds) in seen.allocations.iter().zip(&mut kinds) {
                let (interval, held) = holding(part, allocation, kinds);
                if is_leg {
                    legs.push(leg(interval, vec![held]));
                } else if was_booked(seen) {
                    released.extend(interval.within(Interval::until(part_over_at)).map(|used| (used, held)));
                }
            }
            released
                .extend(seen.released.iter().zip(kinds).map(|(allocation, kinds)| holding(part, allocation, kinds)));
        }
        if legs.is_empty() {
            legs.push(leg(Interval { start: shown.start.into(), end: shown.end.into() }, Vec::new()));
        }
        // The record has a start and an end of its own, which follow from the clock.
        let mut history = self.history.clone();
        history.retain(|entry| match entry.change {
            Change::Started => false,
            Change::Completed | Change::Expired => entry.by.is_some(),
            _ => true,
        });
        let first = self.wanted().find(|part| !part.is_here()).or(self.parts.first())?;
        let peer_key = first.key.split_once('/').filter(|_| self.is_relayed());
        let revision = first.relayed_revision().unwrap_or_else(|| LOST.to_owned());
        Some(BookingRecord {
            id: self.id.clone(),
            released,
            problem: shown.problem,
            note: shown.note,
            history,
            retry: peer_key.map(|(_, key)| RetryKey { key: format!("{PEER_KEY_PREFIX}{key}"), request: String::new() }),
            forwarding: Some(Forwarding {
                route: first.route.clone(),
                revision,
                has_part_here: self.wanted().any(|part| part.is_here() && (part.stands(now) || !self.stands(now))),
                claim_by: shown.claim_by.map(Into::into),
            }),
            ..BookingRecord::new(stage, self.customer(), self.goal.clone(), legs, cost)
        })
    }
}

fn leg(interval: Interval, allocations: Vec<NodeAllocation>) -> Leg {
    Leg { interval, allocations, resources: Default::default(), step: None }
}

/// An allocation at another broker, in the form of one here. Its node is called `BROKER/NAME`.
fn holding(part: &Part, allocation: &Allocation, kinds: &[CardIdentity]) -> (Interval, NodeAllocation) {
    // An open reservation does not name its cards.
    let name = |at: usize| Arc::from(allocation.gpus.get(at).map_or_else(|| format!("#{}", at + 1), String::clone));
    let gpus: Vec<Arc<str>> = (0..allocation.devices.min(MAX_CARDS)).map(name).collect();
    let held = NodeAllocation {
        node: NodeKey { name: allocation.node.as_str().into(), site: Some(part.broker().into()) },
        amounts: Amounts { cpus: allocation.cpus, memory: allocation.memory },
        identities: BTreeMap::from_iter(gpus.iter().cloned().zip(kinds.iter().cloned())),
        gpus,
        former_keys: Vec::new(),
        exclusive: allocation.exclusive,
        was_exclusive: false,
        leases: Vec::new(),
        strip: None,
        cleanup: Seconds(0),
        rate: 0.0,
    };
    (Interval { start: allocation.start.into(), end: allocation.end.into() }, held)
}
