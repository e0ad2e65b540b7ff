//! Which of a node's devices a goal asks for, and whether the devices that a booking holds still meet it.

use std::collections::BTreeMap;

use super::judge::Judge;
use crate::base::assignment::Assignment;
use crate::base::links::confinements;
use crate::base::values::TermId;
use crate::base::vocab::gm;
use crate::knowledge::catalog::{
    Aggregate, Condition, Device, MeasureComparison, Part, Path, Profile, alternatives, devices_of, linked_sets_among,
};
use crate::knowledge::concept::ast::Operator;
use crate::planning::{CardLinks, DeviceNeed, NodeAllocation};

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
        devices.sort_by_cached_key(|device| missed_preferences(judge, preferences, device));
        devices.into_iter().map(|device| device.name.clone()).collect()
    };
    let parts = device_parts(clauses.iter().copied());
    let mut needs = BTreeMap::<_, Vec<_>>::new();
    for part in parts.clone() {
        let among = among(part.role.term.id, &[part]);
        let need = DeviceNeed { count: part.count as usize, among, is_linked: part.is_linked };
        needs.entry(part.role.term.id).or_default().push(need);
    }
    // A sum goes before a count, which can then be met by the same devices.
    let mut measures = device_measures(clauses);
    measures.sort_by_key(|(_, comparison)| comparison.counts().is_some());
    for (role, comparison) in measures {
        // The further cards that a sum takes must also be able to run what the clauses name.
        let conditions = parts.clone().filter(|part| part.role.term.id == role).flat_map(|part| &part.conditions);
        let runnable: Vec<_> = conditions.filter(|it| matches!(it, Condition::Compatible(_))).collect();
        let is_able = |device: &&Device| judge.individual(device.id, runnable.iter().copied()).is_exact();
        let devices = usable.iter().filter(|device| device.role == role).filter(is_able).collect();
        add_for_measure(judge, comparison, needs.entry(role).or_default(), devices);
    }
    needs.retain(|_, needs| !needs.is_empty());
    if let Some(count) = gpus {
        let needs = needs.entry(gm::HAS_GPU).or_default();
        let kinds: Vec<_> = parts.filter(|part| part.role.term.id == gm::HAS_GPU).collect();
        let is_linked = !kinds.is_empty() && kinds.iter().all(|part| part.is_linked);
        // The cards of a single linked clause stay one linked set, however many they become.
        if count < total(needs) || (is_linked && kinds.len() == 1) {
            needs.clear();
        }
        needs.push(DeviceNeed { count: count - total(needs), among: among(gm::HAS_GPU, &kinds), is_linked });
    }
    needs
}

/// Returns those of a matching node's `devices` that the conditions ask for, or `None` if they ask for no device.
pub fn devices_asked_for<'d>(
    judge: &Judge<'_>,
    conditions: &[Condition],
    node: TermId,
    devices: &'d [Device],
) -> Option<Vec<&'d Device>> {
    let mut ways = alternatives(conditions);
    if ways.len() > 1 {
        ways.retain(|way| judge.individual(node, way.iter().copied()).is_exact());
    }
    let parts: Vec<Vec<_>> = ways.iter().map(|way| device_parts(way.iter().copied()).collect()).collect();
    if parts.iter().any(Vec::is_empty) {
        return None;
    }
    Some(devices.iter().filter(|device| parts.iter().flatten().any(|part| meets(judge, device, part))).collect())
}

fn missed_preferences(judge: &Judge<'_>, preferences: &[Condition], device: &Device) -> usize {
    device_parts(preferences.iter()).filter(|part| !meets(judge, device, part)).count()
}

/// The linked sets among `devices`, as positions in that list.
fn sets_among(judge: &Judge<'_>, devices: &[Device]) -> Vec<Vec<usize>> {
    linked_sets_among(judge.store, &Vec::from_iter(devices.iter().map(|device| device.id)))
}

/// How the devices are joined to each other, for choosing among them.
pub fn card_links(judge: &Judge<'_>, preferences: &[Condition], devices: &[Device]) -> CardLinks {
    let names = |set: Vec<usize>| set.into_iter().map(|at| devices[at].name.clone()).collect();
    let sets: Vec<_> = sets_among(judge, devices).into_iter().map(names).collect();
    let misses = devices.iter().filter(|_| !sets.is_empty());
    let misses = misses.map(|device| (device.name.clone(), missed_preferences(judge, preferences, device)));
    CardLinks { missed_preferences: misses.filter(|(_, missed)| *missed > 0).collect(), sets }
}

