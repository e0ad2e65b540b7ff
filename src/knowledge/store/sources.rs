//! Records which source asserts which statements.
//!
//! A source owns graphs: its own, and any that its dataset file names. Two sources may each own a graph of the same
//! name, and SPARQL sees their union. A statement is "in force" unless a source of higher precedence overrides it.
//! Where several sources describe one machine, a statement may also be in force under other names than its graph uses.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::tree::{Change, Key, Tree};
use super::{Difference, Index, SourceInfo, SourceKind, Triple};
use crate::base::values::TermId;

type GraphId = u32;
type Merges = OrdMap<TermId, Arc<Merge>>;

/// The triples that one source holds under one graph name, whether or not they are in force.
#[derive(Clone, Serialize, Deserialize)]
pub struct Graph {
    pub source: Arc<str>,
    pub name: TermId,
    pub triples: Index,
    id: GraphId,
}

/// A triple, and the graph on whose word it rests.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub fact: Triple,
    pub graph: &'a Graph,
}

/// What came of merging several descriptions of one machine.
#[derive(Serialize, Deserialize)]
pub struct Merge {
    /// The node and its parts, under all the names that the descriptions give them.
    pub subjects: Vec<TermId>,
    /// The statements that lost to another source's, under the names that are in force, each with its source.
    pub overridden: Vec<(Triple, Arc<str>)>,
}

impl Statement<'_> {
    fn quad(&self) -> Key<4> {
        let [s, p, o] = self.fact;
        Key([s.0, p.0, o.0, self.graph.id])
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Source {
    info: Arc<SourceInfo>,
    graphs: OrdMap<TermId, GraphId>,
}

/// All sources and their graphs, with an index from each statement to the graphs that hold it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sources {
    by_name: OrdMap<Arc<str>, Source>,
    graphs: OrdMap<GraphId, Graph>,
    /// The name and id of every graph, for finding the graphs that share a name.
    graph_names: OrdSet<(TermId, GraphId)>,
    /// The statements that are in force, as subject, predicate, object and graph id.
    assertions: Tree<4>,
    /// The statements that are not in force as their graphs have them, as subject, predicate, object and graph id.
    overridden: Tree<4>,
    /// The namespace of each declared prefix, keyed by the prefix and the source that declares it.
    prefixes: OrdMap<(String, Arc<str>), String>,
    /// The facts that synthesis concluded. The reasoner takes them as given, but no source asserts them.
    pub synthesised: Index,
    /// The facts that follow from the definitions of classes. The reasoner takes these as given too.
    pub classified: Index,
    /// The classes that parts have by their names. The reasoner takes these as given too.
    pub recognised: Index,
    /// The `gm:repeats` links between copies of one restriction. The reasoner keeps these up to date, and `unstated`
    /// sees them.
    pub repeats: Index,
    /// The derived facts that displace a default, as if they were asserted. The reasoner keeps this up to date.
    pub other_values: Index,
    /// The merge that each subject takes part in, if it takes part in one.
    #[serde(serialize_with = "save_merges", deserialize_with = "read_merges")]
    pub merges: Merges,
}

/// Saves each merge once, with the subjects under which it is listed.
fn save_merges<S: Serializer>(merges: &Merges, serializer: S) -> Result<S::Ok, S::Error> {
    let mut distinct = rustc_hash::FxHashMap::default();
    for (subject, merge) in merges {
        distinct.entry(Arc::as_ptr(merge)).or_insert_with(|| (Vec::new(), merge)).0.push(*subject);
    }
    serializer.collect_seq(distinct.values())
}

fn read_merges<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Merges, D::Error> {
    let distinct = Vec::<(Vec<TermId>, Arc<Merge>)>::deserialize(deserializer)?;
    Ok(distinct.iter().flat_map(|(subjects, merge)| subjects.iter().map(|subject| (*subject, merge.clone()))).collect())
}

fn quads(triples: Vec<Triple>, graph: GraphId) -> Vec<Key<4>> {
    triples.into_iter().map(|[s, p, o]| Key([s.0, p.0, o.0, graph])).collect()
}

impl Sources {
    /// Counts the statements in force. A statement that two graphs hold counts twice.
    pub fn len(&self) -> usize {
        self.assertions.len()
    }

    /// Counts the distinct statements in force.
    pub fn distinct(&self) -> usize {
        let mut last = None;
        self.assertions.range(&[]).filter(|&[s, p, o, _]| last.replace([s, p, o]) != Some([s, p, o])).count()
    }

