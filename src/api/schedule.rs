use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Event, Time};

/// Which part of the calendar to show.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CalendarRequest {
    /// The nodes that meet this; by default those on which something is booked.
    pub goal: Option<String>,
    /// The start of the period; by default now.
    pub after: Option<String>,
    /// The end of the period, at most 366 days later. By default that of the last booking within 92 days, and at least
    /// a day later. An `ics` document has no such bounds.
    pub before: Option<String>,
    /// Only this user's bookings.
    pub owner: Option<String>,
    /// Also give it as `svg` or `ics`.
    pub format: Option<String>,
    /// At most this many nodes. A page has up to 1,000, and fewer if they have very many slots.
    pub limit: Option<usize>,
    /// How many nodes to pass over: the `next` of the page before.
    pub offset: usize,
}

/// The answer to a [`CalendarRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Schedule {
    /// The first second.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// The first second after it.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// In order of name.
    pub nodes: Vec<NodeSchedule>,
    /// If more nodes follow, the `offset` that asks for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<usize>,
    /// If the period was cut short and bookings lie beyond it, the `after` that asks for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Time>")]
    pub later: Option<Timestamp>,
    /// The same in the format that was asked for.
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
    /// In order of start.
    pub slots: Vec<Slot>,
}

/// A time for which a node is held, wholly or in part.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Slot {
    /// A booking's state, `open` for an open reservation that has not started, `maintenance`, or `outside` for
    /// what a batch system has given to others.
    pub kind: String,
    /// The booking's id, unless it is one of those three.
    pub booking: Option<String>,
    /// Its owner, or else its name.
    pub label: String,
    /// What it holds, in words.
    pub holds: String,
    /// The first second.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// The first second after it.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// From 0. Slots that overlap are in different lanes.
    pub lane: usize,
}

/// Which events to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HistoryRequest {
    /// From this time; by default a week ago.
    pub after: Option<String>,
    /// Up to this one; by default now.
    pub before: Option<String>,
    /// At most this many.
    pub limit: Option<usize>,
    /// How many to pass over.
    pub offset: usize,
}

/// The answer to a [`HistoryRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct History {
    /// In order. At one instant, one booking's end comes before another's start.
    pub events: Vec<Event>,
    /// How many the period has, whatever the limit.
    pub total: usize,
}

impl NodeSchedule {
    /// `site/name`, or the name alone.
    pub(crate) fn name(&self) -> String {
        self.site.iter().fold(self.node.clone(), |node, site| format!("{site}/{node}"))
    }

    pub(crate) fn lanes(&self) -> usize {
        self.slots.iter().map(|slot| slot.lane + 1).max().unwrap_or(1)
    }
}
