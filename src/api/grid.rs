//! Requests about the state of nodes, who may use them, and what is installed on them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Holding, Time};

/// Which nodes to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NodesRequest {
    /// List only the nodes that meet this goal; by default all.
    pub goal: Option<String>,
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
    /// The seconds since the last report on the node, if there has been one.
    pub age: Option<u64>,
    /// The node's live values in base units, keyed by property. Values that have expired are left out.
    pub values: BTreeMap<String, f64>,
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
    /// The path of the installed executable.
    pub executable: Option<String>,
    /// When the deployment expires and is removed.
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
    Removing,
    Revoked,
    Failed,
}

impl std::fmt::Display for DeploymentState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
