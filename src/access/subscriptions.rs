//! The secret address of each user's calendar. It opens that calendar and nothing else.

use super::accounts::{Holder, present_role};
use super::service::AccessService;
use super::tokens::{NewToken, revoke_kinds};
use crate::api::{Caller, Role, Subscription, TokenKind, Tokens};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::secrets::digest;
use crate::storage::TokenRow;

impl AccessService {
    /// Makes a new address for the caller's calendar, and revokes any earlier one.
    pub fn subscribe(&self, caller: &Caller) -> Result<Subscription> {
        let now = self.clock.now();
        let settings = self.bookings.settings()?;
        let transaction = self.database.write()?;
        revoke_kinds(transaction.tables(), caller.name(), &[TokenKind::Calendar], now)?;
        let parent = caller.token.as_ref().filter(|token| token.name == caller.name()).map(|token| token.id.clone());
        let token = NewToken { parent, ..NewToken::new(caller.name(), Role::User, TokenKind::Calendar) };
        let secret = token.store(transaction.tables(), now)?.token.unwrap_or_default();
        transaction.commit()?;
        let path = format!("/calendars/{secret}.ics");
        Ok(Subscription { url: settings.controls.url.as_ref().map(|url| url.join(&path)), path })
    }

    pub fn unsubscribe(&self, caller: &Caller) -> Result<Tokens> {
        let transaction = self.database.write()?;
        let tokens = revoke_kinds(transaction.tables(), caller.name(), &[TokenKind::Calendar], self.clock.now())?;
        transaction.commit()?;
        Ok(Tokens { tokens })
    }

    /// The calendar that a secret opens, as iCalendar. It closes when its holder may no longer sign in.
    pub fn subscribed_calendar(&self, secret: &str) -> Result<String> {
        let now = self.clock.now();
        let controls = &self.bookings.settings()?.controls;
        let user = self.database.read(|tables| {
            let token = tables.token(&digest(secret))?.filter(|it| it.kind == TokenKind::Calendar && it.is_valid(now));
            let Some(TokenRow { name, parent, .. }) = token else { return Ok(None) };
            // Someone who is known by their login has no role that could be withdrawn.
            let needs_role = parent.is_some() || Holder::of(tables, &name)?.account.is_some();
            let is_shut_out = needs_role && present_role(tables, controls, &name, now)?.is_none();
            Ok((!is_shut_out).then_some(name))
        })?;
        let unknown = || Error::new(Code::NotFound, "this calendar's address is unknown, or was revoked");
        self.bookings.personal_calendar(&user.ok_or_else(unknown)?)
    }
}
