//! What a booking's record says about other brokers: who uses it from afar, or where it really is.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::values::Instant;

/// The prefix of the keys by which other brokers name their bookings. It keeps them apart from users' keys.
pub const PEER_KEY_PREFIX: &str = "federation/";

/// A user of some broker in the federation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FederatedUser {
    /// The user's name at their own broker.
    pub name: String,
    /// The peers that lead to the user's broker, nearest first. The list is empty for a user of this broker.
    pub route: Vec<String>,
}

/// The user for whom a peer has made a booking here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guest {
    pub user: FederatedUser,
    /// The id of the broker that sent the booking. It tells apart brokers that call under one name.
    pub sender: String,
    /// The login that the operator has given the user.
    pub login: Option<String>,
    /// Whether the booking was accepted before any user was named. Its home broker then never charged for it.
    pub was_named_late: bool,
}

/// Marks a record as this broker's account of a booking at other brokers. Such a record counts for quotas, credits,
/// reports and notices, and holds nothing here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forwarding {
    /// The peers that lead to the broker of the booking's first part.
    pub route: Vec<String>,
    /// The revision of that part, as it was last seen.
    pub revision: String,
    /// Whether one part is a booking here. That part then counts as the booking, and this record only adds to it.
    pub has_part_here: bool,
    /// When a lender will terminate the booking, unless it is claimed first.
    pub claim_by: Option<Instant>,
}

impl FederatedUser {
    pub fn local(name: String) -> Self {
        Self { name, route: Vec::new() }
    }

    /// The same user, as the broker knows them to which `peer` has named them.
    pub fn behind(&self, peer: &str) -> Self {
        Self { name: self.name.clone(), route: [&[peer.to_owned()], &self.route[..]].concat() }
    }
}

impl fmt::Display for FederatedUser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.route.is_empty() {
            f.write_str(&self.name)
        } else {
            write!(f, "{}@{}", self.name, self.route.join("/"))
        }
    }
}
