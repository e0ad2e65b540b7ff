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
    /// The name that a goal uses for the class.
    pub name: String,
    /// The class's IRI, for use in SPARQL.
    pub iri: String,
    /// The class's comment, or else its label if the label says more than the name.
    pub about: Option<String>,
    /// The `rdfs:label`, or else the `skos:prefLabel`. A goal may use it, in quotes.
    pub label: Option<String>,
    /// The `rdfs:comment`, or else the `skos:definition`.
    pub comment: Option<String>,
    /// The names of the class's direct superclasses.
    pub parents: Vec<String>,
    /// Those of the `parents` that no source states, and that follow from definitions or other axioms.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inferred_parents: Vec<String>,
    /// How many individuals are in the class, including those of its subclasses.
    pub members: usize,
    /// For a defined class, its definition as a goal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    /// The names of the other classes that always have the same members.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub equivalents: Vec<String>,
    /// Whether the class is defined so that it can have no members.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unsatisfiable: bool,
}

/// A property.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PropertyEntry {
    /// The name that a goal uses for the property.
    pub name: String,
    /// The property's IRI, for use in SPARQL.
    pub iri: String,
    /// The property's comment, or else its label if the label says more than the name.
    pub about: Option<String>,
    /// The `rdfs:label`, or else the `skos:prefLabel`. A goal may use it, in quotes.
    pub label: Option<String>,
    /// The `rdfs:comment`, or else the `skos:definition`.
    pub comment: Option<String>,
    /// Whether the property links to parts, as in `gpu: Ampere`.
    pub part: bool,
    /// The names of the classes of the parts that the property links to.
    pub ranges: Vec<String>,
}
