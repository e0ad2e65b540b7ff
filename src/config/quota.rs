//! Limits on how much a user or a project may have booked.

use serde::Deserialize;

use crate::base::values::{Dimension, Instant, Interval, Length, Seconds};
use crate::planning::booking::BookingRecord;
use crate::planning::{CardHolding, CardLimits, NodeAllocation, WEEK, fullest};

/// The most that a user or a project may have booked. Holds count as bookings.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quota {
    /// How many bookings may stand. This and the next two count what is held from now on.
    bookings: Option<u64>,
    cpu_hours: Option<u64>,
    gpu_hours: Option<u64>,
    /// The most cards that are held at any one time.
    gpus: Option<u64>,
    /// The most GPU hours in any seven days, past or future.
    weekly_gpu_hours: Option<u64>,
    /// How far from now a booking may start.
    ahead: Option<Length>,
}

/// What some bookings count against a quota.
#[derive(Default)]
pub struct QuotaUse {
    /// How many of the bookings still stand.
    pub bookings: usize,
    /// What they hold or have held of each node: the cards, and the number of CPUs.
    pub holdings: Vec<(CardHolding, u64)>,
}

impl QuotaUse {
    /// Counts a booking. `weigh` gives the sum of the weights of an allocation's cards.
    pub fn add(&mut self, booking: &BookingRecord, now: Instant, weigh: impl Fn(&NodeAllocation) -> f64) {
        self.bookings += usize::from(booking.state(now).is_standing() && booking.counts_as_a_booking());
        for (interval, allocation) in booking.holdings_at(now) {
            let cards = CardHolding { interval, cards: allocation.gpus.len(), weight: weigh(allocation) };
            self.holdings.push((cards, allocation.amounts.cpus));
        }
    }

    fn cards(&self) -> Vec<CardHolding> {
        self.holdings.iter().map(|(cards, _)| *cards).collect()
    }
}

/// The CPU hours and the weighted GPU hours that some holdings have from `now` on.
fn hours_ahead<'a>(holdings: impl IntoIterator<Item = &'a (CardHolding, u64)>, now: Instant) -> [f64; 2] {
    let mut cpu_hours = 0.0;
    let mut gpu_hours = 0.0;
    for (cards, cpus) in holdings {
        let hours = cards.interval.within(Interval::onward(now)).map_or(0.0, |ahead| ahead.length().hours());
        cpu_hours += hours * *cpus as f64;
        gpu_hours += hours * cards.weight;
    }
    [cpu_hours, gpu_hours]
}

impl Quota {
    /// Returns this quota, with the limits of `general` where it sets none.
    pub fn over(self, general: Self) -> Self {
        Self {
            bookings: self.bookings.or(general.bookings),
            cpu_hours: self.cpu_hours.or(general.cpu_hours),
            gpu_hours: self.gpu_hours.or(general.gpu_hours),
            gpus: self.gpus.or(general.gpus),
            weekly_gpu_hours: self.weekly_gpu_hours.or(general.weekly_gpu_hours),
            ahead: self.ahead.or(general.ahead),
        }
    }

    pub fn is_unlimited(self) -> bool {
        self.bookings.or(self.cpu_hours).or(self.gpu_hours).is_none() && !self.limits_cards() && self.ahead.is_none()
    }

    /// Whether the quota limits the cards at once, or their hours in a week.
    pub fn limits_cards(self) -> bool {
        self.gpus.or(self.weekly_gpu_hours).is_some()
    }

    /// How far from now a booking may start.
    pub fn ahead(self) -> Option<Seconds> {
        self.ahead.map(|length| length.0)
    }

    /// Bookings that are over by this time do not count against the quota.
    pub fn counts_from(self, now: Instant) -> Instant {
        if self.weekly_gpu_hours.is_some() { now - WEEK } else { now }
    }

    pub fn card_limits(self, held: &QuotaUse) -> CardLimits {
        CardLimits::new(self.gpus, self.weekly_gpu_hours, held.cards())
    }

    /// Describes how a new booking with this start would be too far ahead, if it would.
    pub fn excess_ahead(self, start: Instant, now: Instant) -> Option<String> {
        let ahead = self.ahead().filter(|ahead| start > now + *ahead)?;
        Some(format!("may book at most {ahead} ahead, so it would have to start by {}", now + ahead))
    }

    /// Yields each limit on amounts that is set, as its key, its value, and how much of it is `held`.
    pub fn taken_by(self, held: &QuotaUse, now: Instant) -> impl Iterator<Item = (&'static str, u64, f64)> + use<> {
        let [cpu_hours, gpu_hours] = hours_ahead(&held.holdings, now);
        let [at_once, in_a_week] = fullest(&held.cards(), now);
        let limits = [
            ("bookings", self.bookings, held.bookings as f64),
            ("cpu_hours", self.cpu_hours, cpu_hours),
            ("gpu_hours", self.gpu_hours, gpu_hours),
            ("gpus", self.gpus, at_once),
            ("weekly_gpu_hours", self.weekly_gpu_hours, in_a_week),
        ];
        limits.into_iter().filter_map(|(key, most, held)| Some((key, most?, held)))
    }

    /// Describes the first limit on amounts that `more` would pass, beside what is `held`.
    pub fn excess(self, held: &QuotaUse, more: &QuotaUse, now: Instant) -> Option<String> {
        let [cpu_hours, gpu_hours] = hours_ahead(held.holdings.iter().chain(&more.holdings), now);
        let limits = [
            ("bookings", (held.bookings + more.bookings) as f64, self.bookings),
            ("CPU hours", cpu_hours, self.cpu_hours),
            ("GPU hours", gpu_hours, self.gpu_hours),
        ];
        let of_totals = limits.into_iter().find_map(|(unit, held, limit)| {
            let limit = limit.filter(|limit| held > *limit as f64 + 1e-6)?;
            Some(format!("would hold {} {unit}, and the quota is {limit}", Dimension::Pure.rounded(held)))
        });
        let of_cards = || Some(self.card_limits(held).excess_of_parts(&more.cards())?.1.words);
        of_totals.or_else(|| self.limits_cards().then(of_cards).flatten())
    }
}
