//! Tasks as Slurm jobs. A job is found by its name, so an agent that restarts finds it again.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;

use jiff::Timestamp;

use super::commands::slurm;
use super::job_script::{job_script, status_file};
use super::state::Slurm;
use crate::agent::supervisor::{Executor, Instruction, outcome};
use crate::api::StepState;
use crate::api::agents::{Task, TaskState};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Seconds;
use crate::export::job_options;

struct Job {
    id: String,
    state: String,
    /// Why the job waits.
    reason: String,
    /// The exit status, encoded as wait(2) gives it.
    status: i32,
    /// When Slurm would end the job, in seconds since the epoch.
    end: Option<i64>,
}

/// Reads an exit status. Older versions print it as wait(2) gives it, and newer ones as `CODE:SIGNAL`.
fn wait_status(text: &str) -> Option<i32> {
    match text.split_once(':') {
        Some((code, signal)) => Some(i32::from(code.parse::<u8>().ok()?) << 8 | signal.parse::<i32>().ok()?),
        None => text.parse().ok(),
    }
}

impl Job {
    fn state_of(&self, task: &Task) -> TaskState {
        let Self { id, reason, .. } = self;
        match &*self.state {
            "PENDING" if reason == "None" => TaskState::Queued,
            "PENDING" | "REQUEUED" | "REQUEUE_HOLD" | "RESV_DEL_HOLD" => {
                TaskState::Waiting(format!("Slurm's job {id} waits: {reason}"))
            }
            "CONFIGURING" => TaskState::Waiting(format!("Slurm's job {id} waits for its nodes to power up")),
            "RUNNING" | "COMPLETING" | "RESIZING" | "SIGNALING" | "STAGE_OUT" | "STOPPED" => TaskState::Running,
            // An operator has suspended this job, so it is shown as running: it is not ours to resume.
            "SUSPENDED" if task.state == StepState::Running && task.is_booked(Timestamp::now()) => TaskState::Running,
            "SUSPENDED" => TaskState::Suspended,
            "COMPLETED" => TaskState::Succeeded,
            "FAILED" if self.status != 0 => outcome(ExitStatusExt::from_raw(self.status)),
            "TIMEOUT" | "DEADLINE" => TaskState::Overran,
            other => TaskState::Failed(format!("Slurm's job {id} ended as {other}")),
        }
    }

    /// Raises the job's time limit if it falls short of the booking, as after an extension. The limit is in minutes. It
    /// passes the booking's end only at the last, since Slurm reserves no cores that a job may still hold.
    fn raise_limit(&self, task: &Task) {
        let Some(end) = self.end.filter(|end| self.state == "RUNNING" && *end < task.end().as_second()) else { return };
        let is_near = end - Timestamp::now().as_second() < 120;
        let minutes = (task.end().as_second() - end) / 60 + i64::from(is_near);
        if minutes > 0 {
            _ = slurm(["scontrol", "update", &format!("JobId={}", self.id), &format!("TimeLimit=+{minutes}")]);
        }
    }
}

impl Slurm<'_> {
    fn job_name(&self, task: &str) -> String {
        format!("{}step-{task}", self.prefix)
    }

    /// How a task ended whose job Slurm has forgotten.
    fn recorded_outcome(&self, task: &Task) -> Option<TaskState> {
        let call = self.logins().call(&task.user, &["head", "-c", "8", "--", &status_file(task)]).ok()?;
        let status: u8 = call.output().ok()?.trim().parse().ok()?;
        Some(if status == 0 { TaskState::Succeeded } else { TaskState::Exited(status) })
    }

    /// Finds the job of each task, keyed by the task's id. Anyone can give a job any name, so a job counts only if it
    /// runs under the login of the task's user.
    fn jobs_of(&self, tasks: &[&Task]) -> Result<BTreeMap<String, Job>> {
        let by_name: BTreeMap<_, _> = tasks.iter().map(|task| (self.job_name(&task.id), *task)).collect();
        let names = Vec::from_iter(by_name.keys().map(String::as_str));
        let mut jobs = BTreeMap::new();
        for names in names.chunks(500) {
            let format = "--Format=JobID:|,State:|,exit_code:|,EndTime:|,UserName:|,Name:|,Reason:|";
            let names = format!("--name={}", names.join(","));
            for line in slurm(["squeue", "--all", "--noheader", "--states=all", format, &names])?.lines() {
                let [id, state, status, end, login, name, reason, ..] =
                    line.split('|').map(str::trim).collect::<Vec<_>>()[..]
                else {
                    continue;
                };
                if let Some(task) = by_name.get(name).filter(|it| self.login_of(&it.user).is_ok_and(|own| own == login))
                {
                    let job = Job {
                        id: id.to_owned(),
                        state: state.to_owned(),
                        reason: reason.to_owned(),
                        status: wait_status(status).unwrap_or(1 << 8),
                        end: end.parse().ok(),
                    };
                    jobs.insert(task.id.clone(), job);
                }
            }
        }
        Ok(jobs)
    }
}

