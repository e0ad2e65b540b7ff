//! Presents the store to the SPARQL evaluator as a dataset.

use std::convert::Infallible;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use oxigraph::model::Term;
use spareval::{InternalQuad, QueryableDataset};

use super::budget;
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdfs};
use crate::knowledge::store::sources::Graph;
use crate::knowledge::store::{DEFAULT_SOURCE, Index, Pattern, Store, Triple, source_graph};

/// The memory that the evaluator is taken to use for one term in a row, including a share of the row's overhead.
const SLOT_BYTES: usize = 48;

/// What a query sees as its default graph.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefaultGraph {
    /// Every asserted and derived fact.
    Closure,
    /// Every asserted fact.
    Asserted,
    /// Only the triples that were inserted into the default graph, as in a plain triple store.
    Own,
}

#[derive(Clone, Copy)]
pub struct Dataset<'a> {
    pub store: &'a Store,
    pub default_graph: DefaultGraph,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Value {
    Stored(TermId),
    /// A term that is not in the dictionary. Terms that are in it are always `Stored`, so equal terms compare equal.
    Computed(Rc<Term>),
}

/// A term whose copies and comparisons are charged to the query's budget.
#[derive(Eq)]
pub struct Metered(Value);

impl Metered {
    fn new(value: Value) -> Self {
        budget::charge(SLOT_BYTES + value.unshared_bytes());
        Self(value)
    }

    fn stored(id: TermId) -> Self {
        Self::new(Value::Stored(id))
    }

    fn id(&self) -> Option<TermId> {
        match self.0 {
            Value::Stored(id) => Some(id),
            Value::Computed(_) => None,
        }
    }
}

impl Value {
    /// The heap memory that only this copy holds. Copies share a computed term, so its text is charged once.
    fn unshared_bytes(&self) -> usize {
        match self {
            Self::Computed(term) if Rc::strong_count(term) == 1 => size_of::<Term>() + text_bytes(term),
            _ => 0,
        }
    }
}

fn text_bytes(term: &Term) -> usize {
    match term {
        Term::Literal(literal) => literal.value().len(),
        Term::NamedNode(iri) => iri.as_str().len(),
        _ => 0,
    }
}

impl Clone for Metered {
    fn clone(&self) -> Self {
        Self::new(self.0.clone())
    }
}

impl Drop for Metered {
    fn drop(&mut self) {
        budget::refund(SLOT_BYTES + self.0.unshared_bytes());
    }
}

impl PartialEq for Metered {
    fn eq(&self, other: &Self) -> bool {
        budget::charge(0);
        self.0 == other.0
    }
}

impl Hash for Metered {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

type Quads<'a> = Box<dyn Iterator<Item = (Triple, Option<TermId>)> + 'a>;

impl<'a> Dataset<'a> {
    pub(super) fn in_default_graph(self, pattern: Pattern) -> Quads<'a> {
        let Store { facts, sources, terms, .. } = self.store;
        let unnamed = |triple| (triple, None);
        match self.default_graph {
            // Every resource is `owl:sameAs` itself. Those triples are not stored, so they match only a pattern that
            // gives both the subject and the object.
            DefaultGraph::Closure
                if let [Some(a), Some(owl::SAME_AS), Some(b)] = pattern
                    && a == b
                    && !a.is_literal() =>
            {
                Box::new(std::iter::once(unnamed([a, owl::SAME_AS, b])))
            }
            DefaultGraph::Closure if let [below, Some(gm::DIRECT_SUB_CLASS_OF), above] = pattern => {
                let links = facts.matching([below, Some(rdfs::SUB_CLASS_OF), above]);
                let direct = links.filter(move |[below, _, above]| self.store.is_direct_subclass(*below, *above));
                Box::new(direct.map(move |[below, _, above]| unnamed([below, gm::DIRECT_SUB_CLASS_OF, above])))
            }
            // Rules may derive a triple with a blank node as its predicate. RDF allows only an IRI there, so such
            // triples are hidden.
            DefaultGraph::Closure => Box::new(facts.matching(pattern).filter(|triple| triple[1].is_iri()).map(unnamed)),
            DefaultGraph::Asserted => Box::new(facts.matching(pattern).filter(|t| sources.asserts(*t)).map(unnamed)),
            DefaultGraph::Own => {
                let own = terms.find(&source_graph(DEFAULT_SOURCE)).into_iter();
                Box::new(own.flat_map(move |name| self.in_graph(name, pattern)).map(move |(triple, _)| unnamed(triple)))
            }
        }
    }

