//! What agents and the broker tell each other. An agent says how things are, hears how they should be, and makes up
//! the difference, so any message may be lost or repeated.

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
use crate::config::Overrun;
use crate::knowledge::import::local;

/// How a node is doing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Report {
    /// `NAME` or `NAME@SITE`. By default the name on an agent's token, or else `host`.
    pub node: Option<String>,
    pub host: String,
    /// Whether more reports will follow, so that the node is down when they stop.
    pub heartbeat: bool,
    /// It changes when the description does.
    pub digest: String,
    /// Needed only when the broker has asked for it.
    pub description: Option<Description>,
    /// By the names of live properties, in base units.
    pub values: BTreeMap<String, f64>,
    /// The CPUs that are in use.
    pub busy: Option<f64>,
    /// By the ids of information providers.
    pub provided: BTreeMap<String, String>,
}

/// What seldom changes about a node.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    pub machine: local::Report,
    /// By property, a number with or without a unit.
    pub benchmarks: BTreeMap<String, String>,
    /// Those that are healthy.
    pub deployments: Vec<Installed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Installed {
    /// An IRI.
    pub activity: String,
    pub executable: Option<String>,
    pub version: Option<String>,
    #[schemars(with = "Option<Time>")]
    pub expires: Option<Timestamp>,
}

/// The answer to a report.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Acknowledgement {
    /// `NAME` or `NAME@SITE`.
    pub node: String,
    /// Seconds until the next report is due.
    pub period: u64,
    /// If not, the report is to be sent again with its description.
    pub is_described: bool,
    /// By id, the expressions of the information providers that the node's description names.
    pub providers: BTreeMap<String, String>,
    pub warnings: Vec<Error>,
}

/// An inventory that will be sent again. What it says of live properties expires, and is not logged.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Refresh {
    pub inventory: ImportRequest,
    /// Seconds until the next.
    pub period: u32,
}

/// The nodes that an agent speaks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AgentScope {
    /// `NAME` or `NAME@SITE`.
    Node(String),
    /// All that a source describes.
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
    /// Its owner.
    pub user: String,
    /// The node, the devices and the amounts.
    #[serde(flatten)]
    pub allocation: Allocation,
}

/// How things are in a batch system.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Enforcement {
    /// The source that describes its nodes.
    pub source: String,
    /// What it has given to others.
    pub outside: Vec<OutsideReservation>,
    /// The reservations that it was last asked for, each with the reason if it does not have it.
    pub answers: Vec<(Reservation, Option<String>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutsideReservation {
    pub name: String,
    /// Each start and end.
    #[schemars(with = "Vec<(Time, Time)>")]
    pub times: Vec<(Timestamp, Timestamp)>,
    /// By name, with what is taken of each.
    pub nodes: BTreeMap<String, Share>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Share {
    Whole,
    Cores(u32),
    Cpus(u32),
}

/// The reservations that a batch system should have.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Reservations {
    pub reservations: Vec<Reservation>,
}

/// One leg of a booking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reservation {
    /// The booking's id, and after the first leg its number.
    pub name: String,
    pub booking: String,
    pub user: String,
    #[schemars(with = "Time")]
    pub start: Timestamp,
    #[schemars(with = "Time")]
    pub end: Timestamp,
    pub nodes: Vec<Reserved>,
    /// Whether a job may stay, suspended, after the end.
    pub is_flexible: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reserved {
    pub node: String,
    pub cpus: u64,
    /// Those that have the CPUs.
    pub cores: u64,
    pub gpus: usize,
    pub is_whole: bool,
}

/// What a worker will do, and what has become of what it was given.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkRequest {
    #[serde(rename = "reach")]
    pub scope: AgentScope,
    /// The name of a worker that takes only what is meant for it.
    pub private: Option<String>,
    /// Those whose steps it runs.
    pub users: Vec<String>,
    /// Those that it installs.
    pub recipes: Vec<String>,
    pub tasks: Vec<TaskNews>,
    /// By id, those that are done, each with the cause if it failed.
    pub installs: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TaskNews {
    pub id: String,
    pub state: TaskState,
    /// The end of its log, once it is over.
    pub log: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TaskState {
    Queued,
    Running,
    Suspended,
    Succeeded,
    Failed(String),
    /// Its script exited with this status, which is not 0.
    Exited(u8),
    /// Its script was killed by this signal.
    Killed(u8),
    /// It was stopped at the end of its booking.
    Overran,
    /// Through no fault of its own.
    Lost(String),
}

/// All that a worker should have under way. It stops whatever else it has.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Work {
    pub tasks: Vec<Task>,
    pub installs: Vec<Install>,
}

/// One attempt at a step.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub id: String,
    pub user: String,
    /// As far as the broker knows.
    pub state: StepState,
    /// For `sh`.
    pub script: String,
    /// The file that the script writes its log to.
    pub log: String,
    /// The name of its reservation.
    pub reservation: String,
    pub allocations: Vec<Allocation>,
    pub overrun: Overrun,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Install {
    pub id: String,
    /// What it depends on comes first.
    pub recipes: Vec<Recipe>,
    /// Instead, the IRI of an activity to uninstall.
    pub removal: Option<String>,
}

impl TaskState {
    pub fn is_over(&self) -> bool {
        !matches!(self, Self::Queued | Self::Running | Self::Suspended)
    }
}

impl Task {
    /// Whether it has its nodes just now. A suspended one waits for its next booking.
    pub fn is_booked(&self, now: Timestamp) -> bool {
        // The broker's clock says when it first starts.
        self.allocations.iter().all(|it| now < it.end && (it.start <= now || self.state != StepState::Suspended))
    }

    /// Whether the broker has yet to hear of `state`.
    pub fn is_news(&self, state: &TaskState) -> bool {
        match state {
            TaskState::Queued => false,
            TaskState::Running => self.state != StepState::Running,
            TaskState::Suspended => self.state != StepState::Suspended,
            _ => true,
        }
    }
}
