//! The share of a forwarded booking that one broker holds, as its home broker knows it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::federation::broker_at;
use crate::api::lending::LentBooking;
use crate::api::{Allocation, Booking};
use crate::planning::booking::{BookingState, Change};

/// The revision that a relay gives for a part that its lender has lost.
pub const LOST: &str = "lost";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Part {
    /// The peers through which the part's broker is reached. It is empty for a part at this broker.
    pub route: Vec<String>,
    /// The key by which the part's broker finds its offer or booking.
    pub key: String,
    /// The fields of the request that the part was booked with, by which it can be booked again.
    pub request: Map<String, Value>,
    /// The part as its broker last showed it.
    pub seen: Option<LentBooking>,
    /// Whether its broker has said since then that it has no record of the part.
    pub is_missing: bool,
    /// The part as it should be, if its broker has it otherwise. That happens when the broker loses a change, or when
    /// the part grows past its owner's limits.
    pub agreed: Option<LentBooking>,
    pub purpose: Purpose,
    /// Whether the booking's owner gave this part back, and kept the others.
    pub is_released: bool,
    /// How the part ended. It stays ended, even if a restore at its broker brings it back.
    pub ended: Option<Ending>,
    /// Whether the part may stand at its broker although it is over here.
    pub needs_cancelling: bool,
    /// The credits that the owner is not charged, because the part is older than this broker's accounts of it.
    pub waived: u64,
    /// The credits that this broker bears: those that the part's broker has charged since the part ended, or has not
    /// refunded because the part was written off. They are no part of its price.
    pub borne: u64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    /// The part belongs to the booking.
    #[default]
    Wanted,
    /// The part is being held, to take the place of a lost one. After `until`, by the real clock, the process that
    /// was doing so counts as dead.
    Candidate { until: Timestamp },
    /// The part was replaced, or belongs to an attempt that failed. It is kept for what it has cost.
    Dropped,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ending {
    pub at: Timestamp,
    pub state: BookingState,
    pub loss: Option<Loss>,
}

/// Why a part ended against its owner's will.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    /// Its broker no longer knows that it was booked.
    Forgotten,
    /// Somebody at its broker ended it.
    Withdrawn,
}

impl Part {
    pub fn new(route: Vec<String>, key: String) -> Self {
        Self { route, key, ..Self::default() }
    }

    pub fn broker(&self) -> String {
        broker_at(&self.route)
    }

    pub fn is_here(&self) -> bool {
        self.route.is_empty()
    }

    pub fn is_wanted(&self) -> bool {
        self.purpose == Purpose::Wanted && !self.is_released
    }

    /// The part as it counts here.
    pub fn current(&self) -> Option<&LentBooking> {
        self.agreed.as_ref().or(self.seen.as_ref())
    }

    /// The revision that the part has at its broker, as far as is known.
    pub fn revision(&self) -> Option<&str> {
        self.seen.as_ref().filter(|_| !self.is_missing).map(|seen| &*seen.revision)
    }

    /// The revision that a relay gives for the part. What it bears changes the price, although nothing changes at the
    /// lender.
    pub fn relayed_revision(&self) -> Option<String> {
        let revision = self.revision()?;
        Some(if self.borne > 0 { format!("{revision}-{}", self.borne) } else { revision.to_owned() })
    }

    pub fn state(&self, now: Timestamp) -> Option<BookingState> {
        self.ended.map(|ending| ending.state).or_else(|| Some(state_at(self.current()?, now)))
    }

    pub fn stands(&self, now: Timestamp) -> bool {
        self.state(now).is_some_and(BookingState::is_standing)
    }

    pub fn loss(&self) -> Option<Loss> {
        self.ended?.loss
    }

    /// When the part ended, or else when it is to end.
    pub fn over_at(&self) -> Option<Timestamp> {
        self.ended.map(|ending| ending.at).or_else(|| Some(self.current()?.end))
    }

    /// Whether its broker had only a hold, when it was last asked.
    pub fn is_only_held(&self) -> bool {
        self.ended.is_none() && self.seen.as_ref().is_some_and(|seen| seen.state == BookingState::Held)
    }

    /// The allocations, each marked with the part's broker.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation> {
        let all = self.current().into_iter().flat_map(|seen| &seen.allocations);
        all.map(|allocation| Allocation { broker: Some(self.broker()), ..allocation.clone() })
    }
}

/// Whether a booking was ever accepted.
pub fn was_booked(booking: &Booking) -> bool {
    booking.history.iter().any(|event| event.change == Change::Accepted)
}

/// The state that a booking has at `now`, going by the clock and by how it was last seen.
pub fn state_at(seen: &Booking, now: Timestamp) -> BookingState {
    match seen.state {
        BookingState::Offered | BookingState::Held if seen.expires.is_some_and(|at| at <= now) => BookingState::Expired,
        state if state.is_standing() && seen.end <= now => BookingState::Completed,
        BookingState::Accepted if seen.start < now => BookingState::Active,
        state => state,
    }
}
