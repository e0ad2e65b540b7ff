//! Chooses the bookings that have to give way to one that an admin books over them.

use std::cmp::Reverse;
use std::sync::Arc;

use super::job::Job;
use super::placement::Choice;
use super::planner::{Plan, Planner};
use crate::base::values::Interval;
use crate::planning::Placement;
use crate::planning::booking::BookingRecord;

impl Planner<'_> {
    /// Plans the job at its wanted start as if other people had booked nothing, and returns the plan with the bookings
    /// that are in its way. None of those could stay as well. Running bookings are spared first, and then the oldest.
    pub fn over_others(&self, job: &Job) -> Option<(Plan, Vec<Arc<BookingRecord>>)> {
        let limits = job.firm_limits();
        let ledger = self.scheduler.ledger;
        let now = self.scheduler.now;
        let cleanup = self.accesses.iter().map(|access| access.cleanup).max().unwrap_or_default();
        let period = Interval::starting(job.wanted_start(), job.length());
        let period = Interval { end: period.end + cleanup, ..period };

        let nodes = job.tasks.iter().flat_map(|task| &task.candidates.members);
        let on_nodes = nodes.flat_map(|member| ledger.on_node(&member.key));
        let could_give_way = |other: &&Arc<BookingRecord>| {
            let held = Interval { end: other.done_at(), ..other.span() };
            other.customer.name != job.customer.name && other.state(now).is_standing() && held.overlaps(period)
        };
        let mut others: Vec<_> = on_nodes.filter(could_give_way).cloned().collect();
        others.sort_by_cached_key(|it| {
            let booked_at = it.history.first().map(|entry| entry.at);
            (Reverse(it.is_booked(now)), it.span().start > now, booked_at, it.id.clone())
        });
        others.dedup_by(|a, b| a.id == b.id);

        let mut calendar = ledger.calendar().clone();
        others.iter().for_each(|other| other.remove_from(&mut calendar));
        let mut placements = self.place_in(&calendar, &job.tasks, limits, Choice::Best)?;
        let mut displaced = Vec::new();
        for other in others {
            other.add_to(&mut calendar);
            if !shares_a_node(&other, &placements) {
                continue;
            }
            match self.place_in(&calendar, &job.tasks, limits, Choice::Best) {
                Some(beside) => placements = beside,
                None => {
                    other.remove_from(&mut calendar);
                    displaced.push(other);
                }
            }
        }
        Some((Plan { placements, swapped: Vec::new() }, displaced))
    }
}

fn shares_a_node(booking: &BookingRecord, placements: &[Placement]) -> bool {
    let mut taken = placements.iter().flat_map(|placement| &placement.allocations);
    taken.any(|ours| booking.holdings().any(|(_, theirs)| theirs.node == ours.node))
}
