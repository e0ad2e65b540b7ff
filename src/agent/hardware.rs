//! Probes this machine's hardware and operating system.

use sysinfo::{CpuRefreshKind, Disks, MemoryRefreshKind, RefreshKind, System};

use super::gpus::{GpuWatch, Outcome, can_find_all_gpus};
use super::libraries;
use crate::knowledge::import::local::{FileSystem, Report};

/// Describes this machine, with its GPUs.
pub fn probe() -> Report {
    with_gpus(probe_without_gpus(&[]), &GpuWatch::new().read(std::time::Duration::ZERO))
}

/// Puts what a probe of the GPUs has found into a description.
pub fn with_gpus(machine: Report, outcome: &Outcome) -> Report {
    let gpus: Vec<_> = outcome.as_ref().map(|reading| reading.gpus.clone()).unwrap_or_default();
    let may_have_other_gpus = gpus.is_empty() && !can_find_all_gpus();
    Report { gpus, gpu_fault: outcome.as_ref().err().cloned(), may_have_other_gpus, ..machine }
}

/// Describes this machine, apart from its GPUs. `more_libraries` are looked for besides the usual ones. CPUs and memory are those that this
/// process may use, so a container reports its share.
pub fn probe_without_gpus(more_libraries: &[String]) -> Report {
    let wanted =
        RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()).with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted);
    let cpu = system.cpus().first();
    let disks = Disks::new_with_refreshed_list();
    let file_systems = disks.iter().filter(|disk| disk.mount_point().is_dir()).map(|disk| FileSystem {
        kind: disk.file_system().to_string_lossy().into_owned(),
        mount_point: disk.mount_point().display().to_string(),
        capacity: disk.total_space(),
    });
    let limit = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    Report {
        name: host_name(),
        cpus: std::thread::available_parallelism().ok().map(usize::from),
        cores: System::physical_core_count(),
        threads: Some(system.cpus().len()),
        memory: Some(system.total_memory().min(limit)),
        architecture: System::cpu_arch(),
        cpu_vendor: cpu.map(|cpu| cpu.vendor_id().to_owned()),
        cpu_model: cpu.map(|cpu| cpu.brand().to_owned()),
        clock: rated_clock(),
        system: std::env::consts::OS.to_owned(),
        distribution: System::distribution_id(),
        system_version: System::os_version(),
        kernel: System::kernel_version(),

        file_systems: file_systems.collect(),
        libraries: libraries::installed(more_libraries),
        ..Report::default()
    }
}

pub fn host_name() -> String {
    System::host_name().unwrap_or_else(|| "localhost".to_owned())
}

/// The CPU's rated frequency in hertz. The current frequency is not used, as it would make every import differ from the
/// last.
fn rated_clock() -> Option<u64> {
    let read = |file| std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cpufreq/{file}")).ok();
    let kilohertz = ["base_frequency", "cpuinfo_max_freq"].into_iter().find_map(read)?;
    kilohertz.trim().parse::<u64>().ok().map(|rate| rate * 1000)
}
