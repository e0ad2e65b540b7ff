//! Reports for people to read: the calendar by node, and the history of bookings.

use std::collections::BTreeMap;

use super::amendments::holding;
use super::ledger_cache::OutsideReservations;
use super::replies::{events, is_bound};
use super::service::BookingService;
use crate::api::pages::MAX_PAGE;
use crate::api::{CalendarRequest, Caller, History, HistoryRequest, NodeSchedule, Schedule, Slot};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval, NodeKey, Seconds};
use crate::export;
use crate::planning::booking::ResourceRequest;
use crate::storage::Scope;

/// How far ahead a calendar may reach if no end is given.
const DEFAULT_PERIOD: Seconds = Seconds(92 * Seconds::DAY.0);
/// The longest period that a calendar shows.
pub(super) const MAX_PERIOD: Seconds = Seconds(366 * Seconds::DAY.0);
/// How far back a calendar that a user subscribes to reaches.
const SUBSCRIBED_PAST: Seconds = Seconds(31 * Seconds::DAY.0);
/// A page of the calendar ends with the node that brings it to this many slots.
pub(super) const MAX_SLOTS: usize = 20_000;

impl BookingService {
    /// Returns a page of the calendar: for each node, its bookings, outside reservations and maintenance windows.
    pub fn calendar(&self, caller: &Caller, request: &CalendarRequest) -> Result<Schedule> {
        let now = self.clock.now();
        let bookable = self.bookable_nodes(caller)?;
        let start = self.instant(caller, request.after.as_deref())?.unwrap_or(now);
        let end = self.instant(caller, request.before.as_deref())?;
        let scope = Scope {
            owner: request.owner.as_deref(),
            ..Scope::during(Interval { start, end: end.unwrap_or(Instant::NEVER) })
        };
        let bookings = self.database.read(|tables| tables.booking_records(scope))?;
        let held = || bookings.iter().flat_map(|it| it.holdings_at(now)).map(|(interval, _)| interval);
        let asked = Interval { start, end: end.unwrap_or(Instant::NEVER) };
        let last_end = || {
            let visible = Interval::starting(start, DEFAULT_PERIOD);
            held().filter_map(|it| it.within(visible)).map(|it| it.end).fold(start + Seconds::DAY, Instant::max)
        };
        let period = Interval { start, end: end.unwrap_or_else(last_end).min(start + MAX_PERIOD) };
        let later = held().filter_map(|it| it.within(Interval { start: period.end, ..asked })).map(|it| it.start).min();
        if period.end <= start {
            return Err(Error::new(Code::BadRequest, format!("the period from {start} to {} is empty", period.end))
                .with_times([start, period.end]));
        }
        let candidates = request
            .goal
            .clone()
            .map(|goal| bookable.candidates(caller, &ResourceRequest { goal, ..ResourceRequest::default() }))
            .transpose()?;
        let mut rows: BTreeMap<NodeKey, Vec<Slot>> =
            candidates.iter().flat_map(|it| &it.members).map(|it| (it.key.clone(), Vec::new())).collect();
        let all = bookable.population.rows().iter().filter(|_| candidates.is_none() && request.owner.is_none());
        let closed = all.filter(|row| bookable.is_closed(bookable.population.id(**row), period));
        rows.extend(closed.map(|row| (bookable.population.key(*row).clone(), Vec::new())));
        let slot = |kind: &str, label: &str, holds: String, Interval { start, end }| {
            let kind = kind.to_owned();
            let label = label.to_owned();
            let start = start.timestamp();
            let end = end.timestamp();
            Slot { kind, booking: None, label, holds, start, end, lane: 0 }
        };
        let mut listed = Vec::new();
        for booking in &bookings {
            let mut is_shown = false;
            for (interval, allocation) in booking.holdings_at(now).filter(|(interval, _)| interval.overlaps(asked)) {
                let is_wanted = candidates.is_none() || rows.contains_key(&allocation.node);
                is_shown |= is_wanted;
                if is_wanted && interval.overlaps(period) {
                    let own =
                        slot(&booking.state(now).to_string(), &booking.customer.name, holding(allocation), interval);
                    let own = Slot { booking: Some(booking.id.clone()), ..own };
                    let shown =
                        if is_bound(booking, now) { own } else { slot("open", "open", holding(allocation), interval) };
                    rows.entry(allocation.node.clone()).or_default().push(shown);
                }
            }
            if is_shown {
                listed.push(booking);
            }
        }
        for outside in
            self.database.read(|tables| tables.open_records::<OutsideReservations>())?.iter().flat_map(|it| &it.outside)
        {
            for (interval, allocation) in outside.holdings().filter(|(interval, _)| interval.overlaps(period)) {
                if (candidates.is_none() && request.owner.is_none()) || rows.contains_key(&allocation.node) {
                    rows.entry(allocation.node.clone()).or_default().push(slot(
                        "outside",
                        &outside.name,
                        holding(allocation),
                        interval,
                    ));
                }
            }
        }
        let total = rows.len();
        let limit = request.limit.unwrap_or(MAX_PAGE).min(MAX_PAGE);
        let rows = rows.into_iter().skip(request.offset).take(limit).map(|(key, mut slots)| {
            let windows =
                &bookable.node_policies[bookable.node(&key).map_or(0, |node| bookable.node_policy(node))].maintenance;
            for outage in windows.iter().map(|at| &bookable.settings.controls.maintenance[*at].1) {
                slots.extend(outage.during(period).map(|it| slot("maintenance", &outage.name, "all".to_owned(), it)));
            }
            NodeSchedule {
                node: key.name.to_string(),
                site: key.site.as_deref().map(str::to_owned),
                slots: in_lanes(slots),
            }
        });
        let mut nodes = Vec::new();
        let mut slot_count = 0;
        for row in rows {
            slot_count += row.slots.len();
            nodes.push(row);
            if slot_count >= MAX_SLOTS {
                break;
            }
        }
        let schedule = Schedule {
            start: start.timestamp(),
            end: period.end.timestamp(),
            next: Some(request.offset.saturating_add(nodes.len())).filter(|next| *next < total),
            nodes,
            later: later.map(Instant::timestamp),
            document: None,
        };
        let document = match request.format.as_deref().map(str::to_lowercase).as_deref() {
            None | Some("text" | "json") => None,
            Some("svg") => Some(export::gantt(&schedule, &self.zone(caller)?)),
            Some("ics" | "ical" | "icalendar") => {
                let replies = self.replies()?;
                Some(export::icalendar(listed.into_iter().map(|it| replies.booking(it))))
            }
            Some(other) => {
                return Err(Error::new(
                    Code::BadValue,
                    format!("a calendar is exported as `svg` or `ics`, not `{other}`"),
                ));
            }
        };
        Ok(Schedule { document, ..schedule })
    }

