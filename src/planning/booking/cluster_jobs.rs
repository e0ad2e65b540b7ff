//! How a batch system is to keep a booking, and the jobs that fit into it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::{BookingRecord, Leg};
use crate::base::values::{Instant, Seconds};
use crate::planning::clusters::{ClusterNode, Clusters, GpuType, SystemKind};
use crate::planning::{Amounts, NodeAllocation};

/// What a batch system reserves for one leg of a booking.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Extent {
    /// The whole nodes, for this booking alone.
    Nodes,
    /// The whole nodes, for the owners of all their bookings. Jobs that run there already go on.
    SharedNodes,
    Cores,
}

/// A job that takes what a booking holds of some nodes. The amounts are for each node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JobShape {
    pub system: SystemKind,
    /// The reservation's name in the batch system.
    pub reservation: String,
    pub partition: String,
    pub account: Option<String>,
    pub nodes: Vec<String>,
    pub cpus: u64,
    /// The memory, in bytes.
    pub memory: u64,
    /// How many GPUs of each type.
    pub gpus: Vec<(GpuType, usize)>,
    /// The partition's greatest time limit, in seconds.
    pub longest: Option<i64>,
}

/// A booking's allocations on the nodes of batch systems, each with its node's terms.
type OnCluster<'a> = Vec<(&'a NodeAllocation, &'a ClusterNode)>;

impl JobShape {
    /// The time limit in minutes for a job that has `time_left`. It ends a little early, because a batch system does
    /// not start a job whose limit runs into the next reservation.
    pub fn minutes(&self, time_left: Seconds) -> i64 {
        ((time_left.0 - 30).min(self.longest.unwrap_or(i64::MAX)) / 60).max(1)
    }
}

impl BookingRecord {
    /// The name of the reservation for one leg, without the cluster's prefix: `ID`, then `ID-2`, `ID-3` and so on.
    pub fn reservation_name(&self, leg: usize) -> String {
        if leg == 0 { self.id.clone() } else { format!("{}-{}", self.id, leg + 1) }
    }
}

impl ClusterNode {
    fn is_taken_whole_by(&self, allocation: &NodeAllocation) -> bool {
        allocation.exclusive || allocation.amounts.cpus >= self.capacity.cpus
    }

    /// Counts an allocation's cards by type. Devices that the batch system does not hand out are left out.
    pub fn count_types(&self, allocation: &NodeAllocation) -> Result<BTreeMap<GpuType, usize>, String> {
        let mut counts = BTreeMap::new();
        for (name, card) in allocation.cards().filter(|(_, card)| card.is_gpu() && !self.gpu_types.is_empty()) {
            let system = self.rules.system;
            let unknown = || format!("it is not known by which type {system} calls {name} of {}", allocation.node);
            *counts.entry(self.type_of(card).ok_or_else(unknown)?.clone()).or_default() += 1;
        }
        Ok(counts)
    }
}

impl Clusters {
    fn locate<'a>(&'a self, allocations: impl IntoIterator<Item = &'a NodeAllocation>) -> OnCluster<'a> {
        allocations.into_iter().filter_map(|it| Some((it, self.node(&it.node)?))).collect()
    }

    pub fn extent(&self, leg: &Leg) -> Extent {
        let located = self.locate(&leg.allocations);
        if located.iter().all(|(allocation, node)| node.is_taken_whole_by(allocation)) {
            Extent::Nodes
        } else if located.iter().all(|(allocation, node)| node.is_reserved_whole() || allocation.exclusive) {
            Extent::SharedNodes
        } else {
            Extent::Cores
        }
    }

    /// The one job that takes all these allocations of a booking's leg, or why there can be none.
    pub fn job(
        &self,
        booking: &BookingRecord,
        leg: usize,
        allocations: &[&NodeAllocation],
    ) -> Result<JobShape, String> {
        let located = self.locate(allocations.iter().copied());
        let Some((_, first)) = located.first() else { return Err("no batch system has its nodes".to_owned()) };
        let least = |amount: fn(Amounts) -> u64| allocations.iter().map(|it| amount(it.amounts)).min().unwrap_or(0);
        let amounts = Amounts { cpus: least(|it| it.cpus).max(1), memory: least(|it| it.memory) };

        // A partition whose limits have shrunk since the booking was made still runs a shorter or a smaller job.
        let nodes: Vec<_> = allocations.iter().map(|it| &it.node).collect();
        let length = booking.legs[leg].interval.length();
        let is_whole = allocations.iter().all(|it| it.exclusive);
        let partitions = self.shared_partitions(&nodes, Seconds(0)).into_iter();
        let partition = partitions
            .filter(|it| is_whole || !it.is_exclusive)
            .min_by_key(|it| (!it.allows_length(length), it.limited(amounts) != amounts))
            .ok_or_else(|| match &nodes[..] {
                [node] => format!("no open partition takes a job on {node}"),
                _ => "no open partition takes one job on all of its nodes".to_owned(),
            })?;
        let Amounts { cpus, memory } = partition.limited(amounts);
        Ok(JobShape {
            system: first.rules.system,
            reservation: format!("{}{}", first.rules.prefix, booking.reservation_name(leg)),
            partition: partition.name.clone(),
            account: first.rules.users.get(&booking.customer.login()).cloned().flatten(),
            nodes: nodes.iter().map(|key| key.name.to_string()).collect(),
            cpus,
            memory,
            gpus: common_gpus(&located)?,
            longest: partition.longest,
        })
    }

