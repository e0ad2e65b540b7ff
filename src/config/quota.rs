//! Limits on how much a user or a project may have booked.

use serde::Deserialize;

use crate::base::values::{Dimension, Instant, Interval};
use crate::planning::booking::BookingRecord;

/// The most that a user or a project may have booked from now on. Holds count as bookings.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    bookings: Option<u64>,
    cpu_hours: Option<u64>,
    gpu_hours: Option<u64>,
}

/// What a user holds at other brokers.
#[derive(Default)]
pub struct ForwardedUse {
    pub bookings: usize,
    /// Each time for which a node is held, with the numbers of CPUs and of GPUs.
    pub amounts: Vec<(Interval, u64, usize)>,
}

impl Quota {
    /// Returns this quota, with the limits of `general` where it sets none.
    pub fn over(self, general: Self) -> Self {
        Self {
            bookings: self.bookings.or(general.bookings),
            cpu_hours: self.cpu_hours.or(general.cpu_hours),
            gpu_hours: self.gpu_hours.or(general.gpu_hours),
        }
    }

    pub fn is_unlimited(self) -> bool {
        self.bookings.or(self.cpu_hours).or(self.gpu_hours).is_none()
    }

    /// Describes the first limit that is exceeded, if any, by the bookings here together with those `forwarded` to
    /// peers.
    pub fn excess<'a>(
        self,
        bookings: impl IntoIterator<Item = &'a BookingRecord>,
        forwarded: &ForwardedUse,
        now: Instant,
    ) -> Option<String> {
        let standing: Vec<_> = bookings.into_iter().filter(|it| it.state(now).is_standing()).collect();
        let bookings = standing.len() + forwarded.bookings;
        let here = standing.iter().flat_map(|it| it.holdings());
        let uses = here
            .map(|(when, allocation)| (when, allocation.amounts.cpus, allocation.gpus.len()))
            .chain(forwarded.amounts.iter().copied());
        let (cpus, gpus) = uses.fold((0.0, 0.0), |sums, (interval, cpus, gpus)| {
            let hours = interval.within(Interval::onward(now)).map_or(0.0, |ahead| ahead.length().hours());
            (sums.0 + hours * cpus as f64, sums.1 + hours * gpus as f64)
        });
        let limits = [
            ("bookings", bookings as f64, self.bookings),
            ("CPU hours", cpus, self.cpu_hours),
            ("GPU hours", gpus, self.gpu_hours),
        ];
        limits.into_iter().find_map(|(unit, held, limit)| {
            let limit = limit.filter(|limit| held > *limit as f64 + 1e-6)?;
            Some(format!("would hold {} {unit}, and the quota is {limit}", Dimension::Pure.rounded(held)))
        })
    }
}
