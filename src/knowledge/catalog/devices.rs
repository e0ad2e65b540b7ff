//! A node's devices: their names, their states, and which of them a stored identity stands for.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Taxonomy;
use crate::base::links::linked_sets;
use crate::base::values::{CardIdentity, TermId, is_same_uuid, is_up, slice_profile};
use crate::base::vocab::{self, gm, rdf};
use crate::knowledge::store::Store;

/// One card, slice or other device of a node.
#[derive(Clone, Debug)]
pub struct Device {
    pub id: TermId,
    /// The property that links the node to it.
    pub role: TermId,
    /// What people call it, such as `gpu0`. No other device under this role on the node has the name.
    pub name: Arc<str>,
}

/// Returns all of a node's devices that can be booked.
pub fn devices_of(store: &Store, node: TermId) -> Vec<Device> {
    store.facts.subjects(rdf::TYPE, gm::DEVICE_PROPERTY).flat_map(|role| devices_under(store, node, role)).collect()
}

/// Returns a node's devices, and also its cards that can only be booked by the slice.
pub fn devices_and_sliced_cards(store: &Store, node: TermId) -> Vec<Device> {
    [devices_of(store, node), devices_under(store, node, gm::HAS_SLICED_GPU)].concat()
}

/// Returns a node's devices under `role`, sorted so that `gpu2` comes before `gpu10`. A device goes by its `gm:name`, or
/// else by its IRI's local name, or else by a generated name such as `gpu0`.
fn devices_under(store: &Store, node: TermId, role: TermId) -> Vec<Device> {
    let natural = |text: &str| (text.len(), text.to_owned());
    let mut devices: Vec<_> = store.parts(node, role).collect();
    devices.sort_by_cached_key(|device| natural(store.terms.text(*device)));
    let mut named = BTreeMap::new();
    for (at, device) in devices.into_iter().enumerate() {
        let own = store.text_of(device, gm::NAME).or(device.is_iri().then(|| store.plain_text(device)));
        let short_name = || store.text_of(role, gm::SHORT_NAME).unwrap_or_else(|| store.plain_text(role));
        let mut name = own.map_or_else(|| format!("{}{at}", short_name()), str::to_owned);
        while named.contains_key(&natural(&name)) {
            name = format!("{name}#{at}");
        }
        named.insert(natural(&name), device);
    }
    named.into_iter().map(|((_, name), id)| Device { id, role, name: name.into() }).collect()
}

/// Returns the sets of `devices` that are all joined to each other, as positions in that list.
pub fn linked_sets_among(store: &Store, devices: &[TermId]) -> Vec<Vec<usize>> {
    let positions: rustc_hash::FxHashMap<_, _> = devices.iter().copied().zip(0..).collect();
    let positions = &positions;
    let links = devices.iter().enumerate().flat_map(|(at, device)| {
        store.facts.objects(*device, gm::LINKED_TO).filter_map(move |other| Some((at, *positions.get(&other)?)))
    });
    linked_sets(devices.len(), links)
}

/// Returns the nodes that list the card or the slice with this UUID.
pub fn nodes_with_card(store: &Store, uuid: &str) -> Vec<TermId> {
    let literal = store.terms.find(oxigraph::model::LiteralRef::new_simple_literal(uuid));
    let cards = literal.into_iter().flat_map(|uuid| store.facts.subjects(gm::UUID, uuid));
    let roles = [gm::HAS_GPU, gm::HAS_SLICED_GPU, gm::HAS_MIG_SLICE];
    let owners = cards.flat_map(|card| roles.into_iter().flat_map(move |role| store.facts.subjects(role, card)));
    let mut nodes: Vec<_> = owners.filter(|id| store.is_a(*id, gm::NODE)).map(|id| store.representative(id)).collect();
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}

/// Returns a state that keeps a node or a device from being booked, if it has one.
pub fn bad_state(store: &Store, id: TermId) -> Option<&str> {
    store.facts.objects(id, gm::STATE).map(|state| store.plain_text(state)).filter(|state| !is_up(state)).min()
}

/// Returns the reasons that sources give for the state of a node or a device.
pub fn state_reason(store: &Store, id: TermId) -> Option<String> {
    let mut reasons: Vec<_> = store.facts.objects(id, gm::STATE_REASON).map(|it| store.plain_text(it)).collect();
    reasons.sort_unstable();
    (!reasons.is_empty()).then(|| reasons.join("; "))
}

