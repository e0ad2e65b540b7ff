use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Degree;
use crate::diagnostic::Error;

/// Which nodes or activities meet a goal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MatchRequest {
    /// The short form, a `concepts NAME : Goal` document, or a SPARQL SELECT.
    pub goal: String,
    /// How many matches to list; by default 10.
    pub limit: Option<usize>,
    /// Expressions to order equals by, highest first, with commas between them.
    pub rank: Option<String>,
    /// Also give the goal as a SPARQL query.
    pub sparql: bool,
}

impl MatchRequest {
    /// The best ten matches of `goal`.
    pub fn new(goal: impl Into<String>) -> Self {
        Self { goal: goal.into(), ..Self::default() }
    }
}

/// The answer to a [`MatchRequest`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Matches {
    /// The goal as it was understood.
    pub goal: String,
    /// `node` or `activity`.
    pub subject: String,
    /// How many of those are known.
    pub known: usize,
    /// Over them all, whatever the limit.
    pub counts: Counts,
    /// Best first.
    pub matches: Vec<Match>,
    /// A query for the exact matches, if one was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sparql: Option<String>,
    /// What was doubtful about the goal or the data.
    #[serde(default)]
    pub warnings: Vec<Error>,
}

/// How many matches there are of each [`Degree`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named after its degree")]
pub struct Counts {
    pub exact: usize,
    pub general: usize,
    pub possible: usize,
    pub near: usize,
}

/// One node or activity, and how it meets the goal.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Match {
    /// Its name, or its IRI if it has none.
    pub name: String,
    /// Its site, which with the name identifies it.
    pub site: Option<String>,
    /// What SPARQL knows it by.
    pub iri: String,
    /// Its worst verdict.
    pub degree: Degree,
    /// The sum over the clauses.
    pub distance: f64,
    /// How many `prefer` clauses it meets.
    pub preferred: usize,
    /// The value of each rank expression; `None` where a fact is missing.
    pub rank: Vec<Option<f64>>,
    /// The verdict on each clause.
    pub clauses: Vec<ClauseVerdict>,
    /// The values of the properties that the goal selects.
    pub values: BTreeMap<String, Vec<serde_json::Value>>,
    /// What it is, in brief.
    pub summary: Summary,
}

/// How one clause of a goal is met.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ClauseVerdict {
    /// In the short form.
    pub clause: String,
    /// The verdict.
    pub degree: Degree,
    /// What it adds to the distance.
    pub distance: f64,
    /// What the node has instead, unless the clause is met.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

/// The facts that people look for first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// What the site's scheduler hands out.
    pub cpus: Option<f64>,
    /// In bytes.
    pub memory: Option<f64>,
    /// Such as `drained`.
    pub state: Option<String>,
    /// By role, its parts in words: `"gpu": "4 × A100 40GiB"`.
    pub parts: BTreeMap<String, String>,
    /// The selected properties' values with their units.
    pub selected: BTreeMap<String, String>,
}