    /// Matches `pattern` in the union of all graphs with this name. A triple that several of them hold is listed once.
    fn in_graph(self, name: TermId, pattern: Pattern) -> Quads<'a> {
        let owned: Vec<&Index> = self.store.sources.graphs_named(name).map(|graph| &graph.triples).collect();
        Box::new((0..owned.len()).flat_map(move |at| {
            let earlier = owned[..at].to_vec();
            let is_first = move |triple: &Triple| !earlier.iter().any(|graph| graph.contains(*triple));
            owned[at].matching(pattern).filter(is_first).map(move |triple| (triple, Some(name)))
        }))
    }

    fn graph_names(self) -> impl Iterator<Item = TermId> + use<'a> {
        let hidden =
            self.store.terms.find(&source_graph(DEFAULT_SOURCE)).filter(|_| self.default_graph == DefaultGraph::Own);
        let names = self.store.sources.graphs().map(|graph: &Graph| graph.name).filter(|name| Some(*name) != hidden);
        names.collect::<std::collections::BTreeSet<_>>().into_iter()
    }

    /// Finds the matching quads, or `None` if a given term is not in the dictionary and so matches nothing. `graph` is
    /// `None` for all named graphs, and `Some(None)` for the default graph.
    fn quads(self, terms: [Option<&Metered>; 3], graph: Option<Option<&Metered>>) -> Option<Quads<'a>> {
        let mut pattern = [None; 3];
        for (slot, term) in pattern.iter_mut().zip(terms) {
            *slot = term.map_or(Some(None), |term| term.id().map(Some))?;
        }
        Some(match graph {
            Some(None) => self.in_default_graph(pattern),
            Some(Some(name)) => self.in_graph(name.id()?, pattern),
            None => Box::new(self.graph_names().flat_map(move |name| self.in_graph(name, pattern))),
        })
    }
}

impl<'a> QueryableDataset<'a> for Dataset<'a> {
    type InternalTerm = Metered;
    type Error = Infallible;

    fn internal_quads_for_pattern(
        &self,
        subject: Option<&Metered>,
        predicate: Option<&Metered>,
        object: Option<&Metered>,
        graph_name: Option<Option<&Metered>>,
    ) -> impl Iterator<Item = Result<InternalQuad<Metered>, Infallible>> + use<'a> {
        budget::charge(0);
        self.quads([subject, predicate, object], graph_name).into_iter().flatten().map(|(triple, graph)| {
            let [subject, predicate, object] = triple.map(Metered::stored);
            Ok(InternalQuad { subject, predicate, object, graph_name: graph.map(Metered::stored) })
        })
    }

    fn internal_named_graphs(&self) -> impl Iterator<Item = Result<Metered, Infallible>> + use<'a> {
        self.graph_names().map(|name| Ok(Metered::stored(name)))
    }

    fn contains_internal_graph_name(&self, name: &Metered) -> Result<bool, Infallible> {
        Ok(name.id().is_some_and(|name| self.store.sources.graphs_named(name).next().is_some()))
    }

    fn internalize_term(&self, term: Term) -> Result<Metered, Infallible> {
        Ok(Metered::new(self.store.terms.find(&term).map_or_else(|| Value::Computed(Rc::new(term)), Value::Stored)))
    }

    fn externalize_term(&self, term: Metered) -> Result<Term, Infallible> {
        Ok(match &term.0 {
            Value::Stored(id) => self.store.terms.term(*id).into_owned(),
            Value::Computed(term) => Term::clone(term),
        })
    }
}
