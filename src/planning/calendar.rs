//! Every node's timeline, and the search across them. Searching never changes the calendar.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::timeline::Timeline;
use super::{Claim, Need};
use crate::values::{Instant, Interval, NodeKey, Seconds};

/// When a request may start, both ends included, and for how long it runs.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub earliest: Instant,
    pub latest: Instant,
    pub length: Seconds,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub interval: Interval,
    pub claims: Vec<Claim>,
}

#[derive(Clone, Default)]
pub struct Calendar {
    timelines: HashMap<NodeKey, Timeline>,
}

impl Calendar {
    pub fn add(&mut self, interval: Interval, claim: &Claim) {
        self.timelines.entry(claim.node.clone()).or_default().add(interval, claim);
    }

    /// Takes back a claim that was added.
    pub fn remove(&mut self, interval: Interval, claim: &Claim) {
        if let Some(timeline) = self.timelines.get_mut(&claim.node) {
            timeline.remove(interval, claim);
            if timeline.is_idle() {
                self.timelines.remove(&claim.node);
            }
        }
    }

    /// The earliest start at which `count` of the needs fit at once. Among those that fit then, the
    /// first are taken; and once enough fit at the window's start, no more are read.
    pub fn earliest(&self, needs: impl Iterator<Item = Need>, count: usize, window: Window) -> Option<Placement> {
        let mut start = window.earliest;
        let mut seen = Vec::new();
        // Those that fit at `start`, and for the others a bound below which they cannot start.
        let mut ready: Vec<(usize, Claim)> = Vec::new();
        let mut waiting = BinaryHeap::new();
        let consider =
            |need: &Need, rank: usize, start: Instant, ready: &mut Vec<_>, waiting: &mut BinaryHeap<_>| match self
                .first_fit(need, Window { earliest: start, ..window })
            {
                Some((at, claim)) if at == start => ready.push((rank, claim)),
                Some((at, _)) => waiting.push(Reverse((at, rank))),
                None => {}
            };
        for need in needs {
            consider(&need, seen.len(), start, &mut ready, &mut waiting);
            seen.push(need);
            if ready.len() == count {
                break;
            }
        }
        while ready.len() < count {
            // Before the bound of the last node that is lacking, there cannot be enough.
            let mut due: Vec<usize> = ready.drain(..).map(|(rank, _)| rank).collect();
            while due.len() < count || waiting.peek().is_some_and(|Reverse((at, _))| *at == start) {
                let Reverse((at, rank)) = waiting.pop()?;
                start = at;
                due.push(rank);
            }
            due.sort_unstable();
            for rank in due {
                if ready.len() < count {
                    consider(&seen[rank], rank, start, &mut ready, &mut waiting);
                }
            }
        }
        let claims = ready.into_iter().map(|(_, claim)| claim).collect();
        Some(Placement { interval: Interval::starting(start, window.length), claims })
    }

    /// The earliest start at which `choose` finds a set that will do among the needs that fit then, given by position.
    pub fn earliest_set(
        &self,
        needs: &[Need],
        window: Window,
        choose: impl Fn(&[usize]) -> Option<Vec<usize>>,
    ) -> Option<Placement> {
        let mut fits: Vec<_> = needs.iter().map(|need| self.first_fit(need, window)).collect();
        let mut start = window.earliest;
        loop {
            let ready: Vec<_> =
                (0..needs.len()).filter(|at| fits[*at].as_ref().is_some_and(|(from, _)| *from == start)).collect();
            if let Some(chosen) = choose(&ready) {
                let claims = chosen.into_iter().filter_map(|at| fits[at].take()).map(|(_, claim)| claim).collect();
                return Some(Placement { interval: Interval::starting(start, window.length), claims });
            }
            // The set can only become possible when a further node comes free.
            start = fits.iter().flatten().map(|(from, _)| *from).filter(|from| *from > start).min()?;
            ready
                .into_iter()
                .for_each(|at| fits[at] = self.first_fit(&needs[at], Window { earliest: start, ..window }));
        }
    }

    fn first_fit(&self, need: &Need, window: Window) -> Option<(Instant, Claim)> {
        let idle = Timeline::default();
        let timeline = self.timelines.get(&need.node).unwrap_or(&idle);
        let (start, gpus) =
            timeline.earliest(need, window.earliest, window.latest, window.length).filter(|_| need.could_fit())?;
        Some((start, Claim { node: need.node.clone(), amounts: need.amounts, gpus, exclusive: need.exclusive }))
    }
}
