//! Works on one forwarded booking: sends changes to the brokers of its parts, and stores what they answer.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::delegation::{Delegation, Phase};
use super::observing::continues;
use super::part::{Part, Purpose, was_booked};
use super::service::Federation;
use crate::api::federation::HopContext;
use crate::api::lending::{BookingChange, ChangeDetails, LentBooking, PeerChangeRequest};
use crate::api::{Caller, Operation as _, Role, TerminateRequest, operations as op};
use crate::base::diagnostic::{Code, Error, Result};
use crate::bookings::Draft;
use crate::planning::booking::{FederatedUser, PEER_KEY_PREFIX};
use crate::storage::Record;

/// The name under which histories and accounts show what this broker does by itself.
const BROKER: &str = "the broker";

/// Any number of coordinators, in any processes, may work on one delegation at once.
pub struct Coordinator<'a> {
    pub federation: &'a Federation,
    /// The delegation as it was last stored.
    pub delegation: Delegation,
    /// Who has asked for the work, unless the broker does it by itself.
    pub by: Option<FederatedUser>,
    pub hop_context: HopContext,
    /// The latest error with which a broker has answered.
    pub trouble: Option<String>,
    /// What the brokers have warned of in their replies.
    pub warnings: Vec<String>,
}

/// A random number that is drawn anew whenever this broker learns something about a part behind a peer.
#[derive(Serialize, Deserialize)]
pub struct BorrowedMark {
    peer: String,
    pub mark: u64,
}

impl Record for BorrowedMark {
    const KIND: &'static str = "borrowed-mark";

    fn id(&self) -> String {
        self.peer.clone()
    }
}

impl Federation {
    /// Starts work on a delegation, for a user of this broker or else for the broker itself.
    pub fn coordinate(&self, delegation: Delegation, caller: Option<&Caller>) -> Result<Coordinator<'_>> {
        Ok(Coordinator {
            federation: self,
            delegation,
            by: caller.map(|caller| FederatedUser::local(caller.actor())),
            hop_context: self.new_hop_context()?,
            trouble: None,
            warnings: Vec::new(),
        })
    }
}

/// Stores a delegation in the same change as its owner's charge or refund. `before` is what it replaces.
pub fn store(draft: &mut Draft, before: Option<&Delegation>, delegation: &mut Delegation) -> Result<()> {
    let now = draft.now.timestamp();
    let has_cost_nothing = |part: &Part| part.seen.as_ref().is_none_or(|seen| !was_booked(seen));
    delegation
        .parts
        .retain(|part| part.purpose != Purpose::Dropped || part.needs_cancelling || !has_cost_nothing(part));
    delegation.record_end(now);
    if before.is_some_and(|before| serde_json::json!(before) == serde_json::json!(delegation)) {
        return Ok(());
    }
    for part in &delegation.parts {
        let earlier = before.and_then(|before| before.part(&part.key)).and_then(Part::revision);
        if let Some(peer) = part.route.first().filter(|_| earlier != part.revision()) {
            draft.put(&BorrowedMark { peer: peer.clone(), mark: fastrand::u64(1..) })?;
        }
    }
    if let Some(record) = delegation.record(now).filter(|_| !delegation.is_stray())
        && (delegation.is_admitted || record.cost > 0)
    {
        delegation.is_admitted = true;
        draft.account_for(record)?;
    }
    draft.put(delegation)
}

/// Turns the refusal of a check into a value, and passes any other failure on.
pub fn refusal_in(outcome: Result<()>) -> Result<Option<Error>> {
    match outcome {
        Err(error) if error.is_refusal() => Ok(Some(error)),
        outcome => outcome.map(|()| None),
    }
}

