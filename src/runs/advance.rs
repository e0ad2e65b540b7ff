//! Advances runs: checks their attempts, falls back to other workflows, and books and dispatches their steps.

use std::cmp::Reverse;

use super::record::RunRecord;
use super::records::{InstallTask, LogTail, Worker};
use super::replies::shown;
use super::service::{AdvanceOptions, RunDraft, RunService};
use crate::api::{self, Caller, RunState, StepState};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Seconds};
use crate::storage::Record;

impl RunService {
    /// Advances all open runs, the higher classes first and within a class the oldest first. A fault in one run does
    /// not hold up the others.
    pub fn advance_runs(&self, caller: &Caller, options: AdvanceOptions) -> Result<()> {
        let mut runs = self.database.read_one(|tables| tables.open_records::<RunRecord>())?;
        runs.sort_by_key(|run| (Reverse(run.class), run.submitted));
        for run in runs {
            let outcome = match &run.worker {
                Some(worker) => self.end_if_abandoned(caller, &run, worker),
                None => self.advance(caller, &run.id, options).map(drop),
            };
            match outcome {
                Err(error) if error.code() == Code::Unreachable => return Err(error),
                Err(error) => tracing::warn!("the run `{}` is held up: {error}", run.id),
                Ok(()) => {}
            }
        }
        if options.replans && options.grace_has_passed { self.forget_workers() } else { Ok(()) }
    }

    /// Fails a foreground run whose process has been gone for a day. Until then the run is left alone, so that its
    /// owner can resume it if the process was killed.
    fn end_if_abandoned(&self, caller: &Caller, run: &RunRecord, worker: &str) -> Result<()> {
        let seen =
            self.database.read_one(|tables| tables.record::<Worker>(worker))?.map_or(run.submitted, |it| it.seen);
        if self.clock.now() - seen <= Seconds::DAY {
            return Ok(());
        }
        let cause = Some("its process has been gone for a day".to_owned());
        self.amend_run(caller, &run.id, |draft, run| draft.end_run(run, RunState::Failed, cause.clone())).map(drop)
    }

    /// Advances a run on behalf of the process that has it in the foreground.
    pub fn advance_foreground(&self, caller: &Caller, id: &str) -> Result<api::Run> {
        self.advance(caller, id, AdvanceOptions { replans: true, grace_has_passed: true }).map(|run| shown(&run))
    }

    /// Does whatever is next for one run, and returns the run. Checking its attempts, booking its steps and dispatching
    /// them are each committed separately.
    pub fn advance(&self, caller: &Caller, id: &str, options: AdvanceOptions) -> Result<RunRecord> {
        // The run must advance even if the client whose request triggered this has left.
        let caller = &caller.detached();
        let mut replans = options.replans;
        let mut run = self.amend_run(caller, id, |draft, run| {
            let before = run.stages.clone();
            draft.check_attempts(run, options.grace_has_passed)?;
            replans |= run.stages != before;
            draft.check_start(run, options.grace_has_passed)
        })?;
        if run.end.is_none() && run.unhandled_failure().is_some() {
            run = self.fall_back(caller, run)?;
        }
        let is_suspended = run.stages.iter().any(|stage| stage.state == StepState::Suspended);
        if run.end.is_some() || !(is_suspended || (0..run.stages.len()).any(|at| run.is_ready(at))) {
            return Ok(run);
        }
        let is_unbooked =
            run.stuck.is_none() && run.stages.iter().any(|it| it.state == StepState::Waiting && it.booking.is_none());
        if replans || is_unbooked || is_suspended {
            match self.amend_run(caller, id, |draft, run| draft.resume(run).and_then(|()| draft.allocate(run))) {
                Err(error) if error.is_definite() => {
                    self.amend_run(caller, id, |draft, run| draft.hold_up(run, &error))?;
                }
                Err(error) => return Err(error),
                Ok(_) => {}
            }
        }
        self.amend_run(caller, id, |draft, run| draft.dispatch(run))
    }

