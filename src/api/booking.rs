use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

/// What to offer or book. Times are ISO 8601; one with no offset is in the broker's zone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BookingRequest {
    /// What each node must meet, in any form that [`MatchRequest`](super::MatchRequest) takes.
    pub goal: String,
    /// Such as `6h` or `1d12h`. In JSON, a number is seconds.
    #[serde(alias = "for", deserialize_with = "seconds")]
    pub duration: String,
    /// Start at exactly this time.
    pub at: Option<String>,
    /// Start no earlier.
    pub after: Option<String>,
    /// Finish by this time.
    pub before: Option<String>,
    /// How many distinct nodes; by default one.
    pub nodes: Option<usize>,
    /// Take the whole of each node.
    pub exclusive: bool,
    /// CPUs on each node, instead of what the goal implies.
    pub cpus: Option<u64>,
    /// Memory on each node, such as `64GiB`. In JSON, a number is bytes.
    #[serde(deserialize_with = "bytes")]
    pub memory: Option<String>,
    /// GPUs on each node.
    pub gpus: Option<usize>,
    /// Which nodes to try first, as for a match.
    pub rank: Option<String>,
    /// Properties, such as `site` or `network`, that all the nodes must have in common.
    #[serde(deserialize_with = "super::matching::one_or_many")]
    pub same: Vec<String>,
    /// What the fewest nodes must add up to, such as `gpus >= 16, memory >= 2TiB`.
    pub total: Option<String>,
    /// Look at the nodes through this view.
    pub view: Option<String>,
    /// How many offers to make; by default 3.
    pub limit: Option<usize>,
    /// Repeating a booking under the same key returns the first, and books nothing more.
    pub key: Option<String>,
}

impl BookingRequest {
    /// One node that meets `goal`, for `duration`, as early as possible.
    pub fn new(goal: impl Into<String>, duration: impl Into<String>) -> Self {
        Self { goal: goal.into(), duration: duration.into(), ..Self::default() }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a text with a unit, or a whole number")]
enum Measure {
    Text(String),
    Number(u64),
}

impl Measure {
    fn in_unit(self, unit: &str) -> String {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => format!("{number}{unit}"),
        }
    }
}

fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    Ok(Measure::deserialize(input)?.in_unit("s"))
}

fn bytes<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<Measure>::deserialize(input)?.map(|measure| measure.in_unit("B")))
}

/// Ways to meet a request.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Offers {
    /// The goal as it was understood.
    pub goal: String,
    /// Best first.
    pub offers: Vec<Offer>,
}

/// A slot that was free when it was offered. It holds nothing until it is accepted.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Offer {
    /// What to accept, and then the booking's id.
    pub id: String,
    /// The first second.
    pub start: Timestamp,
    /// The first second after it.
    pub end: Timestamp,
    /// When it can no longer be accepted.
    pub expires: Timestamp,
    /// One for each node.
    pub allocations: Vec<Allocation>,
}

/// An agreement that was accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Booking {
    /// What to cancel it by.
    pub id: String,
    /// Where it is in its life.
    pub state: BookingState,
    /// The first second.
    pub start: Timestamp,
    /// The first second after it.
    pub end: Timestamp,
    /// The goal as it was understood.
    pub goal: String,
    /// One for each node.
    pub allocations: Vec<Allocation>,
}

/// Where a booking is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BookingState {
    /// Booked, and not yet running.
    Accepted,
    /// Running.
    Active,
    /// Over.
    Completed,
    /// Given back.
    Cancelled,
}

impl std::fmt::Display for BookingState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["accepted", "active", "completed", "cancelled"][*self as usize])
    }
}

/// What a booking holds of one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Allocation {
    /// The node's name.
    pub node: String,
    /// The node's site.
    pub site: Option<String>,
    /// How many CPUs.
    pub cpus: u64,
    /// In bytes.
    pub memory: u64,
    /// The devices, by name.
    pub gpus: Vec<String>,
    /// Whether nothing else may be on the node.
    pub exclusive: bool,
}

/// Which bookings to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BookingsRequest {
    /// Also those that are over or cancelled.
    pub all: bool,
    /// At most this many.
    pub limit: Option<usize>,
}

/// The answer to a [`BookingsRequest`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bookings {
    /// In order of start.
    pub bookings: Vec<Booking>,
}
