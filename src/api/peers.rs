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
    /// The token that the peer has made for this broker. It can be left out if the peer's server asks for no token.
    #[serde(alias = "peer-token")]
    pub peer_token: Option<String>,
    /// The view of this site that the peer gets; by default all nodes.
    pub view: Option<String>,
}

impl PeerRequest {
    /// Makes a request for an agreement that shares all nodes with a peer whose server needs no token.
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
    /// The age of the peer's last summary, in seconds.
    pub age: Option<u64>,
    /// The share, from 0 to 1, of the latest forwarded requests that the peer booked. The agreed `confidence`, divided
    /// by 10, counts as one more outcome.
    pub success: f64,
    /// The Shannon entropy, in bits, of the capacities that the peer has reported. Lower is more predictable.
    pub entropy: Option<f64>,
    /// Whether the peer is a neighbour, which is one of the peers that this broker asks first.
    pub neighbour: bool,
    /// The balance of this broker's account at the peer, in credits. It is null if the peer did not say.
    #[serde(default)]
    pub balance: Option<i64>,
    /// The ids of the bookings that the peer has for this broker, and of which this broker had no record.
    #[serde(default)]
    pub strays: Vec<String>,
    /// Why the peer gave no summary, or no statement of its bookings, when it was last asked.
    pub error: Option<Error>,
    /// In the reply to a removal, warnings about what the end of the agreement affects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Error>,
}

/// A request to take a stray booking into this broker's records, and to charge for it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AdoptRequest {
    /// The user who is to own the booking; by default the one whom the peer names.
    pub owner: Option<String>,
    /// The project whose quota and account the booking is to count against.
    pub project: Option<String>,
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
    /// The counts of the shared nodes and the ranges of their sizes, overall and by class of part.
    pub census: Census,
    /// How many CPUs the shared nodes have in all.
    pub cpus: u64,
    /// The fraction of the shared nodes' CPUs that is booked just now, or down.
    pub load: f64,
    /// The highest confidence that the broker has in a peer to which it could pass requests on, or 0 if it has none.
    pub relays: u8,
}

/// Whether one broker answered a federated request, and if not, why not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PeerOutcome {
    /// The broker: `local`, a peer's name, or `PEER/NAME` for a peer's peer.
    pub broker: String,
    /// Whether the broker answered, and if not, why not.
    pub status: PeerStatus,
    /// The error that explains why the broker gave no answer.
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
    /// The broker could not be reached, or did not answer in time.
    Silent,
    /// The broker was not asked, because its summary shows that it has no match.
    RuledOut,
    /// The broker was not asked, because the confidence along the path to it is too low for so many hops.
    Untrusted,
    /// The broker was not asked, because others answered first.
    NotAsked,
    /// The broker answered with an error, such as that it does not know a class.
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
    /// How many nodes may belong to the group, including those known to. The figures below cover all of these nodes.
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
    /// The summary of all the site's nodes.
    pub all: Cohort,
    /// A summary of the nodes that have a part of each class. The outer key is the IRI of the property that links to
    /// the part, and the inner key is the IRI of the class.
    pub classes: BTreeMap<String, BTreeMap<String, Cohort>>,
}
