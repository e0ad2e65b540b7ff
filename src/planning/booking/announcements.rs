//! Tracks which of a booking's events have been announced, so that each is announced once.

use super::life::{Change, Entry};
use super::record::BookingRecord;
use crate::base::values::{Instant, Seconds};

impl Entry {
    /// Whether the entry is an end that no caller brought about, such as an expiry.
    fn is_timed_end(&self) -> bool {
        self.by.is_none() && self.change.is_an_end()
    }
}

impl BookingRecord {
    /// Returns what has happened by `now` and has not been announced, and marks it as announced. The start and the end
    /// that the clock brings about are included only if `with_timed` is set.
    pub fn take_unannounced(&mut self, now: Instant, with_timed: bool) -> Vec<Entry> {
        let mut news = if self.was_taken_up() { self.history_at(now) } else { Vec::new() };
        let mut decisions = 0;
        let announced = &mut self.announced;
        news.retain(|entry| match entry.change {
            Change::Started => with_timed && !std::mem::replace(&mut announced.start, true),
            _ if entry.is_timed_end() => with_timed && !std::mem::replace(&mut announced.end, true),
            change => {
                decisions += 1;
                decisions > announced.decisions && change != Change::Offered
            }
        });
        announced.decisions = decisions;
        news
    }

    /// When the booking next has a start or an end to announce, unless someone changes it first.
    pub fn due(&self) -> Option<Instant> {
        let due = |entry: Entry| match entry.change {
            // A booking counts as running once its first second has passed.
            Change::Started => (!self.announced.start).then(|| entry.at + Seconds(1)),
            _ => (entry.is_timed_end() && !self.announced.end).then_some(entry.at),
        };
        self.was_taken_up().then(|| self.history_at(Instant::NEVER))?.into_iter().find_map(due)
    }

    /// Whether the end that the clock brought about, such as an expiry, has been announced.
    pub fn has_timed_end_announced(&self) -> bool {
        self.announced.end
    }

    /// Whether the record was ever held or accepted. Nothing is announced of a mere offer.
    fn was_taken_up(&self) -> bool {
        self.history.iter().any(|entry| matches!(entry.change, Change::Held | Change::Accepted))
    }
}
