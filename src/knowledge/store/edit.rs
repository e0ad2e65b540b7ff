//! The edits that change a store. The database's log holds them, so their encoding is a stored format: add variants at
//! the end, and never reorder fields.

use serde::{Deserialize, Serialize};

use super::Document;

/// One change to one source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub source: String,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// Replaces the source's description and all its contents, creating the source if need be.
    Replace(SourceInfo, Document),
    /// Removes the triples of `removed`, and then adds those of `added`. Any graph that `added` names is created if it
    /// does not exist.
    Patch { removed: Document, added: Document },
    /// Drops the graphs that the document names.
    DropGraphs(Document),
    /// Removes the source with all its graphs.
    Remove,
}

/// What is known about a source apart from its triples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceInfo {
    pub kind: SourceKind,
    /// The path that the source was read from. It is kept so that loading a different file under the same source name
    /// does not replace the source by accident.
    pub origin: Option<String>,
    /// Each prefix that the source declares, with its namespace.
    pub prefixes: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SourceKind {
    /// A source that is compiled into the program. It is never stored.
    BuiltIn,
    /// A file in one of the RDF syntaxes.
    Rdf,
    /// A file in the concept language.
    Concepts,
    /// A file of rules, with its text.
    Rules(String),
    /// An inventory, with the name of its format.
    Import(String),
    /// A source that SPARQL Update created.
    Updates,
    /// A view, which is a named selection of nodes with some of their values overridden. The string is its definition,
    /// and the source has no triples.
    View(String),
    /// The values that nodes last reported. They are never written to the log.
    Live,
    /// The broker's own notes on which nodes are one machine, and on what nodes were called before.
    Identities,
    /// The nodes and cards that were taken out of service. The string lists them as JSON, and the triples give each its
    /// state.
    Drains(String),
}

impl Action {
    /// Whether the action decides all of its source, so that the earlier ones no longer matter.
    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Replace(..) | Self::Remove)
    }
}

impl SourceInfo {
    pub fn of_kind(kind: SourceKind) -> Self {
        Self { kind, origin: None, prefixes: Vec::new() }
    }
}

impl SourceKind {
    pub fn label(&self) -> &str {
        match self {
            Self::BuiltIn => "built-in",
            Self::Rdf => "rdf",
            Self::Concepts => "concepts",
            Self::Rules(_) => "rules",
            Self::Import(format) => format,
            Self::Updates => "updates",
            Self::View(_) => "view",
            Self::Live => "live",
            Self::Identities => "identities",
            Self::Drains(_) => "drains",
        }
    }
}
