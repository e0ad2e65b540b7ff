//! The effects that change a store. The log holds these, so their encoding is a stored format:
//! add variants at the end, and never reorder fields.

use serde::{Deserialize, Serialize};

use super::Document;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub source: String,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// The source now holds exactly this.
    Replace(SourceInfo, Document),
    /// Takes triples out, and then puts triples in. Graphs that `added` names come to exist.
    Patch {
        removed: Document,
        added: Document,
    },
    /// Drops the graphs that the document names.
    DropGraphs(Document),
    Remove,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceInfo {
    pub kind: SourceKind,
    /// The path that it was read from, which guards against replacing it by accident.
    pub origin: Option<String>,
    pub prefixes: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SourceKind {
    /// Compiled into the program, and never stored.
    BuiltIn,
    Rdf,
    Concepts,
    /// Rules, with their text.
    Rules(String),
    /// An inventory, with the name of its format.
    Import(String),
    /// Made by SPARQL Update.
    Updates,
    /// A view's definition, and no triples.
    View(String),
    /// What nodes last reported. It is never stored either.
    Live,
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
        }
    }
}
