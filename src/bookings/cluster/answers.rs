//! Decides which bookings a batch system enforces. That takes a reservation, and room for the booking beside the jobs
//! that are running.

use std::collections::BTreeMap;

use super::nodes::ClusterNodes;
use crate::api::enforcement::{ClusterJob, Enforcement, JobShare, Reservation};
use crate::base::values::Instant;
use crate::bookings::draft::Draft;
use crate::planning::NodeAllocation;
use crate::planning::booking::{BookingRecord, JobShape, Receipt};
use crate::planning::clusters::ClusterNode;

type JobOnNode<'a> = (&'a ClusterJob, &'a JobShare);
/// The jobs that hold something of each node, by the node's name.
type JobsByNode<'a> = BTreeMap<&'a str, Vec<JobOnNode<'a>>>;

impl Draft {
    /// Stores the batch system's answers as receipts. An answer about a booking that has changed since is ignored.
    pub(super) fn take_answers(&mut self, nodes: &ClusterNodes<'_>, enforcer: &str, report: &Enforcement) {
        let mut jobs = JobsByNode::new();
        for job in &report.jobs {
            job.nodes.iter().for_each(|(node, share)| jobs.entry(node).or_default().push((job, share)));
        }
        let mut by_booking = BTreeMap::<&str, Vec<Receipt>>::new();
        for (reservation, refusal) in &report.answers {
            let Some(booking) = self.ledger.get(&reservation.booking) else { continue };
            let is_answered = |leg: &usize| {
                booking.reservation_name(*leg) == reservation.name
                    && nodes.reservation(self, booking, *leg).as_ref() == Some(reservation)
            };
            if let Some(leg) = (0..booking.legs.len()).find(is_answered) {
                let receipts = self.receipts(booking, leg, reservation, &jobs, report);
                let receipts = receipts.map(|(allocation, doubt)| {
                    Receipt::of(enforcer, booking.legs[leg].interval, allocation, refusal.clone().or(doubt))
                });
                by_booking.entry(&reservation.booking).or_default().extend(receipts);
            }
        }
        for (id, receipts) in by_booking {
            self.take_receipts(id, enforcer, receipts);
        }
    }

    /// Yields each allocation that a reservation is for, with the reason if the reservation does not keep it.
    fn receipts<'a>(
        &'a self,
        booking: &'a BookingRecord,
        leg: usize,
        reservation: &'a Reservation,
        jobs: &'a JobsByNode<'_>,
        report: &'a Enforcement,
    ) -> impl Iterator<Item = (&'a NodeAllocation, Option<String>)> {
        let clusters = self.ledger.calendar().clusters();
        let doubt = clusters.doubt_on(booking, leg);
        let reserved = booking.legs[leg].allocations.iter().filter(|it| reservation.cores.contains_key(&*it.node.name));
        reserved.map(move |allocation| {
            let on_node = jobs.get(&*allocation.node.name).map_or(&[][..], Vec::as_slice);
            let crowding = || {
                let node = clusters.node(&allocation.node)?;
                let others = jobs_in_the_way(on_node, reservation, self.now);
                crowding(node, allocation, &others).or_else(|| rivalry(node, allocation, reservation, &others, report))
            };
            (allocation, doubt.clone().or_else(crowding))
        })
    }
}

/// The jobs on a node that are not a reservation's own, and will be there when it starts.
fn jobs_in_the_way<'a>(on_node: &[JobOnNode<'a>], reservation: &Reservation, now: Instant) -> Vec<JobOnNode<'a>> {
    let has_started = reservation.start <= now.timestamp();
    let is_in_the_way = |job: &ClusterJob| {
        let lasts = has_started || job.times.is_some_and(|(_, end)| end > reservation.start);
        lasts && job.reservation.as_ref() != Some(&reservation.name)
    };
    on_node.iter().copied().filter(|(job, _)| is_in_the_way(job)).collect()
}

/// Says so if other jobs and bookings leave too little of what the allocation's partition allows on its node.
fn rivalry(
    node: &ClusterNode,
    allocation: &NodeAllocation,
    reservation: &Reservation,
    others: &[JobOnNode<'_>],
    report: &Enforcement,
) -> Option<String> {
    let name = &*allocation.node.name;
    let is_here = |job: &&JobShape| job.nodes.iter().any(|it| it == name);
    let own = reservation.jobs.iter().find(is_here)?;
    let partition = node.partition(&own.partition).filter(|it| it.is_for_one_user || it.max_cpus.is_some())?;
    let is_rival = |other: &&Reservation| {
        let overlaps = other.start < reservation.end && reservation.start < other.end;
        overlaps && other.name != reservation.name && other.cores.contains_key(name)
    };
    let rivals: Vec<_> = report.answers.iter().map(|(other, _)| other).filter(is_rival).collect();
    if let Some(rival) = rivals.iter().find(|other| partition.is_for_one_user && other.user != reservation.user) {
        let rule = format!("the partition `{}` runs one user's jobs on a node", partition.name);
        return Some(format!("{rule}, and {} has also booked {name}; a whole node would be kept", rival.user));
    }
    let booked =
        rivals.iter().flat_map(|other| &other.jobs).filter(is_here).filter(|job| job.partition == own.partition);
    let running = others.iter().filter(|(job, _)| job.reservation.is_none() && job.partition == own.partition);
    let all =
        booked.map(|job| job.cpus).chain(running.map(|(_, share)| share.cpus)).fold(own.cpus, u64::saturating_add);
    let most = partition.max_cpus.filter(|most| all > *most)?;
    Some(format!("the partition `{}` may use {most} CPUs of {name}, and others leave too few of those", partition.name))
}

/// Names the jobs that leave too little of a node for an allocation, if they do.
fn crowding(node: &ClusterNode, allocation: &NodeAllocation, others: &[JobOnNode<'_>]) -> Option<String> {
    let taken =
        |amount: fn(&JobShare) -> u64| others.iter().map(|(_, share)| amount(share)).fold(0, u64::saturating_add);
    let lacks_gpus = node.count_types(allocation).ok()?.iter().any(|(gpu_type, booked)| {
        let held = others.iter().flat_map(|(_, share)| &share.gpus).filter(|(own, _)| own == gpu_type).count();
        held + booked > node.gpu_types.iter().filter(|own| *own == gpu_type).count()
    });
    let lacking = if others.is_empty() {
        return None;
    } else if lacks_gpus {
        "GPUs"
    } else if allocation.amounts.cpus > node.capacity.cpus.saturating_sub(taken(|it| it.cpus)) {
        "CPUs"
    } else if allocation.amounts.memory > node.capacity.memory.saturating_sub(taken(|it| it.memory)) {
        "memory"
    } else {
        return None;
    };
    let ids: Vec<_> = others.iter().take(3).map(|(job, _)| &*job.id).collect();
    Some(format!("other jobs ({}) hold {lacking} that it needs on {}", ids.join(", "), allocation.node))
}
