//! What becomes of the bookings that an admin books over. Each moves to other nodes if it can. Otherwise it loses its
//! time and is refunded, and the next slot is held for its owner.

use std::sync::Arc;

use super::draft::Draft;
use super::review::new_place;
use crate::api::federation::set_fields;
use crate::api::{Booking, BookingRequest, Displaced};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::secrets::digest;
use crate::base::values::{Instant, Interval, Seconds};
use crate::planning::booking::{BookingRecord, BookingState, Change, Stage};
use crate::scheduler::{BookableNodes, Choice, Job, Task};

/// The length of the code by which a preview is confirmed.
const CONFIRMATION_LENGTH: usize = 8;

/// The bookings that have given way in one draft, each as it was before.
#[derive(Default)]
pub struct Displacements(Vec<(Arc<BookingRecord>, Fate)>);

enum Fate {
    MovedToOtherNodes,
    Lost(Interval),
}

/// A code that stands for a request, and for which bookings its reply displaces and how. It is `None` if there are none.
pub fn confirmation_of(reply: &Booking, request: &BookingRequest) -> Option<String> {
    if reply.displaced.is_empty() {
        return None;
    }
    let mut changes: Vec<_> = reply.displaced.iter().map(|it| format!("{} {}", it.id, it.change)).collect();
    changes.sort();
    let asked = set_fields(&BookingRequest { confirm: None, dry_run: false, key: None, ..request.clone() });
    let all = serde_json::json!([asked, changes]).to_string();
    Some(digest(&all)[..CONFIRMATION_LENGTH].to_owned())
}

/// Fails if a booking displaces others, and not just as the preview that the request confirms.
pub fn check_confirmed(reply: &Booking, request: &BookingRequest) -> Result<()> {
    match confirmation_of(reply, request) {
        Some(code) if request.confirm.as_deref().map(str::trim) != Some(&code) => {
            let error = Error::new(
                Code::Conflict,
                "the request or the bookings in its way differ from the preview, so nothing was changed",
            );
            Err(error.with_command_help("leave `--confirm` out for a new preview"))
        }
        _ => Ok(()),
    }
}

impl Draft {
    /// Clears the bookings that are in the way of `new`, which is not in the ledger yet. Those that cannot move are
    /// saved with less time or none; `make_amends` writes their histories.
    pub(super) fn displace(
        &mut self,
        bookable: &BookableNodes,
        new: &BookingRecord,
        in_the_way: &[Arc<BookingRecord>],
        Displacements(displaced): &mut Displacements,
    ) -> Result<()> {
        let mut calendar = self.ledger.calendar().clone();
        in_the_way.iter().for_each(|other| other.remove_from(&mut calendar));
        new.add_to(&mut calendar);
        // A running booking keeps its cards until they are needed, since its programs cannot move.
        let (running, ahead): (Vec<_>, Vec<_>) = in_the_way.iter().partition(|it| it.span().start <= self.now);
        for other in running {
            let cleanup = other.holdings().map(|(_, it)| it.cleanup).max().unwrap_or_default();
            let end = (new.span().start - cleanup).max(self.now);
            let mut rest = self.cut_off(other, end);
            // If the new booking starts at once, there is no time to clean up.
            for allocation in rest.legs.iter_mut().flat_map(|leg| &mut leg.allocations) {
                allocation.cleanup = allocation.cleanup.min((new.span().start - end).max(Seconds(0)));
            }
            rest.add_to(&mut calendar);
            self.save(&rest);
            displaced.push((other.clone(), Fate::Lost(Interval { start: end, end: other.span().end })));
        }
        for other in ahead {
            match self.scheduler(bookable).elsewhere(&calendar, other) {
                Some(moved) => {
                    moved.add_to(&mut calendar);
                    self.place(bookable, &moved)?;
                    displaced.push((other.clone(), Fate::MovedToOtherNodes));
                }
                None => {
                    self.save(&self.cut_off(other, self.now));
                    displaced.push((other.clone(), Fate::Lost(other.span())));
                }
            }
        }
        // The chosen nodes are only checked against the ledger for room, and not for who else would have to give way.
        self.proposal.needs_same_ledger = true;
        Ok(())
    }

