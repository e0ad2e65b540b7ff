//! Requests for the calendar and the history of bookings, and their replies.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Event, Time};

/// Which part of the calendar to show.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CalendarRequest {
    /// Show the nodes that meet this goal; by default those on which something is booked.
    pub goal: Option<String>,
    /// The start of the period; by default now.
    pub after: Option<String>,
    /// The end of the period, at most 366 days after its start. By default it is the end of the last booking within 92
    /// days, and at least a day after the start. These limits do not apply to an `ics` document.
    pub before: Option<String>,
    /// Only this user's bookings.
    pub owner: Option<String>,
    /// Also give the calendar as an `svg` or `ics` document.
    pub format: Option<String>,
    /// The most nodes to show. A page has up to 1,000, and fewer if the nodes have very many slots.
    pub limit: Option<usize>,
    /// How many nodes to pass over: the `next` of the page before.
    pub offset: usize,
}

/// The answer to a [`CalendarRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Schedule {
    /// The start of the period.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// The end of the period, which is not itself included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// The nodes, in order of name.
    pub nodes: Vec<NodeSchedule>,
    /// If more nodes follow, the `offset` that asks for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<usize>,
    /// If the period was cut short and bookings lie beyond it, the `after` that asks for those bookings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub later: Option<Timestamp>,
    /// The calendar in the format that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
}

/// One row of a Gantt chart.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NodeSchedule {
    /// The node's name.
    pub node: String,
    /// The node's site.
    pub site: Option<String>,
    /// The node's slots, in order of start.
    pub slots: Vec<Slot>,
}

/// A time for which a node is held, wholly or in part.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Slot {
    /// What holds the node: the state of a booking, `open` for an open reservation that has not started, `maintenance`,
    /// or `outside` for what a batch system has given to others.
    pub kind: String,
    /// The booking's id, unless the kind is `open`, `maintenance` or `outside`.
    pub booking: Option<String>,
    /// The booking's owner. If the slot is not a booking, this is a name for what holds the node.
    pub label: String,
    /// What the slot holds of the node, in words.
    pub holds: String,
    /// When the slot starts.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the slot ends. The end itself is not included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// The slot's lane within the row, counted from 0. Slots that overlap are in different lanes.
    pub lane: usize,
}

/// Which events to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HistoryRequest {
    /// The start of the period; by default a week ago.
    pub after: Option<String>,
    /// The end of the period; by default now.
    pub before: Option<String>,
    /// List only the events of this user's bookings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// The most events to list.
    pub limit: Option<usize>,
    /// How many events to skip.
    pub offset: usize,
}

/// The answer to a [`HistoryRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct History {
    /// The events, oldest first. At one instant, one booking's end comes before another's start.
    pub events: Vec<Event>,
    /// How many events the period has, whatever the limit.
    pub total: usize,
}

impl NodeSchedule {
    /// Returns the node's name as `site/name`, or the name alone if the node has no site.
    pub(crate) fn name(&self) -> String {
        match &self.site {
            Some(site) => format!("{site}/{}", self.node),
            None => self.node.clone(),
        }
    }

    pub(crate) fn lanes(&self) -> usize {
        self.slots.iter().map(|slot| slot.lane + 1).max().unwrap_or(1)
    }
}
