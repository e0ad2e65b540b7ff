//! Views, which are named selections of nodes, and the request that defines one.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;
use crate::base::diagnostic::Error;

/// A view to create or replace.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ViewRequest {
    /// The name by which requests refer to the view.
    pub name: String,
    /// A goal that limits the view to the nodes that meet it exactly.
    pub goal: Option<String>,
    /// Values to show instead of the real ones: `cpus = 35` for all its nodes, or `n1: cpus = 35` for one.
    #[serde(deserialize_with = "super::lenient::one_or_many")]
    pub set: Vec<String>,
    /// When the view expires.
    pub until: Option<String>,
    /// How long from now the view expires, as an alternative to `until`.
    #[serde(alias = "for")]
    pub duration: Option<String>,
}

impl ViewRequest {
    /// Makes a request for a view that has all nodes, overrides no values, and never expires.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}

/// A named selection of nodes, with some of their values overridden.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct View {
    /// The name by which requests refer to the view.
    pub name: String,
    /// The goal that selects the view's nodes, as it was understood.
    pub goal: Option<String>,
    /// The values that the view overrides, as they were understood.
    pub set: Vec<String>,
    /// When the view expires.
    #[schemars(with = "Option<Time>")]
    pub expires: Option<Timestamp>,
    /// Whether the view has expired.
    pub expired: bool,
    /// In the reply to a removal, warnings about the agreements that use the view.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Error>,
}

/// All the views.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Views {
    /// The views, in order of name.
    pub views: Vec<View>,
}
