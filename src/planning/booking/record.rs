//! The stored record of an offer, a hold or a booking, and what follows from it at a given time.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::federated::{Forwarding, Guest};
use super::life::{BookingState, Change, Entry, Stage};
use crate::base::values::{Instant, Interval, NodeKey};
use crate::planning::NodeAllocation;
use crate::planning::calendar::Calendar;

/// An offer, a hold or a booking. The database holds it as JSON, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BookingRecord {
    pub id: String,
    pub stage: Stage,
    #[serde(rename = "client")]
    pub customer: Customer,
    /// The goal as the broker parsed it, written out for people to read.
    pub goal: String,
    /// The booking's parts, of which there is at least one. They are the steps of a workflow, or else they run at the
    /// same time on distinct nodes.
    pub legs: Vec<Leg>,
    /// The allocations that were given back while the booking ran, each with the interval for which it was held.
    pub released: Vec<(Interval, NodeAllocation)>,
    /// Whether the booking is an open reservation, whose nodes are hidden from the client and may be swapped until it
    /// starts.
    pub is_open: bool,
    /// What the booking costs in credits, less refunds.
    pub cost: u64,
    /// When the booking is terminated, unless it has been claimed by then.
    pub claim_by: Option<Instant>,
    pub is_claimed: bool,
    /// The SHA-256 of the ticket, a secret with which others can claim the booking.
    pub ticket: Option<String>,
    /// Why the booking's nodes cannot honour it, if it is flagged.
    pub problem: Option<String>,
    /// The decisions about the booking, oldest first. Events that time alone brings about, such as the start, are not
    /// stored, and `history_at` adds them.
    pub history: Vec<Entry>,
    pub announced: Announced,
    pub retry: Option<RetryKey>,
    /// The request as JSON, from which a counter-offer starts. It is kept until the booking is accepted.
    pub request: Option<String>,
    /// The agents' answers about enforcing the allocations.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub receipts: Vec<Receipt>,
    /// The id of the run, if the booking was made for one of a run's steps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(default, skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    /// What the owner has written about the booking, for anyone to read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Whether the members of the booking's project may use it too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_shared: bool,
    /// The start that was asked for, or else the earliest that was allowed. Bookings of format 2 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wanted_start: Option<Instant>,
    /// This is set if the booking is to move up when an earlier slot comes free.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting: Option<Waiting>,
    /// This is set if the booking's nodes belong to other brokers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forwarding: Option<Forwarding>,
}

/// A booking's place on the waiting list.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    /// The booking does not move to a start before this.
    pub earliest: Instant,
    /// Bookings with lower numbers began to wait earlier. The number is given when the booking is accepted.
    pub number: u64,
}

/// What agents have seen of a booking's use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// The ids of the first few batch jobs that were submitted by hand in the booking, and have not ended.
    pub jobs: Vec<String>,
    /// Whether the owner has agreed that those jobs end with the booking.
    pub may_end_jobs: bool,
    /// When the owner was warned that a card is idle, by the node's key and then by the card's name.
    pub idle_warnings: BTreeMap<String, BTreeMap<String, Instant>>,
    /// Why a node is not ready for the booking, such as a start hook that fails, by what it is about.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub faults: BTreeMap<String, String>,
}

impl Usage {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The user whom a booking is for, and the project that it counts against.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Customer {
    pub name: String,
    pub project: Option<String>,
    pub class: Class,
    /// If the client is a peer, the user for whom it books.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guest: Option<Box<Guest>>,
}

/// One part of a booking: nodes that meet one goal, for one interval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leg {
    pub interval: Interval,
    #[serde(rename = "claims")]
    pub allocations: Vec<NodeAllocation>,
    /// The request by which the nodes were chosen.
    #[serde(rename = "order")]
    pub resources: ResourceRequest,
    /// In a workflow, the activity that the leg is for.
    pub step: Option<String>,
}

/// What a leg asks of its nodes. It is kept so that replacements can be chosen in the same way.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceRequest {
    /// The goal that each node must meet. A stored goal has full IRIs, so that a class which is added later cannot
    /// change its meaning.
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

