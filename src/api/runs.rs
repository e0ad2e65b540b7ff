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
    /// The inputs, each as `CLASS=FILE` or `CLASS=VALUE`. Those of one `CLASS[]` make a collection.
    #[serde(deserialize_with = "one_or_many")]
    pub have: Vec<String>,
    /// The outputs, each as `CLASS`, or as `CLASS=FILE` to have it put there.
    #[serde(deserialize_with = "one_or_many")]
    pub want: Vec<String>,
    /// A workflow from `compose` to run instead of the shortest. Then `have` and `want` name its inputs and outputs.
    #[serde(deserialize_with = "super::lenient::first_workflow")]
    pub workflow: Option<Workflow>,
    /// Tools or operations on which the result must depend.
    #[serde(rename = "use", deserialize_with = "one_or_many")]
    pub uses: Vec<String>,
    /// Tools or operations to do without.
    #[serde(deserialize_with = "one_or_many")]
    pub avoid: Vec<String>,
    /// Assumptions that the user affirms, by class.
    #[serde(deserialize_with = "one_or_many")]
    pub assume: Vec<String>,
    /// What each node must meet. With no command and no workflow, it is a JSDL job, whose application is run.
    pub goal: String,
    /// An absolute path that the nodes share. Other paths start from it, and the run's files go under it.
    pub folder: String,
    /// Environment variables for each step.
    pub env: BTreeMap<String, String>,
    /// How long to book for each step that states no duration; by default an hour. In JSON, a number is seconds.
    #[serde(alias = "for", deserialize_with = "super::lenient::seconds")]
    pub duration: String,
    /// Start no earlier.
    pub after: Option<String>,
    /// A booking of the user's own to run in, instead of one for each step.
    pub booking: Option<String>,
    /// The service class. By default a run gets the times of `silver`, and the steps of a workflow also get its
    /// restarts. A command is restarted only if a class is given.
    pub class: Option<ServiceClass>,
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
    /// The project whose quota and account it counts against.
    pub project: Option<String>,
    /// The worker in this process that is to take it.
    #[serde(skip)]
    pub(crate) worker: Option<String>,
}

/// A run, at any point of its life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Run {
    /// The id by which the run is shown or cancelled.
    pub id: String,
    /// Where it is in its life.
    pub state: RunState,
    /// Why it waits, or why it failed.
    pub reason: Option<String>,
    /// Who submitted it.
    pub owner: String,
    /// Its service class.
    pub class: ServiceClass,
    /// When it was submitted.
    #[schemars(with = "Time")]
    pub submitted: Timestamp,
    /// When it ended.
    #[schemars(with = "Option<Time>")]
    pub ended: Option<Timestamp>,
    /// The steps, each listed after those that it waits for.
    pub steps: Vec<RunStep>,
    /// Once it has succeeded, each class that was wanted and where its data is.
    pub outputs: Vec<RunOutput>,
    /// The classes of the assumptions that were affirmed, and of the effects so far.
    pub facts: Vec<String>,
}

/// One step of a [`Run`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunStep {
    /// The activity, or the program.
    pub name: String,
    /// The step's state.
    pub state: StepState,
    /// The booking that was made for it.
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
    /// When its command was seen to begin.
    #[schemars(with = "Option<Time>")]
    pub began: Option<Timestamp>,
    /// When it was seen to end.
    #[schemars(with = "Option<Time>")]
    pub ended: Option<Timestamp>,
    /// Why it failed, if it did.
    pub failure: Option<String>,
    /// The exit status of a command that failed. If a signal killed it, this is 128 plus the signal's number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u8>,
}

/// Something that a [`Run`] has made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RunOutput {
    /// Its type, in words.
    pub class: String,
    /// A file, or for a collection a folder.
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
    /// Only this many of the latest.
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
    /// It could not be booked yet.
    Pending,
    /// Booked, and no step has begun.
    Scheduled,
    /// A step has begun.
    Running,
    /// Every step that was needed has succeeded.
    Succeeded,
    /// A step kept failing and there was no other way, or a time limit of the run's service class ran out.
    Failed,
    /// Its owner or the operator cancelled it.
    Cancelled,
}

/// Where one step of a run is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StepState {
    /// It waits for earlier steps, or for its booking.
    Waiting,
    /// Its tool is being installed.
    Deploying,
    /// Handed to a node or to the batch system.
    Queued,
    /// Its command has begun.
    Running,
    /// It ran past its booking, and goes on in the next.
    Suspended,
    /// Its command exited with 0, and wrote its outputs.
    Succeeded,
    /// It failed, and has no restart left.
    Failed,
    /// The run ended, or went another way.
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

    /// Whether its last attempt has not ended.
    pub(crate) fn is_under_way(self) -> bool {
        !self.is_over() && self != Self::Waiting
    }
}
