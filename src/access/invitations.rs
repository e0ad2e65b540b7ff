//! Invitations, for a site with no provider. Each is a code that can be exchanged once for a token, so no lasting secret
//! travels by mail.

use jiff::tz::TimeZone;

use super::accounts::Holder;
use super::roster::{self, Entry};
use super::service::AccessService;
use super::tokens::{NewToken, revoke, revoke_kinds};
use crate::api::people::Redemption;
use crate::api::{Caller, Invitation, Invitations, InviteRequest, Role, Token, TokenKind};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::secrets::digest;
use crate::base::values::{Instant, Seconds};
use crate::config::WebAddress;
use crate::notices::{
    Letter, address_of, forget_own_address, learn_address, post_invitation_mail, withdraw_invitation_mail,
};

const INVITATION_LIFE: Seconds = Seconds(14 * Seconds::DAY.0);

impl AccessService {
    /// Invites each person of a list, all or none. An invitation is mailed if the site can do that.
    pub fn invite(&self, caller: &Caller, request: &InviteRequest) -> Result<Invitations> {
        caller.require(Role::Admin, "invite people")?;
        let roster = roster::read(&request.file)?;
        let controls = &self.bookings.settings()?.controls;
        let zone = self.bookings.zone(caller)?;
        let now = self.clock.now();
        let expires = now + INVITATION_LIFE;
        let warning = |message: String| Error::new(Code::Conflict, message);
        let mut warnings = Vec::new();
        if !roster.unused.is_empty() {
            warnings.push(warning(format!("these columns are not used: {}", roster.unused.join(", "))));
        }
        if controls.notices.mail.is_some() && controls.url.is_none() {
            warnings.push(warning("no invitation is mailed, since the operator's file has no `url`".to_owned()));
        }

        let transaction = self.database.write()?;
        let tables = transaction.tables();
        if request.again {
            withdraw_invitation_mail(tables, &roster.entries.iter().map(|entry| entry.name.clone()).collect())?;
        }
        let mut invitations = Vec::new();
        for Entry { name, email, role } in roster.entries {
            let is_in = tables
                .valid_tokens_of(&name, now)?
                .iter()
                .any(|it| [TokenKind::Issued, TokenKind::Invitation].contains(&it.kind));
            if Holder::of(tables, &name)?.is_blocked {
                warnings.push(warning(format!("{name} is blocked, and is left out")));
                continue;
            }
            if is_in && !request.again {
                warnings.push(
                    warning(format!("{name} has a token or an invitation, and is left out"))
                        .with_command_help("`--again` invites them all the same"),
                );
                continue;
            }
            // Whoever had the name's last token could have chosen where its mail goes.
            forget_own_address(tables, &name)?;
            if let Some(email) = &email {
                learn_address(tables, &name, email)?;
            }
            revoke_kinds(tables, &name, &[TokenKind::Invitation], now)?;
            let invitation = NewToken { expires: Some(expires), ..NewToken::new(&name, role, TokenKind::Invitation) };
            let code = invitation.store(tables, now)?.token.unwrap_or_default();
            let email = email.or(address_of(tables, controls, &name)?);
            let mail = email.as_ref().zip(controls.url.as_ref()).filter(|_| controls.notices.mail.is_some());
            if let Some((address, url)) = mail {
                post_invitation_mail(
                    tables,
                    controls,
                    self.clock.real(),
                    &name,
                    address,
                    &letter(&name, &code, url, expires, &zone),
                )?;
            }
            let is_mailed = mail.is_some();
            let code = (!request.dry_run).then_some(code);
            invitations.push(Invitation { name, role, email, is_mailed, code, expires: expires.timestamp() });
        }
        if !request.dry_run {
            transaction.commit()?;
        }
        Ok(Invitations { invitations, warnings })
    }

    /// Exchanges an invitation for a token with its name and role.
    pub fn redeem(&self, Redemption { code }: &Redemption) -> Result<Token> {
        let now = self.clock.now();
        let find = |tables: crate::storage::Tables<'_>| {
            Ok(tables.token(&digest(code))?.filter(|it| it.kind == TokenKind::Invitation && it.is_valid(now)))
        };
        let invalid = || {
            let error = Error::new(Code::Unauthorized, "this invitation is unknown, has expired or has been used");
            error.with_help("an admin can invite you again")
        };
        // Anyone can call this, so a wrong code must not get to wait for the write lock.
        self.database.read_one(find)?.ok_or_else(invalid)?;
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        let invitation = find(tables)?.ok_or_else(invalid)?;
        let label = Some("by invitation".to_owned());
        let token = NewToken { label, ..NewToken::new(&invitation.name, invitation.role, TokenKind::Issued) };
        let token = token.store(tables, now)?;
        revoke(tables, vec![invitation], now)?;
        transaction.commit()?;
        Ok(token)
    }
}

fn letter(name: &str, code: &str, url: &WebAddress, expires: Instant, zone: &TimeZone) -> Letter {
    let lines = [
        format!("You can now book machines at {}, as {name}. Your invitation is:", url.text),
        String::new(),
        format!("    {code}"),
        String::new(),
        format!("Run `gridmatch login {}` and paste it there, or paste it on that page.", url.text),
        format!("It works once, until {expires}."),
    ];
    Letter::new("Your invitation", lines, zone)
}
