//! The home broker's record of a booking whose parts are at other brokers. A relay keeps one too, for each booking that
//! passes through it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::broker_filter::BrokerFilter;
use super::part::{Loss, Part, Purpose};
use super::service::Federation;
use crate::base::diagnostic::{Error, Result};
use crate::base::secrets::{digest, secret};
use crate::base::values::Instant;
use crate::bookings::key_in_use;
use crate::planning::booking::{BookingState, Entry, FederatedUser, Guest, RetryKey};
use crate::storage::{Record, Tables};

/// The length of a delegation's id. No local booking's id is this long.
const ID_LENGTH: usize = 12;

/// A forwarded booking: one booking to its owner, made of parts that are bookings at one or more brokers.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Delegation {
    pub id: String,
    pub owner: String,
    pub project: Option<String>,
    pub goal: String,
    /// The digest of the request, if it came with a retry key. It tells a repeat from another request with the same
    /// key.
    pub request: Option<String>,
    /// How many attempts under the same retry key have failed before this one.
    pub attempt: u32,
    /// The brokers at which a part may be booked again, and the view through which that is done here.
    pub brokers: BrokerFilter,
    pub view: Option<String>,
    pub origin: Origin,
    pub phase: Phase,
    /// Whether the owner's limits have let the booking through. From then on it counts against them.
    pub is_admitted: bool,
    /// Why the booking is being undone, or was, if its owner did not ask for that.
    pub failure: Option<Error>,
    /// The request to end the booking, if there was one.
    pub cancellation: Option<Cancellation>,
    pub parts: Vec<Part>,
    /// What has happened to the parts at other brokers, as events of the whole booking.
    pub history: Vec<Entry>,
}

/// How this broker came to have a delegation.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// One of its users booked.
    #[default]
    User,
    /// The owner is a peer, which booked through this broker. The guest is that peer's user, if it has named one.
    Relayed(Option<Guest>),
    /// A peer has the booking, and this broker had lost it. It counts for nobody until an admin adopts or cancels it.
    Stray,
}

/// Who has asked for a booking to end, and how. It is stored, so that a later try says the same.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cancellation {
    pub by: Option<FederatedUser>,
    pub reason: Option<String>,
    pub ends_jobs: bool,
    /// Whether an admin terminates the booking.
    pub is_termination: bool,
}

/// How far a delegation has got. Each phase is stored before the messages that it calls for are sent, so any process
/// can continue from it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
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
    #[default]
    Closed,
}

impl Record for Delegation {
    const KIND: &'static str = "delegation";

    fn id(&self) -> String {
        self.id.clone()
    }

    /// A booking that is as it should be needs no work, so that a round's cost does not grow with their number.
    fn is_open(&self) -> bool {
        let is_unsound = |part: &Part| part.is_wanted() && (part.loss().is_some() || part.is_only_held());
        let needs_work = |part: &Part| {
            part.needs_cancelling
                || part.agreed.is_some()
                || matches!(part.purpose, Purpose::Candidate { .. })
                || (self.phase == Phase::Booked && is_unsound(part))
        };
        !matches!(self.phase, Phase::Held | Phase::Booked | Phase::Closed)
            || self.is_stray()
            || self.parts.iter().any(needs_work)
    }
}

/// Makes a delegation's id. One owner and retry key always give the same id. With no key, the id is random.
pub fn delegation_id(owner: &str, retry: Option<&RetryKey>) -> Result<String> {
    let seed = retry.map_or_else(secret, |retry| Ok(format!("{owner}/{}", retry.key)))?;
    Ok(digest(&seed)[..ID_LENGTH].to_owned())
}

/// The id of a delegation that is known only by its part: one that is relayed, or a stray.
pub fn id_of_part(peer: &str, key: &str) -> String {
    digest(&format!("/{peer}/{key}"))[..ID_LENGTH].to_owned()
}

/// Fails if the owner has used this retry key for a forwarded booking. One key makes at most one booking, whether here
/// or at a peer.
pub fn check_not_forwarded(tables: Tables<'_>, owner: &str, retry: &RetryKey) -> Result<()> {
    match tables.record::<Delegation>(&delegation_id(owner, Some(retry))?)?.filter(|it| !it.is_void()) {
        Some(it) => Err(key_in_use(retry, &it.id)),
        None => Ok(()),
    }
}

