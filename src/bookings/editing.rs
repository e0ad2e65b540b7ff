//! Changes a booking's note, whether it is shared, and whether it waits for an earlier slot.

use super::draft::Draft;
use super::service::BookingService;
use crate::api::{Booking, Caller, EditRequest, checked_note};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::planning::booking::{BookingRecord, Change, Waiting};

impl BookingService {
    /// Edits a booking, or each date of a series that stands.
    pub fn edit(&self, caller: &Caller, id: &str, request: &EditRequest) -> Result<Booking> {
        if request.note.is_none() && request.share.is_none() && request.wait.is_none() {
            return Err(Error::new(Code::BadRequest, "say what to change: `note`, `share` or `wait`"));
        }
        self.amend_each(caller, id, |draft, date| draft.edit(draft.booked(date, "edited")?, request))
    }
}

impl Draft {
    fn edit(&mut self, mut booking: BookingRecord, EditRequest { note, share, wait }: &EditRequest) -> Result<()> {
        let mut words = Vec::new();
        if let Some(note) = note {
            booking.note = checked_note(note)?;
            words.push("its note was changed");
        }
        if let Some(share) = *share {
            if share {
                self.settings.controls.check_can_share(&booking.customer)?;
            }
            booking.is_shared = share;
            words.push(if share { "it is shared with its project" } else { "it is not shared" });
        }
        let begins_to_wait = *wait == Some(true) && booking.waiting.is_none();
        if begins_to_wait {
            if booking.is_workflow() || booking.run.is_some() || booking.series().is_some() {
                return bad("a workflow, a run's step or a series cannot wait for an earlier slot");
            }
            let earliest = booking.wanted_start.unwrap_or(self.now);
            if earliest >= booking.span().start {
                let message = format!("`{}` starts as early as was asked, so it has nothing to wait for", booking.id);
                return Err(
                    Error::new(Code::Conflict, message).with_command_help("book again with `--wait`, and cancel this")
                );
            }
            booking.waiting = Some(Waiting { earliest, number: self.ledger.waiting().next_number() });
            self.proposal.needs_same_ledger = true;
        }
        if let Some(wait) = *wait {
            booking.waiting.take_if(|_| !wait);
            words.push(if wait { "it waits for an earlier slot" } else { "it keeps its slot" });
        }
        self.note(&mut booking, Change::Edited, Some(words.join("; ")));
        self.save(&booking);
        if begins_to_wait { self.move_up_for_owner_of(&booking) } else { Ok(()) }
    }
}
