use serde::{Deserialize, Serialize};

use super::life::{BookingState, Change, Entry, Stage};
use crate::base::values::{Instant, Interval, NodeKey};
use crate::planning::NodeAllocation;
use crate::planning::calendar::Calendar;

/// The database holds this as JSON, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BookingRecord {
    pub id: String,
    pub stage: Stage,
    pub client: Client,
    /// The goal as it was understood.
    pub goal: String,
    /// At least one. They are the steps of a workflow, or else run at one time on distinct nodes.
    pub legs: Vec<Leg>,
    /// What was given back after it had been used for a while.
    pub released: Vec<(Interval, NodeAllocation)>,
    /// Whether its nodes are kept from the client, and may be swapped, until it starts.
    pub is_open: bool,
    /// What it costs in credits, less refunds.
    pub cost: u64,
    /// It is terminated then, unless it has been claimed.
    pub claim_by: Option<Instant>,
    pub is_claimed: bool,
    /// The SHA-256 of the ticket with which others can claim it.
    pub ticket: Option<String>,
    /// Why its nodes cannot honour it.
    pub problem: Option<String>,
    /// What was decided. What the clock does is not kept.
    pub history: Vec<Entry>,
    pub announced: Announced,
    pub retry: Option<RetryKey>,
    /// Until it is accepted, the request as JSON, from which a counter-offer starts.
    pub request: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub receipts: Vec<Receipt>,
    /// The run for one of whose steps it was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub name: String,
    pub project: Option<String>,
    pub class: Class,
}

/// Nodes that meet one goal, for one interval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leg {
    pub interval: Interval,
    #[serde(rename = "claims")]
    pub allocations: Vec<NodeAllocation>,
    pub order: ResourceRequest,
    /// The activity that it is for, in a workflow.
    pub step: Option<String>,
}

/// What a leg's nodes were chosen by, and others would be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceRequest {
    /// In an agreement it has full IRIs, so that a later class cannot change its meaning.
    pub goal: String,
    pub view: Option<String>,
    pub nodes: Option<usize>,
    pub same: Vec<String>,
    pub total: Option<String>,
    pub rank: Option<String>,
    pub cpus: Option<u64>,
    pub memory: Option<u64>,
    pub gpus: Option<usize>,
    pub exclusive: bool,
    pub exclusive_lease: bool,
}

/// A client's name for a request, under which repeating the request does nothing more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RetryKey {
    pub key: String,
    /// A digest of the request, which tells a retry from the key's reuse.
    pub request: String,
}

impl Client {
    /// The account that pays: the project's, if there is one.
    pub fn account(&self) -> String {
        self.project.as_ref().map_or_else(|| self.name.clone(), |project| format!("project/{project}"))
    }
}

impl Leg {
    /// What was paid for the part of it from `time` on.
    pub fn worth_from(&self, time: Instant) -> u64 {
        let Interval { start, end } = self.interval;
        self.allocations
            .iter()
            .map(|allocation| allocation.price(end - start) - allocation.price(time.clamp(start, end) - start))
            .fold(0, u64::saturating_add)
    }

    pub fn parts(&self) -> impl Iterator<Item = (Interval, &NodeAllocation)> {
        self.allocations.iter().map(|allocation| (self.interval, allocation))
    }
}

impl BookingRecord {
    /// Short enough to type, with no characters that look alike.
    pub fn new_id(random: &mut fastrand::Rng) -> String {
        const ALPHABET: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
        (0..10).map(|_| char::from(ALPHABET[random.usize(..ALPHABET.len())])).collect()
    }

    /// From its first start to its last end.
    pub fn span(&self) -> Interval {
        let intervals = self.legs.iter().map(|leg| leg.interval);
        let whole = intervals.reduce(|a, b| Interval { start: a.start.min(b.start), end: a.end.max(b.end) });
        whole.unwrap_or(Interval::until(Instant(0)))
    }

    pub fn is_workflow(&self) -> bool {
        self.legs.iter().any(|leg| leg.step.is_some())
    }

    /// What it has, or had, in the calendar. One that was closed has what it had used by then.
    pub fn holdings(&self) -> impl Iterator<Item = (Interval, &NodeAllocation)> {
        let until = match self.stage {
            Stage::Offered { .. } | Stage::Closed { state: BookingState::Declined, .. } => Instant(0),
            Stage::Held { .. } | Stage::Accepted => Instant::NEVER,
            Stage::Closed { at, .. } => at,
        };
        let all =
            self.legs.iter().flat_map(Leg::parts).chain(self.released.iter().map(|(it, allocation)| (*it, allocation)));
        all.filter_map(move |(interval, allocation)| Some((interval.within(Interval::until(until))?, allocation)))
    }

