//! Delivers the outbox. A process takes a message in the database before it sends it, so replicas do not double it.

use super::outbox::{Destination, Failure, Message};
use super::service::NoticeService;
use super::{mail, webhook};
use crate::api::{Caller, Outbox, OutboxMessage, Role};
use crate::base::diagnostic::Result;
use crate::base::secrets::digest;
use crate::base::values::{Instant, Seconds};
use crate::config::Controls;

/// How long a message stays with the process that took it. If that dies, another tries after this time.
const TAKEN_FOR: Seconds = Seconds(90);
/// The pause after a failed try doubles from a second up to this.
const LONGEST_PAUSE: Seconds = Seconds(5 * 60);
/// A message that has failed for this long is given up.
const PATIENCE: Seconds = Seconds(7 * Seconds::DAY.0);

impl NoticeService {
    /// Writes the notices that are due, and tries each message whose turn has come, until `is_stopping`.
    pub fn do_round(&self, caller: &Caller, is_stopping: impl Fn() -> bool) -> Result<()> {
        self.write_and_deliver(caller, |message, now| message.due <= now && !is_stopping())
    }

    /// Writes the notices that are due, tries every message at once, and returns those that are left.
    pub fn send_outbox(&self, caller: &Caller) -> Result<Outbox> {
        caller.require(Role::Admin, "send the outbox")?;
        self.write_and_deliver(caller, |_, _| true)?;
        self.outbox(caller)
    }

    /// Puts the notices of all that has happened so far into the outbox.
    pub fn catch_up(&self, caller: &Caller) -> Result<()> {
        self.notice_events(&in_site_zone(caller), &*self.bookings.settings()?)
    }

    /// Lists the caller's messages, or for an admin everyone's.
    pub fn outbox(&self, caller: &Caller) -> Result<Outbox> {
        self.catch_up(caller)?;
        let shown = |Message { user, destination, letter, created, tries, failure, .. }| OutboxMessage {
            user,
            to: match destination {
                Destination::Mail(address) => address,
                Destination::Webhook { position, .. } => format!("webhook {}", position + 1),
            },
            subject: letter.subject().to_owned(),
            created: created.timestamp(),
            tries,
            failure,
        };
        let mut messages = self.database.read_one(|tables| tables.open_records::<Message>())?;
        messages.retain(|message| caller.role() == Role::Admin || message.user == caller.name());
        Ok(Outbox { messages: messages.into_iter().map(shown).collect() })
    }

    fn write_and_deliver(&self, caller: &Caller, is_wanted: impl Fn(&Message, Instant) -> bool) -> Result<()> {
        let settings = self.bookings.settings()?;
        self.notice_events(&in_site_zone(caller), &settings)?;
        self.remind(&in_site_zone(caller), &settings)?;

        let mut failing = Vec::new();
        for message in self.database.read_one(|tables| tables.open_records::<Message>())? {
            let service = service_of(&message.destination);
            if failing.contains(&service) || !is_wanted(&message, self.clock.real().into()) {
                continue;
            }
            let Some(message) = self.take(&message)? else { continue };
            let outcome = send(&settings.controls, &message);
            if matches!(outcome, Err(Failure::Service(_))) {
                failing.push(service);
            }
            self.settle(message, outcome)?;
        }
        Ok(())
    }

    /// Takes a message to send it. Returns `None` if another process has it, or has tried it since it was read.
    fn take(&self, seen: &Message) -> Result<Option<Message>> {
        let now = Instant::from(self.clock.real());
        if seen.taken_until > now {
            return Ok(None);
        }
        let transaction = self.database.write()?;
        let stored = transaction.tables().record::<Message>(&seen.id)?;
        let Some(mut message) = stored.filter(|it| it.tries == seen.tries) else { return Ok(None) };
        message.tries += 1;
        message.taken_until = now + TAKEN_FOR;
        transaction.tables().put(&message)?;
        transaction.commit()?;
        Ok(Some(message))
    }

    /// Deletes a message that was delivered, or sets when it is tried again.
    fn settle(&self, mut message: Message, outcome: Result<(), Failure>) -> Result<()> {
        let now = Instant::from(self.clock.real());
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        match outcome {
            Ok(()) => tables.delete::<Message>(&message.id)?,
            Err(Failure::Service(cause) | Failure::Message(cause))
                if now - message.created > PATIENCE && message.tries > 1 =>
            {
                tracing::error!("a notice for {} is given up after {PATIENCE}: {cause}", message.user);
                tables.delete::<Message>(&message.id)?;
            }
            // It may have been withdrawn while it was being tried.
            Err(_) if tables.record::<Message>(&message.id)?.is_none() => {}
            Err(Failure::Service(cause) | Failure::Message(cause)) => {
                if message.failure.as_ref() != Some(&cause) {
                    tracing::warn!("a notice for {} could not be delivered, and is tried again: {cause}", message.user);
                }
                message.due = now + Seconds(1 << (message.tries - 1).min(16)).min(LONGEST_PAUSE);
                message.taken_until = Instant(0);
                message.failure = Some(cause);
                tables.put(&message)?;
            }
        }
        transaction.commit()
    }
}

/// The caller without a zone of their own. Notices are for others, and give times in the site's zone.
fn in_site_zone(caller: &Caller) -> Caller {
    Caller { zone: None, ..caller.detached() }
}

/// The position of a destination's webhook, or `None` for the mail server.
fn service_of(destination: &Destination) -> Option<usize> {
    match destination {
        Destination::Mail(_) => None,
        Destination::Webhook { position, .. } => Some(*position),
    }
}

fn send(controls: &Controls, message: &Message) -> Result<(), Failure> {
    let unset = |what: &str| Failure::Message(format!("the operator's file no longer has {what}"));
    match &message.destination {
        Destination::Mail(address) => {
            let server = controls.notices.mail.as_ref().ok_or_else(|| unset("a mail server"))?;
            mail::send(server, address, message)
        }
        Destination::Webhook { digests, position } => {
            let webhooks = &controls.notices.webhooks;
            let same = webhooks.iter().find(|it| Some(&digest(&it.url.text)) == digests.get(*position));
            // A new URL in the same place is a correction. One that was there before is another channel.
            let corrected = webhooks.get(*position).filter(|it| !digests.contains(&digest(&it.url.text)));
            webhook::send(&same.or(corrected).ok_or_else(|| unset("its webhook"))?.url, message)
        }
    }
}