/// An idempotency key: a client's name for a request, under which repeating the request books nothing more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RetryKey {
    pub key: String,
    /// A digest of the request. It shows whether a later request with this key is a retry or a different request.
    pub request: String,
}

impl Customer {
    /// The account that pays: the project's, if there is one.
    pub fn account(&self) -> String {
        self.project.as_ref().map_or_else(|| self.name.clone(), |project| format!("project/{project}"))
    }
}

impl Leg {
    /// The credits that were paid for the part of the leg from `time` on.
    pub fn worth_from(&self, time: Instant) -> u64 {
        let Interval { start, end } = self.interval;
        self.allocations
            .iter()
            .map(|allocation| allocation.price(end - start) - allocation.price(time.clamp(start, end) - start))
            .fold(0, u64::saturating_add)
    }

    /// Yields each allocation with the leg's interval.
    pub fn parts(&self) -> impl Iterator<Item = (Interval, &NodeAllocation)> {
        self.allocations.iter().map(|allocation| (self.interval, allocation))
    }
}

impl BookingRecord {
    /// Makes the record of a booking that has no id and no history yet, and no terms but its cost.
    pub fn new(stage: Stage, customer: Customer, goal: String, legs: Vec<Leg>, cost: u64) -> Self {
        Self {
            id: String::new(),
            stage,
            customer,
            goal,
            legs,
            released: Vec::new(),
            is_open: false,
            cost,
            claim_by: None,
            is_claimed: false,
            ticket: None,
            problem: None,
            history: Vec::new(),
            announced: Announced::default(),
            retry: None,
            request: None,
            receipts: Vec::new(),
            run: None,
            usage: Usage::default(),
            note: None,
            is_shared: false,
            wanted_start: None,
            waiting: None,
            forwarding: None,
        }
    }

    /// Makes a random id that is short enough to type, and has no characters that look alike.
    pub fn new_id(random: &mut fastrand::Rng) -> String {
        const ALPHABET: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
        (0..10).map(|_| char::from(ALPHABET[random.usize(..ALPHABET.len())])).collect()
    }

    /// The interval from the first start of any leg to the last end.
    pub fn span(&self) -> Interval {
        let intervals = self.legs.iter().map(|leg| leg.interval);
        let whole = intervals.reduce(|a, b| Interval { start: a.start.min(b.start), end: a.end.max(b.end) });
        whole.unwrap_or(Interval::until(Instant(0)))
    }

    /// The id of the series that the booking is one date of.
    pub fn series(&self) -> Option<&str> {
        Self::series_of(&self.id)
    }

    /// The id of a date's series. A date's id is that id, a dot and the date's number.
    pub fn series_of(id: &str) -> Option<&str> {
        id.split_once('.').map(|(series, _)| series)
    }

    /// The credits that were paid for the legs from `time` on. What was forfeited for time given back is not among them.
    pub fn worth_from(&self, time: Instant) -> u64 {
        self.legs.iter().map(|leg| leg.worth_from(time)).fold(0, u64::saturating_add)
    }

    /// Lowers all rates in proportion, if the legs come to more than `most`.
    pub fn cap_rates(&mut self, most: u64) {
        let discount = (most as f64 / self.worth_from(Instant(0)).max(1) as f64).min(1.0);
        self.legs.iter_mut().flat_map(|leg| &mut leg.allocations).for_each(|allocation| allocation.rate *= discount);
    }

    /// Why the booking is flagged: its nodes cannot honour it, or are not ready for it.
    pub fn flag(&self) -> Option<String> {
        self.problem.iter().chain(self.usage.faults.values()).cloned().reduce(|all, next| format!("{all}; {next}"))
    }

    pub fn is_workflow(&self) -> bool {
        self.legs.iter().any(|leg| leg.step.is_some())
    }

