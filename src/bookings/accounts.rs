//! Accounts of credits.

use super::service::BookingService;
use crate::api::caller::checked_name;
use crate::api::{Account, Accounts, AccountsRequest, Caller, GrantRequest, Posting, Role};
use crate::base::diagnostic::Result;
use crate::storage;

impl BookingService {
    /// Adds credits to an account, and returns the account.
    pub fn grant(&self, caller: &Caller, GrantRequest { account, add }: &GrantRequest) -> Result<Accounts> {
        caller.require(Role::Admin, "grant credits")?;
        checked_name(account.strip_prefix("project/").unwrap_or(account))?;
        let transaction = self.database.write()?;
        let actor = caller.name().to_owned();
        transaction
            .tables()
            .post(account, storage::Posting { at: self.clock.now(), amount: *add, booking: None, actor })?;
        transaction.commit()?;
        self.accounts(&AccountsRequest { account: Some(account.clone()) })
    }

    /// Returns the balance of each account, or one account with its postings.
    pub fn accounts(&self, request: &AccountsRequest) -> Result<Accounts> {
        let shown = |storage::Posting { at, amount, booking, actor }| Posting {
            at: at.timestamp(),
            amount,
            booking,
            by: actor,
        };
        let accounts = match request.account.clone() {
            Some(name) => {
                let (balance, postings) =
                    self.database.read(|tables| Ok((tables.balance(&name)?, tables.postings(&name)?)))?;
                vec![Account { name, balance, postings: postings.into_iter().map(shown).collect() }]
            }
            None => {
                let balances = self.database.read(|tables| tables.balances())?;
                balances.into_iter().map(|(name, balance)| Account { name, balance, postings: Vec::new() }).collect()
            }
        };
        Ok(Accounts { accounts })
    }
}
