//! One reservation in Slurm's terms: creating it, changing it, and telling whether Slurm has it.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::commands::{slurm, time_argument};
use super::listing::Existing;
use crate::api::enforcement::{MaintenanceReservation, Reservation, Share};
use crate::base::diagnostic::Result;
use crate::planning::booking::Extent;

/// From this release on, `CoreCnt` is one number for all nodes, which Slurm spreads as it likes.
const NO_CORE_LISTS: (u32, u32) = (23, 11);

#[derive(Clone, PartialEq)]
pub struct Wanted {
    pub name: String,
    /// The logins that may use the reservation, with commas between.
    pub logins: String,
    pub start: Timestamp,
    pub end: Timestamp,
    /// The nodes, in the order in which Slurm reads a list of core counts.
    pub nodes: Vec<String>,
    /// The cores of each node, unless the nodes are reserved whole.
    cores: Option<Vec<u64>>,
    flags: Vec<&'static str>,
    has_core_lists: bool,
}

pub fn delete(name: &str) -> Result<()> {
    slurm(["scontrol", "delete", &format!("ReservationName={name}")]).map(drop)
}

impl Wanted {
    /// Whole nodes are reserved whatever runs on them. The broker judges whether those jobs leave the booking room, and
    /// no further job gets in meanwhile. `OVERLAP` lets bookings share a node. It also lets an operator reserve over
    /// them, so a booking of whole nodes goes without it.
    pub fn of_booking(reservation: &Reservation, prefix: &str, logins: &[String], version: (u32, u32)) -> Self {
        let mut nodes: Vec<_> = reservation.cores.keys().cloned().collect();
        nodes.sort_by_key(|name| {
            (name.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned(), name.len(), name.clone())
        });
        let has_core_lists = version < NO_CORE_LISTS;
        let most = reservation.cores.values().copied().max().unwrap_or(1);
        let cores = nodes.iter().map(|node| if has_core_lists { reservation.cores[node] } else { most }).collect();
        let (cores, mut flags) = match reservation.extent {
            Extent::Nodes => (None, vec!["IGNORE_JOBS"]),
            Extent::SharedNodes => (None, vec!["IGNORE_JOBS", "OVERLAP"]),
            Extent::Cores => (Some(cores), Vec::new()),
        };
        flags.extend(reservation.is_flexible.then_some("FLEX"));
        let name = format!("{prefix}{}", reservation.name);
        Self {
            name,
            logins: logins.join(","),
            start: reservation.start,
            end: reservation.end,
            nodes,
            cores,
            flags,
            has_core_lists,
        }
    }

    pub fn of_maintenance(
        MaintenanceReservation { name, start, end, nodes }: &MaintenanceReservation,
        prefix: &str,
    ) -> Self {
        Self {
            name: format!("{prefix}{name}"),
            logins: "root".to_owned(),
            start: *start,
            end: *end,
            nodes: nodes.clone(),
            cores: None,
            flags: vec!["MAINT", "IGNORE_JOBS"],
            has_core_lists: false,
        }
    }

    /// Whether Slurm would make this reservation even over someone else's.
    pub fn may_overlap(&self) -> bool {
        self.flags.contains(&"OVERLAP")
    }

    /// Whether the existing reservation keeps at least what is wanted.
    pub fn is_kept_by(&self, existing: &Existing) -> bool {
        self.has_start(existing) && self.has_room(existing) && self.changes(existing).is_empty()
    }

    fn has_start(&self, existing: &Existing) -> bool {
        existing.start == self.start || existing.start.max(self.start) <= Timestamp::now()
    }

    fn has_room(&self, existing: &Existing) -> bool {
        let has_node = |(at, node): (usize, &String)| match (existing.nodes.get(node), &self.cores) {
            (Some(Share::Cores(own)), Some(cores)) => u64::from(*own) >= cores[at],
            (share, _) => share == Some(&Share::Whole),
        };
        self.nodes.iter().enumerate().all(has_node) && existing.cores >= self.cores.iter().flatten().sum()
    }

    /// The changes that Slurm can make in place: to the end and the users of any reservation, and to the nodes and the
    /// flags of one that has whole nodes.
    fn changes(&self, existing: &Existing) -> Vec<String> {
        let is_whole = self.cores.is_none() && is_whole(&existing.nodes);
        let has_nodes = existing.nodes.len() == self.nodes.len() && self.has_room(existing);
        let changes = [
            (existing.end != self.end).then(|| format!("EndTime={}", time_argument(self.end))),
            (existing.users != self.logins).then(|| format!("Users={}", self.logins)),
            (is_whole && !has_nodes).then(|| format!("Nodes={}", self.nodes.join(","))),
            (is_whole && self.may_overlap() && !existing.has_flag("OVERLAP")).then(|| "Flags=OVERLAP".to_owned()),
        ];
        changes.into_iter().flatten().collect()
    }

    /// Brings the existing reservation into line and returns true, or deletes it and returns false if it has to be
    /// created anew.
    pub fn adjust(&self, existing: &Existing) -> Result<bool> {
        let has_shape = match &self.cores {
            None => is_whole(&existing.nodes),
            Some(cores) => self.has_room(existing) && existing.cores == cores.iter().sum::<u64>(),
        };
        if !has_shape || !self.has_start(existing) {
            match delete(&self.name) {
                Ok(()) => return Ok(false),
                // Slurm deletes no reservation that has jobs. One that is merely too large still keeps the booking.
                Err(_) if self.has_start(existing) && self.has_room(existing) => {}
                Err(error) => return Err(error),
            }
        }
        let changes = self.changes(existing);
        if !changes.is_empty() {
            let name = format!("ReservationName={}", self.name);
            slurm(["scontrol", "update", &name].into_iter().chain(changes.iter().map(String::as_str)))?;
        }
        Ok(true)
    }

    pub fn create(&self) -> Result<()> {
        let mut fields = vec![
            format!("ReservationName={}", self.name),
            format!("StartTime={}", time_argument(self.start)),
            format!("EndTime={}", time_argument(self.end)),
            format!("Nodes={}", self.nodes.join(",")),
            format!("Users={}", self.logins),
        ];
        fields.extend(self.cores.as_ref().map(|cores| match &cores[..] {
            // In a reservation, Slurm takes this number of `cpu` to mean cores.
            [each, _, ..] if !self.has_core_lists => format!("TRESPerNode=cpu={each}"),
            _ => format!("CoreCnt={}", Vec::from_iter(cores.iter().map(u64::to_string)).join(",")),
        }));
        if !self.flags.is_empty() {
            fields.push(format!("Flags={}", self.flags.join(",")));
        }
        slurm(["scontrol", "create", "reservation"].into_iter().chain(fields.iter().map(String::as_str))).map(drop)
    }
}

fn is_whole(nodes: &BTreeMap<String, Share>) -> bool {
    nodes.values().all(|share| *share == Share::Whole)
}
