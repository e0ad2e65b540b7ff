//! The conditions on which one client may use a node, and the first start that meets them.

use std::sync::Arc;

use super::timeline::{Lane, Timeline};
use super::{Claim, Need, Outage, Ration, Window};
use crate::values::{Instant, Interval, Seconds};

/// Recurring windows may between them leave no room, ever. After this many in a row we say so.
const MAX_OBSTRUCTIONS: usize = 400;

#[derive(Clone, Debug, Default)]
pub struct Access {
    pub cleanup: Seconds,
    pub longest: Option<Seconds>,
    pub outages: Vec<Outage>,
    pub ration: Option<Ration>,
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
    price: u64,
}

impl Fit {
    pub fn into_claim(self, need: &Need, access: &Access) -> Claim {
        let (Self { gpus, strip, price, .. }, &Need { amounts, exclusive, .. }) = (self, need);
        let leases = need.leases.iter().map(|(lease, _)| lease.clone()).collect();
        Claim { node: need.node.clone(), amounts, gpus, exclusive, leases, strip, cleanup: access.cleanup, price }
    }
}

impl Strip {
    pub(super) fn lane(&self, need: &Need) -> Lane {
        Lane { strip: self.number, cpus: (self.share * need.capacity.cpus as f64 + 1e-9) as u64 }
    }
}

impl Way {
    fn shelf_at(self, instant: Instant) -> Option<Interval> {
        let (origin, height) = self.shelves?;
        Some(Interval::starting(instant - Seconds((instant - origin).0.rem_euclid(height.0)), height))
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
        fits.min_by_key(|fit| (window.order(fit.start), fit.price))
    }

    fn fit_on(&self, way: Way, timeline: &Timeline, need: &Need, window: Window) -> Option<Fit> {
        let (mut start, mut obstructions) = (window.first(), 0);
        while window.allows(start) && obstructions < MAX_OBSTRUCTIONS {
            if window.is_justified {
                start = self.justified(way, timeline, window.onward(start))?;
            }
            let interval = Interval::starting(start, window.length);
            if let Some(clear) = self.obstruction(way, need, interval, window.budget) {
                (start, obstructions) = (window.pick(clear.end, clear.start - window.length), obstructions + 1);
                continue;
            }
            let held = Window { length: Seconds(window.length.0 + self.cleanup.0), ..window.onward(start) };
            let (free, gpus) = timeline.seek(need, way.lane, held)?;
            if free == start {
                let (price, strip) = (self.price(need, way.factor, interval), way.lane.map(|lane| lane.strip));
                return Some(Fit { start, shelf: way.shelf_at(start), gpus, strip, price });
            }
            (start, obstructions) = (free, 0);
        }
        None
    }

    /// Something other than a booking that `interval` would have to lie before or after.
    fn obstruction(&self, way: Way, need: &Need, interval: Interval, budget: Option<f64>) -> Option<Interval> {
        let outage = || self.outages.iter().find_map(|outage| outage.obstruction(interval));
        let ration = || self.ration.as_ref()?.obstruction(interval, need.amounts.cpus);
        let edge = || {
            let shelf = way.shelf_at(interval.start).filter(|shelf| interval.length() <= shelf.length())?;
            (shelf.end < interval.end).then_some(Interval { start: shelf.end, end: shelf.end })
        };
        let too_dear = || {
            budget.filter(|budget| self.price(need, way.factor, interval) as f64 > *budget)?;
            let tier = self.lead.partition_point(|(until, _)| *until <= interval.start);
            let from = tier.checked_sub(1).map_or(Instant(0), |before| self.lead[before].0);
            let end = self.lead.get(tier).map_or(Instant::NEVER + Seconds(1), |(until, _)| *until);
            Some(Interval { start: from + interval.length() - Seconds(1), end })
        };
        too_dear().or_else(outage).or_else(ration).or_else(edge)
    }

    /// The first start at which a booking rests on, or hangs from, a shelf's edge or another booking's.
    fn justified(&self, way: Way, timeline: &Timeline, window: Window) -> Option<Instant> {
        let start = window.first();
        if way.lane.is_none_or(|lane| way.shelves.is_none() && timeline.is_strip_idle(lane.strip, start)) {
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

    /// In whole credits, rounded up.
    pub(super) fn price(&self, need: &Need, factor: f64, interval: Interval) -> u64 {
        let lead = self.lead.iter().find(|(until, _)| interval.start < *until).map_or(1.0, |(_, factor)| *factor);
        (need.rate * interval.length().hours() * factor * lead - 1e-6).ceil() as u64
    }
}

impl Shelving {
    /// What the price is multiplied by, in one strip or across all.
    pub(super) fn factor(&self, strip: Option<u8>, length: Seconds) -> f64 {
        let borrowing = self.borrowing.unwrap_or(1.0);
        match self.strips.iter().find(|it| Some(it.number) == strip) {
            Some(strip) if strip.shelf.is_none_or(|height| length <= height) => strip.price,
            Some(strip) => strip.price * borrowing,
            None => self.strips.iter().map(|strip| strip.price).fold(0.0, f64::max) * borrowing,
        }
    }

    fn ways(&self, need: &Need, length: Seconds) -> impl Iterator<Item = Way> {
        let wide_enough = self.strips.iter().filter(|strip| strip.lane(need).cpus >= need.amounts.cpus);
        let can_borrow = self.borrowing.is_some() && !self.strips.is_empty();
        let across = (can_borrow && wide_enough.clone().next().is_none()).then_some(None);
        let within = wide_enough.filter(move |strip| can_borrow || strip.shelf.is_none_or(|height| length <= height));
        within.map(Some).chain(across).map(move |strip: Option<&Strip>| Way {
            lane: strip.map(|strip| strip.lane(need)),
            shelves: strip.and_then(|strip| Some((self.origin, strip.shelf?))),
            factor: self.factor(strip.map(|strip| strip.number), length),
        })
    }
}
