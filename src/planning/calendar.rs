//! Every node's timeline, and the search across them. Searching never changes the calendar.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::access::{Access, Fit};
use super::clusters::Clusters;
use super::timeline::Timeline;
use super::window::Window;
use super::{Need, NodeAllocation};
use crate::base::assignment::Assignment;
use crate::base::deadline::Deadline;
use crate::base::values::{Instant, Interval, NodeKey, UTILITY_WEIGHTS};

/// How many nodes that are free at once are compared by their links.
const MAX_COMPARED_BY_LINKS: usize = 32;

/// A node that a request could use: what it would take there, and on what conditions.
#[derive(Clone, Copy)]
pub struct Prospect<'a> {
    pub need: &'a Need,
    pub access: &'a Access,
}

/// The result of a search: an interval, and what is taken of each node during it.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub interval: Interval,
    pub allocations: Vec<NodeAllocation>,
    /// The shelf in which the placement starts, if its first node has shelves.
    pub shelf: Option<Interval>,
}

/// What is held of each node over time. A clone takes constant time and shares each timeline until it is changed, so a
/// plan can be tried out on a copy.
#[derive(Clone, Default)]
pub struct Calendar {
    timelines:
        imbl::GenericHashMap<NodeKey, Arc<Timeline>, rustc_hash::FxBuildHasher, imbl::shared_ptr::DefaultSharedPtr>,
    /// The deadline for searches. Once it has passed, every node is treated as having no room, which ends any search.
    deadline: Deadline,
    /// What batch systems allow on their nodes. A need that no partition would run fits at no time.
    clusters: Clusters,
}

impl Placement {
    fn of<'a>(start: Instant, window: Window, fits: impl IntoIterator<Item = (Prospect<'a>, Fit)>) -> Self {
        let mut fits = fits.into_iter().peekable();
        let shelf = fits.peek().and_then(|(_, fit)| fit.shelf);
        let allocations = fits.map(|(prospect, fit)| fit.into_allocation(prospect.need, prospect.access)).collect();
        Self { interval: Interval::starting(start, window.length), allocations, shelf }
    }
}

impl Calendar {
    /// Returns a copy whose searches give up at the deadline. A caller who finds nothing must check the deadline, to
    /// tell a timeout from a full calendar.
    pub fn until(&self, deadline: &Deadline) -> Self {
        Self { deadline: deadline.clone(), ..self.clone() }
    }

    pub fn with_clusters(self, clusters: Clusters) -> Self {
        Self { clusters, ..self }
    }

    pub fn clusters(&self) -> &Clusters {
        &self.clusters
    }

