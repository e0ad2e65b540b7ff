//! Writes a store's triples in an RDF syntax.

use std::collections::BTreeMap;
use std::io::{self, Write};

use oxigraph::io::RdfSerializer;
use oxigraph::model::{GraphNameRef, NamedOrBlankNodeRef, QuadRef, TermRef};
use sophia_api::prefix::Prefix;
use sophia_api::serializer::TripleSerializer;
use sophia_api::source::IntoSource;
use sophia_api::term::{BnodeId, IriRef, LanguageTag, SimpleTerm};
use sophia_turtle::serializer::turtle::{TurtleConfig, TurtleSerializer};

use super::sources::Graph;
use super::{BUILT_IN, Index, Prefixes, RdfFormat, SourceKind, Store, Triple};
use crate::base::values::TermId;

/// The most triples that are written as Turtle with nested blank nodes. Nesting needs all the triples in memory, so a
/// larger export is streamed without it.
const MAX_PRETTY: usize = 200_000;

/// Which triples to write.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// The statements of every source, except the built-in ones and the live values.
    Asserted,
    /// The statements of the source with this name.
    Source(&'a str),
    /// The statements of the graphs with this name, whichever sources own them.
    Graph(TermId),
    /// The statements of the built-in sources.
    Foundation,
    /// Every fact that is asserted or derived.
    Closure,
}

pub fn write_triples(
    store: &Store,
    selection: Selection<'_>,
    format: RdfFormat,
    out: &mut dyn Write,
) -> io::Result<()> {
    let is_built_in = |graph: &Graph| {
        store.sources.info(&graph.source).is_some_and(|it| matches!(it.kind, SourceKind::BuiltIn | SourceKind::Live))
    };
    let graphs: Vec<_> = match selection {
        Selection::Asserted => store.sources.graphs().filter(|graph| !is_built_in(graph)).collect(),
        Selection::Source(source) => store.sources.graphs_of(source).collect(),
        Selection::Graph(name) => store.sources.graphs_named(name).collect(),
        Selection::Foundation => store.sources.graphs().filter(|it| it.source.starts_with(BUILT_IN)).collect(),
        Selection::Closure => Vec::new(),
    };
    // A source's own graph is written as the default graph, which is how it was read.
    let name = |graph: &Graph| {
        let is_own = store.terms.find(&super::source_graph(&graph.source)) == Some(graph.name);
        (!is_own && !matches!(selection, Selection::Graph(_)) && format.supports_datasets()).then_some(graph.name)
    };
    let mut merged = BTreeMap::<_, Index>::new();
    for graph in graphs {
        merged.entry(name(graph)).or_default().insert(graph.triples.iter().collect());
    }
    if matches!(selection, Selection::Closure) {
        merged.insert(None, store.facts.clone());
    }
    // Derived facts name most blank nodes many times over, so few could be nested, and trying is slow.
    let max_pretty = if matches!(selection, Selection::Closure) { 0 } else { MAX_PRETTY };
    write_graphs(store, &merged, format, max_pretty, out)
}

/// Writes graphs with the store's prefixes. Each is keyed by its name, which is `None` for the default graph. Turtle
/// of up to `max_pretty` triples has its blank nodes nested.
pub(super) fn write_graphs(
    store: &Store,
    graphs: &BTreeMap<Option<TermId>, Index>,
    format: RdfFormat,
    max_pretty: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let prefixes = Prefixes::of(store);
    match graphs.get(&None) {
        Some(triples) if format == RdfFormat::Turtle && triples.len() <= max_pretty => {
            write_pretty(store, triples, &prefixes, out)
        }
        _ => {
            let mut serializer = RdfSerializer::from_format(format);
            for (prefix, namespace) in prefixes.iter().filter(|(prefix, _)| !prefix.is_empty()) {
                serializer = serializer.with_prefix(prefix, namespace).map_err(io::Error::other)?;
            }
            let mut serializer = serializer.for_writer(out);
            for (name, triples) in graphs {
                let mut quads = triples.iter().filter_map(|triple| quad(store, triple, *name));
                quads.try_for_each(|quad| serializer.serialize_quad(quad))?;
            }
            serializer.finish().map(drop)
        }
    }
}

/// Decodes a triple. Returns `None` if it is not valid RDF, as when a rule derived it with a blank node as predicate.
fn quad(store: &Store, triple: Triple, graph: Option<TermId>) -> Option<QuadRef<'_>> {
    let resource = |term| match term {
        TermRef::NamedNode(iri) => Some(NamedOrBlankNodeRef::from(iri)),
        TermRef::BlankNode(node) => Some(node.into()),
        _ => None,
    };
    let [subject, TermRef::NamedNode(predicate), object] = store.decode(triple) else { return None };
    let graph = graph.and_then(|name| resource(store.terms.term(name))).map_or(GraphNameRef::DefaultGraph, Into::into);
    Some(QuadRef::new(resource(subject)?, predicate, object, graph))
}

/// Writes Turtle with blank nodes nested inside the statements that use them.
fn write_pretty(store: &Store, triples: &Index, prefixes: &Prefixes, out: &mut dyn Write) -> io::Result<()> {
    let prefixes = prefixes.iter().filter_map(|(prefix, namespace)| {
        Some((Prefix::new(Box::from(prefix)).ok()?, sophia_iri::Iri::new(Box::from(namespace)).ok()?))
    });
    let config = TurtleConfig::new().with_pretty(true).with_own_prefix_map(prefixes.collect());
    let term = |id: TermId| {
        let text = store.terms.text(id).into();
        match store.terms.literal(id).map(|literal| (literal.language(), literal.datatype().as_str())) {
            Some((Some(tag), _)) => SimpleTerm::LiteralLanguage(text, LanguageTag::new_unchecked(tag.into()), None),
            Some((None, datatype)) => SimpleTerm::LiteralDatatype(text, IriRef::new_unchecked(datatype.into())),
            None if id.is_blank() => SimpleTerm::BlankNode(BnodeId::new_unchecked(text)),
            None => SimpleTerm::Iri(IriRef::new_unchecked(text)),
        }
    };
    let triples = triples.iter().filter(|triple| triple[1].is_iri()).map(|triple| triple.map(term));
    let mut serializer = TurtleSerializer::new_with_config(out, config);
    serializer.serialize_triples(triples.into_source()).map(drop).map_err(|failure| failure.unwrap_sink_error())
}
