//! What a change to a booking would cost, and what a user may still spend and hold.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Booking, Change, ClaimRequest, ReleaseRequest, ResizeRequest, TerminateRequest};

/// A change to a booking or an offer, under the name of its route and with that route's body.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum PreviewRequest {
    Accept {},
    Hold {},
    Extend(ResizeRequest),
    Shorten(ResizeRequest),
    Release(ReleaseRequest),
    Claim(ClaimRequest),
    Complete(ClaimRequest),
    Cancel {},
    CancelWithJobs {},
    Terminate(TerminateRequest),
    /// No change: the booking as it is.
    #[default]
    Show,
}

/// What a change would lead to, if it were made now.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Preview {
    /// The booking as it would be.
    pub booking: Booking,
    /// The credits that would be charged. A refund is negative.
    pub charge: i64,
    /// Whether other brokers have the last word. A refund is then the most that they would give.
    pub is_estimate: bool,
    /// The account that would pay or be refunded.
    pub account: String,
    /// That account's balance afterwards.
    pub balance: i64,
    /// The other bookings that would change.
    pub affected: Vec<OtherBooking>,
}

/// A booking that changes because another does.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct OtherBooking {
    pub id: String,
    pub owner: String,
    /// What would happen to it, such as `moved-up`.
    pub change: Change,
}

/// The caller's credits and limits, and the site's rules for bookings. Lengths of time are in seconds.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Allowances {
    /// The caller, and then each of the caller's projects.
    pub parties: Vec<PartyAllowance>,
    /// Whether a booking is refused if its account lacks the credits.
    pub prepaid: bool,
    /// How soon after its start a booking must be claimed, if it must.
    pub claim_within: Option<i64>,
    /// How long a booked card may be idle before it is taken back, if it is.
    pub idle_limit: Option<i64>,
    /// The longest booking on the nodes that are in no group of their own.
    pub longest: Option<i64>,
    /// The notice that a full refund needs.
    pub notice: i64,
    /// The share of the price that is refunded for time that is given back with less notice.
    pub late_refund: f64,
}

/// The credits and the limits of a user or a project.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PartyAllowance {
    /// The project's name. It is null for the user.
    pub project: Option<String>,
    pub account: String,
    pub balance: i64,
    /// How far from now a booking may start.
    pub ahead: Option<i64>,
    pub limits: Vec<LimitUse>,
}

/// How much of one limit is taken.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LimitUse {
    /// The limit's key in the operator's file, such as `gpu_hours`.
    pub limit: String,
    pub most: u64,
    /// What is held. For `gpus` and `weekly_gpu_hours`, that is at the fullest time or in the fullest week to come.
    pub held: f64,
}
