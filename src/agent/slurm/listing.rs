//! Reads Slurm's reservations.

use std::collections::BTreeMap;

use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::commands::{Fields, slurm, time};
use crate::api::enforcement::{OutsideReservation, Share};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::hostlist;

/// How many days ahead the occurrences of a repeating reservation are listed.
const HORIZON: i64 = 56;

/// A reservation as Slurm lists it.
#[derive(Clone, Debug, PartialEq)]
pub struct Existing {
    pub name: String,
    pub start: Timestamp,
    pub end: Timestamp,
    pub nodes: BTreeMap<String, Share>,
    /// The cores on all its nodes together.
    pub cores: u64,
    pub users: String,
    pub flags: Vec<String>,
}

pub fn reservations() -> Result<Vec<Existing>> {
    let listing = slurm(["scontrol", "--oneliner", "show", "reservation"])?;
    let unreadable =
        |line| Error::new(Code::Io, format!("`scontrol` printed a reservation that cannot be read: {line}"));
    let lines = listing.lines().filter(|line| line.starts_with("ReservationName="));
    lines.map(|line| reservation(line).ok_or_else(|| unreadable(line))).collect()
}

fn reservation(line: &str) -> Option<Existing> {
    let fields = Fields::of(line);
    let field = |name: &str| fields.get(name);
    let mut nodes: BTreeMap<_, _> =
        hostlist::expand(field("Nodes")).ok()?.into_iter().map(|node| (node, Share::Whole)).collect();
    for pair in fields.0.windows(2) {
        if let [("NodeName", node), ("CoreIDs", ids)] = pair {
            nodes.insert((*node).to_owned(), Share::Cores(hostlist::numbers(ids).ok()?.len() as u32));
        }
    }
    Some(Existing {
        name: line.strip_prefix("ReservationName=")?.split_once(" StartTime=")?.0.to_owned(),
        start: time(field("StartTime"))?,
        end: time(field("EndTime"))?,
        nodes,
        cores: fields.number("CoreCnt").unwrap_or(0),
        users: field("Users").to_owned(),
        flags: field("Flags").split(',').map(str::to_owned).collect(),
    })
}

impl Existing {
    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|it| it == flag)
    }

    pub fn as_outside(&self) -> OutsideReservation {
        let times = self.occurrences(&TimeZone::system());
        OutsideReservation { name: self.name.clone(), times, nodes: self.nodes.clone() }
    }

    /// The start and end of each occurrence within the horizon. Slurm lists only the next occurrence of a repeating
    /// reservation.
    fn occurrences(&self, zone: &TimeZone) -> Vec<(Timestamp, Timestamp)> {
        let first = zone.to_datetime(self.start);
        let length = self.end.duration_since(self.start);
        let repeats = ["HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY"].iter().any(|flag| self.has_flag(flag));
        let later = (1..=HORIZON * 24).take_while(|_| repeats).filter_map(|hours| {
            let start = first.checked_add(hours.hours()).ok()?;
            let is_day = hours % 24 == 0;
            let is_weekend = matches!(start.weekday(), Weekday::Saturday | Weekday::Sunday);
            let rules = [
                ("HOURLY", hours <= 7 * 24),
                ("DAILY", is_day),
                ("WEEKDAY", is_day && !is_weekend),
                ("WEEKEND", is_day && is_weekend),
                ("WEEKLY", hours % (7 * 24) == 0),
            ];
            zone.to_timestamp(start).ok().filter(|_| rules.iter().any(|(flag, is_due)| *is_due && self.has_flag(flag)))
        });
        [self.start]
            .into_iter()
            .chain(later)
            .filter_map(|start| Some((start, start.checked_add(length).ok()?)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_that_repeats_keeps_its_local_time_across_a_clock_change() {
        let line = "ReservationName=night work StartTime=1805958000 EndTime=1805961600 Nodes=n[1-2] Flags=WEEKDAY,SPEC_NODES   \
                    NodeName=n2 CoreIDs=0-3,8 Users=(null)";
        let existing = reservation(line).unwrap();
        assert_eq!(
            (&*existing.name, existing.nodes["n1"], existing.nodes["n2"]),
            ("night work", Share::Whole, Share::Cores(5))
        );
        let starts = existing
            .occurrences(&TimeZone::get("Europe/Paris").unwrap())
            .into_iter()
            .map(|(start, _)| start.to_string());
        assert_eq!(
            starts.take(3).collect::<Vec<_>>(),
            ["2027-03-25T07:00:00Z", "2027-03-26T07:00:00Z", "2027-03-29T06:00:00Z"]
        );
    }
}
