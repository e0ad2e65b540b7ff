//! The conditions on which one client may use a node, and the first start that meets them.

use std::sync::Arc;

use super::timeline::{Lane, Timeline};
use super::{Need, NodeAllocation, Outages, Window, WindowQuota};
use crate::base::values::{Instant, Interval, Seconds};

#[derive(Clone, Debug, Default)]
pub struct Access {
    pub cleanup: Seconds,
    pub longest: Option<Seconds>,
    pub outages: Outages,
    pub window_quota: Option<WindowQuota>,
    pub shelving: Option<Shelving>,
    /// Whether the provider's utility chooses among such nodes.
    pub by_share: bool,
    /// In order: what the price is multiplied by for a start before each instant.
    pub lead: Vec<(Instant, f64)>,
}

/// VSHSH: a node's CPUs are split into strips, and each strip's time into shelves.
#[derive(Clone, Debug)]
pub struct Shelving {
    /// Where one shelf of every strip starts.
    pub origin: Instant,
    /// Those that the client may use.
    pub strips: Vec<Strip>,
    /// Those that are kept for others.
    pub reserved: Vec<Strip>,
    /// What the price is multiplied by for a booking that is longer than a shelf, or wider than every strip.
    /// With `None` there are no such bookings.
    pub borrowing: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Strip {
    pub number: u8,
    /// Of the node's CPUs.
    pub share: f64,
    /// With `None`, a shelf can start wherever no booking runs across.
    pub shelf: Option<Seconds>,
    pub price: f64,
}

/// One way to be on a node.
#[derive(Clone, Copy)]
struct Way {
    lane: Option<Lane>,
    /// Where one starts, and their height.
    shelves: Option<(Instant, Seconds)>,
    factor: f64,
}

pub(super) struct Fit {
    pub start: Instant,
    /// The shelf that it starts in.
    pub shelf: Option<Interval>,
    gpus: Vec<Arc<str>>,
    strip: Option<u8>,
    rate: f64,
}

impl Fit {
    pub fn into_claim(self, need: &Need, access: &Access) -> NodeAllocation {
        let Self { gpus, strip, rate, .. } = self;
        let &Need { amounts, exclusive, .. } = need;
        let leases = need.leases.iter().map(|(lease, _)| lease.clone()).collect();
        NodeAllocation {
            node: need.node.clone(),
            amounts,
            gpus,
            exclusive,
            leases,
            strip,
            cleanup: access.cleanup,
            rate,
        }
    }
}

impl Strip {
    fn width(&self, need: &Need) -> u64 {
        (self.share * need.capacity.cpus as f64 + 1e-9) as u64
    }
}

impl Way {
    fn shelf_at(self, instant: Instant) -> Option<Interval> {
        self.shelves.map(|(origin, height)| shelf_at(origin, height, instant))
    }
}

impl Access {
    /// The start that comes first in the window; of equal ones, the cheapest.
    pub(super) fn fit(&self, timeline: &Timeline, need: &Need, window: Window) -> Option<Fit> {
        if self.longest.is_some_and(|longest| window.length > longest) {
            return None;
        }
        let Some(shelving) = &self.shelving else {
            return self.fit_on(Way { lane: None, shelves: None, factor: 1.0 }, timeline, need, window);
        };
        let fits = shelving.ways(need, window.length).filter_map(|way| self.fit_on(way, timeline, need, window));
        fits.min_by_key(|fit| (window.order(fit.start), super::price(fit.rate, window.length)))
    }

    fn fit_on(&self, way: Way, timeline: &Timeline, need: &Need, window: Window) -> Option<Fit> {
        let mut start = window.first();
        while window.allows(start) {
            if window.is_justified {
                start = self.justified(way, timeline, window.onward(start))?;
            }
            let clear = self.outages.first_clear_start(window.onward(start))?;
            if clear != start {
                start = clear;
                continue;
            }
            let interval = Interval::starting(start, window.length);
            if let Some(clear) = self.obstruction(way, need, interval, window.budget) {
                start = window.pick(clear.end, clear.start - window.length);
                continue;
            }
            let held = Window { length: Seconds(window.length.0 + self.cleanup.0), ..window.onward(start) };
            let (free, gpus) = timeline.seek(need, way.lane, held)?;
            if free == start {
                let rate = self.rate(need, way.factor, start);
                let strip = way.lane.and_then(|lane| lane.strip);
                return Some(Fit { start, shelf: way.shelf_at(start), gpus, strip, rate });
            }
            start = free;
        }
        None
    }

