//! Simulates a client who gets offers under a booking policy, and takes the one nearest to the wanted start.

use rustc_hash::FxHashMap;

use super::experiment::{Experiment, Request};
use crate::base::values::{Instant, Interval, Seconds};
use crate::planning::{Access, Flexibility, Placement, Prospect, Shelving, Strip, Window, WindowQuota, alternatives};

/// The shares of a node's CPUs that its strips get under the `vshsh` policy. They come from section 6.4 of Siddiqui and
/// Fahringer, *Grid Resource Management*.
const STRIPS: [f64; 3] = [0.5, 0.25, 0.25];

#[derive(Clone, Copy)]
pub enum Policy {
    /// Offers the wanted start, or the nearest on each side.
    Attentive,
    /// Each user may have as many CPUs in a day as the nodes have between them.
    Progressive,
    /// Takes the node with the greatest proportional-share utility.
    Share,
    /// Splits a node's CPUs into strips, and each strip's time into shelves.
    Vshsh { has_fixed_shelves: bool },
}

impl Policy {
    pub const ALL: [(&str, Self); 5] = [
        ("attentive", Self::Attentive),
        ("progressive", Self::Progressive),
        ("share", Self::Share),
        ("vshsh", Self::Vshsh { has_fixed_shelves: true }),
        ("vshsh, variable", Self::Vshsh { has_fixed_shelves: false }),
    ];
}

/// Places jobs under one policy, and keeps track of what each user has booked.
pub struct Negotiator {
    /// The conditions of access for a user who has booked nothing yet.
    fresh: Access,
    by_user: FxHashMap<i64, Access>,
}

impl Negotiator {
    pub fn new(policy: Policy, experiment: &Experiment<'_>) -> Self {
        let mut fresh = Access::default();
        let origin = Instant(0);
        match policy {
            Policy::Attentive => {}
            Policy::Progressive => {
                fresh.window_quota =
                    Some(WindowQuota::new(origin, Seconds::DAY, None, Some(experiment.nodes.iter().sum())))
            }
            Policy::Share => fresh.by_share = true,
            Policy::Vshsh { has_fixed_shelves } => {
                let shelf = has_fixed_shelves.then_some(experiment.shelf);
                let strips =
                    STRIPS.into_iter().zip(0..).map(|(share, number)| Strip { number, share, shelf, price: 1.0 });
                fresh.shelving =
                    Some(Shelving { origin, strips: strips.collect(), reserved: Vec::new(), borrowing: Some(1.0) });
            }
        }
        Self { fresh, by_user: FxHashMap::default() }
    }

    pub fn place(&mut self, &Request { job, calendar, needs, limits }: &Request<'_>) -> Option<Placement> {
        let access = self.by_user.entry(job.user).or_insert_with(|| self.fresh.clone());
        let place = |window: Window| {
            let mut prospects: Vec<_> = needs.iter().map(|need| Prospect { need, access }).collect();
            calendar.order_by_share(&mut prospects, Interval::starting(window.first(), window.length));
            calendar.place(prospects, 1, window)
        };
        let flex = Flexibility { start: Flexibility::MIDDLING, end: 0, cost: 0 };
        let offers = alternatives(job.wanted, limits, flex, place, |placement| placement).into_iter().map(|(_, it)| it);
        let nearest = offers.min_by_key(|offer| (offer.interval.start - job.wanted).0.abs())?;
        if let Some(window_quota) = &mut access.window_quota {
            window_quota.count(nearest.interval, job.cpus);
        }
        Some(nearest)
    }
}
