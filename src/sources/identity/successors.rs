//! Notices that a change has given a node another name or site, and notes its former key.

use std::collections::BTreeSet;

use super::evidence::{Evidence, names_of, nodes_named};
use super::notes::{Notes, term_of_key};
use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::gm;
use crate::knowledge::catalog::{FormerKeys, iri_of_key, key_of, nodes_with_card};
use crate::knowledge::merge::Observer;
use crate::knowledge::store::{Edit, Store};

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

    /// Returns the edit that links each key that the change has taken away to the node that had it, and lists the old and
    /// the new key of each such node.
    pub fn lost_keys(self) -> (Option<Edit>, BTreeSet<(NodeKey, NodeKey)>) {
        let Self { before, after, touched } = self;
        let mut notes = Notes::on(after);
        let mut renamed = BTreeSet::new();
        for &node in touched.iter().filter(|id| before.is_a(**id, gm::NODE)) {
            let key = key_of(before, node);
            let is_unchanged = after.is_a(node, gm::NODE) && key_of(after, node) == key;
            let successor = if is_unchanged || has_key(after, &key) {
                self.successor_of_lingering(node, &key)
            } else if FormerKeys::of(after).present_key(&key).is_none() {
                self.same_individual(node, &key)
                    .or_else(|| self.holder_of_its_cards(node))
                    .or_else(|| self.new_namesake(node, &key))
                    .or_else(|| self.namesake_from_the_same_file(node, &key))
            } else {
                None
            };
            if let Some(successor) = successor {
                *notes.clear(term_of_key(&key), gm::NOW_KNOWN_AS) = vec![notes.term(successor)];
                renamed.insert((key, key_of(after, successor)));
            }
        }
        (notes.into_edit(), renamed)
    }

    /// Returns the successor of a node that one source has given another key, while other sources still use the old one.
    /// What those say then counts for the successor. A scheduler has to be told of its nodes by its own names, so a name
    /// that it uses stays a node of its own.
    fn successor_of_lingering(self, node: TermId, key: &NodeKey) -> Option<TermId> {
        let Self { before, after, .. } = self;
        let has_left = |same: TermId| {
            naming_sources(before, same).any(|source| naming_sources(after, same).all(|other| other != source))
                || (after.is_a(same, gm::NODE) && key_of(after, same) != *key)
        };
        if !names_of(self.before, node).any(has_left) {
            return None;
        }
        // Only the statements about a key's own IRI can be moved to another node.
        let lingering = after.terms.find_iri(&iri_of_key(key))?;
        if !after.is_a(lingering, gm::NODE)
            || key_of(after, lingering) != *key
            || after.same_as(lingering).nth(1).is_some()
        {
            return None;
        }
        let remaining = Evidence::on(after, [lingering]);
        let moved = before.same_as(node).find(|same| after.is_a(*same, gm::NODE) && key_of(after, *same) != *key);
        let successor = moved
            .or_else(|| self.new_namesake(node, key).filter(|_| key.site.is_some()))
            .or_else(|| self.holder_of_its_cards(node).filter(|_| remaining.observers.is_empty()))?;
        let is_listed_beside =
            Evidence::on(after, after.same_as(successor)).sources.iter().any(|it| remaining.sources.contains(it));
        let new_key = key_of(after, successor);
        let is_scheduled = remaining.observers.iter().any(|(observer, _)| *observer == Observer::Scheduler);
        // A node that has only lost its site is joined to the other, if they are one machine.
        let is_possible = if new_key.name == key.name { new_key.site.is_some() } else { !is_scheduled };
        (successor != lingering && !is_listed_beside && is_possible).then_some(successor)
    }

    /// Returns the node itself, if it has kept an IRI and changed its key.
    fn same_individual(self, node: TermId, key: &NodeKey) -> Option<TermId> {
        let remaining = self.before.same_as(node).filter(|same| self.after.is_a(*same, gm::NODE));
        remaining.min_by_key(|same| self.after.terms.text(*same) != iri_of_key(key))
    }

    /// Returns the one node that now has just the cards which `node` had.
    fn holder_of_its_cards(self, node: TermId) -> Option<TermId> {
        let after = self.after;
        let had = Evidence::on(self.before, names_of(self.before, node));
        let [holder] = nodes_with_card(after, had.uuids.first()?)[..] else { return None };
        had.has_same_cards_as(&Evidence::on(after, names_of(after, holder))).then_some(holder)
    }

    /// Returns the node of the same name that the same file gave, when that was imported again at another site.
    fn namesake_from_the_same_file(self, node: TermId, key: &NodeKey) -> Option<TermId> {
        let origins = |store: &Store, node: TermId| -> BTreeSet<String> {
            naming_sources(store, node).filter_map(|source| store.sources.info(source)?.origin.clone()).collect()
        };
        let own = origins(self.before, node);
        let mut namesakes = nodes_named(self.after, &key.name);
        namesakes.retain(|other| {
            let is_beside =
                naming_sources(self.before, *other).any(|it| naming_sources(self.before, node).any(|own| own == it));
            !is_beside && !origins(self.after, *other).is_disjoint(&own)
        });
        if let [only] = namesakes[..] { Some(only) } else { None }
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
        let cards = Evidence::on(before, names_of(self.before, node))
            .shares_a_card_with(&Evidence::on(after, after.same_as(only)));
        (cards != Some(false)).then_some(only)
    }
}