    /// Something other than a booking or maintenance that `interval` would have to lie before or after.
    fn obstruction(&self, way: Way, need: &Need, interval: Interval, budget: Option<f64>) -> Option<Interval> {
        let window_quota = || self.window_quota.as_ref()?.obstruction(interval, need.amounts.cpus);
        let edge = || {
            let shelf = way.shelf_at(interval.start).filter(|shelf| interval.length() <= shelf.length())?;
            (shelf.end < interval.end).then_some(Interval { start: shelf.end, end: shelf.end })
        };
        let too_dear = || {
            budget.filter(|budget| {
                super::price(self.rate(need, way.factor, interval.start), interval.length()) as f64 > *budget
            })?;
            let tier = self.lead.partition_point(|(until, _)| *until <= interval.start);
            let from = tier.checked_sub(1).map_or(Instant(0), |before| self.lead[before].0);
            let end = self.lead.get(tier).map_or(Instant::NEVER + Seconds(1), |(until, _)| *until);
            Some(Interval { start: from + interval.length() - Seconds(1), end })
        };
        too_dear().or_else(window_quota).or_else(edge)
    }

    /// The first start at which a booking rests on, or hangs from, a shelf's edge or another booking's.
    fn justified(&self, way: Way, timeline: &Timeline, window: Window) -> Option<Instant> {
        let start = window.first();
        if way
            .lane
            .and_then(|lane| lane.strip)
            .is_none_or(|strip| way.shelves.is_none() && timeline.is_strip_idle(strip, start))
        {
            return Some(start);
        }
        let on_shelves = [Seconds(0), window.length].map(|offset| {
            let shelf = way.shelf_at(start + offset - window.pick(Seconds(1), Seconds(0)))?;
            Some(window.pick(shelf.end, shelf.start) - offset)
        });
        let on_bookings = [Seconds(0), Seconds(window.length.0 + self.cleanup.0)]
            .map(|offset| Some(timeline.edge_from(start + offset, window.direction)? - offset));
        on_shelves.into_iter().chain(on_bookings).flatten().min_by_key(|start| window.order(*start))
    }

    fn rate(&self, need: &Need, factor: f64, start: Instant) -> f64 {
        need.rate * factor * self.lead.iter().find(|(until, _)| start < *until).map_or(1.0, |(_, factor)| *factor)
    }

    /// The claim's rate once it runs on to `end`; `None` if it would have to borrow from the next shelf, and may not.
    pub fn rate_until(&self, allocation: &NodeAllocation, interval: Interval, end: Instant) -> Option<f64> {
        let edge = self.shelving.as_ref().and_then(|shelving| {
            let height = shelving.strips.iter().find(|strip| Some(strip.number) == allocation.strip)?.shelf?;
            Some((shelf_at(shelving.origin, height, interval.start).end, shelving.borrowing))
        });
        edge.filter(|(edge, _)| (interval.end..end).contains(edge))
            .map_or(Some(allocation.rate), |(_, borrowing)| Some(allocation.rate * borrowing?))
    }
}

impl Shelving {
    /// In one strip, or with `None` across all that the client may use.
    pub(super) fn lane(&self, strip: Option<&Strip>, need: &Need) -> Lane {
        let open = need.capacity.cpus.saturating_sub(self.reserved.iter().map(|strip| strip.width(need)).sum());
        let reserved = self.reserved.iter().fold(0, |all, strip| all | 1 << strip.number);
        Lane {
            strip: strip.map(|strip| strip.number),
            cpus: strip.map_or(open, |strip| strip.width(need)),
            open,
            reserved,
        }
    }

    fn ways(&self, need: &Need, length: Seconds) -> impl Iterator<Item = Way> {
        let wide_enough = self.strips.iter().filter(|strip| strip.width(need) >= need.amounts.cpus);
        let dearest = self.strips.iter().map(|strip| strip.price).reduce(f64::max);
        let is_wider = wide_enough.clone().next().is_none() && need.amounts.cpus <= self.lane(None, need).cpus;
        let across =
            self.borrowing.zip(dearest).filter(|_| is_wider).map(|(borrowing, price)| (None, price * borrowing));
        let within = wide_enough.filter_map(move |strip| {
            let borrowing = if strip.shelf.is_none_or(|height| length <= height) { 1.0 } else { self.borrowing? };
            Some((Some(strip), strip.price * borrowing))
        });
        within.chain(across).map(|(strip, factor)| Way {
            lane: Some(self.lane(strip, need)),
            shelves: strip.and_then(|strip| Some((self.origin, strip.shelf?))),
            factor,
        })
    }
}

fn shelf_at(origin: Instant, height: Seconds, instant: Instant) -> Interval {
    Interval::starting(instant - Seconds((instant - origin).0.rem_euclid(height.0)), height)
}
