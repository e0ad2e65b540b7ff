//! Roles, identities and tokens, and the request to restore a backup.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;

/// The role that a token gives. `Provider` may do all that `User` may, and `Admin` all that `Provider` may.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// A peer broker. It asks and books within the view set by the agreement that has the same name as the token.
    Peer,
    /// An agent. It speaks for the node that has the same name as the token, and does nothing else.
    Agent,
    /// A user, who reads, books, and changes their own bookings.
    #[default]
    User,
    /// A user who may also add sources and views, and change the ones that they added.
    Provider,
    /// An administrator, who may do everything.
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
    /// The role that decides what the caller may do.
    pub role: Role,
}

/// Who the caller is, and how the server reads their requests.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Me {
    #[serde(flatten)]
    pub identity: Identity,
    /// The zone for times that are written without an offset. It is an IANA name, or the zone's rule or offset if the
    /// zone has no name.
    pub zone: String,
    /// The token that the caller presented, without its secret.
    pub token: Option<Token>,
}

/// A token to create.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TokenRequest {
    /// The name of the token's holder; by default the caller's. One name may have several tokens.
    pub name: String,
    /// What the token allows; by default `user`.
    pub role: Role,
    /// How long the token lasts, such as `30d`. By default a personal token lasts as long as it may, and any other for
    /// ever.
    #[serde(alias = "for")]
    pub duration: Option<String>,
    /// What the token is for, such as `laptop`.
    pub label: Option<String>,
}

/// How a token came about, which decides what it allows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TokenKind {
    /// An admin gave it, directly or by an invitation. Its role holds until it is revoked.
    #[default]
    Issued,
    /// Its holder made it. It expires, and allows no more than the holder's present role.
    Personal,
    /// A browser got it by signing in. It expires, and allows no more than the holder's present role.
    Session,
    /// It can only be exchanged, once, for an issued token.
    Invitation,
    /// It can only read its holder's calendar.
    Calendar,
}

impl std::fmt::Display for TokenKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A token, which is stored only as a digest.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Token {
    /// The id by which the token is revoked. It is not secret.
    pub id: String,
    /// The name of the token's holder.
    pub name: String,
    /// What the token allows.
    pub role: Role,
    /// How the token came about.
    #[serde(default)]
    pub kind: TokenKind,
    /// What the token is for.
    pub label: Option<String>,
    /// When the token ceases to work, if it does.
    #[schemars(with = "Option<Time>")]
    pub expires: Option<Timestamp>,
    /// When the token was created.
    #[schemars(with = "Time")]
    pub created: Timestamp,
    /// When the token was revoked, if it has been.
    #[schemars(with = "Option<Time>")]
    pub revoked: Option<Timestamp>,
    /// The token's secret. Only the reply that creates the token includes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

/// A list of tokens.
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
    /// Restore even if the database is not empty. All that it held is then lost.
    pub replace: bool,
}
