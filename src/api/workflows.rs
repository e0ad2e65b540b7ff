//! The request to compose workflows, and its reply.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lenient::one_or_many;
use super::{File, MissingInput, Workflow};
use crate::base::diagnostic::Error;

/// Asks which activities lead from the data that is available to the data that is wanted.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ComposeRequest {
    /// The data that is to be used. Each entry is one datum: a class, or several joined by `+`, with `[]` after it for a
    /// collection.
    #[serde(deserialize_with = "one_or_many")]
    pub have: Vec<String>,
    /// Data that is at hand but need not be used, written in the same way as `have`.
    #[serde(alias = "may-use", deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub may_use: Vec<String>,
    /// The data that is wanted, written in the same way as `have`.
    #[serde(deserialize_with = "one_or_many")]
    pub want: Vec<String>,
    /// What to minimise: `steps`, which is the default, or `layers`.
    pub minimize: Option<String>,
    /// How many workflows. By default up to 3, if they are found quickly.
    pub limit: Option<usize>,
    /// Tools, operations, topics, tool types, data or formats on which the result must depend.
    #[serde(rename = "use", deserialize_with = "one_or_many")]
    pub uses: Vec<String>,
    /// Tools, operations, topics, tool types, data or formats to do without.
    #[serde(deserialize_with = "one_or_many")]
    pub avoid: Vec<String>,
    /// Orders such as `A < B < C`. Each name is as in `use`, and must come before the next.
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub order: Vec<String>,
    /// Also consider the tools that a pipeline cannot run, and those with an input that takes any data at all.
    #[serde(alias = "all-tools", skip_serializing_if = "std::ops::Not::not")]
    pub all_tools: bool,
    /// Configurations and constraint files of APE, which add to this request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ape: Vec<File>,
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
    /// The tools that might have served, and were left out because they were not asked for.
    #[serde(default)]
    pub left_out: Vec<LeftOut>,
    /// What has been checked of the workflows, and what has not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Warnings about the request.
    #[serde(default)]
    pub warnings: Vec<Error>,
    /// The first workflow in the format that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// In the reply to a federated request, whether each broker answered, and if not, why not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<super::PeerOutcome>,
}

/// Tools that were left out of a composition for one reason.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LeftOut {
    /// Why they were left out.
    pub reason: String,
    /// How many they are.
    pub count: usize,
    /// The names of the first few.
    pub examples: Vec<String>,
}

/// A workflow of `compose`, to be written as `dot` or `cwl`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowExport {
    pub workflow: Workflow,
    pub format: String,
}
