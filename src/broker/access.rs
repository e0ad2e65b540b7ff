//! Who is calling, and the tokens by which a server knows.

use super::Broker;
use super::secrets::{digest, secret};
use crate::api::{Identity, Me, Role, Token, TokenRequest, Tokens};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Instant;
use crate::storage::TokenRow;

/// By which a scanner knows a leaked one.
const TOKEN_PREFIX: &str = "gm_";
/// Characters of the digest.
const ID_LENGTH: usize = 10;

impl Broker {
    /// The same broker for one user, who can read, book, and change only their own bookings.
    pub fn on_behalf_of(&self, user: &str) -> Result<Self> {
        if user != self.caller() || self.caller.role < Role::User {
            self.only_operator("act for another user")?;
        }
        Ok(Self { caller: Identity { name: checked_name(user)?, role: Role::User }, ..self.clone() })
    }

    /// For what this process does to its own machine. Whoever can open the database is an admin.
    pub(crate) fn as_operator(&self) -> Self {
        Self { caller: Identity { name: self.options.operator.clone(), role: Role::Admin }, ..self.clone() }
    }

    /// The same broker for a caller whom the operating system has identified.
    pub(crate) fn for_identity(&self, caller: Identity) -> Self {
        Self { caller, ..self.clone() }
    }

    pub(crate) fn me(&self) -> Result<Me> {
        let zone = self.zone()?;
        let spelt = jiff::fmt::temporal::DateTimePrinter::new().time_zone_to_string(&zone);
        let zone = spelt.unwrap_or_else(|_| zone.to_offset(self.now().timestamp()).to_string());
        Ok(Me { identity: self.caller.clone(), zone })
    }

    /// The reply is the only place where its secret ever appears.
    pub fn create_token(&self, request: &TokenRequest) -> Result<Token> {
        self.only_operator("create a token")?;
        let (name, secret) = (checked_name(&request.name)?, format!("{TOKEN_PREFIX}{}", secret()?));
        let row = TokenRow {
            digest: digest(&secret),
            name,
            role: request.role.to_string(),
            created: self.now(),
            revoked: None,
        };
        let transaction = self.database.write()?;
        transaction.tables().save_token(&row)?;
        transaction.commit()?;
        Ok(Token { token: Some(secret), ..shown(row)? })
    }

    /// All that were ever created.
    pub fn tokens(&self) -> Result<Tokens> {
        self.only_operator("list the tokens")?;
        Ok(Tokens {
            tokens: self.database.glance(|tables| tables.tokens())?.into_iter().map(shown).collect::<Result<_>>()?,
        })
    }

    /// Revokes the token with this id, or all those of this name, and returns them.
    pub fn revoke_token(&self, which: &str) -> Result<Tokens> {
        self.only_operator("revoke a token")?;
        let mut rows = self.database.glance(|tables| tables.tokens())?;
        rows.retain(|row| {
            row.name == which || row.digest.get(..ID_LENGTH) == Some(which) || row.digest == digest(which)
        });
        if rows.is_empty() {
            return Err(Error::new(Code::NotFound, "no token has that name or id")
                .with_help("`gridmatch token list` lists them"));
        }
        let transaction = self.database.write()?;
        for row in &mut rows {
            row.revoked.get_or_insert(self.now());
            transaction.tables().save_token(row)?;
        }
        transaction.commit()?;
        Ok(Tokens { tokens: rows.into_iter().map(shown).collect::<Result<_>>()? })
    }

    /// The same broker for a token's holder; `None` if it is unknown or revoked.
    pub(crate) fn for_token(&self, secret: &str) -> Result<Option<Self>> {
        let digest = digest(secret);
        let token = self
            .database
            .glance(|tables| tables.token(&digest))?
            .filter(|row| row.revoked.is_none())
            .map(shown)
            .transpose()?;
        Ok(token.map(|Token { name, role, .. }| Self {
            bearer: Some(name.clone()),
            caller: Identity { name, role },
            ..self.clone()
        }))
    }

    /// Whether one was ever created.
    pub(crate) fn has_tokens(&self) -> Result<bool> {
        self.database.glance(|tables| tables.has_tokens())
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.caller
    }

    pub(crate) fn require(&self, least: Role, deed: &str) -> Result<()> {
        let who = match least {
            Role::Admin => "an admin",
            Role::Provider => "a provider or an admin",
            Role::User | Role::Agent | Role::Peer => "a user, and not an agent or a peer,",
        };
        if self.caller.role >= least {
            Ok(())
        } else {
            Err(Error::new(Code::Forbidden, format!("only {who} can {deed}")))
        }
    }

    pub(super) fn only_operator(&self, deed: &str) -> Result<()> {
        self.require(Role::Admin, deed)
    }

    /// Fails unless the booking or the run is the caller's own, or the caller is an admin.
    pub(super) fn check_owner(&self, id: &str, owner: &str) -> Result<()> {
        let is_allowed = self.caller.role == Role::Admin || self.caller.name == owner;
        is_allowed.then_some(()).ok_or_else(|| Error::new(Code::Forbidden, format!("`{id}` belongs to {owner}")))
    }

    pub(super) fn caller(&self) -> &str {
        &self.caller.name
    }

    /// Whom histories and accounts name for what the caller does.
    pub(super) fn actor(&self) -> String {
        self.bearer.as_ref().unwrap_or(&self.caller.name).clone()
    }
}

pub(super) fn checked_name(name: &str) -> Result<String> {
    if !(1..=64).contains(&name.len()) || name.contains(|c: char| c == '/' || c.is_control()) {
        return Err(Error::new(Code::BadValue, "a user's name has from 1 to 64 bytes, and no `/`"));
    }
    Ok(name.to_owned())
}

fn shown(TokenRow { digest, name, role, created, revoked }: TokenRow) -> Result<Token> {
    let role = serde_json::from_value(role.into())
        .map_err(|cause| Error::new(Code::Storage, format!("a token of {name}: {cause}")))?;
    let id = digest.chars().take(ID_LENGTH).collect();
    Ok(Token { id, name, role, created: created.timestamp(), revoked: revoked.map(Instant::timestamp), token: None })
}
