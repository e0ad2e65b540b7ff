//! The conditions on which one client may use a node, and the first start that meets them.

use std::sync::Arc;

use super::timeline::{Lane, Timeline};
use super::{Amounts, CardHolding, CardLimits, Need, NodeAllocation, Outages, Window, WindowQuota};
use crate::base::values::{Instant, Interval, Seconds};

/// The conditions that the operator's policy sets for one client on a node.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// How long the node stays held after each booking.
    pub cleanup: Seconds,
    /// The greatest length that a booking may have.
    pub longest: Option<Seconds>,
    pub outages: Outages,
    pub window_quota: Option<WindowQuota>,
    /// The limits on the cards of the client, and of the client's project.
    pub card_limits: Vec<Arc<CardLimits>>,
    /// The latest start that the client may book at present.
    pub last_start: Option<Instant>,
    pub shelving: Option<Shelving>,
    /// Whether the node is under the share-based policy, which ranks nodes by their utility to the provider.
    pub by_share: bool,
    /// The price tiers for lead time, earliest first. Each is the instant at which the tier ends, and its price factor.
    /// A start is priced by the first tier that ends after it.
    pub lead: Vec<(Instant, f64)>,
    /// A booking that starts before this time avoids the cards that are in use at present.
    pub avoids_use_until: Option<Instant>,
}

/// The layout of the `vshsh` policy: a node's CPUs are split into strips, and each strip's time into shelves.
#[derive(Clone, Debug)]
pub struct Shelving {
    /// The instant from which shelves are counted. A shelf starts then in every strip.
    pub origin: Instant,
    /// The strips that the client may use.
    pub strips: Vec<Strip>,
    /// The strips that are kept for other classes of client.
    pub reserved: Vec<Strip>,
    /// The price factor for a booking that borrows: one that is longer than a shelf, or needs more CPUs than any one
    /// strip has. With `None` such bookings are not allowed.
    pub borrowing: Option<f64>,
}

/// A fixed share of a node's CPUs, with its own shelves and price.
#[derive(Clone, Debug)]
pub struct Strip {
    pub number: u8,
    /// The fraction of the node's CPUs that the strip has.
    pub share: f64,
    /// The length, or "height", of each shelf. With `None`, a shelf can start wherever no booking runs across.
    pub shelf: Option<Seconds>,
    /// The factor by which the price of a booking in this strip is multiplied.
    pub price: f64,
}

/// One way to place a booking on a node: in one strip, across strips, or on a node that has none.
#[derive(Clone, Copy)]
struct Way {
    lane: Option<Lane>,
    /// The instant from which shelves are counted and the length of each, if the strip has fixed shelves.
    shelves: Option<(Instant, Seconds)>,
    /// The factor by which the price is multiplied.
    factor: f64,
}

/// A start at which a need fits on one node, with the devices, the strip and the rate that it would get.
pub(super) struct Fit {
    pub start: Instant,
    /// The shelf in which the booking would start.
    pub shelf: Option<Interval>,
    pub amounts: Amounts,
    gpus: Vec<Arc<str>>,
    strip: Option<u8>,
    rate: f64,
}

impl Fit {
    pub fn into_allocation(self, need: &Need, access: &Access) -> NodeAllocation {
        let Self { amounts, gpus, strip, rate, .. } = self;
        let exclusive = need.exclusive;
        let leases = need.leases.iter().map(|(lease, _)| lease.clone()).collect();
        let plain = NodeAllocation::of(need.node.clone(), amounts);
        NodeAllocation { gpus, exclusive, leases, strip, cleanup: access.cleanup, rate, ..plain }
    }
}

