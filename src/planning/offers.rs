//! Which other times to offer, and how far an offer is from what was asked for.

use serde::{Deserialize, Serialize};

use super::{Direction, Placement, Window};
use crate::base::values::{Instant, Interval, Seconds};

/// The most shelves that are offered on each side of the time that was asked for.
const MAX_SHELVES: u8 = 3;

/// How an offer came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OfferKind {
    /// The offer starts at the time that was asked for.
    AsAsked,
    /// Nothing within the limits starts sooner.
    Earliest,
    /// The nearest start before the one that is wanted.
    LatestBefore,
    /// The nearest start after the one that is wanted.
    EarliestAfter,
    /// The offer costs less, on other nodes or with more notice.
    Cheaper,
    /// The job runs for longer on fewer CPUs.
    FewerCpus,
    /// The offer's nodes miss some clauses of the goal that are marked `flex`.
    NearMatch,
    /// The offer is on nodes that no other offer has.
    OtherNodes,
}

/// How readily a client gives way on the start, the end and the cost. Each is from 0, which is a hard limit, to 10.
#[derive(Clone, Copy, Debug)]
pub struct Flexibility {
    pub start: u8,
    pub end: u8,
    pub cost: u8,
}

impl Flexibility {
    /// The default flexibility for a term that is not a hard limit, such as the start.
    pub const MIDDLING: u8 = 5;

    /// What one term adds to an offer's distance: the `gap` in units of `scale`, divided by the flexibility.
    pub fn distance(gap: f64, scale: f64, flex: u8) -> f64 {
        gap.max(0.0) / (scale.max(1.0) * f64::from(flex.max(1)))
    }
}

/// Finds the offers of the attentive policy: the earliest start, and the wanted start or else the nearest on each side
/// of it. On nodes with shelves, the starts around the wanted one are justified (see [`Window::is_justified`]), and a
/// more flexible request is offered more shelves. `place` searches one window for a plan, and `first_of` gives the
/// plan's first placement.
pub fn alternatives<P>(
    wanted: Instant,
    limits: Window,
    flex: Flexibility,
    place: impl Fn(Window) -> Option<P>,
    first_of: impl Fn(&P) -> &Placement,
) -> Vec<(OfferKind, P)> {
    let start_of = |plan: &P| first_of(plan).interval.start;
    let mut found = Vec::new();
    if let Some(plan) = place(limits) {
        found.push((OfferKind::Earliest, plan));
    }
    let sides = [
        (OfferKind::EarliestAfter, Direction::Forward, flex.start.max(flex.end)),
        (OfferKind::LatestBefore, Direction::Backward, flex.start),
    ];
    for (kind, direction, shelves) in sides {
        // If even the earliest plan starts at or after the wanted time, no other plan can be nearer to that time.
        if found.first().is_none_or(|(_, earliest)| start_of(earliest) >= wanted) {
            break;
        }
        let mut window = Window { direction, is_justified: true, ..limits }.onward(wanted);
        for _ in 0..shelves.clamp(1, MAX_SHELVES) {
            let Some(plan) = place(window) else { break };
            let start = start_of(&plan);
            let shelf = first_of(&plan).shelf;
            if found.iter().all(|(_, other)| start_of(other) != start) {
                found.push((kind, plan));
            }
            let Some(Interval { start: bottom, end: top }) = shelf.filter(|_| start != wanted) else { break };
            window = window.onward(window.pick(top, bottom - Seconds(1)));
        }
    }
    found
        .into_iter()
        .map(|(kind, plan)| (if start_of(&plan) == wanted { OfferKind::AsAsked } else { kind }, plan))
        .collect()
}

/// How the speed of a malleable job, one that can run on fewer CPUs than it asks for, depends on its CPUs.
#[derive(Clone, Debug)]
pub enum Speedup {
    /// Amdahl's law, with this fraction of the work serial.
    Amdahl(f64),
    /// Measurements, each a number of CPUs and the speed on them, in ascending order of CPUs.
    Measured(Vec<(u64, f64)>),
}

impl Speedup {
    /// The speed on `cpus` CPUs. It is interpolated linearly between measurements, and is `None` outside their range.
    pub fn on(&self, cpus: u64) -> Option<f64> {
        match self {
            Self::Amdahl(serial) => Some(1.0 / (serial + (1.0 - serial) / cpus as f64)),
            Self::Measured(points) => {
                let below = points.iter().rfind(|it| it.0 <= cpus)?;
                let above = points.iter().find(|it| it.0 >= cpus)?;
                Some(below.1 + (above.1 - below.1) * (cpus - below.0) as f64 / (above.0 - below.0).max(1) as f64)
            }
        }
    }

    /// Some smaller numbers of CPUs, from the largest down, and the time that the job takes on each.
    pub fn narrower(&self, cpus: u64, length: Seconds) -> Vec<(u64, Seconds)> {
        let mut counts: Vec<_> = match self {
            Self::Amdahl(_) => (1..8).rev().map(|eighths| cpus * eighths / 8).chain([cpus / 16, cpus / 32]).collect(),
            Self::Measured(points) => points.iter().rev().map(|(count, _)| *count).collect(),
        };
        counts.retain(|count| (1..cpus).contains(count));
        counts.dedup();
        let longer = |count| Some(Seconds((length.0 as f64 * self.on(cpus)? / self.on(count)? - 1e-6).ceil() as i64));
        counts.into_iter().filter_map(|count| Some((count, longer(count)?))).take(16).collect()
    }
}
