//! All that is known of one node, and the kinds of hardware that a site has.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::NodeStatus;

/// The answer to a request for one node.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct NodeDetails {
    #[serde(flatten)]
    pub status: NodeStatus,
    pub iri: String,
    /// The facts about the node, and then those about each of its parts.
    pub facts: Vec<NodeFact>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeFact {
    /// The part that the fact is about, such as `gpu0` or `os`. It is null for the node itself.
    pub part: Option<String>,
    /// The property as a goal names it, or `class`.
    pub property: String,
    /// The value, with its unit.
    pub value: String,
    /// The sources that say so. A fact that has none is derived.
    pub sources: Vec<String>,
    /// Whether the fact does not count, because another source's word has won.
    pub overridden: bool,
}

/// What a site's nodes have, as choices for a goal.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Hardware {
    /// The models of card, the most numerous first.
    pub models: Vec<CardModel>,
    /// The distinct sizes of cards' memory in bytes, in rising order.
    pub card_memory: Vec<u64>,
    /// The distinct numbers of CPUs that nodes have, in rising order.
    pub cpus: Vec<u64>,
    /// The distinct sizes of nodes' memory in bytes, in rising order.
    pub memory: Vec<u64>,
    pub sites: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CardModel {
    pub name: String,
    /// A goal's clause that asks for one such card. A count can go before it.
    pub clause: String,
    /// How many such cards the site has.
    pub cards: usize,
    /// The most that one node has.
    pub most_on_node: usize,
}
