//! Every search for a slot ends, and what it books is the earliest slot of the full length.

use gridmatch::*;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use proptest::prelude::*;

use crate::fixture::*;
use crate::request;

const RACKS: &str = "concept a : Node { cpus = 4, rack = A }\nconcept b : Node { cpus = 4, rack = B }";
const HORIZON_HOURS: usize = 732 * 24;

#[test]
fn a10_windows_that_never_leave_room_are_named() {
    let window = |rack: &str, day: &str| {
        format!(
            "[[maintenance]]\nname = '{day}s'\nnodes = 'rack = {rack}'\nstart = '{day} 0:00'\nfor = '1d'\nevery = 'week'\n"
        )
    };
    let broker = configured(
        RACKS,
        &format!("zone = 'UTC'\n[prices]\ncpu_hour = 1\n{}{}", window("A", "sunday"), window("B", "wednesday")),
    );
    let requests = [
        request!("goal": "Node", "nodes": 2, "for": "5d"),
        request!("goal": "Node", "nodes": 2, "for": "5d", "before": "9000-01-01"),
        request!("goal": "rack = A", "with": "rack = B", "for": "5d"),
        request!("goal": "Node", "total": "cpus >= 8", "for": "5d"),
    ];
    for request in requests {
        for error in [broker.book(request).unwrap_err(), broker.offer(request).unwrap_err()] {
            assert_eq!(error.code(), Code::NoSlot);
            assert!(error.message().contains("`sundays`, `wednesdays`"), "{error}");
        }
    }
    assert_eq!(balance(&broker, "operator"), 0);
}

#[test]
fn a10_a_booking_cannot_be_extended_past_the_last_year_that_can_be_shown() {
    let broker = broker(RACKS);
    let id = book_at(&broker, "Node", "9790-01-01", "36500d").unwrap().id;
    broker.extend(&id, request!("by": "36500d")).unwrap();
    assert_eq!(refusal(broker.extend(&id, request!("by": "36500d"))), Code::NoSlot);
}

/// A recurring maintenance window on one rack. Its times are whole hours from `NOW`.
#[derive(Clone, Debug)]
struct Window {
    rack: usize,
    start: i64,
    hours: i64,
    every_days: i64,
    until_days: Option<i64>,
}

fn window() -> impl Strategy<Value = Window> {
    let parts = (
        0..3_usize,
        1..200_i64,
        1..60_i64,
        prop::sample::select(&[1, 2, 7, 14][..]),
        prop::option::weighted(0.3, 10..500_i64),
    );
    parts.prop_map(|(rack, start, hours, every_days, until_days)| Window {
        rack,
        start,
        hours: hours.min(8 * every_days),
        every_days,
        until_days,
    })
}

fn hour(number: i64) -> Timestamp {
    NOW.parse::<Timestamp>().unwrap() + SignedDuration::from_hours(number)
}

impl Window {
    fn toml(&self) -> String {
        let Self { rack, start, hours, every_days, until_days } = self;
        let until = until_days.map_or_else(String::new, |days| format!("until = {}\n", hour(24 * days)));
        format!(
            "[[maintenance]]\nnodes = 'rack = {rack}'\nstart = {}\nfor = '{hours}h'\nevery = '{every_days} days'\n{until}",
            hour(*start)
        )
    }

    /// Marks the hours in which it closes a node. It comes again at the same local time.
    fn close(&self, zone: &TimeZone, taken: &mut [bool]) {
        let first = zone.to_datetime(hour(self.start));
        let starts = (0..).map(|number| zone.to_timestamp(first + (number * self.every_days).days()).unwrap());
        let end = self.until_days.map_or(taken.len() as i64, |days| 24 * days);
        for start in starts.map(|time| time.duration_since(hour(0)).as_hours()).take_while(|start| *start < end) {
            taken.iter_mut().skip(start as usize).take(self.hours as usize).for_each(|it| *it = true);
        }
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn a10_a_request_is_refused_or_booked_in_full_at_the_earliest_start(
        racks in prop::collection::vec(0..3_usize, 2..6),
        windows in prop::collection::vec(window(), 1..6),
        zone in prop::sample::select(&["UTC", "America/Chicago", "Europe/Berlin"][..]),
        requests in prop::collection::vec((1..6_usize, 1..150_usize, 0..3), 1..4),
    ) {
        let node = |(number, rack)| format!("concept n{number} : Node {{ cpus = 1, rack = {rack} }}\n");
        let settings = format!("zone = '{zone}'\n{}", windows.iter().map(Window::toml).collect::<String>());
        let broker = configured(&racks.iter().enumerate().map(node).collect::<String>(), &settings);
        let mut taken = vec![vec![false; HORIZON_HOURS + 150]; racks.len()];
        for (hours, rack) in taken.iter_mut().zip(&racks) {
            windows.iter().filter(|it| it.rack == *rack).for_each(|it| it.close(&TimeZone::get(zone).unwrap(), hours));
        }
        for (count, length, form) in requests {
            let count = count.min(racks.len());
            let is_free = |hours: &[bool], start: usize| !hours[start..start + length].contains(&true);
            let earliest = (0..=HORIZON_HOURS).find(|start| taken.iter().filter(|it| is_free(it, *start)).count() >= count);
            let outcome = broker.book(&booking("Node", &format!("{length}h"), |request| match form {
                0 => request.nodes = Some(count),
                1 => request.with = vec!["Node".to_owned(); count - 1],
                _ => request.total = Some(format!("cpus >= {count}")),
            }));
            let Some(start) = earliest else {
                prop_assert_eq!(refusal(outcome), Code::NoSlot);
                continue;
            };
            let booked = outcome.unwrap();
            prop_assert_eq!((booked.start, booked.end), (hour(start as i64), hour((start + length) as i64)));
            prop_assert_eq!(booked.allocations.len(), count);
            for allocation in booked.allocations {
                let hours = &mut taken[allocation.node[1..].parse::<usize>().unwrap()];
                prop_assert!(is_free(hours, start));
                hours[start..start + length].fill(true);
            }
        }
    }
}
