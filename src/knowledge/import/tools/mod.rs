//! Imports registries of tools, and the taxonomies that come with them.

pub mod ape;
pub mod biotools;
pub mod wsc;

use super::Properties;

/// A class's IRI, or its local name in a taxonomy that is already loaded or is imported with the tool.
pub type ClassName = String;

/// The type of an input or an output: a list of classes for each dimension, such as data type or format. An input
/// accepts any class of a list, and an output can be produced in each.
pub type Signature = Vec<Vec<ClassName>>;

/// One activity, as a registry describes it.
#[derive(Default)]
pub struct Tool {
    pub name: String,
    pub operations: Vec<ClassName>,
    pub topics: Vec<ClassName>,
    pub inputs: Vec<Signature>,
    pub outputs: Vec<Signature>,
    pub properties: Properties,
    /// Whether the registry leaves out the tool's inputs or its outputs.
    pub is_incomplete: bool,
}
