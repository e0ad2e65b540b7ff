//! Offers and bookings, as replies show them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;
use crate::base::diagnostic::Error;
use crate::planning::OfferKind;
use crate::planning::booking::{BookingState, Change};

/// The answer to a [`BatchRequest`](super::BatchRequest).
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
    /// In the reply to a federated request, whether each broker answered, and if not, why not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<super::PeerOutcome>,
}

/// A slot that was free when it was offered. It holds nothing until it is accepted.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Offer {
    /// The id by which the offer is accepted. It then becomes the booking's id.
    pub id: String,
    /// When the offered slot starts.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the offered slot ends. The end itself is not included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// The time from which the offer can no longer be accepted.
    #[schemars(with = "Time")]
    pub expires: Timestamp,
    /// How the offer was found.
    pub kind: OfferKind,
    /// How far the offer is from the request in time, amounts, hardware and cost. Lower is nearer.
    pub distance: f64,
    /// How the offer differs from the request, in words.
    pub gives_up: Vec<String>,
    /// The cost, in credits.
    pub cost: u64,
    /// What the offer would take of each node.
    pub allocations: Vec<Allocation>,
    /// For each expression of `rank`, the value of the offer's worst node. It is null where that is not known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rank: Vec<Option<f64>>,
    /// Why a batch system could not enforce the booking, if that is known already.
    #[serde(default)]
    pub refusal: Option<String>,
    /// What the user should know before accepting, such as that a card is in use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// An offer, a hold or a booking, at any point of its life cycle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Booking {
    /// The id by which the booking is shown, changed or cancelled.
    pub id: String,
    /// The booking's state.
    pub state: BookingState,
    /// When the booking starts.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the booking ends. The end itself is not included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// The goal as it was understood.
    pub goal: String,
    /// What the booking holds of each node.
    pub allocations: Vec<Allocation>,
    /// The user who owns the booking.
    pub owner: String,
    /// The project whose quota and account the booking counts against.
    pub project: Option<String>,
    /// If the owner is a peer, the user for whom it has booked, as `user@broker`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guest: Option<String>,
    /// For a booking at other brokers, how its user gets onto the nodes of each, or why they cannot.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub access: Vec<String>,
    /// The cost in credits, less refunds.
    pub cost: u64,
    /// Whether this is an open reservation, whose nodes may be swapped until it starts.
    pub open: bool,
    /// For an offer or a hold, when it can no longer be accepted.
    #[schemars(with = "Option<Time>")]
    pub expires: Option<Timestamp>,
    /// When the booking will be terminated, unless it is claimed first.
    #[schemars(with = "Option<Time>")]
    pub claim_by: Option<Timestamp>,
    /// Why the booking's nodes can no longer provide what was booked, if they cannot.
    pub problem: Option<String>,
    /// Whether others are kept off all that the booking holds, by a batch system or by locks on its cards.
    #[serde(default)]
    pub enforced: bool,
    /// Why the booking is not enforced, on a node where bookings should be.
    pub refusal: Option<String>,
    /// On a cluster, the commands that submit jobs which take what was booked. A script's name goes after each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub submit: Vec<String>,
    /// The ids of the first few batch jobs that were submitted by hand in the booking, and have not ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<String>,
    /// In the reply that makes or changes the booking, what its owner should know, such as that a card is in use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The id of the run that the booking was made for, if any.
    pub run: Option<String>,
    /// Whether this only shows what would be booked. If so, it has no id and no history, and its state is `offered`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// The owner's remark on the booking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Whether the members of the booking's project may use it too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// Whether the booking will move up if an earlier slot comes free.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waiting: bool,
    /// For a series, its dates. The other fields then cover those that stand, or all if none does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dates: Vec<SeriesDate>,
    /// In the reply to a request with `displace`, what becomes of the bookings that were in the way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub displaced: Vec<Displaced>,
    /// In a preview of displacing others, the value of `confirm` that goes ahead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<String>,
    /// What has happened to the booking, oldest first.
    pub history: Vec<Event>,
    /// In the reply to a federated request, whether each broker answered, and if not, why not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<super::PeerOutcome>,
}

/// One date of a series. It is a booking of its own, which can be changed or cancelled by its id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SeriesDate {
    /// The id of the series, a dot and the date's number.
    pub id: String,
    /// The date's state.
    pub state: BookingState,
    /// When the date starts.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the date ends.
    #[schemars(with = "Time")]
    pub end: Timestamp,
}

/// A booking that gives way to an admin's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Displaced {
    /// The booking's id.
    pub id: String,
    /// The user who owns it.
    pub owner: String,
    /// `moved` to other nodes or cards at the same time, `shortened`, or `terminated`.
    pub change: Change,
    /// The credits that are given back.
    pub refund: u64,
    /// The id of the hold that keeps the next slot for the owner, if one was found. A preview has none.
    pub offer: Option<String>,
    /// When that slot starts.
    #[schemars(with = "Option<Time>")]
    pub next_start: Option<Timestamp>,
    /// The ids of the batch jobs that were submitted by hand in the booking.
    pub jobs: Vec<String>,
}

/// Something that happened to an offer, a hold or a booking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// When the event happened.
    #[schemars(with = "Time")]
    pub at: Timestamp,
    /// The booking's id.
    pub booking: String,
    /// What happened.
    pub change: Change,
    /// Who caused the event. It is absent if the broker or the passing of time did.
    pub by: Option<String>,
    /// Details of the event, in words.
    pub note: Option<String>,
}

/// What a booking holds of one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Allocation {
    /// The node's name. In an open reservation that has not started, the name, the site and the GPUs' names are empty.
    pub node: String,
    /// The node's site.
    pub site: Option<String>,
    /// In a federation, the broker that has the node: `local`, a peer's name, or `PEER/NAME` for a peer's peer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broker: Option<String>,
    /// How many of the node's CPUs are held.
    pub cpus: u64,
    /// The memory, in bytes.
    pub memory: u64,
    /// The names of the GPUs that are held.
    pub gpus: Vec<String>,
    /// The model of each of those GPUs, in the same order. It is empty for one whose model is not known.
    #[serde(default)]
    pub models: Vec<String>,
    /// How many GPUs are held, even if they are not named yet.
    pub devices: usize,
    /// Whether the booking holds the whole node, so that no other booking may share it.
    pub exclusive: bool,
    /// When the allocation starts. It differs from the booking's start only in a workflow or a series.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the allocation ends. The end itself is not included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// In a workflow, the activity of the step that the allocation is for.
    pub step: Option<String>,
    /// The activities whose deployments on the node are leased to the booking.
    pub leases: Vec<String>,
}

/// The answer to a [`BookingsRequest`](super::BookingsRequest).
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Bookings {
    /// The bookings in order of start. Those that were forwarded to peers come after the others.
    pub bookings: Vec<Booking>,
    /// If the limit left some bookings out, the `cursor` that asks for the next page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}
