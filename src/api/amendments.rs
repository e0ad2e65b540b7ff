//! Requests that change, claim or end an existing booking.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lenient::one_or_many;

/// A new end for a booking. Give either `by` or `until`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ResizeRequest {
    /// How much later, or sooner, the booking is to end.
    pub by: Option<String>,
    /// When the booking is to end.
    pub until: Option<String>,
}

/// What to give back of a booking, for the rest of its time.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ReleaseRequest {
    /// The nodes to give back whole. If amounts are also given, only those amounts are given back: from each of these
    /// nodes, or from every node if none is named.
    #[serde(deserialize_with = "one_or_many")]
    pub node: Vec<String>,
    /// The devices to give back, by name.
    #[serde(deserialize_with = "one_or_many")]
    pub gpu: Vec<String>,
    /// How many CPUs to give back.
    pub cpus: Option<u64>,
    /// How much memory to give back.
    #[serde(deserialize_with = "super::lenient::bytes")]
    pub memory: Option<String>,
}

/// A request to claim or complete a booking.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ClaimRequest {
    /// The booking's ticket. Everyone but the booking's owner and the operator needs it.
    pub ticket: Option<String>,
}

/// The operator's request to end a booking.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TerminateRequest {
    /// The reason, which is recorded in the booking's history.
    pub reason: Option<String>,
}

/// A secret with which anyone can claim one booking. It is shown once, and replaces any earlier one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Ticket {
    /// The booking's id.
    pub id: String,
    /// The secret.
    pub ticket: String,
}

/// Changes to how a booking is labelled and used. What is left out stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EditRequest {
    /// The new note. An empty text removes the note.
    pub note: Option<String>,
    /// Whether the members of the booking's project may use it too.
    pub share: Option<bool>,
    /// Whether the booking is to move up when an earlier slot comes free.
    pub wait: Option<bool>,
}

/// A request to cancel one date of a series.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CancelDateRequest {
    /// The day on which the date starts, such as `2027-03-08` or `friday`.
    pub date: String,
    /// Also cancel the batch jobs that were submitted by hand in it.
    pub with_jobs: bool,
}
