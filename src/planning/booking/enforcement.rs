//! What a batch system has made of an agreement, and what it has given to others.

use serde::{Deserialize, Serialize};

use super::life::Stage;
use super::record::{BookingRecord, Receipt};
use crate::base::values::{Instant, Interval};
use crate::planning::NodeAllocation;

/// A reservation that someone else made in a batch system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outside {
    pub name: String,
    /// Each time that it holds the nodes.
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
    /// For each claim that is not over, the answer on it if there is one.
    fn answers(&self, now: Instant) -> impl Iterator<Item = Option<&Receipt>> {
        let ahead = self.legs.iter().filter(move |leg| leg.interval.end > now && self.stage == Stage::Accepted);
        ahead.flat_map(|leg| leg.parts()).map(|(interval, allocation)| {
            self.receipts
                .iter()
                .find(|it| (it.interval, &it.node, it.cpus) == (interval, &allocation.node, allocation.amounts.cpus))
        })
    }

    /// Whether a batch system keeps others off all that it still holds.
    pub fn is_enforced(&self, now: Instant) -> bool {
        let mut answers = self.answers(now).peekable();
        answers.peek().is_some() && answers.all(|answer| answer.is_some_and(|it| it.refusal.is_none()))
    }

    pub fn refusal(&self, now: Instant) -> Option<&str> {
        self.answers(now).find_map(|answer| answer?.refusal.as_deref())
    }
}
