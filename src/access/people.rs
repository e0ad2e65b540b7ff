//! An admin's list of people, and the links and blocks that an admin sets.

use std::collections::BTreeSet;

use super::accounts::{Account, Holder, present_role};
use super::service::AccessService;
use super::tokens::{revoke, revoke_kinds};
use crate::api::caller::checked_name;
use crate::api::{Caller, LinkRequest, People, Person, Role, TokenKind};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Instant;
use crate::config::Controls;
use crate::notices::address_of;
use crate::storage::{Record, Tables};

impl AccessService {
    pub fn people(&self, caller: &Caller) -> Result<People> {
        caller.require(Role::Admin, "list the people")?;
        let controls = &self.bookings.settings()?.controls;
        let now = self.clock.now();
        let people = self.database.read(|tables| {
            let tokens =
                tables.tokens()?.into_iter().filter(|it| it.role >= Role::User && it.kind != TokenKind::Calendar);
            let holders = tables.open_records::<Holder>()?.into_iter();
            let names: BTreeSet<_> = tokens.map(|token| token.name).chain(holders.map(|holder| holder.name)).collect();
            let named = names.iter().map(|name| person(tables, controls, name, now));
            let waiting = waiting_accounts(tables, controls)?.into_iter().map(|account| {
                Ok(Person {
                    name: account.wanted_name.unwrap_or_default(),
                    role: None,
                    state: "waits for a link".to_owned(),
                    email: account.verified_email,
                    subject: Some(account.subject),
                    signed_in: account.signed_in.map(Instant::timestamp),
                })
            });
            named.chain(waiting).collect()
        })?;
        Ok(People { people })
    }

    /// Lets an account at the provider sign in under a name, in place of any account that did before.
    pub fn link(&self, caller: &Caller, name: &str, request: &LinkRequest) -> Result<Person> {
        caller.require(Role::Admin, "link an account")?;
        self.change_person(name, |tables, controls, holder| {
            let no_provider = || Error::new(Code::BadRequest, "the operator's file has no `[sign_in]`");
            let issuer = controls.sign_in.as_ref().ok_or_else(no_provider)?.issuer.text.clone();
            let mut account = match &request.subject {
                Some(subject) => {
                    let new = Account { issuer, subject: subject.clone(), ..Account::default() };
                    tables.record(&new.id())?.unwrap_or(new)
                }
                None => only_account_waiting_for(tables, controls, name)?,
            };
            // What was made under an earlier link must not outlast it.
            let made_by_people = [TokenKind::Session, TokenKind::Personal, TokenKind::Calendar];
            if let Some(earlier_name) = account.name.replace(name.to_owned()).filter(|earlier| earlier != name) {
                tables.put(&Holder { account: None, ..Holder::of(tables, &earlier_name)? })?;
                revoke_kinds(tables, &earlier_name, &made_by_people, self.clock.now())?;
            }
            if let Some(earlier) = holder.account.replace(account.id()).filter(|earlier| *earlier != account.id()) {
                tables.delete::<Account>(&earlier)?;
                revoke_kinds(tables, name, &made_by_people, self.clock.now())?;
            }
            tables.put(&account)
        })
    }

    /// Keeps someone from signing in and revokes all their tokens, or with `is_blocked` unset lets them sign in again.
    pub fn set_blocked(&self, caller: &Caller, name: &str, is_blocked: bool) -> Result<Person> {
        caller.require(Role::Admin, "block or unblock someone")?;
        self.change_person(name, |tables, _, holder| {
            if tables.record::<Holder>(name)?.is_none() && tables.tokens()?.iter().all(|token| token.name != name) {
                let error = Error::new(Code::NotFound, format!("nobody is called `{name}`"));
                return Err(error.with_command_help("`gridmatch people list` lists them"));
            }
            holder.is_blocked = is_blocked;
            let now = self.clock.now();
            let mut tokens = tables.valid_tokens_of(name, now)?;
            tokens.retain(|token| is_blocked && token.role >= Role::User);
            revoke(tables, tokens, now).map(drop)
        })
    }

    fn change_person(
        &self,
        name: &str,
        change: impl FnOnce(Tables<'_>, &Controls, &mut Holder) -> Result<()>,
    ) -> Result<Person> {
        checked_name(name)?;
        let controls = &self.bookings.settings()?.controls;
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        let mut holder = Holder::of(tables, name)?;
        change(tables, controls, &mut holder)?;
        tables.put(&holder)?;
        let person = person(tables, controls, name, self.clock.now())?;
        transaction.commit()?;
        Ok(person)
    }
}

fn person(tables: Tables<'_>, controls: &Controls, name: &str, now: Instant) -> Result<Person> {
    let holder = Holder::of(tables, name)?;
    let account = holder.account(tables)?;
    let role = present_role(tables, controls, name, now)?;
    let is_invited = tables.valid_tokens_of(name, now)?.iter().any(|token| token.kind == TokenKind::Invitation);
    let has_never_signed_in = account.as_ref().is_some_and(|it| it.signed_in.is_none());
    let state = match role {
        _ if holder.is_blocked => "blocked",
        Some(_) => "active",
        None if is_invited || has_never_signed_in => "invited",
        None => "no access",
    };
    Ok(Person {
        name: name.to_owned(),
        role,
        state: state.to_owned(),
        email: address_of(tables, controls, name)?,
        signed_in: account.as_ref().and_then(|it| it.signed_in).map(Instant::timestamp),
        subject: account.map(|it| it.subject),
    })
}

/// The accounts that may enter, but have no name.
fn waiting_accounts(tables: Tables<'_>, controls: &Controls) -> Result<Vec<Account>> {
    let mut accounts = tables.open_records::<Account>()?;
    accounts.retain(|account| account.name.is_none() && account.role(controls).is_some());
    Ok(accounts)
}

fn only_account_waiting_for(tables: Tables<'_>, controls: &Controls, name: &str) -> Result<Account> {
    let mut accounts = waiting_accounts(tables, controls)?;
    accounts.retain(|account| account.wanted_name.as_ref().is_some_and(|wanted| wanted.eq_ignore_ascii_case(name)));
    let error = match accounts.len() {
        1 => return Ok(accounts.remove(0)),
        0 => Error::new(Code::NotFound, format!("no account waits for the name `{name}`")),
        count => Error::new(Code::Ambiguous, format!("{count} accounts wait for the name `{name}`")),
    };
    Err(error.with_command_help("name the account with `--subject`, as `gridmatch people list` shows it"))
}
