//! Updates a step and its run when an attempt ends, or turns out to be lost.

use super::dispatch::allocations_of;
use super::record::{End, RunRecord};
use super::records::{Assignment, InstallTask, Worker, assignment_id};
use super::service::RunDraft;
use crate::api::agents::TaskState;
use crate::api::{RunState, StepState};
use crate::base::diagnostic::Result;
use crate::base::values::Seconds;
use crate::matching::Obstacle;
use crate::planning::booking::Stage;
use crate::scheduler::describe_obstacle;

/// The most attempts at one step, including those that ended through no fault of the step.
const MAX_ATTEMPTS: usize = 50;
const MAX_SUSPENSIONS: usize = 10;
/// How long a queued step waits while the batch system refuses its reservation, before the attempt fails.
const PATIENCE: Seconds = Seconds(60);

impl RunDraft<'_> {
    /// Updates the step at position `at` from the state that its worker reports.
    pub fn take_update(&mut self, run: &mut RunRecord, at: usize, news: &TaskState) -> Result<()> {
        let warning = run.warning.map(|it| it.signal);
        let of_warning = |status: u8| match warning.filter(|signal| 128 + signal.number() == i32::from(status)) {
            Some(signal) => format!(": it does not handle SIG{signal}, which `--warn` sends"),
            None => String::new(),
        };
        let stage = &mut run.stages[at];
        let Some(attempt) = stage.attempts.last_mut() else { return Ok(()) };
        attempt.waiting = None;
        if !matches!(news, TaskState::Queued | TaskState::Waiting(_) | TaskState::Lost(_)) {
            attempt.began.get_or_insert(self.now);
        }
        match news {
            TaskState::Queued => {}
            TaskState::Waiting(reason) => attempt.waiting = Some(reason.chars().take(500).collect()),
            TaskState::Running => stage.state = StepState::Running,
            TaskState::Suspended if attempt.suspensions < MAX_SUSPENSIONS => stage.state = StepState::Suspended,
            // An overrun is not retried, because the step would only overrun again.
            TaskState::Suspended | TaskState::Overran => {
                return self.end_attempt(
                    run,
                    at,
                    StepState::Failed,
                    Some("it ran past the end of its booking".to_owned()),
                );
            }
            TaskState::Succeeded => {
                return self
                    .apply_effects(run, at)
                    .and_then(|()| self.end_attempt(run, at, StepState::Succeeded, None));
            }
            TaskState::Failed(cause) => return self.fail_attempt(run, at, cause.chars().take(500).collect()),
            TaskState::Exited(status) => {
                attempt.status = Some(*status);
                return self.fail_attempt(run, at, format!("it exited with {status}{}", of_warning(*status)));
            }
            TaskState::Killed(signal) => {
                attempt.status = Some(signal.saturating_add(128));
                return self.fail_attempt(
                    run,
                    at,
                    format!("it was killed by signal {signal}{}", of_warning(signal.saturating_add(128))),
                );
            }
            // If a command that may run only once is lost after it began, it fails. A run in the foreground is exempt:
            // a loss is reported there only after `--resume`, by which the owner asks for a restart.
            TaskState::Lost(cause) if run.runs_once && attempt.began.is_some() && run.worker.is_none() => {
                let cause: String = cause.chars().take(500).collect();
                return self.fail_attempt(
                    run,
                    at,
                    format!("{cause}, and with no `--class` a command is not run twice"),
                );
            }
            TaskState::Lost(cause) => return self.repeat_attempt(run, at, cause.chars().take(500).collect()),
        }
        Ok(())
    }

    /// Ends the attempts whose failure their workers cannot report, such as those whose node or booking is gone.
    /// `grace_has_passed` says that workers have had time to report.
    pub fn check_attempts(&mut self, run: &mut RunRecord, grace_has_passed: bool) -> Result<()> {
        let bookable = self.bookable_nodes()?;
        for at in 0..run.stages.len() {
            let (state, Some(attempt)) = (run.stages[at].state, run.stages[at].current().cloned()) else {
                let booking = run.stages[at].booking.as_deref().filter(|_| run.stages[at].state == StepState::Waiting);
                let closed =
                    booking.map(|id| self.find(id)).transpose()?.filter(|it| matches!(it.stage, Stage::Closed { .. }));
                match closed {
                    Some(it) => {
                        return self.end_run(
                            run,
                            RunState::Cancelled,
                            Some(format!("its booking `{}` was {}", it.id, it.state(self.now))),
                        );
                    }
                    None => continue,
                }
            };
            let booking = self.find(&attempt.step_allocation.booking)?;
            // The review that renames the booking may not have been committed yet.
            let booking = bookable.renamed(&booking).map_or(booking, |renamed| renamed.booking);
            let step_allocation =
                allocations_of(&booking, &attempt.step_allocation).filter(|_| booking.stage == Stage::Accepted);
            let Some((_, leg, allocations)) = step_allocation else {
                let what = if booking.stage == Stage::Accepted {
                    "changed".to_owned()
                } else {
                    booking.state(self.now).to_string()
                };
                return self.end_run(
                    run,
                    RunState::Cancelled,
                    Some(format!("its booking `{}` was {what}", booking.id)),
                );
            };
            let is_silent = grace_has_passed && self.now > leg.interval.end + Seconds::HOUR;
            let is_silent =
                is_silent && !self.record::<Worker>(&attempt.worker)?.is_some_and(|it| it.is_present(self.now));
            let outlasts_silence = run.outlasts_silence(&attempt) && attempt.began.is_some();
            let mut unheard = None;
            let fault = allocations.iter().find_map(|allocation| {
                match bookable.node(&allocation.node).map(|id| bookable.need_again(id, allocation)) {
                    None => Some(format!("{} is gone", allocation.node)),
                    Some(Err(obstacle))
                        if outlasts_silence && is_unreachable(&obstacle) && self.now < leg.interval.end =>
                    {
                        unheard = Some(format!("the agent of {} has not been heard from", allocation.node));
                        None
                    }
                    Some(Err(obstacle)) if is_fatal(&obstacle) || attempt.began.is_none() => {
                        Some(describe_obstacle(&obstacle, &[&allocation.node]))
                    }
                    Some(_) => None,
                }
            });
            if let Some(attempt) = run.stages[at].attempts.last_mut().filter(|it| it.began.is_some()) {
                attempt.waiting = unheard;
            }
            let is_unsubmitted = state == StepState::Queued && attempt.waiting.is_none();
            let refusal =
                booking.refusal(self.now).filter(|_| is_unsubmitted && self.now > attempt.dispatched + PATIENCE);
            match (fault.or(refusal.map(str::to_owned)), booking.problem.clone()) {
                (Some(cause), _) if attempt.began.is_some() || refusal.is_some() => {
                    self.fail_attempt(run, at, cause)?
                }
                (Some(cause), _) => self.repeat_attempt(run, at, cause)?,
                _ if is_silent => self.fail_attempt(run, at, "its agent has not been heard from".to_owned())?,
                (_, Some(problem)) if state == StepState::Queued && run.booking.is_none() => {
                    self.repeat_attempt(run, at, problem)?
                }
                _ if state == StepState::Deploying => self.check_install_tasks(run, at)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Checks the install tasks of the deploying step at position `at`, and fails its attempt if one has failed. Once
    /// all are done, the attempt is dropped and the step waits again, so that it is booked anew if installing has used
    /// up too much of its booking.
    fn check_install_tasks(&mut self, run: &mut RunRecord, at: usize) -> Result<()> {
        let ids = run.stages[at].current().into_iter().flat_map(|attempt| &attempt.install_tasks);
        let install_tasks = ids.map(|id| self.record::<InstallTask>(id));
        let install_tasks = install_tasks.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
        match install_tasks.iter().find_map(|install_task| install_task.failure.clone()) {
            Some((_, cause)) => return self.fail_attempt(run, at, format!("it could not be deployed: {cause}")),
            None if install_tasks.is_empty() => {
                run.stages[at].attempts.pop();
                run.stages[at].state = StepState::Waiting;
            }
            None => {}
        }
        Ok(())
    }

    /// Ends an attempt as a failure, which uses up one of the restarts that the run's class allows. The step fails for
    /// good if it has none left.
    pub fn fail_attempt(&mut self, run: &mut RunRecord, at: usize, cause: String) -> Result<()> {
        if let Some(attempt) = run.stages[at].attempts.last_mut() {
            attempt.counts = true;
        }
        let has_run = run.stages[at].attempts.last().is_some_and(|attempt| attempt.began.is_some());
        let restarts =
            if run.runs_once && has_run { 0 } else { self.settings.controls.runs.promise(run.class).restarts };
        if run.stages[at].failures().count() > restarts {
            self.end_attempt(run, at, StepState::Failed, Some(cause))
        } else {
            self.repeat_attempt(run, at, cause)
        }
    }

    /// Ends the step for good, after a failure that a restart would only repeat.
    pub fn fail_step(&mut self, run: &mut RunRecord, at: usize, cause: &str) -> Result<()> {
        if let Some(attempt) = run.stages[at].attempts.last_mut() {
            attempt.began.get_or_insert(self.now);
            attempt.counts = true;
        }
        self.end_attempt(run, at, StepState::Failed, Some(cause.chars().take(500).collect()))
    }

    /// Ends an attempt and lets the step wait for another, unless it has had [`MAX_ATTEMPTS`].
    fn repeat_attempt(&mut self, run: &mut RunRecord, at: usize, cause: String) -> Result<()> {
        let next = if run.stages[at].attempts.len() < MAX_ATTEMPTS { StepState::Waiting } else { StepState::Failed };
        self.end_attempt(run, at, next, Some(cause))
    }

    /// Ends the step's current attempt, releases its booking, and puts the step into the state `next`. The worker no
    /// longer finds the attempt among its work, and so stops it. If the last step has succeeded, the run ends too.
    pub fn end_attempt(
        &mut self,
        run: &mut RunRecord,
        at: usize,
        next: StepState,
        failure: Option<String>,
    ) -> Result<()> {
        if let Some(attempt) = run.stages[at].current() {
            let id = run.attempt_id(at, run.stages[at].attempts.len() - 1);
            self.draft.delete::<Assignment>(&assignment_id(&attempt.worker, &id));
            if let Some(attempt) = run.stages[at].attempts.last_mut() {
                attempt.ended = Some(self.now);
                attempt.failure = failure;
            }
        }
        self.release_allocation(run, at)?;
        run.stages[at].state = next;
        if next == StepState::Waiting {
            run.stages[at].booking = None;
        }
        let is_done = run.stages.iter().all(|stage| stage.state.is_over())
            && next == StepState::Succeeded
            && run.unhandled_failure().is_none();
        if is_done { self.end_run(run, RunState::Succeeded, None) } else { Ok(()) }
    }

    pub fn end_run(&mut self, run: &mut RunRecord, state: RunState, cause: Option<String>) -> Result<()> {
        for at in 0..run.stages.len() {
            if !run.stages[at].state.is_over() {
                self.end_attempt(run, at, StepState::Abandoned, None)?;
            }
        }
        run.end = Some(End { at: self.now, state, cause });
        Ok(())
    }
}

/// Whether the obstacle ends an attempt that has begun. A node that is only draining lets its jobs finish.
fn is_fatal(obstacle: &Obstacle) -> bool {
    matches!(obstacle, Obstacle::NotUp(state, _) if ["down", "unreachable"].contains(&state.as_str()))
}

fn is_unreachable(obstacle: &Obstacle) -> bool {
    matches!(obstacle, Obstacle::NotUp(state, _) if state == "unreachable")
}
