use serde::{Deserialize, Serialize};

use super::{BookingState, Class, Entry, Stage};
use crate::base::values::{Instant, Interval};
use crate::planning::{Calendar, Claim};

/// The database holds this as JSON, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agreement {
    pub id: String,
    pub stage: Stage,
    pub client: Client,
    /// The goal as it was understood.
    pub goal: String,
    /// At least one. They are the steps of a workflow, or else run at one time on distinct nodes.
    pub legs: Vec<Leg>,
    /// What was given back after it had been used for a while.
    pub released: Vec<(Interval, Claim)>,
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
    pub announced: super::Announced,
    pub retry: Option<RetryKey>,
    /// Until it is accepted, the request as JSON, from which a counter-offer starts.
    pub request: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub receipts: Vec<super::Receipt>,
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
    pub claims: Vec<Claim>,
    pub order: Order,
    /// The activity that it is for, in a workflow.
    pub step: Option<String>,
}

/// What a leg's nodes were chosen by, and others would be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Order {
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
        self.claims
            .iter()
            .map(|claim| claim.price(end - start) - claim.price(time.clamp(start, end) - start))
            .fold(0, u64::saturating_add)
    }

    pub fn parts(&self) -> impl Iterator<Item = (Interval, &Claim)> {
        self.claims.iter().map(|claim| (self.interval, claim))
    }
}

impl Agreement {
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
    pub fn holdings(&self) -> impl Iterator<Item = (Interval, &Claim)> {
        let until = match self.stage {
            Stage::Offered { .. } | Stage::Closed { state: BookingState::Declined, .. } => Instant(0),
            Stage::Held { .. } | Stage::Accepted => Instant::NEVER,
            Stage::Closed { at, .. } => at,
        };
        let all = self.legs.iter().flat_map(Leg::parts).chain(self.released.iter().map(|(it, claim)| (*it, claim)));
        all.filter_map(move |(interval, claim)| Some((interval.within(Interval::until(until))?, claim)))
    }

    /// The same as it turned out by `now`: nothing for a hold that expired, and for a no-show only the wait.
    pub fn holdings_at(&self, now: Instant) -> impl Iterator<Item = (Interval, &Claim)> {
        let until = match self.stage {
            Stage::Held { expires } if expires <= now => Instant(0),
            _ => self.no_show().filter(|at| *at <= now).unwrap_or(Instant::NEVER),
        };
        self.holdings().filter_map(move |(interval, claim)| Some((interval.within(Interval::until(until))?, claim)))
    }

    /// When the last of its nodes has been cleaned up, or it was closed.
    pub fn done_at(&self) -> Instant {
        let closed = if let Stage::Closed { at, .. } = self.stage { at } else { Instant(0) };
        self.holdings().map(|(interval, claim)| interval.end + claim.cleanup).fold(closed, Instant::max)
    }

    /// From when it holds nothing, unless someone acts first.
    pub fn lapses_at(&self) -> Instant {
        match self.stage {
            Stage::Held { expires } => expires,
            _ => self.no_show().unwrap_or_else(|| self.done_at()),
        }
    }

    pub fn enter(&self, calendar: &mut Calendar) {
        self.holdings().for_each(|(interval, claim)| calendar.add(interval, claim));
    }

    pub fn leave(&self, calendar: &mut Calendar) {
        self.holdings().for_each(|(interval, claim)| calendar.remove(interval, claim));
    }
}