    /// The jobs that take all that a leg has on clusters: one if that will do, and otherwise one for each node.
    pub fn jobs(&self, booking: &BookingRecord, leg: usize) -> Result<Vec<JobShape>, String> {
        let located = self.locate(&booking.legs[leg].allocations);
        let allocations: Vec<_> = located.into_iter().map(|(allocation, _)| allocation).collect();
        match self.job(booking, leg, &allocations) {
            Ok(job) => Ok(vec![job]),
            Err(_) => allocations.iter().map(|allocation| self.job(booking, leg, &[allocation])).collect(),
        }
    }

    /// Why a batch system cannot keep the rest of a booking, as far as that is known without asking it.
    pub fn doubt(&self, booking: &BookingRecord, now: Instant) -> Option<String> {
        let mut ahead = (0..booking.legs.len()).filter(|leg| booking.legs[*leg].interval.end > now);
        ahead.find_map(|leg| self.doubt_on(booking, leg))
    }

    pub fn doubt_on(&self, booking: &BookingRecord, at: usize) -> Option<String> {
        let leg = &booking.legs[at];
        let located = self.locate(&leg.allocations);
        let user = &booking.customer.login();
        let rules = &located.first()?.1.rules;
        let system = rules.system;
        if !rules.has_same_logins && !rules.users.contains_key(user) {
            return Some(format!("{user} is not among the `users` in the configuration of {system}'s agent"));
        }
        let jobs = match self.jobs(booking, at) {
            Ok(jobs) => jobs,
            Err(cause) => return Some(cause),
        };
        if self.extent(leg) != Extent::Cores {
            return None;
        }
        let exposed = located.iter().find_map(|(allocation, node)| {
            let mut partitions = jobs.iter().filter_map(|job| node.partition(&job.partition));
            if partitions.any(|it| it.is_for_one_user || it.max_cpus.is_some_and(|most| most < node.capacity.cpus)) {
                Some("place in the partition")
            } else if !allocation.gpus.is_empty() || node.is_reserved_whole() {
                Some(if allocation.gpus.is_empty() { "part of a node" } else { "GPUs" })
            } else {
                node.has_open_memory().then_some("memory")
            }
        })?;
        Some(format!("{system} reserves its cores, but other jobs can take its {exposed}; a whole node would be kept"))
    }

    /// A partition that the rest of a booking needs and that only some people may use, if there is one.
    pub fn restriction(&self, booking: &BookingRecord, now: Instant) -> Option<String> {
        let ahead = booking.legs.iter().filter(|leg| leg.interval.end > now);
        let located = self.locate(ahead.flat_map(|leg| &leg.allocations));
        let (_, node) = located.into_iter().find(|(_, node)| node.open_partitions().all(|it| it.is_restricted))?;
        let partition = &node.open_partitions().next()?.name;
        let user = &booking.customer.login();
        Some(format!("not everyone may use the partition `{partition}`, and it is not yet known whether {user} may"))
    }
}

/// The GPUs that one job can ask for on each of these nodes. It asks for the same on all of them.
fn common_gpus(located: &OnCluster<'_>) -> Result<Vec<(GpuType, usize)>, String> {
    let each = located.iter().map(|(allocation, node)| node.count_types(allocation));
    let each: Vec<_> = each.collect::<Result<_, _>>()?;
    if each.iter().all(|counts| *counts == each[0]) {
        return Ok(each[0].clone().into_iter().collect());
    }
    // A job that names no type gets what was booked, if no node has another type to give it.
    let is_any_booked = |((_, node), counts): (&(_, &ClusterNode), &BTreeMap<GpuType, usize>)| {
        counts.values().sum::<usize>() == node.gpu_types.len() || node.gpu_types.windows(2).all(|it| it[0] == it[1])
    };
    if !located.iter().zip(&each).all(is_any_booked) {
        return Err("one job cannot ask for different models of GPU on different nodes".to_owned());
    }
    let least = each.iter().map(|counts| counts.values().sum()).min().filter(|count| *count > 0);
    Ok(least.map(|count| (None, count)).into_iter().collect())
}
