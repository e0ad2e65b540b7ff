//! The feed of events about bookings, nodes and runs.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;
use crate::planning::booking::Change;

/// Which events to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EventsRequest {
    /// The id of the last event that was seen. By default the list starts with the oldest.
    pub after: Option<u64>,
    /// The most events to list. A page never has more than 1,000.
    pub limit: Option<usize>,
}

/// The answer to an [`EventsRequest`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Events {
    /// The events, in the order in which they were committed.
    pub events: Vec<Notice>,
    /// The value of `after` that asks for the events that follow these.
    pub next: u64,
    /// Whether some events before these are no longer kept. If so, a client must read afresh any state that it built
    /// from events.
    pub missed: bool,
}

/// What an event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Topic {
    /// A hold or a booking.
    Booking,
    /// Sources changed, and perhaps nodes with them.
    Nodes,
    /// A backup replaced everything.
    Restore,
    /// A node became `unreachable`, `reachable`, `overloaded` or `relieved`, or a `disagreement` about it began or was
    /// `resolved`. Or something failed there, as in `hook-failed`, or has `recovered`.
    Monitor,
    /// A run is in a new state.
    Run,
}

/// One event. The database holds it as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Notice {
    /// The event's id. Later events have greater ids, on every server of the database.
    pub id: u64,
    /// What the event is about.
    pub topic: Topic,
    /// When the event happened.
    #[schemars(with = "Time")]
    pub at: Timestamp,
    /// Who caused the event. It is absent if the broker or the passing of time did.
    pub by: Option<String>,
    /// The booking's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub booking: Option<String>,
    /// The owner of the booking or the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// What happened to the booking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// The run's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The node that a monitoring event is about, as `SITE/NAME` or `NAME`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The new state of the node or the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// Details of the event, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The sources that changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// The nodes that changed with the sources. The list is left out if they are too many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Vec<NodeNotice>>,
}

/// A node that has changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NodeNotice {
    /// The node's name.
    pub node: String,
    /// The node's site.
    pub site: Option<String>,
    /// What happened to the node: `added`, `changed` or `removed`.
    pub change: String,
    /// The node's state after the change, such as `drained`, if it has one.
    pub state: Option<String>,
}

impl Notice {
    /// Makes an event with no details. Its id is 0 until it is read back from the database.
    pub(crate) fn new(topic: Topic, at: Timestamp) -> Self {
        Self {
            id: 0,
            topic,
            at,
            by: None,
            booking: None,
            owner: None,
            change: None,
            run: None,
            node: None,
            state: None,
            note: None,
            sources: Vec::new(),
            nodes: None,
        }
    }
}
