//! The timeline, which shows who has which card at what time.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;

/// Which part of the timeline to show.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TimelineRequest {
    /// Show only the nodes that meet this goal, and of those only the cards that it asks for, if it asks for any.
    pub goal: Option<String>,
    /// Show only the nodes whose `SITE/NAME` contains this text, in any letter case.
    pub name: Option<String>,
    /// Show only the nodes that are in service, and have a card or else CPUs that nobody holds now.
    pub free: bool,
    /// The start of the period; by default now.
    pub after: Option<String>,
    /// The end of the period, at most 366 days after its start; by default a week after it.
    pub before: Option<String>,
    /// The most nodes to show; by default 25. A page has up to 1,000, and fewer if the nodes have very many slots.
    pub limit: Option<usize>,
    /// How many nodes to pass over: the `next` of the page before.
    pub offset: usize,
}

/// The answer to a [`TimelineRequest`].
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Timeline {
    #[schemars(with = "Time")]
    pub start: Timestamp,
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// The broker's time.
    #[schemars(with = "Time")]
    pub now: Timestamp,
    /// How many nodes the broker has.
    pub known: usize,
    /// How many of them the request asks for, on all pages.
    pub total: usize,
    /// The nodes with cards come first, and then they are in order of site and name.
    pub nodes: Vec<TimelineNode>,
    /// If more nodes follow, the `offset` that asks for them.
    pub next: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TimelineNode {
    pub name: String,
    pub site: Option<String>,
    /// `up`, or a state that keeps the node from being booked, such as `drained`. Maintenance is among the slots.
    pub state: String,
    pub reason: Option<String>,
    pub cpus: Option<u64>,
    /// The memory, in bytes.
    pub memory: Option<u64>,
    /// How many seconds the node needs after each booking, to be cleaned up.
    pub cleanup: i64,
    /// How many cards the node has, whether or not the goal asks for them.
    pub card_count: usize,
    pub cards: Vec<TimelineCard>,
    /// The slots, in order of start.
    pub slots: Vec<TimelineSlot>,
}

/// A card or a MIG slice.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TimelineCard {
    pub name: String,
    pub model: Option<String>,
    /// The memory in bytes, if that is stated.
    pub memory: Option<u64>,
    /// A goal's clause that asks for this very card, or for one of its model if it has no `gm:name`.
    pub clause: String,
    /// `up`, or a state that keeps the card from being booked.
    pub state: String,
    pub reason: Option<String>,
    /// Whether the card is in use now, booked or not. It is null if no agent has reported on the card lately.
    pub in_use: Option<bool>,
    /// The logins that have a process on the card.
    pub used_by: Vec<String>,
}

/// A time for which a node is held, wholly or in part.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TimelineSlot {
    /// The state of a booking, or else `open`, `maintenance` or `outside`, as in the calendar, or `cleanup`.
    pub kind: String,
    pub booking: Option<String>,
    /// The booking's owner, or a name for what else holds the node.
    pub label: String,
    pub note: Option<String>,
    /// Why a booking that is not over may not be honoured.
    pub problem: Option<String>,
    #[schemars(with = "Time")]
    pub start: Timestamp,
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// Whether the slot keeps everyone off the whole node.
    pub exclusive: bool,
    pub cpus: u64,
    /// The names of the cards that are held.
    pub gpus: Vec<String>,
    /// The share, from 0 to 1, of the measured time in which the booking's cards on this node were at work.
    pub used: Option<f64>,
}
