//! Which of a node's devices a goal asks for, and whether the devices that a booking holds still meet it.

use std::collections::BTreeMap;

use super::judge::Judge;
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{Condition, Device, Part, alternatives, devices_of};
use crate::planning::{Assignment, DeviceNeed, NodeAllocation};

pub fn total(needs: &[DeviceNeed]) -> usize {
    needs.iter().map(|need| need.count).sum()
}

fn device_parts<'a>(conditions: impl Iterator<Item = &'a Condition> + Clone) -> impl Iterator<Item = &'a Part> + Clone {
    conditions
        .filter_map(|condition| if let Condition::Has(part) = condition { Some(part) } else { None })
        .filter(|part| part.role.is_device)
}

fn meets(judge: &Judge<'_>, device: &Device, part: &Part) -> bool {
    device.role == part.role.term.id && judge.individual(device.id, &part.conditions).is_exact()
}

/// Returns the devices to book among `usable`, by role, with preferred devices listed first. If `gpus` is given, that
/// many GPUs are booked in all, of the kinds that the clauses ask for.
pub fn device_needs(
    judge: &Judge<'_>,
    preferences: &[Condition],
    usable: &[Device],
    clauses: &[&Condition],
    gpus: Option<usize>,
) -> BTreeMap<TermId, Vec<DeviceNeed>> {
    let among = |role: TermId, kinds: &[&Part]| {
        let mut devices: Vec<_> = usable.iter().filter(|device| device.role == role).collect();
        devices.retain(|device| kinds.is_empty() || kinds.iter().any(|part| meets(judge, device, part)));
        let preferred = device_parts(preferences.iter());
        devices.sort_by_cached_key(|device| preferred.clone().filter(|part| !meets(judge, device, part)).count());
        devices.into_iter().map(|device| device.name.clone()).collect()
    };
    let parts = device_parts(clauses.iter().copied());
    let mut needs = BTreeMap::<_, Vec<_>>::new();
    for part in parts.clone() {
        let need = DeviceNeed { count: part.count as usize, among: among(part.role.term.id, &[part]) };
        needs.entry(part.role.term.id).or_default().push(need);
    }
    if let Some(count) = gpus {
        let needs = needs.entry(gm::HAS_GPU).or_default();
        if count < total(needs) {
            needs.clear();
        }
        let kinds: Vec<_> = parts.filter(|part| part.role.term.id == gm::HAS_GPU).collect();
        needs.push(DeviceNeed { count: count - total(needs), among: among(gm::HAS_GPU, &kinds) });
    }
    needs
}

/// Whether each device clause can be given as many of `devices` as it asks for, with none serving two.
pub fn can_be_met(judge: &Judge<'_>, clauses: &[&Condition], devices: &[Device]) -> bool {
    can_be_assigned(judge, &Vec::from_iter(device_parts(clauses.iter().copied())), devices)
}

fn can_be_assigned(judge: &Judge<'_>, parts: &[&Part], devices: &[Device]) -> bool {
    let options = parts.iter().map(|part| (0..devices.len()).filter(|at| meets(judge, &devices[*at], part)).collect());
    let mut assignment = Assignment::new(options.collect());
    parts.iter().enumerate().all(|(at, part)| assignment.fill(at, part.count as usize) == part.count as usize)
}

/// Whether the very devices that an allocation holds meet the conditions on its node. It may hold fewer than they ask
/// for, as after a release. It may hold others too only if it was given the whole node.
pub fn holds_what_it_asked_for(
    judge: &Judge<'_>,
    conditions: &[Condition],
    node: TermId,
    allocation: &NodeAllocation,
) -> bool {
    let mut held = if allocation.gpus.is_empty() { Vec::new() } else { devices_of(judge.store, node) };
    held.retain(|device| allocation.gpus.contains(&device.name));
    let suits_role = |parts: &[&Part], role: TermId| {
        let parts: Vec<_> = parts.iter().copied().filter(|part| part.role.term.id == role).collect();
        let held: Vec<_> = held.iter().filter(|device| device.role == role).cloned().collect();
        let are_all_wanted = || held.iter().all(|device| parts.iter().any(|part| meets(judge, device, part)));
        let has_enough = held.len() >= parts.iter().map(|part| part.count as usize).sum();
        match (allocation.exclusive, allocation.was_exclusive) {
            (true, _) => (role != gm::HAS_GPU && held.is_empty()) || can_be_assigned(judge, &parts, &held),
            (false, true) => true,
            (false, false) => are_all_wanted() && (!has_enough || can_be_assigned(judge, &parts, &held)),
        }
    };
    alternatives(conditions).into_iter().any(|way| {
        let parts: Vec<_> = device_parts(way.iter().copied()).collect();
        parts.iter().all(|part| suits_role(&parts, part.role.term.id))
            && judge.individual(node, way.iter().copied()).is_exact()
    })
}
