//! What seldom changes about a cluster: its version, its general settings, and the layout of its nodes.

use std::collections::BTreeMap;

use super::commands::slurm;
use crate::base::diagnostic::Result;
use crate::knowledge::import::{gpus_in_gres, hostlist};
use crate::planning::clusters::GpuType;

#[derive(Default)]
pub struct Setup {
    /// The year and the month of the release.
    pub version: (u32, u32),
    /// The login that Slurm runs under, which may do anything to the cluster.
    pub operator: String,
    pub counts_memory: bool,
    /// Whether every job takes its nodes whole.
    pub is_exclusive: bool,
    /// For how many minutes a job may run past its limit, unless its partition says otherwise.
    pub overtime: i64,
    /// The limits on memory in MiB, for the partitions that set none.
    pub max_memory: Option<u64>,
    pub max_memory_per_cpu: Option<u64>,
    pub gpu_types: BTreeMap<String, Vec<GpuType>>,
    /// The nodes whose CPUs are whole cores, each with the threads of a core. A job's CPU ids there count threads.
    pub uncounted_threads: BTreeMap<String, u64>,
}

/// Reads an `OverTimeLimit`, in minutes. No limit counts as a year, as it does for Slurm.
pub fn overtime(text: &str) -> Option<i64> {
    if text == "UNLIMITED" { Some(365 * 24 * 60) } else { text.split(' ').next()?.parse().ok() }
}

impl Setup {
    pub fn read() -> Result<Self> {
        let mut setup = Self::of_configuration(&slurm(["scontrol", "show", "config"])?);
        for line in slurm(["sinfo", "--all", "--noheader", "--exact", "--format=%N|%c|%z|%G"])?.lines() {
            setup.add_nodes(line);
        }
        Ok(setup)
    }

    fn of_configuration(text: &str) -> Self {
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        let settings: BTreeMap<_, _> = pairs.map(|(name, value)| (name.trim(), value.trim())).collect();
        let setting = |name: &str| settings.get(name).copied().unwrap_or_default();
        let number = |name: &str| setting(name).split(' ').next()?.parse::<u64>().ok().filter(|number| *number > 0);
        let mut version = setting("SLURM_VERSION").split('.').map(|part| part.parse().unwrap_or(0));
        Self {
            version: (version.next().unwrap_or(0), version.next().unwrap_or(0)),
            operator: setting("SlurmUser").split('(').next().unwrap_or_default().to_owned(),
            counts_memory: setting("SelectTypeParameters").to_uppercase().contains("MEMORY"),
            is_exclusive: setting("SelectType").ends_with("linear"),
            overtime: overtime(setting("OverTimeLimit")).unwrap_or(0),
            max_memory: number("MaxMemPerNode"),
            max_memory_per_cpu: number("MaxMemPerCPU"),
            ..Self::default()
        }
    }

    /// Takes in a line of `sinfo`: some nodes, their CPUs, their sockets, cores and threads, and their resources.
    fn add_nodes(&mut self, line: &str) {
        let [nodes, cpus, layout, resources] = line.split('|').collect::<Vec<_>>()[..] else { return };
        let gpu_types: Vec<_> = gpus_in_gres(resources).into_iter().map(|(gpu_type, _)| gpu_type).collect();
        let threads = match layout.split(':').flat_map(str::parse).collect::<Vec<u64>>()[..] {
            [sockets, cores, threads] if threads > 1 && cpus.parse() == Ok(sockets * cores) => Some(threads),
            _ => None,
        };
        for node in hostlist::expand(nodes).unwrap_or_default() {
            self.uncounted_threads.extend(threads.map(|threads| (node.clone(), threads)));
            if !gpu_types.is_empty() {
                self.gpu_types.insert(node, gpu_types.clone());
            }
        }
    }
}
