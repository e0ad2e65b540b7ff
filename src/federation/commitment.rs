//! Two-phase commit across brokers: takes a hold at each broker, stores the decision, and then has each confirm its
//! hold.
//!
//! A hold expires by itself, and every message may be repeated. So any process that finds a delegation half-way can
//! finish it.

use super::callers::KEY_PREFIX;
use super::delegation::{Delegation, Part, Phase, store_progress};
use super::quota::excess_with;
use super::service::Federation;
use crate::api::federation::{BookingChange, HopContext, PeerChangeRequest, broker_at};
use crate::api::{Booking, Caller, Operation as _, Role, operations as op};
use crate::base::diagnostic::{Code, Error, ErrorClass, Result};
use crate::planning::booking::BookingState;

/// How long a failed delegation goes on trying to cancel its holds. A hold lasts this long by default.
const SWEEP: std::time::Duration = std::time::Duration::from_secs(15 * 60);

impl Federation {
    /// The phase for a delegation that is about to take `parts` holds. Its deadline allows the configured wait for a
    /// peer's reply once for each hold, and once more.
    pub fn holding(&self, parts: usize) -> Result<Phase> {
        let wait = self.bookings.settings()?.controls.federation.wait();
        Ok(Phase::Holding { until: self.clock.real() + wait * (parts as u32 + 1) })
    }

    /// Takes a hold for each part, by sending its broker the entry of `changes` at the same position. If all succeed
    /// within `max_cost`, the delegation goes on to the phase `next`. Otherwise all holds are given back.
    pub fn commit_to(
        &self,
        mut delegation: Delegation,
        changes: &[BookingChange],
        max_cost: Option<f64>,
        next: Phase,
    ) -> Result<Delegation> {
        let held = changes.iter().enumerate().try_for_each(|(at, change)| {
            let outcome = self.tell_part(&mut delegation, at, change);
            self.count_outcome(&delegation.parts[at], outcome.is_ok()).and(outcome)
        });
        let cost: f64 = delegation.seen().map(|(_, seen)| seen.cost as f64).sum();
        let too_dear =
            || Error::new(Code::NoSlot, format!("it would cost {cost} credits, which is more than `max-cost`"));
        let is_too_dear = max_cost.is_some_and(|most| cost > most);
        delegation.failure = held.err().or(is_too_dear.then(too_dear));
        self.settle(self.decide(delegation, next)?)
    }

    /// Stores the decision to go on to `next`, or to give everything back. The owner's quota here also bounds what they
    /// book elsewhere, and is checked in the same transaction, so that two bookings cannot both take the last of it.
    fn decide(&self, mut delegation: Delegation, next: Phase) -> Result<Delegation> {
        let bookable = self.bookings.bookable_nodes(&Caller::new(&delegation.owner, Role::User))?;
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        if delegation.failure.is_none()
            && let Some(excess) = excess_with(tables, &delegation, &bookable, self.clock.now())?
        {
            delegation.failure = Some(Error::new(Code::OverQuota, format!("{} {excess}", delegation.owner)));
        }
        let stored =
            store_progress(tables, &delegation, if delegation.failure.is_some() { Phase::Releasing } else { next })?;
        transaction.commit()?;
        Ok(stored)
    }

    /// Sends the messages that the delegation's phase calls for, and advances it for as long as the brokers answer.
    pub fn settle(&self, mut delegation: Delegation) -> Result<Delegation> {
        loop {
            let before = delegation.phase;
            let now = self.clock.now().timestamp();
            let next = match before {
                Phase::Holding { until } if until < self.clock.real() => {
                    delegation.failure = Some(Error::new(Code::Unreachable, "it was cut off before it was decided"));
                    Phase::Releasing
                }
                Phase::Confirming => {
                    let errors = self.tell_parts(&mut delegation, &BookingChange::Accept);
                    delegation.failure = errors.iter().find(|error| error.is_definite()).cloned();
                    if delegation.failure.is_some() {
                        Phase::Releasing
                    } else if errors.is_empty() {
                        Phase::Booked
                    } else {
                        before
                    }
                }
                Phase::Releasing => self.give_back(&mut delegation)?,
                Phase::Sweeping { until }
                    if until < self.clock.real()
                        || self.tell_parts(&mut delegation, &BookingChange::Cancel).iter().all(Error::is_definite) =>
                {
                    Phase::Closed
                }
                Phase::Held | Phase::Booked
                    if delegation.shown(now).is_some_and(|shown| !shown.state.is_standing()) =>
                {
                    Phase::Closed
                }
                _ => return Ok(delegation),
            };
            delegation = self.move_on(&delegation, next)?;
            // Stop if there was no progress. The retries of `Sweeping` are also left for a later call, since the
            // brokers have only just failed to answer.
            if delegation.phase == before || matches!(delegation.phase, Phase::Sweeping { .. }) {
                return Ok(delegation);
            }
        }
    }

