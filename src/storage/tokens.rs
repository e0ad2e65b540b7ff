//! Access tokens, stored by the digests of their secrets. A revoked token is kept, so that a server that has had tokens
//! never goes back to needing none.

use serde::de::DeserializeOwned;

use super::connection::Tables;
use super::sql::{Value, damaged, values};
use crate::api::{Role, TokenKind};
use crate::base::diagnostic::Result;
use crate::base::values::Instant;

const SELECT: &str = "SELECT digest, name, role, created, revoked, kind, expires, label, parent FROM tokens";

#[derive(Clone)]
pub struct TokenRow {
    pub digest: String,
    pub name: String,
    pub role: Role,
    pub created: Instant,
    pub revoked: Option<Instant>,
    pub kind: TokenKind,
    pub expires: Option<Instant>,
    pub label: Option<String>,
    /// For a personal token or a calendar's secret, the id of the token with which it was made.
    pub parent: Option<String>,
}

impl TokenRow {
    /// Whether the token has neither been revoked nor expired.
    pub fn is_valid(&self, now: Instant) -> bool {
        self.revoked.is_none() && self.expires.is_none_or(|expires| now < expires)
    }
}

fn decoded(row: &[Value<'_>]) -> Result<TokenRow> {
    let time = |at: usize| row[at].optional().map(|value| value.integer().map(Instant)).transpose();
    let text = |at: usize| row[at].optional().map(|value| value.text().map(str::to_owned)).transpose();
    Ok(TokenRow {
        digest: row[0].text()?.to_owned(),
        name: row[1].text()?.to_owned(),
        role: variant(row[2])?,
        created: Instant(row[3].integer()?),
        revoked: time(4)?,
        kind: variant(row[5])?,
        expires: time(6)?,
        label: text(7)?,
        parent: text(8)?,
    })
}

/// Reads an enum's variant from its name.
fn variant<T: DeserializeOwned>(name: Value<'_>) -> Result<T> {
    serde_json::from_value(name.text()?.into()).map_err(damaged)
}

impl Tables<'_> {
    /// Returns all tokens, revoked ones included, oldest first.
    pub fn tokens(self) -> Result<Vec<TokenRow>> {
        self.0.all(&format!("{SELECT} ORDER BY created, name, digest"), &[], decoded)
    }

    /// Returns the tokens of one name that have neither been revoked nor expired, oldest first.
    pub fn valid_tokens_of(self, name: &str, now: Instant) -> Result<Vec<TokenRow>> {
        let valid = "revoked IS NULL AND (expires IS NULL OR expires > $2)";
        self.0.all(
            &format!("{SELECT} WHERE name = $1 AND {valid} ORDER BY created, digest"),
            values![name, now.0],
            decoded,
        )
    }

    pub fn token(self, digest: &str) -> Result<Option<TokenRow>> {
        Ok(self.0.all(&format!("{SELECT} WHERE digest = $1"), values![digest], decoded)?.pop())
    }

    /// Whether any token was ever created, apart from the secrets of calendars.
    pub fn has_tokens(self) -> Result<bool> {
        Ok(self.0.number("SELECT created FROM tokens WHERE kind <> 'calendar' LIMIT 1", &[])?.is_some())
    }

    /// Whether a token, a booking or an account has ever had this name, in any letter case. `name` is in lower case.
    pub fn is_name_taken(self, name: &str) -> Result<bool> {
        let query = "SELECT created FROM tokens WHERE lower(name) = $1
            UNION ALL SELECT starts FROM agreements WHERE lower(owner) = $1
            UNION ALL SELECT position FROM credits WHERE lower(account) = $1 LIMIT 1";
        Ok(self.0.number(query, values![name])?.is_some())
    }

    pub fn save_token(self, token: &TokenRow) -> Result<()> {
        let upsert = "INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
            ON CONFLICT (digest) DO UPDATE SET revoked = coalesce(tokens.revoked, $5)";
        let TokenRow { digest, name, role, created, revoked, kind, expires, label, parent } = token;
        let [revoked, expires] = [revoked, expires].map(|time| time.map(|at| at.0));
        let role = role.to_string();
        let kind = kind.to_string();
        let [label, parent] = [label, parent].map(Option::as_deref);
        self.0.execute(upsert, values![&**digest, &**name, &*role, created.0, revoked, &*kind, expires, label, parent])
    }
}
