//! The progressive policy: what one user may have in each window of time.

use std::collections::BTreeMap;

use crate::base::diagnostic::counted;
use crate::base::values::{Instant, Interval, Seconds};

/// A limit on one user's bookings and CPUs in each of a series of equal windows, and what the user has so far.
#[derive(Clone, Debug)]
pub struct WindowQuota {
    /// The instant from which windows are counted.
    origin: Instant,
    /// The length of each window.
    pub window: Seconds,
    pub bookings: u64,
    pub cpus: u64,
    /// The user's bookings and CPUs, by the number of the window. A booking counts in every window that it touches.
    used: BTreeMap<i64, (u64, u64)>,
}

impl WindowQuota {
    pub fn new(origin: Instant, window: Seconds, bookings: Option<u64>, cpus: Option<u64>) -> Self {
        let [bookings, cpus] = [bookings, cpus].map(|limit| limit.unwrap_or(u64::MAX));
        Self { origin, window, bookings, cpus, used: BTreeMap::new() }
    }

    /// Counts a booking against the quota.
    pub fn count(&mut self, interval: Interval, cpus: u64) {
        for number in self.touched(interval) {
            let used = self.used.entry(number).or_default();
            *used = (used.0 + 1, used.1 + cpus);
        }
    }

    /// Finds a window that `interval` touches and that has no room for a booking of `cpus`. If the booking exceeds the
    /// quota on its own, the result covers all time.
    pub fn obstruction(&self, interval: Interval, cpus: u64) -> Option<Interval> {
        if cpus > self.cpus || self.bookings == 0 {
            return Some(Interval::until(Instant::NEVER));
        }
        let mut windows = self.used.range(self.touched(interval));
        let (number, _) = windows.find(|(_, used)| used.0 >= self.bookings || used.1 + cpus > self.cpus)?;
        Some(Interval::starting(self.origin + Seconds(number * self.window.0), self.window))
    }

    /// Says what the quota allows a user.
    pub fn in_words(&self, user: &str) -> String {
        let limits =
            [(self.bookings, "booking"), (self.cpus, "CPU")].into_iter().filter(|(limit, _)| *limit < u64::MAX);
        let limits: Vec<_> = limits.map(|(limit, noun)| counted(limit as usize, noun)).collect();
        format!("on these nodes {user} may have {} in each window of {}", limits.join(" and "), self.window)
    }

    /// The numbers of the windows that `interval` overlaps.
    fn touched(&self, interval: Interval) -> std::ops::RangeInclusive<i64> {
        let number = |instant: Instant| (instant - self.origin).0.div_euclid(self.window.0);
        number(interval.start)..=number(interval.end - Seconds(1))
    }
}
