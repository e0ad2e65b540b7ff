//! Requests to match a goal or to explain a match, and their replies.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Error;

/// Asks which nodes or activities meet a goal.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MatchRequest {
    /// The goal: the short form, a `concepts NAME : Goal` document, a SPARQL SELECT, JSDL or a Mage resource request.
    pub goal: String,
    /// How many matches to list; by default 10.
    pub limit: Option<usize>,
    /// How many of the best matches to skip.
    pub offset: usize,
    /// Expressions, separated by commas, that order equally good matches. The highest value comes first.
    pub rank: Option<String>,
    /// Ask for a set of this many nodes.
    pub nodes: Option<usize>,
    /// Properties, such as `site` or `network`, that all the nodes must have in common.
    #[serde(deserialize_with = "super::lenient::one_or_many")]
    pub same: Vec<String>,
    /// Totals to reach with as few nodes as possible, such as `gpus >= 16, memory >= 2TiB`.
    pub total: Option<String>,
    /// Look at the nodes through this view.
    pub view: Option<String>,
    /// Also give the goal as a SPARQL query.
    pub sparql: bool,
    /// Ask this broker's peers too.
    pub federated: bool,
}

impl MatchRequest {
    /// Makes a request for the best ten matches of `goal`.
    pub fn new(goal: impl Into<String>) -> Self {
        Self { goal: goal.into(), ..Self::default() }
    }
}

/// The answer to a [`MatchRequest`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Matches {
    /// The goal as it was understood.
    pub goal: String,
    /// What the goal is about: `node` or `activity`.
    pub subject: String,
    /// How many nodes, or activities, are known in all.
    pub known: usize,
    /// The number of matches of each degree, whatever the limit.
    pub counts: Counts,
    /// The matches, best first. If a set of nodes was asked for, these are the members of the best set.
    pub matches: Vec<Match>,
    /// If a set of nodes was asked for, the sets that would do, best first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ensembles: Option<Vec<Ensemble>>,
    /// If there is no exact match, the reasons why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Diagnosis>,
    /// A query for the exact matches, if one was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sparql: Option<String>,
    /// Warnings about the goal or the data.
    #[serde(default)]
    pub warnings: Vec<Error>,
    /// In the reply to a federated request, whether each broker answered, and if not, why not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<super::PeerOutcome>,
}

/// How many matches there are of each [`Degree`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named after its degree")]
pub struct Counts {
    pub exact: usize,
    pub general: usize,
    pub possible: usize,
    pub near: usize,
}

/// One node or activity, and how it meets the goal.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Match {
    /// The name of the node or the activity, or its IRI if it has no name.
    pub name: String,
    /// The node's site. The site and the name together identify a node.
    pub site: Option<String>,
    /// In a federation, the broker that has the match: `local`, a peer's name, or `PEER/NAME` for a peer's peer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broker: Option<String>,
    /// The IRI of the node or the activity, for use in SPARQL.
    pub iri: String,
    /// How well the goal is met: the worst of the verdicts on its clauses.
    pub degree: Degree,
    /// The match's distance from the goal, summed over the clauses.
    pub distance: f64,
    /// How many of the goal's `prefer` clauses are met.
    pub preferred: usize,
    /// The value of each rank expression; `None` where a fact is missing.
    pub rank: Vec<Option<f64>>,
    /// The verdict on each clause.
    pub clauses: Vec<ClauseVerdict>,
    /// The values of the properties that the goal selects.
    pub values: BTreeMap<String, Vec<serde_json::Value>>,
    /// The main facts about the node or the activity.
    pub summary: Summary,
}

/// How one clause of a goal is met.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ClauseVerdict {
    /// The clause, in the short form.
    pub clause: String,
    /// The verdict.
    pub degree: Degree,
    /// What this clause adds to the match's distance from the goal.
    pub distance: f64,
    /// What the node has instead, unless the clause is met.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    /// In an explanation, why the clause is met or is not, in plain words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// In an explanation, the facts that decide the verdict, each with its proof.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<super::ProofLine>,
}

