//! One node's use over time, as a step function.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::{Arc, OnceLock};

use super::outline::{Holding, Outline};
use super::{Amounts, Direction, Lease, Need, NodeAllocation, Window};
use crate::base::values::{Instant, Interval, Seconds};

pub const MAX_STRIPS: usize = 8;

/// The CPUs of a node that one booking may draw on.
#[derive(Clone, Copy)]
pub struct Lane {
    /// The strip that the booking is in, or `None` if it spans all the strips that are open to its client.
    pub strip: Option<u8>,
    /// How many CPUs the lane has.
    pub cpus: u64,
    /// A bit for each strip that is kept for other classes of client.
    pub reserved: u8,
    /// How many of the node's CPUs are outside the reserved strips.
    pub open: u64,
}

/// What is held of a node during one step of its timeline.
#[derive(Clone, Default, PartialEq)]
struct Use {
    amounts: Amounts,
    /// The devices that are held, sorted.
    gpus: Vec<Arc<str>>,
    /// The leases that are held, sorted.
    leases: Vec<Lease>,
    /// The CPUs that are held in each strip.
    strips: [u32; MAX_STRIPS],
    allocations: u32,
    exclusive_allocations: u32,
}

impl Use {
    /// Whether the need fits beside this use. GPUs are checked separately, since they must be free for a whole
    /// interval.
    fn admits(&self, need: &Need, lane: Option<Lane>) -> bool {
        let has_seat = |(wanted, seats): &(Lease, usize)| {
            let mut holders = self.leases.iter().filter(|held| held.activity == wanted.activity);
            holders.clone().count() < *seats && !holders.any(|held| held.exclusive || wanted.exclusive)
        };
        self.exclusive_allocations == 0
            && !(need.exclusive && self.allocations > 0)
            && need.fits_beside(self.amounts)
            && lane.is_none_or(|lane| self.has_room_in(lane, need.amounts.cpus))
            && need.leases.iter().all(has_seat)
    }

    fn has_room_in(&self, lane: Lane, cpus: u64) -> bool {
        let used = |strip: u8| u64::from(self.strips[usize::from(strip)]);
        let others: u64 = (0..MAX_STRIPS as u8).filter(|strip| lane.reserved >> strip & 1 == 1).map(used).sum();
        lane.strip.map_or(0, used) + cpus <= lane.cpus && self.amounts.cpus - others + cpus <= lane.open
    }

    fn has_gpu(&self, name: &str) -> bool {
        self.gpus.binary_search_by(|held| (**held).cmp(name)).is_ok()
    }
}

/// Takes one of each of `items` out of a sorted list.
fn take_out<T: Ord>(list: &mut Vec<T>, items: &[T]) {
    for item in items {
        if let Ok(at) = list.binary_search(item) {
            list.remove(at);
        }
    }
}

/// A node's use over time. Each step holds from its instant until the next. The node is idle before the first step, and
/// the last step is always idle.
#[derive(Clone, Default)]
pub struct Timeline {
    steps: BTreeMap<Instant, Use>,
    /// The steps in outline. It is made when a search first needs it, and dropped when they change.
    outline: OnceLock<Outline>,
}

impl Timeline {
    pub const fn idle() -> Self {
        Self { steps: BTreeMap::new(), outline: OnceLock::new() }
    }

