//! The calendar as people look at it, and what has happened in it.

use std::collections::BTreeMap;

use super::amendments::holding;
use super::ledger_cache::Reserved;
use super::replies::{booking, events, is_bound};
use super::service::BookingService;
use crate::api::pages::MAX_PAGE;
use crate::api::{CalendarRequest, Caller, History, HistoryRequest, NodeSchedule, Schedule, Slot};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval, NodeKey, Seconds};
use crate::export;
use crate::planning::booking::Order;
use crate::storage::Scope;

/// How far a calendar reaches if no end is given, and at most.
const DEFAULT_PERIOD: Seconds = Seconds(92 * Seconds::DAY.0);
const MAX_PERIOD: Seconds = Seconds(366 * Seconds::DAY.0);
/// A page of the calendar ends with the node that brings it to this many slots.
const MAX_SLOTS: usize = 20_000;

impl BookingService {
    /// What is held of which node, and the maintenance windows.
    pub fn calendar(&self, caller: &Caller, request: &CalendarRequest) -> Result<Schedule> {
        let (now, stock) = (self.clock.now(), self.stock(caller)?);
        let (start, end) = (
            self.instant(caller, request.after.as_deref())?.unwrap_or(now),
            self.instant(caller, request.before.as_deref())?,
        );
        let scope = Scope {
            owner: request.owner.as_deref(),
            ..Scope::during(Interval { start, end: end.unwrap_or(Instant::NEVER) })
        };
        let agreements = self.database.read(|tables| tables.agreements(scope))?;
        let held = || agreements.iter().flat_map(|it| it.holdings_at(now)).map(|(interval, _)| interval);
        let asked = Interval { start, end: end.unwrap_or(Instant::NEVER) };
        let last_end = || {
            let reach = Interval::starting(start, DEFAULT_PERIOD);
            held().filter_map(|it| it.within(reach)).map(|it| it.end).fold(start + Seconds::DAY, Instant::max)
        };
        let period = Interval { start, end: end.unwrap_or_else(last_end).min(start + MAX_PERIOD) };
        let later = held().filter_map(|it| it.within(Interval { start: period.end, ..asked })).map(|it| it.start).min();
        if period.end <= start {
            return Err(Error::new(Code::BadRequest, format!("the period from {start} to {} is empty", period.end))
                .with_times([start, period.end]));
        }
        let pool =
            request.goal.clone().map(|goal| stock.pool(caller, &Order { goal, ..Order::default() })).transpose()?;
        let mut rows: BTreeMap<NodeKey, Vec<Slot>> =
            pool.iter().flat_map(|it| &it.members).map(|it| (it.key.clone(), Vec::new())).collect();
        let all = stock.population.rows().iter().filter(|_| pool.is_none() && request.owner.is_none());
        let closed = all.filter(|row| stock.is_closed(stock.population.id(**row), period));
        rows.extend(closed.map(|row| (stock.population.key(*row).clone(), Vec::new())));
        let slot = |kind: &str, label: &str, holds: String, Interval { start, end }| {
            let (kind, label, start, end) = (kind.to_owned(), label.to_owned(), start.timestamp(), end.timestamp());
            Slot { kind, booking: None, label, holds, start, end, lane: 0 }
        };
        let mut listed = Vec::new();
        for agreement in &agreements {
            let mut is_shown = false;
            for (interval, claim) in agreement.holdings_at(now).filter(|(interval, _)| interval.overlaps(asked)) {
                let is_wanted = pool.is_none() || rows.contains_key(&claim.node);
                is_shown |= is_wanted;
                if is_wanted && interval.overlaps(period) {
                    let own = slot(&agreement.state(now).to_string(), &agreement.client.name, holding(claim), interval);
                    let own = Slot { booking: Some(agreement.id.clone()), ..own };
                    let shown =
                        if is_bound(agreement, now) { own } else { slot("open", "open", holding(claim), interval) };
                    rows.entry(claim.node.clone()).or_default().push(shown);
                }
            }
            listed.extend(is_shown.then_some(agreement));
        }
        for outside in self.database.read(|tables| tables.open_records::<Reserved>())?.iter().flat_map(|it| &it.outside)
        {
            for (interval, claim) in outside.holdings().filter(|(interval, _)| interval.overlaps(period)) {
                if (pool.is_none() && request.owner.is_none()) || rows.contains_key(&claim.node) {
                    rows.entry(claim.node.clone()).or_default().push(slot(
                        "outside",
                        &outside.name,
                        holding(claim),
                        interval,
                    ));
                }
            }
        }
        let total = rows.len();
        let limit = request.limit.unwrap_or(MAX_PAGE).min(MAX_PAGE);
        let rows = rows.into_iter().skip(request.offset).take(limit).map(|(key, mut slots)| {
            let windows = &stock.regimes[stock.node(&key).map_or(0, |node| stock.regime(node))].maintenance;
            for outage in windows.iter().map(|at| &stock.settings.controls.maintenance[*at].1) {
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
                Some(export::icalendar(listed.into_iter().map(|it| booking(it, now))))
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

    /// What has happened to the holds and bookings, and who did it.
    pub fn history(&self, caller: &Caller, request: &HistoryRequest) -> Result<History> {
        let now = self.clock.now();
        let week_ago = now - Seconds(7 * Seconds::DAY.0);
        let period = self.past_period(caller, request.after.as_deref(), request.before.as_deref(), week_ago)?;
        let times = period.start.timestamp()..period.end.timestamp();
        let agreements = self.database.read(|tables| tables.agreements(Scope::from(period.start - Seconds(1))))?;
        let mut all = Vec::new();
        for agreement in &agreements {
            // One that ends at the instant of an earlier event of its own keeps its order.
            let own: Vec<_> = events(agreement, now).filter(|event| times.contains(&event.at)).collect();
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
