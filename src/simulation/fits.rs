//! The classic shelf algorithms, as the book's section 6.4 gives them. A job starts on the floor of a shelf that its
//! client accepts, and a long one runs on through those above.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Request;
use crate::planning::{Access, Placement, Prospect, Window};
use crate::values::{Instant, Interval, Seconds};

#[derive(Clone, Copy)]
pub enum Fit {
    /// The lowest shelf with room.
    First,
    /// The same from the wanted start on, and a shelf that one job has passed over is never tried again.
    Next,
    /// Of the shelves with room, the one with the least on it.
    Best,
}

impl Fit {
    pub const ALL: [(&str, Self); 3] = [("first fit", Self::First), ("next fit", Self::Next), ("best fit", Self::Best)];
}

/// Numbered from time 0.
pub struct Shelves {
    fit: Fit,
    height: Seconds,
    closed: FxHashSet<i64>,
    /// The CPUs of the jobs that start on each.
    load: FxHashMap<i64, u64>,
}

impl Shelves {
    pub fn new(fit: Fit, height: Seconds) -> Self {
        Self { fit, height, closed: FxHashSet::default(), load: FxHashMap::default() }
    }

    pub fn place(&mut self, &Request { job, calendar, needs, limits }: &Request<'_>) -> Option<Placement> {
        let height = self.height.0;
        let access = &Access::default();
        let lowest = if matches!(self.fit, Fit::Next) { job.wanted } else { limits.earliest };
        let numbers = (lowest.0 + height - 1) / height..=limits.latest.0 / height;
        let mut open: Vec<_> = numbers.filter(|number| !self.closed.contains(number)).collect();
        if matches!(self.fit, Fit::Best) {
            open.sort_by_key(|number| self.load.get(number));
        }
        let on = |number: i64| {
            let window = Window::at(Interval::starting(Instant(number * height), job.booked));
            calendar.place(needs.iter().map(|need| Prospect { need, access }), 1, window)
        };
        let (passed, placement) = open.iter().enumerate().find_map(|(passed, number)| Some((passed, on(*number)?)))?;
        *self.load.entry(open[passed]).or_default() += job.cpus;
        if matches!(self.fit, Fit::Next) {
            self.closed.extend(&open[..passed]);
        }
        Some(placement)
    }
}
