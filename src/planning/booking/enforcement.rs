//! Whether others are kept off a booking, and what a batch system has given to others.

use serde::{Deserialize, Serialize};

use super::life::Stage;
use super::record::{BookingRecord, Receipt};
use crate::base::values::{Instant, Interval};
use crate::planning::NodeAllocation;

/// A reservation or a job that someone else has in a batch system.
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
    /// Yields the answer, if there is one, for each allocation that is not over. A booking that is not accepted yields
    /// nothing.
    pub fn answers(&self, now: Instant) -> impl Iterator<Item = Option<&Receipt>> {
        let ahead = self.legs.iter().filter(move |leg| leg.interval.end > now && self.stage == Stage::Accepted);
        let parts = ahead.flat_map(|leg| leg.parts());
        parts.map(|(interval, allocation)| self.receipts.iter().find(|it| it.is_for(interval, allocation)))
    }

    /// Whether agents have confirmed that others are kept off everything that the booking still holds.
    pub fn is_confirmed(&self, now: Instant) -> bool {
        let mut answers = self.answers(now).peekable();
        answers.peek().is_some() && answers.all(|answer| answer.is_some_and(|it| it.refusal.is_none()))
    }

    /// An agent's reason, if it cannot keep others off an allocation that is not over.
    pub fn refusal(&self, now: Instant) -> Option<&str> {
        self.answers(now).find_map(|answer| answer?.refusal.as_deref())
    }
}

impl Receipt {
    pub fn of(enforcer: &str, interval: Interval, allocation: &NodeAllocation, refusal: Option<String>) -> Self {
        Self {
            enforcer: enforcer.to_owned(),
            interval,
            node: allocation.node.clone(),
            cpus: allocation.amounts.cpus,
            gpus: allocation.gpus.clone(),
            refusal: refusal.map(|text| text.chars().take(500).collect()),
        }
    }

    fn is_for(&self, interval: Interval, allocation: &NodeAllocation) -> bool {
        let is_same_place = self.interval == interval && self.node == allocation.node;
        is_same_place && self.cpus == allocation.amounts.cpus && self.gpus == allocation.gpus
    }
}
