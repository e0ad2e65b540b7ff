//! Taking a booking up, and ending it.

use super::draft::Draft;
use super::service::BookingService;
use crate::api::{Booking, Caller, ClaimRequest, Role, TerminateRequest, Ticket};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::secrets::{digest, secret};
use crate::base::values::Interval;
use crate::planning::booking::{Agreement, BookingState, Change, Stage};

impl BookingService {
    /// Gives a booking back, or turns an offer or a hold down. Doing so again does nothing more.
    pub fn cancel(&self, caller: &Caller, id: &str) -> Result<Booking> {
        self.amend(caller, id, |draft| {
            let agreement = draft.own(id)?;
            match agreement.state(draft.now) {
                BookingState::Cancelled => Ok(agreement),
                BookingState::Offered | BookingState::Held | BookingState::Declined | BookingState::Expired => {
                    draft.decline(agreement, None)
                }
                _ => draft.close(agreement, BookingState::Cancelled, Change::Cancelled, None),
            }
        })
    }

    /// Says that a running booking is in use, which keeps it from being reclaimed as a no-show.
    pub fn claim(&self, caller: &Caller, id: &str, request: &ClaimRequest) -> Result<Booking> {
        self.amend(caller, id, |draft| {
            let mut agreement = draft.presented(id, request)?;
            match agreement.state(draft.now) {
                BookingState::Claimed => return Ok(agreement),
                _ => draft.check_running(&agreement, "claimed")?,
            }
            // A run with a replaced clock may have seen it lapse, and given its nodes to another.
            let could_have_lapsed = agreement.no_show().is_some() && agreement.problem.is_none();
            agreement.is_claimed = true;
            draft.note(&mut agreement, Change::Claimed, request.ticket.as_ref().map(|_| "with its ticket".to_owned()));
            if could_have_lapsed {
                let stock = draft.stock()?;
                draft.scheduler(&stock).check_room(&draft.ledger.calendar_without(id), &agreement)?;
                draft.place(&stock, &agreement)?;
            } else {
                draft.save(&agreement);
            }
            Ok(agreement)
        })
    }

    /// Ends a running booking whose work is done, and frees the rest of its time.
    pub fn complete(&self, caller: &Caller, id: &str, request: &ClaimRequest) -> Result<Booking> {
        self.amend(caller, id, |draft| {
            let agreement = draft.presented(id, request)?;
            if agreement.state(draft.now) == BookingState::Completed {
                return Ok(agreement);
            }
            draft.check_running(&agreement, "completed")?;
            draft.close(agreement, BookingState::Completed, Change::Completed, None)
        })
    }

    /// The operator ends a booking. All of its unused time is refunded.
    pub fn terminate(&self, caller: &Caller, id: &str, request: &TerminateRequest) -> Result<Booking> {
        caller.require(Role::Admin, "terminate a booking")?;
        self.amend(caller, id, |draft| match draft.find(id)? {
            agreement if agreement.state(draft.now) == BookingState::Terminated => Ok(agreement),
            agreement => draft.close(agreement, BookingState::Terminated, Change::Terminated, request.reason.clone()),
        })
    }

    /// A new ticket for the booking, with which others can claim it.
    pub fn ticket(&self, caller: &Caller, id: &str) -> Result<Ticket> {
        let ticket = secret()?;
        self.amend(caller, id, |draft| {
            let mut agreement = draft.booked(id, "delegated")?;
            agreement.ticket = Some(digest(&ticket));
            draft.note(&mut agreement, Change::Delegated, None);
            draft.save(&agreement);
            Ok(agreement)
        })?;
        Ok(Ticket { id: id.to_owned(), ticket })
    }

    /// Changes one booking, and returns it as it is afterwards, when freed room may have taken a flag off it.
    pub fn amend(
        &self,
        caller: &Caller,
        id: &str,
        work: impl FnMut(&mut Draft) -> Result<Agreement>,
    ) -> Result<Booking> {
        self.change(caller, work)?;
        self.booking(id)
    }
}

impl Draft {
    /// One of the caller's that was accepted and is not over.
    pub fn booked(&self, id: &str, deed: &str) -> Result<Agreement> {
        let agreement = self.own(id)?;
        if agreement.stage == Stage::Accepted && agreement.state(self.now).is_standing() {
            Ok(agreement)
        } else {
            Err(self.too_late(&agreement, deed))
        }
    }

    pub fn decline(&mut self, mut agreement: Agreement, note: Option<String>) -> Result<Agreement> {
        match agreement.state(self.now) {
            BookingState::Declined | BookingState::Expired => return Ok(agreement),
            BookingState::Offered | BookingState::Held => {}
            _ => return Err(self.too_late(&agreement, "turned down")),
        }
        (agreement.stage, agreement.cost) = (Stage::Closed { at: self.now, state: BookingState::Declined }, 0);
        self.note(&mut agreement, Change::Declined, note);
        self.save(&agreement);
        Ok(agreement)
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
                Err(Error::new(Code::Conflict, format!("`{id}` cannot be {deed} before its start, {start}"))
                    .with_times([start]))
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
        let note = [note, self.refund(&mut agreement, unused)].into_iter().flatten().reduce(|a, b| format!("{a}; {b}"));
        agreement.stage = Stage::Closed { at: self.now, state };
        self.note(&mut agreement, change, note);
        self.save(&agreement);
        Ok(agreement)
    }
}
