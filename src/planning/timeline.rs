//! One node's use over time, as a step function.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use super::{Amounts, Claim, Need};
use crate::values::{Instant, Interval, Seconds};

#[derive(Clone, Default, PartialEq)]
struct Use {
    amounts: Amounts,
    /// Sorted.
    gpus: Vec<Arc<str>>,
    claims: u32,
    exclusive_claims: u32,
}

impl Use {
    fn admits(&self, need: &Need) -> bool {
        self.exclusive_claims == 0 && !(need.exclusive && self.claims > 0) && need.fits_beside(self.amounts)
    }
}

/// Each step holds from its instant until the next. The node is idle before the first, and the
/// last step is always idle.
#[derive(Clone, Default)]
pub struct Timeline(BTreeMap<Instant, Use>);

impl Timeline {
    pub fn is_idle(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, interval: Interval, claim: &Claim) {
        self.change(interval, |used| {
            used.amounts.cpus += claim.amounts.cpus;
            used.amounts.memory += claim.amounts.memory;
            used.gpus.extend(claim.gpus.iter().cloned());
            used.gpus.sort_unstable();
            used.claims += 1;
            used.exclusive_claims += u32::from(claim.exclusive);
        });
    }

    /// Takes back a claim that was added.
    pub fn remove(&mut self, interval: Interval, claim: &Claim) {
        self.change(interval, |used| {
            used.amounts.cpus -= claim.amounts.cpus;
            used.amounts.memory -= claim.amounts.memory;
            used.gpus.retain(|gpu| !claim.gpus.contains(gpu));
            used.claims -= 1;
            used.exclusive_claims -= u32::from(claim.exclusive);
        });
    }

    /// The first start from `start` to `latest` at which `need` fits for `length`, and the GPUs it would get.
    pub fn earliest(
        &self,
        need: &Need,
        mut start: Instant,
        latest: Instant,
        length: Seconds,
    ) -> Option<(Instant, Vec<Arc<str>>)> {
        while start <= latest {
            let steps = self.steps(Interval::starting(start, length));
            // No start before the end of the last step that is too full can work.
            let blocked = steps.clone().rev().find(|(_, used)| !used.admits(need));
            let is_free = |gpu: &str| {
                steps.clone().all(|(_, used)| used.gpus.binary_search_by(|held| (**held).cmp(gpu)).is_err())
            };
            let skip_past = match blocked {
                Some((at, _)) => *at,
                None => match need.choose_gpus(is_free) {
                    Some(gpus) => return Some((start, gpus)),
                    None => start,
                },
            };
            start = *self.0.range((Excluded(skip_past), Unbounded)).next()?.0;
        }
        None
    }

    /// The steps that overlap `interval`.
    fn steps(&self, interval: Interval) -> impl DoubleEndedIterator<Item = (&Instant, &Use)> + Clone {
        let first = self.0.range(..=interval.start).next_back().map_or(interval.start, |(at, _)| *at);
        self.0.range(first..interval.end)
    }

    fn use_before(&self, instant: Instant) -> Use {
        self.0.range(..instant).next_back().map(|(_, used)| used.clone()).unwrap_or_default()
    }

    fn change(&mut self, interval: Interval, change: impl Fn(&mut Use)) {
        for edge in [interval.start, interval.end] {
            let carried = self.use_before(edge);
            self.0.entry(edge).or_insert(carried);
        }
        self.0.range_mut(interval.start..interval.end).for_each(|(_, used)| change(used));
        for edge in [interval.start, interval.end] {
            if self.0.get(&edge) == Some(&self.use_before(edge)) {
                self.0.remove(&edge);
            }
        }
    }
}
