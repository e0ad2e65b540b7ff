//! Who asserts what. A source owns graphs: its own, and any that its dataset file names. Two
//! sources may each own a graph of the same name, and SPARQL sees their union.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use super::tree::{Key, Tree};
use super::{Difference, Index, SourceInfo, Triple};
use crate::values::TermId;

type GraphId = u32;

#[derive(Clone)]
pub struct Graph {
    pub source: Arc<str>,
    pub name: TermId,
    pub triples: Index,
}

#[derive(Clone)]
struct Source {
    info: Arc<SourceInfo>,
    graphs: OrdMap<TermId, GraphId>,
}

#[derive(Clone, Default)]
pub struct Sources {
    by_name: OrdMap<Arc<str>, Source>,
    graphs: OrdMap<GraphId, Graph>,
    graph_names: OrdSet<(TermId, GraphId)>,
    /// Subject, predicate, object and graph, for the statements that are in force.
    assertions: Tree<4>,
    /// The same for those that are not.
    overridden: Tree<4>,
    /// Prefix, source and namespace.
    prefixes: OrdMap<(String, Arc<str>), String>,
    /// What synthesis concluded. The reasoner starts from these too, but no source asserts them.
    pub synthesised: Index,
}

fn quads(triples: Vec<Triple>, graph: GraphId) -> Vec<Key<4>> {
    triples.into_iter().map(|[s, p, o]| Key([s.0, p.0, o.0, graph])).collect()
}

impl Sources {
    /// Statements in all graphs; one that two graphs hold counts twice.
    pub fn len(&self) -> usize {
        self.assertions.len()
    }

    /// Statements in all graphs, each counted once.
    pub fn distinct(&self) -> usize {
        let mut last = None;
        self.assertions.range(&[]).filter(|&[s, p, o, _]| last.replace([s, p, o]) != Some([s, p, o])).count()
    }

    pub fn asserts(&self, triple: Triple) -> bool {
        self.assertions.range(&triple.map(|id| id.0)).len() > 0
    }

    /// Whether the reasoner may take it as given.
    pub fn give(&self, triple: Triple) -> bool {
        self.asserts(triple) || self.synthesised.contains(triple)
    }

    /// What stopped being given to the reasoner, and what may have started to be.
    pub fn diff_given(&self, newer: &Self) -> Difference {
        let mut change = self.diff(newer);
        let synthesised = self.synthesised.diff(&newer.synthesised);
        change.added.extend(synthesised.added);
        change.removed.extend(synthesised.removed);
        change
    }

    /// The asserted values of a subject's property; one that several graphs hold is repeated.
    pub fn objects(&self, subject: TermId, predicate: TermId) -> impl Iterator<Item = TermId> {
        self.assertions.range(&[subject.0, predicate.0]).map(|key| TermId(key[2]))
    }

    /// Everything asserted about `subject`; a triple that several graphs hold is repeated.
    pub fn about(&self, subject: TermId) -> impl Iterator<Item = Triple> {
        self.assertions.range(&[subject.0]).map(|[s, p, o, _]| [s, p, o].map(TermId))
    }

    pub fn graphs_asserting(&self, triple: Triple) -> impl Iterator<Item = &Graph> {
        self.assertions.range(&triple.map(|id| id.0)).map(|key| &self.graphs[&key[3]])
    }

    /// The graphs that say something about `subject`, be it in force or not.
    pub fn graphs_about(&self, subject: TermId) -> impl Iterator<Item = &Graph> {
        let keys = self.assertions.range(&[subject.0]).chain(self.overridden.range(&[subject.0]));
        let mut ids: smallvec::SmallVec<[GraphId; 4]> = smallvec::SmallVec::new();
        keys.for_each(|[.., id]| ids.extend((!ids.contains(&id)).then_some(id)));
        ids.into_iter().map(|id| &self.graphs[&id])
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &SourceInfo)> {
        self.by_name.iter().map(|(name, source)| (&**name, &*source.info))
    }

    pub fn info(&self, source: &str) -> Option<&SourceInfo> {
        self.by_name.get(source).map(|source| &*source.info)
    }

    pub fn graphs(&self) -> impl Iterator<Item = &Graph> {
        self.graphs.values()
    }

