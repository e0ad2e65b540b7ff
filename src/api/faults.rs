//! What an agent tells the broker of its hooks, benchmarks and providers, and what it asks for its hooks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agents::AgentScope;

/// All the faults of one kind that an agent has at present. A fault that is no longer listed is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FaultReport {
    pub scope: AgentScope,
    pub kind: FaultKind,
    pub faults: Vec<Fault>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    /// A start hook, which is tried until it succeeds.
    StartHook,
    /// Any other hook. It runs once, so its failure is told once and has no end.
    Hook,
    Benchmark,
    Provider,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    /// What has failed, such as ``the benchmark `disk` ``.
    pub subject: String,
    pub cause: String,
    /// The node, as `SITE/NAME` or `NAME`. By default it is the agent's own.
    pub node: Option<String>,
    /// The id of the booking that a hook ran for.
    pub booking: Option<String>,
}

/// Asks why a booking no longer holds one of the agent's nodes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EndingRequest {
    pub scope: AgentScope,
    pub booking: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ending {
    /// `completed`, `cancelled` or `terminated`. If the booking goes on elsewhere it is `released` or `moved`, and if the
    /// broker no longer has it, `lost`.
    pub reason: String,
    /// Details, in words.
    pub note: Option<String>,
}

/// The answer to a [`FaultReport`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FaultsNoted {}
