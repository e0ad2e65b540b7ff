//! The classic shelf-packing algorithms, from section 6.4 of Siddiqui and Fahringer, *Grid Resource Management*.
//!
//! Time is cut into shelves of equal length. A job starts at the beginning of a shelf that its client accepts, and a
//! long job runs on through the following shelves.

use rustc_hash::{FxHashMap, FxHashSet};

use super::experiment::Request;
use crate::base::values::{Instant, Interval, Seconds};
use crate::planning::{Access, Placement, Prospect, Window};

/// The rule for choosing a shelf.
#[derive(Clone, Copy)]
pub enum Fit {
    /// Takes the earliest shelf with room.
    First,
    /// Takes the earliest shelf with room from the wanted start on. A shelf that a job has passed over is closed.
    Next,
    /// Takes the least loaded of the shelves with room.
    Best,
}

impl Fit {
    pub const ALL: [(&str, Self); 3] = [("first fit", Self::First), ("next fit", Self::Next), ("best fit", Self::Best)];
}

/// The state of the shelves during one replay. They are numbered from time 0.
pub struct Shelves {
    fit: Fit,
    /// The length of time that a shelf covers.
    height: Seconds,
    /// The shelves that next fit has passed over, and never tries again.
    closed: FxHashSet<i64>,
    /// For each shelf, the total CPUs of the jobs that start on it.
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
