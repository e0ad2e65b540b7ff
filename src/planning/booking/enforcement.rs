//! Whether a batch system enforces a booking, and what the batch system has reserved for others.

use serde::{Deserialize, Serialize};

use super::life::Stage;
use super::record::{BookingRecord, Receipt};
use crate::base::values::{Instant, Interval};
use crate::planning::NodeAllocation;

/// A reservation that someone else made in a batch system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outside {
    pub name: String,
    /// The periods in which the reservation holds its nodes.
    pub intervals: Vec<Interval>,
    #[serde(rename = "claims")]
    pub allocations: Vec<NodeAllocation>,
}

impl Outside {
    pub fn holdings(&self) -> impl Iterator<Item = (Interval, &NodeAllocation)> {
        self.intervals.iter().flat_map(|interval| self.allocations.iter().map(|allocation| (*interval, allocation)))
    }
}

impl BookingRecord {
    /// Yields the batch system's answer, if there is one, for each allocation that is not over. A booking that is not
    /// accepted yields nothing.
    fn answers(&self, now: Instant) -> impl Iterator<Item = Option<&Receipt>> {
        let ahead = self.legs.iter().filter(move |leg| leg.interval.end > now && self.stage == Stage::Accepted);
        ahead.flat_map(|leg| leg.parts()).map(|(interval, allocation)| {
            self.receipts
                .iter()
                .find(|it| (it.interval, &it.node, it.cpus) == (interval, &allocation.node, allocation.amounts.cpus))
        })
    }

    /// Whether a batch system keeps others off everything that the booking still holds.
    pub fn is_enforced(&self, now: Instant) -> bool {
        let mut answers = self.answers(now).peekable();
        answers.peek().is_some() && answers.all(|answer| answer.is_some_and(|it| it.refusal.is_none()))
    }

    /// The batch system's reason, if it has refused to enforce an allocation that is not over.
    pub fn refusal(&self, now: Instant) -> Option<&str> {
        self.answers(now).find_map(|answer| answer?.refusal.as_deref())
    }
}
