//! Documents: self-contained sets of triples on their way into a store or a database.

use hashbrown::HashTable;
use oxigraph::model::{GraphNameRef, QuadRef, TermRef};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::encoding::{self, TermTable};

/// A set of graphs with its own table of terms, so that it does not depend on any store's ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub(super) terms: TermTable,
    pub(super) graphs: Vec<DocumentGraph>,
}

/// One graph of a document. Its numbers are positions in the document's table of terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct DocumentGraph {
    /// The graph's name, or `None` for the source's own graph, which holds the triples that are in no named graph.
    pub name: Option<u32>,
    pub triples: Vec<[u32; 3]>,
}

impl Document {
    /// Lists the names of the document's graphs, except the source's own graph.
    pub fn graph_names(&self) -> impl Iterator<Item = TermRef<'_>> {
        self.graphs.iter().filter_map(|graph| Some(encoding::decode(self.terms.get(graph.name? as usize))))
    }

    /// Lists the triples of all the document's graphs.
    pub fn triples(&self) -> impl Iterator<Item = [TermRef<'_>; 3]> {
        let triples = self.graphs.iter().flat_map(|graph| &graph.triples);
        triples.map(|triple| triple.map(|number| encoding::decode(self.terms.get(number as usize))))
    }
}

/// Collects statements into a [`Document`], and numbers each distinct term once.
#[derive(Default)]
pub struct DocumentBuilder {
    document: Document,
    /// The hash and the number of each term. Keeping the hash here avoids reading the term's text when the table grows
    /// or when a probe meets another term.
    numbers: HashTable<(u32, u32)>,
    /// The position of each graph in `document.graphs`, by the graph's name.
    graph_positions: rustc_hash::FxHashMap<Option<u32>, usize>,
    /// If blank nodes are being relabelled, this holds the hash of the source's name, which goes into each new label,
    /// and the term number that each original label was given.
    blank_scope: Option<(u64, rustc_hash::FxHashMap<String, u32>)>,
    /// Scratch space for encoding a term.
    buffer: String,
    statements: usize,
}

impl DocumentBuilder {
    /// Makes a builder that relabels blank nodes, so that they cannot clash with those of any source but `source`. The
    /// new labels are numbered in order of appearance, so reading the same file twice gives the same document.
    pub fn scoped_to(source: &str) -> Self {
        Self { blank_scope: Some((xxh3_64(source.as_bytes()), Default::default())), ..Self::default() }
    }

    /// The total size in bytes of the distinct terms added so far.
    pub fn term_bytes(&self) -> usize {
        self.document.terms.bytes()
    }

    /// Adds a triple to the source's own graph.
    pub fn add<'a>(&mut self, s: impl Into<TermRef<'a>>, p: impl Into<TermRef<'a>>, o: impl Into<TermRef<'a>>) {
        self.add_to(None, [s.into(), p.into(), o.into()]);
    }

    pub fn add_quad(&mut self, quad: QuadRef<'_>) {
        self.add_to(graph_term(quad.graph_name), [quad.subject.into(), quad.predicate.into(), quad.object]);
    }

    /// Adds a triple to the named graph, or to the source's own graph if `graph` is `None`.
    pub fn add_to(&mut self, graph: Option<TermRef<'_>>, triple: [TermRef<'_>; 3]) {
        let triple = triple.map(|term| self.number(term));
        self.open_graph(graph).push(triple);
        self.statements += 1;
    }

    /// Adds all the statements of `other`. This is faster than adding them singly, as each term is looked up once.
    pub fn append(&mut self, other: &Document) {
        let numbers: Vec<_> = other.terms.iter().map(|term| self.number(encoding::decode(term))).collect();
        for DocumentGraph { name, triples } in &other.graphs {
            let graph = self.open_graph(name.map(|name| encoding::decode(other.terms.get(name as usize))));
            graph.extend(triples.iter().map(|triple| triple.map(|number| numbers[number as usize])));
            self.statements += triples.len();
        }
    }

    /// The number of statements added so far, duplicates included.
    pub fn statements(&self) -> usize {
        self.statements
    }

    /// Returns the triples of a graph, creating the graph if need be. The graph stays in the document even if it
    /// remains empty.
    pub fn open_graph(&mut self, name: Option<TermRef<'_>>) -> &mut Vec<[u32; 3]> {
        let name = name.map(|name| self.number(name));
        let graphs = &mut self.document.graphs;
        let position = *self.graph_positions.entry(name).or_insert_with(|| {
            graphs.push(DocumentGraph { name, triples: Vec::new() });
            graphs.len() - 1
        });
        &mut graphs[position].triples
    }

    pub fn finish(self) -> Document {
        self.document
    }

    /// Returns the term's position in the document's table, adding the term if it is new.
    fn number(&mut self, term: TermRef<'_>) -> u32 {
        let terms = &mut self.document.terms;
        let next = terms.len() as u32;
        if let (TermRef::BlankNode(node), Some((scope, labels))) = (term, &mut self.blank_scope) {
            let ordinal = labels.len();
            return *labels.entry(node.as_str().to_owned()).or_insert_with(|| {
                terms.push(&format!("_s{scope:x}n{ordinal}"));
                next
            });
        }
        encoding::encode(term, &mut self.buffer);
        let hash = xxh3_64(self.buffer.as_bytes()) as u32;
        // The hash table uses both the top and the bottom bits of a 64-bit hash, so the 32-bit hash is repeated in both
        // halves.
        let widened = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        if let Some(known) =
            self.numbers.find(widened(hash), |it| it.0 == hash && terms.get(it.1 as usize) == self.buffer)
        {
            return known.1;
        }
        terms.push(&self.buffer);
        self.numbers.insert_unique(widened(hash), (hash, next), |it| widened(it.0));
        next
    }
}

pub(super) fn graph_term(name: GraphNameRef<'_>) -> Option<TermRef<'_>> {
    match name {
        GraphNameRef::NamedNode(name) => Some(name.into()),
        GraphNameRef::BlankNode(name) => Some(name.into()),
        GraphNameRef::DefaultGraph => None,
    }
}
