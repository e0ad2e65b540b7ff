//! Translates one operation of SPARQL Update into edits to the sources that it touches.

use std::collections::BTreeMap;

use oxigraph::model::{BlankNode, GraphName, Quad, Term, TermRef};
use oxiri::Iri;
use rustc_hash::FxHashMap;
use spareval::DeleteInsertQuad;
use spargebra::GraphUpdateOperation as Operation;
use spargebra::algebra::GraphTarget;

use super::{Dataset, DefaultGraph, Limits, budget};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::vocab;
use crate::knowledge::store::document::graph_term;
use crate::knowledge::store::sources::Graph;
use crate::knowledge::store::{Action, DEFAULT_SOURCE, DocumentBuilder, Edit, SourceKind, Store, source_graph};

/// The memory that is charged for each deleted or inserted statement until the update is applied.
const QUAD_BYTES: usize = 64;

/// The permissions and defaults of the user who makes an update.
#[derive(Clone, Copy)]
pub struct Author<'a> {
    /// Whether the author may change the named source. An operation on all sources, such as a delete from the default
    /// graph, skips those that the author may not change.
    pub may_write: &'a dyn Fn(&str) -> bool,
    /// The source in which the author's new graphs are created, unless a graph's IRI names another source.
    pub home: &'a str,
}

/// Evaluates `operation`, and returns the edits that would carry it out. The store is not changed.
pub fn edits_of(
    dataset: Dataset<'_>,
    operation: &Operation,
    base: Option<&Iri<String>>,
    limits: &Limits,
    author: Author<'_>,
) -> Result<Vec<Edit>> {
    let mut changes = Changes { dataset, author, patches: BTreeMap::new(), drops: BTreeMap::new() };
    match operation {
        Operation::InsertData { data } => {
            // Blank nodes in INSERT DATA get fresh labels, because they never refer to stored blank nodes.
            let mut fresh = FxHashMap::<BlankNode, BlankNode>::default();
            let mut renamed = |term: Term| match term {
                Term::BlankNode(label) => fresh.entry(label).or_default().clone().into(),
                other => other,
            };
            for quad in data {
                let subject = renamed(quad.subject.clone().into());
                let object = renamed(quad.object.clone());
                let triple = [subject.as_ref(), quad.predicate.as_ref().into(), object.as_ref()];
                changes.insert(graph_name(&quad.graph_name), triple)?;
            }
        }
        Operation::DeleteData { data } => {
            for quad in data {
                let object = Term::from(quad.object.clone());
                let triple = [quad.subject.as_ref().into(), quad.predicate.as_ref().into(), object.as_ref()];
                changes.delete(graph_name(&quad.graph_name), triple)?;
            }
        }
        Operation::DeleteInsert { delete, insert, using, pattern } => budget::enforce(limits, || {
            let mut pattern = pattern.clone();
            let evaluator = super::plan::plan(&mut pattern);
            let prepared =
                evaluator.prepare_delete_insert(delete.clone(), insert.clone(), base.cloned(), using.clone(), &pattern);
            prepared.execute(dataset)?.try_for_each(|change| {
                budget::charge(QUAD_BYTES);
                match &change? {
                    DeleteInsertQuad::Delete(quad) => changes.delete(graph_of(quad), triple_of(quad)),
                    DeleteInsertQuad::Insert(quad) => changes.insert(graph_of(quad), triple_of(quad)),
                }
            })
        })?,
        Operation::Create { graph, silent } => {
            let name = TermRef::from(graph.as_ref());
            if changes.graphs_named(name).is_empty() {
                changes.added_to(Some(name))?.open_graph(Some(name));
            } else if !silent {
                return Err(Error::new(Code::Conflict, format!("the graph {graph} already exists")));
            }
        }
        Operation::Clear { graph, silent } => changes.empty(graph, *silent, false)?,
        Operation::Drop { graph, silent } => changes.empty(graph, *silent, true)?,
        Operation::Load { silent: true, .. } => {}
        Operation::Load { source, .. } => {
            return Err(Error::new(
                Code::Unsupported,
                format!("LOAD {source} is refused: updates never reach the network or files"),
            )
            .with_command_help("use `gridmatch load`"));
        }
    }
    Ok(changes.finish())
}

fn graph_name(name: &spargebra::term::GraphName) -> Option<TermRef<'_>> {
    match name {
        spargebra::term::GraphName::NamedNode(name) => Some(name.as_ref().into()),
        spargebra::term::GraphName::DefaultGraph => None,
    }
}

fn graph_of(quad: &Quad) -> Option<TermRef<'_>> {
    graph_term(GraphName::as_ref(&quad.graph_name))
}

fn triple_of(quad: &Quad) -> [TermRef<'_>; 3] {
    [quad.subject.as_ref().into(), quad.predicate.as_ref().into(), quad.object.as_ref()]
}

#[derive(Default)]
struct Patch {
    removed: DocumentBuilder,
    added: DocumentBuilder,
}

/// The changes that an operation has made so far, by source.
struct Changes<'a> {
    dataset: Dataset<'a>,
    author: Author<'a>,
    patches: BTreeMap<String, Patch>,
    drops: BTreeMap<String, DocumentBuilder>,
}