    /// The same as it turned out by `now`: nothing for a hold that expired, and for a no-show only the wait.
    pub fn holdings_at(&self, now: Instant) -> impl Iterator<Item = (Interval, &NodeAllocation)> {
        let until = match self.stage {
            Stage::Held { expires } if expires <= now => Instant(0),
            _ => self.no_show().filter(|at| *at <= now).unwrap_or(Instant::NEVER),
        };
        self.holdings()
            .filter_map(move |(interval, allocation)| Some((interval.within(Interval::until(until))?, allocation)))
    }

    /// When the last of its nodes has been cleaned up, or it was closed.
    pub fn done_at(&self) -> Instant {
        let closed = if let Stage::Closed { at, .. } = self.stage { at } else { Instant(0) };
        self.holdings().map(|(interval, allocation)| interval.end + allocation.cleanup).fold(closed, Instant::max)
    }

    /// From when it holds nothing, unless someone acts first.
    pub fn lapses_at(&self) -> Instant {
        match self.stage {
            Stage::Held { expires } => expires,
            _ => self.no_show().unwrap_or_else(|| self.done_at()),
        }
    }

    pub fn enter(&self, calendar: &mut Calendar) {
        self.holdings().for_each(|(interval, allocation)| calendar.add(interval, allocation));
    }

    pub fn leave(&self, calendar: &mut Calendar) {
        self.holdings().for_each(|(interval, allocation)| calendar.remove(interval, allocation));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Economy,
    Moderate,
    Privileged,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Announced {
    /// How many of its history's entries.
    pub(super) decisions: usize,
    pub(super) start: bool,
    /// An end that the clock brought about.
    pub(super) end: bool,
}

/// A batch system's answer on one claim, as that was when it was asked. So a change leaves a booking unenforced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub interval: Interval,
    pub node: NodeKey,
    pub cpus: u64,
    pub refusal: Option<String>,
}

impl BookingRecord {
    pub fn state(&self, now: Instant) -> BookingState {
        match self.stage {
            Stage::Offered { expires } | Stage::Held { expires } if expires <= now => BookingState::Expired,
            Stage::Offered { .. } => BookingState::Offered,
            Stage::Held { .. } => BookingState::Held,
            Stage::Closed { state, .. } => state,
            Stage::Accepted if self.no_show().is_some_and(|at| at <= now) => BookingState::Terminated,
            Stage::Accepted if self.span().end <= now => BookingState::Completed,
            Stage::Accepted if self.is_claimed => BookingState::Claimed,
            Stage::Accepted if self.span().start < now => BookingState::Active,
            Stage::Accepted => BookingState::Accepted,
        }
    }

    /// For an offer or a hold, when it can no longer be accepted.
    pub fn expiry(&self) -> Option<Instant> {
        if let Stage::Offered { expires } | Stage::Held { expires } = self.stage { Some(expires) } else { None }
    }

    /// When it is terminated for not having been claimed, as things stand.
    pub fn no_show(&self) -> Option<Instant> {
        self.claim_by.filter(|at| self.stage == Stage::Accepted && !self.is_claimed && *at < self.span().end)
    }

    /// The decisions, and what the clock had done by `now`, in order.
    pub fn history_at(&self, now: Instant) -> Vec<Entry> {
        let timed = |at, change, note: Option<&str>| Entry { at, change, by: None, note: note.map(str::to_owned) };
        let accepted = self.history.iter().position(|entry| entry.change == Change::Accepted);
        let closed = if let Stage::Closed { at, .. } = self.stage { at } else { Instant::NEVER };
        let mut history = self.history.clone();
        if let Some(position) = accepted {
            let start = self.span().start.max(history[position].at);
            if start < now.min(closed) || self.is_claimed {
                let after = history.iter().skip(position + 1).take_while(|entry| entry.at < start).count();
                history.insert(position + 1 + after, timed(start, Change::Started, None));
            }
        }
        let end = match (self.stage, self.no_show()) {
            (Stage::Offered { expires } | Stage::Held { expires }, _) => Some(timed(expires, Change::Expired, None)),
            (Stage::Accepted, Some(at)) => Some(timed(at, Change::Terminated, Some("it was not claimed in time"))),
            (Stage::Accepted, None) => Some(timed(self.span().end, Change::Completed, None)),
            (Stage::Closed { .. }, _) => None,
        };
        history.extend(end.filter(|entry| entry.at <= now));
        history
    }
}
