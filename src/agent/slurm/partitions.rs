//! Reads Slurm's partitions with their limits.

use std::cmp::Reverse;

use super::commands::{Fields, slurm};
use super::setup::{Setup, overtime};
use crate::base::diagnostic::Result;
use crate::knowledge::import::hostlist;
use crate::planning::clusters::Partition;

#[derive(PartialEq)]
pub struct SlurmPartition {
    pub limits: Partition,
    pub nodes: Vec<String>,
    /// The groups that may use it. There are none if all may.
    pub groups: Vec<String>,
    /// For how many minutes a job may run past its limit.
    pub overtime: i64,
    is_default: bool,
    is_preemptible: bool,
}

/// The partitions, best first. One that all may use and whose jobs are left alone comes before the default.
pub fn read(setup: &Setup) -> Result<Vec<SlurmPartition>> {
    let listing = slurm(["scontrol", "--all", "--oneliner", "show", "partition"])?;
    let lines = listing.lines().filter(|line| line.starts_with("PartitionName="));
    let mut partitions: Vec<_> = lines.map(|line| partition(&Fields::of(line), setup)).collect();
    partitions.sort_by_key(|SlurmPartition { limits, is_default, is_preemptible, .. }| {
        (limits.is_restricted, *is_preemptible, !is_default, Reverse(limits.longest.unwrap_or(i64::MAX)))
    });
    Ok(partitions)
}

fn partition(fields: &Fields<'_>, setup: &Setup) -> SlurmPartition {
    let allowed = |name: &str| Some(fields.get(name)).filter(|list| !["", "ALL"].contains(list));
    let closed = match fields.get("State") {
        "UP" if fields.get("RootOnly") == "YES" => Some("for root only".to_owned()),
        "UP" => None,
        "DRAIN" => Some("draining".to_owned()),
        state => Some(state.to_lowercase()),
    };
    let [own_memory, own_memory_per_cpu] =
        ["MaxMemPerNode", "MaxMemPerCPU"].map(|name| fields.number::<u64>(name).filter(|size| *size > 0));
    let sets_memory = own_memory.or(own_memory_per_cpu).is_some();
    let in_bytes =
        |own: Option<u64>, general: Option<u64>| if sets_memory { own } else { general }.map(|size| size << 20);
    let limits = Partition {
        name: fields.get("PartitionName").to_owned(),
        closed,
        is_restricted: allowed("AllowGroups").or(allowed("AllowAccounts")).is_some(),
        is_exclusive: setup.is_exclusive
            || fields.get("OverSubscribe") == "EXCLUSIVE"
            || fields.get("Exclusive") == "NODE",
        is_for_one_user: fields.get("ExclusiveUser") == "YES" || fields.get("Exclusive") == "USER",
        longest: seconds(fields.get("MaxTime")),
        min_nodes: fields.number("MinNodes").unwrap_or(0),
        max_nodes: fields.number("MaxNodes"),
        max_cpus: fields.number("MaxCPUsPerNode"),
        max_memory: in_bytes(own_memory, setup.max_memory),
        max_memory_per_cpu: in_bytes(own_memory_per_cpu, setup.max_memory_per_cpu),
    };
    SlurmPartition {
        limits,
        nodes: hostlist::expand(fields.get("Nodes")).unwrap_or_default(),
        groups: allowed("AllowGroups").iter().flat_map(|list| list.split(',')).map(str::to_owned).collect(),
        overtime: overtime(fields.get("OverTimeLimit")).unwrap_or(setup.overtime),
        is_default: fields.get("Default") == "YES",
        is_preemptible: !["", "OFF"].contains(&fields.get("PreemptMode")),
    }
}

/// Reads a length that is written as `[DAYS-]HH:MM:SS`.
fn seconds(length: &str) -> Option<i64> {
    let parts = length.rsplit([':', '-']).zip([1, 60, 3_600, 86_400]);
    parts.map(|(part, unit)| Some(part.parse::<i64>().ok()? * unit)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partitions_own_limit_on_memory_replaces_the_clusters() {
        let setup = Setup { max_memory_per_cpu: Some(2_048), ..Setup::default() };
        let limits = |line| partition(&Fields::of(line), &setup).limits;
        let own = limits("PartitionName=big State=UP MaxTime=2-12:00:00 MaxMemPerNode=1024");
        assert_eq!((own.longest, own.max_memory, own.max_memory_per_cpu), (Some(216_000), Some(1 << 30), None));
        let general = limits("PartitionName=all State=UP MaxTime=UNLIMITED MaxMemPerNode=UNLIMITED");
        assert_eq!((general.longest, general.max_memory, general.max_memory_per_cpu), (None, None, Some(2 << 30)));
    }
}
