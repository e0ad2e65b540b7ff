//! Carries out commands, such as show, accept and cancel, on an existing forwarded booking.

use super::coordinator::Coordinator;
use super::delegation::{Cancellation, Delegation, Phase};
use super::part::{Ending, Part};
use super::service::Federation;
use crate::api::lending::BookingChange;
use crate::api::{Booking, Caller, Role, TerminateRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::planning::booking::BookingState;

impl Federation {
    /// Fails if the id is that of a forwarded booking, for a request that peers do not take. `consequence` ends the
    /// message.
    pub fn check_is_local(&self, id: &str, consequence: &str) -> Result<()> {
        match self.delegation(id)? {
            Some(_) => Err(Error::new(Code::Unsupported, format!("`{id}` is with another broker, and {consequence}"))),
            None => Ok(()),
        }
    }

    /// Applies `change` to the forwarded booking with this id. If there is none, it calls `here` instead.
    pub fn here_or_forwarded(
        &self,
        caller: &Caller,
        id: &str,
        change: BookingChange,
        here: impl FnOnce() -> Result<Booking>,
    ) -> Result<Booking> {
        let Some(delegation) = self.delegation(id)? else { return here() };
        if matches!(change, BookingChange::Show) {
            return self.coordinate(delegation, None)?.show();
        }
        if delegation.is_stray() {
            caller.require(Role::Admin, "change a stray booking")?;
        }
        caller.check_owner(id, &delegation.owner)?;
        self.coordinate(delegation, Some(caller))?.apply(caller, &change, None)
    }

    /// Ends a booking on the operator's order. A forwarded one is refunded on its lender's terms.
    pub fn terminate(&self, caller: &Caller, id: &str, request: &TerminateRequest) -> Result<Booking> {
        caller.require(Role::Admin, "terminate a booking")?;
        let Some(delegation) = self.delegation(id)? else { return self.bookings.terminate(caller, id, request) };
        let mut coordinator = self.coordinate(delegation, Some(caller))?;
        let by = coordinator.by.clone();
        coordinator.cancel(Cancellation { by, reason: request.reason.clone(), ends_jobs: true, is_termination: true })
    }
}

impl Coordinator<'_> {
    /// Makes a change, and returns the booking. `caller` gives the zone of the change's times, and `max_cost` bounds an
    /// extension.
    pub fn apply(&mut self, caller: &Caller, change: &BookingChange, max_cost: Option<u64>) -> Result<Booking> {
        use BookingChange::*;
        if let Cancel | CancelWithJobs = change {
            let ends_jobs = matches!(change, CancelWithJobs);
            return self.cancel(Cancellation { by: self.by.clone(), reason: None, ends_jobs, is_termination: false });
        }
        self.settle()?;
        let id = self.delegation.id.clone();
        match (change, self.delegation.phase) {
            _ if self.delegation.is_stray() => {
                let error =
                    Error::new(Code::Conflict, format!("`{id}` is a stray, which can only be adopted or cancelled"));
                return Err(error.with_command_help(format!("run `gridmatch peer adopt {id}`")));
            }
            (Hold, Phase::Offered { .. }) => self.take_up_offer(Phase::Held)?,
            (Accept, Phase::Offered { .. }) => self.take_up_offer(Phase::Confirming)?,
            (Accept, Phase::Held) => self.accept_hold()?,
            (Hold | Reserve(_), Phase::Held) | (Reserve(_), _) | (_, Phase::Holding { .. } | Phase::Confirming) => {}
            (Accept, Phase::Booked) => {}
            (Extend(_) | Shorten(_) | Release(_) | Claim | Complete, Phase::Booked) => {
                self.check_brokers_answer()?;
                self.settle()?;
                let outcome = self.amend(caller, change, max_cost);
                self.settle()?;
                outcome?;
            }
            _ => {
                let message = format!("`{id}` is {}, and that cannot be done to it", self.show()?.state);
                return Err(Error::new(Code::Conflict, message));
            }
        }
        self.verdict()
    }

    /// Asks for the state of each part that is not over, and returns the errors.
    pub fn refresh(&mut self) -> Vec<Error> {
        self.tell_each(&self.keys(|part| part.is_wanted() && part.ended.is_none()), &BookingChange::Show)
    }

    fn check_brokers_answer(&mut self) -> Result<()> {
        self.refresh().into_iter().find(|error| error.code() != Code::Lost).map_or(Ok(()), Err)
    }

    fn take_up_offer(&mut self, next: Phase) -> Result<()> {
        // Once holds are being taken, any failure ends the offer for good. A broker that is only briefly away should
        // not cause that.
        self.check_brokers_answer()?;
        if !matches!(self.delegation.phase, Phase::Offered { .. }) {
            return self.settle();
        }
        let holds = vec![BookingChange::Hold; self.delegation.wanted().count()];
        let holding = Phase::Holding { until: self.federation.deadline_for(holds.len())? };
        self.move_on(holding, None)?;
        if self.delegation.phase == holding { self.commit_to(&holds, None, next) } else { Ok(()) }
    }

    /// Stores the decision to book a hold, if the owner's limits and credits still allow it. Otherwise the hold stays.
    fn accept_hold(&mut self) -> Result<()> {
        self.update(|delegation, draft| {
            if delegation.phase != Phase::Held {
                return Ok(());
            }
            delegation.phase = Phase::Confirming;
            delegation.admit(draft, 0)
        })?;
        self.settle()
    }

    pub fn cancel(&mut self, cancellation: Cancellation) -> Result<Booking> {
        if self.delegation.phase == Phase::Booked && !cancellation.ends_jobs {
            self.check_ends_no_jobs()?;
        }
        self.update(|delegation, draft| {
            if delegation.is_stray() {
                delegation.take_on(draft, None, None)?;
                if !delegation.stands(draft.now.timestamp()) {
                    delegation.waive_cost();
                }
            }
            delegation.begin_to_cancel(&cancellation, draft.now.timestamp());
            Ok(())
        })?;
        self.settle()?;
        if self.delegation.is_void() { self.show() } else { self.verdict() }
    }

    /// Fails if one of several parts has batch jobs, so that the others are not given back before that part refuses.
    fn check_ends_no_jobs(&mut self) -> Result<()> {
        if self.delegation.wanted().count() < 2 {
            return Ok(());
        }
        self.refresh();
        let jobs = self.delegation.shown(self.now()).map(|booking| booking.jobs).unwrap_or_default();
        if jobs.is_empty() { Ok(()) } else { Err(crate::bookings::jobs_in_the_way(&self.delegation.id, &jobs)) }
    }

    /// Asks the brokers for the state of their parts, and returns the booking. A part whose broker does not answer is
    /// shown as it was last seen.
    pub fn show(&mut self) -> Result<Booking> {
        let errors = self.refresh();
        self.settle()?;
        let Some(booking) = self.delegation.shown(self.now()) else {
            let cause = self.delegation.failure.iter().chain(&errors).next();
            return cause.map_or_else(|| self.verdict(), |error| Err(error.clone()));
        };
        let unanswered = errors.iter().filter(|error| error.code() != Code::Lost && booking.state.is_standing());
        let doubts = unanswered.map(|error| format!("it may have changed: {}", error.message()));
        let problem = booking.problem.clone().into_iter().chain(doubts).reduce(|a, b| format!("{a}; {b}"));
        Ok(Booking { problem, ..booking })
    }
}

impl Delegation {
    /// Stores the decision to give everything back, unless the booking is over.
    fn begin_to_cancel(&mut self, cancellation: &Cancellation, now: jiff::Timestamp) {
        let is_over = match self.phase {
            Phase::Closed | Phase::Sweeping { .. } => true,
            Phase::Held | Phase::Booked => !self.stands(now),
            _ => false,
        };
        if is_over {
            return;
        }
        let lost: Vec<_> =
            self.wanted().filter(|it| self.awaits_replacement(it, now)).map(|it| it.key.clone()).collect();
        for Part { ended, .. } in self.parts.iter_mut().filter(|part| lost.contains(&part.key)) {
            *ended = ended.map(|ending| Ending { state: BookingState::Cancelled, ..ending });
        }
        let earlier = self.cancellation.take().filter(|_| self.phase == Phase::Releasing && !cancellation.ends_jobs);
        self.cancellation = earlier.or(Some(cancellation.clone()));
        self.phase = Phase::Releasing;
    }
}
