//! The home broker's record of a booking whose parts are at other brokers.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::service::Federation;
use crate::api::federation::broker_at;
use crate::api::{Allocation, Booking, Event, Notice, Topic};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::secrets::{digest, secret};
use crate::bookings::key_in_use;
use crate::planning::booking::{BookingState, Change, RetryKey};
use crate::storage::{Record, Tables};

/// The length of a delegation's id. No local booking's id is this long.
const ID_LENGTH: usize = 12;

/// A forwarded booking: one booking to its owner, made of parts that are bookings at one or more brokers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Delegation {
    pub id: String,
    pub owner: String,
    pub goal: String,
    /// The digest of the request, if it came with a retry key. It tells a repeat from another request with the same
    /// key.
    pub request: Option<String>,
    pub phase: Phase,
    /// Why the booking is being undone, or was, if its owner did not ask for that.
    pub failure: Option<Error>,
    /// The latest error with which a broker answered a change.
    pub trouble: Option<String>,
    pub parts: Vec<Part>,
}

/// How far a delegation has got. Each phase is stored before the messages that it calls for are sent, so any process
/// can continue from it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// The parts are offers, which expire at `until`.
    Offered {
        until: Timestamp,
    },
    /// Holds are being taken. After `until`, by the real clock, the process that was taking them counts as dead.
    Holding {
        until: Timestamp,
    },
    /// All parts are held, and wait for the owner to accept them.
    Held,
    /// The decision to book is stored, and the brokers are being asked to confirm their parts.
    Confirming,
    Booked,
    /// The decision to give everything back is stored, and the brokers are being asked to cancel their parts.
    Releasing,
    /// The booking has failed, but a broker that did not reply may have a hold. Such a hold lapses by itself.
    /// Cancelling it is retried until `until`, to free it sooner.
    Sweeping {
        until: Timestamp,
    },
    Closed,
}

/// The share of a forwarded booking that one broker holds.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    /// The peers through which the part's broker is reached. It is empty for a part at this broker.
    pub route: Vec<String>,
    /// The key by which the part's broker finds its offer or booking.
    pub key: String,
    /// The part as its broker last showed it.
    pub seen: Option<Booking>,
    /// Whether the booking's owner gave this part back, and kept the others.
    pub is_released: bool,
}

impl Record for Delegation {
    const KIND: &'static str = "delegation";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn is_open(&self) -> bool {
        self.phase != Phase::Closed
    }
}

/// Makes a delegation's id. One owner and retry key always give the same id. With no key, the id is random.
pub fn delegation_id(owner: &str, retry: Option<&RetryKey>) -> Result<String> {
    let seed = retry.map_or_else(secret, |retry| Ok(format!("{owner}/{}", retry.key)))?;
    Ok(digest(&seed)[..ID_LENGTH].to_owned())
}

/// Fails if the owner has used this retry key for a forwarded booking. One key makes at most one booking, whether here
/// or at a peer.
pub fn check_not_forwarded(tables: Tables<'_>, owner: &str, retry: &RetryKey) -> Result<()> {
    match tables.record::<Delegation>(&delegation_id(owner, Some(retry))?)?.filter(|it| !it.is_void()) {
        Some(it) => Err(key_in_use(retry, &it.id)),
        None => Ok(()),
    }
}

impl Part {
    pub fn new(route: Vec<String>, key: String) -> Self {
        Self { route, key, seen: None, is_released: false }
    }
}

impl Delegation {
    /// Whether the booking failed and has been undone.
    pub fn is_void(&self) -> bool {
        matches!(self.phase, Phase::Closed | Phase::Sweeping { .. }) && self.failure.is_some()
    }

    /// The parts that their brokers have shown, each with the booking that was last shown.
    pub fn seen(&self) -> impl Iterator<Item = (&Part, &Booking)> + Clone {
        self.parts.iter().filter_map(|part| Some((part, part.seen.as_ref()?)))
    }

    /// Whether a part that still holds something is reached through this peer.
    pub fn stands_at(&self, peer: &str, now: Timestamp) -> bool {
        let mut through = self.seen().filter(|(part, _)| part.route.first().is_some_and(|first| first == peer));
        through.any(|(_, seen)| state_at(seen, now).is_standing())
    }