    /// Whether the triple is in force in any graph.
    pub fn asserts(&self, triple: Triple) -> bool {
        self.assertions.range(&triple.map(|id| id.0)).len() > 0
    }

    /// The facts that no source asserts, and that the reasoner takes as given all the same.
    fn concluded(&self) -> [&Index; 4] {
        [&self.synthesised, &self.classified, &self.recognised, &self.repeats]
    }

    /// Whether the triple is asserted, or was concluded outside the rules, so that the reasoner needs no proof of it.
    pub fn is_given(&self, triple: Triple) -> bool {
        self.asserts(triple) || self.concluded().iter().any(|facts| facts.contains(triple))
    }

    /// Returns the differences from `self` to `newer` in the given facts. A fact that is given in two ways is listed if
    /// either of those changed.
    pub fn diff_given(&self, newer: &Self) -> Difference {
        let mut change = self.diff(newer);
        for (old, new) in self.concluded().into_iter().zip(newer.concluded()) {
            let more = old.diff(new);
            change.added.extend(more.added);
            change.removed.extend(more.removed);
        }
        change
    }

    /// Lists the asserted values of a subject's property. A value is repeated for each graph that holds it.
    pub fn objects(&self, subject: TermId, predicate: TermId) -> impl Iterator<Item = TermId> {
        self.assertions.range(&[subject.0, predicate.0]).map(|key| TermId(key[2]))
    }

    /// Lists the asserted triples whose subject is `subject`. A triple is repeated for each graph that holds it.
    pub fn about(&self, subject: TermId) -> impl Iterator<Item = Triple> {
        self.assertions.range(&[subject.0]).map(|[s, p, o, _]| [s, p, o].map(TermId))
    }

    pub fn graphs_asserting(&self, triple: Triple) -> impl Iterator<Item = &Graph> {
        self.assertions.range(&triple.map(|id| id.0)).map(|key| &self.graphs[&key[3]])
    }

    /// Lists the graphs that have a statement about `subject`, whether or not it is in force.
    pub fn graphs_about(&self, subject: TermId) -> impl Iterator<Item = &Graph> {
        let keys = self.assertions.range(&[subject.0]).chain(self.overridden.range(&[subject.0]));
        let mut ids: smallvec::SmallVec<[GraphId; 4]> = smallvec::SmallVec::new();
        for [.., id] in keys {
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        // Between an edit and the merging that follows it, a renamed statement may outlive its graph.
        ids.into_iter().filter_map(|id| self.graphs.get(&id))
    }

    /// Lists the statements about `subject` as their graphs have them, whether or not they are in force.
    pub fn stated_about(&self, subject: TermId) -> impl Iterator<Item = Statement<'_>> {
        self.graphs_about(subject).flat_map(move |graph| {
            graph.triples.matching([Some(subject), None, None]).map(move |fact| Statement { fact, graph })
        })
    }

    /// Lists the graphs that give `subject` a value of `property` under these very names, whether or not it is in force.
    pub fn graphs_stating(&self, subject: TermId, property: TermId) -> impl Iterator<Item = &Graph> {
        self.graphs_about(subject).filter(move |graph| graph.triples.any([Some(subject), Some(property), None]))
    }

    /// Whether some statement about `subject` is not in force as its graph has it.
    pub fn has_overridden(&self, subject: TermId) -> bool {
        self.overridden.range(&[subject.0]).len() > 0
    }

