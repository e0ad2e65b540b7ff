//! Tasks as Slurm jobs. A job is found by its name, so an agent that restarts finds it again.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;

use jiff::Timestamp;

use super::cluster::{Cluster, slurm};
use crate::agent::logins::Logins;
use crate::agent::supervisor::{Executor, Instruction, outcome};
use crate::api::agents::{Task, TaskState};
use crate::base::diagnostic::Result;

pub struct Batch<'a> {
    pub(super) cluster: Cluster<'a>,
    /// The reservations that exist in Slurm, by the names that the broker gives them.
    pub(super) reserved: Vec<String>,
}

struct Job {
    id: String,
    state: String,
    /// The exit status, encoded as wait(2) gives it.
    status: i32,
    /// When Slurm would end the job, in seconds since the epoch.
    end: Option<i64>,
}

impl Cluster<'_> {
    fn job_name(self, task: &str) -> String {
        self.name_for(&format!("step-{task}"))
    }

    /// Cancels the jobs that an earlier agent submitted and that are no longer wanted.
    pub fn cancel_strays(self, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let names = slurm(["squeue", "--all", "--noheader", "--format=%j"])?;
        let strays = names
            .lines()
            .filter(|name| self.own(name).and_then(|it| it.strip_prefix("step-")).is_some_and(|id| !is_wanted(id)));
        strays.into_iter().try_for_each(|name| slurm(["scancel", &format!("--name={name}")]).map(drop))
    }

    /// Finds the job of each task, keyed by the task's id. Anyone can give a job any name, so a job counts only if it
    /// runs under the login of the task's user.
    fn jobs(self, tasks: &[&Task]) -> Result<BTreeMap<String, Job>> {
        let by_name: BTreeMap<_, _> = tasks.iter().map(|task| (self.job_name(&task.id), *task)).collect();
        let names = Vec::from_iter(by_name.keys().map(String::as_str));
        let mut jobs = BTreeMap::new();
        for names in names.chunks(500) {
            let format = "--Format=JobID:|,State:|,exit_code:|,EndTime:|,UserName:|,Name:|";
            for line in slurm([
                "squeue",
                "--all",
                "--noheader",
                "--states=all",
                format,
                &format!("--name={}", names.join(",")),
            ])?
            .lines()
            {
                let [id, state, status, end, login, name, ..] = line.split('|').map(str::trim).collect::<Vec<_>>()[..]
                else {
                    continue;
                };
                if let Some(task) =
                    by_name.get(name).filter(|it| self.config.login_of(&it.user).is_ok_and(|own| own.name() == login))
                {
                    let job = Job {
                        id: id.to_owned(),
                        state: state.to_owned(),
                        status: status.parse().unwrap_or(1 << 8),
                        end: end.parse().ok(),
                    };
                    jobs.insert(task.id.clone(), job);
                }
            }
        }
        Ok(jobs)
    }
}

/// When the task's earliest allocation ends, in seconds since the epoch.
fn end_of(task: &Task) -> i64 {
    task.allocations.iter().map(|it| it.end.as_second()).min().unwrap_or(0)
}

impl Executor for Batch<'_> {
    fn observe(&mut self, tasks: &[&Task]) -> Result<BTreeMap<String, TaskState>> {
        let mut jobs = self.cluster.jobs(tasks)?;
        let mut states = BTreeMap::new();
        for (task, job) in tasks.iter().filter_map(|task| Some((task, jobs.remove(&task.id)?))) {
            // The booking decides when the job ends, so Slurm's time limit is raised if it falls short, as after an
            // extension. That limit only matters while the agent is down.
            if let Some(short) =
                job.end.map(|end| end_of(task) - end).filter(|short| *short > 0 && job.state == "RUNNING")
            {
                _ = slurm([
                    "scontrol",
                    "update",
                    &format!("JobId={}", job.id),
                    &format!("TimeLimit=+{}", short / 60 + 1),
                ]);
            }
            let state = match &*job.state {
                "PENDING" | "CONFIGURING" | "REQUEUED" | "REQUEUE_HOLD" | "RESV_DEL_HOLD" => TaskState::Queued,
                "RUNNING" | "COMPLETING" | "RESIZING" | "SIGNALING" | "STAGE_OUT" | "STOPPED" => TaskState::Running,
                // An operator has suspended this job, so it is shown as running: it is not ours to resume.
                "SUSPENDED" if task.state == crate::api::StepState::Running && task.is_booked(Timestamp::now()) => {
                    TaskState::Running
                }
                "SUSPENDED" => TaskState::Suspended,
                "COMPLETED" => TaskState::Succeeded,
                "FAILED" if job.status != 0 => outcome(ExitStatusExt::from_raw(job.status)),
                "TIMEOUT" | "DEADLINE" => TaskState::Overran,
                other => TaskState::Failed(format!("Slurm's job {} ended as {other}", job.id)),
            };
            states.insert(task.id.clone(), state);
        }
        Ok(states)
    }

    fn start(&mut self, task: &Task) -> Result<bool> {
        let Some(own) = task.allocations.first().filter(|_| self.reserved.contains(&task.reservation)) else {
            return Ok(false);
        };
        let cluster = self.cluster;
        let nodes = Vec::from_iter(task.allocations.iter().map(|it| &*it.node));
        let least = |amount: fn(&crate::api::Allocation) -> u64| task.allocations.iter().map(amount).min().unwrap_or(0);
        // The time limit ends a little before the booking does. Slurm would not start a job whose limit ran into the
        // next reservation.
        let minutes = ((end_of(task) - Timestamp::now().as_second() - 30) / 60).max(1);
        let options = [
            Some(format!("--job-name={}", cluster.job_name(&task.id))),
            Some(format!("--reservation={}", cluster.name_for(&task.reservation))),
            Some(format!("--nodelist={}", nodes.join(","))),
            Some(format!("--nodes={}", nodes.len())),
            Some(format!("--time={minutes}")),
            Some(format!("--cpus-per-task={}", least(|it| it.cpus).max(1))),
            Some(least(|it| it.memory >> 20))
                .filter(|it| *it > 0)
                .map(|size| format!("--mem={}", if own.exclusive { 0 } else { size })),
            Some(least(|it| it.gpus.len() as u64)).filter(|it| *it > 0).map(|count| format!("--gres=gpu:{count}")),
            cluster.config.login_of(&task.user)?.account().map(|account| format!("--account={account}")),
        ];
        let fixed = ["sbatch", "--ntasks-per-node=1", "--no-requeue", "--chdir=/", "--output=/dev/null"];
        let words: Vec<_> = fixed.into_iter().chain(options.iter().flatten().map(String::as_str)).collect();
        Logins::Mapped(cluster.config)
            .call(&task.user, &words)?
            .reading(format!("#!/bin/sh\n{}", task.script))
            .output()
            .map(|_| true)
    }

    fn order(&mut self, task: &Task, order: Instruction) -> Result<()> {
        let verb = match order {
            Instruction::Stop => {
                return slurm(["scancel", &format!("--name={}", self.cluster.job_name(&task.id))]).map(drop);
            }
            Instruction::Suspend => "suspend",
            Instruction::Resume => "resume",
        };
        self.cluster.jobs(&[task])?.values().try_for_each(|job| slurm(["scontrol", verb, &job.id]).map(drop))
    }
}
