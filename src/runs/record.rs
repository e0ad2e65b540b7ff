//! A run: its steps, and each attempt at one. The database holds it as JSON, so a new field needs a default.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::api::agents::EndWarning;
use crate::api::{Argument, Origin, RunState, Step, StepState, Workflow};
use crate::base::values::{Instant, NodeKey, Seconds};
use crate::config::{Overrun, ServiceClass};
use crate::knowledge::import::requests::Program;
use crate::planning::booking::{Customer, ResourceRequest};
use crate::scheduler::tools::Pins;
use crate::storage::Record;

/// A command or a workflow that was submitted, with the progress of each step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    pub id: String,
    #[serde(rename = "client")]
    pub customer: Customer,
    pub class: ServiceClass,
    /// Whether the run is a single command that was submitted without a service class. Such a command is not started
    /// again once it has begun.
    #[serde(default)]
    pub runs_once: bool,
    pub overrun: Overrun,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<EndWarning>,
    /// The run's working folder, as an absolute path that is the same on all its nodes.
    pub folder: String,
    pub submitted: Instant,
    pub not_before: Instant,
    /// The resource request that applies to every step.
    #[serde(rename = "order")]
    pub resources: ResourceRequest,
    /// How long to book for a step that states no length of its own.
    pub length: Seconds,
    /// The id of the user's own booking, within which all steps run. If there is none, each step gets its own booking.
    pub booking: Option<String>,
    /// The name of the only worker that may take the run's steps, if the run is in the foreground.
    pub worker: Option<String>,
    pub environment: BTreeMap<String, String>,
    /// The classes of the assumptions that the user has affirmed, and of the effects of the steps so far.
    pub facts: BTreeSet<String>,
    /// The command, if the run is one command and not a workflow.
    pub program: Option<Program>,
    pub flow: Flow,
    /// The steps, each after those that it waits for. The steps of an alternative workflow are added at the end.
    pub stages: Vec<StepRecord>,
    /// The version of each tool that a step has been started with. Later steps and restarts keep to it.
    #[serde(default, skip_serializing_if = "Pins::is_empty")]
    pub pins: Pins,
    /// Since when a step could not be booked, and why.
    pub stuck: Option<(Instant, String)>,
    pub end: Option<End>,
}

/// What a workflow starts from and is to reach.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flow {
    /// The classes of the data that the workflow has to use. With the next five fields, they form the request to
    /// `compose`, which is repeated to find an alternative workflow.
    pub have: Vec<String>,
    #[serde(default)]
    pub may_use: Vec<String>,
    pub want: Vec<String>,
    pub uses: Vec<String>,
    pub avoid: Vec<String>,
    #[serde(default)]
    pub order: Vec<String>,
    #[serde(default)]
    pub all_tools: bool,
    /// What looks wrong about the workflow's wiring.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The files or values that were given for each entry of `have`, and then of `may_use`.
    pub given: Vec<Vec<String>>,
    /// For each entry of `want`, the output that it comes from, and the path where it is to be put.
    pub outputs: Vec<(Argument, Option<String>)>,
}

/// One step of a run, with its progress.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepRecord {
    pub step: Step,
    pub state: StepState,
    /// The id of the booking that was made for this step.
    pub booking: Option<String>,
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub worker: String,
    #[serde(rename = "seat")]
    pub step_allocation: StepAllocation,
    pub dispatched: Instant,
    pub began: Option<Instant>,
    pub ended: Option<Instant>,
    pub failure: Option<String>,
    /// The exit status of a command that failed, as a shell would give it.
    #[serde(default)]
    pub status: Option<u8>,
    /// Whether the attempt's failure counts against the restarts that the run's class allows.
    pub counts: bool,
    pub suspensions: usize,
    /// What the attempt waits for: its turn in a batch system, or word from its agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting: Option<String>,
    /// The ids of the tasks that install what the attempt lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub install_tasks: Vec<String>,
}

/// Where an attempt runs: some nodes of the leg of `booking` that starts at `start`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepAllocation {
    pub booking: String,
    pub start: Instant,
    pub nodes: Vec<NodeKey>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub at: Instant,
    pub state: RunState,
    pub cause: Option<String>,
}

impl Record for RunRecord {
    const KIND: &str = "run";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn is_open(&self) -> bool {
        self.end.is_none()
    }

    fn created(&self) -> Instant {
        self.submitted
    }
}

impl StepRecord {
    pub fn of(step: Step) -> Self {
        Self { step, state: StepState::Waiting, booking: None, attempts: Vec::new() }
    }

