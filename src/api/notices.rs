//! What users are told by mail and in chat, the outbox, and the address of a user's calendar.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;
use crate::config::NoticeKind;

/// Changes to what the caller is told. What is left out stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NoticesRequest {
    /// The address to which mail goes. An empty text goes back to the one that the site knows.
    pub email: Option<String>,
    /// The kinds of notice to get by mail.
    pub mail: Option<BTreeSet<NoticeKind>>,
    /// The kinds of notice to have posted to the site's webhooks.
    pub chat: Option<BTreeSet<NoticeKind>>,
    /// Also send a message now, to see that it arrives.
    pub test: bool,
}

/// What a user is told, and where.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NoticeChoices {
    /// The user's name.
    pub user: String,
    /// The address to which mail goes, if one is known.
    pub email: Option<String>,
    /// The kinds of notice that the user gets by mail.
    pub mail: BTreeSet<NoticeKind>,
    /// The kinds of notice that are posted to the site's webhooks.
    pub chat: BTreeSet<NoticeKind>,
    /// Whether the operator has set a mail server.
    pub has_mail_server: bool,
    /// Whether the operator has set a webhook.
    pub has_webhook: bool,
}

/// The messages that have not been delivered yet.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Outbox {
    /// The messages, oldest first.
    pub messages: Vec<OutboxMessage>,
}

/// A message that has not been delivered yet.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct OutboxMessage {
    /// The user whom it is for.
    pub user: String,
    /// A mail address, or `webhook N`.
    pub to: String,
    /// Its subject.
    pub subject: String,
    /// When it was written.
    #[schemars(with = "Time")]
    pub created: Timestamp,
    /// How often it has been tried.
    pub tries: u32,
    /// Why the last try failed.
    pub failure: Option<String>,
}

/// The address at which calendar apps can subscribe to a user's bookings. It is shown once.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Subscription {
    /// The address's path on the server, with the secret in it.
    pub path: String,
    /// The whole address, if the operator has set the server's `url`.
    pub url: Option<String>,
}
