//! Accounts of credits, stored as an append-only list of postings.

use super::connection::Tables;
use super::sql::values;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Instant;

#[derive(Clone)]
pub struct Posting {
    pub at: Instant,
    /// The credits that are added to the account. A charge is negative.
    pub amount: i64,
    pub booking: Option<String>,
    pub actor: String,
}

impl Tables<'_> {
    pub fn balance(self, account: &str) -> Result<i64> {
        let query = "SELECT balance FROM credits WHERE account = $1 ORDER BY position DESC LIMIT 1";
        Ok(self.0.number(query, values![account])?.unwrap_or(0))
    }

    /// Returns each account with its balance, in order of name.
    pub fn balances(self) -> Result<Vec<(String, i64)>> {
        let query = "SELECT account, balance FROM credits WHERE position IN (SELECT max(position) FROM credits GROUP BY account) ORDER BY account";
        self.0.all(query, &[], |row| Ok((row[0].text()?.to_owned(), row[1].integer()?)))
    }

    /// Returns the account's postings, oldest first.
    pub fn postings(self, account: &str) -> Result<Vec<Posting>> {
        let query = "SELECT at, amount, agreement, actor FROM credits WHERE account = $1 ORDER BY position";
        self.0.all(query, values![account], |row| {
            let booking = row[2].optional().map(|id| id.text()).transpose()?.map(str::to_owned);
            Ok(Posting {
                at: Instant(row[0].integer()?),
                amount: row[1].integer()?,
                booking,
                actor: row[3].text()?.to_owned(),
            })
        })
    }

    pub fn post(self, account: &str, Posting { at, amount, booking, actor }: Posting) -> Result<()> {
        let overflow = || Error::new(Code::TooLarge, format!("the account `{account}` cannot hold that many credits"));
        let balance = self.balance(account)?.checked_add(amount).ok_or_else(overflow)?;
        let insert =
            "INSERT INTO credits (account, at, amount, balance, agreement, actor) VALUES ($1, $2, $3, $4, $5, $6)";
        self.0.execute(insert, values![account, at.0, amount, balance, booking.as_deref(), &*actor])
    }
}
