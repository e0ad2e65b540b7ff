//! What the sources say that tells one machine from another.

use std::collections::BTreeSet;

use oxigraph::model::LiteralRef;

use crate::base::values::{TermId, is_same_uuid};
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::{FormerKeys, key_of};
use crate::knowledge::merge::{Observer, observer_of};
use crate::knowledge::store::Store;

/// Returns the nodes that have this name, each once.
pub fn nodes_named(store: &Store, name: &str) -> Vec<TermId> {
    let literal = store.terms.find(LiteralRef::new_simple_literal(name));
    let named = literal.into_iter().flat_map(|literal| store.facts.subjects(gm::NAME, literal));
    let nodes = named.filter(|id| store.is_a(*id, gm::NODE) && store.representative(*id) == *id);
    nodes
        .filter(|node| store.facts.objects(*node, gm::NAME).len() == 1 || *key_of(store, *node).name == *name)
        .collect()
}

/// Lists all the individuals that stand for a node: those that are the same, and the IRIs of their former keys.
pub fn names_of(store: &Store, node: TermId) -> impl Iterator<Item = TermId> {
    store.same_as(node).flat_map(move |same| FormerKeys::of(store).of_node(same).into_iter().chain([same]))
}

/// Returns the UUIDs that any source gives the node's cards, also of those that are not on offer.
pub fn uuids_of(store: &Store, node: TermId) -> Vec<&str> {
    Evidence::on(store, names_of(store, node)).uuids
}

/// What the sources say of some individuals, under those very names.
#[derive(Default)]
pub struct Evidence<'a> {
    /// The sources that describe them.
    pub sources: Vec<&'a str>,
    /// The sources that observe them.
    pub observers: BTreeSet<(Observer, &'a str)>,
    pub uuids: Vec<&'a str>,
}

impl<'a> Evidence<'a> {
    pub fn on(store: &'a Store, individuals: impl IntoIterator<Item = TermId>) -> Self {
        let mut evidence = Self::default();
        for node in individuals {
            for graph in store.sources.graphs_stating(node, rdf::TYPE) {
                evidence.sources.push(&graph.source);
                evidence.observers.extend(observer_of(store, graph).map(|observer| (observer, &*graph.source)));
                let cards =
                    [gm::HAS_GPU, gm::HAS_SLICED_GPU].into_iter().flat_map(|role| graph.triples.objects(node, role));
                let uuids = cards.flat_map(|card| graph.triples.objects(card, gm::UUID));
                evidence.uuids.extend(uuids.map(|uuid| store.terms.text(uuid)));
            }
        }
        evidence
    }

    /// Whether both know their cards' UUIDs, and those are the same.
    pub fn has_same_cards_as(&self, other: &Self) -> bool {
        let [own, theirs] = [self, other].map(|it| BTreeSet::from_iter(&it.uuids));
        !own.is_empty() && own == theirs
    }

    /// Whether the two have a card in common. It is `None` unless both know their cards' UUIDs.
    pub fn shares_a_card_with(&self, other: &Self) -> Option<bool> {
        let are_known = !self.uuids.is_empty() && !other.uuids.is_empty();
        are_known.then(|| self.uuids.iter().any(|own| other.uuids.iter().any(|theirs| is_same_uuid(own, theirs))))
    }
}
