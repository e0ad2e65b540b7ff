//! Claiming a booking, issuing a ticket with which others can claim it, and ending it.

use std::sync::Arc;

use super::draft::Draft;
use super::service::BookingService;
use crate::api::{Booking, Caller, ClaimRequest, Role, TerminateRequest, Ticket};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::secrets::{digest, secret};
use crate::base::values::Interval;
use crate::planning::booking::{BookingRecord, BookingState, Change, Stage};

impl BookingService {
    /// Gives a booking back, or turns an offer or a hold down. Doing so again does nothing more.
    pub fn cancel(&self, caller: &Caller, id: &str) -> Result<Booking> {
        self.give_back(caller, id, false, None)
    }

    /// Gives a booking back, and has the batch jobs that were submitted in it cancelled.
    pub fn cancel_with_jobs(&self, caller: &Caller, id: &str) -> Result<Booking> {
        self.give_back(caller, id, true, None)
    }

    /// Gives a booking back. The `reason` goes into its history.
    pub fn give_back(&self, caller: &Caller, id: &str, may_end_jobs: bool, reason: Option<&str>) -> Result<Booking> {
        self.amend_each(caller, id, |draft, id| draft.give_back(id, may_end_jobs, reason))
    }

    /// Says that a running booking is in use, which keeps it from being reclaimed as a no-show.
    pub fn claim(&self, caller: &Caller, id: &str, request: &ClaimRequest) -> Result<Booking> {
        let id = &self.current_date(id)?.id;
        self.amend(caller, id, |draft| draft.claim(id, request))
    }

    /// Ends a running booking whose work is done, and frees the rest of its time.
    pub fn complete(&self, caller: &Caller, id: &str, request: &ClaimRequest) -> Result<Booking> {
        let id = &self.current_date(id)?.id;
        self.amend(caller, id, |draft| draft.complete(id, request))
    }

    /// Ends a booking on the operator's order, and refunds all of its unused time.
    pub fn terminate(&self, caller: &Caller, id: &str, request: &TerminateRequest) -> Result<Booking> {
        caller.require(Role::Admin, "terminate a booking")?;
        self.amend_each(caller, id, |draft, id| draft.terminate(id, request))
    }

    /// Issues a ticket with which others can claim the booking. It replaces any earlier ticket.
    pub fn ticket(&self, caller: &Caller, id: &str) -> Result<Ticket> {
        let id = &self.current_date(id)?.id;
        let ticket = secret()?;
        self.amend(caller, id, |draft| {
            let mut booking = draft.booked(id, "delegated")?;
            booking.ticket = Some(digest(&ticket));
            draft.note(&mut booking, Change::Delegated, None);
            draft.save(&booking);
            Ok(booking)
        })?;
        Ok(Ticket { id: id.to_owned(), ticket })
    }

    /// Changes one booking and returns it. The booking is read again after the commit, because the room that the change
    /// freed may have let it be restored or moved.
    pub fn amend(
        &self,
        caller: &Caller,
        id: &str,
        work: impl FnMut(&mut Draft) -> Result<BookingRecord>,
    ) -> Result<Booking> {
        self.change(caller, work)?;
        self.booking(id)
    }

    /// Changes one booking, or each date of a series that stands, all in one change.
    pub(super) fn amend_each(
        &self,
        caller: &Caller,
        id: &str,
        mut work: impl FnMut(&mut Draft, &str) -> Result<()>,
    ) -> Result<Booking> {
        let dates = self.records_called(id)?;
        self.change(caller, |draft| draft.change_each(&dates, &mut work))?;
        self.booking(id)
    }
}

