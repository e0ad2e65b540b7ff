//! Says what a change to a booking would cost, by making it on a draft that is thrown away.

use super::draft::{Draft, no_such_booking};
use super::service::BookingService;
use super::warnings::warnings_about;
use crate::api::previews::{OtherBooking, Preview, PreviewRequest};
use crate::api::{Caller, Change, Role};
use crate::base::diagnostic::Result;
use crate::planning::booking::BookingRecord;

impl BookingService {
    /// Returns what the change would lead to, or the error that it would be refused with.
    pub fn preview(&self, caller: &Caller, id: &str, request: &PreviewRequest) -> Result<Preview> {
        let dates = self.records_called(id)?;
        let current = self.current_date(id)?;
        let bookable = self.bookable_nodes(caller)?;
        let caller = &caller.searching_for(self.search_time);
        let mut draft = self.draft_on(caller, &bookable)?;
        match (draft.try_out(&dates, &current, request), request) {
            (Err(error), PreviewRequest::Extend(end)) => return self.refuse_extension(caller, &current.id, end, error),
            (outcome, _) => outcome?,
        }
        self.serve_waiting_list(&mut draft)?;
        caller.deadline.check()?;

        let after = dates.iter().map(|date| draft.find(&date.id)).collect::<Result<Vec<_>>>()?;
        let mut booking = self.replies()?.booking_or_series(id, &after).ok_or_else(|| no_such_booking(id))?;
        if matches!(request, PreviewRequest::Accept {} | PreviewRequest::Hold {}) {
            booking.warnings = warnings_about(&bookable, &draft.find(&current.id)?, draft.now);
        }
        let is_own = |other: &str| dates.iter().any(|date| date.id == other);
        let postings = draft.proposal.postings.iter().map(|(_, posting)| posting);
        let own_postings = postings.filter(|posting| posting.booking.as_deref().is_some_and(is_own));
        let others = draft.proposal.changed_bookings().map(|(_, after)| after).filter(|after| !is_own(&after.id));
        let affected = others.map(|other| OtherBooking {
            id: other.id.clone(),
            owner: other.customer.name.clone(),
            change: other.history.last().map_or(Change::Moved, |entry| entry.change),
        });
        let account = current.customer.account();
        Ok(Preview {
            booking,
            charge: -own_postings.map(|posting| posting.amount).sum::<i64>(),
            is_estimate: false,
            balance: draft.balance(&account)?,
            account,
            affected: affected.collect(),
        })
    }
}

impl Draft {
    /// Makes a change to a booking, or to a series, of which `current` is running or comes next.
    fn try_out(&mut self, dates: &[BookingRecord], current: &BookingRecord, request: &PreviewRequest) -> Result<()> {
        let id = &current.id;
        let bookable = &self.bookable_nodes()?;
        match request {
            PreviewRequest::Show => Ok(()),
            PreviewRequest::Accept {} => self.take_up(bookable, id, false).map(drop),
            PreviewRequest::Hold {} => self.take_up(bookable, id, true).map(drop),
            PreviewRequest::Extend(end) => {
                self.extend(bookable, id, self.new_end(end, current.span().end, 1)?).map(drop)
            }
            PreviewRequest::Shorten(end) => self.shorten(id, end).map(drop),
            PreviewRequest::Release(part) => self.release_as_asked(id, part).map(drop),
            PreviewRequest::Claim(ticket) => self.claim(id, ticket).map(drop),
            PreviewRequest::Complete(ticket) => self.complete(id, ticket).map(drop),
            PreviewRequest::Cancel {} => self.change_each(dates, |draft, id| draft.give_back(id, false, None)),
            PreviewRequest::CancelWithJobs {} => self.change_each(dates, |draft, id| draft.give_back(id, true, None)),
            PreviewRequest::Terminate(reason) => {
                self.caller.require(Role::Admin, "terminate a booking")?;
                self.change_each(dates, |draft, id| draft.terminate(id, reason))
            }
        }
    }
}
