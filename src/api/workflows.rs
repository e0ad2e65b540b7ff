//! The request to compose workflows, and its reply.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lenient::one_or_many;
use super::{MissingInput, Workflow};

/// Asks which activities lead from the data that is available to the data that is wanted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ComposeRequest {
    /// The data that is available. Each entry is one datum: a class, or several joined by `+`, with `[]` after it for a
    /// collection.
    #[serde(deserialize_with = "one_or_many")]
    pub have: Vec<String>,
    /// The data that is wanted, written in the same way as `have`.
    #[serde(deserialize_with = "one_or_many")]
    pub want: Vec<String>,
    /// What to minimise: `steps`, which is the default, or `layers`.
    pub minimize: Option<String>,
    /// How many workflows. By default up to 3, if they are found quickly.
    pub limit: Option<usize>,
    /// Tools or operations on which the result must depend.
    #[serde(rename = "use", deserialize_with = "one_or_many")]
    pub uses: Vec<String>,
    /// Tools or operations to do without.
    #[serde(deserialize_with = "one_or_many")]
    pub avoid: Vec<String>,
    /// The lowest reliability that a workflow may have. Its reliability is the product of its steps' reliabilities.
    #[serde(alias = "min-reliability")]
    pub min_reliability: Option<f64>,
    /// Only activities that some node can run.
    pub deployed: bool,
    /// The work that the search may do, in millions of operations; by default 1,000.
    pub budget: Option<u64>,
    /// Also give the first workflow as `dot` or `cwl`.
    pub format: Option<String>,
    /// Ask this broker's peers too.
    pub federated: bool,
}

impl ComposeRequest {
    /// Makes a request for the workflows with the fewest steps from `have` to `want`.
    pub fn new<S: Into<String>>(have: impl IntoIterator<Item = S>, want: impl IntoIterator<Item = S>) -> Self {
        let have = have.into_iter().map(Into::into).collect();
        let want = want.into_iter().map(Into::into).collect();
        Self { have, want, ..Self::default() }
    }
}

/// The answer to a [`ComposeRequest`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Workflows {
    /// The workflows, best first.
    pub workflows: Vec<Workflow>,
    /// Whether the search finished. It is false if the search ran out of budget.
    pub complete: bool,
    /// Whether the first workflow is proven to be the shortest, or it is proven that no workflow exists.
    pub minimal: bool,
    /// Whether `have` was empty, in which case `workflows` only suggests steps that could come last.
    pub suggested: bool,
    /// If there is no workflow, why not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// If there is no workflow, further inputs that would make one possible.
    #[serde(default)]
    pub missing: Vec<MissingInput>,
    /// The first workflow in the format that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// In the reply to a federated request, whether each broker answered, and if not, why not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<super::PeerOutcome>,
}
