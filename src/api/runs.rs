//! Requests to run commands and workflows, and the state and logs of runs.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;
use super::lenient::one_or_many;
use super::workflow_steps::Workflow;
use crate::config::ServiceClass;

/// What to book and run: a command, a JSDL job, or a workflow.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RunRequest {
    /// A program and its arguments. No shell reads them.
    pub command: Vec<String>,
    /// The inputs, each as `CLASS=FILE` or `CLASS=VALUE`. Inputs that give the same `CLASS[]` form one collection.
    #[serde(deserialize_with = "one_or_many")]
    pub have: Vec<String>,
    /// Inputs that need not be used, written in the same way as `have`.
    #[serde(alias = "may-use", deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub may_use: Vec<String>,
    /// The outputs, each as `CLASS`, or as `CLASS=FILE` to have the output put in that file.
    #[serde(deserialize_with = "one_or_many")]
    pub want: Vec<String>,
    /// A workflow from `compose` to run instead of the shortest. Then `have` and `want` name its inputs and outputs.
    #[serde(deserialize_with = "super::lenient::first_workflow")]
    pub workflow: Option<Workflow>,
    /// What the result must depend on, as for `compose`.
    #[serde(rename = "use", deserialize_with = "one_or_many")]
    pub uses: Vec<String>,
    /// What to do without, as for `compose`.
    #[serde(deserialize_with = "one_or_many")]
    pub avoid: Vec<String>,
    /// Orders such as `A < B`, as for `compose`.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub order: Vec<String>,
    /// Also consider tools with an input that takes any data at all.
    #[serde(alias = "all-tools", skip_serializing_if = "std::ops::Not::not")]
    pub all_tools: bool,
    /// The classes of the steps' assumptions that the user declares to be true.
    #[serde(deserialize_with = "one_or_many")]
    pub assume: Vec<String>,
    /// What each node must meet. With no command and no workflow, this must be a JSDL job, whose application is run.
    pub goal: String,
    /// The absolute path of a folder that the nodes share. Relative paths start from it, and the run's files go under
    /// it.
    pub folder: String,
    /// Environment variables for each step.
    pub env: BTreeMap<String, String>,
    /// How long to book for each step that states no duration; by default an hour. In JSON, a number is seconds.
    #[serde(alias = "for", deserialize_with = "super::lenient::seconds")]
    pub duration: String,
    /// Start no earlier than this time.
    pub after: Option<String>,
    /// The id of one of the user's bookings to run in. By default a booking is made for each step.
    pub booking: Option<String>,
    /// The service class, which sets time limits and how often a step is restarted. By default the time limits are
    /// those of `silver`. A workflow's steps are then restarted as for `silver`, but a command is not restarted.
    pub class: Option<ServiceClass>,
    /// How long before the end of its booking a step gets a signal, so that it can save its state. By default it gets
    /// none.
    #[serde(deserialize_with = "super::lenient::seconds", skip_serializing_if = "String::is_empty")]
    pub warn: String,
    /// That signal: `USR1`, which is the default, `USR2`, `TERM`, `INT` or `HUP`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// Nodes for each step; by default one.
    pub nodes: Option<usize>,
    /// CPUs on each node; by default what the goal implies, or else one.
    pub cpus: Option<u64>,
    /// Memory on each node.
    #[serde(deserialize_with = "super::lenient::bytes")]
    pub memory: Option<String>,
    /// GPUs on each node.
    pub gpus: Option<usize>,
    /// Take the whole of each node.
    pub exclusive: bool,
    /// Which nodes to try first.
    pub rank: Option<String>,
    /// The project whose quota and account the run counts against.
    pub project: Option<String>,
    /// The name of the worker in this process that is to do the run, instead of an agent.
    #[serde(skip)]
    pub(crate) worker: Option<String>,
}

