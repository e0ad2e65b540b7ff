//! SPARQL queries and updates, and proofs of facts.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Error;

/// A SPARQL query.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct QueryRequest {
    /// The query's text, or the name of a saved query.
    pub query: String,
    /// Leave derived facts out of the default graph.
    pub asserted: bool,
    /// The result's format: for rows, `json` (the default), `xml`, `csv` or `tsv`; for a graph, an RDF syntax (by
    /// default Turtle). `csv` puts a `'` before any text that a spreadsheet would run as a formula, and `text/csv` does
    /// not.
    pub format: Option<String>,
    /// The RDF syntax to use if the result is a graph. When this is set, `format` applies only to rows.
    pub graph_format: Option<String>,
    /// The base of relative IRIs.
    pub base: Option<String>,
    /// Graphs that replace the query's `FROM`.
    pub default_graphs: Vec<String>,
    /// Graphs that replace the query's `FROM NAMED`.
    pub named_graphs: Vec<String>,
}

impl QueryRequest {
    /// Makes a request to run `query` over all asserted and derived facts.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), ..Self::default() }
    }
}

/// A query's whole result.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct QueryReply {
    /// The format of `body`.
    pub media_type: String,
    /// The result.
    pub body: String,
    /// The prefixes that queries may use undeclared, with their namespaces.
    pub prefixes: BTreeMap<String, String>,
    /// Reasons why the query may have found less than was meant.
    #[serde(default)]
    pub warnings: Vec<Error>,
}

/// A query that is built in, and can be run by its name.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SavedQuery {
    /// The name by which the query is run.
    pub name: String,
    /// A description of what the query finds.
    pub description: String,
    /// The query's text, in SPARQL.
    pub text: String,
}

/// A SPARQL update, whose operations take effect all or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct UpdateRequest {
    /// The update's text.
    pub update: String,
    /// The base of relative IRIs.
    pub base: Option<String>,
    /// Graphs that the update reads as if it named them in `USING`.
    pub default_graphs: Vec<String>,
    /// Graphs that the update reads as if it named them in `USING NAMED`.
    pub named_graphs: Vec<String>,
}

impl UpdateRequest {
    /// Makes a request to run `update`, with no base IRI and no extra graphs.
    pub fn new(update: impl Into<String>) -> Self {
        Self { update: update.into(), ..Self::default() }
    }
}

/// What an update did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UpdateReply {
    /// How many triples are asserted now that no source asserted before.
    pub added: usize,
    /// How many triples were asserted before that no source asserts now.
    pub removed: usize,
    /// The contradictions that the update brought about.
    pub warnings: Vec<Error>,
}

/// A fact to prove. Each term is written as in SPARQL, or by the name that a goal would use.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the three parts of a triple")]
pub struct WhyRequest {
    pub subject: String,
    pub predicate: String,
    pub object: String,
}

impl WhyRequest {
    /// Makes a request to prove the fact with these three terms.
    pub fn new(subject: impl Into<String>, predicate: impl Into<String>, object: impl Into<String>) -> Self {
        Self { subject: subject.into(), predicate: predicate.into(), object: object.into() }
    }
}

/// Why a fact holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Proof {
    /// The tree in depth-first order: each fact is followed by its premises, one level deeper.
    pub proof: Vec<ProofLine>,
}

/// One fact in a [`Proof`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ProofLine {
    /// The depth in the proof tree, which is 0 for the fact that was asked about.
    pub depth: usize,
    /// The fact, written as in Turtle.
    pub fact: String,
    /// The sources that assert the fact, if it is asserted.
    pub sources: Vec<String>,
    /// The rule that derives the fact, if it is derived.
    pub rule: Option<String>,
    /// The file and line of the rule that derives the fact.
    pub rule_location: Option<String>,
    /// The rule's negated patterns, which no fact matches.
    pub absent: Vec<String>,
    /// Whether the fact's premises were already shown further up.
    pub repeated: bool,
}

/// The queries that can be run by name.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SavedQueries {
    pub queries: Vec<SavedQuery>,
}
