//! Requests about the state of nodes, who may use them, and what is installed on them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Holding, Time};

use crate::base::diagnostic::Error;
use crate::knowledge::import::drivers::GpuProcess;

/// Which nodes to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NodesRequest {
    /// List only the nodes that meet this goal; by default all.
    pub goal: Option<String>,
    /// List only the nodes whose `SITE/NAME` contains this text, in any letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// List only the nodes that are doing so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub only: Option<NodeSelection>,
}

/// A way in which a node can be doing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NodeSelection {
    /// The node or one of its cards cannot be booked now.
    OutOfService,
    /// An agent has reported on the node.
    Reporting,
}

/// The answer to a [`NodesRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Nodes {
    /// The nodes, in order of name.
    pub nodes: Vec<NodeStatus>,
}

/// How a node is doing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NodeStatus {
    /// The node's name.
    pub name: String,
    /// The node's site.
    pub site: Option<String>,
    /// `up`, `overloaded`, or a state that keeps the node from being booked, such as `unreachable`.
    pub state: String,
    /// The reason that was given for that state.
    #[serde(default)]
    pub reason: Option<String>,
    /// The node's CPUs, memory and parts.
    #[serde(default)]
    pub summary: super::Summary,
    /// The seconds since the last report on the node, if there has been one.
    pub age: Option<u64>,
    /// The node's live values in base units, keyed by property. Values that have expired are left out.
    pub values: BTreeMap<String, f64>,
    /// How many of the node's working cards nobody holds at present, in use or not. It is null if the node has no card.
    #[serde(default)]
    pub unbooked_gpus: Option<usize>,
    /// The node's cards, slices and other devices.
    #[serde(default)]
    pub gpus: Vec<CardStatus>,
    /// Where sources disagree on what the node is or has.
    #[serde(default)]
    pub disagreements: Vec<String>,
    /// The start hooks, benchmarks and providers that fail on the node at present, each with the cause.
    #[serde(default)]
    pub faults: Vec<String>,
}

/// How a card, a slice or another device is doing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CardStatus {
    /// The card's name, such as `gpu0`.
    pub name: String,
    /// The card's model.
    pub model: Option<String>,
    /// The card's UUID.
    pub uuid: Option<String>,
    /// `up`, `sliced` if only its slices can be booked, or a state that keeps it from being booked, such as `drained`.
    pub state: String,
    /// The reason that was given for that state.
    pub reason: Option<String>,
    /// The share of the time that it computes, from 0 to 100, as its agent last reported.
    pub utilization: Option<f64>,
    /// The bytes of its memory that are in use.
    pub used_memory: Option<u64>,
    /// The processes that use it.
    pub processes: Vec<GpuProcess>,
}

/// A request to take a node or one card out of service.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DrainRequest {
    /// The node, as `NAME`, `NAME@SITE` or `SITE/NAME`.
    pub node: String,
    /// Only this card or slice, by its name, its UUID or its bus address.
    pub gpu: Option<String>,
    /// Why, for those whose bookings move.
    pub reason: Option<String>,
    /// Only say what would happen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

/// A request to put a drained node or card back into service.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ResumeRequest {
    /// The node, as `NAME`, `NAME@SITE` or `SITE/NAME`.
    pub node: String,
    /// Only this card or slice, by its name, its UUID or its bus address.
    pub gpu: Option<String>,
}

/// The state of a node or a card after it was drained or resumed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Drained {
    /// The node's name.
    pub node: String,
    /// The node's site.
    pub site: Option<String>,
    /// The card's name, unless the request was about the whole node.
    pub gpu: Option<String>,
    /// `up`, or a state that keeps it from being booked.
    pub state: String,
    /// The reason that was given for that state.
    pub reason: Option<String>,
    /// The bookings that were moved or flagged, and anything else that keeps it out of service.
    pub warnings: Vec<Error>,
    /// In the reply to a dry run, what would become of the bookings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consequences: Option<super::Consequences>,
}

/// Asks whether a user may use a node at this moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AuthorizationRequest {
    /// The user's name.
    pub user: String,
    /// The node's name, or `NAME@SITE`.
    pub node: String,
    /// Also allow the user if no part of the node is booked by anyone.
    #[serde(alias = "or-unbooked")]
    pub or_unbooked: bool,
}

/// The answer to an [`AuthorizationRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Authorization {
    /// Whether the user may use the node.
    pub allowed: bool,
    /// The reason for the verdict, in words.
    pub reason: String,
    /// What the user holds of the node.
    pub holdings: Vec<Holding>,
}

/// An activity to install on a node, or to remove from it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DeployRequest {
    /// The name of an activity or of its type.
    pub activity: String,
    /// The node's name, or `NAME@SITE`.
    pub node: String,
    /// For an admin: remove the deployment even if runs, bookings or other deployments need it. Their owners are told.
    pub force: bool,
    /// The name of the worker in this process that is to do the install or the removal, instead of an agent.
    #[serde(skip)]
    pub(crate) worker: Option<String>,
}

/// What is installed where, and what could be.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Deployments {
    /// The deployments, sorted by activity and then by node.
    pub deployments: Vec<Deployment>,
    /// For each activity, the `NAME@DIGEST` that a machine's owner lists to allow the activity's install recipe. For a
    /// faulty recipe, the fault is given instead.
    pub recipes: BTreeMap<String, String>,
}

/// One activity on one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Deployment {
    /// The activity's name.
    pub activity: String,
    /// The node, as `SITE/NAME` or `NAME`.
    pub node: String,
    /// The deployment's state.
    pub state: DeploymentState,
    /// The version that the deployment's recipe or description states.
    #[serde(default)]
    pub version: Option<String>,
    /// The digest of the recipe that it was installed by.
    #[serde(default)]
    pub digest: Option<String>,
    /// The path of the installed executable.
    pub executable: Option<String>,
    /// When the deployment expires. It is removed then, or as soon as nothing needs it.
    #[schemars(with = "Option<Time>")]
    pub expires: Option<Timestamp>,
    /// Why the activity could not be installed or removed.
    pub failure: Option<String>,
}

/// Where a [`Deployment`] is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each says what it is")]
pub enum DeploymentState {
    Installing,
    Deployed,
    /// The tool's recipe has changed since it was installed.
    Outdated,
    Removing,
    Revoked,
    Failed,
}

impl std::fmt::Display for DeploymentState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
