//! Roles, identities and tokens, and the request to restore a backup.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;

/// What a token allows. From `User` on, each role may do all that the one before it may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// Another broker, which asks and books within the view of the agreement that the token is named after.
    Peer,
    /// Speaks for the node that the token is named after, and does nothing else.
    Agent,
    /// Reads, books, and changes their own bookings.
    #[default]
    User,
    /// Also adds sources and views, and changes their own.
    Provider,
    /// May do everything.
    Admin,
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Who a request is from.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Identity {
    /// The name under which the caller's bookings and sources are kept.
    pub name: String,
    /// What they may do.
    pub role: Role,
}

/// Who the caller is, and how the server reads their requests.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Me {
    #[serde(flatten)]
    pub identity: Identity,
    /// The zone of times that give no offset: an IANA name, or for a zone that has none its rule or its offset.
    pub zone: String,
}

/// A token to create.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TokenRequest {
    /// The name of the token's holder. One name may have several tokens.
    pub name: String,
    /// What the token allows; by default `user`.
    pub role: Role,
}

/// A token, which is stored only as a digest.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Token {
    /// The id by which the token is revoked. It is not secret.
    pub id: String,
    /// The name of the token's holder.
    pub name: String,
    /// What it allows.
    pub role: Role,
    /// When it was created.
    #[schemars(with = "Time")]
    pub created: Timestamp,
    /// When it was revoked.
    #[schemars(with = "Option<Time>")]
    pub revoked: Option<Timestamp>,
    /// The secret, only in the reply that creates it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// Some tokens.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Tokens {
    /// The tokens, oldest first.
    pub tokens: Vec<Token>,
}

/// How to restore a backup.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RestoreRequest {
    /// Restore even if the database already holds a site, which is then lost.
    pub replace: bool,
}