    /// Moves to the end the prospects on which the booking may be of no use: those that have too few idle cards, and
    /// those that only some people may run jobs on. The others are read only as they are needed.
    pub fn doubtful_last<'a>(
        &'a self,
        mut prospects: impl Iterator<Item = Prospect<'a>>,
        window: Window,
    ) -> impl Iterator<Item = Prospect<'a>> {
        let interval = Interval::starting(window.first(), window.length);
        let is_doubtful = move |Prospect { need, access }: Prospect<'_>| {
            let is_restricted = self
                .clusters
                .node(&need.node)
                .is_some_and(|node| node.partitions_for(need, window.length).all(|partition| partition.is_restricted));
            let has_idle_cards = || self.timeline(&need.node).idle_gpus(need, interval).is_some();
            is_restricted || (access.avoids_use(need, interval.start) && !has_idle_cards())
        };
        let mut put_off = std::collections::VecDeque::new();
        std::iter::from_fn(move || {
            for prospect in prospects.by_ref() {
                if !is_doubtful(prospect) {
                    return Some(prospect);
                }
                put_off.push_back(prospect);
            }
            put_off.pop_front()
        })
    }

    /// The first `count` prospects that fit at the window's very first start.
    pub fn first_fitting<'a>(
        &self,
        prospects: impl Iterator<Item = Prospect<'a>>,
        count: usize,
        window: Window,
    ) -> Vec<Prospect<'a>> {
        let first = Window { earliest: window.first(), latest: window.first(), ..window };
        let fits = |prospect: &Prospect<'_>| window.allows(window.first()) && self.fit(*prospect, first).is_some();
        prospects.filter(fits).take(count).collect()
    }

    pub fn add(&mut self, interval: Interval, allocation: &NodeAllocation) {
        Arc::make_mut(self.timelines.entry(allocation.node.clone()).or_default()).add(interval, allocation);
    }

    /// Takes back an allocation that was added with the same interval.
    pub fn remove(&mut self, interval: Interval, allocation: &NodeAllocation) {
        if let Some(timeline) = self.timelines.get_mut(&allocation.node) {
            Arc::make_mut(timeline).remove(interval, allocation);
            if timeline.is_idle() {
                self.timelines.remove(&allocation.node);
            }
        }
    }

    /// Finds the first start in the window at which `count` of the prospects fit at once, and takes the first `count`
    /// that do. Once enough fit at the window's very first start, no more prospects are read.
    pub fn place<'a>(
        &self,
        prospects: impl IntoIterator<Item = Prospect<'a>>,
        count: usize,
        window: Window,
    ) -> Option<Placement> {
        let window = window.within_horizon();
        let mut start = window.first();
        let mut seen = Vec::new();
        // `ready` has the prospects that fit at `start`. `waiting` has the others, each with a bound on its start.
        let mut ready = Vec::<(usize, Fit)>::new();
        let mut waiting = BinaryHeap::new();
        let consider =
            |prospect, rank: usize, start: Instant, ready: &mut Vec<_>, waiting: &mut BinaryHeap<_>| match self
                .fit(prospect, window.onward(start))
            {
                Some(fit) if fit.start == start => ready.push((rank, fit)),
                Some(fit) => waiting.push(Reverse((window.order(fit.start), rank, fit.start))),
                None => {}
            };
        // The search on nodes that are full at `start` is put off until the others have got as far as they could start.
        let mut put_off = Vec::new();
        for prospect in prospects {
            let possible = self.timeline(&prospect.need.node).first_possible(prospect.need, window);
            if possible == start {
                consider(prospect, seen.len(), start, &mut ready, &mut waiting);
            } else if window.allows(possible) {
                put_off.push(Reverse((window.order(possible), seen.len(), possible)));
            }
            seen.push(prospect);
            if ready.len() == count {
                put_off.clear();
                break;
            }
        }
        waiting.append(&mut put_off.into());
        while ready.len() < count {
            // Move on to the first start at which enough nodes might fit, and check each of them again there.
            let mut due: Vec<usize> = ready.drain(..).map(|(rank, _)| rank).collect();
            while due.len() < count || waiting.peek().is_some_and(|Reverse((.., at))| *at == start) {
                let Reverse((_, rank, at)) = waiting.pop()?;
                start = at;
                due.push(rank);
            }
            due.sort_unstable();
            for rank in due {
                if ready.len() < count {
                    consider(seen[rank], rank, start, &mut ready, &mut waiting);
                }
            }
        }
        Some(Placement::of(start, window, ready.into_iter().map(|(rank, fit)| (seen[rank], fit))))
    }

    /// Finds the first start at which `choose` accepts a set of the prospects that fit then. `choose` takes and returns
    /// positions in `prospects`.
    pub fn place_set(
        &self,
        prospects: &[Prospect<'_>],
        window: Window,
        choose: impl Fn(&[usize]) -> Option<Vec<usize>>,
    ) -> Option<Placement> {
        let window = window.within_horizon();
        let mut fits: Vec<_> = prospects.iter().map(|prospect| self.fit(*prospect, window)).collect();
        let mut start = window.first();
        loop {
            if self.deadline.has_passed() {
                return None;
            }
            let is_ready = |at: &usize| fits[*at].as_ref().is_some_and(|fit| fit.start == start);
            let ready: Vec<_> = (0..prospects.len()).filter(is_ready).collect();
            if let Some(chosen) = choose(&ready) {
                let fits = chosen.into_iter().filter_map(|at| Some((prospects[at], fits[at].take()?)));
                return Some(Placement::of(start, window, fits));
            }
            // `choose` refused the nodes that fit now, so the next start worth trying is the next at which another node
            // fits.
            let later = fits.iter().flatten().map(|fit| fit.start).filter(|from| *from != start);
            start = later.min_by_key(|from| window.order(*from))?;
            for at in ready {
                fits[at] = self.fit(prospects[at], window.onward(start));
            }
        }
    }

    /// Finds the first start at which every part can be placed, with no node serving two parts. A part is a list of
    /// prospects and the number of them that it needs.
    pub fn place_together(&self, parts: &[(Vec<Prospect<'_>>, usize)], window: Window) -> Option<Vec<Placement>> {
        let mut window = window.within_horizon();
        // No start can work until every part would fit on its own.
        let mut agreed = 0;
        for (prospects, count) in parts.iter().cycle() {
            let start = self.place(prospects.iter().copied(), *count, window)?.interval.start;
            agreed = if start == window.first() { agreed + 1 } else { 1 };
            window = window.onward(start);
            if agreed == parts.len() {
                break;
            }
        }
        let all =
            parts.iter().enumerate().flat_map(|(part, (prospects, _))| prospects.iter().map(move |it| (part, *it)));
        let (owners, prospects): (Vec<_>, Vec<_>) = all.unzip();
        let whole = self.place_set(&prospects, window, |ready| {
            let mut options = vec![Vec::new(); parts.len()];
            for &at in ready {
                options[owners[at]].push(&prospects[at].need.node);
            }
            let mut assignment = Assignment::new(options);
            parts.iter().enumerate().all(|(part, (_, count))| assignment.fill(part, *count) == *count).then(|| {
                let taken: FxHashMap<_, _> = assignment.taken().collect();
                ready.iter().copied().filter(|at| taken.get(&prospects[*at].need.node) == Some(&owners[*at])).collect()
            })
        })?;
        let mut allocations = whole.allocations.iter().cloned();
        let part = |count: usize| Placement { allocations: allocations.by_ref().take(count).collect(), ..whole };
        Some(parts.iter().map(|(_, count)| *count).map(part).collect())
    }

    /// The time within `interval` up to which the allocation could be added as it is, with the same devices and strip.
    pub fn free_until(
        &self,
        Prospect { need, access }: Prospect<'_>,
        allocation: &NodeAllocation,
        interval: Interval,
    ) -> Instant {
        let lane = access.shelving.as_ref().and_then(|shelving| {
            let strip = shelving.strips.iter().find(|strip| Some(strip.number) == allocation.strip)?;
            Some(shelving.lane(Some(strip), need))
        });
        let held = Interval { end: interval.end + allocation.cleanup, ..interval };
        let clash = self
            .timeline(&allocation.node)
            .first_clash(need, lane, &allocation.gpus, held)
            .map(|at| at - allocation.cleanup);
        let outages = access.outages.iter().filter_map(|outage| outage.during(interval).next()).map(|it| it.start);
        outages.chain(clash).fold(interval.end, Instant::min).max(interval.start)
    }

    /// Sorts the prospects that are under the share-based policy by their utility, highest first. Utility is a weighted
    /// sum of a node's size, its clock speed and how idle it is. The other prospects keep their positions.
    pub fn order_by_share(&self, prospects: &mut [Prospect<'_>], interval: Interval) {
        let places: Vec<_> = (0..prospects.len()).filter(|at| prospects[*at].access.by_share).collect();
        let needs = places.iter().map(|at| prospects[*at].need);
        let cpus = needs.clone().map(|need| need.capacity.cpus).sum::<u64>().max(1) as f64;
        let clock = needs.map(|need| need.clock).fold(1.0, f64::max);
        let utility = |need: &Need| {
            let own = need.capacity.cpus.max(1) as f64;
            let busy = self.timeline(&need.node).peak(interval) as f64;
            [own / cpus, need.clock / clock, 1.0 - busy / own].iter().zip(UTILITY_WEIGHTS).map(|(a, b)| a * b).sum()
        };
        let mut ranked: Vec<(f64, _)> =
            places.iter().map(|at| (utility(prospects[*at].need), prospects[*at])).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (at, (_, prospect)) in places.into_iter().zip(ranked) {
            prospects[at] = prospect;
        }
    }

    /// Moves to the front the prospects whose links suit their need best during the interval. It looks only until it has
    /// seen a few that fit, so that a large site is not searched whole. The others keep their order.
    pub fn order_by_links<'a, I: Iterator<Item = Prospect<'a>>>(
        &self,
        mut prospects: I,
        window: Window,
    ) -> impl Iterator<Item = Prospect<'a>> + use<'a, I> {
        let interval = Interval::starting(window.first(), window.length);
        let mut seen = Vec::new();
        let mut fitting = 0;
        while fitting < MAX_COMPARED_BY_LINKS
            && let Some(prospect) = prospects.next()
        {
            let timeline = self.timeline(&prospect.need.node);
            let has_room = !timeline.is_too_full(prospect.need, interval.start);
            let choice =
                has_room.then(|| prospect.need.best_cards(|card| timeline.is_card_free(card, interval))).flatten();
            fitting += usize::from(choice.is_some());
            seen.push((choice.map(|(_, cost)| cost), prospect));
        }
        // Those that do not fit now can be taken only at a later start, and stay where they are for that.
        let places: Vec<_> = (0..seen.len()).filter(|at| seen[*at].0.is_some()).collect();
        let mut ranked: Vec<_> = places.iter().map(|at| seen[*at]).collect();
        ranked.sort_by_key(|(cost, _)| *cost);
        places.into_iter().zip(ranked).for_each(|(at, entry)| seen[at] = entry);
        seen.into_iter().map(|(_, prospect)| prospect).chain(prospects)
    }

    /// Counts the allocations on the node at an instant. With an `activity`, it counts the leases of that activity
    /// instead.
    pub fn holders(&self, node: &NodeKey, at: Instant, activity: Option<&str>) -> usize {
        self.timeline(node).use_at(at, activity).0
    }

    pub fn is_card_free(&self, node: &NodeKey, card: &str, interval: Interval) -> bool {
        self.timeline(node).is_card_free(card, interval)
    }

    pub fn cpus_held(&self, node: &NodeKey, at: Instant) -> u64 {
        self.timeline(node).use_at(at, None).1
    }

    fn timeline(&self, node: &NodeKey) -> &Timeline {
        static IDLE: Timeline = Timeline::idle();
        self.timelines.get(node).map_or(&IDLE, |timeline| timeline)
    }

    fn fit(&self, Prospect { need, access }: Prospect<'_>, window: Window) -> Option<Fit> {
        if self.deadline.has_passed() {
            return None;
        }
        let timeline = self.timeline(&need.node);
        let Some(node) = self.clusters.node(&need.node) else { return access.fit(timeline, need, window) };
        let allowed = node.partitions_for(need, window.length).map(|partition| partition.limited(need.amounts));
        let allowed = allowed.max_by_key(|amounts| (amounts.cpus, amounts.memory))?;
        let mut fit = access.fit(timeline, need, window)?;
        if !need.exclusive {
            fit.amounts = allowed;
        }
        Some(fit)
    }
}
