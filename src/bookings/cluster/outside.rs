//! Turns others' reservations and jobs into allocations for the calendar.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::jobs::booking_of;
use super::nodes::{ClusterNodes, Node};
use crate::api::enforcement::{ClusterJob, Enforcement, JobShare, OutsideReservation, Share};
use crate::base::values::{Instant, Interval};
use crate::knowledge::catalog::{Identified, devices_of};
use crate::planning::booking::{Ledger, Outside};
use crate::planning::clusters::{ClusterNode, GpuType};
use crate::planning::{Amounts, NodeAllocation};

/// What is left of one node while its jobs are gone through.
struct Room<'a> {
    node: Node<'a>,
    /// The amounts that no job which has been gone through holds beyond its booking.
    amounts: Amounts,
    /// The cards that no such job holds, each with its position among the node's and its type.
    cards: Vec<(usize, Arc<str>, Option<&'a GpuType>)>,
    /// What the bookings hold of the node, each with its reservation's name.
    booked: Vec<(String, Interval, &'a NodeAllocation)>,
}

fn interval_of((start, end): (Timestamp, Timestamp)) -> Option<Interval> {
    Some(Interval { start: start.into(), end: end.into() }).filter(|it| it.start < it.end)
}

/// The entries of `some` that `others` does not have as they are.
pub fn missing_from<'a>(some: &'a [Outside], others: &'a [Outside]) -> impl Iterator<Item = &'a Outside> {
    let by_name: BTreeMap<_, _> = others.iter().map(|it| (&it.name, it)).collect();
    some.iter().filter(move |it| by_name.get(&it.name) != Some(it))
}

impl ClusterNodes<'_> {
    /// What the calendar must count as busy besides the bookings: others' reservations, others' jobs, and what the jobs
    /// of a booking take beyond it.
    pub fn held_by_others(&self, report: &Enforcement, ledger: &Ledger, now: Instant) -> Vec<Outside> {
        let clusters = ledger.calendar().clusters();
        let mut outside: Vec<_> = report.outside.iter().map(|it| self.reserved_by_others(it, ledger)).collect();

        // A suspended step goes on in its run's next booking, which it must not be in the way of.
        let counts = |job: &&ClusterJob| report.cluster.rules.counts_jobs && !(job.is_step && job.is_suspended);
        let mut jobs: Vec<_> = report.jobs.iter().filter(counts).collect();
        jobs.sort_by_key(|job| job.reservation.is_some());
        let mut rooms = BTreeMap::new();
        let mut unused_of_bookings = BTreeMap::new();
        for job in jobs {
            let Some(interval) = job.times.and_then(interval_of) else { continue };
            let mut allocations = Vec::new();
            for (node, share) in job.nodes.iter().filter_map(|(name, share)| Some((self.named(name)?, share))) {
                let Some(terms) = clusters.node(node.key) else { continue };
                let room = rooms.entry(node.key).or_insert_with(|| self.room(node, terms, ledger, now));
                let allocation = match &job.reservation {
                    None => room.take(share, interval),
                    Some(name) => {
                        let unused = unused_of_bookings.entry((name, node.key));
                        let unused = unused.or_insert_with(|| room.booked_under(name, terms));
                        room.take_unbooked(&beyond(share, unused), interval)
                    }
                };
                if allocation.amounts != Amounts::default() || !allocation.gpus.is_empty() {
                    allocations.push(allocation);
                }
            }
            if !allocations.is_empty() {
                let within = job.reservation.as_deref().map(|name| format!(", beyond {}", booking_of(name)));
                let name = format!("job {}{}", job.id, within.unwrap_or_default());
                outside.push(Outside { name, intervals: vec![interval], allocations });
            }
        }
        outside
    }

    /// Leaves out the nodes that are not in this cluster. Where our reservations are of whole nodes, none can stand
    /// beside another's reservation of some cores.
    fn reserved_by_others(
        &self,
        OutsideReservation { name, times, nodes }: &OutsideReservation,
        ledger: &Ledger,
    ) -> Outside {
        let allocation = |(name, share): (&String, &Share)| {
            let node = self.named(name)?;
            let all = node.capacity.cpus;
            let is_shareable = ledger.calendar().clusters().node(node.key).is_none_or(|it| !it.is_reserved_whole());
            let cpus = match *share {
                Share::Cores(cores) if is_shareable => all.min(u64::from(cores) * node.cpus_per_core),
                _ => all,
            };
            Some(NodeAllocation {
                exclusive: cpus >= all,
                ..NodeAllocation::of(node.key.clone(), Amounts { cpus, memory: 0 })
            })
        };
        Outside {
            name: name.clone(),
            intervals: times.iter().copied().filter_map(interval_of).collect(),
            allocations: nodes.iter().filter_map(allocation).collect(),
        }
    }

    fn room<'a>(&self, node: Node<'a>, terms: &'a ClusterNode, ledger: &'a Ledger, now: Instant) -> Room<'a> {
        let store = &self.bookable.snapshot.store;
        let devices = if terms.gpu_types.is_empty() { Vec::new() } else { devices_of(store, node.id) };
        let cards = Identified::of(store, devices).0.into_iter().filter(|(_, card)| card.is_gpu()).enumerate();
        let mut booked = Vec::new();
        for booking in ledger.on_node(node.key).filter(|it| it.state(now).is_standing()) {
            for (at, leg) in booking.legs.iter().enumerate().filter(|(_, leg)| leg.interval.end > now) {
                let here = leg.allocations.iter().filter(|it| it.node == *node.key);
                booked.extend(here.map(|allocation| (booking.reservation_name(at), leg.interval, allocation)));
            }
        }
        let cards = cards.map(|(position, (device, card))| (position, device.name, terms.type_of(&card))).collect();
        Room { node, amounts: node.capacity, cards, booked }
    }
}

