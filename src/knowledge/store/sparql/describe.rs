//! Answers DESCRIBE. A description holds a resource's facts and those of the blank nodes that they lead to, without
//! the facts that the OWL rules derive about anonymous classes.

use rustc_hash::FxHashSet;
use spareval::QueryResults;

use super::budget;
use super::dataset::Dataset;
use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::base::vocab::{OWL, RDF, RDFS};
use crate::knowledge::store::{Index, Triple};

/// The memory that the query is charged for each triple of a description.
const TRIPLE_BYTES: usize = 48;

/// Describes every resource in the rows of `results`.
pub fn description(dataset: Dataset<'_>, results: QueryResults<'_>) -> Result<Index> {
    let store = dataset.store;
    let mut seen = FxHashSet::default();
    if let QueryResults::Solutions(rows) = results {
        for row in rows {
            seen.extend(row?.values().iter().flatten().filter_map(|term| store.terms.find(term)));
        }
    }
    let is_schema = |id: TermId| [RDF, RDFS, OWL].iter().any(|it| store.terms.text(id).starts_with(it));
    // Each subject that is still to be described, with whether it is a piece of an axiom, such as a restriction.
    let mut pending: Vec<_> = seen.iter().map(|subject| (*subject, false)).collect();
    let mut triples: Vec<Triple> = Vec::new();
    while let Some((subject, is_in_axiom)) = pending.pop() {
        for (fact @ [_, property, value], _) in dataset.in_default_graph([Some(subject), None, None]) {
            let is_clutter = is_in_axiom || (is_schema(property) && (value.is_blank() || value == subject));
            if is_clutter && !store.sources.asserts(fact) {
                continue;
            }
            budget::charge(TRIPLE_BYTES);
            triples.push(fact);
            if value.is_blank() && seen.insert(value) {
                pending.push((value, is_in_axiom || is_schema(property)));
            }
        }
    }
    Ok(triples.into())
}
