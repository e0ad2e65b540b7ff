//! What brokers tell each other. Any message may be lost or repeated.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

use super::Time;
use super::booking_request::BookingRequest;
use super::peers::{PeerOutcome, PeerStatus};
use crate::base::diagnostic::{Error, Result};

/// The name that a reply uses for the broker that was asked, as opposed to its peers.
pub const LOCAL: &str = "local";

/// A question for a broker, which may pass the question on to its own peers.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(bound(serialize = "Q: Serialize"))]
#[schemars(rename = "{Q}Inquiry")]
pub struct Inquiry<Q> {
    #[serde(rename = "journey")]
    pub hop_context: HopContext,
    /// If only one broker is to answer, the names of the peers that lead to that broker.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only: Option<Vec<String>>,
    #[serde(serialize_with = "only_set_fields")]
    pub request: Q,
}

/// The answers to an inquiry, one for each broker.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{A}Findings")]
pub struct Findings<A> {
    pub findings: Vec<Finding<A>>,
}

/// One broker's answer to an inquiry, or the reason why it gave none.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{A}Finding")]
pub struct Finding<A> {
    /// The names of the peers that lead to the broker. The route is empty for the broker that was asked.
    pub route: Vec<String>,
    /// The broker's id, if it is known.
    pub id: Option<String>,
    pub status: PeerStatus,
    pub answer: Option<A>,
    pub error: Option<Error>,
}

/// Asks when a broker could start all of a request.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct QuoteRequest {
    #[serde(serialize_with = "only_set_fields")]
    pub booking: BookingRequest,
}

/// When a broker could start all of a request, and on what terms.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Quote {
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// The cost, in credits.
    #[serde(default)]
    pub cost: u64,
    /// For each expression of the request's `rank`, the value of the worst node that would be booked.
    #[serde(default)]
    pub rank: Vec<Option<f64>>,
}

/// Asks how many nodes a broker could give for each goal at one time.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct AvailabilityRequest {
    #[schemars(with = "Time")]
    pub at: Timestamp,
    pub goals: Vec<QuoteRequest>,
}

/// A broker's availability for each goal that it was asked about.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Availabilities {
    pub rooms: Vec<Availability>,
}

/// How many nodes a broker could give for one goal.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Availability {
    pub nodes: usize,
    /// When the broker could first give more nodes, if more are wanted.
    #[schemars(with = "Option<Time>")]
    pub next: Option<Timestamp>,
}

/// The name that replies give the broker at the end of a route.
pub fn broker_at(route: &[String]) -> String {
    if route.is_empty() { LOCAL.to_owned() } else { route.join("/") }
}

impl<A> Finding<A> {
    pub fn outcome(&self) -> PeerOutcome {
        PeerOutcome { broker: broker_at(&self.route), status: self.status, error: self.error.clone() }
    }
}

/// Returns a request's fields without those that are null, false or empty. So a field that a later version adds does
/// not change the request's digest, and is not sent to an older broker, unless the field is used.
pub fn set_fields(request: &impl Serialize) -> Map<String, Value> {
    let Ok(Value::Object(mut fields)) = serde_json::to_value(request) else { return Map::new() };
    fields.retain(|_, value| {
        !value.is_null() && *value != false && *value != "" && value.as_array().is_none_or(|list| !list.is_empty())
    });
    fields
}

/// Serialises only the fields that [`set_fields`] keeps.
pub(super) fn only_set_fields<S: Serializer>(request: &impl Serialize, out: S) -> Result<S::Ok, S::Error> {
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
    /// The lowest confidence, from 1 to 10, that any broker on the path so far has in the next.
    pub weakest: u8,
    /// The highest trust threshold that any broker on the path has set. On a path of several hops, `weakest` divided by
    /// the number of hops must exceed this threshold.
    pub threshold: f64,
    /// A prefix for the keys of bookings, so that one broker cannot reach the bookings that another made through the
    /// same relay. It lists the caller's name at each broker that has passed the request on, latest first, each
    /// followed by `/`.
    pub scope: String,
    /// How long the caller will wait for the answer.
    pub milliseconds: u64,
}