    /// The booking without its time from `end` on.
    fn cut_off(&self, booking: &BookingRecord, end: Instant) -> BookingRecord {
        let mut rest = booking.clone();
        if booking.stage != Stage::Accepted {
            rest.stage = Stage::Closed { at: self.now, state: BookingState::Declined };
            rest.cost = 0;
        } else if end <= self.now {
            rest.stage = Stage::Closed { at: self.now, state: BookingState::Terminated };
        } else {
            rest.legs.retain(|leg| leg.interval.start < end);
            rest.legs.iter_mut().for_each(|leg| leg.interval.end = leg.interval.end.min(end));
        }
        rest
    }

    /// Refunds the displaced bookings, holds the next slots for their owners, and notes all that in their histories.
    /// `new_id` is the id of the booking that has displaced them.
    pub(super) fn make_amends(
        &mut self,
        bookable: &BookableNodes,
        Displacements(displaced): Displacements,
        new_id: &str,
    ) -> Result<Vec<Displaced>> {
        let mut replies = Vec::new();
        for (before, fate) in displaced {
            let mut booking = self.find(&before.id)?;
            let cause = format!("it gave way to `{new_id}`");
            let mut reply = Displaced {
                id: before.id.clone(),
                owner: before.customer.name.clone(),
                change: Change::Moved,
                refund: 0,
                offer: None,
                next_start: None,
                jobs: before.usage.jobs.clone(),
            };
            let Fate::Lost(lost) = fate else {
                let note = format!("{cause}, so it is now on {}", new_place(&before, &booking));
                self.note(&mut booking, Change::Moved, Some(if before.is_open { cause } else { note }));
                self.save(&booking);
                replies.push(reply);
                continue;
            };

            let is_shortened = booking.stage == Stage::Accepted;
            let mut words = vec![if is_shortened { format!("{cause}, and now ends at {}", lost.start) } else { cause }];
            let worth = before.worth_from(lost.start);
            let paid = booking.cost;
            words.extend(self.refund(&mut booking, worth as f64));
            reply.refund = paid - booking.cost;
            match self.hold_next_slot(bookable, &before, lost)? {
                Some((hold, expires)) => {
                    let (id, start) = (&hold.id, hold.span().start);
                    words.push(format!("the slot from {start} is held until {expires}: accept `{id}` to book it"));
                    reply.offer = Some(hold.id.clone());
                    reply.next_start = Some(start.timestamp());
                }
                None => words.push("no other slot was found".to_owned()),
            }
            reply.change = if is_shortened { Change::Shortened } else { Change::Terminated };
            self.note(&mut booking, reply.change, Some(words.join("; ")));
            self.save(&booking);
            replies.push(reply);
        }
        Ok(replies)
    }

    /// Holds the first slot that makes up for the time which a booking has lost, at no higher price. Returns the hold and its expiry.
    fn hold_next_slot(
        &mut self,
        bookable: &BookableNodes,
        before: &BookingRecord,
        lost: Interval,
    ) -> Result<Option<(BookingRecord, Instant)>> {
        // A run books again by itself, and a workflow's steps cannot be told apart from its legs.
        if before.run.is_some() || before.is_workflow() || lost.length() <= Seconds(0) {
            return Ok(None);
        }
        let controls = &self.settings.controls;
        let tasks = before.legs.iter().map(|leg| {
            let candidates = bookable.candidates(&self.caller, &leg.resources).ok()?;
            Some(Task { candidates, length: lost.length(), step: None, after: Vec::new() })
        });
        let Some(tasks) = tasks.collect() else { return Ok(None) };
        let job = Job::again(before, tasks, lost.start.max(self.now + controls.move_up_notice));
        let Some(plan) = self.planner(bookable, &job.customer, "")?.plan(&job, job.firm_limits(), Choice::Best) else {
            return Ok(None);
        };
        let expires = (self.now + controls.offer_life).min(plan.span().start + controls.hold).min(plan.span().end);
        let mut hold = plan.booking_record(&job, Stage::Held { expires });
        hold.id = self.new_id()?;
        let lost_worth = before.worth_from(lost.start);
        hold.cap_rates(lost_worth);
        hold.cost = hold.cost.min(lost_worth);
        self.note(&mut hold, Change::Held, Some(format!("in place of `{}`", before.id)));
        plan.swapped.iter().try_for_each(|moved| self.place(bookable, moved))?;
        self.place(bookable, &hold)?;
        Ok(Some((hold, expires)))
    }
}
