//! Writes the notices of what has happened, by following the log of events.

use super::letter::Letter;
use super::outbox::Postbox;
use super::service::NoticeService;
use crate::api::{Caller, Change, Notice, Role, Topic};
use crate::base::diagnostic::Result;
use crate::base::values::Instant;
use crate::config::{NoticeKind, Settings};
use crate::planning::booking::BookingRecord;
use crate::storage::Tables;

/// The setting that holds the id of the last event whose notices are in the outbox.
const LAST_NOTICED: &str = "log:noticed";
/// How many events are handled in one transaction, so that a backlog does not hold the write lock for long.
const BATCH: i64 = 200;

impl NoticeService {
    /// Puts the notices of all new events into the outbox. They are written in the transaction that marks their events
    /// as handled, so each is written once, however many processes do this.
    pub(super) fn notice_events(&self, caller: &Caller, settings: &Settings) -> Result<()> {
        let Some(since) = settings.controls.notices_since else { return Ok(()) };
        let last_noticed = |tables: Tables<'_>| tables.setting::<i64>(LAST_NOTICED).map(Option::unwrap_or_default);
        while self.database.read(|tables| Ok(last_noticed(tables)? < tables.last_event()?))? {
            let replies = self.bookings.replies()?;
            let zone = self.bookings.zone(caller)?;
            let transaction = self.database.write()?;
            let tables = transaction.tables();
            let events = tables.events_after::<Notice>(last_noticed(tables)?, BATCH)?;
            let mut postbox = Postbox::new(tables, &settings.controls, self.clock.real());
            let recent: Vec<_> =
                events.iter().map(|(_, event)| event).filter(|it| Instant::from(it.at) >= since).collect();
            for alike in recent.chunk_by(|first, second| end_one_series(first, second)) {
                let event = alike[0];
                let Some((id, owner)) = event.booking.as_ref().zip(event.owner.as_ref()) else { continue };
                let record = tables.booking_record(id)?;
                let Some((kind, news)) = meaning_of(event, owner, record.as_ref()) else { continue };
                if is_peer(tables, owner, self.clock.now())? {
                    continue;
                }
                let booking = record.as_ref().map(|record| replies.booking(record));
                let letter = Letter::about(booking.as_ref(), &format!("Booking {id} {news}"), details(alike), &zone);
                let concerns_all = ![NoticeKind::Idle, NoticeKind::Intruder].contains(&kind);
                let sharers = record.iter().filter(|_| concerns_all).flat_map(|it| settings.controls.sharers(it));
                let sharers = Vec::from_iter(sharers.cloned());
                if kind == NoticeKind::Terminated && event.by.as_ref() == Some(owner) {
                    sharers.iter().try_for_each(|sharer| postbox.mail(Some(kind), sharer, &letter))?;
                } else {
                    postbox.post(Some(kind), owner, &sharers, &letter)?;
                }
            }
            if let Some((last, _)) = events.last() {
                tables.set(LAST_NOTICED, last)?;
            }
            transaction.commit()?;
        }
        Ok(())
    }
}

/// Whether two events end dates of one series by one command, and so go into one letter.
fn end_one_series(first: &Notice, second: &Notice) -> bool {
    let [series, other_series] = [first, second].map(|event| BookingRecord::series_of(event.booking.as_ref()?));
    matches!(first.change, Some(Change::Cancelled | Change::Terminated))
        && series.is_some()
        && (series, first.change, first.at, &first.by) == (other_series, second.change, second.at, &second.by)
}

/// The lines that say more about the first of some events, and name the bookings of the others.
fn details(events: &[&Notice]) -> Vec<String> {
    let first = events[0];
    let others: Vec<_> = events[1..].iter().filter_map(|event| event.booking.as_deref()).collect();
    let lines = [
        (!others.is_empty()).then(|| format!("So were these other dates of its series: {}.", others.join(", "))),
        first.note.as_ref().map(|note| format!("Details: {note}")),
        first.by.as_ref().map(|name| format!("That was done by {name}.")),
    ];
    lines.into_iter().flatten().collect()
}

/// Whether the name is another broker's, which tells its own users.
pub(super) fn is_peer(tables: Tables<'_>, name: &str, now: Instant) -> Result<bool> {
    Ok(tables.valid_tokens_of(name, now)?.iter().any(|token| token.role == Role::Peer))
}

/// The kind of notice that an event calls for, and the words that follow the booking's id in its subject. `record` is
/// `None` for a hold that has been deleted.
fn meaning_of(event: &Notice, owner: &str, record: Option<&BookingRecord>) -> Option<(NoticeKind, &'static str)> {
    if event.topic == Topic::Monitor {
        return match event.state.as_deref()? {
            "unbooked-use" => Some((NoticeKind::Intruder, "has someone else on its card")),
            "hook-failed" => Some((NoticeKind::AtRisk, "had a hook fail on its node")),
            "deployment-removed" => Some((NoticeKind::Terminated, "has lost a tool that its run needed")),
            _ => None,
        };
    }
    let change = event.change?;
    // A run makes, moves and gives back the bookings of its steps by itself.
    if record.is_some_and(|it| it.run.is_some()) && change != Change::Terminated {
        return None;
    }
    let is_by_another = record.is_some() && event.by.as_ref().is_some_and(|name| name != owner);
    // What the owner does is news only to those who share the booking.
    let is_news = is_by_another || record.is_some_and(|it| it.is_shared);
    // Nobody needs to hear of the risk to a booking that has been ended meanwhile.
    let had_ended = record.is_some_and(|it| !it.state(event.at.into()).is_standing());
    Some(match change {
        Change::Moved => (NoticeKind::Moved, "has moved"),
        Change::MovedUp => (NoticeKind::MovedUp, "has moved up to an earlier start"),
        Change::Flagged if !had_ended => (NoticeKind::AtRisk, "is at risk"),
        Change::Restored if !had_ended => (NoticeKind::AtRisk, "is no longer at risk"),
        Change::Idle => (NoticeKind::Idle, "has an idle card"),
        Change::Released if event.by.is_none() => (NoticeKind::Idle, "has lost an idle card"),
        Change::Terminated => (NoticeKind::Terminated, "was terminated"),
        Change::Cancelled if is_news => (NoticeKind::Terminated, "was cancelled"),
        Change::Completed if is_news && event.by.is_some() => (NoticeKind::Terminated, "was ended early"),
        Change::Shortened | Change::Released if is_news => (NoticeKind::Terminated, "was cut short"),
        _ => return None,
    })
}