/// A run, at any point of its life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Run {
    /// The id by which the run is shown or cancelled.
    pub id: String,
    /// The run's state.
    pub state: RunState,
    /// Why the run is waiting, or why it failed.
    pub reason: Option<String>,
    /// Who submitted the run.
    pub owner: String,
    /// The run's service class.
    pub class: ServiceClass,
    /// When the run was submitted.
    #[schemars(with = "Time")]
    pub submitted: Timestamp,
    /// When the run ended.
    #[schemars(with = "Option<Time>")]
    pub ended: Option<Timestamp>,
    /// The steps, each listed after those that it waits for.
    pub steps: Vec<RunStep>,
    /// Once the run has succeeded, each class that was wanted and where its data is.
    pub outputs: Vec<RunOutput>,
    /// The conditions known to hold, as classes: the assumptions that the user affirmed, and the steps' effects so far.
    pub facts: Vec<String>,
    /// What looks wrong about the workflow's wiring, although it is allowed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// One step of a [`Run`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunStep {
    /// The name of the step's activity, or of its program.
    pub name: String,
    /// The step's state.
    pub state: StepState,
    /// The id of the booking that was made for the step.
    pub booking: Option<String>,
    /// The attempts at the step, oldest first.
    pub attempts: Vec<Attempt>,
}

/// One try at a step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Attempt {
    /// The attempt's nodes. The command runs on the first.
    pub nodes: Vec<String>,
    /// When the attempt's command was seen to begin.
    #[schemars(with = "Option<Time>")]
    pub began: Option<Timestamp>,
    /// When the attempt was seen to end.
    #[schemars(with = "Option<Time>")]
    pub ended: Option<Timestamp>,
    /// Why the attempt failed, if it did.
    pub failure: Option<String>,
    /// The exit status of a command that failed. If a signal killed it, this is 128 plus the signal's number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u8>,
}

/// Something that a [`Run`] has made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunOutput {
    /// The output's type, in words.
    pub class: String,
    /// The path of the output's file, or of its folder if the output is a collection.
    pub path: String,
}

/// Which runs to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RunsRequest {
    /// Also list the runs that have ended.
    pub all: bool,
    /// List only this user's runs.
    pub owner: Option<String>,
    /// The most runs to list. The latest are kept.
    pub limit: Option<usize>,
}

/// The answer to a [`RunsRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Runs {
    /// The runs, oldest first.
    pub runs: Vec<Run>,
}

/// What the steps of a run have printed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Logs {
    /// One log for each attempt that has begun.
    pub logs: Vec<Log>,
}

/// What one attempt has printed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Log {
    /// The step's name.
    pub step: String,
    /// The attempt's number, counted from 1.
    pub attempt: usize,
    /// The file that holds the whole log.
    pub path: String,
    /// The last 64 KiB of the log, once the attempt has ended.
    pub text: Option<String>,
}

/// Where a run is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RunState {
    /// The run could not be booked yet.
    Pending,
    /// The run is booked, and no step has begun.
    Scheduled,
    /// A step has begun.
    Running,
    /// Every step that was needed has succeeded.
    Succeeded,
    /// A step kept failing and nothing could replace it, or a time limit of the run's service class ran out.
    Failed,
    /// The run's owner or the operator cancelled it.
    Cancelled,
}

/// Where one step of a run is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StepState {
    /// The step waits for earlier steps, or for its booking.
    Waiting,
    /// The step's tool is being installed.
    Deploying,
    /// The step has been handed to a node or to the batch system.
    Queued,
    /// The step's command has begun.
    Running,
    /// The step outlasted its booking, and is paused until its next booking starts.
    Suspended,
    /// The step's command exited with 0, and wrote its outputs.
    Succeeded,
    /// The step failed, and has no restart left.
    Failed,
    /// The step is no longer needed, because the run ended or went on with other steps.
    Abandoned,
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for StepState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl StepState {
    pub(crate) fn is_over(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Abandoned)
    }

    /// Whether the step has an attempt that has not ended.
    pub(crate) fn is_under_way(self) -> bool {
        !self.is_over() && self != Self::Waiting
    }
}
