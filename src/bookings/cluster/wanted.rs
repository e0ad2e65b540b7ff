//! The reservations that a batch system should have, for bookings and for maintenance.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::nodes::ClusterNodes;
use crate::api::enforcement::{MaintenanceReservation, Reservation};
use crate::base::values::{Instant, Interval, Seconds};
use crate::bookings::draft::Draft;
use crate::config::Overrun;
use crate::planning::booking::BookingRecord;

/// How far ahead the occurrences of a repeating maintenance window are reserved. The next one always is.
const MAINTENANCE_HORIZON: Seconds = Seconds(56 * Seconds::DAY.0);

impl ClusterNodes<'_> {
    /// A reservation for each leg of a booking that is not over and has nodes in this cluster, in order of start.
    pub fn reservations(&self, draft: &Draft) -> Vec<Reservation> {
        let booked = draft.ledger.standing().filter(|it| it.is_booked(draft.now));
        let legs = booked.flat_map(|booking| (0..booking.legs.len()).map(move |leg| (booking, leg)));
        let mut reservations: Vec<_> =
            legs.filter_map(|(booking, leg)| self.reservation(draft, booking, leg)).collect();
        reservations.sort_by(|a, b| (a.start, &a.name).cmp(&(b.start, &b.name)));
        reservations
    }

    pub fn reservation(&self, draft: &Draft, booking: &BookingRecord, at: usize) -> Option<Reservation> {
        let leg = booking.legs.get(at).filter(|leg| leg.interval.end > draft.now)?;
        let cores = leg.allocations.iter().filter_map(|allocation| {
            let node = self.with_key(&allocation.node)?;
            Some((node.key.name.to_string(), allocation.amounts.cpus.div_ceil(node.cpus_per_core).max(1)))
        });
        let cores: BTreeMap<_, _> = Some(cores.collect()).filter(|it: &BTreeMap<_, _>| !it.is_empty())?;
        let clusters = draft.ledger.calendar().clusters();
        let mut jobs = clusters.jobs(booking, at).unwrap_or_default();
        jobs.retain(|job| job.nodes.iter().all(|node| cores.contains_key(node)));
        Some(Reservation {
            name: booking.reservation_name(at),
            booking: booking.id.clone(),
            user: booking.customer.login(),
            sharers: draft.settings.controls.sharers(booking).cloned().collect(),
            start: leg.interval.start.timestamp(),
            end: leg.interval.end.timestamp(),
            extent: clusters.extent(leg),
            cores,
            jobs,
            is_flexible: draft.settings.controls.runs.overrun == Overrun::Suspend && booking.run.is_some(),
        })
    }

    /// The coming occurrences of the maintenance windows that close nodes of this cluster.
    pub fn maintenance(&self, now: Instant) -> Vec<MaintenanceReservation> {
        let bookable = self.bookable;
        let mut maintenance = Vec::new();
        for (window, (goal, outage)) in bookable.settings.controls.maintenance.iter().enumerate() {
            let closed = self
                .all()
                .filter(|it| bookable.node_policies[bookable.node_policy(it.id)].maintenance.contains(&window));
            let nodes: Vec<_> = closed.map(|node| node.key.name.to_string()).collect();
            let is_near = |(number, it): &(usize, Interval)| *number == 0 || it.start < now + MAINTENANCE_HORIZON;
            let occurrences = outage.during(Interval::onward(now)).enumerate().take_while(is_near);
            for (_, Interval { start, end }) in occurrences.filter(|_| !nodes.is_empty()) {
                // The name stays the same while the window does, whatever else the operator's file says.
                let identity = format!("{} {:?} {start} {end}", outage.name, goal.as_ref().map(|it| &it.goal));
                let name = format!("maintenance-{:012x}", xxh3_64(identity.as_bytes()) >> 16);
                maintenance.push(MaintenanceReservation {
                    name,
                    start: start.timestamp(),
                    end: end.timestamp(),
                    nodes: nodes.clone(),
                });
            }
        }
        maintenance
    }
}