/// The delegations that need work, and those that were not over at `since`.
pub fn delegations_since(tables: Tables<'_>, since: Instant) -> Result<Vec<Delegation>> {
    let mut delegations = tables.open_records::<Delegation>()?;
    delegations.extend(tables.records_of_bookings::<Delegation>(since)?);
    delegations.sort_by(|a, b| a.id.cmp(&b.id));
    delegations.dedup_by(|a, b| a.id == b.id);
    Ok(delegations)
}

impl Delegation {
    /// Whether the booking failed and has been undone.
    pub fn is_void(&self) -> bool {
        matches!(self.phase, Phase::Closed | Phase::Sweeping { .. }) && self.failure.is_some()
    }

    pub fn is_stray(&self) -> bool {
        matches!(self.origin, Origin::Stray)
    }

    pub fn is_relayed(&self) -> bool {
        matches!(self.origin, Origin::Relayed(_))
    }

    /// The user whom the lenders are told of.
    pub fn user(&self) -> Option<FederatedUser> {
        match &self.origin {
            Origin::User => Some(FederatedUser::local(self.owner.clone())),
            Origin::Relayed(guest) => guest.as_ref().map(|guest| guest.user.clone()),
            Origin::Stray => None,
        }
    }

    pub fn wanted(&self) -> impl Iterator<Item = &Part> + Clone {
        self.parts.iter().filter(|part| part.is_wanted())
    }

    pub fn part(&self, key: &str) -> Option<&Part> {
        self.parts.iter().find(|part| part.key == key)
    }

    pub fn part_mut(&mut self, key: &str) -> Option<&mut Part> {
        self.parts.iter_mut().find(|part| part.key == key)
    }

    /// Whether a part was lost, and is to be booked again. What a lender ends on purpose is replaced only for the sake
    /// of the other parts.
    pub fn awaits_replacement(&self, part: &Part, now: Timestamp) -> bool {
        let is_needed = match part.loss() {
            Some(Loss::Forgotten) => true,
            Some(Loss::Withdrawn) => self.wanted().any(|other| other.stands(now)),
            None => false,
        };
        let has_time_left = part.current().is_some_and(|seen| seen.end > now);
        is_needed
            && has_time_left
            && part.is_wanted()
            && self.phase == Phase::Booked
            && matches!(self.origin, Origin::User)
    }

    /// The parts that stand, or that are to be booked again.
    pub fn going_on(&self, now: Timestamp) -> impl Iterator<Item = &Part> + Clone {
        self.wanted().filter(move |part| part.stands(now) || self.awaits_replacement(part, now))
    }

    /// The state of the whole booking, or `None` if no part has been seen.
    pub fn state(&self, now: Timestamp) -> Option<BookingState> {
        let running = |part: &Part| match part.state(now)? {
            BookingState::Held if self.phase != Phase::Booked => Some(BookingState::Held),
            BookingState::Claimed => Some(BookingState::Claimed),
            _ if part.current()?.start < now => Some(BookingState::Active),
            _ => Some(BookingState::Accepted),
        };
        if let Some(state) = self.going_on(now).filter_map(running).min_by_key(|state| *state as u8) {
            let is_partial = matches!(self.phase, Phase::Holding { .. } | Phase::Confirming);
            return Some(if is_partial { BookingState::Held } else { state });
        }
        let is_terminated = self.cancellation.as_ref().is_some_and(|it| it.is_termination);
        match self.wanted().filter_map(|part| part.state(now)).min_by_key(|state| *state as u8)? {
            BookingState::Cancelled if is_terminated => Some(BookingState::Terminated),
            state => Some(state),
        }
    }

    pub fn stands(&self, now: Timestamp) -> bool {
        self.going_on(now).next().is_some()
    }
}

impl Federation {
    /// The forwarded booking with this id, if there is one.
    pub fn delegation(&self, id: &str) -> Result<Option<Delegation>> {
        if id.len() == ID_LENGTH { self.database.read_one(|tables| tables.record(id)) } else { Ok(None) }
    }
}
