//! Agreements with peer brokers, and what brokers know of each other.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;
use crate::base::diagnostic::Error;

/// An agreement with another broker, to make or to change. A field that is left out stays as it was, and an empty text
/// clears it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PeerRequest {
    /// The peer's name here, which is also the name on the token with which it calls.
    pub name: String,
    /// The URL of the peer's server. With none, the peer may ask this broker but is never asked.
    pub url: Option<String>,
    /// How far the peer is trusted, from 1 to 10; by default 5.
    pub confidence: Option<u8>,
    /// The token that the peer has made for this broker. None is needed if its server is open.
    #[serde(alias = "peer-token")]
    pub peer_token: Option<String>,
    /// The view of this site that the peer gets; by default all nodes.
    pub view: Option<String>,
}

impl PeerRequest {
    /// An agreement that shares all nodes with a peer whose server needs no token.
    pub fn new(name: impl Into<String>, url: impl Into<String>, confidence: u8) -> Self {
        Self { name: name.into(), url: Some(url.into()), confidence: Some(confidence), ..Self::default() }
    }
}

/// An agreement with another broker, and what is known of that broker.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Peer {
    /// The peer's name here.
    pub name: String,
    /// The URL of the peer's server.
    pub url: Option<String>,
    /// How far the peer is trusted, from 1 to 10.
    pub confidence: u8,
    /// The view of this site that the peer gets.
    pub view: Option<String>,
    /// The last summary that the peer gave of its site.
    pub summary: Option<SiteSummary>,
    /// The age of that summary, in seconds.
    pub age: Option<u64>,
    /// Midland's confidence, from 0 to 1: the share of the latest delegations that it booked.
    pub success: f64,
    /// The Shannon entropy, in bits, of the capacities that the peer has reported. Lower is more predictable.
    pub entropy: Option<f64>,
    /// Whether it is among those that are asked first.
    pub neighbour: bool,
    /// Why it gave no summary when last asked.
    pub error: Option<Error>,
    /// What its removal affects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Error>,
}

/// All the agreements with other brokers.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Peers {
    /// The peers, in order of name.
    pub peers: Vec<Peer>,
}

/// What a broker shares with a peer, in aggregate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SiteSummary {
    /// The broker's id, which is the same whatever its peers call it.
    pub id: String,
    /// When the summary was made, by that broker's clock.
    #[schemars(with = "Time")]
    pub at: Timestamp,
    /// Counts and ranges by class.
    pub census: Census,
    /// How many CPUs its nodes have between them.
    pub cpus: u64,
    /// The fraction of those CPUs that is booked just now, or down.
    pub load: f64,
    /// The greatest confidence that it has in a third broker, or 0.
    pub relays: u8,
}

/// What came of one broker in a federated request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PeerOutcome {
    /// The broker: `local`, a peer's name, or `PEER/NAME` for a peer's peer.
    pub broker: String,
    /// Whether the broker answered, and if not, why not.
    pub status: PeerStatus,
    /// The cause, unless it answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// Whether a broker has answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PeerStatus {
    /// The broker answered.
    Answered,
    /// It could not be reached, or did not answer in time.
    Silent,
    /// It was not asked, because its summary shows that it has no match.
    RuledOut,
    /// The path to it is too long for the confidence in it.
    Untrusted,
    /// It was not asked, because others answered first.
    NotAsked,
    /// It answered with an error, such as a class that it does not know.
    #[serde(other)]
    Refused,
}

/// A summary of a group of nodes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Cohort {
    /// How many nodes are known to belong to the group.
    pub nodes: usize,
    /// How many nodes may belong to it, including those that are known to. The other figures cover all of these.
    pub possible: usize,
    /// The fewest and the most CPUs on a node, if every node states them.
    pub cpus: Option<[f64; 2]>,
    /// The least and the most memory on a node, in bytes, if every node states it.
    pub memory: Option<[f64; 2]>,
    /// The most GPUs on one node.
    pub gpus: u32,
}

/// A site's nodes in aggregate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Census {
    /// The summary of all its nodes.
    pub all: Cohort,
    /// The nodes that have a part of each class, keyed by the IRI of the role and then by the IRI of the class.
    pub classes: BTreeMap<String, BTreeMap<String, Cohort>>,
}
