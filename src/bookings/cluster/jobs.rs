//! Follows the jobs that run in bookings' reservations. They count as a claim, and end with their bookings.

use std::collections::BTreeMap;

use super::nodes::ClusterNodes;
use crate::api::enforcement::ClusterJob;
use crate::base::diagnostic::{Code, Result};
use crate::bookings::draft::Draft;
use crate::planning::booking::{BookingRecord, BookingState, Change, Stage};

/// How many of a booking's jobs are recorded. A job array can have thousands.
const MAX_RECORDED_JOBS: usize = 5;

/// The id of the booking that a reservation is for.
pub fn booking_of(reservation: &str) -> &str {
    reservation.split_once('-').map_or(reservation, |(id, _)| id)
}

impl Draft {
    /// Records the jobs that were submitted by hand in each booking. Returns the ids of those that are to be cancelled.
    pub(super) fn follow_jobs(&mut self, nodes: &ClusterNodes<'_>, jobs: &[ClusterJob]) -> Result<Vec<String>> {
        let mut by_booking = BTreeMap::<String, Vec<&ClusterJob>>::new();
        let is_here = |booking: &BookingRecord| booking.holdings().any(|(_, it)| nodes.with_key(&it.node).is_some());
        for booking in self.ledger.standing().filter(|it| !it.usage.jobs.is_empty() && is_here(it)) {
            by_booking.insert(booking.id.clone(), Vec::new());
        }
        for (reservation, job) in jobs.iter().filter_map(|job| Some((job.reservation.as_deref()?, job))) {
            by_booking.entry(booking_of(reservation).to_owned()).or_default().push(job);
        }
        let mut to_cancel = Vec::new();
        for (id, jobs) in by_booking {
            match self.find(&id) {
                Err(error) if error.code() == Code::NotFound => {}
                Err(error) => return Err(error),
                Ok(booking) if booking.state(self.now).is_standing() => self.record_jobs(booking, &jobs)?,
                Ok(booking) => to_cancel.extend(self.end_jobs(booking, &jobs)),
            }
        }
        Ok(to_cancel)
    }

    fn record_jobs(&mut self, mut booking: BookingRecord, jobs: &[&ClusterJob]) -> Result<()> {
        let ids = first_ids(jobs.iter().filter(|job| !job.is_step));
        if ids != booking.usage.jobs {
            booking.usage.jobs = ids;
            self.save(&booking);
        }
        match jobs.iter().find(|job| job.times.is_some()) {
            Some(job) => self.claim_by_use(&booking.id, format!("the job {} runs in it", job.id)),
            None => Ok(()),
        }
    }

    /// Returns the ids of the jobs that end with a booking which is over. A run's own steps are left to its agent.
    fn end_jobs(&mut self, mut booking: BookingRecord, jobs: &[&ClusterJob]) -> Vec<String> {
        // A job can start between the agent's last look and the owner's giving the booking back. Nobody was asked
        // about it, so it is left to finish.
        let was_given_back = matches!(booking.stage, Stage::Closed { state, .. } if state != BookingState::Terminated);
        let spares_jobs = was_given_back && !booking.usage.may_end_jobs;
        let others = jobs.iter().filter(|job| !(job.is_step && booking.run.is_some()));
        let (spared, ended): (Vec<_>, Vec<_>) =
            others.partition(|job| spares_jobs && !job.is_step && job.times.is_some());
        if !spared.is_empty() && booking.usage.jobs.is_empty() {
            booking.usage.jobs = first_ids(spared.into_iter());
            let note =
                format!("jobs that had just started in it are left to finish: {}", booking.usage.jobs.join(", "));
            self.tell(booking, Change::Flagged, Some(note));
        }
        ended.into_iter().map(|job| job.id.clone()).collect()
    }
}

fn first_ids<'a>(jobs: impl Iterator<Item = &'a &'a ClusterJob>) -> Vec<String> {
    jobs.take(MAX_RECORDED_JOBS).map(|job| job.id.clone()).collect()
}
