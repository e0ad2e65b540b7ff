//! An agreement's life cycle. Only decisions are stored, and the clock does the rest.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::values::Instant;

/// What was last decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Offered { expires: Instant },
    Held { expires: Instant },
    Accepted,
    Closed { at: Instant, state: BookingState },
}

/// Where an agreement is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BookingState {
    /// Shown to someone, and holding nothing.
    Offered,
    /// Kept free for a short while, to be accepted.
    Held,
    /// Booked, and not yet running.
    Accepted,
    /// Running.
    Active,
    /// Running, and taken up by its owner or with its ticket.
    Claimed,
    /// Over.
    Completed,
    /// Given back.
    Cancelled,
    /// Ended by the operator, or because it was not claimed in time.
    Terminated,
    /// An offer or a hold that was turned down.
    Declined,
    /// One that was not accepted in time.
    Expired,
}

/// What happened to an agreement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named after its command or the state that it leads to")]
pub enum Change {
    Offered,
    Held,
    Accepted,
    Started,
    Claimed,
    /// A ticket was issued.
    Delegated,
    Extended,
    Shortened,
    Released,
    /// Its node could no longer honour it, and others can.
    Moved,
    /// Its node can no longer honour it, and it stays there.
    Flagged,
    /// Its node can again.
    Restored,
    /// A batch system now keeps others off its nodes.
    Enforced,
    /// A batch system would not.
    Refused,
    Completed,
    Cancelled,
    Terminated,
    Declined,
    Expired,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Instant,
    pub change: Change,
    /// `None` for the broker itself.
    pub by: Option<String>,
    pub note: Option<String>,
}

impl BookingState {
    /// Whether it holds its nodes now, or will.
    pub(crate) fn is_standing(self) -> bool {
        matches!(self, Self::Held | Self::Accepted | Self::Active | Self::Claimed)
    }
}

impl Change {
    /// Whether it frees the nodes. At one instant, such changes come first.
    pub(crate) fn is_an_end(self) -> bool {
        matches!(self, Self::Completed | Self::Cancelled | Self::Terminated | Self::Declined | Self::Expired)
    }
}

impl fmt::Display for BookingState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
