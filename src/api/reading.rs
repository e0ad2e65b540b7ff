//! How an inventory was understood, as the dry run of an import tells it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Summary;

/// How an inventory was understood.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct InventoryReading {
    /// The columns of the inventory's tables.
    pub columns: Vec<ColumnReading>,
    /// The distinct names that the inventory gives to parts.
    pub models: Vec<ModelReading>,
    /// The first few nodes, each with its name.
    pub nodes: Vec<(String, Summary)>,
}

/// What one column of a table was taken to mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ColumnReading {
    /// The column's heading.
    pub heading: String,
    /// The meaning, in words.
    pub meaning: String,
}

/// What one name of a card, a processor or another part was taken to be.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ModelReading {
    /// The kind of part, such as `gpu`.
    pub part: String,
    /// The name as the inventory has it.
    pub written: String,
    /// The narrowest classes that such a part is known to be in.
    pub classes: Vec<String>,
    /// How many parts have the name.
    pub count: usize,
}
