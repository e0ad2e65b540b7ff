//! What brokers tell each other about the bookings that one has made at the other.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::amendments::{ReleaseRequest, ResizeRequest};
use super::booking_request::BookingRequest;
use super::federation::{HopContext, only_set_fields};
use super::{Allocation, Booking, Environment, Time};
use crate::base::values::CardIdentity;
use crate::planning::booking::FederatedUser;

/// A request to change a booking at the broker that `route` leads to. The booking is named by the key that its home
/// broker chose, so that it can be found even if the reply with its id was lost.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PeerChangeRequest {
    #[serde(rename = "journey")]
    pub hop_context: HopContext,
    pub route: Vec<String>,
    pub key: String,
    #[serde(rename = "deed")]
    pub change: BookingChange,
    #[serde(default)]
    pub details: ChangeDetails,
}

/// Who is behind a change, and on what terms it is made.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChangeDetails {
    /// The user whom the booking is for, as the sender knows them.
    pub user: Option<FederatedUser>,
    /// Who asked for the change.
    pub by: Option<FederatedUser>,
    /// Why the booking is cancelled.
    pub reason: Option<String>,
    /// The most credits that an extension may cost.
    pub max_cost: Option<u64>,
}

/// What a broker asks a peer to do with a booking.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BookingChange {
    /// Finds a slot, and holds it.
    Reserve(#[serde(serialize_with = "only_set_fields")] Box<BookingRequest>),
    /// Holds the slot of an offer that was made earlier.
    Hold,
    Accept,
    Show,
    /// Shows the booking together with its environment.
    Environment,
    Cancel,
    /// Cancels, and also ends the batch jobs that were submitted in the booking.
    CancelWithJobs,
    Extend(ResizeRequest),
    Shorten(ResizeRequest),
    Release(ReleaseRequest),
    Claim,
    Complete,
}

/// A booking as its lender shows it to the broker that made it. The home broker stores it as JSON.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct LentBooking {
    #[serde(flatten)]
    pub booking: Booking,
    /// A text that changes whenever the booking does.
    #[serde(default)]
    pub revision: String,
    /// The price of an extension, in credits an hour.
    #[serde(default)]
    pub hourly: f64,
    /// What was given back while the booking ran, each with the time for which it was held.
    #[serde(default)]
    pub released: Vec<Allocation>,
    /// The kinds of the cards in each of `allocations`, and then in each of `released`.
    #[serde(default)]
    pub cards: Vec<Vec<CardIdentity>>,
    /// The user whom the booking is for, as the broker that asks knows them.
    #[serde(default)]
    pub user: Option<FederatedUser>,
    /// Whether the booking named its user before it was accepted, so that each broker on its way has charged for it.
    #[serde(default)]
    pub is_charged_on: bool,
    /// The login that the lender gives that user.
    #[serde(default)]
    pub login: Option<String>,
    /// The host names by which ssh reaches the nodes.
    #[serde(default)]
    pub hosts: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<Environment>,
}

impl std::ops::Deref for LentBooking {
    type Target = Booking;

    fn deref(&self) -> &Booking {
        &self.booking
    }
}

/// Asks a lender which bookings it has for the broker that asks.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StatementRequest {
    /// The id of the broker that asks.
    pub sender: String,
    /// Bookings that were over by this time are left out.
    #[schemars(with = "Time")]
    pub since: Timestamp,
    /// The `mark` of an earlier statement, if the broker that asks still agrees with that one.
    pub mark: Option<String>,
}

/// A lender's account of one peer.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Statement {
    /// A text that changes whenever one of the peer's bookings does.
    pub mark: String,
    /// The balance of the peer's account, in credits.
    pub balance: i64,
    /// The peer's holds and bookings. The list is left out if the mark is the one that was given.
    pub bookings: Option<Vec<StatementEntry>>,
}

/// One hold or booking in a statement.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StatementEntry {
    pub key: String,
    /// The lender's peers that lead to the broker with the nodes.
    pub route: Vec<String>,
    pub revision: String,
    /// Whether the booking matters to a broker that has no record of it. It does if it is booked, or if it was made
    /// after `since` and has cost something.
    pub matters: bool,
}
