//! A page of the timeline: the cards of some nodes, and who holds them when. The work grows with the page, and not with
//! the site, unless the request filters the nodes.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::calendar::{MAX_PERIOD, MAX_SLOTS};
use super::card_time::CardTime;
use super::free::{cards_asked_for, next_free, plain_accesses};
use super::ledger_cache::OutsideReservations;
use super::replies::is_bound;
use super::service::BookingService;
use crate::api::Caller;
use crate::api::pages::MAX_PAGE;
use crate::api::timeline::{Timeline, TimelineCard, TimelineNode, TimelineRequest, TimelineSlot};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval, NodeKey, Seconds, TermId};
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Bound, Device, Schema, bad_state, key_of, model_class, model_name, state_reason};
use crate::matching::ResolvedGoal;
use crate::planning::booking::{BookingRecord, Ledger, ResourceRequest};
use crate::planning::{Access, NodeAllocation, WEEK};
use crate::scheduler::BookableNodes;
use crate::storage::Tables;

const DEFAULT_LIMIT: usize = 25;

/// A timeline that lacks what agents have seen of the cards' use.
pub struct TimelinePage {
    pub timeline: Timeline,
    /// The id of each of the timeline's nodes, with those of its cards.
    pub ids: Vec<(TermId, Vec<TermId>)>,
}

impl BookingService {
    pub fn timeline(
        &self,
        caller: &Caller,
        bookable: &BookableNodes,
        request: &TimelineRequest,
    ) -> Result<TimelinePage> {
        let now = self.clock.now();
        let start = self.instant(caller, request.after.as_deref())?.unwrap_or(now);
        let end = self.instant(caller, request.before.as_deref())?.unwrap_or(start + WEEK).min(start + MAX_PERIOD);
        if end <= start {
            let error = Error::new(Code::BadRequest, format!("the period from {start} to {end} is empty"));
            return Err(error.with_times([start, end]));
        }
        let period = Interval { start, end };
        let goal = request.goal.clone().unwrap_or_else(|| "Node".to_owned());
        let resolved = bookable.resolved_goal(caller, &ResourceRequest { goal, ..ResourceRequest::default() })?;
        let chosen = self.chosen_nodes(bookable, &resolved, request)?;
        let mut outside = self.outside_slots(period)?;

        let mut nodes = Vec::new();
        let mut ids = Vec::new();
        let mut slot_count = 0;
        for &id in chosen.iter().skip(request.offset).take(request.limit.unwrap_or(DEFAULT_LIMIT).min(MAX_PAGE)) {
            caller.deadline.check()?;
            let key = key_of(&bookable.snapshot.store, id);
            let mut slots = self.database.read(|tables| booked_slots(tables, &key, period, now))?;
            slots.extend(outside.remove(&key).unwrap_or_default());
            slots.extend(maintenance_slots(bookable, id, period));
            slots.sort_by_key(|slot| slot.start);
            slot_count += slots.len();
            let cards = cards_asked_for(&resolved, id);
            nodes.push(row(bookable, id, &cards, slots));
            ids.push((id, cards.iter().map(|card| card.id).collect()));
            if slot_count >= MAX_SLOTS {
                break;
            }
        }
        let timeline = Timeline {
            start: start.timestamp(),
            end: end.timestamp(),
            now: now.timestamp(),
            known: bookable.population.rows().len(),
            total: chosen.len(),
            next: Some(request.offset.saturating_add(nodes.len())).filter(|next| *next < chosen.len()),
            nodes,
        };
        Ok(TimelinePage { timeline, ids })
    }

    /// The nodes that the request asks for, on all pages.
    fn chosen_nodes<'a>(
        &self,
        bookable: &'a BookableNodes,
        resolved: &ResolvedGoal,
        request: &TimelineRequest,
    ) -> Result<Cow<'a, [TermId]>> {
        let mut nodes = Cow::Borrowed(bookable.in_listing_order());
        if request.goal.is_some() {
            let meeting = FxHashSet::from_iter(resolved.exact_nodes());
            nodes.to_mut().retain(|node| meeting.contains(node));
        }
        if let Some(text) = &request.name {
            nodes.to_mut().retain(|node| key_of(&bookable.snapshot.store, *node).contains(text));
        }
        if request.free {
            let ledger = self.ledger()?;
            let moment = Interval::starting(self.clock.now(), Seconds(1));
            let accesses = plain_accesses(bookable, moment.start);
            nodes.to_mut().retain(|&node| {
                has_room(bookable, &ledger, &accesses[bookable.node_policy(node)], resolved, node, moment)
            });
        }
        Ok(nodes)
    }

    /// What batch systems have given to others, by node.
    fn outside_slots(&self, period: Interval) -> Result<FxHashMap<NodeKey, Vec<TimelineSlot>>> {
        let mut slots = FxHashMap::<_, Vec<_>>::default();
        let reserved = self.database.read_one(|tables| tables.open_records::<OutsideReservations>())?;
        for outside in reserved.iter().flat_map(|it| &it.outside) {
            for (interval, allocation) in outside.holdings().filter(|(interval, _)| interval.overlaps(period)) {
                let slot = slot_of("outside", &outside.name, interval, Some(allocation));
                slots.entry(allocation.node.clone()).or_default().push(slot);
            }
        }
        Ok(slots)
    }
}

