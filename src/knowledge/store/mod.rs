//! The RDF store: a dictionary, the sources' assertions, and one index of everything that holds.
//!
//! All of it is persistent, so cloning a [`Store`] takes a snapshot in constant time.

mod dictionary;
mod document;
mod edit;
mod encoding;
mod export;
mod index;
mod literal;
mod overridden;
mod parse;

mod prefixes;
mod sources;
pub mod sparql;
mod tree;
mod version;

use oxigraph::model::{NamedNode, TermRef};
use serde::{Deserialize, Serialize};

pub use dictionary::Dictionary;
pub use document::{Document, DocumentBuilder};
pub use edit::{Action, Edit, SourceInfo, SourceKind};
pub use export::{Selection, write_triples};
pub use index::{Difference, Index, Matches, Pattern, Triple};
pub use literal::{Datum, is_known_datatype, number_literal};
pub use overridden::topic;
pub use parse::{Parsed, Progress, RdfFormat, file_iri, parse_rdf, rdf_format};
pub use prefixes::Prefixes;
pub use sources::{Graph, Merge, Sources, Statement};
pub use version::{Original, SourceVersion, SourceVersions};

use crate::base::values::TermId;
use crate::base::vocab;

/// The source that takes what SPARQL Update inserts into the default graph.
pub const DEFAULT_SOURCE: &str = "default";
/// The prefix of the name of every source that is compiled into the program.
pub const BUILT_IN: &str = "built-in/";

/// The source that holds the values that nodes last reported.
pub const LIVE_SOURCE: &str = "live";

/// The prefix of the name of every source that the broker writes and stores itself.
pub const OWN_SOURCES: &str = "gridmatch/";
/// The source that says which nodes are one machine, and what nodes were called before.
pub const IDENTITIES_SOURCE: &str = "gridmatch/identities";
/// The prefix of the name of every source in which a node's own agent describes it.
pub const AGENT_SOURCES: &str = "agent/";

/// One snapshot of all RDF data: the terms, what each source asserts, and what follows from that.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Store {
    pub terms: Dictionary,
    pub sources: Sources,
    /// The asserted and the derived facts. [`Store::apply`] does not change this index: the reasoner updates it
    /// afterwards.
    pub facts: Index,
    /// A number that the reasoner replaces whenever the rules change, or the facts to which it specialises them.
    #[serde(skip)]
    pub schema_version: u64,
    /// The number of terms that the last garbage collection left in the dictionary, with those that new sources have
    /// brought since. Any others may be garbage.
    terms_after_sweep: usize,
    /// The net number of statements that edits have removed since the last garbage collection.
    retracted: usize,
    /// The number of garbage collections so far.
    sweeps: u64,
}

/// The IRI of a source's own graph, which holds the triples that the source puts in no named graph.
pub fn source_graph(source: &str) -> NamedNode {
    NamedNode::new_unchecked(format!("{}{}", vocab::SOURCE, vocab::segment(source)))
}

impl Store {
    /// Applies an edit to the sources. The reasoner must then bring `facts` up to date.
    pub fn apply(&mut self, edit: &Edit) {
        let source = edit.source.as_str();
        let before = self.sources.len();
        match &edit.action {
            Action::Replace(info, document) => {
                let known_terms = self.terms.len();
                let graphs = self.intern_graphs(source, document);
                if self.sources.info(source).is_none() {
                    self.terms_after_sweep += self.terms.len() - known_terms;
                }
                self.sources.declare(source, info.clone());
                let names: rustc_hash::FxHashSet<_> = graphs.iter().map(|(name, _)| *name).collect();
                let gone: Vec<_> =
                    self.sources.graphs_of(source).map(|g| g.name).filter(|g| !names.contains(g)).collect();
                for name in gone {
                    self.sources.drop_graph(source, name);
                }
                for (name, triples) in graphs {
                    let change = match self.sources.graph(source, name) {
                        Some(graph) => graph.triples.diff(&triples.into()),
                        None => Difference { removed: Vec::new(), added: triples },
                    };
                    self.sources.patch(source, name, change.removed, change.added);
                }
            }
            Action::Patch { removed, added } => {
                if self.sources.info(source).is_none() {
                    self.sources.declare(source, SourceInfo::of_kind(SourceKind::Updates));
                }
                for (name, triples) in self.intern_graphs(source, removed) {
                    self.sources.patch(source, name, triples, Vec::new());
                }
                for (name, triples) in self.intern_graphs(source, added) {
                    self.sources.patch(source, name, Vec::new(), triples);
                }
            }
            Action::DropGraphs(document) => {
                for (name, _) in self.intern_graphs(source, document) {
                    self.sources.drop_graph(source, name);
                }
            }
            Action::Remove => self.sources.remove(source),
        }
        self.retracted += before.saturating_sub(self.sources.len());
    }

    /// Builds one edit that replaces a source with its current contents. `None` if there is no such source.
    pub fn restatement(&self, source: &str) -> Option<Edit> {
        let info = self.sources.info(source)?.clone();
        let mut document = DocumentBuilder::default();
        for graph in self.sources.graphs_of(source) {
            let name = Some(self.terms.term(graph.name));
            document.open_graph(name);
            graph.triples.iter().for_each(|triple| document.add_to(name, self.decode(triple)));
        }
        Some(Edit { source: source.to_owned(), action: Action::Replace(info, document.finish()) })
    }