    /// The failed attempts that count against the restarts that the run's class allows.
    pub fn failures(&self) -> impl Iterator<Item = &Attempt> {
        self.attempts.iter().filter(|attempt| attempt.counts)
    }

    /// The attempt that is under way, if any.
    pub fn current(&self) -> Option<&Attempt> {
        self.attempts.last().filter(|_| self.state.is_under_way())
    }
}

impl RunRecord {
    pub fn state(&self) -> RunState {
        match &self.end {
            Some(end) => end.state,
            None if self.has_begun() => RunState::Running,
            None if self.stuck.is_some() => RunState::Pending,
            None => RunState::Scheduled,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.stages.iter().flat_map(|stage| &stage.attempts).any(|attempt| attempt.began.is_some())
    }

    /// Whether an attempt that has begun is left to go on while its agent is silent. That is so if no other attempt may
    /// take its place, and if it is a batch job, which needs no agent.
    pub fn outlasts_silence(&self, attempt: &Attempt) -> bool {
        self.worker.is_none() && (self.runs_once || attempt.worker.starts_with("source/"))
    }

    /// Whether the step at position `at` is waiting, and all the steps that it comes after have succeeded.
    pub fn is_ready(&self, at: usize) -> bool {
        let StepRecord { step, state, .. } = &self.stages[at];
        *state == StepState::Waiting && step.after.iter().all(|it| self.stages[*it].state == StepState::Succeeded)
    }

    /// A step that has failed for good, and for which no alternative has been found yet.
    pub fn unhandled_failure(&self) -> Option<&StepRecord> {
        self.stages.iter().find(|it| it.state == StepState::Failed && !self.flow.avoid.contains(&it.step.iri))
    }

    /// The id by which workers know an attempt. It is a valid name for a file or a batch job.
    pub fn attempt_id(&self, stage: usize, attempt: usize) -> String {
        format!("{}-{}-{}", self.id, stage + 1, attempt + 1)
    }

    /// The folder for an attempt's outputs. Its log has the same path with `.log` added.
    pub fn attempt_path(&self, stage: usize, attempt: usize) -> String {
        let name = file_name(&self.stages[stage].step.name);
        format!("{}/gridmatch-{}/{}-{name}.{}", self.folder.trim_end_matches('/'), self.id, stage + 1, attempt + 1)
    }

    /// Goes on with another workflow from the same data. A step that is there already, with the same inputs, is
    /// not run again. Returns the positions of the steps that are no longer needed.
    pub fn adopt(&mut self, mut workflow: Workflow) -> Vec<usize> {
        self.flow.warnings = std::mem::take(&mut workflow.warnings);
        // Many tools choose a format by the ending of their output's name, so they see that of the wanted file.
        for (output, (_, target)) in workflow.outputs.iter().zip(&self.flow.outputs).filter(|(it, _)| !it.collection) {
            let name = target.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
            if let (Some(Origin { step: Some(step), position }), Some(dot @ 1..)) = (output.from, name.find('.')) {
                workflow.steps[step].outputs[position].extension = Some(name[dot..].to_owned());
            }
        }
        let mut places = Vec::<usize>::new();
        let moved = |argument: &mut Argument, places: &[usize]| {
            argument.from = argument.from.map(|from| Origin { step: from.step.map(|it| places[it]), ..from });
        };
        for mut step in workflow.steps {
            step.inputs.iter_mut().for_each(|input| moved(input, &places));
            step.after.iter_mut().for_each(|earlier| *earlier = places[*earlier]);
            let is_same = |it: &StepRecord| {
                (&it.step.iri, &it.step.inputs) == (&step.iri, &step.inputs)
                    && !matches!(it.state, StepState::Failed | StepState::Abandoned)
            };
            places.push(self.stages.iter().position(is_same).unwrap_or_else(|| {
                self.stages.push(StepRecord::of(step));
                self.stages.len() - 1
            }));
        }
        for ((output, _), mut new) in self.flow.outputs.iter_mut().zip(workflow.outputs) {
            moved(&mut new, &places);
            *output = new;
        }
        (0..self.stages.len()).filter(|at| !places.contains(at) && !self.stages[*at].state.is_over()).collect()
    }
}

/// Shortens a text and replaces its special characters, so that it is safe as a file's name.
pub fn file_name(text: &str) -> String {
    text.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

/// Why the run ended, why it cannot be booked, or what one of its steps waits for.
pub fn reason(run: &RunRecord) -> Option<String> {
    let waiting = || run.stages.iter().find_map(|stage| stage.current()?.waiting.clone());
    match &run.end {
        Some(end) => end.cause.clone(),
        None => run.stuck.as_ref().map(|(_, cause)| cause.clone()).or_else(waiting),
    }
}
