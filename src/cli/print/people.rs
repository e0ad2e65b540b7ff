//! Formats tokens, people, invitations and notices for the terminal.

use jiff::tz::TimeZone;

use super::table::{cell, table};
use crate::api::{
    Invitation, Invitations, NoticeChoices, NoticeKind, Outbox, OutboxMessage, People, Person, Token, Tokens,
};
use crate::base::diagnostic::counted;
use crate::export::time;

/// A table with a row for each item, or `empty` if there is none.
fn listing<T>(header: &[&str], items: &[T], row: impl Fn(&T) -> Vec<String>, empty: &str) -> String {
    if items.is_empty() { empty.to_owned() } else { table(header, &Vec::from_iter(items.iter().map(row))) }
}

pub fn tokens(Tokens { tokens }: &Tokens, zone: &TimeZone) -> String {
    let row = |it: &Token| {
        let [revoked, expires] = [it.revoked, it.expires].map(|at| cell(at.map(|at| time(at, zone))));
        let names = [it.id.clone(), it.name.clone(), it.role.to_string()];
        names
            .into_iter()
            .chain([time(it.created, zone), revoked, it.kind.to_string(), expires, cell(it.label.as_ref())])
            .collect()
    };
    listing(&["ID", "NAME", "ROLE", "CREATED", "REVOKED", "KIND", "EXPIRES", "LABEL"], tokens, row, "No tokens.")
}

pub fn people(People { people }: &People, zone: &TimeZone) -> String {
    let row = |it: &Person| {
        let signed_in = cell(it.signed_in.map(|at| time(at, zone)));
        vec![
            it.name.clone(),
            cell(it.role),
            it.state.clone(),
            cell(it.email.as_ref()),
            cell(it.subject.as_ref()),
            signed_in,
        ]
    };
    listing(
        &["NAME", "ROLE", "STATE", "EMAIL", "SUBJECT", "SIGNED IN"],
        people,
        row,
        "Nobody has a token or an account.",
    )
}

pub fn invitations(Invitations { invitations, .. }: &Invitations, is_dry_run: bool) -> String {
    let row = |it: &Invitation| {
        let mailed = if it.is_mailed { "yes" } else { "no" }.to_owned();
        vec![it.name.clone(), it.role.to_string(), cell(it.email.as_ref()), mailed, cell(it.code.as_ref())]
    };
    let Some(first) = invitations.first() else { return "Nobody was invited.".to_owned() };
    let count = counted(invitations.len(), "invitation");
    let title = if is_dry_run {
        format!("Nothing was changed. It would make {count}.")
    } else {
        format!("Made {count}. Each works once, with `gridmatch login URL` or in the console, until {}.", first.expires)
    };
    format!("{title}\n\n{}", listing(&["NAME", "ROLE", "EMAIL", "MAILED", "INVITATION"], invitations, row, ""))
}

pub fn notice_choices(choices: &NoticeChoices) -> String {
    let mark = |is_on: bool| if is_on { "yes" } else { "no" }.to_owned();
    let row = |kind: &NoticeKind| {
        vec![kind.to_string(), mark(choices.mail.contains(kind)), mark(choices.chat.contains(kind))]
    };
    let mail = match &choices.email {
        _ if !choices.has_mail_server => "No mail is sent: the operator has set no mail server.".to_owned(),
        Some(address) => format!("Your mail goes to {address}."),
        None => "You get no mail: give your address with `--email`.".to_owned(),
    };
    let chat = if choices.has_webhook { "" } else { "\nNothing is posted in chat: the operator has set no webhook." };
    format!("{mail}{chat}\n\n{}", listing(&["NOTICE", "MAIL", "CHAT"], &NoticeKind::ALL, row, ""))
}

pub fn outbox(Outbox { messages }: &Outbox, zone: &TimeZone) -> String {
    let row = |it: &OutboxMessage| {
        vec![
            time(it.created, zone),
            it.user.clone(),
            it.to.clone(),
            it.subject.clone(),
            it.tries.to_string(),
            cell(it.failure.as_ref()),
        ]
    };
    listing(&["WRITTEN", "USER", "TO", "SUBJECT", "TRIES", "FAILURE"], messages, row, "The outbox is empty.")
}