/// Says why a node or a device cannot be booked, as in `drained (bad fan)`. It is `None` if it can.
pub fn out_of_service(store: &Store, id: TermId) -> Option<String> {
    let state = bad_state(store, id)?.to_lowercase();
    Some(state_reason(store, id).map_or(state.clone(), |reason| format!("{state} ({reason})")))
}

/// The devices of one node, each with its identity.
pub struct Identified(pub Vec<(Device, CardIdentity)>);

impl Identified {
    pub fn of(store: &Store, devices: Vec<Device>) -> Self {
        let mut identified = Vec::<(Device, CardIdentity)>::new();
        for device in devices {
            let mut identity = describe(store, &device);
            identity.order = identified.iter().filter(|(_, earlier)| earlier.is_alike(&identity)).count();
            identified.push((device, identity));
        }
        Self(identified)
    }

    pub fn named(&self, name: &str) -> Option<&(Device, CardIdentity)> {
        self.0.iter().find(|(device, _)| *device.name == *name)
    }

    /// Finds the device that had the identity `known`, and was then called `name`.
    pub fn find(&self, name: &str, known: &CardIdentity) -> Option<&(Device, CardIdentity)> {
        let mut peers = self.0.iter().filter(|(_, it)| it.role == known.role);
        if let Some(uuid) = &known.uuid
            && peers.clone().any(|(_, it)| it.uuid.is_some())
        {
            return peers.find(|(_, it)| it.uuid.as_ref().is_some_and(|own| is_same_uuid(own, uuid)));
        }
        if known.bus_address.is_some() && peers.clone().any(|(_, it)| it.bus_address.is_some()) {
            return peers.find(|(_, it)| it.bus_address == known.bus_address);
        }
        let mut alike = peers.clone().filter(|(_, it)| it.is_alike(known)).peekable();
        if alike.peek().is_some() {
            return alike.nth(known.order);
        }
        // No card of that model is left. The card may still be there, if a source has named its model more or less
        // exactly, or has corrected its memory.
        peers.find(|(device, it)| *device.name == *name && could_be_renamed(known, it))
    }
}

/// Whether two descriptions that are not alike could be of one card.
fn could_be_renamed(a: &CardIdentity, b: &CardIdentity) -> bool {
    match (&a.class, &b.class, a.model.as_ref().zip(b.model.as_ref())) {
        (Some(a), Some(b), models) => a == b && models.is_none_or(|(a, b)| a == b),
        (None, None, Some((a, b))) => a.contains(b.as_str()) || b.contains(a.as_str()),
        _ => true,
    }
}

/// Reads a device's identity, apart from its order.
fn describe(store: &Store, device: &Device) -> CardIdentity {
    let text = |property| store.text_of(device.id, property);
    let model = text(gm::MODEL).map(|name| {
        slice_profile(name).unwrap_or_else(|| name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect())
    });
    CardIdentity {
        // A card stays the same card when it is cut into slices.
        role: store.terms.text(if device.role == gm::HAS_SLICED_GPU { gm::HAS_GPU } else { device.role }).to_owned(),
        uuid: text(gm::UUID).map(str::to_owned),
        bus_address: text(gm::BUS_ADDRESS).map(str::to_owned),
        model,
        label: text(gm::MODEL).map(str::to_owned),
        class: model_class(store, device.id).map(|class| store.terms.text(class).to_owned()),
        memory: store.number_of(device.id, gm::MEMORY).map(f64::round),
        order: 0,
    }
}

/// Returns the class of a card's model. A class that has classes of ours below it, such as a maker's, is no model. One
/// of our own classes is preferred to a site's, which may only group cards.
pub fn model_class(store: &Store, card: TermId) -> Option<TermId> {
    let taxonomy = Taxonomy(store);
    let is_ours = |class: TermId| vocab::is_ours(store.terms.text(class));
    let classes = store.facts.objects(card, rdf::TYPE).filter(|it| it.is_iri() && taxonomy.is_under(*it, gm::GPU));
    let models = classes.filter(|class| !taxonomy.descendants(*class).skip(1).any(is_ours));
    models.min_by_key(|class| (!is_ours(*class), store.terms.text(*class)))
}

/// A card's model as its inventory writes it, or else the name of its model's class.
pub fn model_name(store: &Store, card: TermId) -> Option<&str> {
    store.text_of(card, gm::MODEL).or_else(|| model_class(store, card).map(|class| store.plain_text(class)))
}
