//! The stored accounts at the provider, the names that they have here, and the role that a name has at present.

use serde::{Deserialize, Serialize};

use crate::api::{Role, TokenKind};
use crate::base::diagnostic::Result;
use crate::base::secrets::digest;
use crate::base::values::Instant;
use crate::config::Controls;
use crate::storage::{Record, Tables};

/// Someone's account at an OpenID provider, as of their last sign-in. It goes by its issuer and its `sub` alone.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    pub issuer: String,
    pub subject: String,
    /// The account's name here. It has none while it waits for an admin's link.
    pub name: Option<String>,
    /// The name that the operator's chosen claim gives.
    pub wanted_name: Option<String>,
    pub groups: Vec<String>,
    pub verified_email: Option<String>,
    pub signed_in: Option<Instant>,
}

/// What is known of a name, besides its tokens.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Holder {
    pub name: String,
    /// The id of the account that signs in under the name.
    pub account: Option<String>,
    pub is_blocked: bool,
}

impl Record for Account {
    const KIND: &str = "account";

    fn id(&self) -> String {
        digest(&serde_json::json!([self.issuer, self.subject]).to_string())
    }
}

impl Record for Holder {
    const KIND: &str = "holder";

    fn id(&self) -> String {
        self.name.clone()
    }
}

impl Account {
    /// The role that the operator's file gives the account now, if it may enter.
    pub fn role(&self, controls: &Controls) -> Option<Role> {
        let sign_in = controls.sign_in.as_ref().filter(|it| it.issuer.text == self.issuer)?;
        let roles = [(Role::Admin, &sign_in.admin), (Role::Provider, &sign_in.provider), (Role::User, &sign_in.user)];
        let mut given = roles.into_iter().filter(|(_, who)| who.includes(&self.groups, self.verified_email.as_deref()));
        given.next().map(|(role, _)| role)
    }
}

impl Holder {
    pub fn of(tables: Tables<'_>, name: &str) -> Result<Self> {
        Ok(tables.record(name)?.unwrap_or_else(|| Self { name: name.to_owned(), ..Self::default() }))
    }

    pub fn account(&self, tables: Tables<'_>) -> Result<Option<Account>> {
        Ok(self.account.as_deref().map(|id| tables.record(id)).transpose()?.flatten())
    }
}

/// The highest role that a person has now, by their account or by a token that an admin gave them.
pub fn present_role(tables: Tables<'_>, controls: &Controls, name: &str, now: Instant) -> Result<Option<Role>> {
    let holder = Holder::of(tables, name)?;
    if holder.is_blocked {
        return Ok(None);
    }
    let issued = tables.valid_tokens_of(name, now)?.into_iter().filter(|token| token.kind == TokenKind::Issued);
    let by_account = holder.account(tables)?.and_then(|account| account.role(controls));
    Ok(issued.map(|token| token.role).chain(by_account).filter(|role| *role >= Role::User).max())
}

/// Runs a restore, and then puts the present blocks, links and accounts back, so that it returns nobody's access.
pub fn keeping_people(tables: Tables<'_>, restore: impl FnOnce() -> Result<()>) -> Result<()> {
    let holders = tables.open_records::<Holder>()?;
    let accounts = tables.open_records::<Account>()?;
    restore()?;
    holders.iter().try_for_each(|holder| tables.put(holder))?;
    accounts.iter().try_for_each(|account| tables.put(account))
}
