//! Creating, listing and revoking tokens, and identifying the callers who present them.

use super::accounts::{Holder, present_role};
use super::service::AccessService;
use crate::api::caller::checked_name;
use crate::api::people::INVITATION_PREFIX;
use crate::api::{Caller, Role, Token, TokenKind, TokenRequest, Tokens};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::base::secrets::{digest, secret};
use crate::base::values::{Instant, Seconds};
use crate::storage::{Tables, TokenRow};

/// A token's id is this many characters from the start of its digest.
const ID_LENGTH: usize = 10;
const MAX_LABEL: usize = 100;
/// The most personal tokens that one user may have at a time.
const MAX_PERSONAL: usize = 100;

/// What a new token is to be.
pub struct NewToken<'a> {
    pub name: &'a str,
    pub role: Role,
    pub kind: TokenKind,
    pub expires: Option<Instant>,
    pub label: Option<String>,
    /// The id of the token with which this one is made, if this one is to be revoked together with it.
    pub parent: Option<String>,
}

impl<'a> NewToken<'a> {
    /// A token that lasts for ever, with no label and no parent.
    pub fn new(name: &'a str, role: Role, kind: TokenKind) -> Self {
        Self { name, role, kind, expires: None, label: None, parent: None }
    }

    /// Stores the token's digest, and returns the token. That is the only place where its secret ever appears.
    pub fn store(self, tables: Tables<'_>, now: Instant) -> Result<Token> {
        let Self { name, role, kind, expires, label, parent } = self;
        // Every secret has a prefix, so that secret scanners can spot a leaked one.
        let prefix = match kind {
            TokenKind::Issued | TokenKind::Personal | TokenKind::Session => "gm_",
            TokenKind::Invitation => INVITATION_PREFIX,
            TokenKind::Calendar => "gmc_",
        };
        let secret = format!("{prefix}{}", secret()?);
        let row = TokenRow {
            digest: digest(&secret),
            name: name.to_owned(),
            role,
            created: now,
            revoked: None,
            kind,
            expires,
            label,
            parent,
        };
        tables.save_token(&row)?;
        Ok(Token { token: Some(secret), ..shown(row) })
    }
}

/// Revokes the valid tokens of a name that are of these kinds, and returns them.
pub fn revoke_kinds(tables: Tables<'_>, name: &str, kinds: &[TokenKind], now: Instant) -> Result<Vec<Token>> {
    let mut rows = tables.valid_tokens_of(name, now)?;
    rows.retain(|row| kinds.contains(&row.kind));
    revoke(tables, rows, now)
}

pub fn revoke(tables: Tables<'_>, mut rows: Vec<TokenRow>, now: Instant) -> Result<Vec<Token>> {
    for row in &mut rows {
        row.revoked.get_or_insert(now);
        tables.save_token(row)?;
    }
    Ok(rows.into_iter().map(shown).collect())
}

impl AccessService {
    /// Creates a token. An admin's is issued to anyone. A user's own is personal, and so is that of an admin who only
    /// has that role through the provider.
    pub fn create_token(&self, caller: &Caller, request: &TokenRequest) -> Result<Token> {
        let now = self.clock.now();
        let asked = request.duration.as_deref().map(Seconds::parse).transpose()?.map(|length| now + length);
        if request
            .label
            .as_ref()
            .is_some_and(|label| label.chars().count() > MAX_LABEL || label.contains(char::is_control))
        {
            return bad(format!("a label is one line of at most {MAX_LABEL} characters"));
        }
        let has_lasting_admin_role =
            caller.role() == Role::Admin && caller.token.as_ref().is_none_or(|it| it.kind == TokenKind::Issued);
        let is_personal = request.name.is_empty() || (request.name == caller.name() && !has_lasting_admin_role);
        let label = request.label.clone();
        let token = if is_personal {
            let expires = Some(self.personal_expiry(caller, request.role, asked)?);
            let parent = caller.token.as_ref().map(|token| token.id.clone());
            NewToken { expires, label, parent, ..NewToken::new(caller.name(), request.role, TokenKind::Personal) }
        } else {
            caller.require(Role::Admin, "create a token for someone else")?;
            checked_name(&request.name)?;
            NewToken { expires: asked, label, ..NewToken::new(&request.name, request.role, TokenKind::Issued) }
        };

        let transaction = self.database.write()?;
        let tables = transaction.tables();
        check_not_blocked(tables, token.name)?;
        let personal = tables.valid_tokens_of(token.name, now)?.into_iter().filter(|it| it.kind == TokenKind::Personal);
        if is_personal && personal.count() >= MAX_PERSONAL {
            return Err(Error::new(Code::TooLarge, format!("a user has at most {MAX_PERSONAL} personal tokens")));
        }
        let token = token.store(tables, now)?;
        transaction.commit()?;
        Ok(token)
    }

    /// Checks that the caller may make a personal token with this role, and returns when it is to expire.
    fn personal_expiry(&self, caller: &Caller, role: Role, asked: Option<Instant>) -> Result<Instant> {
        let Some(presented) = caller.token.as_ref().filter(|token| token.name == caller.name()) else {
            let error =
                Error::new(Code::Forbidden, "a personal token is made by someone who has signed in, or has a token");
            return Err(error.with_command_help("an admin gives a first one with `gridmatch token create NAME`"));
        };
        if role < Role::User || role > caller.role() {
            let message = format!("your role is {}, so a token of yours cannot have the role {role}", caller.role());
            return Err(Error::new(Code::Forbidden, message));
        }
        let mut latest = self.clock.now() + self.bookings.settings()?.controls.longest_token;
        // Otherwise one token could renew itself for ever, after the provider has shut its holder out.
        if let Some(expires) = presented.expires.filter(|_| presented.kind == TokenKind::Personal) {
            latest = latest.min(expires.into());
        }
        match asked {
            Some(asked) if asked > latest => {
                Err(Error::new(Code::BadValue, format!("a token of yours can last until {latest} at most"))
                    .with_times([latest]))
            }
            asked => Ok(asked.unwrap_or(latest)),
        }
    }

