//! A booking's life cycle. Only decisions are stored. States such as active or expired follow from the clock.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::values::Instant;

/// The last decision about a booking. Together with the time, it gives the [`BookingState`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Offered { expires: Instant },
    Held { expires: Instant },
    Accepted,
    Closed { at: Instant, state: BookingState },
}

/// Where an offer, a hold or a booking is in its life cycle.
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
    /// The booking's time is over, or its work was reported as done.
    Completed,
    /// Given back.
    Cancelled,
    /// Ended by the operator, or because it was not claimed in time.
    Terminated,
    /// An offer or a hold that was turned down.
    Declined,
    /// An offer or a hold that was not accepted in time.
    Expired,
}

/// What happened to an offer, a hold or a booking.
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
    /// The booking was moved to other nodes or cards, because its own could no longer honour it.
    Moved,
    /// The booking was waiting, and has moved to an earlier slot.
    #[serde(rename = "moved-up")]
    MovedUp,
    /// The booking's note was changed, or whether it is shared or waits.
    Edited,
    /// The booking holds the same as before, but its node or one of its cards has another name.
    Renamed,
    /// The booking's node can no longer honour it, and it was not moved.
    Flagged,
    /// The node of a flagged booking can honour it again.
    Restored,
    /// A batch system or a lock on the cards keeps others off what the booking holds.
    Enforced,
    /// Others cannot be kept off what the booking holds.
    Refused,
    /// Some of the booking's cards are idle, and will be taken back unless they are used.
    Idle,
    Completed,
    Cancelled,
    Terminated,
    Declined,
    Expired,
}

/// One event in a booking's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Instant,
    pub change: Change,
    /// Who made the change, or `None` if the broker or the clock did.
    pub by: Option<String>,
    pub note: Option<String>,
}

impl BookingState {
    /// Whether a booking in this state holds its nodes, or is going to.
    pub(crate) fn is_standing(self) -> bool {
        matches!(self, Self::Held | Self::Accepted | Self::Active | Self::Claimed)
    }
}

impl Change {
    /// Whether the change frees the nodes. Among the events of one instant, such changes are listed first.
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
