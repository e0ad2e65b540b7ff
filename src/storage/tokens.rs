//! Access tokens, stored by the digests of their secrets. A revoked token is kept, so that a server that has had tokens
//! never goes back to needing none.

use super::connection::Tables;
use super::sql::{Value, values};
use crate::base::diagnostic::Result;
use crate::base::values::Instant;

pub struct TokenRow {
    pub digest: String,
    pub name: String,
    pub role: String,
    pub created: Instant,
    pub revoked: Option<Instant>,
}

fn decoded(row: &[Value<'_>]) -> Result<TokenRow> {
    Ok(TokenRow {
        digest: row[0].text()?.to_owned(),
        name: row[1].text()?.to_owned(),
        role: row[2].text()?.to_owned(),
        created: Instant(row[3].integer()?),
        revoked: row[4].optional().map(Value::integer).transpose()?.map(Instant),
    })
}

impl Tables<'_> {
    /// Returns all tokens, revoked ones included, oldest first.
    pub fn tokens(self) -> Result<Vec<TokenRow>> {
        self.0.all(
            "SELECT digest, name, role, created, revoked FROM tokens ORDER BY created, name, digest",
            &[],
            decoded,
        )
    }

    pub fn token(self, digest: &str) -> Result<Option<TokenRow>> {
        Ok(self
            .0
            .all("SELECT digest, name, role, created, revoked FROM tokens WHERE digest = $1", values![digest], decoded)?
            .pop())
    }

    pub fn has_tokens(self) -> Result<bool> {
        Ok(self.0.number("SELECT created FROM tokens LIMIT 1", &[])?.is_some())
    }

    pub fn save_token(self, TokenRow { digest, name, role, created, revoked }: &TokenRow) -> Result<()> {
        let upsert = "INSERT INTO tokens VALUES ($1, $2, $3, $4, $5) ON CONFLICT (digest) DO UPDATE SET revoked = coalesce(tokens.revoked, $5)";
        self.0.execute(upsert, values![&**digest, &**name, &**role, created.0, revoked.map(|at| at.0)])
    }
}
