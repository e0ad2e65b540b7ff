//! Whatever is next for a run.

use std::cmp::Reverse;

use super::crew::Worker;
use super::deployments::Errand;
use crate::api::{RunState, StepState};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Seconds;
use crate::broker::Broker;
use crate::broker::desk::Desk;
use crate::execution::Run;
use crate::storage::Record;

/// How closely to look.
#[derive(Clone, Copy)]
pub struct Look {
    /// Whether to see if a step that waits could start sooner.
    pub replans: bool,
    /// Whether workers have had time to report, so that silence is theirs.
    pub is_sure: bool,
}

impl Broker {
    /// The higher classes first, and within one the oldest. A fault in one run does not hold up the others.
    pub(in crate::broker) fn advance_runs(&self, look: Look) -> Result<()> {
        let mut runs = self.database.glance(|tables| tables.open_records::<Run>())?;
        runs.sort_by_key(|run| (Reverse(run.class), run.submitted));
        for run in runs {
            let outcome = match &run.worker {
                Some(worker) => self.end_if_abandoned(&run, worker),
                None => self.advance(&run.id, look).map(drop),
            };
            match outcome {
                Err(error) if error.code() == Code::Unreachable => return Err(error),
                outcome => _ = outcome.inspect_err(|error| tracing::warn!("the run `{}` is held up: {error}", run.id)),
            }
        }
        if look.replans && look.is_sure { self.forget_workers() } else { Ok(()) }
    }

    /// A run in the foreground is left to its own process. If that was killed, the run can be resumed for a day.
    fn end_if_abandoned(&self, run: &Run, worker: &str) -> Result<()> {
        let seen = self.database.glance(|tables| tables.record::<Worker>(worker))?.map_or(run.submitted, |it| it.seen);
        if self.now() - seen <= Seconds::DAY {
            return Ok(());
        }
        let cause = Some("its process has been gone for a day".to_owned());
        self.amend_run(&run.id, |desk, run| desk.end_run(run, RunState::Failed, cause)).map(drop)
    }

    /// For the process that has it in the foreground.
    pub(crate) fn advance_own(&self, id: &str) -> Result<crate::api::Run> {
        self.advance(id, Look { replans: true, is_sure: true }).map(|run| super::shown::shown(&run))
    }

    pub(super) fn advance(&self, id: &str, look: Look) -> Result<Run> {
        self.stock()?;
        let mut replans = look.replans;
        let mut run = self.amend_run(id, |desk, run| {
            let before = run.stages.clone();
            desk.check_attempts(run, look.is_sure)?;
            replans |= run.stages != before;
            desk.check_start(run, look.is_sure)
        })?;
        if run.end.is_none() && run.setback().is_some() {
            run = self.fall_back(run)?;
        }
        let is_suspended = run.stages.iter().any(|stage| stage.state == StepState::Suspended);
        if run.end.is_some() || !(is_suspended || (0..run.stages.len()).any(|at| run.is_ready(at))) {
            return Ok(run);
        }
        let is_unbooked =
            run.stuck.is_none() && run.stages.iter().any(|it| it.state == StepState::Waiting && it.booking.is_none());
        if replans || is_unbooked || is_suspended {
            match self.amend_run(id, |desk, run| desk.resume(run).and_then(|()| desk.seat(run))) {
                Err(error) if error.code().exit_status() < 3 => {
                    _ = self.amend_run(id, |desk, run| desk.hold_up(run, &error))?
                }
                outcome => _ = outcome?,
            }
        }
        self.amend_run(id, |desk, run| desk.dispatch(run))
    }

    /// The search may take long, so it is made outside the desk.
    fn fall_back(&self, mut known: Run) -> Result<Run> {
        let Some(stage) = known.setback().cloned() else { return Ok(known) };
        known.flow.avoid.push(stage.step.iri.clone());
        let alternative = match known.program.is_none().then(|| self.runnable_workflow(&*self.stock()?, &known)) {
            Some(Err(error)) if error.code().exit_status() == 3 => return Err(error),
            outcome => outcome.and_then(Result::ok),
        };
        self.amend_run(&known.id, |desk, run| {
            if run.setback().is_none_or(|it| it.step != stage.step) {
                return Ok(());
            }
            let failure = stage.attempts.last().and_then(|it| it.failure.as_deref()).unwrap_or_default();
            let Some(workflow) = alternative else {
                return desk.end_run(run, RunState::Failed, Some(format!("`{}` failed: {failure}", stage.step.name)));
            };
            run.flow.avoid.push(stage.step.iri.clone());
            run.adopt(workflow).into_iter().try_for_each(|at| desk.end_attempt(run, at, StepState::Abandoned, None))?;
            match run.stages.iter().all(|it| it.state.is_over()) && run.setback().is_none() {
                true => desk.end_run(run, RunState::Failed, Some(format!("`{}` failed: {failure}", stage.step.name))),
                false => Ok(()),
            }
        })
    }

    /// Those that have been away for a week, with what they were asked to install.
    fn forget_workers(&self) -> Result<()> {
        let mut workers = self.database.glance(|tables| tables.open_records::<Worker>())?;
        workers.retain(|worker| (self.now() - worker.seen).0 > 7 * Seconds::DAY.0);
        workers.iter().try_for_each(|worker| self.dismiss(&worker.name))
    }

    pub(crate) fn dismiss(&self, worker: &str) -> Result<()> {
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        tables
            .records::<Errand>(&format!("{worker}\t"))?
            .iter()
            .try_for_each(|errand| tables.delete::<Errand>(&errand.id()))?;
        tables.delete::<Worker>(worker)?;
        transaction.commit()
    }
}

impl Desk<'_> {
    fn check_start(&mut self, run: &mut Run, is_sure: bool) -> Result<()> {
        let allowed = self.settings.controls.runs.promise(run.class).time_to_start;
        match is_sure && run.end.is_none() && !run.has_begun() && self.now > run.not_before + allowed {
            true => self.end_run(
                run,
                RunState::Failed,
                Some(format!("it did not start within the {allowed} of the class {}", run.class)),
            ),
            false => Ok(()),
        }
    }

    fn resume(&mut self, run: &mut Run) -> Result<()> {
        for at in 0..run.stages.len() {
            if run.stages[at].state == StepState::Suspended {
                self.reseat_suspended(run, at)?;
            }
        }
        Ok(())
    }

    /// A step could not be booked. The run waits for as long as its class allows, unless waiting cannot help.
    fn hold_up(&mut self, run: &mut Run, error: &Error) -> Result<()> {
        let (since, cause) = (run.stuck.as_ref().map_or(self.now, |(since, _)| *since), error.message().to_owned());
        let allowed = self.settings.controls.runs.promise(run.class).time_to_schedule;
        if error.code().exit_status() != 1 {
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
