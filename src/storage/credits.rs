//! Accounts, as postings that are only ever added to.

use rusqlite::{OptionalExtension, params};

use super::Tables;
use crate::diagnostic::{Code, Error, Result};
use crate::values::Instant;

pub struct Posting {
    pub at: Instant,
    /// Below zero for a charge.
    pub amount: i64,
    pub agreement: Option<String>,
    pub actor: String,
}

impl Tables<'_> {
    pub fn balance(self, account: &str) -> Result<i64> {
        let query = "SELECT balance FROM credits WHERE account = ? ORDER BY position DESC LIMIT 1";
        Ok(self.0.prepare_cached(query)?.query_row([account], |row| row.get(0)).optional()?.unwrap_or(0))
    }

    /// In order of name.
    pub fn balances(self) -> Result<Vec<(String, i64)>> {
        let query = "SELECT account, balance, max(position) FROM credits GROUP BY account ORDER BY account";
        let mut query = self.0.prepare_cached(query)?;
        Ok(query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
    }

    /// In order.
    pub fn postings(self, account: &str) -> Result<Vec<Posting>> {
        let query = "SELECT at, amount, agreement, actor FROM credits WHERE account = ? ORDER BY position";
        let mut query = self.0.prepare_cached(query)?;
        let postings = query.query_map([account], |row| {
            Ok(Posting { at: Instant(row.get(0)?), amount: row.get(1)?, agreement: row.get(2)?, actor: row.get(3)? })
        })?;
        Ok(postings.collect::<Result<_, _>>()?)
    }

    pub fn post(self, account: &str, Posting { at, amount, agreement, actor }: Posting) -> Result<()> {
        let overflow = || Error::new(Code::TooLarge, format!("the account `{account}` cannot hold that many credits"));
        let balance = self.balance(account)?.checked_add(amount).ok_or_else(overflow)?;
        let mut insert = self.0.prepare_cached("INSERT INTO credits VALUES (NULL, ?, ?, ?, ?, ?, ?)")?;
        insert.execute(params![account, at.0, amount, balance, agreement, actor])?;
        Ok(())
    }
}
