//! The commands about people: tokens, invitations and notices.

use std::collections::BTreeSet;

use super::DONE;
use crate::api::pages::Everything;
use crate::api::{
    InviteRequest, LinkRequest, NoticeKind, NoticesRequest, People, Role, TokenRequest, operations as op,
};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::Service;
use crate::cli::args::{PeopleCommand, PersonCommand, TokenCommand};
use crate::cli::files;
use crate::cli::print::{self, Printer};

/// Runs a command about people, and returns the exit status.
pub fn run(service: &Service, command: PeopleCommand, printer: &mut Printer) -> Result<u8> {
    let zone = &printer.tell_times_in(service.zone()?);
    match command {
        PeopleCommand::Notices { email: None, mail: None, chat: None, test: false } => {
            printer.reply(&service.call::<op::ShowNotices>(&())?, print::notice_choices)
        }
        PeopleCommand::Notices { email, mail, chat, test } => {
            let [mail, chat] = [mail, chat].map(|text| text.as_deref().map(kinds).transpose());
            let choices =
                service.call::<op::ChooseNotices>(&NoticesRequest { email, mail: mail?, chat: chat?, test })?;
            let sent = if test { "\n\nA test message is in the outbox." } else { "" };
            printer.reply(&choices, |it| print::notice_choices(it) + sent)
        }
        PeopleCommand::Subscribe { revoke: true } => printer.reply(&service.call::<op::Unsubscribe>(&())?, |it| {
            if it.tokens.is_empty() { "You had no address." } else { "The address is revoked." }.to_owned()
        }),
        PeopleCommand::Subscribe { .. } => {
            let mut subscription = service.call::<op::Subscribe>(&())?;
            if let Service::Remote(client) = service {
                subscription.url.get_or_insert_with(|| format!("{}{}", client.url(), subscription.path));
            }
            printer.reply(&subscription, |it| {
                it.url.clone().unwrap_or_else(|| format!("http://127.0.0.1:7420{}", it.path))
            })
        }
        PeopleCommand::Outbox { send } => {
            let outbox = if send {
                service.call::<op::SendOutbox>(&())
            } else {
                service.list::<op::ListOutbox>(&Everything {})
            }?;
            printer.reply(&outbox, |it| print::outbox(it, zone))?;
            let has_failed = send && outbox.messages.iter().any(|message| message.failure.is_some());
            return Ok(if has_failed { Code::Io.exit_status() } else { DONE });
        }
        PeopleCommand::Token(TokenCommand::Create { name, role, duration, label }) => {
            let roles = [Role::Peer, Role::Agent, Role::Provider, Role::Admin];
            let role = roles.into_iter().find(|it| role.eq_ignore_ascii_case(&it.to_string())).unwrap_or_default();
            let request = TokenRequest { name: name.unwrap_or_default(), role, duration, label };
            printer.reply(&service.call::<op::CreateToken>(&request)?, |it| it.token.clone().unwrap_or_default())
        }
        PeopleCommand::Token(TokenCommand::List) => {
            printer.reply(&service.list::<op::ListTokens>(&Everything {})?, |it| print::tokens(it, zone))
        }
        PeopleCommand::Token(TokenCommand::Revoke { which }) => {
            printer.reply(&service.call::<op::RevokeToken>(&*which)?, |it| print::tokens(it, zone))
        }
        PeopleCommand::Invite { file, again, dry_run } => {
            let reply = service.call::<op::Invite>(&InviteRequest { file: files::read(&file)?, again, dry_run })?;
            printer.warn(&reply.warnings);
            printer.reply(&reply, |it| print::invitations(it, dry_run))
        }
        PeopleCommand::People(command) => {
            printer.reply(&change_people(service, command)?, |it| print::people(it, zone))
        }
    }
    .map(|()| DONE)
}

fn change_people(service: &Service, command: PersonCommand) -> Result<People> {
    let people = match command {
        PersonCommand::List => return service.list::<op::ListPeople>(&Everything {}),
        PersonCommand::Link { names, subject } if names.len() > 1 && subject.is_some() => {
            return Err(Error::new(Code::BadRequest, "an account has one name, so `--subject` goes with one"));
        }
        PersonCommand::Link { names, subject } => {
            let link = |name| service.call::<op::Link>(&(name, LinkRequest { subject: subject.clone() }));
            names.into_iter().map(link).collect::<Result<_>>()?
        }
        PersonCommand::Block { name } => vec![service.call::<op::Block>(&*name)?],
        PersonCommand::Unblock { name } => vec![service.call::<op::Unblock>(&*name)?],
    };
    Ok(People { people })
}

/// Reads `all`, `none`, or kinds of notice with commas between.
fn kinds(text: &str) -> Result<BTreeSet<NoticeKind>> {
    let mut kinds = BTreeSet::new();
    for word in text.split(',').map(|word| word.trim().to_lowercase().replace([' ', '_'], "-")) {
        match (&*word, NoticeKind::ALL.into_iter().find(|kind| kind.to_string() == word)) {
            (_, Some(kind)) => kinds.extend([kind]),
            ("all", _) => kinds.extend(NoticeKind::ALL),
            ("none" | "", _) => {}
            _ => {
                let known = NoticeKind::ALL.map(|kind| kind.to_string()).join(", ");
                let error = Error::new(Code::UnknownName, format!("`{word}` is not a kind of notice"));
                return Err(error.with_help(format!("the kinds are {known}")));
            }
        }
    }
    Ok(kinds)
}