/// The clauses that set a lower bound on the number of devices under a role, or on the sum of one of their amounts.
fn device_measures<'a>(clauses: &[&'a Condition]) -> Vec<(TermId, &'a MeasureComparison)> {
    let each = clauses.iter().filter_map(|clause| {
        let Condition::Measure(comparison) = clause else { return None };
        let path = comparison.measure.as_path()?;
        let [role] = path.roles[..] else { return None };
        let adds_up = matches!(path.aggregate, Aggregate::Count | Aggregate::Sum);
        let is_lower_bound = !matches!(comparison.operator, Operator::AtMost | Operator::Less);
        (adds_up && is_lower_bound && comparison.measure.device_roles.contains(&role)).then_some((role, comparison))
    });
    each.collect()
}

/// Raises `needs` until whichever devices are picked for them reach the measure's bound. All are picked from as many of
/// the largest devices as leaves their number lowest.
fn add_for_measure(
    judge: &Judge<'_>,
    comparison: &MeasureComparison,
    needs: &mut Vec<DeviceNeed>,
    devices: Vec<&Device>,
) {
    let Some(path) = comparison.measure.as_path() else { return };
    let of_one = Path { roles: Vec::new(), aggregate: Aggregate::Max, ..path.clone() };
    let amount = |device: &Device| of_one.value(&Profile::read(judge.store, device.id, &of_one.shape())).max(0.0);
    let size = |device: &Device| if path.aggregate == Aggregate::Sum { amount(device) } else { 1.0 };
    let mut devices: Vec<_> = devices.into_iter().map(|device| (size(device), device.name.clone())).collect();
    devices.sort_by(|a, b| b.0.total_cmp(&a.0));
    let reaches =
        |sum: f64| sum > comparison.limit() || (sum == comparison.limit() && comparison.operator != Operator::Greater);
    // The number of devices that is enough even if the smallest of the `largest` are picked.
    let enough_of = |largest: usize| {
        (0..=largest).find(|count| reaches(devices[largest - count..largest].iter().map(|(size, _)| size).sum()))
    };
    let serves_needs = |largest: &usize| {
        let among = |need: &DeviceNeed| (0..*largest).filter(|at| need.among.contains(&devices[*at].1)).collect();
        Assignment::complete(needs.iter().map(among).collect(), needs.iter().map(|need| need.count)).is_some()
    };
    let shortest = (0..=devices.len()).find(serves_needs).unwrap_or(devices.len());
    let options =
        (shortest..=devices.len()).rev().filter_map(|largest| Some((enough_of(largest)?.max(total(needs)), largest)));
    let (count, largest) = options.min_by_key(|(count, _)| *count).unwrap_or((devices.len() + 1, devices.len()));
    for need in needs.iter_mut() {
        need.among.retain(|name| devices[..largest].iter().any(|(_, own)| own == name));
    }
    if count > total(needs) {
        let among = devices[..largest].iter().map(|(_, name)| name.clone()).collect();
        needs.push(DeviceNeed::of(count - total(needs), among));
    }
}

/// Whether each device clause can be given as many of `devices` as it asks for, with none serving two.
pub fn can_be_met(judge: &Judge<'_>, clauses: &[&Condition], devices: &[Device]) -> bool {
    can_be_assigned(judge, &Vec::from_iter(device_parts(clauses.iter().copied())), devices)
}

fn can_be_assigned(judge: &Judge<'_>, parts: &[&Part], devices: &[Device]) -> bool {
    let options = parts.iter().map(|part| (0..devices.len()).filter(|at| meets(judge, &devices[*at], part)).collect());
    let is_linked: Vec<_> = parts.iter().map(|part| part.needs_links()).collect();
    let sets = if is_linked.contains(&true) { sets_among(judge, devices) } else { Vec::new() };
    let counts = || parts.iter().map(|part| part.count as usize);
    confinements(&Vec::from_iter(options), &is_linked, &sets).any(|it| Assignment::complete(it, counts()).is_some())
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
    let suits_role = |parts: &[&Part], role: TermId, is_measured: bool| {
        let parts: Vec<_> = parts.iter().copied().filter(|part| part.role.term.id == role).collect();
        let held: Vec<_> = held.iter().filter(|device| device.role == role).cloned().collect();
        let are_all_wanted =
            || is_measured || held.iter().all(|device| parts.iter().any(|part| meets(judge, device, part)));
        let has_enough = held.len() >= parts.iter().map(|part| part.count as usize).sum();
        match (allocation.exclusive, allocation.was_exclusive) {
            (true, _) => (role != gm::HAS_GPU && held.is_empty()) || can_be_assigned(judge, &parts, &held),
            (false, true) => true,
            (false, false) => are_all_wanted() && (!has_enough || can_be_assigned(judge, &parts, &held)),
        }
    };
    alternatives(conditions).into_iter().any(|way| {
        let parts: Vec<_> = device_parts(way.iter().copied()).collect();
        let is_measured = |role| device_measures(&way).iter().any(|(measured, _)| *measured == role);
        parts.iter().map(|part| part.role.term.id).all(|role| suits_role(&parts, role, is_measured(role)))
            && judge.individual(node, way.iter().copied()).is_exact()
    })
}
