//! All or nothing across brokers: holds everywhere, a durable decision, and then confirmations.
//!
//! A hold expires by itself, and every message may be repeated. So whoever finds a delegation half-way can finish it.

use super::callers::KEY_PREFIX;
use super::delegation::{Delegation, Part, Phase, store_progress};
use super::quota::excess_with;
use super::service::Federation;
use crate::api::federation::{BookingChange, HopContext, PeerChangeRequest, broker_at};
use crate::api::{Booking, Caller, Operation as _, Role, operations as op};
use crate::base::diagnostic::{Code, Error, ErrorClass, Result};
use crate::planning::booking::BookingState;

/// As long as a hold lasts by default.
const SWEEP: std::time::Duration = std::time::Duration::from_secs(15 * 60);

impl Federation {
    /// The phase in which so many holds are about to be taken.
    pub fn holding(&self, parts: usize) -> Result<Phase> {
        let wait = self.bookings.settings()?.controls.federation.wait();
        Ok(Phase::Holding { until: self.clock.real() + wait * (parts as u32 + 1) })
    }

    /// Takes each part's hold by its deed, and decides on `next` if all are had within `max_cost`.
    pub fn commit_to(
        &self,
        mut it: Delegation,
        changes: &[BookingChange],
        max_cost: Option<f64>,
        next: Phase,
    ) -> Result<Delegation> {
        let held = changes.iter().enumerate().try_for_each(|(at, change)| {
            let outcome = self.tell_part(&mut it, at, change);
            self.count_outcome(&it.parts[at], outcome.is_ok()).and(outcome)
        });
        let cost: f64 = it.seen().map(|(_, seen)| seen.cost as f64).sum();
        let too_dear =
            || Error::new(Code::NoSlot, format!("it would cost {cost} credits, which is more than `max-cost`"));
        let is_too_dear = max_cost.is_some_and(|most| cost > most);
        it.failure = held.err().or(is_too_dear.then(too_dear));
        self.settle(self.decide(it, next)?)
    }

    /// Stores the decision to go on to `next`, or to give everything back. The owner's quota here also bounds what they
    /// book elsewhere, and is checked in the same transaction, so that two bookings cannot both take the last of it.
    fn decide(&self, mut it: Delegation, next: Phase) -> Result<Delegation> {
        let quota = self.bookings.settings()?.controls.user_quota(&it.owner);
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        if it.failure.is_none()
            && let Some(excess) = excess_with(tables, &it, quota, self.clock.now())?
        {
            it.failure = Some(Error::new(Code::OverQuota, format!("{} {excess}", it.owner)));
        }
        let stored = store_progress(tables, &it, if it.failure.is_some() { Phase::Releasing } else { next })?;
        transaction.commit()?;
        Ok(stored)
    }

    /// Does what its phase calls for, as far as the brokers answer.
    pub fn settle(&self, mut it: Delegation) -> Result<Delegation> {
        loop {
            let before = it.phase;
            let now = self.clock.now().timestamp();
            let next = match before {
                Phase::Holding { until } if until < self.clock.real() => {
                    it.failure = Some(Error::new(Code::Unreachable, "it was cut off before it was decided"));
                    Phase::Releasing
                }
                Phase::Confirming => {
                    let errors = self.tell_parts(&mut it, &BookingChange::Accept);
                    it.failure = errors.iter().find(|error| error.is_definite()).cloned();
                    it.failure
                        .as_ref()
                        .map_or(if errors.is_empty() { Phase::Booked } else { before }, |_| Phase::Releasing)
                }
                Phase::Releasing => self.give_back(&mut it)?,
                Phase::Sweeping { until }
                    if until < self.clock.real()
                        || self.tell_parts(&mut it, &BookingChange::Cancel).iter().all(Error::is_definite) =>
                {
                    Phase::Closed
                }
                Phase::Held | Phase::Booked if it.shown(now).is_some_and(|it| !it.state.is_standing()) => Phase::Closed,
                _ => return Ok(it),
            };
            it = self.move_on(&it, next)?;
            // A sweep is for later: the brokers have only just failed to answer.
            if it.phase == before || matches!(it.phase, Phase::Sweeping { .. }) {
                return Ok(it);
            }
        }
    }

