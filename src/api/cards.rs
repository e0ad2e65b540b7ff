//! Which cards are free, and how to get to work on those that one has booked.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;

/// Which cards to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FreeRequest {
    /// List only the nodes that meet this goal, and of those only the cards that it asks for, if it asks for any.
    pub goal: Option<String>,
}

/// The answer to a [`FreeRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FreeCards {
    /// A row for each card or MIG slice, in order of node.
    pub gpus: Vec<CardAvailability>,
    /// The moment that the rows describe. A card whose `next_free` is this can be booked at once.
    #[schemars(with = "Time")]
    pub at: Timestamp,
}

/// Who holds a card, whether it is in use, and when it can next be booked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CardAvailability {
    /// The node's name.
    pub node: String,
    /// The node's site.
    pub site: Option<String>,
    /// The card's name, such as `gpu0`.
    pub name: String,
    /// The card's model.
    pub model: Option<String>,
    /// The card's memory in bytes, if that is stated.
    pub memory: Option<u64>,
    /// `up`, or a state of the card or its node that keeps it from being booked, such as `drained` or `maintenance`.
    pub state: String,
    /// The user who holds the card now, or the job or the reservation that holds it in a batch system.
    pub booked_by: Option<String>,
    /// The id of the booking that holds the card now.
    pub booking: Option<String>,
    /// That booking's note.
    pub note: Option<String>,
    /// When the present holder's time ends.
    #[schemars(with = "Option<Time>")]
    pub until: Option<Timestamp>,
    /// Whether the card is in use, booked or not. It is null if no agent has reported on the card lately.
    pub in_use: Option<bool>,
    /// The logins that have a process on the card.
    pub used_by: Vec<String>,
    /// The first time, from now on, at which the card could be booked. It is null if the card is out of service.
    #[schemars(with = "Option<Time>")]
    pub next_free: Option<Timestamp>,
    /// When that free time ends. It is null if nothing follows it.
    #[schemars(with = "Option<Time>")]
    pub free_until: Option<Timestamp>,
}

/// What it takes to work in a booking.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Environment {
    /// The booking's id. For a series, it is that of the date which is running or comes next.
    pub id: String,
    /// Whether the booking has started.
    pub is_running: bool,
    /// When the booking starts.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the booking ends.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// The booking's nodes.
    pub nodes: Vec<NodeEnvironment>,
    /// What the user should know, such as that the cards are only known by their numbers.
    pub warnings: Vec<String>,
}

/// How to work on one node of a booking.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NodeEnvironment {
    /// The node's name.
    pub node: String,
    /// The node's site.
    pub site: Option<String>,
    /// The broker that has the node, if it is another. Its node is reached over ssh, even to start a job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broker: Option<String>,
    /// The host name by which ssh reaches the node. For another broker's node it is `LOGIN@HOST`.
    pub host: String,
    /// The environment variables to set, such as `CUDA_VISIBLE_DEVICES`.
    pub variables: BTreeMap<String, String>,
    /// The folders to put first on the PATH, for the tools that the goal asks for with `runs`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<String>,
    /// The environment variables that must not be set.
    pub unset: Vec<String>,
    /// On a cluster, the words of the command that starts a job in the booking. A program goes after them.
    pub launcher: Vec<String>,
}
