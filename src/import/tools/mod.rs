//! Registries of tools, and the taxonomies that come with them.

pub mod ape;
pub mod biotools;
pub mod wsc;

use super::Properties;

/// A class goes by its IRI, or by its local name in a taxonomy that is loaded or comes with it.
pub type ClassName = String;

/// For each dimension, such as data type or format, its classes. An input takes any of them, and an output can be each.
pub type Signature = Vec<Vec<ClassName>>;

#[derive(Default)]
pub struct Tool {
    pub name: String,
    pub operations: Vec<ClassName>,
    pub topics: Vec<ClassName>,
    pub inputs: Vec<Signature>,
    pub outputs: Vec<Signature>,
    pub properties: Properties,
    /// Its registry does not say what it takes, or what it gives.
    pub is_incomplete: bool,
}
