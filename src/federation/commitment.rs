//! Two-phase commit across brokers: takes a hold at each broker, stores the decision, and then has each confirm its
//! hold.
//!
//! A hold expires by itself, and every message may be repeated. So any process that finds a delegation half-way can
//! finish it.

use jiff::Timestamp;

use super::coordinator::{Coordinator, refusal_in};
use super::delegation::{Cancellation, Phase};
use super::part::{Ending, Part};
use super::service::Federation;
use crate::api::Booking;
use crate::api::BookingState;
use crate::api::lending::{BookingChange, LentBooking};
use crate::base::diagnostic::{Code, Error, ErrorClass, Result};

/// How long a failed delegation goes on trying to cancel its holds. A hold lasts this long by default.
const SWEEP: std::time::Duration = std::time::Duration::from_secs(15 * 60);

impl Federation {
    /// The real time by which `holds` holds will have been taken. It allows the configured wait for a peer's reply once
    /// for each hold, and once more.
    pub fn deadline_for(&self, holds: usize) -> Result<Timestamp> {
        let wait = self.bookings.settings()?.controls.federation.wait();
        Ok(self.clock.real() + wait * (holds as u32 + 1))
    }
}

impl Coordinator<'_> {
    /// Takes a hold for each part, by sending its broker the entry of `changes` at the same position. If all succeed
    /// within `max_cost` and the owner's limits, the delegation goes on to the phase `next`. Otherwise all holds are
    /// given back.
    pub fn commit_to(&mut self, changes: &[BookingChange], max_cost: Option<f64>, next: Phase) -> Result<()> {
        let holding = self.delegation.phase;
        let held = self.keys(Part::is_wanted).iter().zip(changes).try_for_each(|(key, change)| self.hold(key, change));
        let cost: f64 = self.delegation.wanted().filter_map(Part::current).map(|seen| seen.cost as f64).sum();
        let too_dear =
            || Error::new(Code::NoSlot, format!("it would cost {cost} credits, which is over the request's limit"));
        let failure = held.err().or(max_cost.is_some_and(|most| cost > most).then(too_dear));
        // The limits are checked in the change that stores the decision, so that two bookings cannot both take the
        // last of a quota or of an account.
        self.update(|delegation, draft| {
            if delegation.phase != holding {
                return Ok(());
            }
            delegation.phase = next;
            delegation.failure = match &failure {
                Some(failure) => Some(failure.clone()),
                None => refusal_in(delegation.admit(draft, 0))?,
            };
            match delegation.failure {
                Some(_) => delegation.phase = Phase::Releasing,
                None => delegation.is_admitted = true,
            }
            Ok(())
        })?;
        self.settle()
    }

    /// Asks for one part's hold, and records whether that succeeded, for the confidence in the peer.
    pub fn hold(&mut self, key: &str, change: &BookingChange) -> Result<()> {
        let peer = self.delegation.part(key).and_then(|part| part.route.first().cloned());
        let outcome = self.tell(key, change).map(drop);
        if let Some(name) = peer {
            self.federation.amend_peer(&name, |peer| peer.outcomes.push(outcome.is_ok()))?;
        }
        outcome
    }

    /// Sends the messages that the delegation's phase calls for, and advances it for as long as the brokers answer.
    pub fn settle(&mut self) -> Result<()> {
        loop {
            let before = self.delegation.phase;
            let failure = self.delegation.failure.clone();
            let real = self.federation.clock.real();
            match before {
                Phase::Holding { until } if until < real => {
                    let failure = Error::new(Code::Unreachable, "it was cut off before it was decided");
                    self.move_on(Phase::Releasing, Some(failure))?;
                }
                Phase::Confirming => self.confirm()?,
                Phase::Releasing => self.give_back()?,
                Phase::Sweeping { until } => {
                    let is_swept = until < real || self.cancel_parts().iter().all(Error::is_definite);
                    if is_swept {
                        self.move_on(Phase::Closed, failure)?;
                    }
                }
                Phase::Held | Phase::Booked if !self.delegation.stands(self.now()) && !self.is_unconfirmed() => {
                    self.move_on(Phase::Closed, failure)?;
                }
                _ => {}
            }
            // Stop if there was no progress. The retries of `Sweeping` are also left for a later call, since the
            // brokers have only just failed to answer.
            if self.delegation.phase == before || matches!(self.delegation.phase, Phase::Sweeping { .. }) {
                return self.repair();
            }
        }
    }

    /// Whether a booked part is only a hold at its broker. Whether that has lapsed is for the broker to say.
    fn is_unconfirmed(&self) -> bool {
        self.delegation.phase == Phase::Booked && self.delegation.wanted().any(Part::is_only_held)
    }

    fn confirm(&mut self) -> Result<()> {
        let errors = self.tell_each(&self.keys(Part::is_wanted), &BookingChange::Accept);
        if self.delegation.phase != Phase::Confirming {
            return Ok(());
        }
        match errors.iter().find(|error| error.is_definite()) {
            Some(failure) => self.move_on(Phase::Releasing, Some(failure.clone())),
            None if errors.is_empty() => self.move_on(Phase::Booked, None),
            None => Ok(()),
        }
    }

    fn cancel_parts(&mut self) -> Vec<Error> {
        let ends_jobs = self.delegation.cancellation.as_ref().is_some_and(|it| it.ends_jobs);
        let change = if ends_jobs { BookingChange::CancelWithJobs } else { BookingChange::Cancel };
        self.tell_each(&self.keys(|part| part.is_wanted() && part.ended.is_none()), &change)
    }

    /// Has each broker cancel its part. Fails if the owner asked for the cancellation and a broker denies it, since the
    /// booking then stands and asking again would not help.
    fn give_back(&mut self) -> Result<()> {
        let errors = self.cancel_parts();
        // A conflict means either that a part is over already, or that it has batch jobs. The part's state tells which.
        if errors.iter().any(|error| error.code() == Code::Conflict) {
            self.tell_each(&self.keys(|part| part.is_wanted() && part.ended.is_none()), &BookingChange::Show);
        }
        if self.delegation.phase != Phase::Releasing {
            return Ok(());
        }
        let now = self.now();
        // A hold that seems to have lapsed may have been confirmed by a message whose reply was lost.
        let is_left = |part: &&Part| {
            part.ended.is_none() && part.current().is_some_and(|it| it.state.is_standing() && it.end > now)
        };
        let left: Vec<_> = self.delegation.wanted().filter(is_left).cloned().collect();
        let failure = self.delegation.failure.clone();
        if !errors.iter().all(Error::is_definite) {
            return match &failure {
                _ if !left.is_empty() => Ok(()),
                Some(_) => self.move_on(Phase::Sweeping { until: self.federation.clock.real() + SWEEP }, failure),
                None => self.move_on(Phase::Closed, None),
            };
        }
        let has_jobs = left.iter().filter_map(Part::current).any(|seen| !seen.jobs.is_empty());
        let is_denial =
            |error: &Error| error.class() == ErrorClass::Denied || (has_jobs && error.code() == Code::Conflict);
        let Some(denial) = errors.into_iter().find(is_denial).filter(|_| !left.is_empty()) else {
            return self.move_on(Phase::Closed, failure);
        };
        if self.delegation.cancellation.as_ref().is_some_and(|it| it.is_termination) {
            return self.write_off(&left, &denial);
        }
        let is_only_held = left.iter().all(Part::is_only_held);
        let Some(failure) = failure else {
            self.update(|delegation, _| {
                delegation.phase = if is_only_held { Phase::Held } else { Phase::Booked };
                delegation.cancellation = None;
                Ok(())
            })?;
            return Err(denial);
        };
        let fate = if is_only_held {
            "a hold is left to lapse"
        } else {
            "a part still stands, and its broker's admin has to end it"
        };
        self.move_on(Phase::Closed, Some(failure.with_notes([format!("{fate}: {}", denial.message())])))
    }

    /// Ends parts whose brokers will not hear of it, as after the end of an agreement, and refunds their unused time at
    /// this broker's cost. They are cancelled there if that becomes possible.
    fn write_off(&mut self, parts: &[Part], denial: &Error) -> Result<()> {
        let now = self.now();
        let note = format!("it is written off here, and may still stand there: {}", denial.message());
        self.update(|delegation, _| {
            for part in delegation.parts.iter_mut().filter(|part| parts.iter().any(|it| it.key == part.key)) {
                let unused = |seen: &LentBooking| {
                    seen.hourly * seen.end.duration_since(now.max(seen.start)).as_secs_f64() / 3_600.0
                };
                part.borne = part.current().map_or(0.0, unused).round() as u64;
                part.ended = Some(Ending { at: now, state: BookingState::Terminated, loss: None });
                part.needs_cancelling = true;
            }
            if let Some(Cancellation { reason, .. }) = &mut delegation.cancellation {
                *reason = Some(reason.take().map_or(note.clone(), |reason| format!("{reason}; {note}")));
            }
            Ok(())
        })?;
        self.move_on(Phase::Closed, None)
    }

    /// The reply for the delegation's owner: the booking, or why there is none yet.
    pub fn verdict(&self) -> Result<Booking> {
        let id = &self.delegation.id;
        let pending = |what: &str| {
            let error = Error::new(Code::Unreachable, format!("`{id}` is {what}, but a broker has not confirmed that"))
                .with_notes(self.trouble.clone());
            Err(error.with_command_help(format!("a server goes on trying, and so does `gridmatch show {id}`")))
        };
        match (self.delegation.phase, &self.delegation.failure) {
            (Phase::Holding { .. }, _) => pending("being booked"),
            (Phase::Confirming, _) => pending("decided"),
            (_, Some(failure)) => Err(failure.clone()),
            (Phase::Releasing, _) => pending("cancelled"),
            _ => {
                let Some(booking) = self.delegation.shown(self.now()) else { return pending("on offer") };
                let warnings = std::collections::BTreeSet::from_iter(self.warnings.iter().cloned());
                Ok(Booking { warnings: warnings.into_iter().collect(), ..booking })
            }
        }
    }
}