/// Whether one of the node's cards that the goal asks for could be booked at once, or a CPU if it has no cards.
fn has_room(
    bookable: &BookableNodes,
    ledger: &Ledger,
    access: &Access,
    resolved: &ResolvedGoal,
    node: TermId,
    moment: Interval,
) -> bool {
    let key = key_of(&bookable.snapshot.store, node);
    let is_free = |card| next_free(bookable, ledger, access, (node, &key), card, moment).is_some();
    let cards = cards_asked_for(resolved, node);
    if cards.is_empty() { is_free(None) } else { cards.iter().map(Some).any(is_free) }
}

/// A slot that holds `allocation`, or else the whole node.
fn slot_of(kind: &str, label: &str, interval: Interval, allocation: Option<&NodeAllocation>) -> TimelineSlot {
    TimelineSlot {
        kind: kind.to_owned(),
        booking: None,
        label: label.to_owned(),
        note: None,
        problem: None,
        start: interval.start.timestamp(),
        end: interval.end.min(Instant::LAST).timestamp(),
        exclusive: allocation.is_none_or(|it| it.exclusive),
        cpus: allocation.map_or(0, |it| it.amounts.cpus),
        gpus: allocation.iter().flat_map(|it| &it.gpus).map(ToString::to_string).collect(),
        used: None,
    }
}

fn booked_slots(tables: Tables<'_>, node: &NodeKey, period: Interval, now: Instant) -> Result<Vec<TimelineSlot>> {
    let mut slots = Vec::new();
    for booking in tables.bookings_on_node(&node.name, period)? {
        for (interval, allocation) in booking.holdings_at(now).filter(|(_, it)| it.node == *node) {
            let cleaning = Interval::starting(interval.end, allocation.cleanup);
            if cleaning.end > now.max(cleaning.start) && cleaning.overlaps(period) {
                slots.push(slot_of("cleanup", "cleaning up", cleaning, Some(allocation)));
            }
            if !interval.overlaps(period) {
                continue;
            }
            if !is_bound(&booking, now) {
                slots.push(slot_of("open", "open", interval, Some(allocation)));
                continue;
            }
            let is_measurable = interval.start < now && !allocation.gpus.is_empty();
            slots.push(TimelineSlot {
                booking: Some(booking.id.clone()),
                note: booking.note.clone(),
                problem: booking.problem.clone().filter(|_| interval.end > now),
                used: if is_measurable { share_used(tables, &booking, node, interval)? } else { None },
                ..slot_of(&booking.state(now).to_string(), &booking.customer.name, interval, Some(allocation))
            });
        }
    }
    Ok(slots)
}

/// The share of the measured time in which the booking's cards on the node were at work.
fn share_used(tables: Tables<'_>, booking: &BookingRecord, node: &NodeKey, interval: Interval) -> Result<Option<f64>> {
    let records = CardTime::of_booking(tables, &booking.id)?;
    let mut all_seen = 0.0;
    let mut all_used = 0.0;
    for (_, seen, used) in records.iter().filter(|it| it.node == *node).flat_map(|it| it.within(interval)) {
        all_seen += seen;
        all_used += used;
    }
    Ok((all_seen > 0.0).then(|| all_used / all_seen))
}

fn maintenance_slots(bookable: &BookableNodes, node: TermId, period: Interval) -> impl Iterator<Item = TimelineSlot> {
    let windows = &bookable.node_policies[bookable.node_policy(node)].maintenance;
    let outages = windows.iter().map(|at| &bookable.settings.controls.maintenance[*at].1);
    outages.flat_map(move |outage| outage.during(period).map(|it| slot_of("maintenance", &outage.name, it, None)))
}

fn row(bookable: &BookableNodes, node: TermId, cards: &[Device], slots: Vec<TimelineSlot>) -> TimelineNode {
    let store = &bookable.snapshot.store;
    let schema = Schema::of(store);
    let state = |id| bad_state(store, id).unwrap_or("up").to_owned();
    let amount = |id, property| store.number_of(id, property).map(|number| number as u64);
    let card = |card: &Device| {
        let role = schema.property_term(card.role).name;
        TimelineCard {
            name: card.name.to_string(),
            model: model_name(store, card.id).map(str::to_owned),
            memory: amount(card.id, gm::MEMORY),
            clause: match (store.text_of(card.id, gm::NAME), model_class(store, card.id)) {
                (Some(name), _) => format!("{role} {{ name = {} }}", Bound::Text(name.to_owned())),
                (None, Some(model)) => format!("{role}: {}", schema.term(model).name),
                (None, None) => format!("{role} {{}}"),
            },
            state: state(card.id),
            reason: state_reason(store, card.id),
            in_use: None,
            used_by: Vec::new(),
        }
    };
    let key = key_of(store, node);
    TimelineNode {
        name: key.name.to_string(),
        site: key.site.as_deref().map(str::to_owned),
        state: state(node),
        reason: state_reason(store, node),
        cpus: amount(node, gm::TOTAL_CPUS),
        memory: amount(node, gm::MEMORY),
        cleanup: bookable.settings.controls.groups[bookable.node_policies[bookable.node_policy(node)].group].cleanup.0,
        card_count: store.facts.objects(node, gm::HAS_GPU).len(),
        cards: cards.iter().map(card).collect(),
        slots,
    }
}