impl Executor for Slurm<'_> {
    fn observe(&mut self, tasks: &[&Task]) -> Result<BTreeMap<String, TaskState>> {
        let mut jobs = self.jobs_of(tasks)?;
        let mut states = BTreeMap::new();
        for task in tasks {
            let Some(job) = jobs.remove(&task.id) else {
                states.extend(self.recorded_outcome(task).map(|state| (task.id.clone(), state)));
                continue;
            };
            job.raise_limit(task);
            states.insert(task.id.clone(), job.state_of(task));
            self.step_ids.insert(job.id);
        }
        Ok(states)
    }

    fn start(&mut self, task: &Task) -> Result<bool> {
        let job = match &task.job {
            Some(Ok(job)) if self.verdicts.contains_key(&job.reservation) => job,
            Some(Err(cause)) => return Err(Error::new(Code::Unavailable, cause)),
            _ => return Ok(false),
        };
        let mut options = job_options(job, job.minutes(Seconds(task.end().as_second() - Timestamp::now().as_second())));
        options.push(format!("--job-name={}", self.job_name(&task.id)));
        let fixed = ["sbatch", "--parsable", "--no-requeue", "--chdir=/", "--output=/dev/null"];
        let words: Vec<_> = fixed.into_iter().chain(options.iter().map(String::as_str)).collect();
        let reply = self.logins().call(&task.user, &words)?.reading(job_script(task)).output()?;
        self.step_ids.extend(reply.trim().split(';').next().map(str::to_owned));
        Ok(true)
    }

    fn order(&mut self, task: &Task, order: Instruction) -> Result<()> {
        let words = match order {
            Instruction::Stop => vec!["scancel".to_owned()],
            Instruction::Suspend => vec!["scontrol".to_owned(), "suspend".to_owned()],
            Instruction::Resume => vec!["scontrol".to_owned(), "resume".to_owned()],
            Instruction::Warn(warning) => {
                let target = if warning.is_for_all { "--full" } else { "--batch" };
                vec!["scancel".to_owned(), format!("--signal={}", warning.signal), target.to_owned()]
            }
        };
        self.jobs_of(&[task])?.values().try_for_each(|job| slurm(words.iter().chain([&job.id])).map(drop))
    }

    fn sweep(&mut self, wanted: &[&str]) -> Result<()> {
        let listing = slurm(["squeue", "--all", "--noheader", "--format=%A|%v|%j"])?;
        for line in listing.lines() {
            let [id, reservation, name] = line.splitn(3, '|').collect::<Vec<_>>()[..] else { continue };
            // Anyone can give a job such a name, but only a booking's owner can have it in our reservation.
            match self.own(reservation).and(self.own(name)).and_then(|name| name.strip_prefix("step-")) {
                Some(task) if wanted.contains(&task) => drop(self.step_ids.insert(id.to_owned())),
                // A job's name could imitate a further line, so the id is not to be trusted here.
                Some(_) => {
                    drop(slurm(["scancel", &format!("--name={name}"), &format!("--reservation={reservation}")])?)
                }
                None => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_of_an_exit_status_are_read() {
        assert_eq!(["1792", "7:0", "9", "0:9"].map(wait_status), [1_792, 1_792, 9, 9].map(Some));
    }
}
