//! What share of a node goes with some of its cards, and which of the cards are in use.

use std::sync::Arc;

use super::device_needs::total;
use crate::base::values::{TermId, slice_profile};
use crate::base::vocab::gm;
use crate::knowledge::catalog::Device;
use crate::knowledge::import::drivers::IDLE;
use crate::knowledge::store::Store;
use crate::planning::DeviceNeed;

/// A card is counted as this many parts. Every number of slices that a card can be cut into divides it.
const CARD: u64 = 420;
/// How many of the smallest slices a card is taken to have, if it is not known which card a slice is cut from.
const SLICES_IN_A_CARD: u64 = 7;

/// The share of a node that the devices which are needed under `role` stand for, as a numerator and a denominator.
pub fn device_share(store: &Store, node: TermId, role: TermId, needs: &[DeviceNeed], usable: &[Device]) -> (u64, u64) {
    if ![gm::HAS_GPU, gm::HAS_MIG_SLICE].contains(&role) {
        return (total(needs) as u64, store.parts(node, role).count() as u64);
    }
    let slices: Vec<_> = store.parts(node, gm::HAS_MIG_SLICE).collect();
    let parts_of = |slice: TermId| parts_of_slice(store, slice, &slices);
    let sliced_cards = slices.iter().map(|slice| parts_of(*slice)).sum::<u64>().div_ceil(CARD);
    let sliced_cards = sliced_cards.max(store.parts(node, gm::HAS_SLICED_GPU).count() as u64);
    let all = (store.parts(node, gm::HAS_GPU).count() as u64 + sliced_cards) * CARD;
    if role == gm::HAS_GPU {
        return (total(needs) as u64 * CARD, all);
    }
    let taken = needs.iter().flat_map(|need| need.among.iter().take(need.count));
    let taken = taken.filter_map(|name| usable.iter().find(|device| device.role == role && device.name == *name));
    (taken.map(|slice| parts_of(slice.id)).sum(), all)
}

/// How many of its card's parts a slice is. `slices` are all those of its node.
fn parts_of_slice(store: &Store, slice: TermId, slices: &[TermId]) -> u64 {
    // A profile such as `3g.40gb` starts with the slice's size.
    let size = |slice: TermId| {
        let profile = store.text_of(slice, gm::MODEL).and_then(slice_profile);
        profile.and_then(|it| it[..1].parse::<u64>().ok()).unwrap_or(1).max(1)
    };
    let card_of = |slice: TermId| store.facts.objects(slice, gm::SLICE_OF).next();
    let on_its_card = card_of(slice).map_or(SLICES_IN_A_CARD, |card| {
        slices.iter().filter(|other| card_of(**other) == Some(card)).map(|other| size(*other)).sum()
    });
    CARD * size(slice) / on_its_card.max(1)
}

/// The names of the devices that compute at present, or on which someone has a process.
pub fn in_use(store: &Store, devices: &[Device]) -> Vec<Arc<str>> {
    let is_in_use = |device: &&Device| {
        store.facts.objects(device.id, gm::USED_BY).len() > 0
            || store.number_of(device.id, gm::UTILIZATION).is_some_and(|share| share >= IDLE)
    };
    devices.iter().filter(is_in_use).map(|device| device.name.clone()).collect()
}

/// How many CPUs a booking on the node takes at a time. Slurm gives a job whole cores, with all their threads.
pub fn cpu_step(store: &Store, node: TermId) -> Option<u64> {
    store.parts(node, gm::HAS_LRM).find(|system| store.is_a(*system, gm::SLURM))?;
    let cpus = store.number_of(node, gm::TOTAL_CPUS)?;
    let cores = store.number_of(node, gm::CORES).unwrap_or(cpus);
    // The CPUs that are kept for the system are not among `cpus`, but their cores are among `cores`.
    Some((cpus / cores.max(1.0)).ceil().max(1.0) as u64)
}
