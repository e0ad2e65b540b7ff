//! What each user has chosen to be told, and at which address.

use std::collections::BTreeSet;

use lettre::Address;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Result;
use crate::config::{Controls, NoticeKind};
use crate::storage::{Record, Tables};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    user: String,
    /// The address that the user has given.
    pub own_address: Option<String>,
    /// The address that an invitation or the provider has given.
    learnt_address: Option<String>,
    /// The kinds that the user has turned off, so that a kind which is added later is on.
    pub not_by_mail: BTreeSet<NoticeKind>,
    pub not_in_chat: BTreeSet<NoticeKind>,
}

impl Record for Choices {
    const KIND: &str = "notice-choices";

    fn id(&self) -> String {
        self.user.clone()
    }
}

impl Choices {
    pub fn of(tables: Tables<'_>, user: &str) -> Result<Self> {
        Ok(tables.record(user)?.unwrap_or_else(|| Self::usual(user)))
    }

    /// The choices of a user who has made none, and so is told everything.
    pub fn usual(user: &str) -> Self {
        Self { user: user.to_owned(), ..Self::default() }
    }

    /// The user's own address, or else the operator's for them, the one that was learnt, or their name in the site's
    /// domain.
    pub fn address(&self, controls: &Controls) -> Option<Address> {
        let parsed = |text: &Option<String>| text.as_ref()?.parse().ok();
        let configured = || Some(controls.email_of(&self.user)?.0.email.clone());
        let in_domain = || Address::new(&self.user, controls.notices.mail.as_ref()?.domain.as_ref()?).ok();
        parsed(&self.own_address).or_else(configured).or_else(|| parsed(&self.learnt_address)).or_else(in_domain)
    }
}

/// The address to which a user's mail goes, if one is known.
pub fn address_of(tables: Tables<'_>, controls: &Controls, user: &str) -> Result<Option<String>> {
    Ok(Choices::of(tables, user)?.address(controls).map(|address| address.to_string()))
}

/// Remembers the address that an invitation or the provider gives for a user.
pub fn learn_address(tables: Tables<'_>, user: &str, address: &str) -> Result<()> {
    tables.put(&Choices { learnt_address: Some(address.to_owned()), ..Choices::of(tables, user)? })
}

/// Sends a user's mail to the address that the site knows again.
pub fn forget_own_address(tables: Tables<'_>, user: &str) -> Result<()> {
    tables.put(&Choices { own_address: None, ..Choices::of(tables, user)? })
}
