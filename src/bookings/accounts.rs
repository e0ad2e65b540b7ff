//! Accounts of credits, and reports of who has used what.

use std::collections::{BTreeMap, BTreeSet};

use super::service::BookingService;
use crate::api::caller::checked_name;
use crate::api::{
    Account, Accounts, AccountsRequest, Caller, GrantRequest, Posting, Role, Usage, UsageRequest, UsageRow,
};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Instant;
use crate::planning::booking::{BookingState, Stage};
use crate::storage::{self, Scope};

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

    /// Sums up what was booked within a period, by user, project or node. By default the period ends now.
    pub fn usage(&self, caller: &Caller, request: &UsageRequest) -> Result<Usage> {
        let by = request.by.as_deref().unwrap_or("user").to_lowercase();
        if !["user", "project", "node"].contains(&&*by) {
            return Err(Error::new(Code::BadValue, format!("usage is by `user`, `project` or `node`, not by `{by}`")));
        }
        let mut period = self.past_period(caller, request.after.as_deref(), request.before.as_deref(), Instant(0))?;
        if request.before.is_none() {
            period.end = self.clock.now();
        }
        let mut rows = BTreeMap::<String, UsageRow>::new();
        let now = self.clock.now();
        for booking in self.database.read(|tables| tables.booking_records(Scope::during(period)))? {
            if matches!(booking.stage, Stage::Held { .. } | Stage::Closed { state: BookingState::Declined, .. }) {
                continue;
            }
            let name_for = |node: &crate::base::values::NodeKey| match &*by {
                "user" => booking.customer.name.clone(),
                "project" => booking.customer.project.clone().unwrap_or_default(),
                _ => node.to_string(),
            };
            for (interval, allocation) in booking.holdings_at(now) {
                let hours = interval.within(period).map_or(0.0, |part| part.length().hours());
                let row = rows.entry(name_for(&allocation.node)).or_default();
                row.cpu_hours += hours * allocation.amounts.cpus as f64;
                row.gpu_hours += hours * allocation.gpus.len() as f64;
            }
            let is_used = booking.cost > 0 || booking.holdings().next().is_some();
            let names = booking
                .legs
                .iter()
                .flat_map(|leg| &leg.allocations)
                .filter(|_| is_used)
                .map(|allocation| name_for(&allocation.node));
            let names = BTreeSet::from_iter(names);
            let paid = if booking.span().start >= period.start { booking.cost } else { 0 };
            let count = names.len() as u64;
            // The cost is split evenly among the rows, and the first rows take the remainder.
            for (name, position) in names.into_iter().zip(0..) {
                let row = rows.entry(name).or_default();
                row.bookings += 1;
                row.no_shows += usize::from(booking.no_show().is_some_and(|at| at <= now));
                row.credits += paid / count + u64::from(position < paid % count);
            }
        }
        Ok(Usage { rows: rows.into_iter().map(|(name, row)| UsageRow { name, ..row }).collect() })
    }
}
