//! Who is calling, and the tokens by which a server identifies callers.

use super::facade::Broker;
use crate::api::caller::checked_name;
use crate::api::{Caller, Me, Role, Token, TokenRequest, Tokens};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::secrets::{digest, secret};
use crate::base::values::Instant;
use crate::storage::TokenRow;

/// Every token starts with this, so that secret scanners can spot a leaked token.
const TOKEN_PREFIX: &str = "gm_";
/// A token's id is this many characters from the start of its digest.
const ID_LENGTH: usize = 10;

impl Broker {
    /// Returns a handle that acts for one user, who can read, book, and change only their own bookings.
    pub fn on_behalf_of(&self, user: &str) -> Result<Self> {
        Ok(self.for_caller(self.caller.on_behalf_of(user)?))
    }

    /// Returns a handle that acts as the operator, for what this process does to its own machine. Whoever can open the
    /// database is an admin.
    pub(crate) fn as_operator(&self) -> Self {
        self.for_caller(self.caller.acting_as(&self.options.operator, Role::Admin))
    }

    pub(crate) fn for_caller(&self, caller: Caller) -> Self {
        Self { caller, ..self.clone() }
    }

    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The caller's identity, and the zone in which the caller's times are read.
    pub(crate) fn me(&self) -> Result<Me> {
        let zone = self.zone()?;
        let spelt = jiff::fmt::temporal::DateTimePrinter::new().time_zone_to_string(&zone);
        let zone = spelt.unwrap_or_else(|_| zone.to_offset(self.clock.now().timestamp()).to_string());
        Ok(Me { identity: self.caller.identity.clone(), zone })
    }

    /// Creates a token. Only its digest is stored, so the reply is the only place where the secret ever appears.
    pub fn create_token(&self, request: &TokenRequest) -> Result<Token> {
        self.caller.require(Role::Admin, "create a token")?;
        let name = checked_name(&request.name)?;
        let secret = format!("{TOKEN_PREFIX}{}", secret()?);
        let row = TokenRow {
            digest: digest(&secret),
            name,
            role: request.role.to_string(),
            created: self.clock.now(),
            revoked: None,
        };
        let transaction = self.database.write()?;
        transaction.tables().save_token(&row)?;
        transaction.commit()?;
        Ok(Token { token: Some(secret), ..shown(row)? })
    }

    /// Lists all the tokens that were ever created, including the revoked ones.
    pub fn tokens(&self) -> Result<Tokens> {
        self.caller.require(Role::Admin, "list the tokens")?;
        Ok(Tokens {
            tokens: self.database.read_one(|tables| tables.tokens())?.into_iter().map(shown).collect::<Result<_>>()?,
        })
    }

    /// Revokes the token with this id or secret, or all the tokens of this name, and returns them.
    pub fn revoke_token(&self, which: &str) -> Result<Tokens> {
        self.caller.require(Role::Admin, "revoke a token")?;
        let transaction = self.database.write()?;
        let mut rows = transaction.tables().tokens()?;
        rows.retain(|row| {
            row.name == which || row.digest.get(..ID_LENGTH) == Some(which) || row.digest == digest(which)
        });
        if rows.is_empty() {
            return Err(Error::new(Code::NotFound, "no token has that name or id")
                .with_help("`gridmatch token list` lists them"));
        }
        for row in &mut rows {
            row.revoked.get_or_insert(self.clock.now());
            transaction.tables().save_token(row)?;
        }
        transaction.commit()?;
        Ok(Tokens { tokens: rows.into_iter().map(shown).collect::<Result<_>>()? })
    }

    /// Returns a handle that acts for the token's holder, or `None` if the token is unknown or revoked.
    pub(crate) fn for_token(&self, secret: &str) -> Result<Option<Self>> {
        let digest = digest(secret);
        let token = self
            .database
            .read_one(|tables| tables.token(&digest))?
            .filter(|row| row.revoked.is_none())
            .map(shown)
            .transpose()?;
        Ok(token.map(|Token { name, role, .. }| {
            self.for_caller(Caller { zone: self.caller.zone.clone(), ..Caller::with_token(&name, role) })
        }))
    }

    /// Whether any token was ever created.
    pub(crate) fn has_tokens(&self) -> Result<bool> {
        self.database.read_one(|tables| tables.has_tokens())
    }
}

/// Converts a stored token to its reply, which lacks the secret.
fn shown(TokenRow { digest, name, role, created, revoked }: TokenRow) -> Result<Token> {
    let role = serde_json::from_value(role.into())
        .map_err(|cause| Error::new(Code::Storage, format!("a token of {name}: {cause}")))?;
    let id = digest.chars().take(ID_LENGTH).collect();
    Ok(Token { id, name, role, created: created.timestamp(), revoked: revoked.map(Instant::timestamp), token: None })
}
