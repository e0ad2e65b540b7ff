//! Maintenance windows, and the starts that keep clear of them.

use std::cell::Cell;

use super::{Repetition, Window};
use crate::base::values::{Instant, Interval, Seconds};

/// A maintenance window, which may come again at the same local time.
#[derive(Clone, Debug)]
pub struct Outage {
    pub name: String,
    /// The first occurrence.
    pub first: Interval,
    pub repeats: Option<Repetition>,
    /// No occurrence starts at or after this time.
    pub until: Instant,
}

/// The maintenance windows of some nodes.
#[derive(Clone, Debug, Default)]
pub struct Outages {
    all: Vec<Outage>,
    /// A cache of the last search and its result, since a planner repeats the same search for each node.
    last_search: Cell<Option<(Window, Option<Instant>)>>,
}

impl FromIterator<Outage> for Outages {
    fn from_iter<I: IntoIterator<Item = Outage>>(outages: I) -> Self {
        Self { all: outages.into_iter().collect(), last_search: Cell::default() }
    }
}

impl Outages {
    pub fn iter(&self) -> impl Iterator<Item = &Outage> + Clone {
        self.all.iter()
    }

    /// The first start in the window from which a booking would touch no maintenance.
    pub(super) fn first_clear_start(&self, window: Window) -> Option<Instant> {
        if let Some((_, start)) = self.last_search.get().filter(|(known, _)| *known == window) {
            return start;
        }
        let mut start = window.first();
        while window.allows(start)
            && let Some(blocked) = self.iter().find_map(|it| it.obstruction(Interval::starting(start, window.length)))
        {
            start = window.pick(blocked.end, blocked.start - window.length);
        }
        let start = window.allows(start).then_some(start);
        self.last_search.set(Some((window, start)));
        start
    }
}

impl Outage {
    /// The occurrences that overlap `period`, in order.
    pub fn during(&self, period: Interval) -> impl Iterator<Item = Interval> {
        let passed = self.period().map_or(0, |every| (period.start - self.first.end).0.max(0) / every.0);
        let starts = (passed..).map_while(|number| match &self.repeats {
            Some(repetition) => repetition.after(self.first.start, number),
            None => (number == 0).then_some(self.first.start),
        });
        let occurrences = starts.map(|start| Interval::starting(start, self.first.length()));
        occurrences.take_while(move |it| it.start < period.end.min(self.until)).filter(move |it| it.overlaps(period))
    }

    /// The period that a booking over `interval` must lie before or after. It is the occurrence that the booking
    /// overlaps, or the whole series if the booking is too long to fit between two occurrences.
    fn obstruction(&self, interval: Interval) -> Option<Interval> {
        let occurrence = self.during(interval).next()?;
        // A clock change can widen one gap by an hour.
        let widest = self.period().map(|every| every.0 - self.first.length().0 + Seconds::HOUR.0);
        let last = self.until.min(Instant::NEVER) - self.period().unwrap_or_default() - Seconds::HOUR;
        if widest.is_some_and(|widest| interval.length().0 > widest) {
            Some(Interval { start: self.first.start, end: occurrence.end.max(last) })
        } else {
            Some(occurrence)
        }
    }

    fn period(&self) -> Option<Seconds> {
        self.repeats.as_ref().map(Repetition::period)
    }
}
