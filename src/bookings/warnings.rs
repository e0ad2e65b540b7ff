//! What the owner of a new booking should know about the cards that it takes, and about those that it leaves.

use crate::base::diagnostic::counted;
use crate::base::values::Instant;
use crate::base::vocab::gm;
use crate::config::SOON;
use crate::knowledge::catalog::devices_of;
use crate::matching::in_use;
use crate::planning::NodeAllocation;
use crate::planning::booking::{BookingRecord, Leg};
use crate::scheduler::BookableNodes;
use crate::scheduler::tools::name_of;

/// The most warnings in one reply. A booking of many nodes would repeat the same one.
const MAX_WARNINGS: usize = 5;

pub fn warnings_about(bookable: &BookableNodes, booking: &BookingRecord, now: Instant) -> Vec<String> {
    let named = booking.legs.iter().flat_map(Leg::parts).filter(|_| !booking.is_open);
    let each = named.flat_map(|(interval, allocation)| {
        let used = used_cards(bookable, allocation).filter(|_| interval.start <= now + SOON);
        used.into_iter().chain(stranded_cards(bookable, allocation))
    });
    let legs = booking.legs.iter().filter(|_| !booking.is_open);
    each.chain(legs.flat_map(|leg| installs(bookable, leg))).take(MAX_WARNINGS).collect()
}

/// Says which of the leg's tools have yet to be installed.
fn installs(bookable: &BookableNodes, leg: &Leg) -> Vec<String> {
    let mut warnings = Vec::new();
    for allocation in leg.allocations.iter().filter(|allocation| !allocation.leases.is_empty()) {
        let Some(node) = bookable.node(&allocation.node) else { continue };
        let lacking = bookable.tools_for(&leg.resources, node).into_iter().filter(|tool| tool.deployment.is_none());
        let names = lacking.map(|tool| name_of(&bookable.snapshot.store, tool.activity));
        warnings.extend(names.map(|name| format!("the agent of {} has yet to install `{name}`", allocation.node)));
    }
    warnings
}

fn used_cards(bookable: &BookableNodes, allocation: &NodeAllocation) -> Option<String> {
    let store = &bookable.snapshot.store;
    let node = bookable.node(&allocation.node).filter(|_| !allocation.gpus.is_empty())?;
    let mut used = in_use(store, &devices_of(store, node));
    used.retain(|card| allocation.gpus.contains(card));
    (!used.is_empty()).then(|| format!("someone is using {} of {} at present", used.join(", "), allocation.node))
}

/// Warns if the allocation leaves cards behind, but too few CPUs or no memory for anyone to book them.
fn stranded_cards(bookable: &BookableNodes, allocation: &NodeAllocation) -> Option<String> {
    let store = &bookable.snapshot.store;
    let node = bookable.node(&allocation.node).filter(|_| !allocation.exclusive)?;
    let cards = [gm::HAS_GPU, gm::HAS_MIG_SLICE].iter().map(|role| store.parts(node, *role).count()).sum::<usize>();
    let others = cards.checked_sub(allocation.gpus.len()).filter(|count| *count > 0)?;
    let leaves = |property, taken: u64| store.number_of(node, property).map(|all| all - taken as f64);
    let (taken, flag) = if leaves(gm::TOTAL_CPUS, allocation.amounts.cpus).is_some_and(|left| left < others as f64) {
        (counted(allocation.amounts.cpus as usize, "CPU"), "--cpus")
    } else if leaves(gm::MEMORY, allocation.amounts.memory).is_some_and(|left| left <= 0.0) {
        ("all the memory".to_owned(), "--memory")
    } else {
        return None;
    };
    let stranded = counted(others, "card");
    Some(format!(
        "it takes {taken} of {}, which leaves too little for {stranded} that it does not book; a bound in a goal is \
         booked, and `{flag}` takes less",
        allocation.node
    ))
}
