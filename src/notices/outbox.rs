//! The messages that wait to be delivered, and the choice of who gets which.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::choices::Choices;
use super::letter::Letter;
use crate::base::diagnostic::Result;
use crate::base::secrets::{digest, secret};
use crate::base::values::Instant;
use crate::config::{Controls, NoticeKind};
use crate::storage::{Record, Tables};

/// One letter on its way to one address or webhook. It is deleted once it has been delivered.
#[derive(Clone, Serialize, Deserialize)]
pub struct Message {
    /// The id, which sorts by age and is the same at each try.
    pub id: String,
    pub user: String,
    pub destination: Destination,
    pub letter: Letter,
    pub created: Instant,
    pub tries: u32,
    /// When the message is next tried, by the real clock.
    pub due: Instant,
    /// Until when one process is sending the message, so that no other does.
    pub taken_until: Instant,
    pub failure: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Destination {
    Mail(String),
    /// A webhook, by the digest of its URL. If the operator has corrected the URL, it goes by its position in the file.
    Webhook {
        digest: String,
        position: usize,
    },
}

/// Why a message was not delivered.
pub enum Failure {
    /// The service did not answer, or takes nothing at present. Its other messages need not be tried in this round.
    Service(String),
    /// The service refused this message.
    Message(String),
}

impl Record for Message {
    const KIND: &str = "message";

    fn id(&self) -> String {
        self.id.clone()
    }
}

/// Writes messages into the outbox, within someone's transaction.
pub struct Postbox<'a> {
    tables: Tables<'a>,
    controls: &'a Controls,
    /// The real time. It and `count` keep the messages in order.
    now: Timestamp,
    /// How many messages have been written.
    count: usize,
}

impl<'a> Postbox<'a> {
    pub fn new(tables: Tables<'a>, controls: &'a Controls, now: Timestamp) -> Self {
        Self { tables, controls, now, count: 0 }
    }

    /// Posts a letter to the owner of a booking and to `others`, as each has chosen. A webhook gets it once, as the
    /// owner has chosen. A letter with no kind goes everywhere. Returns the number of messages.
    pub fn post(&mut self, kind: Option<NoticeKind>, owner: &str, others: &[String], letter: &Letter) -> Result<usize> {
        let before = self.count;
        let controls = self.controls;
        let is_among = |kinds: &std::collections::BTreeSet<NoticeKind>| kind.is_some_and(|kind| kinds.contains(&kind));
        for user in others.iter().map(String::as_str).chain([owner]).filter(|_| controls.notices.mail.is_some()) {
            let choices = Choices::of(self.tables, user)?;
            if let Some(address) = choices.address(controls).filter(|_| !is_among(&choices.not_by_mail)) {
                self.add(user, Destination::Mail(address.to_string()), letter)?;
            }
        }
        let is_muted = is_among(&Choices::of(self.tables, owner)?.not_in_chat);
        for (position, webhook) in controls.notices.webhooks.iter().enumerate().filter(|_| !is_muted) {
            if kind.is_none() || webhook.kinds.as_ref().is_none_or(is_among) {
                self.add(owner, Destination::Webhook { digest: digest(&webhook.url.text), position }, letter)?;
            }
        }
        Ok(self.count - before)
    }

    fn add(&mut self, user: &str, destination: Destination, letter: &Letter) -> Result<()> {
        self.count += 1;
        self.tables.put(&Message {
            id: format!("{:018}.{:06}.{}", self.now.as_microsecond(), self.count, &secret()?[..16]),
            user: user.to_owned(),
            destination,
            letter: letter.clone(),
            created: self.now.into(),
            tries: 0,
            due: self.now.into(),
            taken_until: Instant(0),
            failure: None,
        })
    }
}

/// Puts one mail into the outbox, whatever its reader has chosen. `now` is the real time.
pub fn post_mail(
    tables: Tables<'_>,
    controls: &Controls,
    now: Timestamp,
    user: &str,
    address: &str,
    letter: &Letter,
) -> Result<()> {
    Postbox::new(tables, controls, now).add(user, Destination::Mail(address.to_owned()), letter)
}
