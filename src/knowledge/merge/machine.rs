//! Merges all the descriptions of one machine.

use std::collections::{BTreeMap, BTreeSet};

use oxigraph::model::Literal;

use super::card_lists::{CardList, card_lists, may_list_cards};
use super::cards::{Cards, Fate};
use super::pairing::Models;
use super::precedence;
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdf};
use crate::knowledge::catalog::FormerKeys;
use crate::knowledge::store::{Dictionary, Graph, SourceKind, Statement, Store, Triple};

/// A machine that has several names, or whose cards several sources list.
pub struct Machine<'a> {
    store: &'a Store,
    models: &'a Models<'a>,
    /// Maps each individual that stands for the machine to the one under which its statements are in force.
    members: BTreeMap<TermId, TermId>,
}

/// What follows from the descriptions of one machine.
pub struct Outcome<'a> {
    /// The node and the parts that were merged, under all their names.
    pub subjects: Vec<TermId>,
    /// All that is in force about `subjects`.
    pub in_force: Vec<Statement<'a>>,
    /// The statements that lost by precedence, under the names that are in force.
    pub overridden: Vec<Statement<'a>>,
}

impl<'a> Machine<'a> {
    /// Returns the machine that `subject` stands for, unless it is no node or precedence alone is enough for it.
    pub fn around(store: &'a Store, models: &'a Models<'a>, subject: TermId) -> Option<Self> {
        let sources = &store.sources;
        let former_keys = FormerKeys::of(store);
        let node = former_keys.node_of(subject).unwrap_or(subject);
        let listing = sources.graphs_about(node).filter(|graph| *sources.kind_of(graph) != SourceKind::Live);
        let has_other_names = store.same_as(node).nth(1).is_some() || !former_keys.of_node(node).is_empty();
        if !has_other_names && listing.filter(|graph| may_list_cards(store, graph, node)).nth(1).is_none() {
            return None;
        }
        let mut members = BTreeMap::new();
        for same in store.same_as(node) {
            let same = former_keys.node_of(same).unwrap_or(same);
            members.insert(same, same);
            members.extend(former_keys.of_node(same).into_iter().map(|former| (former, same)));
        }
        let is_node = store.is_a(node, gm::NODE)
            || members.keys().flat_map(|it| sources.stated_about(*it)).any(|it| it.fact[1..] == [rdf::TYPE, gm::NODE]);
        is_node.then_some(Self { store, models, members })
    }

    fn card_lists(&self) -> Vec<CardList<'a>> {
        card_lists(self.store, self.models, &self.members)
    }

    pub fn merged(&self, terms: &mut Dictionary) -> Outcome<'a> {
        let sources = &self.store.sources;
        let cards = Cards::of(self.store, self.models, self.card_lists());
        let parts = self.parts_of_former_keys(&cards);
        let subjects: BTreeSet<_> =
            self.members.keys().chain(parts.keys()).chain(parts.values()).copied().chain(cards.subjects()).collect();

        let mut in_force = Vec::new();
        let mut competing = BTreeMap::<TermId, Vec<Statement<'a>>>::new();
        let mut under_former_keys = Vec::<&Graph>::new();
        for statement @ Statement { fact, graph } in subjects.iter().flat_map(|it| sources.stated_about(*it)) {
            let is_former = self.members.get(&fact[0]).is_some_and(|node| *node != fact[0]);
            if fact[1] == gm::NOW_KNOWN_AS {
                in_force.push(statement);
            } else if is_former && [gm::NAME, gm::SITE].contains(&fact[1]) {
                under_former_keys.push(graph);
            } else {
                match cards.fate_of(statement) {
                    Fate::Dropped => {}
                    Fate::InForce(fact) => in_force.push(Statement { fact: self.renamed(fact, &parts), graph }),
                    Fate::Competes(fact) => {
                        let fact = self.renamed(fact, &parts);
                        competing.entry(fact[0]).or_default().push(Statement { fact, graph });
                    }
                }
            }
        }
        let mut overridden = Vec::new();
        for statements in competing.into_values() {
            let (standing, lost) = precedence::decide(sources, statements, &under_former_keys);
            in_force.extend(standing);
            overridden.extend(lost);
        }
        let same =
            cards.under_own_iris().map(|(card, own, graph)| Statement { fact: [card, owl::SAME_AS, own], graph });
        in_force.extend(same);
        for (list, text) in cards.disagreements() {
            let fact = [self.members[&list.node], gm::DISAGREEMENT, terms.intern(&Literal::from(text))];
            in_force.push(Statement { fact, graph: list.graph });
        }
        Outcome { subjects: Vec::from_iter(subjects), in_force, overridden }
    }

    /// Puts the node's and its parts' present names into a fact.
    fn renamed(&self, [subject, property, value]: Triple, parts: &BTreeMap<TermId, TermId>) -> Triple {
        let present = |id: TermId| self.members.get(&id).or(parts.get(&id)).copied().unwrap_or(id);
        [present(subject), property, present(value)]
    }

    /// Maps each part that is named after a former key, such as a processor, to the part of the same name that some
    /// source gives the node. Cards are left out, since their names say nothing of which they are.
    fn parts_of_former_keys(&self, cards: &Cards<'_>) -> BTreeMap<TermId, TermId> {
        let Store { sources, terms, .. } = self.store;
        let mut parts = BTreeMap::new();
        for (&former, &node) in self.members.iter().filter(|(former, node)| former != node) {
            let counterpart = |part: TermId| {
                let name = terms.text(part).strip_prefix(terms.text(former)).filter(|rest| rest.starts_with('/'))?;
                let other = terms.find_iri(&format!("{}{name}", terms.text(node)))?;
                sources.stated_about(other).next().map(|_| (part, other))
            };
            let linked = sources.stated_about(former).map(|it| it.fact[2]).filter(|part| part.is_iri());
            parts.extend(linked.filter(|part| !cards.subjects().any(|card| card == *part)).filter_map(counterpart));
        }
        parts
    }
}

/// Returns the card that `name` stands for in the node's description with the highest precedence, or `Some(None)` if
/// that card does not exist. Returns `None` unless several sources list the node's cards and one has that name.
pub fn card_described_as(store: &Store, node: TermId, name: &str) -> Option<Option<TermId>> {
    let models = Models::of(store);
    let lists = Machine::around(store, &models, node)?.card_lists();
    Some(Cards::of(store, &models, lists).described_as(name)?.map(|card| store.representative(card)))
}
