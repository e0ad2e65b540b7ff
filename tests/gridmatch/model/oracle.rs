//! When a request could start, found by trying each hour on each node.

use std::collections::BTreeSet;

use gridmatch::*;
use jiff::Timestamp;

use super::hours;
use crate::fixture::booking;

pub const SITE: &str = "concept a : Node { cpus = 8, 4 concept A100 }\n concept b : Node { cpus = 8, 2 concept A100 }\n concept c : Node { cpus = 12, 2 concept T4 }";
/// Each node's CPUs, GPUs and their model.
pub const NODES: [(&str, u64, usize, &str); 3] = [("a", 8, 4, "A100"), ("b", 8, 2, "A100"), ("c", 12, 2, "T4")];

/// The limits as the operator writes them. The constants below say the same.
pub const LIMITS: &str = "[quota.user]\ngpus = 4\nweekly_gpu_hours = 120\nahead = '8d'\n\
    [[cards]]\ngoal = 'gpu: T4'\nweight = 0.5\ngpu_hour = 1";
const MAX_GPUS: usize = 4;
const MAX_WEEKLY_HOURS: f64 = 120.0;
pub const HOURS_AHEAD: i64 = 8 * 24;

/// Some cards that a user holds, or has held.
#[derive(Clone, Copy, Debug)]
pub struct CardUse {
    start: Timestamp,
    end: Timestamp,
    cards: usize,
    weight: f64,
}

impl CardUse {
    /// The part of an allocation that lies in a period.
    pub fn of(allocation: &Allocation, from: Timestamp, until: Timestamp) -> Option<Self> {
        let start = allocation.start.max(from);
        let end = allocation.end.min(until);
        let cards = allocation.gpus.len();
        (start < end).then(|| Self { start, end, cards, weight: cards as f64 * weight_on(&allocation.node) })
    }

    fn weighted_hours_within(&self, from: Timestamp, until: Timestamp) -> f64 {
        let seconds = self.end.min(until).duration_since(self.start.max(from)).as_secs().max(0);
        self.weight * seconds as f64 / 3_600.0
    }
}

fn weight_on(node: &str) -> f64 {
    if node == "c" { 0.5 } else { 1.0 }
}

/// Whether one user's cards keep to the limits. The most is always reached at the start or the end of a use.
pub fn keeps_to_limits(uses: &[CardUse]) -> bool {
    let week = hours(7 * 24);
    let cards_at = |time| uses.iter().filter(|it| (it.start..it.end).contains(&time)).map(|it| it.cards).sum::<usize>();
    let week_from = |time| uses.iter().map(|it| it.weighted_hours_within(time, time + week)).sum::<f64>();
    let most_hours = |it: &CardUse| week_from(it.start).max(week_from(it.end - week));
    uses.iter().all(|it| cards_at(it.start) <= MAX_GPUS && most_hours(it) <= MAX_WEEKLY_HOURS + 1e-6)
}

/// What a request is placed among.
pub struct Situation {
    pub now: Timestamp,
    pub held: Vec<Allocation>,
    /// The cards of the user who asks, if there are limits.
    pub own: Option<Vec<CardUse>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Wanted {
    pub model: &'static str,
    pub cpus: u64,
    pub gpus: usize,
    pub nodes: usize,
    pub hours: i64,
    pub after: Timestamp,
}

impl Wanted {
    pub fn request(&self, adjust: impl FnOnce(&mut BookingRequest)) -> BookingRequest {
        booking(&format!("{} gpu: {}", self.gpus, self.model), &format!("{}h", self.hours), |it| {
            it.cpus = Some(self.cpus);
            it.nodes = Some(self.nodes);
            it.after = Some(self.after.to_string());
            adjust(it);
        })
    }

    fn has_room(
        &self,
        held: &[Allocation],
        (name, cpus, gpus, model): (&str, u64, usize, &str),
        start: Timestamp,
    ) -> bool {
        let end = start + hours(self.hours);
        let during: Vec<_> = held.iter().filter(|it| it.node == name && it.start < end && start < it.end).collect();
        let taken: BTreeSet<_> = during.iter().flat_map(|it| &it.gpus).collect();
        let cpus_at =
            |time| during.iter().filter(|it| (it.start..it.end).contains(&time)).map(|it| it.cpus).sum::<u64>();
        let has_cpus = during.iter().all(|it| cpus_at(it.start.max(start)) + self.cpus <= cpus);
        ["Gpu", model].contains(&self.model) && has_cpus && taken.len() + self.gpus <= gpus
    }

    /// Whether it could start then, on the nodes whose cards weigh least.
    pub fn fits(&self, situation: &Situation, start: Timestamp) -> bool {
        self.fits_weighed(situation, start, |weights| weights.iter().sum())
    }

    fn fits_weighed(
        &self,
        Situation { now, held, own }: &Situation,
        start: Timestamp,
        weigh: fn(&[f64]) -> f64,
    ) -> bool {
        let free = NODES.into_iter().rev().filter(|node| self.has_room(held, *node, start));
        let weights: Vec<_> = free.take(self.nodes).map(|node| weight_on(node.0) * self.gpus as f64).collect();
        let new =
            CardUse { start, end: start + hours(self.hours), cards: self.gpus * self.nodes, weight: weigh(&weights) };
        let is_allowed =
            |own: &Vec<_>| start <= *now + hours(HOURS_AHEAD) && keeps_to_limits(&[own, &[new][..]].concat());
        weights.len() == self.nodes && own.as_ref().is_none_or(is_allowed)
    }

    /// The first whole hour at which it fits, if each node counts as much as the heaviest, as it does in a search. A
    /// weekly limit can let it start between two such hours.
    pub fn earliest(&self, situation: &Situation) -> Option<Timestamp> {
        let as_heaviest = |weights: &[f64]| weights.iter().copied().fold(0.0, f64::max) * weights.len() as f64;
        (0..500).map(|hour| self.after + hours(hour)).find(|start| self.fits_weighed(situation, *start, as_heaviest))
    }
}
