//! The range of starts that a search for a slot may try, and the direction in which it tries them.

use crate::base::values::{Instant, Interval, Seconds};

/// How far a search goes from the first start that it tries. Recurring maintenance can leave a set of nodes with no
/// common slot at all, and only a bound ends such a search.
pub const HORIZON: Seconds = Seconds(2 * 366 * Seconds::DAY.0);

/// The limits of a search for a start. The start may lie from `earliest` to `latest`, both included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub earliest: Instant,
    pub latest: Instant,
    /// The length of the booking.
    pub length: Seconds,
    pub direction: Direction,
    /// The most that one node may cost.
    pub budget: Option<f64>,
    /// Whether, on a node that has shelves, the booking must begin or end at the edge of a shelf or of another booking.
    pub is_justified: bool,
}

/// Whether a search goes forward from the earliest start, or backward from the latest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Window {
    pub fn new(earliest: Instant, latest: Instant, length: Seconds) -> Self {
        Self { earliest, latest, length, direction: Direction::Forward, budget: None, is_justified: false }
    }

    /// A window that allows only this very interval.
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

    /// The part of the window from `start` on, in the direction of the search.
    pub fn onward(self, start: Instant) -> Self {
        self.pick(Self { earliest: start.max(self.earliest), ..self }, Self { latest: start.min(self.latest), ..self })
    }

    /// The part of the window that lies within the [`HORIZON`].
    pub(super) fn within_horizon(self) -> Self {
        let forward = Self { latest: self.latest.min(self.earliest + HORIZON), ..self };
        let backward = Self { earliest: self.earliest.max(self.latest - HORIZON), ..self };
        self.pick(forward, backward)
    }

    /// A sort key that puts starts in the order in which the search tries them.
    pub fn order(self, start: Instant) -> i64 {
        self.pick(start.0, -start.0)
    }

    /// Returns `forward` if the search goes forward, and `backward` otherwise.
    pub(super) fn pick<T>(self, forward: T, backward: T) -> T {
        if self.direction == Direction::Forward { forward } else { backward }
    }
}
