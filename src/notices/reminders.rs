//! Writes the notices of what is about to happen: a start, the deadline for a claim, and an end.

use serde::{Deserialize, Serialize};

use super::happenings::is_peer;
use super::letter::Letter;
use super::outbox::Postbox;
use super::service::NoticeService;
use crate::api::Caller;
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Seconds};
use crate::config::{NoticeKind, Settings};
use crate::planning::booking::BookingRecord;
use crate::storage::Record;

/// How far beyond its end a reminder looks for room to extend a booking.
const EXTENSION_REACH: Seconds = Seconds(7 * Seconds::DAY.0);

/// The mark that a reminder has been written. A booking that moves or is extended gets another for its new time.
#[derive(Serialize, Deserialize)]
struct Reminded {
    id: String,
    /// The time that the reminder was of.
    at: Instant,
}

impl Record for Reminded {
    const KIND: &str = "reminded";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn is_open(&self) -> bool {
        false
    }

    fn created(&self) -> Instant {
        self.at
    }
}

/// What the booking's owner is to be reminded of by `now`, each with its time.
fn reminders(booking: &BookingRecord, now: Instant, remind: Seconds) -> Vec<(NoticeKind, Instant)> {
    let span = booking.span();
    let mut coming = vec![(NoticeKind::Starting, span.start)];
    if span.start <= now {
        coming.extend(booking.claim_deadline().map(|deadline| (NoticeKind::ClaimDue, deadline)));
        coming.push((NoticeKind::Ending, span.end));
    }
    coming.retain(|(_, at)| now < *at && *at <= now + remind);
    coming
}

impl NoticeService {
    /// Puts the reminders that have come due into the outbox, each in the transaction that marks it as written.
    pub(super) fn remind(&self, caller: &Caller, settings: &Settings) -> Result<()> {
        let controls = &settings.controls;
        if controls.notices_since.is_none() {
            return Ok(());
        }
        let now = self.clock.now();
        let remind = controls.notices.remind.0;
        let near = self.database.read_one(|tables| tables.bookings_due(now + remind + Seconds(1), i64::MAX))?;
        for booking in near.iter().filter(|it| it.is_booked(now) && it.run.is_none() && it.counts_as_a_booking()) {
            for (kind, at) in reminders(booking, now, remind) {
                let mark = Reminded { id: format!("{} {kind} {}", booking.id, at.0), at };
                if self.database.read_one(|tables| tables.record::<Reminded>(&mark.id))?.is_some() {
                    continue;
                }
                let letter = self.reminder(caller, booking, kind, at)?;
                let sharers = controls.sharers(booking).filter(|_| kind == NoticeKind::Starting);
                let transaction = self.database.write()?;
                let tables = transaction.tables();
                let owner = &booking.customer.name;
                if tables.record::<Reminded>(&mark.id)?.is_none() && !is_peer(tables, owner, now)? {
                    let mut postbox = Postbox::new(tables, controls, self.clock.real());
                    postbox.post(Some(kind), owner, &Vec::from_iter(sharers.cloned()), &letter)?;
                }
                tables.put(&mark)?;
                transaction.commit()?;
            }
        }
        self.database.delete_closed::<Reminded>(now - Seconds::DAY, |_| true, |_, _| Ok(()))
    }

    fn reminder(&self, caller: &Caller, booking: &BookingRecord, kind: NoticeKind, at: Instant) -> Result<Letter> {
        let id = &booking.id;
        let (subject, mut lines) = match kind {
            NoticeKind::Starting => {
                let claim = booking
                    .claim_deadline()
                    .map(|deadline| format!("It is terminated unless you use or claim it by {deadline}."));
                let start = format!("To get to work: gridmatch shell {id}");
                (format!("Booking {id} starts at {at}"), [start].into_iter().chain(claim).collect())
            }
            NoticeKind::ClaimDue => (
                format!("Booking {id} must be claimed by {at}"),
                vec![format!("It is terminated then, with no refund, unless you use it or run: gridmatch claim {id}")],
            ),
            _ if booking.forwarding.is_some() => (
                format!("Booking {id} ends at {at}"),
                vec![format!("To ask for more time: gridmatch extend {id} --by 2h")],
            ),
            _ => (format!("Booking {id} ends at {at}"), vec![self.extension_advice(caller, id, at)?]),
        };
        lines.extend(booking.flag().iter().map(|problem| format!("It is at risk: {problem}")));
        let shown = self.bookings.replies()?.booking(booking);
        Ok(Letter::about(Some(&shown), &subject, lines, &self.bookings.zone(caller)?))
    }

    fn extension_advice(&self, caller: &Caller, id: &str, end: Instant) -> Result<String> {
        let furthest = self.bookings.furthest_end(caller, id, EXTENSION_REACH)?;
        let more = furthest - end;
        Ok(if more <= Seconds(0) {
            "It cannot be extended.".to_owned()
        } else if more >= EXTENSION_REACH {
            format!("At present it could be extended by {more} or more, for example: gridmatch extend {id} --by 2h")
        } else {
            format!("At present it could be extended until {furthest}: gridmatch extend {id} --by {more}")
        })
    }
}
