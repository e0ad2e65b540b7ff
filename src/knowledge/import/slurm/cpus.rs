//! Works out how many of a node's CPUs Slurm hands out to jobs.

use std::collections::HashSet;

use super::Node;

/// The CPUs that jobs can get, which are all but those reserved for the system.
pub fn for_jobs(node: &Node, messages: &mut Vec<String>) -> Option<f64> {
    if node.cores_kept_per_gpu.is_some_and(|cores| cores > 0.0) {
        messages
            .push("`RestrictedCoresPerGPU` is not used, so a job with no GPU may get fewer CPUs than stated".into());
    }
    let tracked = node.tracked().find(|(name, _)| *name == "cpu").and_then(|(_, count)| count.parse::<f64>().ok());
    let effective = node.effective_cpus.filter(|cpus| *cpus > 0.0);
    let total = node.cpus.or(node.threads());
    let reserved_cores = node.reserved_cores.filter(|cores| *cores > 0.0);
    if reserved_cores.is_none() && node.reserved_cpus.is_none() {
        return tracked.or(effective).or(total);
    }
    // The effective count already leaves out the reserved CPUs. In older versions there is none, and the tracked count
    // may still include them.
    if effective.is_some() {
        return effective;
    }
    let total = total.or(tracked)?;
    // A site may count each core as one CPU, however many threads it has.
    let per_core = node.cores().map(|cores| (total / cores).floor()).or(node.threads_per_core).unwrap_or(1.0).max(1.0);
    let Some(cores) = reserved_cores.or_else(|| cores_of(node.reserved_cpus.as_deref()?, per_core)) else {
        messages.push("`CpuSpecList` is not understood, so the number of CPUs is unknown".into());
        return None;
    };
    let unreserved = (total - cores * per_core).max(0.0);
    Some(tracked.map_or(unreserved, |tracked| tracked.min(unreserved)))
}

/// Counts the cores that a list of CPUs, such as `0-2,8`, touches. Slurm numbers the CPUs core by core, and reserves a
/// whole core if one of its CPUs is listed.
fn cores_of(list: &str, cpus_per_core: f64) -> Option<f64> {
    let mut cores = HashSet::new();
    for range in list.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let cpus = first.trim().parse::<u16>().ok()?..=last.trim().parse().ok()?;
        cores.extend(cpus.map(|cpu| cpu / cpus_per_core as u16));
    }
    Some(cores.len() as f64)
}