impl<'a> Changes<'a> {
    fn store(&self) -> &'a Store {
        self.dataset.store
    }

    fn insert(&mut self, graph: Option<TermRef<'_>>, triple: [TermRef<'_>; 3]) -> Result<()> {
        self.added_to(graph)?.add_to(graph, triple);
        Ok(())
    }

    /// Records the deletion of a triple. A named graph loses the triple even if another source overrides it, because
    /// queries see it there. Deleting from the default graph removes the triple from every writable source that is
    /// part of that graph, and in which the triple is in force.
    fn delete(&mut self, graph: Option<TermRef<'_>>, triple: [TermRef<'_>; 3]) -> Result<()> {
        let store = self.store();
        if let Some(name) = graph {
            // The owner is looked up only because the look-up fails if the author may not write to the graph.
            self.owner(name)?;
        }
        let [Some(s), Some(p), Some(o)] = triple.map(|term| store.terms.find(term)) else { return Ok(()) };
        let holders: Vec<_> = match graph {
            Some(name) => self.graphs_named(name).into_iter().filter(|it| it.triples.contains([s, p, o])).collect(),
            None => store.sources.graphs_asserting([s, p, o]).filter(|it| self.is_in_default(it)).collect(),
        };
        for holder in holders {
            if self.is_writable(&holder.source) {
                let name = store.terms.term(holder.name);
                self.patches.entry(holder.source.to_string()).or_default().removed.add_to(Some(name), triple);
            }
        }
        Ok(())
    }

    /// Carries out CLEAR, or DROP if `drop` is set. The target `DEFAULT` means only the source `default`, because a
    /// client that empties its default graph does not mean to delete every inventory.
    fn empty(&mut self, target: &GraphTarget, silent: bool, drop: bool) -> Result<()> {
        let store = self.store();
        let default = store.terms.find(&source_graph(DEFAULT_SOURCE));
        let all = store.sources.graphs().filter(|graph| self.is_writable(&graph.source));
        let graphs: Vec<_> = match target {
            GraphTarget::AllGraphs => all.collect(),
            GraphTarget::NamedGraphs => all.filter(|graph| Some(graph.name) != default).collect(),
            GraphTarget::DefaultGraph => all.filter(|graph| Some(graph.name) == default).collect(),
            GraphTarget::NamedNode(name) => {
                self.owner(name.as_ref().into())?;
                let graphs = self.graphs_named(name.as_ref().into());
                if graphs.is_empty() && !silent {
                    return Err(Error::new(Code::NotFound, format!("there is no graph {name}")));
                }
                graphs
            }
        };
        for graph in graphs {
            let name = Some(store.terms.term(graph.name));
            if drop {
                self.drops.entry(graph.source.to_string()).or_default().open_graph(name);
            } else {
                let removed = &mut self.patches.entry(graph.source.to_string()).or_default().removed;
                graph.triples.iter().for_each(|triple| removed.add_to(name, store.decode(triple)));
            }
        }
        Ok(())
    }

    /// Returns the document that collects the insertions into `graph`. Fails if the graph is not writable.
    fn added_to(&mut self, graph: Option<TermRef<'_>>) -> Result<&mut DocumentBuilder> {
        let source = graph.map_or_else(|| Ok(DEFAULT_SOURCE.to_owned()), |name| self.owner(name))?;
        Ok(&mut self.patches.entry(source).or_default().added)
    }

    /// Returns the source that takes a graph's new triples: the source that has the graph already, or else the source
    /// that the graph's IRI names, or else `Author::home`. Fails if the author may not write to the graph.
    fn owner(&self, name: TermRef<'_>) -> Result<String> {
        let iri = if let TermRef::NamedNode(iri) = name { iri.as_str() } else { "" };
        let source = match (self.graphs_named(name).first(), iri.strip_prefix(vocab::SOURCE)) {
            (Some(graph), _) => graph.source.to_string(),
            (None, Some(source)) => percent_encoding::percent_decode_str(source).decode_utf8_lossy().into_owned(),
            (None, None) => self.author.home.to_owned(),
        };
        if iri == vocab::BOOKINGS_GRAPH || !self.is_writable(&source) {
            return Err(Error::new(Code::Forbidden, format!("the graph {name} is read-only, or is another's"))
                .with_help("a source's own graph is <urn:gridmatch:source:NAME>"));
        }
        Ok(source)
    }

    fn graphs_named(&self, name: TermRef<'_>) -> Vec<&'a Graph> {
        let store = self.store();
        store.terms.find(name).into_iter().flat_map(|name| store.sources.graphs_named(name)).collect()
    }

    fn is_writable(&self, source: &str) -> bool {
        let kind = self.store().sources.info(source).map(|info| &info.kind);
        (self.author.may_write)(source)
            && !matches!(
                kind,
                Some(
                    SourceKind::BuiltIn
                        | SourceKind::Live
                        | SourceKind::Rules(_)
                        | SourceKind::View(_)
                        | SourceKind::Identities
                        | SourceKind::Drains(_)
                )
            )
    }

    fn is_in_default(&self, graph: &Graph) -> bool {
        self.dataset.default_graph != DefaultGraph::Own
            || self.store().terms.find(&source_graph(DEFAULT_SOURCE)) == Some(graph.name)
    }

    fn finish(self) -> Vec<Edit> {
        let patches = self.patches.into_iter().map(|(source, patch)| Edit {
            source,
            action: Action::Patch { removed: patch.removed.finish(), added: patch.added.finish() },
        });
        let drops =
            self.drops.into_iter().map(|(source, names)| Edit { source, action: Action::DropGraphs(names.finish()) });
        patches.chain(drops).collect()
    }
}