    /// Yields what the booking has, or had, in the calendar. A closed booking keeps what it had used when it was
    /// closed.
    pub fn holdings(&self) -> impl Iterator<Item = (Interval, &NodeAllocation)> {
        let until = match self.stage {
            Stage::Offered { .. } | Stage::Closed { state: BookingState::Declined, .. } => Instant(0),
            Stage::Held { .. } | Stage::Accepted => Instant::NEVER,
            Stage::Closed { at, .. } => at,
        };
        let all = self
            .legs
            .iter()
            .flat_map(Leg::parts)
            .chain(self.released.iter().map(|(used, allocation)| (*used, allocation)));
        all.filter_map(move |(interval, allocation)| Some((interval.within(Interval::until(until))?, allocation)))
    }

    /// Yields the holdings as they have turned out by `now`. An expired hold has none, and a no-show has only the time
    /// until it was terminated.
    pub fn holdings_at(&self, now: Instant) -> impl Iterator<Item = (Interval, &NodeAllocation)> {
        let until = match self.stage {
            Stage::Held { expires } if expires <= now => Instant(0),
            _ => self.no_show().filter(|at| *at <= now).unwrap_or(Instant::NEVER),
        };
        self.holdings()
            .filter_map(move |(interval, allocation)| Some((interval.within(Interval::until(until))?, allocation)))
    }

    /// When the last of the booking's nodes has been cleaned up, or when it was closed if that is later.
    pub fn done_at(&self) -> Instant {
        let closed = match self.stage {
            Stage::Closed { at, .. } => at,
            // A forwarded booking that its lender has lost holds nothing, and yet is not over.
            _ if self.forwarding.is_some() => self.span().end,
            _ => Instant(0),
        };
        self.holdings().map(|(interval, allocation)| interval.end + allocation.cleanup).fold(closed, Instant::max)
    }

    /// The time from which the booking holds nothing, unless someone changes it first.
    pub fn lapses_at(&self) -> Instant {
        match self.stage {
            Stage::Held { expires } => expires,
            _ => self.no_show().unwrap_or_else(|| self.done_at()),
        }
    }

    /// Adds the booking's holdings to the calendar.
    pub fn add_to(&self, calendar: &mut Calendar) {
        self.holdings().for_each(|(interval, allocation)| calendar.add(interval, allocation));
    }

    /// Removes the booking's holdings from the calendar.
    pub fn remove_from(&self, calendar: &mut Calendar) {
        self.holdings().for_each(|(interval, allocation)| calendar.remove(interval, allocation));
    }
}

/// A client's class, which decides the strips that it may use under the `vshsh` policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Economy,
    Moderate,
    Privileged,
}

/// Which of a booking's events have been announced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Announced {
    /// How many entries of the stored history have been announced.
    pub(super) decisions: usize,
    /// Whether the start has been announced.
    pub(super) start: bool,
    /// Whether an end that the clock brought about has been announced.
    pub(super) end: bool,
}

/// An agent's answer about one allocation. It applies only to this interval, node, number of CPUs and these cards, so a
/// booking that changes is unenforced until the next answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The name of the agent that answered. The answer counts only while that agent is heard from.
    #[serde(default)]
    pub enforcer: String,
    pub interval: Interval,
    pub node: NodeKey,
    pub cpus: u64,
    #[serde(default)]
    pub gpus: Vec<Arc<str>>,
    /// Why others are not kept off, or `None` if they are.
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

    /// Whether the booking has been accepted, and has not ended.
    pub fn is_booked(&self, now: Instant) -> bool {
        self.stage == Stage::Accepted && self.state(now).is_standing()
    }

    /// For an offer or a hold, when it can no longer be accepted.
    pub fn expiry(&self) -> Option<Instant> {
        if let Stage::Offered { expires } | Stage::Held { expires } = self.stage { Some(expires) } else { None }
    }

    /// When the booking is terminated for not having been claimed, or `None` if that is not going to happen.
    pub fn no_show(&self) -> Option<Instant> {
        self.claim_by.filter(|at| {
            self.stage == Stage::Accepted && !self.is_claimed && self.usage.faults.is_empty() && *at < self.span().end
        })
    }

    /// The stored decisions together with the start and the end that the clock has brought about by `now`, oldest
    /// first.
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
        if let Some(end) = end.filter(|entry| entry.at <= now) {
            history.push(end);
        }
        history
    }
}
