//! The people who may use a server: inviting them, signing them in, and linking their accounts to names.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{File, Role, Time};
use crate::base::diagnostic::Error;

/// A list of people to invite.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct InviteRequest {
    /// A table with a column of logins, of mail addresses or of both, and perhaps one of roles.
    pub file: File,
    /// Also invite those who have a working token or invitation already.
    pub again: bool,
    /// Only say who would be invited.
    pub dry_run: bool,
}

/// The answer to an [`InviteRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Invitations {
    /// The invitations, in the order of the list.
    pub invitations: Vec<Invitation>,
    /// The people who were left out, and the columns that were not used.
    pub warnings: Vec<Error>,
}

/// One person's invitation.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Invitation {
    /// The person's name here.
    pub name: String,
    /// The role that the person gets.
    pub role: Role,
    /// The address to which the person's mail goes, if there is one.
    pub email: Option<String>,
    /// Whether the invitation is being sent there.
    pub is_mailed: bool,
    /// The code that `login` or the console exchanges for a token, once. A dry run has none.
    pub code: Option<String>,
    /// When the code ceases to work.
    #[schemars(with = "Time")]
    pub expires: Timestamp,
}

/// Everyone who has a token, an invitation or an account.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct People {
    /// The people in order of name, and then the accounts that wait for a link.
    pub people: Vec<Person>,
}

/// Someone who may use the server, or has asked to.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Person {
    /// The person's name here. For an account that waits for a link, it is the name that it would have had.
    pub name: String,
    /// The person's present role, if they may enter.
    pub role: Option<Role>,
    /// `active`, `invited`, `blocked`, `no access`, or `waits for a link`.
    pub state: String,
    /// The address to which the person's mail goes, or which the provider gave.
    pub email: Option<String>,
    /// The `sub` of the person's account at the provider.
    pub subject: Option<String>,
    /// When the person last signed in through the provider.
    #[schemars(with = "Option<Time>")]
    pub signed_in: Option<Timestamp>,
}

/// A request to let an account at the provider sign in under a name.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LinkRequest {
    /// The account's `sub`; by default that of the one account which waits for the name.
    pub subject: Option<String>,
}

/// How the server lets people in, besides by a token.
#[derive(Serialize, Deserialize)]
pub struct SignInMethods {
    /// Whether an OpenID provider is set.
    pub provider: bool,
}

/// A sign-in that has begun. The browser keeps `state` and `verifier`, and goes to `url`.
#[derive(Serialize, Deserialize)]
pub struct SignInStart {
    pub url: String,
    pub state: String,
    pub verifier: String,
}

/// The code that the provider gave a browser, with the verifier that the browser kept.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignInFinish {
    pub code: String,
    pub verifier: String,
}

/// An invitation's code, to be exchanged for a token.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Redemption {
    pub code: String,
}

/// Every invitation's code starts with this, by which `login` and the console tell it from a token.
pub const INVITATION_PREFIX: &str = "gmi_";