impl Draft {
    /// Gives `work` the id of each date that stands. If none does, it gives that of the date which was changed last, to
    /// answer as it would for that one.
    pub(super) fn change_each(
        &mut self,
        dates: &[BookingRecord],
        mut work: impl FnMut(&mut Self, &str) -> Result<()>,
    ) -> Result<()> {
        let mut chosen: Vec<_> = dates.iter().filter(|date| date.state(self.now).is_standing()).collect();
        if chosen.is_empty() {
            chosen.extend(dates.iter().max_by_key(|date| date.history.last().map(|entry| entry.at)));
        }
        chosen.into_iter().try_for_each(|date| work(self, &date.id))
    }

    pub(super) fn give_back(&mut self, id: &str, may_end_jobs: bool, reason: Option<&str>) -> Result<()> {
        let mut booking = self.own(id)?;
        booking.usage.may_end_jobs |= may_end_jobs;
        match booking.state(self.now) {
            BookingState::Cancelled => {
                if may_end_jobs {
                    self.save(&booking);
                }
                Ok(())
            }
            BookingState::Offered | BookingState::Held | BookingState::Declined | BookingState::Expired => {
                self.decline(booking, None).map(drop)
            }
            _ => {
                self.check_ends_no_jobs(&booking)?;
                self.close(booking, BookingState::Cancelled, Change::Cancelled, reason.map(str::to_owned)).map(drop)
            }
        }
    }

    pub(super) fn claim(&mut self, id: &str, request: &ClaimRequest) -> Result<BookingRecord> {
        let mut booking = if request.ticket.is_some() { self.presented(id, request) } else { self.usable(id) }?;
        match booking.state(self.now) {
            BookingState::Claimed => return Ok(booking),
            _ => self.check_running(&booking, "claimed")?,
        }
        // A process whose clock is set ahead may have seen the booking lapse, and given its nodes to another.
        let could_have_lapsed = booking.no_show().is_some() && booking.problem.is_none();
        booking.is_claimed = true;
        self.note(&mut booking, Change::Claimed, request.ticket.as_ref().map(|_| "with its ticket".to_owned()));
        if could_have_lapsed {
            let bookable = self.bookable_nodes()?;
            self.scheduler(&bookable).check_room(&self.ledger.calendar_without(id), &booking)?;
            self.place(&bookable, &booking)?;
        } else {
            self.save(&booking);
        }
        Ok(booking)
    }

    pub(super) fn complete(&mut self, id: &str, request: &ClaimRequest) -> Result<BookingRecord> {
        let booking = self.presented(id, request)?;
        if booking.state(self.now) == BookingState::Completed {
            return Ok(booking);
        }
        self.check_running(&booking, "completed")?;
        self.check_ends_no_jobs(&booking)?;
        self.close(booking, BookingState::Completed, Change::Completed, None)
    }

    pub(super) fn terminate(&mut self, id: &str, request: &TerminateRequest) -> Result<()> {
        match self.find(id)? {
            booking if booking.state(self.now) == BookingState::Terminated => Ok(()),
            booking => self.close_blamelessly(booking, request.reason.clone()).map(drop),
        }
    }

    /// Returns a booking of the caller's that was accepted and is not over. `action` follows "cannot be" in the error.
    pub fn booked(&self, id: &str, action: &str) -> Result<BookingRecord> {
        let booking = self.own(id)?;
        if booking.is_booked(self.now) { Ok(booking) } else { Err(self.too_late(&booking, action)) }
    }

    /// Turns an offer or a hold down. One that was declined or has expired is returned unchanged.
    pub fn decline(&mut self, mut booking: BookingRecord, note: Option<String>) -> Result<BookingRecord> {
        match booking.state(self.now) {
            BookingState::Declined | BookingState::Expired => return Ok(booking),
            BookingState::Offered | BookingState::Held => {}
            _ => return Err(self.too_late(&booking, "turned down")),
        }
        booking.stage = Stage::Closed { at: self.now, state: BookingState::Declined };
        booking.cost = 0;
        self.note(&mut booking, Change::Declined, note);
        self.save(&booking);
        Ok(booking)
    }

