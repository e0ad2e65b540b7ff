//! Settles what inventories disagree on.
//!
//! When several sources describe one individual, each of its properties is taken from the source that
//! is believed most. The others' values stay in their graphs, but are not in force: the reasoner and
//! the default graph do not see them. Live values come before any inventory. Only those two ever give way, so plain RDF keeps its meaning.

use std::collections::BTreeMap;

use super::sources::Graph;
use super::{SourceKind, Sources, Triple};
use crate::values::TermId;
use crate::vocab::{gm, rdf};

impl Sources {
    /// Brings what is in force up to date with the changes since `earlier`. The lower a format's `rank`, the more it is believed.
    pub fn arbitrate(&mut self, earlier: &Self, rank: impl Fn(&str) -> usize) {
        let kind = |graph: &Graph| self.info(&graph.source).map(|info| &info.kind);
        let rank = |kind: &SourceKind| match kind {
            SourceKind::Live => Some(0),
            SourceKind::Import(format) => Some(1 + rank(format)),
            _ => None,
        };
        if self.iter().all(|(_, info)| rank(&info.kind).is_none()) {
            return;
        }
        let mut rulings = BTreeMap::<_, [Vec<Triple>; 2]>::new();
        for subject in earlier.subjects_changed_in(self) {
            let mut inventories: Vec<_> =
                self.graphs_about(subject).filter_map(|it| Some((rank(kind(it)?)?, it))).collect();
            inventories.sort_by_key(|(rank, graph)| (*rank, &graph.source));
            let is_node = self.asserts([subject, rdf::TYPE, gm::NODE]);
            let mut winners = BTreeMap::<TermId, &Graph>::new();
            for (fact, graph) in
                self.about(subject).flat_map(|fact| self.graphs_asserting(fact).map(move |graph| (fact, graph)))
            {
                // RDF and updates add parts and classes to a machine. A concept file lists them all.
                match kind(graph) {
                    Some(SourceKind::Import(_) | SourceKind::Live) => {}
                    Some(SourceKind::Concepts) => _ = winners.entry(topic(fact, is_node)).or_insert(graph),
                    _ if fact[2].is_literal() => _ = winners.entry(topic(fact, is_node)).or_insert(graph),
                    _ => {}
                }
            }
            for (_, graph) in &inventories {
                for fact in graph.triples.matching([Some(subject), None, None]) {
                    let winner = *winners.entry(topic(fact, is_node)).or_insert(graph);
                    let stands = std::ptr::eq(winner, *graph)
                        || winner.triples.contains(fact)
                        || (is_node && fact[1] == rdf::TYPE)
                        || self.asserts([fact[1], rdf::TYPE, gm::ADDITIVE_PROPERTY]);
                    if stands != self.graphs_asserting(fact).any(|holder| std::ptr::eq(holder, *graph)) {
                        rulings.entry((graph.source.clone(), graph.name)).or_default()[usize::from(stands)].push(fact);
                    }
                }
            }
        }
        for ((source, name), [overridden, restored]) in rulings {
            self.set_in_force(&source, name, overridden, restored);
        }
    }

    /// The source's statements that another source overrides.
    pub fn overridden<'a>(&'a self, source: &str) -> impl Iterator<Item = Triple> + use<'a> {
        self.graphs_of(source).flat_map(|graph| graph.triples.iter()).filter(|fact| !self.asserts(*fact))
    }

    /// The statements in force on the same topic as an overridden one.
    pub fn overriding(&self, fact: Triple) -> impl Iterator<Item = Triple> {
        let is_node = self.asserts([fact[0], rdf::TYPE, gm::NODE]);
        self.about(fact[0]).filter(move |other| topic(*other, is_node) == topic(fact, is_node))
    }
}

/// A part's class and the names that classify it are one statement of what it is.
fn topic([_, predicate, _]: Triple, is_node: bool) -> TermId {
    if !is_node && [gm::MODEL, gm::MICROARCHITECTURE].contains(&predicate) { rdf::TYPE } else { predicate }
}
