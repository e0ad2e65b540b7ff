//! Writes a job's shape in the words of its batch system's commands.

use crate::base::shell::quoted;
use crate::planning::booking::JobShape;
use crate::planning::clusters::SystemKind;

/// The options with which a job of this shape is submitted, with a time limit of `minutes`.
pub fn job_options(job: &JobShape, minutes: i64) -> Vec<String> {
    match job.system {
        SystemKind::Slurm => slurm_options(job, minutes),
    }
}

/// The line of shell that a user types to submit a script of their own as such a job.
pub fn submit_line(job: &JobShape, minutes: i64) -> String {
    let program = match job.system {
        SystemKind::Slurm => "sbatch",
    };
    let is_plain = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=:,./+@".contains(c));
    let as_typed = |word: String| if is_plain(&word) { word } else { quoted(&word) };
    let options: Vec<_> = job_options(job, minutes).into_iter().map(as_typed).collect();
    format!("{program} {}", options.join(" "))
}

fn slurm_options(job: &JobShape, minutes: i64) -> Vec<String> {
    let mut options = vec![format!("--reservation={}", job.reservation), format!("--partition={}", job.partition)];
    options.extend(job.account.iter().map(|account| format!("--account={account}")));
    options.push(format!("--nodelist={}", job.nodes.join(",")));
    options.push(format!("--nodes={}", job.nodes.len()));
    options.push("--ntasks-per-node=1".to_owned());
    options.push(format!("--cpus-per-task={}", job.cpus));
    // Slurm reads a memory of 0 as all that the node has.
    let mebibytes = job.memory >> 20;
    if mebibytes > 0 {
        options.push(format!("--mem={mebibytes}M"));
    }
    let gpus = job.gpus.iter().map(|(gpu_type, count)| match gpu_type {
        Some(name) => format!("gpu:{name}:{count}"),
        None => format!("gpu:{count}"),
    });
    options.extend(gpus.reduce(|a, b| format!("{a},{b}")).map(|list| format!("--gres={list}")));
    options.push(format!("--time={minutes}"));
    options
}