    pub fn decode(&self, triple: Triple) -> [TermRef<'_>; 3] {
        triple.map(|id| self.terms.term(id))
    }

    /// Returns the text of a subject's property. Of several values it takes the least, so that the choice is stable.
    pub fn text_of(&self, subject: TermId, predicate: TermId) -> Option<&str> {
        self.facts.objects(subject, predicate).map(|value| self.plain_text(value)).min()
    }

    /// Returns the numeric value of a subject's property. Of several values it takes the greatest.
    pub fn number_of(&self, subject: TermId, predicate: TermId) -> Option<f64> {
        let literals = self.facts.objects(subject, predicate).filter_map(|value| self.terms.literal(value));
        literals.filter_map(|literal| Datum::of(literal).number()).reduce(f64::max)
    }

    /// Frees unused terms, but only once enough may have piled up to be worth a pass over the store. `pinned` lists the
    /// terms that are in use outside the store, such as the constants of rules, and so must be kept.
    pub fn collect_garbage<I: Iterator<Item = TermId>>(&mut self, pinned: impl FnOnce() -> I) {
        let suspects = self.terms.len() - self.terms_after_sweep + self.retracted;
        if suspects > (self.facts.len() / 64).max(1024) {
            // The graphs are scanned as well as the facts, because a statement that another source overrides is only in
            // its graph.
            let graphs = self.sources.graphs().flat_map(|graph| graph.triples.iter().flatten().chain([graph.name]));
            self.terms.retain(self.facts.iter().flatten().chain(graphs).chain(pinned()));
            self.terms_after_sweep = self.terms.len();
            self.retracted = 0;
            self.sweeps += 1;
        }
    }

    /// Returns the epoch, which is the number of garbage collections so far. Only a collection frees ids, so an id
    /// means the same term in all snapshots of one epoch.
    pub fn epoch(&self) -> u64 {
        self.sweeps
    }

    pub fn is_a(&self, individual: TermId, class: TermId) -> bool {
        self.facts.contains([individual, vocab::rdf::TYPE, class])
    }

    /// Whether both classes are named, and `below` is strictly under `above` with no named class between them.
    pub fn is_direct_subclass(&self, below: TermId, above: TermId) -> bool {
        let is_under = |a, b| self.facts.contains([a, vocab::rdfs::SUB_CLASS_OF, b]);
        let is_strictly_under = |a: TermId, b: TermId| a != b && b.is_iri() && is_under(a, b) && !is_under(b, a);
        let is_between = |middle| is_strictly_under(below, middle) && is_strictly_under(middle, above);
        below.is_iri()
            && below != vocab::owl::NOTHING
            && is_strictly_under(below, above)
            && !self.facts.objects(below, vocab::rdfs::SUB_CLASS_OF).any(is_between)
    }

    /// Lists the individual and all that are `owl:sameAs` it.
    pub fn same_as(&self, individual: TermId) -> impl Iterator<Item = TermId> + Clone {
        let others = self.facts.objects(individual, vocab::owl::SAME_AS);
        std::iter::once(individual).chain(others.filter(move |other| *other != individual && !other.is_literal()))
    }

    /// Picks one individual to stand for all that are `owl:sameAs` this one: the alphabetically first IRI, or the first
    /// blank node if none has an IRI.
    pub fn representative(&self, individual: TermId) -> TermId {
        let same = self.facts.objects(individual, vocab::owl::SAME_AS).filter(|other| !other.is_literal());
        same.chain([individual]).min_by_key(|id| (id.is_blank(), self.terms.text(*id))).unwrap_or(individual)
    }

    /// Lists the individuals that the property `role` links `owner` to, such as a node's GPUs. Individuals that are
    /// `owl:sameAs` each other are listed once.
    pub fn parts(&self, owner: TermId, role: TermId) -> impl Iterator<Item = TermId> {
        self.facts.objects(owner, role).filter(|part| !part.is_literal() && self.representative(*part) == *part)
    }

    /// A literal's lexical form, or an IRI's local name.
    pub fn plain_text(&self, id: TermId) -> &str {
        if id.is_iri() { vocab::local_name(self.terms.text(id)) } else { self.terms.text(id) }
    }

    /// Interns the document's terms, and returns the name and the triples of each of its graphs in this store's ids.
    fn intern_graphs(&mut self, source: &str, document: &Document) -> Vec<(TermId, Vec<Triple>)> {
        let ids = self.terms.intern_all(&document.terms);
        let mut graphs = std::collections::BTreeMap::<_, Vec<_>>::new();
        for graph in &document.graphs {
            let name = graph.name.map_or_else(|| self.terms.intern(&source_graph(source)), |name| ids[name as usize]);
            let triples = graph.triples.iter().map(|triple| triple.map(|number| ids[number as usize]));
            graphs.entry(name).or_default().extend(triples);
        }
        graphs.into_iter().collect()
    }
}
