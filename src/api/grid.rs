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
    /// Its name.
    pub name: String,
    /// Its site.
    pub site: Option<String>,
    /// `up`, `overloaded`, or what keeps it from being booked, such as `unreachable`.
    pub state: String,
    /// The seconds since it was last reported on, if it has been.
    pub age: Option<u64>,
    /// Its live properties, in base units. Those that have expired are left out.
    pub values: BTreeMap<String, f64>,
}

/// Whether a user may use a node just now.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AuthorizationRequest {
    /// The user's name.
    pub user: String,
    /// The node's name, or `NAME@SITE`.
    pub node: String,
    /// Also allow it if nobody has booked any of the node.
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
    /// The worker in this process that is to do it.
    #[serde(skip)]
    pub(crate) worker: Option<String>,
}

/// What is installed where, and what could be.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Deployments {
    /// The deployments, sorted by activity and then by node.
    pub deployments: Vec<Deployment>,
    /// For each activity, the `NAME@DIGEST` by which a machine's owner allows its recipe. For a faulty recipe, the
    /// fault is given instead.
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
    /// Where it is in its life.
    pub state: DeploymentState,
    /// The path of its executable.
    pub executable: Option<String>,
    /// When it is removed.
    #[schemars(with = "Option<Time>")]
    pub expires: Option<Timestamp>,
    /// Why it could not be installed or removed.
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
