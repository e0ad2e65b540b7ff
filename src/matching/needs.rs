//! What booking a goal would take of a node that meets it.

use std::sync::Arc;

use super::device_needs::{can_be_met, card_links, device_needs};
use super::judge::Judge;
use super::shares::{cpu_step, device_share, in_use};
use crate::base::diagnostic::Result;
use crate::base::values::{CardIdentity, NodeKey, TermId};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{
    Bound, Comparison, Condition, Device, Goal, alternatives, bad_state, devices_of, key_of, out_of_service, sharers,
};
use crate::knowledge::concept::ast::Operator;
use crate::knowledge::store::Store;
use crate::planning::{Amounts, CardLinks, DeviceNeed, Lease, Need, NodeAllocation};

/// What a booking request itself asks of each node. Its amounts override those in the goal.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    pub cpus: Option<u64>,
    pub memory: Option<u64>,
    pub gpus: Option<usize>,
    pub exclusive: bool,
    /// Whether nobody else may use the deployments that the goal asks for.
    pub exclusive_lease: bool,
}

impl Demand {
    /// Sets the demand to each node's even share of the ensemble's totals. Returns `None` if there are no totals, or if
    /// one of them is not CPUs, memory or a count of GPUs.
    pub fn sharing(mut self, ensemble: &super::Ensemble) -> Option<Self> {
        for total in &ensemble.totals {
            let share = (total.least / ensemble.size.unwrap_or(1) as f64).ceil();
            match (&total.path.roles[..], total.path.property) {
                ([], Some((gm::TOTAL_CPUS, _))) => self.cpus = Some(share as u64),
                ([], Some((gm::MEMORY, _))) => self.memory = Some(share as u64),
                ([gm::HAS_GPU], None) => self.gpus = Some(share as usize),
                _ => return None,
            }
        }
        (!ensemble.totals.is_empty()).then_some(self)
    }
}

/// What follows the name of a booked device that is gone, since another device may have taken the name.
pub const MISSING: &str = " (missing)";

/// Why a node that matches cannot be booked at any time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// The node is in this state, such as `drained`. The second text adds the reason to it, if one was given.
    NotUp(String, String),
    /// Another node also lists one of this node's devices.
    SharedDevice,
    /// The node would do, but for a device that is out of service or gone. This has its name and its state.
    DeviceOut(Arc<str>, String),
    /// The node does not state how much it has of this resource.
    Unstated(&'static str),
    /// The node has less than the booking would take.
    TooSmall,
}

/// Works out what a booking of `goal` would take of a node. If CPUs or memory are not asked for, the booking takes the
/// same fraction of them as the largest fraction that it asks of any resource. An exclusive request takes the whole
/// node, and so does a request that gives no amount.
pub fn need(judge: &Judge<'_>, goal: &Goal, id: TermId, node: &NodeKey, demand: Demand) -> Result<Need, Obstacle> {
    let all = devices_of(judge.store, id);
    let (working, broken): (Vec<_>, Vec<_>) =
        all.iter().cloned().partition(|it| bad_state(judge.store, it.id).is_none());
    match need_among(judge, goal, (id, node), demand, &working) {
        Err(Obstacle::TooSmall) if !broken.is_empty() => {
            let with_all = need_among(judge, goal, (id, node), demand, &all)?;
            let is_wanted = |device: &&Device| with_all.gpus.iter().any(|need| need.among.contains(&device.name));
            Err(broken
                .iter()
                .filter(is_wanted)
                .find_map(|it| device_out(judge.store, it))
                .unwrap_or(Obstacle::TooSmall))
        }
        outcome => outcome,
    }
}

