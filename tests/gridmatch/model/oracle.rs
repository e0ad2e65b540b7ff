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
const WEEK: i64 = 7 * 24;

/// Some cards that a user holds, or has held, from one whole hour to another.
#[derive(Clone, Copy, Debug)]
pub struct CardUse {
    start: i64,
    end: i64,
    cards: usize,
    weight: f64,
}

fn hour_of(time: Timestamp) -> i64 {
    time.as_second() / 3_600
}

impl CardUse {
    /// The part of an allocation that lies in a period.
    pub fn of(allocation: &Allocation, from: Timestamp, until: Timestamp) -> Option<Self> {
        let start = hour_of(allocation.start.max(from));
        let end = hour_of(allocation.end.min(until));
        let cards = allocation.gpus.len();
        (start < end).then(|| Self { start, end, cards, weight: cards as f64 * weight_on(&allocation.node) })
    }
}

fn weight_on(node: &str) -> f64 {
    if node == "c" { 0.5 } else { 1.0 }
}

/// Whether one user's cards keep to the limits. The most is always reached at the start or the end of a use.
pub fn keeps_to_limits(uses: &[CardUse]) -> bool {
    let cards_at = |hour| uses.iter().filter(|it| (it.start..it.end).contains(&hour)).map(|it| it.cards).sum::<usize>();
    let week_from = |hour: i64| {
        uses.iter().map(|it| it.weight * (it.end.min(hour + WEEK) - it.start.max(hour)).max(0) as f64).sum::<f64>()
    };
    let is_within = |it: &CardUse| {
        cards_at(it.start) <= MAX_GPUS && week_from(it.start).max(week_from(it.end - WEEK)) <= MAX_WEEKLY_HOURS
    };
    uses.iter().all(is_within)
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
        let during =
            |hour| held.iter().filter(move |it| it.node == name && (it.start..it.end).contains(&(start + hours(hour))));
        let taken: BTreeSet<_> = (0..self.hours).flat_map(during).flat_map(|it| &it.gpus).collect();
        let has_cpus = (0..self.hours).all(|hour| during(hour).map(|it| it.cpus).sum::<u64>() + self.cpus <= cpus);
        ["Gpu", model].contains(&self.model) && has_cpus && taken.len() + self.gpus <= gpus
    }

    /// Whether it could start then, on the nodes whose cards weigh least.
    pub fn fits(&self, Situation { now, held, own }: &Situation, start: Timestamp) -> bool {
        let free = NODES.into_iter().rev().filter(|node| self.has_room(held, *node, start));
        let weights: Vec<_> = free.take(self.nodes).map(|node| weight_on(node.0) * self.gpus as f64).collect();
        let new = CardUse {
            start: hour_of(start),
            end: hour_of(start) + self.hours,
            cards: self.gpus * self.nodes,
            weight: weights.iter().sum(),
        };
        let is_allowed =
            |own: &Vec<_>| start <= *now + hours(HOURS_AHEAD) && keeps_to_limits(&[own, &[new][..]].concat());
        weights.len() == self.nodes && own.as_ref().is_none_or(is_allowed)
    }

    pub fn earliest(&self, situation: &Situation) -> Option<Timestamp> {
        (0..500).map(|hour| self.after + hours(hour)).find(|start| self.fits(situation, *start))
    }
}