    /// Claims a booking because an agent has seen its owner use it. `note` says what was seen.
    pub(super) fn claim_by_use(&mut self, id: &str, note: String) -> Result<()> {
        let is_unclaimed = |it: &&Arc<BookingRecord>| it.state(self.now) == BookingState::Active;
        if self.ledger.get(id).filter(is_unclaimed).is_some() {
            let booking = BookingRecord { is_claimed: true, ..self.find(id)? };
            self.tell(booking, Change::Claimed, Some(note));
        }
        Ok(())
    }

    /// Returns the booking if the request has its ticket. Without a ticket, the caller must be allowed to change it.
    fn presented(&self, id: &str, request: &ClaimRequest) -> Result<BookingRecord> {
        let Some(ticket) = &request.ticket else { return self.own(id) };
        let booking = Some(self.find(id)?).filter(|it| it.ticket == Some(digest(ticket)));
        booking.ok_or_else(|| Error::new(Code::Forbidden, format!("that is not the ticket of `{id}`")))
    }

    fn check_running(&self, booking: &BookingRecord, action: &str) -> Result<()> {
        let id = &booking.id;
        let start = booking.span().start;
        match booking.state(self.now) {
            BookingState::Accepted if start > self.now => {
                Err(Error::new(Code::Conflict, format!("`{id}` cannot be {action} before its start, {start}"))
                    .with_times([start]))
            }
            BookingState::Accepted | BookingState::Active | BookingState::Claimed => Ok(()),
            _ => Err(self.too_late(booking, action)),
        }
    }

    /// Fails if ending the booking would end batch jobs, and its owner has not agreed to that.
    fn check_ends_no_jobs(&self, booking: &BookingRecord) -> Result<()> {
        let BookingRecord { id, usage, .. } = booking;
        if usage.jobs.is_empty() || usage.may_end_jobs || !booking.state(self.now).is_standing() {
            return Ok(());
        }
        Err(jobs_in_the_way(id, &usage.jobs))
    }

    /// Ends an accepted booking, and refunds its unused time as the refund policy says. A flagged booking gets all of
    /// it back.
    pub(super) fn close(
        &mut self,
        booking: BookingRecord,
        state: BookingState,
        change: Change,
        note: Option<String>,
    ) -> Result<BookingRecord> {
        let is_blameless = booking.flag().is_some();
        self.close_with_refund(booking, state, change, note, is_blameless)
    }

    /// Terminates an accepted booking, and refunds all of its unused time.
    fn close_blamelessly(&mut self, booking: BookingRecord, note: Option<String>) -> Result<BookingRecord> {
        self.close_with_refund(booking, BookingState::Terminated, Change::Terminated, note, true)
    }

    fn close_with_refund(
        &mut self,
        mut booking: BookingRecord,
        state: BookingState,
        change: Change,
        note: Option<String>,
        is_blameless: bool,
    ) -> Result<BookingRecord> {
        if !booking.is_booked(self.now) {
            return Err(self.too_late(&booking, &state.to_string()));
        }
        let unused = booking.legs.iter().filter_map(|leg| {
            let rest = leg.interval.within(Interval::onward(self.now))?;
            let credits = leg.worth_from(self.now);
            Some(if is_blameless {
                credits as f64
            } else {
                self.settings.controls.prices.refund(credits, rest, self.now)
            })
        });
        let unused = unused.sum();
        let note = [note, self.refund(&mut booking, unused)].into_iter().flatten().reduce(|a, b| format!("{a}; {b}"));
        booking.stage = Stage::Closed { at: self.now, state };
        self.note(&mut booking, change, note);
        self.save(&booking);
        Ok(booking)
    }
}

/// The error for ending a booking without its batch jobs.
pub fn jobs_in_the_way(id: &str, jobs: &[String]) -> Error {
    let message = format!("`{id}` has batch jobs that would be killed with it: {}", jobs.join(", "));
    let help = format!("to end them too, run `gridmatch cancel {id} --with-jobs`");
    Error::new(Code::Conflict, message).with_command_help(help)
}
