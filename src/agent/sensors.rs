//! Measures this machine's load and free resources. Figures are rounded, so that most reports change few facts.

use std::collections::BTreeMap;

use sysinfo::{Disks, MINIMUM_CPU_UPDATE_INTERVAL, System};

use super::gpus;
use crate::knowledge::import::local::Report;

pub struct Sensors {
    system: System,
    read_at: std::time::Instant,
}

impl Sensors {
    pub fn new() -> Self {
        let mut system = System::new();
        system.refresh_cpu_usage();
        Self { system, read_at: std::time::Instant::now() }
    }

    /// Returns the live properties by name, and the average number of CPUs in use since the last reading.
    pub fn read(&mut self, machine: &Report, gpus: &gpus::Outcome) -> (BTreeMap<String, f64>, f64) {
        std::thread::sleep(MINIMUM_CPU_UPDATE_INTERVAL.saturating_sub(self.read_at.elapsed()));
        self.system.refresh_cpu_usage();
        self.system.refresh_memory();
        self.read_at = std::time::Instant::now();

        let cpus = machine.cpus.unwrap_or(1) as f64;
        let busy = (f64::from(self.system.global_cpu_usage()) / 100.0).clamp(0.0, 1.0) * cpus;
        let memory = self.system.available_memory().min(machine.memory.unwrap_or(u64::MAX));
        let disks = Disks::new_with_refreshed_list();
        let scratch = std::env::temp_dir();
        let disk = disks.iter().filter(|it| scratch.starts_with(it.mount_point())).max_by_key(|it| it.mount_point());
        let free_gpus = gpus.as_ref().map_or(Some(0), |it| (!it.gpus.is_empty()).then(|| gpus::count_idle(it)));
        let values = [
            ("freeCPUs", Some((cpus - busy).round())),
            ("freeMemory", Some(coarse(memory))),
            ("freeDisk", disk.map(|it| coarse(it.available_space()))),
            ("freeGPUs", free_gpus.map(|count| count as f64)),
            ("load", Some((System::load_average().one * 100.0).round() / 100.0)),
            ("uptime", Some(coarse(System::uptime()))),
        ];
        (values.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect(), busy)
    }
}

/// Keeps the eight most significant bits of `amount`, which rounds it down by less than one per cent.
pub fn coarse(amount: u64) -> f64 {
    let dropped = (u64::BITS - amount.leading_zeros()).saturating_sub(8);
    (amount >> dropped << dropped) as f64
}