    /// Combines the parts into the one booking that the owner sees. Returns `None` if no part has been seen.
    pub fn shown(&self, now: Timestamp) -> Option<Booking> {
        let parts = self.seen().map(|(part, seen)| (broker_at(&part.route), state_at(seen, now), seen));
        let standing = parts.clone().filter(|(_, state, _)| state.is_standing());
        // Parts that are over or were given back are left out for as long as another part stands.
        let parts: Vec<_> = if standing.clone().next().is_some() { standing.collect() } else { parts.collect() };
        let &(_, state, first) = parts.iter().min_by_key(|(_, state, _)| *state as u8)?;
        let each = || parts.iter().map(|it| it.2);
        let allocations = parts.iter().flat_map(|(broker, _, seen)| {
            seen.allocations.iter().map(|it| Allocation { broker: Some(broker.clone()), ..it.clone() })
        });
        let mut history: Vec<_> =
            self.seen().flat_map(|(part, seen)| seen.history.iter().map(|it| self.event(part, it))).collect();
        history.sort_by_key(|event| event.at);
        let told = |text: fn(&Booking) -> Option<String>| {
            Vec::from_iter(
                self.seen().filter_map(|(part, seen)| Some(format!("{}: {}", broker_at(&part.route), text(seen)?))),
            )
        };
        let mut problems = told(|it| it.problem.clone());
        let lost = self.seen().filter(|(part, it)| state.is_standing() && !it.state.is_standing() && !part.is_released);
        let lost = lost.filter(|(_, it)| it.state != BookingState::Completed && self.phase != Phase::Releasing);
        problems.extend(lost.map(|(part, it)| format!("its part at {} is {}", broker_at(&part.route), it.state)));
        problems.extend(self.failure.iter().map(|it| it.message().to_owned()));
        problems.extend(match self.phase {
            Phase::Holding { .. } | Phase::Confirming => Some("not all brokers have confirmed it yet".to_owned()),
            Phase::Releasing => Some("not all brokers have given it back yet".to_owned()),
            _ => None,
        });
        let joined = |texts: Vec<String>| Some(texts.join("; ")).filter(|it| !it.is_empty());
        let is_partial = state.is_standing() && matches!(self.phase, Phase::Holding { .. } | Phase::Confirming);
        Some(Booking {
            id: self.id.clone(),
            state: if is_partial { BookingState::Held } else { state },
            start: each().map(|it| it.start).min()?,
            end: each().map(|it| it.end).max()?,
            goal: self.goal.clone(),
            allocations: allocations.collect(),
            owner: self.owner.clone(),
            project: each().find_map(|it| it.project.clone()),
            cost: self.seen().map(|(_, it)| it.cost).fold(0, u64::saturating_add),
            open: first.open,
            expires: each().filter_map(|it| it.expires).min(),
            claim_by: each().filter_map(|it| it.claim_by).min(),
            problem: joined(problems),
            enforced: each().all(|it| it.enforced),
            refusal: joined(told(|it| it.refusal.clone())),
            submit: Vec::new(),
            jobs: Vec::new(),
            warnings: Vec::new(),
            run: None,
            dry_run: false,
            note: first.note.clone(),
            shared: false,
            waiting: false,
            dates: Vec::new(),
            displaced: Vec::new(),
            confirmation: None,
            history,
            peers: Vec::new(),
        })
    }

    /// Rewrites an event of one part as an event of the whole forwarded booking.
    fn event(&self, part: &Part, event: &Event) -> Event {
        let change =
            if part.is_released && event.change == Change::Cancelled { Change::Released } else { event.change };
        let by = Some(format!("{} at {}", event.by.as_deref().unwrap_or("the broker"), broker_at(&part.route)));
        Event { booking: self.id.clone(), by, change, ..event.clone() }
    }

    /// Whether both records are of the same attempt at a booking. A retry has the same id, but new keys for its parts.
    fn is(&self, other: &Self) -> bool {
        self.parts.iter().map(|it| &it.key).eq(other.parts.iter().map(|it| &it.key))
    }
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

impl Federation {
    /// The forwarded booking with this id, if there is one.
    pub fn delegation(&self, id: &str) -> Result<Option<Delegation>> {
        if id.len() == ID_LENGTH { self.database.read_one(|tables| tables.record(id)) } else { Ok(None) }
    }

    /// Stores the parts as they were last seen, and moves the delegation to `phase` unless another process has changed
    /// its phase meanwhile. Returns the stored record.
    pub fn move_on(&self, known: &Delegation, phase: Phase) -> Result<Delegation> {
        let transaction = self.database.write()?;
        let stored = store_progress(transaction.tables(), known, phase)?;
        transaction.commit()?;
        Ok(stored)
    }
}

/// Does the work of [`Federation::move_on`] within a transaction, and announces what the brokers have reported.
pub fn store_progress(tables: Tables<'_>, known: &Delegation, phase: Phase) -> Result<Delegation> {
    let gone = || Error::new(Code::Conflict, format!("`{}` was given up meanwhile", known.id));
    let mut stored = tables.record::<Delegation>(&known.id)?.filter(|it| it.is(known)).ok_or_else(gone)?;
    if stored.phase == known.phase {
        stored.phase = phase;
        stored.failure = known.failure.clone();
        stored.trouble = known.trouble.clone();
    }
    for (own, part) in stored.parts.iter_mut().zip(&known.parts) {
        // A history only grows, so the copy with the longer history is the newer.
        let told = own.seen.as_ref().map_or(0, |it| it.history.len());
        let Some(seen) = part.seen.as_ref().filter(|it| it.history.len() >= told) else { continue };
        own.seen = Some(seen.clone());
        own.is_released |= part.is_released;
        for Event { at, booking, change, by, note } in seen.history[told..].iter().map(|it| known.event(part, it)) {
            let booking = Some(booking);
            let owner = Some(known.owner.clone());
            tables.announce(&Notice {
                booking,
                owner,
                change: Some(change),
                by,
                note,
                ..Notice::new(Topic::Booking, at)
            })?;
        }
    }
    tables.put(&stored)?;
    Ok(stored)
}