impl Coordinator<'_> {
    pub fn now(&self) -> Timestamp {
        self.federation.clock.now().timestamp()
    }

    /// The caller in whose name changes are made here: the owner, with histories naming whoever has asked.
    pub fn caller(&self) -> Caller {
        let actor = self.by.clone().unwrap_or_else(|| FederatedUser::local(BROKER.to_owned()));
        Caller { relaying: Some(actor), ..Caller::new(&self.delegation.owner, Role::User) }
    }

    /// Changes the delegation as it is stored now, which another process may have changed meanwhile.
    pub fn update<T>(&mut self, edit: impl Fn(&mut Delegation, &Draft) -> Result<T>) -> Result<T> {
        let Delegation { id, attempt, .. } = &self.delegation;
        let gone = || Error::new(Code::Conflict, format!("`{id}` was given up meanwhile"));
        let (delegation, outcome) = self.federation.bookings.change(&self.caller(), |draft| {
            let before = draft.record::<Delegation>(id)?.filter(|it| it.attempt == *attempt).ok_or_else(gone)?;
            let mut delegation = before.clone();
            let outcome = edit(&mut delegation, draft)?;
            store(draft, Some(&before), &mut delegation)?;
            Ok((delegation, outcome))
        })?;
        self.delegation = delegation;
        Ok(outcome)
    }

    /// Moves the delegation to `phase` with this failure, unless another process has changed its phase meanwhile.
    pub fn move_on(&mut self, phase: Phase, failure: Option<Error>) -> Result<()> {
        let known = self.delegation.phase;
        self.update(|delegation, _| {
            if delegation.phase == known {
                delegation.phase = phase;
                delegation.failure.clone_from(&failure);
            }
            Ok(())
        })
    }

    /// The keys of the parts that `is_meant` selects.
    pub fn keys(&self, is_meant: impl Fn(&Part) -> bool) -> Vec<String> {
        self.delegation.parts.iter().filter(|part| is_meant(part)).map(|part| part.key.clone()).collect()
    }

    /// Sends a change to each of these parts, even after one has failed, and returns all the errors.
    pub fn tell_each(&mut self, keys: &[String], change: &BookingChange) -> Vec<Error> {
        keys.iter().filter_map(|key| self.tell(key, change).err()).collect()
    }

    /// Sends a change to the broker of one part, and stores its answer.
    pub fn tell(&mut self, key: &str, change: &BookingChange) -> Result<LentBooking> {
        self.tell_within(key, change, None)
    }

    /// As [`Self::tell`], with a bound on what an extension may cost. Fails too if the part has grown past its owner's
    /// limits.
    pub fn tell_within(&mut self, key: &str, change: &BookingChange, max_cost: Option<u64>) -> Result<LentBooking> {
        let gone = || Error::new(Code::Conflict, format!("`{}` has changed meanwhile", self.delegation.id));
        let part = self.delegation.part(key).ok_or_else(gone)?.clone();
        let reply = self.send(&part, change, max_cost);
        if let Err(error) = &reply {
            self.trouble = Some(error.message().to_owned());
            if error.code() != Code::Lost {
                return reply;
            }
        }
        let mut seen = reply.as_ref().ok().cloned();
        if let Some(seen) = &mut seen {
            self.warnings.extend(seen.booking.warnings.drain(..).map(|text| format!("{}: {text}", part.broker())));
        }
        let refusal = self.update(|delegation, draft| delegation.observe(draft, &part, seen.as_ref()))?;
        refusal.filter(|_| matches!(change, BookingChange::Extend(_))).map_or(reply, Err)
    }

    /// Sends a change to the broker of one part, and stores nothing.
    pub fn send(&self, part: &Part, change: &BookingChange, max_cost: Option<u64>) -> Result<LentBooking> {
        let delegation = &self.delegation;
        let is_cancellation = matches!(change, BookingChange::Cancel | BookingChange::CancelWithJobs);
        let cancellation = delegation.cancellation.as_ref().filter(|_| is_cancellation);
        let details = ChangeDetails {
            user: delegation.user(),
            by: cancellation.and_then(|it| it.by.clone()).or(self.caller().relaying),
            reason: cancellation.and_then(|it| it.reason.clone()),
            max_cost,
        };
        let reply = if part.is_here() {
            self.change_here(part, change, details)
        } else {
            self.change_at_peer(part, change, details)
        };
        reply.map_err(|error| {
            let error = error.renaming(part.seen.as_ref().map_or(&part.key, |seen| &seen.id), &delegation.id);
            // The home broker names the whole route.
            if delegation.is_relayed() { error } else { error.about(part.broker()) }
        })
    }

    fn change_here(&self, part: &Part, change: &BookingChange, details: ChangeDetails) -> Result<LentBooking> {
        let bookings = &self.federation.bookings;
        let caller = Caller { relaying: details.by.clone(), ..self.caller() };
        let is_termination = self.delegation.cancellation.as_ref().is_some_and(|it| it.is_termination);
        let booked = part.seen.as_ref().filter(|seen| was_booked(seen));
        if let (BookingChange::CancelWithJobs, true, Some(seen)) = (change, is_termination, booked) {
            let admin = caller.acting_as(caller.name(), Role::Admin);
            bookings.terminate(&admin, &seen.id, &TerminateRequest { reason: details.reason })?;
            bookings.lent(&caller, &bookings.booking_record(&seen.id)?)
        } else {
            let key = format!("{PEER_KEY_PREFIX}{}", part.key);
            self.federation.apply_change(&caller, &key, change, &details, None)
        }
    }

    /// Sends a change to the first broker on the part's route. The limits on hops and confidence apply only to a change
    /// that takes more resources, so that an existing booking can always be shown or given back.
    fn change_at_peer(&self, part: &Part, change: &BookingChange, details: ChangeDetails) -> Result<LentBooking> {
        let takes_more = matches!(change, BookingChange::Reserve(_) | BookingChange::Hold | BookingChange::Extend(_));
        let (peer, hop_context, wait) = self.federation.first_hop(&self.hop_context, &part.route, takes_more)?;
        let route = part.route[1..].to_vec();
        let request = PeerChangeRequest { hop_context, route, key: part.key.clone(), change: change.clone(), details };
        self.federation.call(&peer, op::ChangeAtPeer::ROUTE, &request, wait)
    }
}

impl Delegation {
    /// Takes in a broker's answer about a part, which was `asked` as it was then known. `None` means that the broker has
    /// no record of it. Returns the refusal if the part has grown past its owner's limits.
    fn observe(&mut self, draft: &Draft, asked: &Part, seen: Option<&LentBooking>) -> Result<Option<Error>> {
        let now = draft.now.timestamp();
        let Some(at) = self.parts.iter().position(|part| part.key == asked.key) else { return Ok(None) };
        // If another process has stored an answer meanwhile, that one may be the later.
        let stored = &self.parts[at];
        let is_later = stored.seen.as_ref().zip(seen).is_some_and(|(stored, seen)| continues(stored, seen));
        if stored.revision() != asked.revision() && !is_later {
            return Ok(None);
        }
        let Some(seen) = seen else {
            self.take_missing(at, now);
            return Ok(None);
        };
        let before = self.clone();
        let holds_more = self.take_seen(at, seen, now) && !asked.is_here();
        let refusal = if holds_more { refusal_in(self.admit(draft, 0))? } else { None };
        if let Some(refusal) = &refusal {
            *self = before;
            self.take_excess(at, seen, refusal, now);
        }
        Ok(refusal)
    }
}