    pub fn is_idle(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn add(&mut self, interval: Interval, allocation: &NodeAllocation) {
        self.change(Interval { end: interval.end + allocation.cleanup, ..interval }, |used| {
            used.amounts.cpus += allocation.amounts.cpus;
            used.amounts.memory += allocation.amounts.memory;
            used.gpus.extend(allocation.gpus.iter().cloned());
            used.gpus.sort_unstable();
            used.leases.extend(allocation.leases.iter().cloned());
            used.leases.sort_unstable();
            if let Some(strip) = allocation.strip {
                used.strips[usize::from(strip)] += allocation.amounts.cpus as u32;
            }
            used.allocations += 1;
            used.exclusive_allocations += u32::from(allocation.exclusive);
        });
    }

    /// Takes back an allocation that was added with the same interval.
    pub fn remove(&mut self, interval: Interval, allocation: &NodeAllocation) {
        self.change(Interval { end: interval.end + allocation.cleanup, ..interval }, |used| {
            used.amounts.cpus -= allocation.amounts.cpus;
            used.amounts.memory -= allocation.amounts.memory;
            take_out(&mut used.gpus, &allocation.gpus);
            take_out(&mut used.leases, &allocation.leases);
            if let Some(strip) = allocation.strip {
                used.strips[usize::from(strip)] -= allocation.amounts.cpus as u32;
            }
            used.allocations -= 1;
            used.exclusive_allocations -= u32::from(allocation.exclusive);
        });
    }

    /// The first start in the window at which `need` fits, and the GPUs that it would get.
    pub fn seek(&self, need: &Need, lane: Option<Lane>, window: Window) -> Option<(Instant, Vec<Arc<str>>)> {
        if !need.fits_beside(Amounts::default()) {
            return None;
        }
        let mut start = window.first();
        while window.allows(start) {
            let interval = Interval::starting(start, window.length);
            let steps = self.steps_during(interval);
            // The search finds the last step, in its own direction, that is too full. It then skips every start that
            // would overlap that step.
            let mut full = steps.clone().filter(|(_, used)| !used.admits(need, lane)).map(|(at, _)| *at);
            let blocked = if window.direction == Direction::Forward { full.next_back() } else { full.next() };
            if blocked.is_none()
                && let Some(gpus) = need.choose_gpus(|gpu| steps.clone().all(|(_, used)| !used.has_gpu(gpu)))
            {
                return Some((start, gpus));
            }
            start = match window.direction {
                Direction::Forward => *self.steps.range((Excluded(blocked.unwrap_or(start)), Unbounded)).next()?.0,
                Direction::Backward => blocked.or(steps.clone().next_back().map(|(at, _)| *at))? - window.length,
            };
        }
        None
    }

    /// Returns a start that the search of the window comes to no later than to the first at which the need fits.
    pub fn first_possible(&self, need: &Need, window: Window) -> Instant {
        let first = window.first();
        match window.direction {
            _ if self.is_idle() => first,
            Direction::Forward => self.outline().earliest_possible(need, first, window.length),
            Direction::Backward if self.is_too_full(need, first) => first - Seconds(1),
            Direction::Backward => first,
        }
    }

    fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| {
            let mut outline = Outline::default();
            for (start, used) in &self.steps {
                let holding = match (used.allocations, used.exclusive_allocations) {
                    (0, _) => Holding::Nothing,
                    (_, 0) => Holding::Shared,
                    _ => Holding::Exclusive,
                };
                outline.push(*start, used.amounts, &used.gpus, holding);
            }
            outline
        })
    }

    /// Whether the use at this instant alone rules out a start. It is a quick test, and `false` does not mean that the
    /// need fits.
    pub fn is_too_full(&self, need: &Need, at: Instant) -> bool {
        self.steps.range(..=at).next_back().is_some_and(|(_, used)| !used.admits(need, None))
    }

    /// The first instant of `interval` at which `need` does not fit on these very GPUs.
    pub fn first_clash(
        &self,
        need: &Need,
        lane: Option<Lane>,
        gpus: &[Arc<str>],
        interval: Interval,
    ) -> Option<Instant> {
        let clashes = |used: &Use| !used.admits(need, lane) || gpus.iter().any(|gpu| used.has_gpu(gpu));
        self.steps_during(interval).find(|(_, used)| clashes(used)).map(|(at, _)| interval.start.max(*at))
    }

    /// The nearest instant in `direction`, `from` included, at which the use changes.
    pub fn edge_from(&self, from: Instant, direction: Direction) -> Option<Instant> {
        match direction {
            Direction::Forward => self.steps.range(from..).next(),
            Direction::Backward => self.steps.range(..=from).next_back(),
        }
        .map(|(at, _)| *at)
    }

    /// The GPUs that `need` would get among those that are free for the interval, and that nobody is using at present.
    pub fn idle_gpus(&self, need: &Need, interval: Interval) -> Option<Vec<Arc<str>>> {
        let is_in_use = |card: &str| need.in_use.iter().any(|used| **used == *card);
        need.choose_gpus(|card| !is_in_use(card) && self.is_card_free(card, interval))
    }

    pub fn is_card_free(&self, card: &str, interval: Interval) -> bool {
        self.steps_during(interval).all(|(_, used)| !used.has_gpu(card))
    }

    pub fn is_strip_idle(&self, strip: u8, at: Instant) -> bool {
        self.steps_during(Interval::starting(at, Seconds(1))).all(|(_, used)| used.strips[usize::from(strip)] == 0)
    }

    /// Returns the number of allocations at an instant, and the CPUs that they hold. With an `activity`, the first
    /// number counts the leases of that activity instead.
    pub fn use_at(&self, at: Instant, activity: Option<&str>) -> (usize, u64) {
        self.steps.range(..=at).next_back().map_or((0, 0), |(_, used)| {
            let leases = |name: &str| used.leases.iter().filter(|lease| *lease.activity == *name).count();
            (activity.map_or(used.allocations as usize, leases), used.amounts.cpus)
        })
    }

    /// The most CPUs that are held at one time.
    pub fn peak(&self, interval: Interval) -> u64 {
        self.steps_during(interval).map(|(_, used)| used.amounts.cpus).max().unwrap_or(0)
    }

    /// The steps that overlap `interval`.
    fn steps_during(&self, interval: Interval) -> impl DoubleEndedIterator<Item = (&Instant, &Use)> + Clone {
        let first = self.steps.range(..=interval.start).next_back().map_or(interval.start, |(at, _)| *at);
        self.steps.range(first..interval.end)
    }

    fn use_before(&self, instant: Instant) -> Use {
        self.steps.range(..instant).next_back().map(|(_, used)| used.clone()).unwrap_or_default()
    }

    /// Applies `change` to the use throughout `interval`. It splits steps at both ends, and merges those that end up
    /// equal.
    fn change(&mut self, interval: Interval, change: impl Fn(&mut Use)) {
        self.outline.take();
        for edge in [interval.start, interval.end] {
            let carried = self.use_before(edge);
            self.steps.entry(edge).or_insert(carried);
        }
        self.steps.range_mut(interval.start..interval.end).for_each(|(_, used)| change(used));
        for edge in [interval.start, interval.end] {
            if self.steps.get(&edge) == Some(&self.use_before(edge)) {
                self.steps.remove(&edge);
            }
        }
    }
}
