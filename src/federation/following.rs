//! Carries out commands, such as show, accept and cancel, on an existing forwarded booking.

use super::delegation::{Delegation, Phase};
use super::service::Federation;
use crate::api::federation::BookingChange;
use crate::api::{Booking, Caller};
use crate::base::diagnostic::{Code, Error, Result};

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

        if !matches!(change, BookingChange::Show) {
            caller.check_owner(id, &delegation.owner)?;
        }
        let mut delegation = self.settle(delegation)?;
        let delegation = match (&change, delegation.phase) {
            (BookingChange::Show, _) => return self.followed(delegation),
            (BookingChange::Cancel | BookingChange::CancelWithJobs, Phase::Closed) => return self.followed(delegation),
            (BookingChange::Cancel | BookingChange::CancelWithJobs, phase) => {
                if matches!(change, BookingChange::CancelWithJobs) && phase == Phase::Booked {
                    // A broker that misses this is asked again below, and refuses then if its part has jobs.
                    self.tell_parts(&mut delegation, &change);
                }
                while ![Phase::Releasing, Phase::Closed].contains(&delegation.phase) {
                    delegation = self.move_on(&delegation, Phase::Releasing)?;
                }
                self.settle(delegation)?
            }
            (BookingChange::Hold | BookingChange::Accept, Phase::Offered { .. }) => {
                // Check first that every broker answers. Once holds are being taken, any failure ends the offer for
                // good, and a broker that is only briefly away should not cause that.
                if let Some(error) = self.tell_parts(&mut delegation, &BookingChange::Show).into_iter().next() {
                    return Err(error);
                }
                let holds = vec![BookingChange::Hold; delegation.parts.len()];
                let holding = self.holding(delegation.parts.len())?;
                match self.move_on(&delegation, holding)? {
                    delegation if delegation.phase != holding => delegation,
                    delegation => self.commit_to(
                        delegation,
                        &holds,
                        None,
                        if matches!(change, BookingChange::Hold) { Phase::Held } else { Phase::Confirming },
                    )?,
                }
            }
            (BookingChange::Accept, Phase::Held) => self.settle(self.move_on(&delegation, Phase::Confirming)?)?,
            (BookingChange::Hold, Phase::Held)
            | (BookingChange::Accept, Phase::Booked)
            | (_, Phase::Holding { .. } | Phase::Confirming) => delegation,
            (
                BookingChange::Extend(_)
                | BookingChange::Shorten(_)
                | BookingChange::Release(_)
                | BookingChange::Claim
                | BookingChange::Complete,
                Phase::Booked,
            ) => {
                if let Some(error) = self.tell_parts(&mut delegation, &BookingChange::Show).into_iter().next() {
                    return Err(error);
                }
                let outcome = self.change_parts(caller, &mut delegation, &change);
                let delegation = self.settle(self.move_on(&delegation, delegation.phase)?)?;
                outcome.map(|()| delegation)?
            }
            _ => {
                return Err(Error::new(
                    Code::Conflict,
                    format!("`{id}` is {}, and that cannot be done to it", self.followed(delegation)?.state),
                ));
            }
        };
        self.verdict(&delegation)
    }

    /// Asks the brokers for the state of their parts, and returns the booking. A part whose broker does not answer is
    /// shown as it was last seen.
    pub fn followed(&self, mut delegation: Delegation) -> Result<Booking> {
        let errors = if delegation.phase == Phase::Closed && delegation.seen().next().is_some() {
            Vec::new()
        } else {
            self.tell_parts(&mut delegation, &BookingChange::Show)
        };
        let delegation = self.settle(self.move_on(&delegation, delegation.phase)?)?;
        let Some(booking) = delegation.shown(self.clock.now().timestamp()) else {
            return delegation
                .failure
                .iter()
                .chain(&errors)
                .next()
                .map_or_else(|| self.verdict(&delegation), |error| Err(error.clone()));
        };
        let stale = errors
            .iter()
            .filter(|error| !error.is_definite())
            .map(|error| format!("it may have changed: {}", error.message()));
        Ok(Booking {
            problem: booking.problem.clone().into_iter().chain(stale).reduce(|a, b| format!("{a}; {b}")),
            ..booking
        })
    }
}
