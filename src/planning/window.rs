use crate::base::values::{Instant, Interval, Seconds};

/// How far a search goes from the first start that it tries. Recurring windows can leave a set of nodes no room for
/// ever, and only a bound ends the search for it.
pub const HORIZON: Seconds = Seconds(2 * 366 * Seconds::DAY.0);

/// A search for a start: where it may lie, both ends included, and which end to be near.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub earliest: Instant,
    pub latest: Instant,
    pub length: Seconds,
    pub direction: Direction,
    /// The most that one node may cost.
    pub budget: Option<f64>,
    /// Whether, on a node that has shelves, it must touch a shelf's edge or another booking's.
    pub is_justified: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Window {
    pub fn new(earliest: Instant, latest: Instant, length: Seconds) -> Self {
        Self { earliest, latest, length, direction: Direction::Forward, budget: None, is_justified: false }
    }

    pub fn at(interval: Interval) -> Self {
        Self::new(interval.start, interval.start, interval.length())
    }

    /// The start that is tried first.
    pub fn first(self) -> Instant {
        self.pick(self.earliest, self.latest)
    }

    pub fn allows(self, start: Instant) -> bool {
        (self.earliest..=self.latest).contains(&start)
    }

    /// What is left of it from `start` on, in its direction.
    pub fn onward(self, start: Instant) -> Self {
        self.pick(Self { earliest: start.max(self.earliest), ..self }, Self { latest: start.min(self.latest), ..self })
    }

    /// The part of the window that lies within the [`HORIZON`].
    pub(super) fn within_horizon(self) -> Self {
        let forward = Self { latest: self.latest.min(self.earliest + HORIZON), ..self };
        let backward = Self { earliest: self.earliest.max(self.latest - HORIZON), ..self };
        self.pick(forward, backward)
    }

    /// Of two starts, that with the lesser order is tried first.
    pub fn order(self, start: Instant) -> i64 {
        self.pick(start.0, -start.0)
    }

    pub(super) fn pick<T>(self, forward: T, backward: T) -> T {
        if self.direction == Direction::Forward { forward } else { backward }
    }
}
