//! Requests for offers and bookings, and their replies.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;
use super::workflow_steps::Workflow;
use crate::base::diagnostic::Error;
use crate::planning::OfferKind;
use crate::planning::booking::{BookingState, Change};

/// What to offer or book. A time is ISO 8601, or a phrase such as `tomorrow 9:00`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BookingRequest {
    /// What each node must meet, in any form that [`MatchRequest`](super::MatchRequest) takes.
    pub goal: String,
    /// How long to book for, such as `6h` or `1d12h`. In JSON, a number is seconds.
    #[serde(alias = "for", deserialize_with = "super::lenient::seconds")]
    pub duration: String,
    /// The start that is wanted. A booking starts just then, and offers lie around it.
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
    #[serde(deserialize_with = "super::lenient::bytes")]
    pub memory: Option<String>,
    /// GPUs on each node.
    pub gpus: Option<usize>,
    /// Which nodes to try first, as for a match.
    pub rank: Option<String>,
    /// Properties, such as `site` or `network`, that all the nodes must have in common.
    #[serde(deserialize_with = "super::lenient::one_or_many")]
    pub same: Vec<String>,
    /// What the fewest nodes must add up to, such as `gpus >= 16, memory >= 2TiB`.
    pub total: Option<String>,
    /// Look at the nodes through this view.
    pub view: Option<String>,
    /// Goals for further nodes at the same time, one node each.
    #[serde(deserialize_with = "super::lenient::one_or_many")]
    pub with: Vec<String>,
    /// A workflow to book, with a node for each step in the order of their dependencies. In JSON, a reply of `compose`
    /// stands for its first workflow.
    #[serde(deserialize_with = "super::lenient::first_workflow")]
    pub workflow: Option<Workflow>,
    /// The most that the booking may cost, in credits.
    #[serde(alias = "max-cost")]
    pub max_cost: Option<f64>,
    /// How readily offers may start at another time than is wanted, from 0 to 10; by default 5.
    #[serde(alias = "flex-start")]
    pub flex_start: Option<u8>,
    /// How readily offers may finish after `before`, from 0 to 10; by default 0.
    #[serde(alias = "flex-end")]
    pub flex_end: Option<u8>,
    /// How readily offers may cost more than `max_cost`, from 0 to 10; by default not at all. It also sets the client's
    /// class, unless the operator has set one.
    #[serde(alias = "flex-cost")]
    pub flex_cost: Option<u8>,
    /// The job is malleable, and this fraction of it is serial.
    pub amdahl: Option<f64>,
    /// The job is malleable, with these speeds on so many CPUs: `1:1, 8:6.5, 16:11`.
    pub speedups: Option<String>,
    /// Promise the capability, and bind the nodes only at the start.
    pub open: bool,
    /// Only hold the slot, to be accepted shortly.
    pub hold: bool,
    /// How to lease the deployments that the goal asks for with `runs`: `shared`, which is the default, or `exclusive`.
    pub lease: Option<String>,
    /// Whose booking it is, if an admin makes it for another.
    pub user: Option<String>,
    /// The project whose quota and account it counts against.
    pub project: Option<String>,
    /// An offer or a hold to turn down. What this request leaves unset is taken from it.
    pub counter: Option<String>,
    /// How many offers to make; by default 5.
    pub limit: Option<usize>,
    /// An idempotency key. Repeating a request under the same key returns the first booking, and books nothing more.
    pub key: Option<String>,
    /// Ask this broker's peers too.
    pub federated: bool,
}

impl BookingRequest {
    /// One node that meets `goal`, for `duration`, as early as possible.
    pub fn new(goal: impl Into<String>, duration: impl Into<String>) -> Self {
        Self { goal: goal.into(), duration: duration.into(), ..Self::default() }
    }

    /// Whether the request's nodes may come from several brokers.
    pub(crate) fn is_divisible(&self) -> bool {
        self.same.is_empty() && self.total.is_none()
    }

    /// The most parts into which the request can be divided among brokers.
    pub(crate) fn shares(&self) -> usize {
        self.nodes.filter(|_| self.is_divisible()).unwrap_or(1)
    }
}

/// Requests that compete for nodes, and are booked with the most constrained first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BatchRequest {
    /// The requests, each of which is booked or refused on its own.
    pub requests: Vec<BookingRequest>,
}

/// The answer to a [`BatchRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Batch {
    /// The outcomes, in the order of the requests.
    pub outcomes: Vec<BatchOutcome>,
}

