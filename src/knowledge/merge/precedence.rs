//! Decides which source wins where sources give one subject different values.
//!
//! Each property is taken from the source with the highest precedence. Live values take precedence over any inventory.
//! Only inventories and live values are ever overridden, so plain RDF keeps its meaning.

use std::collections::BTreeMap;

use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::import;
use crate::knowledge::store::{Graph, SourceKind, Sources, Statement, topic};

/// The rank of a source that can be overridden. The lowest rank wins.
pub fn rank(kind: &SourceKind) -> Option<usize> {
    match kind {
        SourceKind::Live => Some(0),
        SourceKind::Import(format) => Some(1 + import::precedence(format)),
        _ => None,
    }
}

/// Splits the statements about one subject into those that stand and those that are overridden. Among sources of one
/// rank, the graphs of `under_former_keys` come last, since they know less of the node.
pub fn decide<'a>(
    sources: &Sources,
    mut statements: Vec<Statement<'a>>,
    under_former_keys: &[&Graph],
) -> (Vec<Statement<'a>>, Vec<Statement<'a>>) {
    let is_node = statements.iter().any(|it| it.fact[1..] == [rdf::TYPE, gm::NODE]);
    statements.sort_by_cached_key(|it| {
        let is_former = under_former_keys.iter().any(|graph| std::ptr::eq(*graph, it.graph));
        (rank(sources.kind_of(it.graph)), is_former, &it.graph.source)
    });
    let mut winners = BTreeMap::<TermId, &Graph>::new();
    for Statement { fact, graph } in &statements {
        // A statement from an RDF file or a SPARQL update overrides inventories only if its object is a literal, so the
        // parts and classes that it states add to an inventory's. A concept file lists all of a node's parts and classes.
        let kind = sources.kind_of(graph);
        if rank(kind).is_some() || *kind == SourceKind::Concepts || fact[2].is_literal() {
            winners.entry(topic(*fact, is_node)).or_insert(graph);
        }
    }
    let stands = |Statement { fact, graph }: &Statement<'_>| {
        let is_winners = |graph: &Graph| std::ptr::eq(graph, winners[&topic(*fact, is_node)]);
        rank(sources.kind_of(graph)).is_none()
            || is_winners(graph)
            || (is_node && fact[1] == rdf::TYPE)
            || sources.asserts([fact[1], rdf::TYPE, gm::ADDITIVE_PROPERTY])
            || statements.iter().any(|other| other.fact == *fact && is_winners(other.graph))
    };
    statements.iter().partition(|statement| stands(statement))
}