/// Does the work of [`need`], taking only from `usable` of the node's devices.
fn need_among(
    judge: &Judge<'_>,
    goal: &Goal,
    (id, node): (TermId, &NodeKey),
    demand: Demand,
    usable: &[Device],
) -> Result<Need, Obstacle> {
    let store = judge.store;
    let capacity = capacity(store, id)?;
    let mut bookable = Vec::new();
    collect_bookable(judge, id, goal.conditions.iter().collect(), usable, &mut bookable);
    let cpus = demand.cpus.or_else(|| least(&bookable, gm::FREE_CPUS).or(least(&bookable, gm::TOTAL_CPUS)));
    let step = cpu_step(store, id);
    let cpus = cpus.map(|cpus| step.map_or(cpus, |step| cpus.max(1).div_ceil(step).saturating_mul(step)));
    let memory = demand.memory.or_else(|| least(&bookable, gm::FREE_MEMORY).or(least(&bookable, gm::MEMORY)));
    let devices = device_needs(judge, &goal.preferences, usable, &bookable, demand.gpus);

    // Find the largest share of any resource that is asked for, as a numerator and a denominator.
    let device_shares = devices.iter().map(|(role, needs)| device_share(store, id, *role, needs, usable));
    let shares =
        [(cpus.unwrap_or(0), capacity.cpus), (memory.unwrap_or(0), capacity.memory)].into_iter().chain(device_shares);
    let share =
        shares.filter(|(part, _)| *part > 0).map(|(part, whole)| (u128::from(part), u128::from(whole.max(part))));
    let share = share.max_by(|a, b| (a.0 * b.1).cmp(&(b.0 * a.1)));
    let in_proportion = |whole: u64| share.map_or(whole, |(part, of)| (u128::from(whole) * part / of) as u64);
    let in_whole_cores = |cpus: u64| step.map_or(cpus, |step| (cpus / step).max(1) * step);
    let amounts = Amounts {
        cpus: cpus.unwrap_or(in_whole_cores(in_proportion(capacity.cpus))),
        memory: memory.unwrap_or(in_proportion(capacity.memory)),
    };
    let lease = |activity| (Lease { activity, exclusive: demand.exclusive_lease }, usize::MAX);
    let need = Need {
        links: if devices.is_empty() { CardLinks::default() } else { card_links(judge, &goal.preferences, usable) },
        gpus: devices.into_values().flatten().collect(),
        asked: Amounts { cpus: cpus.unwrap_or(0), memory: memory.unwrap_or(0) },
        in_use: in_use(store, usable),
        leases: leased(judge, id, &bookable).map(lease).collect(),
        clock: store
            .parts(id, gm::HAS_PROCESSOR)
            .chain([id])
            .find_map(|it| store.number_of(it, gm::CLOCK_SPEED))
            .unwrap_or(0.0),
        ..Need::of(node.clone(), capacity, amounts)
    };
    if amounts.cpus > 0 && capacity.cpus == 0 {
        return Err(Obstacle::Unstated("CPUs"));
    }
    if amounts.memory > 0 && capacity.memory == 0 {
        return Err(Obstacle::Unstated("memory"));
    }
    if !need.could_fit() {
        return Err(Obstacle::TooSmall);
    }
    let gives_an_amount = share.is_some() || demand.gpus == Some(0);
    if gives_an_amount && !demand.exclusive {
        return Ok(need);
    }
    let cards = usable.iter().filter(|device| [gm::HAS_GPU, gm::HAS_MIG_SLICE].contains(&device.role));
    let among: Vec<_> = cards.map(|device| device.name.clone()).collect();
    let gpus = vec![DeviceNeed::of(among.len(), among)];
    Ok(Need { amounts: capacity, gpus, links: CardLinks::default(), exclusive: true, ..need })
}

/// Limits a need that was worked out through a view to the capacity that the node really has. If the view shows only a
/// part of the node, the need leaves the rest to others, even if it is exclusive.
pub fn confine(need: Need, store: &Store, id: TermId) -> Result<Need, Obstacle> {
    let real = capacity(store, id)?;
    let capacity = Amounts { cpus: need.capacity.cpus.min(real.cpus), memory: need.capacity.memory.min(real.memory) };
    let mut amounts = if need.exclusive { capacity } else { need.amounts };
    // What is not asked for follows the largest share that is asked for, and that share is of the view's part alone.
    let part =
        |amount: u64, shown: u64, whole: u64| (u128::from(amount) * u128::from(shown) / u128::from(whole)) as u64;
    if need.exclusive || need.gpus.is_empty() {
        if capacity.cpus < real.cpus && capacity.memory == real.memory {
            amounts.memory = part(amounts.memory, capacity.cpus, real.cpus).max(need.asked.memory);
        } else if capacity.memory < real.memory && capacity.cpus == real.cpus && amounts.cpus > 0 {
            let step = cpu_step(store, id).unwrap_or(1);
            amounts.cpus =
                ((part(amounts.cpus, capacity.memory, real.memory) / step).max(1) * step).max(need.asked.cpus);
        }
    }
    let need = Need { capacity, amounts, exclusive: need.exclusive && capacity == real, ..need };
    if need.could_fit() { Ok(need) } else { Err(Obstacle::TooSmall) }
}

/// Returns a need for exactly what the allocation holds, or the obstacle if the node can no longer provide it.
pub fn need_again(store: &Store, id: TermId, allocation: &NodeAllocation) -> Result<Need, Obstacle> {
    let capacity = capacity(store, id)?;
    let devices = if allocation.gpus.is_empty() { Vec::new() } else { devices_of(store, id) };
    for name in &allocation.gpus {
        let missing = || missing_device(store, id, name, allocation.identities.get(name));
        let device = devices.iter().find(|device| device.name == *name).ok_or_else(missing)?;
        device_out(store, device).map_or(Ok(()), Err)?;
    }
    let gpus = vec![DeviceNeed::of(allocation.gpus.len(), allocation.gpus.clone())];
    let leases = allocation.leases.iter().map(|lease| (lease.clone(), usize::MAX)).collect();
    let need = Need {
        gpus,
        leases,
        exclusive: allocation.exclusive,
        ..Need::of(allocation.node.clone(), capacity, allocation.amounts)
    };
    if need.could_fit() { Ok(need) } else { Err(Obstacle::TooSmall) }
}