impl Room<'_> {
    fn booked_during(&self, interval: Interval) -> impl Iterator<Item = &NodeAllocation> {
        self.booked.iter().filter(move |(_, own, _)| own.overlaps(interval)).map(|(.., allocation)| *allocation)
    }

    /// What the booking with this reservation has of the node.
    fn booked_under(&self, reservation: &str, terms: &ClusterNode) -> JobShare {
        let Some((.., own)) = self.booked.iter().find(|(name, ..)| name == reservation) else {
            return JobShare::default();
        };
        let types = terms.count_types(own).unwrap_or_default().into_iter();
        let gpus = types.flat_map(|(gpu_type, count)| vec![(gpu_type, None); count]).collect();
        JobShare { cpus: own.amounts.cpus, memory: own.amounts.memory, gpus }
    }

    /// Takes an outside job's share. A job asks for a type and not for a card, so among the cards of a type it is taken
    /// to hold one that is not booked, and then the one that the batch system names.
    fn take(&mut self, share: &JobShare, interval: Interval) -> NodeAllocation {
        let booked: Vec<_> = self.booked_during(interval).flat_map(|it| it.gpus.clone()).collect();
        let mut gpus = Vec::new();
        for (gpu_type, position) in &share.gpus {
            let best = (0..self.cards.len()).min_by_key(|at| {
                let (own_position, name, own_type) = &self.cards[*at];
                (*own_type != Some(gpu_type), booked.contains(name), Some(*own_position) != *position)
            });
            gpus.extend(best.map(|at| self.cards.remove(at).1));
        }
        let Amounts { cpus, memory } = self.node.capacity;
        let amounts = Amounts { cpus: share.cpus.min(cpus), memory: share.memory.min(memory) };
        self.amounts.cpus = self.amounts.cpus.saturating_sub(amounts.cpus);
        self.amounts.memory = self.amounts.memory.saturating_sub(amounts.memory);
        NodeAllocation { gpus, ..NodeAllocation::of(self.node.key.clone(), amounts) }
    }

    /// Takes as much of a share as no booking holds. A job that exceeds its booking keeps new bookings off, but must not
    /// make one that stands move.
    fn take_unbooked(&mut self, share: &JobShare, interval: Interval) -> NodeAllocation {
        let mut free = self.amounts;
        let mut cards = self.cards.clone();
        for booked in self.booked_during(interval) {
            free.cpus = free.cpus.saturating_sub(booked.amounts.cpus);
            free.memory = free.memory.saturating_sub(booked.amounts.memory);
            cards.retain(|(_, name, _)| !booked.gpus.contains(name));
        }
        let mut gpus = share.gpus.clone();
        gpus.retain(|(gpu_type, _)| {
            cards.iter().position(|card| card.2 == Some(gpu_type)).map(|at| cards.remove(at)).is_some()
        });
        self.take(&JobShare { cpus: share.cpus.min(free.cpus), memory: share.memory.min(free.memory), gpus }, interval)
    }
}

/// Takes a job's share out of what is `unused` of its booking, and returns the part for which that is too little.
fn beyond(share: &JobShare, unused: &mut JobShare) -> JobShare {
    let cpus = share.cpus.saturating_sub(unused.cpus);
    let memory = share.memory.saturating_sub(unused.memory);
    unused.cpus = unused.cpus.saturating_sub(share.cpus);
    unused.memory = unused.memory.saturating_sub(share.memory);
    let mut gpus = Vec::new();
    for gpu in &share.gpus {
        match unused.gpus.iter().position(|(gpu_type, _)| *gpu_type == gpu.0) {
            Some(at) => drop(unused.gpus.remove(at)),
            None => gpus.push(gpu.clone()),
        }
    }
    JobShare { cpus, memory, gpus }
}