    /// Goes on with another workflow that avoids the step which has failed, or else ends the run.
    fn fall_back(&self, caller: &Caller, mut known: RunRecord) -> Result<RunRecord> {
        let Some(stage) = known.unhandled_failure().cloned() else { return Ok(known) };
        known.flow.avoid.push(stage.step.iri.clone());
        let alternative = match known
            .program
            .is_none()
            .then(|| self.runnable_workflow(caller, &*self.bookings.bookable_nodes(caller)?, &known))
        {
            Some(Err(error)) if !error.is_definite() => return Err(error),
            // An alternative that drops some of the data is none.
            outcome => outcome.and_then(Result::ok).filter(|workflow| workflow.unused.is_empty()),
        };
        self.amend_run(caller, &known.id, |draft, run| {
            if run.unhandled_failure().is_none_or(|it| it.step != stage.step) {
                return Ok(());
            }
            let failure = stage.attempts.last().and_then(|it| it.failure.as_deref()).unwrap_or_default();
            let Some(workflow) = alternative.clone() else {
                return draft.end_run(run, RunState::Failed, Some(format!("`{}` failed: {failure}", stage.step.name)));
            };
            run.flow.avoid.push(stage.step.iri.clone());
            for at in run.adopt(workflow) {
                draft.end_attempt(run, at, StepState::Abandoned, None)?;
            }
            if run.stages.iter().all(|it| it.state.is_over()) && run.unhandled_failure().is_none() {
                draft.end_run(run, RunState::Failed, Some(format!("`{}` failed: {failure}", stage.step.name)))
            } else {
                Ok(())
            }
        })
    }

    /// Forgets the workers that have been away for a week.
    fn forget_workers(&self) -> Result<()> {
        let is_gone = |worker: &Worker| (self.clock.now() - worker.seen).0 > 7 * Seconds::DAY.0;
        let workers = self.database.read_one(|tables| tables.open_records::<Worker>())?;
        workers
            .iter()
            .filter(|worker| is_gone(worker))
            .try_for_each(|worker| self.remove_worker_if(&worker.name, is_gone))
    }

    /// Forgets a worker, and what it was asked to install.
    pub fn remove_worker(&self, worker: &str) -> Result<()> {
        self.remove_worker_if(worker, |_| true)
    }

    fn remove_worker_if(&self, name: &str, is_gone: impl Fn(&Worker) -> bool) -> Result<()> {
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        if tables.record::<Worker>(name)?.is_none_or(|worker| is_gone(&worker)) {
            for install_task in tables.records::<InstallTask>(&format!("{name}\t"))? {
                tables.delete::<InstallTask>(&install_task.id())?;
            }
            tables.delete::<Worker>(name)?;
        }
        transaction.commit()
    }

    /// Deletes the runs that ended before `bar`, with their logs.
    pub fn delete_runs_before(&self, bar: Instant) -> Result<()> {
        let has_expired = |run: &RunRecord| run.end.as_ref().is_some_and(|end| end.at < bar);
        self.database.delete_closed(bar, has_expired, |tables, run| {
            for (at, stage) in run.stages.iter().enumerate() {
                (0..stage.attempts.len())
                    .try_for_each(|attempt| tables.delete::<LogTail>(&run.attempt_id(at, attempt)))?;
            }
            Ok(())
        })
    }
}

impl RunDraft<'_> {
    /// Fails the run if it has not begun within the time that its class allows.
    fn check_start(&mut self, run: &mut RunRecord, grace_has_passed: bool) -> Result<()> {
        let allowed = self.settings.controls.runs.promise(run.class).time_to_start;
        if grace_has_passed && run.end.is_none() && !run.has_begun() && self.now > run.not_before + allowed {
            let cause = format!("it did not start within the {allowed} of the class {}", run.class);
            self.end_run(run, RunState::Failed, Some(cause))
        } else {
            Ok(())
        }
    }

    /// Books time for each suspended step to continue.
    fn resume(&mut self, run: &mut RunRecord) -> Result<()> {
        for at in 0..run.stages.len() {
            if run.stages[at].state == StepState::Suspended {
                self.reallocate_suspended(run, at)?;
            }
        }
        Ok(())
    }

    /// Handles a step that could not be booked. The run waits for as long as its class allows, or fails at once if
    /// waiting cannot help.
    fn hold_up(&mut self, run: &mut RunRecord, error: &Error) -> Result<()> {
        let since = run.stuck.as_ref().map_or(self.now, |(since, _)| *since);
        let cause = error.message().to_owned();
        let allowed = self.settings.controls.runs.promise(run.class).time_to_schedule;
        if !error.is_refusal() {
            self.end_run(run, RunState::Failed, Some(cause))
        } else if self.now > since + allowed {
            self.end_run(
                run,
                RunState::Failed,
                Some(format!("it was not booked within the {allowed} of the class {}: {cause}", run.class)),
            )
        } else {
            run.stuck = Some((since, cause));
            Ok(())
        }
    }
}
