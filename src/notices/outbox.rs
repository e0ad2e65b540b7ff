//! The messages that wait to be delivered, and the choice of who gets which.

use std::collections::BTreeSet;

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
    pub is_invitation: bool,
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
    /// One of the webhooks that the operator's file had when the message was written.
    Webhook {
        /// The digests of all their URLs.
        digests: Vec<String>,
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
        let is_among = |kinds: &BTreeSet<NoticeKind>| kind.is_some_and(|kind| kinds.contains(&kind));
        for user in others.iter().map(String::as_str).chain([owner]) {
            self.mail(kind, user, letter)?;
        }
        let is_muted = is_among(&Choices::of(self.tables, owner)?.not_in_chat);
        for (position, webhook) in controls.notices.webhooks.iter().enumerate().filter(|_| !is_muted) {
            if kind.is_none() || webhook.kinds.as_ref().is_none_or(is_among) {
                let digests = controls.notices.webhooks.iter().map(|it| digest(&it.url.text)).collect();
                self.add(owner, Destination::Webhook { digests, position }, letter)?;
            }
        }
        Ok(self.count - before)
    }

    /// Posts a letter by mail alone, if the user has an address and has not turned its kind off.
    pub fn mail(&mut self, kind: Option<NoticeKind>, user: &str, letter: &Letter) -> Result<()> {
        let choices = Choices::of(self.tables, user)?;
        let is_wanted = kind.is_none_or(|kind| !choices.not_by_mail.contains(&kind));
        match choices.address(self.controls).filter(|_| is_wanted && self.controls.notices.mail.is_some()) {
            Some(address) => self.add(user, Destination::Mail(address.to_string()), letter),
            None => Ok(()),
        }
    }

    fn add(&mut self, user: &str, destination: Destination, letter: &Letter) -> Result<()> {
        let message = self.next_message(user, destination, letter)?;
        self.tables.put(&message)
    }

    fn next_message(&mut self, user: &str, destination: Destination, letter: &Letter) -> Result<Message> {
        self.count += 1;
        Ok(Message {
            id: format!("{:018}.{:06}.{}", self.now.as_microsecond(), self.count, &secret()?[..16]),
            user: user.to_owned(),
            destination,
            letter: letter.clone(),
            is_invitation: false,
            created: self.now.into(),
            tries: 0,
            due: self.now.into(),
            taken_until: Instant(0),
            failure: None,
        })
    }
}

/// Puts an invitation into the outbox, whatever its reader has chosen. `now` is the real time.
pub fn post_invitation_mail(
    tables: Tables<'_>,
    controls: &Controls,
    now: Timestamp,
    user: &str,
    address: &str,
    letter: &Letter,
) -> Result<()> {
    let message =
        Postbox::new(tables, controls, now).next_message(user, Destination::Mail(address.to_owned()), letter)?;
    tables.put(&Message { is_invitation: true, ..message })
}

/// Takes the invitations of these users out of the outbox.
pub fn withdraw_invitation_mail(tables: Tables<'_>, users: &BTreeSet<String>) -> Result<()> {
    let messages = tables.open_records::<Message>()?.into_iter();
    messages
        .filter(|it| it.is_invitation && users.contains(&it.user))
        .try_for_each(|it| tables.delete::<Message>(&it.id))
}
