//! Runs and their logs, as replies show them.

use super::record::{Attempt, RunRecord, StepRecord, reason};
use super::records::LogTail;
use super::service::RunService;
use crate::api::{self, Caller, Log, Logs, RunOutput, RunState, RunStep, Runs, RunsRequest};
use crate::base::diagnostic::Result;
use crate::base::values::Instant;

impl RunService {
    /// One run, whatever its state.
    pub fn run(&self, id: &str) -> Result<api::Run> {
        Ok(shown(&self.stored_run(id)?))
    }

    /// The runs that have not ended, or all.
    pub fn runs(&self, RunsRequest { all, owner, limit }: &RunsRequest) -> Result<Runs> {
        let limit = limit.unwrap_or(usize::MAX);
        let is_wanted = |run: &RunRecord| owner.as_ref().is_none_or(|owner| *owner == run.customer.name);
        let mut latest_first = Vec::new();
        self.database.read(|tables| {
            if !all {
                let mut open = tables.open_records::<RunRecord>()?;
                open.sort_by_key(|run| run.submitted);
                latest_first.extend(open.iter().rev().filter(|run| is_wanted(run)).take(limit).map(shown));
                return Ok(());
            }
            tables.each_record(|run: RunRecord| {
                if latest_first.len() == limit {
                    return Ok(std::ops::ControlFlow::Break(()));
                }
                if is_wanted(&run) {
                    latest_first.push(shown(&run));
                }
                Ok(std::ops::ControlFlow::Continue(()))
            })
        })?;
        Ok(Runs { runs: latest_first.into_iter().rev().collect() })
    }

    /// What a run's steps have printed. Only the run's owner and admins may read it.
    pub fn logs(&self, caller: &Caller, id: &str) -> Result<Logs> {
        let run = self.stored_run(id)?;
        caller.check_owner(id, &run.customer.name)?;
        let mut logs = Vec::new();
        for (at, stage) in run.stages.iter().enumerate() {
            for attempt in (0..stage.attempts.len()).filter(|it| stage.attempts[*it].began.is_some()) {
                let tail = self.database.read(|tables| tables.record::<LogTail>(&run.attempt_id(at, attempt)))?;
                let path = format!("{}.log", run.attempt_path(at, attempt));
                logs.push(Log {
                    step: stage.step.name.clone(),
                    attempt: attempt + 1,
                    path,
                    text: tail.map(|it| it.text),
                });
            }
        }
        Ok(Logs { logs })
    }

    /// The worker's name and the folder of a foreground run, which are needed to resume it. Other runs give `None`.
    pub fn foreground_of(&self, caller: &Caller, id: &str) -> Result<Option<(String, String)>> {
        let run = self.stored_run(id)?;
        caller.check_owner(id, &run.customer.name).map(|()| run.worker.map(|worker| (worker, run.folder)))
    }
}

pub fn shown(run: &RunRecord) -> api::Run {
    let attempt = |it: &Attempt| api::Attempt {
        nodes: it.step_allocation.nodes.iter().map(ToString::to_string).collect(),
        began: it.began.map(Instant::timestamp),
        ended: it.ended.map(Instant::timestamp),
        failure: it.failure.clone(),
        status: it.status,
    };
    let step = |it: &StepRecord| RunStep {
        name: it.step.name.clone(),
        state: it.state,
        booking: it.booking.clone().or(run.booking.clone()),
        attempts: it.attempts.iter().map(attempt).collect(),
    };
    let outputs =
        run.flow.outputs.iter().filter(|_| run.state() == RunState::Succeeded).filter_map(|(output, target)| {
            Some(RunOutput {
                class: output.class.clone(),
                path: target.clone().or_else(|| run.output_path(output.from?))?,
            })
        });
    api::Run {
        id: run.id.clone(),
        state: run.state(),
        reason: reason(run),
        owner: run.customer.name.clone(),
        class: run.class,
        submitted: run.submitted.timestamp(),
        ended: run.end.as_ref().map(|end| end.at.timestamp()),
        steps: run.stages.iter().map(step).collect(),
        outputs: outputs.collect(),
        facts: run.facts.iter().cloned().collect(),
        warnings: run.flow.warnings.clone(),
    }
}