    /// Has each broker cancel its part, and returns the next phase. Fails if the owner asked for that and a broker
    /// denies it, since the booking then stands and asking again would not help.
    fn give_back(&self, it: &mut Delegation) -> Result<Phase> {
        let errors = self.tell_parts(it, &BookingChange::Cancel);
        let now = self.clock.now().timestamp();
        let standing: Vec<_> =
            it.seen().map(|(_, seen)| seen).filter(|seen| seen.state.is_standing() && seen.end > now).collect();
        if !errors.iter().all(Error::is_definite) {
            return Ok(match &it.failure {
                _ if !standing.is_empty() => Phase::Releasing,
                Some(_) => Phase::Sweeping { until: self.clock.real() + SWEEP },
                None => Phase::Closed,
            });
        }
        let denial = errors.into_iter().find(|error| error.class() == ErrorClass::Denied);
        let Some(denial) = denial.filter(|_| !standing.is_empty()) else { return Ok(Phase::Closed) };
        let is_only_held = standing.iter().all(|seen| seen.state == BookingState::Held);
        let Some(failure) = it.failure.take() else {
            self.move_on(it, if is_only_held { Phase::Held } else { Phase::Booked })?;
            return Err(denial);
        };
        let fate = if is_only_held {
            "a hold is left to lapse"
        } else {
            "a part still stands, and its broker's admin has to end it"
        };
        it.failure = Some(failure.with_notes([format!("{fate}: {}", denial.message())]));
        Ok(Phase::Closed)
    }

    /// Goes on past a failure, and returns them all.
    pub fn tell_parts(&self, it: &mut Delegation, change: &BookingChange) -> Vec<Error> {
        (0..it.parts.len()).filter_map(|at| self.tell_part(it, at, change).err()).collect()
    }

    pub fn tell_part(&self, it: &mut Delegation, at: usize, change: &BookingChange) -> Result<()> {
        let Part { route, key, seen, .. } = &mut it.parts[at];
        let booking = if route.is_empty() {
            self.apply_change(&Caller::new(&it.owner, Role::User), &format!("{KEY_PREFIX}{key}"), change)
        } else {
            self.send_change(&self.new_hop_context()?, route, key, change)
        };
        let as_ours =
            |error: Error| error.renaming(seen.as_ref().map_or(&*key, |seen| &seen.id), &it.id).about(broker_at(route));
        let booking = booking.map_err(as_ours).inspect_err(|error| it.trouble = Some(error.message().to_owned()));
        booking.map(|booking| *seen = Some(booking))
    }

    /// To the first broker on the route. Trust decides what may be booked, and not what may be followed or given back.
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

    fn count_outcome(&self, part: &Part, is_had: bool) -> Result<()> {
        part.route.first().map_or(Ok(()), |name| self.amend_peer(name, |peer| peer.outcomes.push(is_had)))
    }

    /// What its owner is told: the booking, or why there is none yet.
    pub fn verdict(&self, it: &Delegation) -> Result<Booking> {
        let pending = |what: &str| {
            let error =
                Error::new(Code::Unreachable, format!("`{}` is {what}, but a broker has not confirmed that", it.id))
                    .with_notes(it.trouble.clone());
            Err(error.with_help(format!("a server goes on trying, and so does `gridmatch show {}`", it.id)))
        };
        match (it.phase, &it.failure) {
            (Phase::Holding { .. }, _) => pending("being booked"),
            (Phase::Confirming, _) => pending("decided"),
            (_, Some(failure)) => Err(failure.clone()),
            (Phase::Releasing, _) => pending("cancelled"),
            _ => it.shown(self.clock.now().timestamp()).map_or_else(|| pending("on offer"), Ok),
        }
    }
}