/// The main facts about a match, as a listing shows them.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Summary {
    /// The number of CPUs that the site's scheduler hands out.
    pub cpus: Option<f64>,
    /// The memory, in bytes.
    pub memory: Option<f64>,
    /// The node's state, such as `drained`.
    pub state: Option<String>,
    /// When the node's live values were reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<super::Time>")]
    pub observed: Option<jiff::Timestamp>,
    /// The node's parts in words, keyed by the property that links to them: `"gpu": "4 × A100 40GiB"`.
    pub parts: BTreeMap<String, String>,
    /// The selected properties' values with their units.
    pub selected: BTreeMap<String, String>,
    /// The value of each rank expression with its unit, or `?` where a fact is missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rank: Vec<String>,
}

/// A set of exactly matching nodes that agree on the request's `same` properties, and together reach its `total`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Ensemble {
    /// The names of the nodes, best first.
    pub nodes: Vec<String>,
    /// The values that the nodes have in common, keyed by property.
    pub shared: BTreeMap<String, String>,
    /// The sums over the nodes of the properties in the request's `total`, in base units.
    pub totals: BTreeMap<String, f64>,
    /// The shared values and the totals, in words.
    pub summary: String,
    /// How many exact matches have the same shared values.
    pub matching: usize,
    /// Whether it is proven that no smaller set would do. It is false if the search ran out of budget first.
    pub fewest: bool,
    /// In a federation, the broker that has the nodes: `local`, a peer's name, or `PEER/NAME` for a peer's peer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broker: Option<String>,
}

/// Why nothing meets a goal exactly.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Why no machine could ever meet the goal, if that is so. In that case no node was examined.
    pub impossible: Option<String>,
    /// How many matches each clause has on its own.
    pub clauses: Vec<ClauseCount>,
    /// A smallest set of clauses that nothing meets all at once.
    pub conflict: Vec<String>,
    /// The smallest changes to the goal that would give it matches, smallest first.
    pub suggestions: Vec<Suggestion>,
    /// A request over several nodes, if the goal asks for more GPUs than one node has and several nodes have enough
    /// between them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spread: Option<Spread>,
}

/// A request for the same GPUs over several nodes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Spread {
    /// What each node is to meet.
    pub goal: String,
    /// The total that the nodes are to reach together.
    pub total: String,
}

/// How many nodes or activities meet one clause.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ClauseCount {
    /// The clause, in the short form.
    pub clause: String,
    /// The number of exact matches of the clause.
    pub matches: usize,
}

/// A changed goal that has matches, suggested in place of a goal that has none.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Suggestion {
    /// What the suggested goal gives up, in words.
    pub change: String,
    /// The node that the goal was changed to fit, and what that node has instead of what was asked.
    pub nearest: String,
    /// The whole goal, ready to run.
    pub goal: String,
    /// The number of exact matches of the suggested goal.
    pub matches: usize,
}

/// Asks why one node does or does not meet a goal.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ExplainRequest {
    /// The goal, in any form that a match takes.
    pub goal: String,
    /// The node's name, `site/name`, or IRI.
    pub node: String,
    /// Look at the node through this view.
    pub view: Option<String>,
    /// Whether to give the proofs as well as the reasons; by default true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<bool>,
}

impl ExplainRequest {
    /// Makes a request to explain how `node` meets `goal`.
    pub fn new(goal: impl Into<String>, node: impl Into<String>) -> Self {
        Self { goal: goal.into(), node: node.into(), view: None, proof: None }
    }
}

/// The answer to an [`ExplainRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Explanation {
    /// The goal as it was understood.
    pub goal: String,
    /// The verdicts, each with its evidence.
    #[serde(flatten)]
    pub node: Match,
    /// What decides the verdict, if the clauses alone do not.
    pub note: Option<String>,
}

/// How well a node meets a clause or a goal, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Degree {
    /// The node's description entails what was asked.
    Exact,
    /// The node is described only by a superclass of what was asked.
    General,
    /// Nothing known about the node contradicts what was asked, but a fact is missing.
    Possible,
    /// The only clauses that fail are those that the goal marks as flexible, with `flex`.
    Near,
    /// A clause that is not flexible fails.
    None,
}

impl fmt::Display for Degree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["exact", "general", "possible", "near", "none"][*self as usize])
    }
}