    /// Lists the caller's tokens, or for an admin everyone's. Sessions that are over are left out.
    pub fn tokens(&self, caller: &Caller) -> Result<Tokens> {
        let now = self.clock.now();
        let mut rows = self.database.read_one(|tables| tables.tokens())?;
        rows.retain(|row| is_visible(caller, row) && (row.kind != TokenKind::Session || row.is_valid(now)));
        Ok(Tokens { tokens: rows.into_iter().map(shown).collect() })
    }

    /// Revokes the token with this id or secret, or all the tokens of this name, and returns them. Those that were made
    /// with them go too, since whoever had a leaked token could have made more. Only signing out leaves those alone.
    pub fn revoke_token(&self, caller: &Caller, which: &str) -> Result<Tokens> {
        let transaction = self.database.write()?;
        let of_secret = digest(which);
        let is_meant = |row: &TokenRow| row.name == which || id_of(row) == which || row.digest == of_secret;
        let all = transaction.tables().tokens()?.into_iter();
        let (mut rows, others): (Vec<_>, Vec<_>) = all.partition(|row| is_meant(row) && is_visible(caller, row));
        if rows.is_empty() {
            let whose = if caller.role() == Role::Admin { "" } else { " of yours" };
            return Err(Error::new(Code::NotFound, format!("no token{whose} has that name or id"))
                .with_command_help("`gridmatch token list` lists them"));
        }
        let is_signing_out = caller.token.as_ref().is_some_and(|it| it.kind == TokenKind::Session && it.id == which);
        if !is_signing_out {
            add_descendants(&mut rows, others);
        }
        let tokens = revoke(transaction.tables(), rows, self.clock.now())?;
        transaction.commit()?;
        Ok(Tokens { tokens })
    }

    /// Identifies the holder of a token. Returns `None` if it is unknown, revoked or of a kind that opens no route.
    pub fn caller_for(&self, secret: &str) -> Result<Option<Caller>> {
        let now = self.clock.now();
        let digest = digest(secret);
        let stored = self.database.read_one(|tables| tables.token(&digest))?;
        let Some(row) = stored.filter(|row| row.revoked.is_none()) else { return Ok(None) };
        if let Some(expires) = row.expires.filter(|expires| *expires <= now) {
            return Err(
                Error::new(Code::Unauthorized, format!("this token expired at {expires}")).with_times([expires])
            );
        }
        let role = match row.kind {
            TokenKind::Issued => row.role,
            TokenKind::Personal | TokenKind::Session => {
                let controls = &self.bookings.settings()?.controls;
                let present = self.database.read(|tables| present_role(tables, controls, &row.name, now))?;
                let shut_out = || Error::new(Code::Unauthorized, format!("{} may no longer use this server", row.name));
                present.ok_or_else(shut_out)?.min(row.role)
            }
            TokenKind::Invitation | TokenKind::Calendar => return Ok(None),
        };
        Ok(Some(Caller::with_token(shown(row), role)))
    }

    /// Whether callers need tokens. They do once any was created, and while a provider is set.
    pub fn needs_tokens(&self) -> Result<bool> {
        Ok(self.database.read_one(|tables| tables.has_tokens())?
            || self.bookings.settings()?.controls.sign_in.is_some())
    }
}

pub fn check_not_blocked(tables: Tables<'_>, name: &str) -> Result<()> {
    if Holder::of(tables, name)?.is_blocked {
        return Err(Error::new(Code::Forbidden, format!("an admin has blocked {name}")));
    }
    Ok(())
}

fn id_of(row: &TokenRow) -> &str {
    row.digest.get(..ID_LENGTH).unwrap_or_default()
}

/// Adds those of `others` that were made with one of `rows`, directly or in turn.
fn add_descendants(rows: &mut Vec<TokenRow>, mut others: Vec<TokenRow>) {
    let mut next = 0;
    while let Some(parent) = rows.get(next).map(|row| id_of(row).to_owned()) {
        rows.extend(others.extract_if(.., |row| row.parent.as_ref() == Some(&parent)));
        next += 1;
    }
}

/// Whether the caller may see and revoke a token. An agent or a peer may have a user's name, and its token is not theirs.
/// Nor is one that an admin has issued with a higher role.
fn is_visible(caller: &Caller, row: &TokenRow) -> bool {
    let is_above = row.kind == TokenKind::Issued && row.role > caller.role();
    caller.role() == Role::Admin || (row.name == caller.name() && row.role >= Role::User && !is_above)
}

/// Converts a stored token to its reply, which lacks the secret.
fn shown(TokenRow { digest, name, role, created, revoked, kind, expires, label, .. }: TokenRow) -> Token {
    let id = digest.chars().take(ID_LENGTH).collect();
    let [revoked, expires] = [revoked, expires].map(|time| time.map(Instant::timestamp));
    Token { id, name, role, kind, label, expires, created: created.timestamp(), revoked, token: None }
}
