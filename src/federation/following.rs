//! A forwarded booking after it was made: what each command does to it.

use super::delegation::{Delegation, Phase};
use super::service::Federation;
use crate::api::federation::BookingChange;
use crate::api::{Booking, Caller};
use crate::base::diagnostic::{Code, Error, Result};

impl Federation {
    /// Fails if the id is that of a forwarded booking.
    pub fn check_has_tickets(&self, id: &str) -> Result<()> {
        match self.delegation(id)? {
            Some(_) => Err(Error::new(Code::Unsupported, format!("`{id}` is with another broker, and has no tickets"))),
            None => Ok(()),
        }
    }

    /// Does `here`, unless the id is that of a forwarded booking.
    pub fn here_or_forwarded(
        &self,
        caller: &Caller,
        id: &str,
        change: BookingChange,
        here: impl FnOnce() -> Result<Booking>,
    ) -> Result<Booking> {
        let Some(it) = self.delegation(id)? else { return here() };

        if !matches!(change, BookingChange::Show) {
            caller.check_owner(id, &it.owner)?;
        }
        let mut it = self.settle(it)?;
        let it = match (&change, it.phase) {
            (BookingChange::Show, _) => return self.followed(it),
            (BookingChange::Cancel, Phase::Closed) => return self.followed(it),
            (BookingChange::Cancel, _) => {
                while ![Phase::Releasing, Phase::Closed].contains(&it.phase) {
                    it = self.move_on(&it, Phase::Releasing)?;
                }
                self.settle(it)?
            }
            (BookingChange::Hold | BookingChange::Accept, Phase::Offered { .. }) => {
                // A failure from here on turns the offer down, which a broker that is away for a moment should not.
                self.tell_parts(&mut it, &BookingChange::Show).into_iter().next().map_or(Ok(()), Err)?;
                let holds = vec![BookingChange::Hold; it.parts.len()];
                let holding = self.holding(it.parts.len())?;
                match self.move_on(&it, holding)? {
                    it if it.phase != holding => it,
                    it => self.commit_to(
                        it,
                        &holds,
                        None,
                        if matches!(change, BookingChange::Hold) { Phase::Held } else { Phase::Confirming },
                    )?,
                }
            }
            (BookingChange::Accept, Phase::Held) => self.settle(self.move_on(&it, Phase::Confirming)?)?,
            (BookingChange::Hold, Phase::Held)
            | (BookingChange::Accept, Phase::Booked)
            | (_, Phase::Holding { .. } | Phase::Confirming) => it,
            (
                BookingChange::Extend(_)
                | BookingChange::Shorten(_)
                | BookingChange::Release(_)
                | BookingChange::Claim
                | BookingChange::Complete,
                Phase::Booked,
            ) => {
                self.tell_parts(&mut it, &BookingChange::Show).into_iter().next().map_or(Ok(()), Err)?;
                let outcome = self.change_parts(caller, &mut it, &change);
                let it = self.settle(self.move_on(&it, it.phase)?)?;
                outcome.map(|()| it)?
            }
            _ => {
                return Err(Error::new(
                    Code::Conflict,
                    format!("`{id}` is {}, and that cannot be done to it", self.followed(it)?.state),
                ));
            }
        };
        self.verdict(&it)
    }

    /// As its brokers show it now, or else as they last did.
    pub fn followed(&self, mut it: Delegation) -> Result<Booking> {
        let errors = if it.phase == Phase::Closed && it.seen().next().is_some() {
            Vec::new()
        } else {
            self.tell_parts(&mut it, &BookingChange::Show)
        };
        let it = self.settle(self.move_on(&it, it.phase)?)?;
        let Some(booking) = it.shown(self.clock.now().timestamp()) else {
            return it
                .failure
                .iter()
                .chain(&errors)
                .next()
                .map_or_else(|| self.verdict(&it), |error| Err(error.clone()));
        };
        let stale = errors
            .iter()
            .filter(|it| !it.is_definite())
            .map(|error| format!("it may have changed: {}", error.message()));
        Ok(Booking {
            problem: booking.problem.clone().into_iter().chain(stale).reduce(|a, b| format!("{a}; {b}")),
            ..booking
        })
    }
}