    /// The bookings that a user owns or shares, as iCalendar with alarms. Those that never took place are left out.
    pub fn personal_calendar(&self, user: &str) -> Result<String> {
        let now = self.clock.now();
        let controls = &self.settings()?.controls;
        let scope = Scope::from(now - SUBSCRIBED_PAST).with_forwarded();
        let mut bookings = self.database.read(|tables| tables.booking_records(Scope { owner: Some(user), ..scope }))?;
        for project in controls.projects_of(user) {
            let all = self.database.read(|tables| tables.booking_records(Scope { project: Some(project), ..scope }))?;
            bookings.extend(all.into_iter().filter(|it| it.is_shared && it.customer.name != user));
        }
        bookings.retain(|it| it.run.is_none() && it.holdings_at(now).next().is_some());
        let replies = self.replies()?;
        let bookings: Vec<_> = bookings.iter().map(|booking| replies.booking(booking)).collect();
        Ok(export::personal_calendar(&bookings, controls.notices.remind.0))
    }

    /// Lists what has happened to the holds and bookings within a period, and who did it.
    pub fn history(&self, caller: &Caller, request: &HistoryRequest) -> Result<History> {
        let now = self.clock.now();
        let week_ago = now - Seconds(7 * Seconds::DAY.0);
        let period = self.past_period(caller, request.after.as_deref(), request.before.as_deref(), week_ago)?;
        let times = period.start.timestamp()..period.end.timestamp();
        let scope = Scope { owner: request.owner.as_deref(), ..Scope::from(period.start - Seconds(1)) };
        let bookings = self.database.read(|tables| tables.booking_records(scope.with_forwarded()))?;
        let mut all = Vec::new();
        for booking in &bookings {
            // At one instant, ends are listed before other events. A booking's events at the instant of its own end
            // count as ends too, so that they keep their order.
            let own: Vec<_> = events(booking, now).filter(|event| times.contains(&event.at)).collect();
            let ended = own.last().filter(|last| last.change.is_an_end()).map(|last| last.at);
            all.extend(own.into_iter().map(|event| (Some(event.at) != ended, event)));
        }
        all.sort_by_key(|(goes_on, event)| (event.at, *goes_on));
        Ok(History {
            total: all.len(),
            events: all
                .into_iter()
                .map(|(_, event)| event)
                .skip(request.offset)
                .take(request.limit.unwrap_or(usize::MAX))
                .collect(),
        })
    }
}

/// Sorts the slots by start and puts each into the first lane that is free, so that no two in a lane overlap.
fn in_lanes(mut slots: Vec<Slot>) -> Vec<Slot> {
    slots.sort_by_key(|slot| slot.start);
    let mut ends = Vec::new();
    for slot in &mut slots {
        slot.lane = ends.iter().position(|end| *end <= slot.start).unwrap_or(ends.len());
        ends.resize(ends.len().max(slot.lane + 1), slot.end);
        ends[slot.lane] = slot.end;
    }
    slots
}
