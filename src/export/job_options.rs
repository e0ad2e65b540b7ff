//! Writes a job's shape in the words of its batch system's commands.

use crate::base::shell::typed;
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
    let options: Vec<_> = job_options(job, minutes).iter().map(|word| typed(word)).collect();
    format!("{program} {}", options.join(" "))
}

/// The words of the command that runs a program as such a job, and waits for it.
pub fn job_launcher(job: &JobShape, minutes: i64) -> Vec<String> {
    let program = match job.system {
        SystemKind::Slurm => "srun",
    };
    [vec![program.to_owned()], job_options(job, minutes)].concat()
}

/// The environment variables that send a user's own jobs to the job's reservation, partition and account.
pub fn job_variables(job: &JobShape) -> Vec<(String, String)> {
    let prefixes = match job.system {
        SystemKind::Slurm => ["SBATCH", "SALLOC", "SLURM"],
    };
    let values = [
        ("RESERVATION", Some(&job.reservation)),
        ("PARTITION", Some(&job.partition)),
        ("ACCOUNT", job.account.as_ref()),
    ];
    let each =
        |prefix| values.into_iter().filter_map(move |(name, value)| Some((format!("{prefix}_{name}"), value?.clone())));
    prefixes.into_iter().flat_map(each).collect()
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
