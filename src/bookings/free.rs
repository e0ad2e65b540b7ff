//! What the calendar says of each card: who holds it now, and when it can next be booked.

use rustc_hash::FxHashMap;

use super::ledger_cache::OutsideReservations;
use super::service::BookingService;
use crate::api::{Caller, CardAvailability};
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval, NodeKey, Seconds, TermId};
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Device, bad_state, devices_of, key_of, model_name};
use crate::matching::{GoalText, ResolvedGoal, devices_asked_for};
use crate::planning::booking::{Class, Ledger};
use crate::planning::{Access, Amounts, HORIZON, NodeAllocation, Prospect, Window};
use crate::scheduler::BookableNodes;

/// A gap counts as free time only if it is at least this long.
const SHORTEST_GAP: Seconds = Seconds(60);

/// Someone who holds a part of a node at present.
struct Holder<'a> {
    name: &'a str,
    booking: Option<&'a str>,
    note: Option<&'a str>,
    until: Instant,
    allocation: &'a NodeAllocation,
}

impl BookingService {
    /// Lists the cards that a goal asks for, in order of node, each with its node's id and its own. What agents have
    /// seen of their use is left for the caller to fill in.
    pub fn card_availability(
        &self,
        caller: &Caller,
        bookable: &BookableNodes,
        goal: Option<&str>,
        now: Instant,
    ) -> Result<Vec<([TermId; 2], CardAvailability)>> {
        let goal = GoalText { goal: goal.unwrap_or("Node"), ..GoalText::default() };
        let resolved = self.matcher.resolve(caller, bookable.snapshot.clone(), goal)?;
        let store = &bookable.snapshot.store;
        let moment = Interval::starting(now, Seconds(1));
        let ledger = self.ledger()?;
        let reserved = self.database.read_one(|tables| tables.open_records::<OutsideReservations>())?;
        let mut outsiders = FxHashMap::<&NodeKey, Vec<Holder<'_>>>::default();
        for outside in reserved.iter().flat_map(|it| &it.outside) {
            for (interval, allocation) in outside.holdings().filter(|(interval, _)| interval.overlaps(moment)) {
                let holder = Holder { name: &outside.name, booking: None, note: None, until: interval.end, allocation };
                outsiders.entry(&allocation.node).or_default().push(holder);
            }
        }
        let accesses = plain_accesses(bookable, now);

        let mut nodes: Vec<_> = resolved.exact_nodes().into_iter().map(|id| (key_of(store, id), id)).collect();
        nodes.sort_by_cached_key(|(key, _)| key.natural_order());
        let mut rows = Vec::new();
        for (key, node) in nodes {
            caller.deadline.check()?;
            let mut holders = booked_holders(&ledger, &key, moment);
            holders.extend(outsiders.remove(&key).unwrap_or_default());
            let closed = bookable.is_closed(node, moment).then_some("maintenance");
            for card in &cards_asked_for(&resolved, node) {
                let holder =
                    holders.iter().find(|it| it.allocation.exclusive || it.allocation.gpus.contains(&card.name));
                let access = &accesses[bookable.node_policy(node)];
                let free =
                    next_free(bookable, &ledger, access, (node, &key), Some(card), Interval::starting(now, HORIZON));
                let row = CardAvailability {
                    node: key.name.to_string(),
                    site: key.site.as_deref().map(str::to_owned),
                    name: card.name.to_string(),
                    model: model_name(store, card.id).map(str::to_owned),
                    memory: store.number_of(card.id, gm::MEMORY).map(|bytes| bytes as u64),
                    state: bad_state(store, node).or(bad_state(store, card.id)).or(closed).unwrap_or("up").to_owned(),
                    booked_by: holder.map(|it| it.name.to_owned()),
                    booking: holder.and_then(|it| it.booking).map(str::to_owned),
                    note: holder.and_then(|it| it.note).map(str::to_owned),
                    until: holder.map(|it| it.until).filter(|until| *until < Instant::LAST).map(Instant::timestamp),
                    in_use: None,
                    used_by: Vec::new(),
                    next_free: free.map(|it| it.start.timestamp()),
                    free_until: free.filter(|it| it.length() < HORIZON).map(|it| it.end.timestamp()),
                };
                rows.push(([node, card.id], row));
            }
        }
        Ok(rows)
    }
}

/// The node's cards and slices that a goal asks for, or all of them if it asks for none.
pub(super) fn cards_asked_for(resolved: &ResolvedGoal, node: TermId) -> Vec<Device> {
    let mut cards = devices_of(&resolved.snapshot().store, node);
    cards.retain(|device| [gm::HAS_GPU, gm::HAS_MIG_SLICE].contains(&device.role));
    let asked_for = devices_asked_for(&resolved.judge(), &resolved.goal.conditions, node, &cards);
    asked_for.map(|some| some.into_iter().cloned().collect()).unwrap_or(cards)
}

fn booked_holders<'a>(ledger: &'a Ledger, node: &NodeKey, moment: Interval) -> Vec<Holder<'a>> {
    let mut holders = Vec::new();
    for booking in ledger.on_node(node) {
        for (interval, allocation) in booking.holdings().filter(|(held, it)| held.overlaps(moment) && it.node == *node)
        {
            let note = booking.note.as_deref();
            holders.push(Holder {
                name: &booking.customer.name,
                booking: Some(&booking.id),
                note,
                until: interval.end,
                allocation,
            });
        }
    }
    holders
}

/// For each of the nodes' policies, only what says when a card is free: maintenance and cleaning up. The rest of a
/// policy says who may have the card.
pub(super) fn plain_accesses(bookable: &BookableNodes, now: Instant) -> Vec<Access> {
    let plain = |access: Access| Access { cleanup: access.cleanup, outages: access.outages, ..Access::default() };
    bookable.accesses(Class::Moderate, now).into_iter().map(plain).collect()
}

/// The first period that begins within `starts`, and in which the card could be booked. That takes a CPU too, if its
/// node states how many it has.
pub(super) fn next_free(
    bookable: &BookableNodes,
    ledger: &Ledger,
    access: &Access,
    (node, key): (TermId, &NodeKey),
    card: Option<&Device>,
    starts: Interval,
) -> Option<Interval> {
    let cpus = u64::from(bookable.snapshot.store.number_of(node, gm::TOTAL_CPUS).is_some_and(|cpus| cpus >= 1.0));
    let wanted = NodeAllocation {
        gpus: Vec::from_iter(card.map(|card| card.name.clone())),
        ..NodeAllocation::of(key.clone(), Amounts { cpus, memory: 0 })
    };
    let prospect = Prospect { need: &bookable.need_again(node, &wanted).ok()?, access };
    let placement = ledger.calendar().place([prospect], 1, Window::new(starts.start, starts.end, SHORTEST_GAP))?;
    let start = placement.interval.start;
    let end = ledger.calendar().free_until(prospect, &placement.allocations[0], Interval::starting(start, HORIZON));
    Some(Interval { start, end })
}
