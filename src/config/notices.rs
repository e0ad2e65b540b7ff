//! The `[notices]` table: the mail server, the webhooks, and how early reminders come.

use std::collections::BTreeSet;

use lettre::message::Mailbox;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::web_address::WebAddress;
use crate::base::trust::is_loopback;
use crate::base::values::{Length, Seconds};

/// What a notice tells its reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NoticeKind {
    /// A booking starts soon.
    Starting,
    /// A booking will be terminated soon unless it is claimed.
    ClaimDue,
    /// A booking ends soon.
    Ending,
    /// A booking has other nodes or cards.
    Moved,
    /// A booking's nodes cannot honour it, or can again.
    AtRisk,
    /// A booked card is idle and will be taken back, or has been.
    Idle,
    /// Someone other than its owner has ended a booking, or cut it short.
    Terminated,
    /// A waiting booking has an earlier start.
    MovedUp,
    /// Someone else is using a booked card.
    Intruder,
}

impl NoticeKind {
    pub(crate) const ALL: [Self; 9] = [
        Self::Starting,
        Self::ClaimDue,
        Self::Ending,
        Self::Moved,
        Self::AtRisk,
        Self::Idle,
        Self::Terminated,
        Self::MovedUp,
        Self::Intruder,
    ];
}

impl std::fmt::Display for NoticeKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NoticeSettings {
    /// How long before a start, an end or a claim's deadline the reminder comes.
    pub remind: Length,
    pub mail: Option<MailServer>,
    #[serde(rename = "webhook")]
    pub webhooks: Vec<Webhook>,
}

impl Default for NoticeSettings {
    fn default() -> Self {
        Self { remind: Length(Seconds(30 * 60)), mail: None, webhooks: Vec::new() }
    }
}

impl NoticeSettings {
    pub fn has_channel(&self) -> bool {
        self.mail.is_some() || !self.webhooks.is_empty()
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MailServer {
    pub host: String,
    port: Option<u16>,
    security: Option<MailSecurity>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub from: MailAddress,
    /// A user whose address is not known gets mail at their name in this domain.
    pub domain: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MailSecurity {
    /// The connection starts in the clear, and must switch to TLS before anything is sent.
    Starttls,
    Tls,
    None,
}

impl MailServer {
    pub fn security(&self) -> MailSecurity {
        self.security.unwrap_or(match self.port {
            Some(465) => MailSecurity::Tls,
            _ if is_loopback(&self.host) => MailSecurity::None,
            _ => MailSecurity::Starttls,
        })
    }

    pub fn port(&self) -> u16 {
        self.port.unwrap_or(match self.security() {
            MailSecurity::Starttls => 587,
            MailSecurity::Tls => 465,
            MailSecurity::None => 25,
        })
    }
}

/// A mail address, which may have a name before it, as in `GPU lab <gpus@lab.example>`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct MailAddress(pub Mailbox);

impl TryFrom<String> for MailAddress {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mailbox = text.trim().parse().ok().filter(|_| text.len() <= 320 && !text.contains(char::is_control));
        mailbox.map(Self).ok_or_else(|| format!("`{}` is not a mail address", text.escape_debug()))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    /// The URL, which is a secret: whoever has it can post to the channel.
    pub url: WebAddress,
    /// The kinds of notice that are posted. `None` stands for all.
    pub kinds: Option<BTreeSet<NoticeKind>>,
}
