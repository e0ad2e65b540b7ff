//! Replays a workload through the planner, once under each policy, and scores the outcome.
//!
//! "The book" in this module is Siddiqui and Fahringer, *Grid Resource Management* (Springer, 2010).

mod experiment;
mod fits;
mod policies;
mod score;
mod workload;

use std::collections::BTreeMap;

use self::experiment::Request;
use self::fits::{Fit, Shelves};
use self::policies::{Negotiator, Policy};
use super::calendar::{Calendar, Placement};
use super::window::Window;
use super::{Amounts, Need};
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, NodeKey};

pub use self::experiment::Experiment;
pub use self::score::Score;
pub use self::workload::{BOOK_NODES, nodes_for, random_jobs};

impl Experiment<'_> {
    pub fn scores(&self) -> Result<Vec<Score>> {
        let policies = Policy::ALL.map(|(name, policy)| {
            let mut negotiator = Negotiator::new(policy, self);
            self.replay(name, |request| negotiator.place(request))
        });
        let fits = Fit::ALL.map(|(name, fit)| {
            let mut shelves = Shelves::new(fit, self.shelf);
            self.replay(name, |request| shelves.place(request))
        });
        policies.into_iter().chain(fits).collect()
    }

    /// Places each job with `place`, and scores the result. A job books the time that it asked for, and gives back the
    /// rest when it ends.
    fn replay(&self, name: &str, mut place: impl FnMut(&Request<'_>) -> Option<Placement>) -> Result<Score> {
        let idle = |(number, cpus): (usize, &u64)| {
            let node = NodeKey { name: number.to_string().into(), site: None };
            Need::of(node, Amounts { cpus: *cpus, memory: 0 }, Amounts::default())
        };
        let mut calendar = Calendar::default();
        let mut needs = Vec::from_iter(self.nodes.iter().enumerate().map(idle));
        // These are the placements in the calendar, keyed by the job's actual end and its number.
        let mut booked = BTreeMap::<(Instant, usize), Placement>::new();
        let mut starts = Vec::new();
        for (number, job) in self.jobs.iter().enumerate() {
            if let Some(error) = (self.interruption)() {
                return Err(error);
            }
            while let Some(entry) = booked.first_entry()
                && entry.key().0 <= job.submitted
            {
                let ended = entry.remove();
                calendar.remove(ended.interval, &ended.allocations[0]);
            }
            needs.iter_mut().for_each(|need| need.amounts.cpus = job.cpus);
            let limits =
                Window::new(job.submitted.max(job.wanted - self.patience), job.wanted + self.patience, job.booked);
            let placement = place(&Request { job, calendar: &calendar, needs: &needs, limits });
            starts.push(placement.as_ref().map(|placement| placement.interval.start));
            if let Some(placement) = placement {
                calendar.add(placement.interval, &placement.allocations[0]);
                booked.insert((placement.interval.start + job.used, number), placement);
            }
        }
        Ok(Score::of(name, self, &starts))
    }
}
