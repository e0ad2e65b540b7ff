//! The list of the classes and properties that goals can use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The words that a goal can use.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Vocabulary {
    /// The classes, in order of name.
    pub classes: Vec<ClassEntry>,
    /// The properties, in order of name.
    pub properties: Vec<PropertyEntry>,
}

/// A class.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ClassEntry {
    /// What a goal calls it.
    pub name: String,
    /// Its IRI, for use in SPARQL.
    pub iri: String,
    /// Its comment, or its label if that says more than its name.
    pub about: Option<String>,
    /// The names of the classes directly above it.
    pub parents: Vec<String>,
    /// How many individuals are in it, those of its subclasses included.
    pub members: usize,
}

/// A property.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PropertyEntry {
    /// What a goal calls it.
    pub name: String,
    /// Its IRI, for use in SPARQL.
    pub iri: String,
    /// Its comment, or its label if that says more than its name.
    pub about: Option<String>,
    /// Whether it links to parts, as in `gpu: Ampere`.
    pub part: bool,
    /// The names of the classes that those parts belong to.
    pub ranges: Vec<String>,
}
