//! What agents and the broker tell each other. An agent reports the actual state, is told the desired state, and
//! reconciles the two, so any message may be lost or repeated.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;
use super::booking::Allocation;
use super::recipe::Recipe;
use super::runs::StepState;
use super::sources::ImportRequest;
use crate::base::diagnostic::Error;
use crate::base::values::CardIdentity;
use crate::config::Overrun;
use crate::knowledge::import::drivers::CardUse;
use crate::knowledge::import::local;
use crate::planning::booking::JobShape;

/// An agent's report on the state of one node.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Report {
    /// The node, as `NAME` or `NAME@SITE`. By default it is the name on the agent's token, or else `host`.
    pub node: Option<String>,
    pub host: String,
    /// Whether more reports will follow. If so, the broker takes the node to be down when they stop.
    pub heartbeat: bool,
    /// A digest of the node's description, which changes whenever the description does.
    pub digest: String,
    /// The node's description, which is needed only when the broker has asked for it.
    pub description: Option<Description>,
    /// The values of live properties in base units, keyed by the property's name.
    pub values: BTreeMap<String, f64>,
    /// How many of the node's CPUs are in use.
    pub busy: Option<f64>,
    /// What each card and slice is doing.
    pub cards: Vec<CardUse>,
    /// The output of each information provider, keyed by the provider's id.
    pub provided: BTreeMap<String, String>,
}

/// What seldom changes about a node.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    pub machine: local::Report,
    /// Benchmark results, keyed by property. Each is a number with or without a unit.
    pub benchmarks: BTreeMap<String, String>,
    /// The installed tools that are healthy.
    pub deployments: Vec<Installed>,
    /// The recipes that the agent may follow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub recipes: Vec<String>,
}

/// A tool that is installed on a node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Installed {
    /// The IRI of the activity.
    pub activity: String,
    pub executable: Option<String>,
    pub version: Option<String>,
    /// The digest of the recipe that the tool was installed by.
    #[serde(default)]
    pub digest: Option<String>,
    /// The digests of the versions of its dependencies that the tool was installed with.
    #[serde(default)]
    pub built_with: Vec<String>,
    #[schemars(with = "Option<Time>")]
    pub expires: Option<Timestamp>,
}

/// The answer to a report.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Acknowledgement {
    /// The node that the report was taken to be about, as `NAME` or `NAME@SITE`.
    pub node: String,
    /// Seconds until the next report is due.
    pub period: u64,
    /// Whether the broker has the node's current description. If not, the agent must send the report again with it.
    pub is_described: bool,
    /// The expressions of the information providers that the node's description names, keyed by the provider's id.
    pub providers: BTreeMap<String, String>,
    pub warnings: Vec<Error>,
}

/// An inventory that an agent sends periodically. The live values in it expire, and are not logged.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Refresh {
    pub inventory: ImportRequest,
    /// Seconds until the inventory is sent again.
    pub period: u32,
    /// Whether the agent also reports the batch system's reservations. Those tell when maintenance ends, which the
    /// state of a node does not.
    pub has_reservations: bool,
    /// Whether the nodes are taken to be unreachable if the inventory stops coming.
    pub heartbeat: bool,
}

/// The nodes that an agent speaks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AgentScope {
    /// One node, as `NAME` or `NAME@SITE`.
    Node(String),
    /// All the nodes that the named source describes.
    Source(String),
}

/// What running bookings hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Holdings {
    pub holdings: Vec<Holding>,
}

/// What one booking holds of one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Holding {
    /// The booking's id.
    pub booking: String,
    /// The booking's owner.
    pub user: String,
    /// The node, the devices and the amounts.
    #[serde(flatten)]
    pub allocation: Allocation,
}

/// A worker's request for work. It says what the worker is willing to do, and what has become of its tasks.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkRequest {
    #[serde(rename = "reach")]
    pub scope: AgentScope,
    /// The worker's name, if the worker takes only the tasks that are addressed to it by that name.
    pub private: Option<String>,
    /// The users whose steps the worker runs.
    pub users: Vec<String>,
    /// Whether the worker also runs the steps of any user who has a login of the same name.
    #[serde(default)]
    pub has_same_logins: bool,
    /// The recipes that the worker may install.
    pub recipes: Vec<String>,
    pub tasks: Vec<TaskUpdate>,
    /// The install tasks that are done, keyed by id, each with the cause if it failed.
    pub installs: BTreeMap<String, Option<String>>,
}