    /// Has each broker cancel its part, and returns the next phase. Fails if the owner asked for the cancellation and a
    /// broker denies it, since the booking then stands and asking again would not help.
    fn give_back(&self, delegation: &mut Delegation) -> Result<Phase> {
        let errors = self.tell_parts(delegation, &BookingChange::Cancel);
        // A conflict means either that a part is over already, or that it has batch jobs. The part's state tells which.
        if errors.iter().any(|error| error.code() == Code::Conflict) {
            self.tell_parts(delegation, &BookingChange::Show);
        }
        let now = self.clock.now().timestamp();
        let standing: Vec<_> =
            delegation.seen().map(|(_, seen)| seen).filter(|seen| seen.state.is_standing() && seen.end > now).collect();
        if !errors.iter().all(Error::is_definite) {
            return Ok(match &delegation.failure {
                _ if !standing.is_empty() => Phase::Releasing,
                Some(_) => Phase::Sweeping { until: self.clock.real() + SWEEP },
                None => Phase::Closed,
            });
        }
        let has_jobs = standing.iter().any(|seen| !seen.jobs.is_empty());
        let is_denial =
            |error: &Error| error.class() == ErrorClass::Denied || (has_jobs && error.code() == Code::Conflict);
        let denial = errors.into_iter().find(is_denial);
        let Some(denial) = denial.filter(|_| !standing.is_empty()) else { return Ok(Phase::Closed) };
        let is_only_held = standing.iter().all(|seen| seen.state == BookingState::Held);
        let Some(failure) = delegation.failure.take() else {
            self.move_on(delegation, if is_only_held { Phase::Held } else { Phase::Booked })?;
            return Err(denial);
        };
        let fate = if is_only_held {
            "a hold is left to lapse"
        } else {
            "a part still stands, and its broker's admin has to end it"
        };
        delegation.failure = Some(failure.with_notes([format!("{fate}: {}", denial.message())]));
        Ok(Phase::Closed)
    }

    /// Sends a change to every part, even after one has failed, and returns all the errors.
    pub fn tell_parts(&self, delegation: &mut Delegation, change: &BookingChange) -> Vec<Error> {
        (0..delegation.parts.len()).filter_map(|at| self.tell_part(delegation, at, change).err()).collect()
    }

    /// Sends a change to the broker of the part at position `at`, and notes its reply or its error in the delegation.
    pub fn tell_part(&self, delegation: &mut Delegation, at: usize, change: &BookingChange) -> Result<()> {
        let Part { route, key, seen, .. } = &mut delegation.parts[at];
        let booking = if route.is_empty() {
            self.apply_change(&Caller::new(&delegation.owner, Role::User), &format!("{KEY_PREFIX}{key}"), change)
        } else {
            self.send_change(&self.new_hop_context()?, route, key, change)
        };
        let as_ours = |error: Error| {
            error.renaming(seen.as_ref().map_or(&*key, |seen| &seen.id), &delegation.id).about(broker_at(route))
        };
        match booking.map_err(as_ours) {
            Ok(booking) => {
                *seen = Some(booking);
                Ok(())
            }
            Err(error) => {
                delegation.trouble = Some(error.message().to_owned());
                Err(error)
            }
        }
    }

    /// Sends a change to the first broker on the route. The limits on hops and confidence apply only to a change that
    /// takes more resources, so that an existing booking can always be shown or given back.
    pub fn send_change(
        &self,
        hop_context: &HopContext,
        route: &[String],
        key: &str,
        change: &BookingChange,
    ) -> Result<Booking> {
        let takes_more = matches!(change, BookingChange::Reserve(_) | BookingChange::Hold | BookingChange::Extend(_));
        let (peer, hop_context, wait) = self.first_hop(hop_context, route, takes_more)?;
        let request =
            PeerChangeRequest { hop_context, route: route[1..].to_vec(), key: key.to_owned(), change: change.clone() };
        self.call(&peer, op::ChangeAtPeer::ROUTE, &request, wait)
    }

    /// Records whether a hold through the part's first peer succeeded, for the confidence in that peer.
    fn count_outcome(&self, part: &Part, is_had: bool) -> Result<()> {
        part.route.first().map_or(Ok(()), |name| self.amend_peer(name, |peer| peer.outcomes.push(is_had)))
    }

    /// The reply for the delegation's owner: the booking, or why there is none yet.
    pub fn verdict(&self, delegation: &Delegation) -> Result<Booking> {
        let pending = |what: &str| {
            let error = Error::new(
                Code::Unreachable,
                format!("`{}` is {what}, but a broker has not confirmed that", delegation.id),
            )
            .with_notes(delegation.trouble.clone());
            Err(error.with_help(format!("a server goes on trying, and so does `gridmatch show {}`", delegation.id)))
        };
        match (delegation.phase, &delegation.failure) {
            (Phase::Holding { .. }, _) => pending("being booked"),
            (Phase::Confirming, _) => pending("decided"),
            (_, Some(failure)) => Err(failure.clone()),
            (Phase::Releasing, _) => pending("cancelled"),
            _ => delegation.shown(self.clock.now().timestamp()).map_or_else(|| pending("on offer"), Ok),
        }
    }
}