    pub fn graphs_of<'a>(&'a self, source: &str) -> impl Iterator<Item = &'a Graph> + use<'a> {
        self.by_name.get(source).into_iter().flat_map(|source| source.graphs.values()).map(|id| &self.graphs[id])
    }

    pub fn graphs_named(&self, name: TermId) -> impl Iterator<Item = &Graph> {
        self.graph_names.range((name, 0)..=(name, GraphId::MAX)).map(|(_, id)| &self.graphs[id])
    }

    /// Each prefix and namespace that a source declared, in order of prefix.
    pub fn prefixes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.prefixes.iter().map(|((prefix, _), namespace)| (&**prefix, &**namespace))
    }

    /// What stopped being asserted by anyone, and what started to be.
    pub fn diff(&self, newer: &Self) -> Difference {
        let (removed, added) = self.assertions.diff(&newer.assertions);
        let only_in = |keys: Vec<Key<4>>, other: &Self| {
            let mut triples: Vec<_> = keys.into_iter().map(|Key([s, p, o, _])| [s, p, o].map(TermId)).collect();
            triples.dedup();
            triples.retain(|triple| other.len() == 0 || !other.asserts(*triple));
            triples
        };
        Difference { removed: only_in(removed, newer), added: only_in(added, self) }
    }

    /// In order, the subjects of which some graph says more or less in `newer`.
    pub(super) fn subjects_changed_in(&self, newer: &Self) -> Vec<TermId> {
        let (removed, added) = self.assertions.diff(&newer.assertions);
        let mut subjects: Vec<_> = removed.iter().chain(&added).map(|key| TermId(key.0[0])).collect();
        subjects.sort_unstable();
        subjects.dedup();
        subjects
    }

    /// Takes some of a graph's triples out of force, and puts others back. The graph keeps them all.
    pub fn set_in_force(&mut self, source: &str, name: TermId, overridden: Vec<Triple>, restored: Vec<Triple>) {
        if let Some(&id) = self.by_name.get(source).and_then(|owner| owner.graphs.get(&name)) {
            self.overridden.insert(self.assertions.remove(quads(overridden, id)));
            self.assertions.insert(self.overridden.remove(quads(restored, id)));
        }
    }

    /// Creates the source, or changes what is known about it.
    pub(super) fn declare(&mut self, name: &str, info: SourceInfo) {
        let graphs = self.forget(name).unwrap_or_default();
        let name: Arc<str> = name.into();
        self.prefixes.extend(info.prefixes.iter().map(|(prefix, iri)| ((prefix.clone(), name.clone()), iri.clone())));
        self.by_name.insert(name, Source { info: Arc::new(info), graphs });
    }

    pub(super) fn remove(&mut self, source: &str) {
        let names: Vec<_> = self.graphs_of(source).map(|graph| graph.name).collect();
        names.into_iter().for_each(|name| self.drop_graph(source, name));
        self.forget(source);
    }

    /// Changes a graph of a declared source, creating the graph if need be.
    pub(super) fn patch(&mut self, source: &str, name: TermId, removed: Vec<Triple>, added: Vec<Triple>) {
        let Some(owner) = self.by_name.get_mut(source) else { return };
        let unused = self.graphs.get_max().map_or(0, |(id, _)| id + 1);
        let id = *owner.graphs.entry(name).or_insert(unused);
        if id == unused {
            self.graph_names.insert((name, id));
        }
        let graph = self.graphs.entry(id);
        let graph = graph.or_insert_with(|| Graph { source: source.into(), name, triples: Index::default() });
        let removed = quads(graph.triples.remove(removed), id);
        if self.overridden.len() > 0 {
            self.overridden.remove(removed.clone());
        }
        self.assertions.remove(removed);
        self.assertions.insert(quads(graph.triples.insert(added), id));
    }

    pub fn graph(&self, source: &str, name: TermId) -> Option<&Graph> {
        self.graphs.get(self.by_name.get(source)?.graphs.get(&name)?)
    }

    pub(super) fn drop_graph(&mut self, source: &str, name: TermId) {
        let Some(graph) = self.graph(source, name) else { return };
        self.patch(source, name, graph.triples.iter().collect(), Vec::new());
        if let Some(id) = self.by_name.get_mut(source).and_then(|owner| owner.graphs.remove(&name)) {
            self.graphs.remove(&id);
            self.graph_names.remove(&(name, id));
        }
    }

    fn forget(&mut self, name: &str) -> Option<OrdMap<TermId, GraphId>> {
        let source = self.by_name.remove(name)?;
        source.info.prefixes.iter().for_each(|(prefix, _)| _ = self.prefixes.remove(&(prefix.clone(), name.into())));
        Some(source.graphs)
    }
}
