//! The progressive policy: what one user may have in each window of time.

use std::collections::BTreeMap;

use crate::base::values::{Instant, Interval, Seconds};

#[derive(Clone, Debug)]
pub struct WindowQuota {
    /// Where one of the windows starts.
    origin: Instant,
    pub window: Seconds,
    pub bookings: u64,
    pub cpus: u64,
    /// The user's bookings and CPUs in each window that has any. A booking counts in all that it touches.
    used: BTreeMap<i64, (u64, u64)>,
}

impl WindowQuota {
    pub fn new(origin: Instant, window: Seconds, bookings: Option<u64>, cpus: Option<u64>) -> Self {
        let [bookings, cpus] = [bookings, cpus].map(|limit| limit.unwrap_or(u64::MAX));
        Self { origin, window, bookings, cpus, used: BTreeMap::new() }
    }

    pub fn count(&mut self, interval: Interval, cpus: u64) {
        for number in self.touched(interval) {
            let used = self.used.entry(number).or_default();
            *used = (used.0 + 1, used.1 + cpus);
        }
    }

    /// A window in which there is no room for such a booking.
    pub fn obstruction(&self, interval: Interval, cpus: u64) -> Option<Interval> {
        if cpus > self.cpus || self.bookings == 0 {
            return Some(Interval::until(Instant::NEVER));
        }
        let mut windows = self.used.range(self.touched(interval));
        let (number, _) = windows.find(|(_, used)| used.0 >= self.bookings || used.1 + cpus > self.cpus)?;
        Some(Interval::starting(self.origin + Seconds(number * self.window.0), self.window))
    }

    fn touched(&self, interval: Interval) -> std::ops::RangeInclusive<i64> {
        let number = |instant: Instant| (instant - self.origin).0.div_euclid(self.window.0);
        number(interval.start)..=number(interval.end - Seconds(1))
    }
}