/// The obstacle for a booked device that the node no longer has. Another may have its name, so its UUID is given too.
fn missing_device(store: &Store, node: TermId, name: &str, identity: Option<&CardIdentity>) -> Obstacle {
    let name = name.trim_end_matches(MISSING);
    let uuid = identity.and_then(|it| it.uuid.as_deref());
    let is_sliced =
        uuid.is_some() && store.parts(node, gm::HAS_SLICED_GPU).any(|card| store.text_of(card, gm::UUID) == uuid);
    let label = uuid.map_or(name.to_owned(), |uuid| format!("{name} ({uuid})"));
    Obstacle::DeviceOut(label.into(), if is_sliced { "cut into slices" } else { "gone" }.to_owned())
}

fn device_out(store: &Store, device: &Device) -> Option<Obstacle> {
    out_of_service(store, device.id).map(|state| Obstacle::DeviceOut(device.name.clone(), state))
}

/// Returns the node's CPUs and memory, if it can be booked at all. Where it states no total, its free amount is used.
fn capacity(store: &Store, id: TermId) -> Result<Amounts, Obstacle> {
    if let Some((state, with_reason)) = bad_state(store, id).zip(out_of_service(store, id)) {
        return Err(Obstacle::NotUp(state.to_lowercase(), with_reason));
    }
    let mut roles = store.facts.subjects(rdf::TYPE, gm::DEVICE_PROPERTY);
    if roles.any(|role| store.parts(id, role).any(|device| !sharers(store, role, device).is_empty())) {
        return Err(Obstacle::SharedDevice);
    }
    let amount = |total, free| store.number_of(id, total).or_else(|| store.number_of(id, free)).unwrap_or(0.0) as u64;
    Ok(Amounts { cpus: amount(gm::TOTAL_CPUS, gm::FREE_CPUS), memory: amount(gm::MEMORY, gm::FREE_MEMORY) })
}

/// Collects the clauses that decide what to book. Of an `or`, only one branch counts: the first that the node meets
/// exactly with its `usable` devices. Nothing under a `not` is booked.
fn collect_bookable<'a>(
    judge: &Judge<'_>,
    id: TermId,
    conditions: Vec<&'a Condition>,
    usable: &[Device],
    bookable: &mut Vec<&'a Condition>,
) {
    let is_exact = |conditions: &[&Condition]| judge.individual(id, conditions.iter().copied()).is_exact();
    let mut ways = alternatives(conditions);
    let exact = (0..ways.len()).filter(|at| ways.len() > 1 && is_exact(&ways[*at]));
    let chosen = exact.min_by_key(|at| !can_be_met(judge, &ways[*at], usable));
    for condition in ways.swap_remove(chosen.unwrap_or(0)) {
        match condition {
            Condition::Any(inner) => collect_bookable(
                judge,
                id,
                inner.iter().find(|it| is_exact(&[it])).into_iter().collect(),
                usable,
                bookable,
            ),
            Condition::Has(part) if part.role.is_inherited => {
                collect_bookable(judge, id, part.conditions.iter().collect(), usable, bookable)
            }
            _ => bookable.push(condition),
        }
    }
}

/// Returns the names of the activities to lease: one that the node runs, for each clause on `runs`.
fn leased(judge: &Judge<'_>, id: TermId, bookable: &[&Condition]) -> impl Iterator<Item = Arc<str>> {
    let activities = bookable.iter().filter_map(|condition| match condition {
        Condition::Has(part) if part.role.term.id == gm::RUNS => {
            let meeting =
                judge.store.parts(id, gm::RUNS).filter(|it| judge.individual(*it, &part.conditions).is_exact());
            meeting.map(|activity| key_of(judge.store, activity).name).min()
        }
        Condition::Compare(Comparison {
            property,
            operator: Operator::Equal,
            bound: Bound::Resource(activity),
            ..
        }) if property.id == gm::RUNS => Some(key_of(judge.store, activity.id).name),
        _ => None,
    });
    activities.collect::<std::collections::BTreeSet<_>>().into_iter()
}

/// The least whole amount that meets every lower bound on the property.
fn least(bookable: &[&Condition], property: TermId) -> Option<u64> {
    let bounds = bookable.iter().filter_map(|condition| match condition {
        Condition::Compare(it)
            if it.property.id == property
                && let Bound::Number(bound, _) = it.bound =>
        {
            match it.operator {
                Operator::AtLeast | Operator::Equal => Some(bound.ceil() as u64),
                Operator::Greater => Some((bound.floor() + 1.0) as u64),
                Operator::AtMost | Operator::Less => None,
            }
        }
        _ => None,
    });
    bounds.max().filter(|amount| *amount > 0)
}