    /// Lists all the statements that are not in force as their graphs have them.
    pub(super) fn out_of_force(&self) -> impl Iterator<Item = Statement<'_>> {
        self.overridden
            .range(&[])
            .map(|[s, p, o, id]| Statement { fact: [s, p, o].map(TermId), graph: &self.graphs[&id] })
    }

    pub fn kind_of(&self, graph: &Graph) -> &SourceKind {
        &self.by_name[&graph.source].info.kind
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

    /// Lists each prefix that a source declares with its namespace, sorted by prefix.
    pub fn prefixes(&self) -> impl Iterator<Item = (&str, &str)> {
        self.prefixes.iter().map(|((prefix, _), namespace)| (&**prefix, &**namespace))
    }

    /// Returns the triples that are in force in `self` but not in `newer` as removed, and the reverse as added.
    pub fn diff(&self, newer: &Self) -> Difference {
        let mut removed = Vec::new();
        let mut added = Vec::with_capacity(newer.len().saturating_sub(self.len()));
        for (change, Key([s, p, o, _])) in self.assertions.changes(&newer.assertions) {
            let triple = [s, p, o].map(TermId);
            let (found, other) = if change == Change::Removed { (&mut removed, newer) } else { (&mut added, self) };
            if found.last() != Some(&triple) && !other.asserts(triple) {
                found.push(triple);
            }
        }
        Difference { removed, added }
    }

    /// Lists the triples that some graph has put in force in `newer`, or taken out of force, as they are needed.
    pub fn changed_in<'a>(&'a self, newer: &'a Self) -> impl Iterator<Item = Triple> {
        self.assertions.changes(&newer.assertions).map(|(_, Key([s, p, o, _]))| [s, p, o].map(TermId))
    }

    /// Returns, sorted, the subjects for which some graph gained or lost a statement in `newer`.
    pub fn subjects_changed_in(&self, newer: &Self) -> Vec<TermId> {
        let keys = self.assertions.changes(&newer.assertions).chain(self.overridden.changes(&newer.overridden));
        let mut last = None;
        let subjects = keys.map(|(_, key)| TermId(key.0[0]));
        let mut subjects: Vec<_> = subjects.filter(|subject| last.replace(*subject) != Some(*subject)).collect();
        subjects.sort_unstable();
        subjects.dedup();
        subjects
    }

    /// Takes one statement out of force. Its graph keeps it.
    pub fn withhold(&mut self, source: &str, name: TermId, fact: Triple) {
        if let Some(&id) = self.by_name.get(source).and_then(|owner| owner.graphs.get(&name)) {
            self.overridden.insert(self.assertions.remove(quads(vec![fact], id)));
        }
    }

    /// Returns a copy in which `wanted` are the only statements in force about `subjects`.
    pub fn with_in_force(&self, subjects: &[TermId], wanted: &[Statement<'_>]) -> Self {
        let mut wanted: Vec<_> = wanted.iter().map(Statement::quad).collect();
        wanted.sort_unstable();
        let stated = subjects.iter().flat_map(|subject| self.stated_about(*subject));
        let mut unwanted: Vec<_> = stated.map(|it| it.quad()).filter(|it| wanted.binary_search(it).is_err()).collect();
        unwanted.sort_unstable();
        let mut next = self.clone();
        for (tree, keys) in [(&mut next.assertions, wanted), (&mut next.overridden, unwanted)] {
            let present = subjects.iter().flat_map(|subject| tree.range(&[subject.0])).map(Key);
            let surplus = present.filter(|key| keys.binary_search(key).is_err()).collect();
            tree.remove(surplus);
            tree.insert(keys);
        }
        next
    }

    /// Creates the source, or replaces its [`SourceInfo`] and keeps its graphs.
    pub(super) fn declare(&mut self, name: &str, info: SourceInfo) {
        let graphs = self.undeclare(name).unwrap_or_default();
        let name: Arc<str> = name.into();
        self.prefixes.extend(info.prefixes.iter().map(|(prefix, iri)| ((prefix.clone(), name.clone()), iri.clone())));
        self.by_name.insert(name, Source { info: Arc::new(info), graphs });
    }

    pub(super) fn remove(&mut self, source: &str) {
        let names: Vec<_> = self.graphs_of(source).map(|graph| graph.name).collect();
        for name in names {
            self.drop_graph(source, name);
        }
        self.undeclare(source);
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
        let graph = graph.or_insert_with(|| Graph { source: source.into(), name, triples: Index::default(), id });
        let removed = quads(graph.triples.remove(removed), id);
        if self.overridden.len() > 0 {
            self.overridden.remove(removed.clone());
        }
        self.assertions.remove(removed);
        let added = quads(graph.triples.insert(added), id);
        if !self.merges.is_empty() {
            // A new statement may be in force already, as another of the graph's statements renamed. Entering it as
            // overridden shows `subjects_changed_in` that the graph has changed.
            self.overridden.insert(added.iter().copied().filter(|key| self.assertions.contains(*key)).collect());
        }
        self.assertions.insert(added);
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

    /// Removes a source's entry and its prefixes. Returns its graphs, which are left in place.
    fn undeclare(&mut self, name: &str) -> Option<OrdMap<TermId, GraphId>> {
        let source = self.by_name.remove(name)?;
        for (prefix, _) in &source.info.prefixes {
            self.prefixes.remove(&(prefix.clone(), name.into()));
        }
        Some(source.graphs)
    }
}
