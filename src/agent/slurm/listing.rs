//! Reads Slurm's reservations and running jobs, from the text output that every version of Slurm has.

use std::collections::BTreeMap;

use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::cluster::{Cluster, slurm};
use crate::api::agents::{OutsideReservation, Share};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::hostlist;

/// How many days ahead the occurrences of a repeating reservation are listed.
const HORIZON: i64 = 56;

/// A reservation as Slurm lists it.
#[derive(Debug, PartialEq)]
pub struct Existing {
    pub name: String,
    pub start: Timestamp,
    pub end: Timestamp,
    pub nodes: BTreeMap<String, Share>,
    pub users: String,
    pub flags: Vec<String>,
}

fn time(seconds: &str) -> Option<Timestamp> {
    Timestamp::from_second(seconds.parse().ok()?).ok()
}

pub fn reservations() -> Result<Vec<Existing>> {
    let listing = slurm(["scontrol", "--oneliner", "show", "reservation"])?;
    let unreadable =
        |line| Error::new(Code::Io, format!("`scontrol` printed a reservation that cannot be read: {line}"));
    let lines = listing.lines().filter(|line| line.starts_with("ReservationName="));
    lines.map(|line| reservation(line).ok_or_else(|| unreadable(line))).collect()
}

fn reservation(line: &str) -> Option<Existing> {
    let fields: Vec<_> =
        line.split_whitespace().filter_map(|field| field.split_once('=')).filter(|it| it.1 != "(null)").collect();
    let field = |name: &str| fields.iter().find(|(key, _)| *key == name).map_or("", |(_, value)| value);
    let mut nodes: BTreeMap<_, _> =
        hostlist::expand(field("Nodes")).ok()?.into_iter().map(|node| (node, Share::Whole)).collect();
    for pair in fields.windows(2) {
        if let [("NodeName", node), ("CoreIDs", ids)] = pair {
            nodes.insert((*node).to_owned(), Share::Cores(hostlist::expand(&format!("[{ids}]")).ok()?.len() as u32));
        }
    }
    Some(Existing {
        name: line.strip_prefix("ReservationName=")?.split_once(" StartTime=")?.0.to_owned(),
        start: time(field("StartTime"))?,
        end: time(field("EndTime"))?,
        nodes,
        users: field("Users").to_owned(),
        flags: field("Flags").split(',').map(str::to_owned).collect(),
    })
}

impl Existing {
    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|it| it == flag)
    }

    /// The start and end of each occurrence within the horizon. Slurm lists only the next occurrence of a repeating
    /// reservation.
    fn occurrences(&self, zone: &TimeZone) -> Vec<(Timestamp, Timestamp)> {
        let first = zone.to_datetime(self.start);
        let length = self.end.duration_since(self.start);
        let later = (1..=HORIZON * 24).filter_map(|hours| {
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

impl Cluster<'_> {
    /// Lists what occupies nodes outside the broker's control: other people's reservations, and jobs that run in no
    /// reservation, until their time limits. Slurm would refuse to reserve over either.
    pub fn outside(self, existing: &[Existing]) -> Result<Vec<OutsideReservation>> {
        // A floating reservation stays a fixed time ahead of the clock, so it never starts.
        let others = existing.iter().filter(|it| self.own(&it.name).is_none() && !it.has_flag("TIME_FLOAT"));
        let zone = TimeZone::system();
        let others = others.map(|it| OutsideReservation {
            name: it.name.clone(),
            times: it.occurrences(&zone),
            nodes: it.nodes.clone(),
        });
        let jobs = if self.settings.count_jobs {
            slurm(["squeue", "--all", "--noheader", "--states=running", "--sort=i", "--format=%i|%S|%e|%C|%N|%v"])?
        } else {
            String::new()
        };
        Ok(others.chain(jobs.lines().filter_map(job)).collect())
    }
}

/// Parses a line of `squeue`, unless the job runs in a reservation. The job's CPUs are taken to be spread evenly over
/// its nodes. A job with no time limit counts for a year, as it does for Slurm.
fn job(line: &str) -> Option<OutsideReservation> {
    let [id, start, end, cpus, nodes, "(null)" | ""] = line.split('|').collect::<Vec<_>>()[..] else { return None };
    let start = time(start)?;
    let nodes = hostlist::expand(nodes).ok()?;
    let share = Share::Cpus(cpus.parse::<u32>().ok()?.div_ceil(nodes.len().max(1) as u32));
    let end = time(end).or_else(|| start.checked_add((365 * 24).hours()).ok())?;
    Some(OutsideReservation {
        name: format!("job {id}"),
        times: vec![(start, end)],
        nodes: nodes.into_iter().map(|it| (it, share)).collect(),
    })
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
