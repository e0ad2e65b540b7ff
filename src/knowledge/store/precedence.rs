//! Decides which source wins where inventories disagree.
//!
//! When several sources describe one individual, each of its properties is taken from the source with the highest
//! precedence. The other sources' values stay in their graphs, but are not in force: the reasoner and the default graph
//! do not see them. Live values take precedence over any inventory. Only inventories and live values are ever
//! overridden, so plain RDF keeps its meaning.

use std::collections::BTreeMap;

use super::sources::Graph;
use super::{SourceKind, Sources, Triple};
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};

impl Sources {
    /// Decides again which statements are in force, for every subject that changed since `earlier`. `rank` gives the
    /// precedence of an inventory format, and the lowest rank wins.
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
        // For each graph, this collects the statements to override and the statements to restore.
        let mut changes = BTreeMap::<_, [Vec<Triple>; 2]>::new();
        for subject in earlier.subjects_changed_in(self) {
            let mut inventories: Vec<_> =
                self.graphs_about(subject).filter_map(|it| Some((rank(kind(it)?)?, it))).collect();
            inventories.sort_by_key(|(rank, graph)| (*rank, &graph.source));
            let is_node = self.asserts([subject, rdf::TYPE, gm::NODE]);
            // This maps each topic (the property under which statements compete) to the graph whose values win. Sources
            // that are not inventories or live values cannot be overridden, so their topics are entered first.
            let mut winners = BTreeMap::<TermId, &Graph>::new();
            for (fact, graph) in
                self.about(subject).flat_map(|fact| self.graphs_asserting(fact).map(move |graph| (fact, graph)))
            {
                // A statement from an RDF file or a SPARQL update overrides inventories only if its object is a
                // literal, so the parts and classes that it states add to an inventory's. A concept file lists all of a
                // node's parts and classes, so all its statements override.
                let overrides = match kind(graph) {
                    Some(SourceKind::Import(_) | SourceKind::Live) => false,
                    Some(SourceKind::Concepts) => true,
                    _ => fact[2].is_literal(),
                };
                if overrides {
                    winners.entry(topic(fact, is_node)).or_insert(graph);
                }
            }
            for (_, graph) in &inventories {
                for fact in graph.triples.matching([Some(subject), None, None]) {
                    let winner = *winners.entry(topic(fact, is_node)).or_insert(graph);
                    let stands = std::ptr::eq(winner, *graph)
                        || winner.triples.contains(fact)
                        || (is_node && fact[1] == rdf::TYPE)
                        || self.asserts([fact[1], rdf::TYPE, gm::ADDITIVE_PROPERTY]);
                    let is_in_force = self.graphs_asserting(fact).any(|holder| std::ptr::eq(holder, *graph));
                    if stands != is_in_force {
                        let [overridden, restored] = changes.entry((graph.source.clone(), graph.name)).or_default();
                        if stands {
                            restored.push(fact);
                        } else {
                            overridden.push(fact);
                        }
                    }
                }
            }
        }
        for ((source, name), [overridden, restored]) in changes {
            self.set_in_force(&source, name, overridden, restored);
        }
    }

    /// The source's statements that another source overrides.
    pub fn overridden<'a>(&'a self, source: &str) -> impl Iterator<Item = Triple> + use<'a> {
        self.graphs_of(source).flat_map(|graph| graph.triples.iter()).filter(|fact| !self.asserts(*fact))
    }

    /// Lists the statements in force that override `fact`. They have the same subject as `fact`, and `topic` gives the
    /// same property for them.
    pub fn overriding(&self, fact: Triple) -> impl Iterator<Item = Triple> {
        let is_node = self.asserts([fact[0], rdf::TYPE, gm::NODE]);
        self.about(fact[0]).filter(move |other| topic(*other, is_node) == topic(fact, is_node))
    }
}

/// Returns the property under which a statement competes with others. This is its predicate, except that a part's model
/// and microarchitecture count as `rdf:type`, since all three say what the part is.
fn topic([_, predicate, _]: Triple, is_node: bool) -> TermId {
    if !is_node && [gm::MODEL, gm::MICROARCHITECTURE].contains(&predicate) { rdf::TYPE } else { predicate }
}
