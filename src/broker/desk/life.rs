//! Taking a booking up, and ending it.

use super::Desk;
use super::shown::booking;
use crate::api::federation::Deed;
use crate::api::{Booking, BookingState, ClaimRequest, TerminateRequest, Ticket};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Interval;
use crate::booking::{Agreement, Change, Stage};
use crate::broker::Broker;
use crate::broker::secrets::{digest, secret};

impl Broker {
    /// Gives a booking back, or turns an offer or a hold down. Doing so again does nothing more.
    pub fn cancel(&self, id: &str) -> Result<Booking> {
        self.amend(id, Some(Deed::Cancel), |desk| {
            let agreement = desk.own(id)?;
            match agreement.state(desk.now) {
                BookingState::Cancelled => Ok(agreement),
                BookingState::Offered | BookingState::Held | BookingState::Declined | BookingState::Expired => {
                    desk.decline(agreement, None)
                }
                _ => desk.close(agreement, BookingState::Cancelled, Change::Cancelled, None),
            }
        })
    }

    /// Says that a running booking is in use, which keeps it from being reclaimed as a no-show.
    pub fn claim(&self, id: &str, request: &ClaimRequest) -> Result<Booking> {
        self.amend(id, Some(Deed::Claim), |desk| {
            let mut agreement = desk.presented(id, request)?;
            match agreement.state(desk.now) {
                BookingState::Claimed => return Ok(agreement),
                _ => desk.check_running(&agreement, "claimed")?,
            }
            // A run with a replaced clock may have seen it lapse, and given its nodes to another.
            if agreement.no_show().is_some() {
                let (stock, calendar) = (desk.stock()?, desk.ledger().calendar_without(id));
                desk.check_room(&stock, &calendar, &agreement)
                    .or_else(|error| if agreement.problem.is_some() { Ok(()) } else { Err(error) })?;
            }
            agreement.is_claimed = true;
            desk.note(&mut agreement, Change::Claimed, request.ticket.as_ref().map(|_| "with its ticket".to_owned()));
            desk.save(&agreement).map(|()| agreement)
        })
    }

    /// Ends a running booking whose work is done, and frees the rest of its time.
    pub fn complete(&self, id: &str, request: &ClaimRequest) -> Result<Booking> {
        self.amend(id, Some(Deed::Complete), |desk| {
            let agreement = desk.presented(id, request)?;
            if agreement.state(desk.now) == BookingState::Completed {
                return Ok(agreement);
            }
            desk.check_running(&agreement, "completed")?;
            desk.close(agreement, BookingState::Completed, Change::Completed, None)
        })
    }

    /// The operator ends a booking. All of its unused time is refunded.
    pub fn terminate(&self, id: &str, request: &TerminateRequest) -> Result<Booking> {
        self.only_operator("terminate a booking")?;
        self.amend(id, Some(Deed::Cancel), |desk| match desk.find(id)? {
            agreement if agreement.state(desk.now) == BookingState::Terminated => Ok(agreement),
            agreement => desk.close(agreement, BookingState::Terminated, Change::Terminated, request.reason.clone()),
        })
    }

    /// A new ticket for the booking, with which others can claim it.
    pub fn ticket(&self, id: &str) -> Result<Ticket> {
        let ticket = secret()?;
        self.amend(id, None, |desk| {
            let mut agreement = desk.booked(id, "delegated")?;
            agreement.ticket = Some(digest(&ticket));
            desk.note(&mut agreement, Change::Delegated, None);
            desk.save(&agreement).map(|()| agreement)
        })?;
        Ok(Ticket { id: id.to_owned(), ticket })
    }

    /// `deed` is the same change for a booking that was forwarded. An unknown id creates no database.
    pub(super) fn amend(
        &self,
        id: &str,
        deed: Option<Deed>,
        work: impl FnOnce(&mut Desk<'_>) -> Result<Agreement>,
    ) -> Result<Booking> {
        self.here_or_forwarded(id, deed, || {
            self.agreement(id)?;
            self.at_desk(|desk| {
                let agreement = work(desk)?;
                desk.retry_flagged()?;
                Ok(booking(&desk.find(&agreement.id)?, desk.now))
            })
        })
    }
}

impl Desk<'_> {
    /// One of the caller's that was accepted and is not over.
    pub(super) fn booked(&self, id: &str, deed: &str) -> Result<Agreement> {
        let agreement = self.own(id)?;
        if agreement.stage == Stage::Accepted && agreement.state(self.now).is_standing() {
            Ok(agreement)
        } else {
            Err(self.too_late(&agreement, deed))
        }
    }

    pub(super) fn decline(&mut self, mut agreement: Agreement, note: Option<String>) -> Result<Agreement> {
        match agreement.state(self.now) {
            BookingState::Declined | BookingState::Expired => return Ok(agreement),
            BookingState::Offered | BookingState::Held => {}
            _ => return Err(self.too_late(&agreement, "turned down")),
        }
        (agreement.stage, agreement.cost) = (Stage::Closed { at: self.now, state: BookingState::Declined }, 0);
        self.note(&mut agreement, Change::Declined, note);
        self.save(&agreement).map(|()| agreement)
    }

    fn presented(&self, id: &str, request: &ClaimRequest) -> Result<Agreement> {
        let Some(ticket) = &request.ticket else { return self.own(id) };
        let agreement = Some(self.find(id)?).filter(|it| it.ticket == Some(digest(ticket)));
        agreement.ok_or_else(|| Error::new(Code::Forbidden, format!("that is not the ticket of `{id}`")))
    }

    fn check_running(&self, agreement: &Agreement, deed: &str) -> Result<()> {
        let (id, start) = (&agreement.id, agreement.span().start);
        match agreement.state(self.now) {
            BookingState::Accepted if start > self.now => {
                Err(Error::new(Code::Conflict, format!("`{id}` cannot be {deed} before its start, {start}")))
            }
            BookingState::Accepted | BookingState::Active | BookingState::Claimed => Ok(()),
            _ => Err(self.too_late(agreement, deed)),
        }
    }

    fn close(
        &mut self,
        mut agreement: Agreement,
        state: BookingState,
        change: Change,
        note: Option<String>,
    ) -> Result<Agreement> {
        if agreement.stage != Stage::Accepted || !agreement.state(self.now).is_standing() {
            return Err(self.too_late(&agreement, &state.to_string()));
        }
        let is_blameless = state == BookingState::Terminated || agreement.problem.is_some();
        let unused = agreement.legs.iter().filter_map(|leg| {
            let (rest, credits) = (leg.interval.within(Interval::onward(self.now))?, leg.worth_from(self.now));
            Some(if is_blameless {
                credits as f64
            } else {
                self.settings.controls.prices.refund(credits, rest, self.now)
            })
        });
        let unused = unused.sum();
        let note =
            [note, self.refund(&mut agreement, unused)?].into_iter().flatten().reduce(|a, b| format!("{a}; {b}"));
        agreement.stage = Stage::Closed { at: self.now, state };
        self.note(&mut agreement, change, note);
        self.save(&agreement).map(|()| agreement)
    }
}
