//! Lets a concept file and an import describe one tool. Whichever comes second takes over the IRIs that the first has
//! given to the tool and its arguments.

use oxigraph::model::LiteralRef;

use crate::base::values::TermId;
use crate::base::vocab::{GM, gm, segment};
use crate::knowledge::store::{Graph, SourceKind, Store};

/// Whether a source for which `test` holds states the property of the subject.
fn is_stated_by(store: &Store, subject: TermId, property: TermId, test: impl Fn(&Graph, &SourceKind) -> bool) -> bool {
    store.sources.graphs_stating(subject, property).any(|graph| test(graph, store.sources.kind_of(graph)))
}

fn is_import(_: &Graph, kind: &SourceKind) -> bool {
    matches!(kind, SourceKind::Import(_))
}

pub fn is_imported_tool(store: &Store, id: TermId) -> bool {
    store.is_a(id, gm::ACTIVITY) && is_stated_by(store, id, gm::NAME, is_import)
}

/// The imported tools that have this text under `property`.
pub fn imported_tools(store: &Store, property: TermId, text: &str) -> Vec<TermId> {
    let text = store.terms.find(LiteralRef::new_simple_literal(text));
    let named = text.into_iter().flat_map(|text| store.facts.subjects(property, text));
    named.filter(|id| is_imported_tool(store, *id)).collect()
}

/// The inputs or the outputs that an import has given to a tool, in their order.
pub fn imported_arguments(store: &Store, tool: TermId, role: TermId) -> Vec<TermId> {
    let is_imported = |argument: &TermId| {
        let mut graphs = store.sources.graphs_asserting([tool, role, *argument]);
        graphs.any(|graph| is_import(graph, store.sources.kind_of(graph)))
    };
    let mut arguments: Vec<_> = store.facts.objects(tool, role).filter(is_imported).collect();
    let position = |id: TermId| store.number_of(id, gm::POSITION).map(|it| it as i64);
    arguments.sort_by_cached_key(|id| (position(*id), store.terms.text(*id).len(), store.terms.text(*id)));
    arguments
}

/// The activity of a concept file that is the tool which `source` imports under `name`. Each argument that the concept
/// has must be among the tool's, for which `has_argument` is asked with a role and a name.
pub fn described_tool(
    store: &Store,
    source: &str,
    name: &str,
    has_argument: impl Fn(TermId, &str) -> bool,
) -> Option<TermId> {
    let id = store.terms.find_iri(&format!("{GM}activity:{}", segment(name)))?;
    if is_imported_tool(store, id) {
        return is_stated_by(store, id, gm::NAME, |graph, _| *graph.source == *source).then_some(id);
    }
    let is_the_tools = |role| {
        store.facts.objects(id, role).all(|it| store.text_of(it, gm::NAME).is_some_and(|name| has_argument(role, name)))
    };
    let is_described = is_stated_by(store, id, gm::NAME, |_, kind| *kind == SourceKind::Concepts);
    (is_described && is_the_tools(gm::INPUT) && is_the_tools(gm::OUTPUT)).then_some(id)
}
