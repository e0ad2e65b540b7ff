//! What brokers tell each other. Any message may be lost or repeated.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::Time;
use super::amendments::{ReleaseRequest, ResizeRequest};
use super::booking::BookingRequest;
use super::peers::{PeerOutcome, PeerStatus};
use crate::base::diagnostic::{Error, Result};

/// What a reply calls the broker that was asked.
pub const LOCAL: &str = "local";

/// A question for a broker, and for those that it may pass it on to.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(bound(serialize = "Q: Serialize"))]
#[schemars(rename = "{Q}Inquiry")]
pub struct Inquiry<Q> {
    #[serde(rename = "journey")]
    pub hop_context: HopContext,
    /// If it is for one broker alone, the route to that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only: Option<Vec<String>>,
    #[serde(serialize_with = "sparingly")]
    pub request: Q,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{A}Findings")]
pub struct Findings<A> {
    pub findings: Vec<Finding<A>>,
}

/// What one broker says.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{A}Finding")]
pub struct Finding<A> {
    /// The names of the peers that lead to it. It is empty for the broker itself.
    pub route: Vec<String>,
    /// The broker's, if it is known.
    pub id: Option<String>,
    pub status: PeerStatus,
    pub answer: Option<A>,
    pub error: Option<Error>,
}

/// When a broker could start all of a request.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct QuoteRequest {
    #[serde(serialize_with = "sparingly")]
    pub booking: BookingRequest,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    #[schemars(with = "Time")]
    pub start: Timestamp,
}

/// How much of each goal a broker could give at one time.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct AvailabilityRequest {
    #[schemars(with = "Time")]
    pub at: Timestamp,
    pub goals: Vec<QuoteRequest>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Availabilities {
    pub rooms: Vec<Availability>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Availability {
    pub nodes: usize,
    /// When it could first give more, if more are wanted.
    #[schemars(with = "Option<Time>")]
    pub next: Option<Timestamp>,
}

/// Something to do about a booking at the end of a route. It goes by its key, so that it can be found if a reply was lost.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PeerChangeRequest {
    #[serde(rename = "journey")]
    pub hop_context: HopContext,
    pub route: Vec<String>,
    pub key: String,
    #[serde(rename = "deed")]
    pub change: BookingChange,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BookingChange {
    /// Finds a slot, and holds it.
    Reserve(#[serde(serialize_with = "sparingly")] Box<BookingRequest>),
    /// Holds what was offered.
    Hold,
    Accept,
    Show,
    Cancel,
    Extend(ResizeRequest),
    Shorten(ResizeRequest),
    Release(ReleaseRequest),
    Claim,
    Complete,
}

pub fn broker_at(route: &[String]) -> String {
    if route.is_empty() { LOCAL.to_owned() } else { route.join("/") }
}

impl<A> Finding<A> {
    pub fn outcome(&self) -> PeerOutcome {
        PeerOutcome { broker: broker_at(&self.route), status: self.status, error: self.error.clone() }
    }
}

/// Only what was set, so that a field that is added later changes no digest, and troubles no older broker.
pub fn set_fields(request: &impl Serialize) -> Map<String, Value> {
    let Ok(Value::Object(mut fields)) = serde_json::to_value(request) else { return Map::new() };
    fields.retain(|_, it| {
        !it.is_null() && *it != false && *it != "" && it.as_array().is_none_or(|list| !list.is_empty())
    });
    fields
}

fn sparingly<S: Serializer>(request: &impl Serialize, out: S) -> Result<S::Ok, S::Error> {
    set_fields(request).serialize(out)
}

/// The path that a request has taken between brokers, and the limits on passing it on.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HopContext {
    /// Identifies the request, so that a broker can recognise one that reaches it by several paths.
    pub id: String,
    /// The ids of the brokers that the request has passed through, starting with the one where it was made.
    pub through: Vec<String>,
    /// The most hops that the request may make.
    pub hops: u8,
    /// The lowest confidence of any hop so far.
    pub weakest: u8,
    /// The highest trust threshold of any broker so far. On a path of several hops, `weakest` divided by the number of
    /// hops must exceed it.
    pub threshold: f64,
    /// The caller's name at each broker that has passed the request on, latest first, each followed by `/`. It is put
    /// before the keys of bookings, so that a broker cannot reach the bookings of another behind the same relay.
    pub scope: String,
    /// How long the caller will wait for the answer.
    pub milliseconds: u64,
}
