//! Which of an agreement's events have been announced, so that each is announced once.

use super::life::{Change, Entry};
use super::record::BookingRecord;
use crate::base::values::{Instant, Seconds};

impl Entry {
    fn is_timed_end(&self) -> bool {
        self.by.is_none() && self.change.is_an_end()
    }
}

impl BookingRecord {
    /// What has happened by `now` and has not been announced, which from then on it counts as.
    pub fn take_news(&mut self, now: Instant, with_timed: bool) -> Vec<Entry> {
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

    /// When the clock next brings news of it, unless someone acts first.
    pub fn due(&self) -> Option<Instant> {
        let due = |entry: Entry| match entry.change {
            // It counts as running once its first second has passed.
            Change::Started => (!self.announced.start).then(|| entry.at + Seconds(1)),
            _ => (entry.is_timed_end() && !self.announced.end).then_some(entry.at),
        };
        self.was_taken_up().then(|| self.history_at(Instant::NEVER))?.into_iter().find_map(due)
    }

    /// Whether the end that the clock brought about, such as an expiry, has been announced.
    pub fn has_timed_end_announced(&self) -> bool {
        self.announced.end
    }

    fn was_taken_up(&self) -> bool {
        self.history.iter().any(|entry| matches!(entry.change, Change::Held | Change::Accepted))
    }
}
