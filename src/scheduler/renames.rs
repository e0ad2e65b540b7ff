//! Keeps a booking on its very nodes and cards when those get other names.
//!
//! The calendar knows nodes by their keys and cards by their names. A name such as `gpu1` is only a position, so each
//! allocation also records which card it holds, and is renamed after every change to its node.

use std::sync::Arc;

use super::bookable::BookableNodes;
use crate::base::values::{CardIdentity, TermId};
use crate::knowledge::catalog::{FormerKeys, Identified, devices_of};
use crate::knowledge::merge::card_described_as;
use crate::matching::MISSING;
use crate::planning::NodeAllocation;
use crate::planning::booking::BookingRecord;

/// A booking whose allocations have been brought up to date.
pub struct Renamed {
    pub booking: BookingRecord,
    /// Each change of a name, in words. It is empty if only more has become known of the same cards.
    pub notes: Vec<String>,
}

impl BookableNodes {
    fn identified(&self, node: TermId) -> Identified {
        Identified::of(&self.snapshot.store, devices_of(&self.snapshot.store, node))
    }

    /// Records which card each newly allocated name stands for.
    pub fn identify_cards(&self, booking: &mut BookingRecord) {
        for allocation in booking.legs.iter_mut().flat_map(|leg| &mut leg.allocations) {
            if allocation.cards().count() < allocation.gpus.len()
                && let Some(node) = self.node(&allocation.node)
            {
                let devices = self.identified(node);
                for (device, identity) in allocation.gpus.iter().filter_map(|name| devices.named(name)) {
                    allocation.identities.entry(device.name.clone()).or_insert_with(|| identity.clone());
                }
            }
        }
    }

    /// Returns the booking under the present names of its nodes and cards, or `None` if it is up to date.
    pub fn renamed(&self, booking: &BookingRecord) -> Option<Renamed> {
        let mut notes = Vec::new();
        let mut renamed = None::<BookingRecord>;
        for (leg, allocations) in booking.legs.iter().map(|leg| &leg.allocations).enumerate() {
            for (at, allocation) in allocations.iter().enumerate() {
                if let Some(present) = self.renamed_allocation(allocation, &mut notes) {
                    renamed.get_or_insert_with(|| booking.clone()).legs[leg].allocations[at] = present;
                }
            }
        }
        let mut booking = renamed?;
        let former_keys = FormerKeys::of(&self.snapshot.store);
        let released = booking.released.iter_mut().map(|(_, allocation)| &mut allocation.node);
        for node in released.chain(booking.receipts.iter_mut().map(|receipt| &mut receipt.node)) {
            *node = former_keys.present_key(node).unwrap_or(node.clone());
        }
        notes.dedup();
        Some(Renamed { booking, notes })
    }

    fn renamed_allocation(&self, allocation: &NodeAllocation, notes: &mut Vec<String>) -> Option<NodeAllocation> {
        let new_key = FormerKeys::of(&self.snapshot.store).present_key(&allocation.node);
        if new_key.is_none() && allocation.gpus.is_empty() {
            return None;
        }
        let mut present = allocation.clone();
        if let Some(key) = new_key {
            notes.push(format!("{} is now {key}", allocation.node));
            present.former_keys.push(std::mem::replace(&mut present.node, key));
        }
        let devices = self.identified(self.node(&present.node)?);
        let mut cards = Vec::<(Arc<str>, CardIdentity)>::new();
        for held in &allocation.gpus {
            let name = held.trim_end_matches(MISSING);
            let known = allocation.identities.get(held).or(devices.named(name).map(|(_, identity)| identity));
            let is_taken = |name: &str| cards.iter().any(|(taken, _)| **taken == *name);
            match known.and_then(|known| devices.find(name, known)).filter(|(device, _)| !is_taken(&device.name)) {
                Some((device, identity)) => {
                    notes.extend((*device.name != *name).then(|| format!("{name} is now {}", device.name)));
                    cards.push((device.name.clone(), known.unwrap_or(identity).updated_to(identity)));
                }
                None => {
                    let mut marked =
                        if held.ends_with(MISSING) { held.to_string() } else { format!("{held}{MISSING}") };
                    while is_taken(&marked) {
                        marked += MISSING;
                    }
                    cards.push((marked.into(), known.cloned().unwrap_or_default()));
                }
            }
        }
        present.set_cards(cards);
        (present != *allocation).then_some(present)
    }

    /// Identifies the cards of a booking from format 2, which has only their names. Those were the names of the source
    /// with the highest precedence, and not the machine's own.
    pub fn identify_described_cards(&self, booking: &mut BookingRecord) {
        let store = &self.snapshot.store;
        for allocation in booking.legs.iter_mut().flat_map(|leg| &mut leg.allocations) {
            let Some(node) = self.node(&allocation.node).filter(|_| allocation.identities.is_empty()) else { continue };
            let devices = self.identified(node);
            for name in &allocation.gpus {
                let identity = match card_described_as(store, node, name) {
                    Some(card) => devices.0.iter().find(|(device, _)| Some(device.id) == card),
                    None => devices.named(name),
                };
                // An identity that is left empty is that of no card.
                allocation.identities.insert(name.clone(), identity.map(|(_, it)| it.clone()).unwrap_or_default());
            }
        }
    }
}
