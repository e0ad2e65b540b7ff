//! Notices that a change has given a node another name or site, and notes its former key.

use oxigraph::model::LiteralRef;

use super::evidence::{Evidence, nodes_named};
use super::notes::{Notes, term_of_key};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::gm;
use crate::knowledge::catalog::{FormerKeys, iri_of_key, key_of};
use crate::knowledge::store::{AGENT_SOURCES, Edit, Store};

/// The facts before and after a change, and the individuals that it touched.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub before: &'a Store,
    pub after: &'a Store,
    pub touched: &'a [TermId],
}

fn has_key(store: &Store, key: &NodeKey) -> bool {
    nodes_named(store, &key.name).into_iter().any(|node| key_of(store, node) == *key)
}

/// The sources that give an individual its name.
fn naming_sources(store: &Store, individual: TermId) -> impl Iterator<Item = &str> {
    store.sources.graphs_stating(individual, gm::NAME).map(|graph| &*graph.source)
}

impl Change<'_> {
    /// Returns the edit that forgets the former keys which are some node's own again.
    pub fn reused_keys(self) -> Option<Edit> {
        let former_keys = FormerKeys::of(self.after);
        let mut notes = Notes::on(self.after);
        for &subject in self.touched.iter().filter(|_| !former_keys.is_empty()) {
            if self.after.is_a(subject, gm::NODE) {
                notes.clear(term_of_key(&key_of(self.after, subject)), gm::NOW_KNOWN_AS);
            } else if let Some(node) = former_keys.node_of(subject)
                && naming_sources(self.after, subject).any(|it| naming_sources(self.before, subject).all(|old| old != it))
                // Whether a node with no site stays joined to its namesake is decided with the other joins.
                && self.after.terms.text(subject) != iri_of_key(&NodeKey { site: None, ..key_of(self.after, node) })
            {
                notes.clear(notes.term(subject), gm::NOW_KNOWN_AS);
            }
        }
        notes.into_edit()
    }

    /// Returns the edit that links each key that the change has taken away to the node that had it.
    pub fn lost_keys(self) -> Option<Edit> {
        let Self { before, after, touched } = self;
        let mut notes = Notes::on(after);
        for &node in touched.iter().filter(|id| before.is_a(**id, gm::NODE)) {
            let key = key_of(before, node);
            let is_unchanged = after.is_a(node, gm::NODE) && key_of(after, node) == key;
            let successor = if is_unchanged || has_key(after, &key) {
                let resited = self.is_left_to_its_agent(node).then(|| self.new_namesake(node, &key)).flatten();
                resited.or_else(|| self.is_left_to_descriptions(node).then(|| self.holder_of_its_cards(node))?)
            } else if FormerKeys::of(after).present_key(&key).is_none() {
                self.same_individual(node, &key)
                    .or_else(|| self.holder_of_its_cards(node))
                    .or_else(|| self.new_namesake(node, &key))
            } else {
                None
            };
            if let Some(successor) = successor {
                *notes.clear(term_of_key(&key), gm::NOW_KNOWN_AS) = vec![notes.term(successor)];
            }
        }
        notes.into_edit()
    }

    /// Whether the inventories have just dropped a node that its agent still describes. An agent that names no site is
    /// given the inventory's, so it says nothing against a change of site.
    fn is_left_to_its_agent(self, node: TermId) -> bool {
        let is_agents = |source: &str| source.starts_with(AGENT_SOURCES);
        !naming_sources(self.before, node).all(is_agents) && naming_sources(self.after, node).all(is_agents)
    }

    /// Whether nothing observes the node any more. If its cards have turned up under another name, the descriptions
    /// that remain are out of date.
    fn is_left_to_descriptions(self, node: TermId) -> bool {
        let remaining = Evidence::on(self.after, self.names_before(node));
        remaining.observers.is_empty() && remaining.uuids.is_empty()
    }

    /// Returns the node itself, if it has kept an IRI and changed its key.
    fn same_individual(self, node: TermId, key: &NodeKey) -> Option<TermId> {
        let remaining = self.before.same_as(node).filter(|same| self.after.is_a(*same, gm::NODE));
        remaining.min_by_key(|same| self.after.terms.text(*same) != iri_of_key(key))
    }

    /// Returns the one node that now lists cards which `node` had.
    fn holder_of_its_cards(self, node: TermId) -> Option<TermId> {
        let after = self.after;
        let uuids = Evidence::on(self.before, self.names_before(node)).uuids;
        let literals = uuids.into_iter().filter_map(|uuid| after.terms.find(LiteralRef::new_simple_literal(uuid)));
        let cards = literals.flat_map(|uuid| after.facts.subjects(gm::UUID, uuid));
        let holders = cards
            .flat_map(|card| [gm::HAS_GPU, gm::HAS_SLICED_GPU].map(|role| after.facts.subjects(role, card)))
            .flatten();
        let mut holders: Vec<_> =
            holders.filter(|it| after.is_a(*it, gm::NODE)).map(|it| after.representative(it)).collect();
        holders.sort_unstable();
        holders.dedup();
        if let [only] = holders[..] { Some(only) } else { None }
    }

    /// Returns the node of the same name that the change has brought, if it brought one and took away no other. One with
    /// a site is preferred, since one without may only have ceased to be joined.
    fn new_namesake(self, node: TermId, key: &NodeKey) -> Option<TermId> {
        let Self { before, after, .. } = self;
        let mut others = nodes_named(before, &key.name).into_iter().map(|it| key_of(before, it)).filter(|it| it != key);
        if others.any(|other| !has_key(after, &other)) {
            return None;
        }
        let mut new = nodes_named(after, &key.name);
        new.retain(|it| !has_key(before, &key_of(after, *it)));
        if new.len() > 1 {
            new.retain(|it| key_of(after, *it).site.is_some());
        }
        let [only] = new[..] else { return None };
        let cards =
            Evidence::on(before, self.names_before(node)).shares_a_card_with(&Evidence::on(after, after.same_as(only)));
        (cards != Some(false)).then_some(only)
    }

    /// All the individuals that stood for the node before the change.
    fn names_before(self, node: TermId) -> impl Iterator<Item = TermId> {
        self.before
            .same_as(node)
            .flat_map(move |same| FormerKeys::of(self.before).of_node(same).into_iter().chain([same]))
    }
}