/// A worker's report on one task.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskUpdate {
    pub id: String,
    pub state: TaskState,
    /// The end of the task's log, once the task is over.
    pub log: Option<String>,
}

/// The state of a task, as its worker sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TaskState {
    Queued,
    /// The task is queued, and a batch system gives this reason for it.
    Waiting(String),
    Running,
    Suspended,
    Succeeded,
    Failed(String),
    /// The task's script exited with this status, which is not 0.
    Exited(u8),
    /// The task's script was killed by this signal.
    Killed(u8),
    /// The task was stopped because its booking ended.
    Overran,
    /// The task failed through no fault of its own, for this reason.
    Lost(String),
}

/// All the tasks and installs that a worker should have under way. The worker stops any others that it has.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    pub tasks: Vec<Task>,
    pub installs: Vec<Install>,
}

/// One attempt at a step.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub id: String,
    /// The id of the booking that the task runs in.
    #[serde(default)]
    pub booking: String,
    pub user: String,
    /// The step's state, as far as the broker knows.
    pub state: StepState,
    /// The script to run with `sh`.
    pub script: String,
    /// The file that the script writes its log to.
    pub log: String,
    /// On a cluster, the job that the task runs as, or why there can be none.
    pub job: Option<Result<JobShape, String>>,
    /// Why the task waits, as far as the broker knows.
    pub waiting: Option<String>,
    /// Whether the broker starts the step again elsewhere if this task's agent falls silent.
    pub is_restartable: bool,
    pub warning: Option<EndWarning>,
    pub allocations: Vec<Allocation>,
    /// The name and the identity of each device that the task has on its first node.
    #[serde(default)]
    pub cards: Vec<(String, CardIdentity)>,
    pub overrun: Overrun,
}

/// The signal that a run gets before its booking ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EndWarning {
    pub signal: WarningSignal,
    /// How many seconds before the end it is sent.
    pub before: i64,
    /// Whether all of the task's processes get it, and not only the first.
    pub is_for_all: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum WarningSignal {
    #[default]
    Usr1,
    Usr2,
    Term,
    Int,
    Hup,
}

impl WarningSignal {
    pub fn number(self) -> i32 {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
        match self {
            Self::Usr1 => SIGUSR1,
            Self::Usr2 => SIGUSR2,
            Self::Term => SIGTERM,
            Self::Int => SIGINT,
            Self::Hup => SIGHUP,
        }
    }
}

impl std::fmt::Display for WarningSignal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A task to install or uninstall an activity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Install {
    pub id: String,
    /// The recipes to install, each after those that it depends on.
    pub recipes: Vec<Recipe>,
    /// The IRI of an activity to uninstall, if the task is a removal.
    pub removal: Option<String>,
    /// For a removal, the digest of the one version to remove. With none, all versions go.
    #[serde(default)]
    pub digest: Option<String>,
    /// The digests of the versions that the recipes are to be installed with: of the recipes themselves and of all that
    /// they depend on, each after its dependencies.
    #[serde(default)]
    pub uses: Vec<String>,
}

impl TaskState {
    pub fn is_over(&self) -> bool {
        !matches!(self, Self::Queued | Self::Waiting(_) | Self::Running | Self::Suspended)
    }
}

impl Task {
    /// Whether the task may use its nodes at `now`. A suspended task waits for its next booking to start.
    pub fn is_booked(&self, now: Timestamp) -> bool {
        // The start is checked only for a suspended task, since the broker's clock decides when a task first starts.
        self.allocations.iter().all(|it| now < it.end && (it.start <= now || self.state != StepState::Suspended))
    }

    /// When the task's earliest allocation ends.
    pub fn end(&self) -> Timestamp {
        self.allocations.iter().map(|it| it.end).min().unwrap_or_default()
    }

    /// Whether `state`, which the worker sees, is a change that the broker has yet to hear of.
    pub fn is_news(&self, state: &TaskState) -> bool {
        match state {
            TaskState::Queued => false,
            TaskState::Waiting(reason) => self.waiting.as_ref() != Some(reason),
            TaskState::Running => self.state != StepState::Running,
            TaskState::Suspended => self.state != StepState::Suspended,
            _ => true,
        }
    }
}
