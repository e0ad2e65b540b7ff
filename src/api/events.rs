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
    /// The id of the last one that was seen; by default none was.
    pub after: Option<u64>,
    /// At most this many, and no more than 1,000.
    pub limit: Option<usize>,
}

/// The answer to an [`EventsRequest`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Events {
    /// In the order in which they were committed.
    pub events: Vec<Notice>,
    /// The `after` that asks for those which follow.
    pub next: u64,
    /// Whether some before these are no longer kept, so that what was built from them has to be read afresh.
    pub missed: bool,
}

/// What an event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Topic {
    /// A hold or a booking.
    Booking,
    /// Sources, and with them perhaps nodes.
    Nodes,
    /// A backup replaced everything.
    Restore,
    /// A node became `unreachable`, `reachable`, `overloaded` or `relieved`.
    Monitor,
    /// A run is in a new state.
    Run,
}

/// One event. The database holds it as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Notice {
    /// Later ones have greater ids, on every server of the database.
    pub id: u64,
    /// What it is about.
    pub topic: Topic,
    /// When it happened.
    #[schemars(with = "Time")]
    pub at: Timestamp,
    /// Who did it, unless the broker or the clock did.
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
    /// The node that monitoring speaks of, after its site if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// What that node or that run has become.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    /// The details.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The sources that changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    /// The nodes that changed with them. It is left out if they are too many to list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Vec<NodeNotice>>,
}

/// A node that has changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NodeNotice {
    /// Its name.
    pub node: String,
    /// Its site.
    pub site: Option<String>,
    /// `added`, `changed` or `removed`.
    pub change: String,
    /// Such as `drained`, if it has one now.
    pub state: Option<String>,
}

impl Notice {
    /// It gets its id when it is read.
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
