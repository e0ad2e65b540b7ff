//! Adds up what was booked, and how much of it was used.

use std::collections::BTreeMap;

use super::card_time::CardTime;
use super::service::BookingService;
use crate::api::{Caller, Usage, UsageRequest, UsageRow};
use crate::base::diagnostic::{Result, bad};
use crate::base::values::{Instant, Interval, NodeKey};
use crate::planning::NodeAllocation;
use crate::planning::booking::{BookingRecord, BookingState, Stage};
use crate::storage::Scope;

/// What the rows of a report can be grouped by.
#[derive(Clone, Copy, PartialEq)]
enum Grouping {
    User,
    Project,
    Node,
    Model,
}

impl Grouping {
    /// Whether one booking can have a part in several rows.
    fn is_of_parts(self) -> bool {
        matches!(self, Self::Node | Self::Model)
    }
}

const GROUPINGS: [(&str, Grouping); 4] =
    [("user", Grouping::User), ("project", Grouping::Project), ("node", Grouping::Node), ("model", Grouping::Model)];

/// A report while it is being added up.
struct Report {
    by: Vec<(&'static str, Grouping)>,
    period: Interval,
    now: Instant,
    /// Each row, under its names in the order of `by`.
    rows: BTreeMap<Vec<String>, UsageRow>,
}

impl BookingService {
    /// Sums up what was booked within a period, which by default ends now.
    pub fn usage(&self, caller: &Caller, request: &UsageRequest) -> Result<Usage> {
        let now = self.clock.now();
        let mut period = self.past_period(caller, request.after.as_deref(), request.before.as_deref(), Instant(0))?;
        if request.before.is_none() {
            period.end = now;
        }
        let mut report =
            Report { by: groupings(request.by.as_deref().unwrap_or("user"))?, period, now, rows: BTreeMap::new() };
        self.database.read(|tables| {
            for booking in tables.booking_records(Scope::during(period).with_forwarded())? {
                if matches!(booking.stage, Stage::Held { .. } | Stage::Closed { state: BookingState::Declined, .. }) {
                    continue;
                }
                report.add_hours(&booking);
                report.add_count_and_cost(&booking);
                if booking.holdings().any(|(_, allocation)| !allocation.gpus.is_empty()) {
                    report.add_use(&booking, &CardTime::of_booking(tables, &booking.id)?);
                }
            }
            Ok(())
        })?;
        let named = |(names, row): (Vec<String>, UsageRow)| {
            let by = report.by.iter().map(|(word, _)| (*word).to_owned()).zip(names.clone()).collect();
            UsageRow { name: names.join(", "), by, ..row }
        };
        Ok(Usage { rows: report.rows.into_iter().map(named).collect() })
    }
}

fn groupings(text: &str) -> Result<Vec<(&'static str, Grouping)>> {
    let mut by = Vec::new();
    for word in text.split(',').map(str::trim) {
        match GROUPINGS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
            Some(grouping) if by.contains(&grouping) => {}
            Some(grouping) => by.push(grouping),
            None => return bad(format!("usage is by `user`, `project`, `node` or `model`, not by `{word}`")),
        }
    }
    Ok(by)
}

/// The model of each of an allocation's cards. An allocation with no card gives one empty name.
fn models(allocation: &NodeAllocation) -> Vec<&str> {
    let model = |card| allocation.identities.get(card).map_or("unknown", |identity| identity.model_group());
    if allocation.gpus.is_empty() { vec![""] } else { allocation.gpus.iter().map(model).collect() }
}

impl Report {
    fn names(&self, booking: &BookingRecord, node: &NodeKey, model: &str) -> Vec<String> {
        let name = |(_, grouping): &(_, Grouping)| match grouping {
            Grouping::User => booking.customer.name.clone(),
            Grouping::Project => booking.customer.project.clone().unwrap_or_default(),
            Grouping::Node => node.to_string(),
            Grouping::Model => model.to_owned(),
        };
        self.by.iter().map(name).collect()
    }

    fn row(&mut self, booking: &BookingRecord, node: &NodeKey, model: &str) -> &mut UsageRow {
        self.rows.entry(self.names(booking, node, model)).or_default()
    }

    /// Adds the booked hours. An allocation's CPUs are shared evenly among its cards.
    fn add_hours(&mut self, booking: &BookingRecord) {
        for (interval, allocation) in booking.holdings_at(self.now) {
            let hours = interval.within(self.period).map_or(0.0, |part| part.length().hours());
            let models = models(allocation);
            for model in &models {
                let row = self.row(booking, &allocation.node, model);
                row.cpu_hours += hours * allocation.amounts.cpus as f64 / models.len() as f64;
                row.gpu_hours += if model.is_empty() { 0.0 } else { hours };
            }
        }
    }

    /// Counts the booking in each row that it has a part in. Its cost is split evenly among those rows, and the first
    /// rows take the remainder.
    fn add_count_and_cost(&mut self, booking: &BookingRecord) {
        if booking.cost == 0 && booking.holdings().next().is_none() {
            return;
        }
        let allocations = booking.legs.iter().flat_map(|leg| &leg.allocations);
        let parts = allocations.flat_map(|it| models(it).into_iter().map(|model| self.names(booking, &it.node, model)));
        let all_names: std::collections::BTreeSet<_> = parts.collect();
        let paid = if booking.span().start >= self.period.start { booking.cost } else { 0 };
        let count = all_names.len() as u64;
        for (names, position) in all_names.into_iter().zip(0..) {
            let row = self.rows.entry(names).or_default();
            row.bookings +=
                usize::from(booking.counts_as_a_booking() || self.by.iter().any(|(_, by)| by.is_of_parts()));
            row.no_shows += usize::from(booking.no_show().is_some_and(|at| at <= self.now));
            row.credits += paid / count + u64::from(position < paid % count);
        }
    }

    fn add_use(&mut self, booking: &BookingRecord, times: &[CardTime]) {
        for time in times {
            let mut allocations = booking.holdings().map(|(_, allocation)| allocation);
            let renamed = allocations.find(|allocation| allocation.former_keys.contains(&time.node));
            let node = renamed.map_or(&time.node, |allocation| &allocation.node);
            for (model, seen, used) in time.within(self.period) {
                let row = self.row(booking, node, model);
                row.measured_gpu_hours += seen;
                *row.used_gpu_hours.get_or_insert_default() += used;
            }
        }
    }
}