/// What became of one request in a batch.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BatchOutcome {
    /// The booking, if the request was booked.
    pub booking: Option<Booking>,
    /// The reason, if the request was not booked.
    pub error: Option<Error>,
}

/// Ways to meet a request.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Offers {
    /// The goal as it was understood.
    pub goal: String,
    /// The start that is wanted, as it was understood.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// The time to finish by, as it was understood.
    #[schemars(with = "Option<Time>")]
    pub before: Option<Timestamp>,
    /// The offers, best first.
    pub offers: Vec<Offer>,
    /// In the reply to a federated request, what came of each broker.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<super::PeerOutcome>,
}

/// A slot that was free when it was offered. It holds nothing until it is accepted.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Offer {
    /// The id by which the offer is accepted. It then becomes the booking's id.
    pub id: String,
    /// When it starts.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When it ends. The end itself is not included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// When it can no longer be accepted.
    #[schemars(with = "Time")]
    pub expires: Timestamp,
    /// How it came about.
    pub kind: OfferKind,
    /// How far it is from the request, over time, amounts, hardware and cost.
    pub distance: f64,
    /// How the offer differs from the request, in words.
    pub gives_up: Vec<String>,
    /// The cost, in credits.
    pub cost: u64,
    /// What the offer would take of each node.
    pub allocations: Vec<Allocation>,
}

/// An offer, a hold or a booking, at any point of its life cycle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Booking {
    /// The id by which the booking is shown, changed or cancelled.
    pub id: String,
    /// Where it is in its life.
    pub state: BookingState,
    /// When it starts.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When it ends. The end itself is not included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// The goal as it was understood.
    pub goal: String,
    /// What the booking holds of each node.
    pub allocations: Vec<Allocation>,
    /// Who asked for it.
    pub owner: String,
    /// The project that it counts against.
    pub project: Option<String>,
    /// The cost in credits, less refunds.
    pub cost: u64,
    /// Whether its nodes are bound only at the start.
    pub open: bool,
    /// For an offer or a hold, when it can no longer be accepted.
    #[schemars(with = "Option<Time>")]
    pub expires: Option<Timestamp>,
    /// When it is terminated, unless it is claimed first.
    #[schemars(with = "Option<Time>")]
    pub claim_by: Option<Timestamp>,
    /// Why its nodes cannot honour it, if they cannot.
    pub problem: Option<String>,
    /// Whether a batch system has confirmed that it keeps others off all that the booking holds.
    #[serde(default)]
    pub enforced: bool,
    /// The batch system's reason, if it has refused to enforce the booking.
    pub refusal: Option<String>,
    /// The run that it was made for.
    pub run: Option<String>,
    /// What has happened to the booking, oldest first.
    pub history: Vec<Event>,
    /// In the reply to a federated request, what came of each broker.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<super::PeerOutcome>,
}

/// Something that happened to an offer, a hold or a booking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// When it happened.
    #[schemars(with = "Time")]
    pub at: Timestamp,
    /// The booking's id.
    pub booking: String,
    /// What happened.
    pub change: Change,
    /// Who did it, unless the broker or the clock did.
    pub by: Option<String>,
    /// The details.
    pub note: Option<String>,
}

/// What a booking holds of one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Allocation {
    /// The node's name. It is empty, as are the site and the devices, in an open reservation that has not started.
    pub node: String,
    /// The node's site.
    pub site: Option<String>,
    /// In a federation, the broker that has the node: `local`, a peer's name, or `PEER/NAME` for a peer's peer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broker: Option<String>,
    /// How many CPUs.
    pub cpus: u64,
    /// The memory, in bytes.
    pub memory: u64,
    /// The devices, by name.
    pub gpus: Vec<String>,
    /// How many devices.
    pub devices: usize,
    /// Whether nothing else may be on the node.
    pub exclusive: bool,
    /// When the allocation starts. It differs from the booking's start only in a workflow.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the allocation ends. The end itself is not included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// In a workflow, the activity that it is for.
    pub step: Option<String>,
    /// The activities whose deployments it leases.
    pub leases: Vec<String>,
}

/// Which bookings to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BookingsRequest {
    /// Also list the bookings that are over or cancelled.
    pub all: bool,
    /// List only this user's bookings.
    pub owner: Option<String>,
    /// List only this project's bookings.
    pub project: Option<String>,
    /// At most this many.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

/// The answer to a [`BookingsRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Bookings {
    /// The bookings in order of start. Those that were forwarded to peers come after the others.
    pub bookings: Vec<Booking>,
    /// If the limit left some out, the `cursor` that asks for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}