impl Strip {
    /// How many of the node's CPUs the strip has, rounded down.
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
    /// Finds the first start in the window at which the need fits. Of several ways to start then, it takes the
    /// cheapest.
    pub(super) fn fit(&self, timeline: &Timeline, need: &Need, window: Window) -> Option<Fit> {
        if self.longest.is_some_and(|longest| window.length > longest) {
            return None;
        }
        let window = Window { latest: self.last_start.map_or(window.latest, |last| last.min(window.latest)), ..window };
        let Some(shelving) = &self.shelving else {
            return self.fit_on(Way { lane: None, shelves: None, factor: 1.0 }, timeline, need, window);
        };
        let fits = shelving.ways(need, window.length).filter_map(|way| self.fit_on(way, timeline, need, window));
        fits.min_by_key(|fit| (window.order(fit.start), super::price(fit.rate, window.length)))
    }

    /// Finds the first start at which the need fits when it is placed as `way` says. Each condition in turn may move
    /// the start on, until all of them accept the same start.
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
            if free != start {
                start = free;
                continue;
            }
            let idle =
                self.avoids_use(need, start).then(|| timeline.idle_gpus(need, Interval::starting(start, held.length)));
            let gpus = idle.flatten().unwrap_or(gpus);
            let holding = CardHolding { interval, cards: gpus.len(), weight: need.weight_of(&gpus) };
            if let Some(excess) = self.card_limits.iter().find_map(|limits| limits.excess(holding)) {
                start = window.pick(excess.period.end, excess.period.start - window.length);
                continue;
            }
            let rate = need.rate_with(&gpus) * self.factor(way, start);
            let strip = way.lane.and_then(|lane| lane.strip);
            return Some(Fit { start, shelf: way.shelf_at(start), amounts: need.amounts, gpus, strip, rate });
        }
        None
    }

    /// Whether some of the node's cards are in use, and `start` is so soon that they may still be then.
    pub(super) fn avoids_use(&self, need: &Need, start: Instant) -> bool {
        !need.in_use.is_empty() && self.avoids_use_until.is_some_and(|until| start < until)
    }

    /// Finds a period that a booking over `interval` must lie wholly before or after: a price tier that is over the
    /// budget, a window whose quota is used up, or a shelf's edge. Other bookings and maintenance are checked
    /// elsewhere.
    fn obstruction(&self, way: Way, need: &Need, interval: Interval, budget: Option<f64>) -> Option<Interval> {
        let window_quota = || self.window_quota.as_ref()?.obstruction(interval, need.amounts.cpus);
        let edge = || {
            let shelf = way.shelf_at(interval.start).filter(|shelf| interval.length() <= shelf.length())?;
            (shelf.end < interval.end).then_some(Interval { start: shelf.end, end: shelf.end })
        };
        let too_dear = || {
            budget.filter(|budget| {
                super::price(need.rate * self.factor(way, interval.start), interval.length()) as f64 > *budget
            })?;
            let tier = self.lead.partition_point(|(until, _)| *until <= interval.start);
            let from = tier.checked_sub(1).map_or(Instant(0), |before| self.lead[before].0);
            let end = self.lead.get(tier).map_or(Instant::NEVER + Seconds(1), |(until, _)| *until);
            Some(Interval { start: from + interval.length() - Seconds(1), end })
        };
        too_dear().or_else(window_quota).or_else(edge)
    }

    /// Finds the first start at which the booking begins or ends at the edge of a shelf or of another booking. Any
    /// start will do outside a strip, or in an idle strip that has no fixed shelves.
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

    /// What the price is multiplied by, for the strip and for the lead time.
    fn factor(&self, way: Way, start: Instant) -> f64 {
        way.factor * self.lead.iter().find(|(until, _)| start < *until).map_or(1.0, |(_, factor)| *factor)
    }

    /// The allocation's rate if it is extended to `end`. Returns `None` if it would have to borrow from the next shelf,
    /// and borrowing is not allowed.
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
    /// The CPUs that a booking may draw on in `strip`, or with `None` across all the strips that the client may use.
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

    /// Lists the ways to place a booking: one for each strip that is wide enough, or else one across strips if
    /// borrowing is allowed.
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

/// The shelf that contains `instant`.
fn shelf_at(origin: Instant, height: Seconds, instant: Instant) -> Interval {
    Interval::starting(instant - Seconds((instant - origin).0.rem_euclid(height.0)), height)
}
