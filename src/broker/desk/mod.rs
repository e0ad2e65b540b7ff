//! The booking desk. Each decision is taken under the database's write lock, on all that was committed.

mod accounts;
mod amendments;
mod bookings;
mod compromises;
mod duties;
mod enforcement;
mod holdings;
mod job;
mod known_needs;
mod lasting;
mod life;
mod maintenance;
mod offers;
mod planner;
mod pool;
mod quotes;
mod refusal;
mod review;
mod runs;
mod schedule;
mod settings;
mod shown;
mod steps;
mod stock;
mod swaps;
mod vetting;

use std::sync::Arc;

pub use self::amendments::new_end;
use self::enforcement::Reserved;
pub use self::job::times;
pub use self::offers::offer_limit;
pub use self::runs::Look;
pub use self::settings::Settings;
pub use self::stock::Stock;
use super::{Broker, lock};
use crate::api::Notice;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Instant;
use crate::booking::{Agreement, BookingState, Change, Entry, Ledger, Present, Stage};
use crate::knowledge::store::Store;
use crate::planning::Calendar;
use crate::storage::{Position, Posting, Scope, Tables};

/// What this process knows of the agreements.
#[derive(Default)]
pub struct Books {
    ledger: Ledger,
    /// How far into the log it has read; `None` before it has read anything.
    position: Option<Position>,
    /// What was recorded in a transaction that did not commit, and has to be read again.
    unsettled: Vec<String>,
    /// The facts that the standing agreements were last checked against.
    reviewed: Option<Store>,
}

/// One transaction on the agreements.
struct Desk<'a> {
    broker: &'a Broker,
    tables: Tables<'a>,
    books: &'a mut Books,
    settings: Arc<Settings>,
    now: Instant,
    present: Present,
}

impl Broker {
    fn at_desk<T>(&self, work: impl FnOnce(&mut Desk<'_>) -> Result<T>) -> Result<T> {
        self.try_at_desk(true, work)
    }

    /// Runs `work` with the ledger level with the log, and keeps what it did if it succeeds and `commits`.
    fn try_at_desk<T>(&self, commits: bool, work: impl FnOnce(&mut Desk<'_>) -> Result<T>) -> Result<T> {
        let transaction = self.database.write()?;
        let (tables, mut slot, now) = (transaction.tables(), lock(&self.shared.books), self.now());
        // Taken out, so that a panic leaves no ledger and not a wrong one.
        let mut books = slot.take().unwrap_or_default();
        let present = Present { now, real: self.options.now.map_or(now, |_| jiff::Timestamp::now().into()) };
        books.catch_up(tables, present)?;
        let settings = self.settings_in(tables)?;
        let outcome = work(&mut Desk { broker: self, tables, books: &mut books, settings, now, present });
        let (books, position) = (slot.insert(books), tables.last_agreement_change()?);
        if outcome.is_ok() && commits {
            transaction.commit()?;
            (books.position, books.unsettled) = (Some(position), Vec::new());
        }
        outcome
    }

    /// One transaction, which sees the calendar and does not change it.
    pub(super) fn with_calendar<T>(&self, work: impl FnOnce(Tables<'_>, &Calendar) -> Result<T>) -> Result<T> {
        self.at_desk(|desk| work(desk.tables, desk.ledger().calendar()))
    }

    pub(super) fn copy_books_to(&self, copy: &Self) -> Result<()> {
        let now = self.now();
        let (agreements, balances) = self.database.read(|it| Ok((it.agreements(Scope::from(now))?, it.balances()?)))?;
        let (settings, transaction) = (self.settings()?, copy.database.write()?);
        let tables = transaction.tables();
        agreements.iter().try_for_each(|agreement| tables.save(agreement))?;
        for (account, amount) in balances {
            tables.post(&account, Posting { at: now, amount, agreement: None, actor: self.caller().to_owned() })?;
        }
        self.database.read(|it| it.open_records::<Reserved>())?.iter().try_for_each(|it| tables.put(it))?;
        self.copy_peers_to(tables)?;
        settings.store_in(tables)?;
        transaction.commit()
    }

    fn agreement(&self, id: &str) -> Result<Agreement> {
        self.database.read(|tables| tables.agreement(id))?.ok_or_else(|| unknown(id))
    }
}

impl Books {
    fn catch_up(&mut self, tables: Tables<'_>, present: Present) -> Result<()> {
        let mut changed = match self.position.map(|position| tables.agreements_after(position)).transpose()?.flatten() {
            Some(changed) => changed,
            None => {
                let outside = tables.open_records::<Reserved>()?;
                *self = Self { ledger: Ledger::beside(outside.iter().flat_map(|it| &it.outside)), ..Self::default() };
                tables.agreements(Scope::from(present.earlier()))?
            }
        };
        if !changed.is_empty() || self.position.is_none() {
            self.position = Some(tables.last_agreement_change()?);
        }
        for id in std::mem::take(&mut self.unsettled) {
            self.ledger.forget(&id);
            changed.extend(tables.agreement(&id)?);
        }
        changed.into_iter().for_each(|agreement| self.ledger.record(agreement, present));
        self.ledger.advance(present);
        Ok(())
    }
}

impl Desk<'_> {
    fn ledger(&self) -> &Ledger {
        &self.books.ledger
    }

    fn find(&self, id: &str) -> Result<Agreement> {
        self.tables.agreement(id)?.ok_or_else(|| unknown(id))
    }

    /// One that the caller may change.
    fn own(&self, id: &str) -> Result<Agreement> {
        let agreement = self.find(id)?;
        self.broker.check_owner(id, &agreement.client.name).map(|()| agreement)
    }

    /// Adds what the broker itself did to its history, and saves it.
    fn tell(&mut self, mut agreement: Agreement, change: Change, note: Option<String>) -> Result<Agreement> {
        agreement.history.push(Entry { at: self.now, change, by: None, note });
        self.save(&agreement).map(|()| agreement)
    }

    /// Adds what the caller did to its history.
    fn note(&self, agreement: &mut Agreement, change: Change, note: Option<String>) {
        agreement.history.push(Entry { at: self.now, change, by: Some(self.broker.actor()), note });
    }

    /// Under a clock that is set ahead, a booking may take the place of a no-show which the real clock has not ended.
    /// That end is then stored, or both would stand by the real clock.
    fn end_displaced_no_shows(&mut self, agreement: &Agreement) -> Result<()> {
        if self.present.real >= self.now || !agreement.state(self.now).is_standing() {
            return Ok(());
        }
        let shares_a_node = |other: &Agreement| {
            other.holdings().any(|(_, theirs)| agreement.holdings().any(|(_, ours)| ours.node == theirs.node))
        };
        for mut other in self.tables.agreements(Scope::during(agreement.span()))? {
            if let Some(at) = other.no_show().filter(|at| self.present.real < *at && *at <= self.now)
                && self.ledger().get(&other.id).is_none()
                && shares_a_node(&other)
            {
                other.stage = Stage::Closed { at, state: BookingState::Terminated };
                self.tell(other, Change::Terminated, Some("it was not claimed in time".to_owned()))?;
            }
        }
        Ok(())
    }

    fn save(&mut self, agreement: &Agreement) -> Result<()> {
        self.end_displaced_no_shows(agreement)?;
        self.keep(agreement.clone())?.iter().try_for_each(|notice| self.tables.announce(notice))
    }

    /// Returns what there is to announce of it. What a replaced clock brings about is not.
    fn keep(&mut self, mut agreement: Agreement) -> Result<Vec<Notice>> {
        let news = agreement.take_news(self.now, self.broker.options.now.is_none());
        let notices = news.into_iter().map(|entry| shown::notice(&agreement, entry)).collect();
        self.tables.save(&agreement)?;
        self.books.unsettled.push(agreement.id.clone());
        self.books.ledger.record(agreement, self.present);
        Ok(notices)
    }

    /// Takes credits from the agreement's account, or with a negative number gives them back.
    fn charge(&self, agreement: &Agreement, credits: i64) -> Result<()> {
        let (id, actor) = (
            Some(agreement.id.clone()),
            agreement.run.as_ref().map_or_else(|| self.broker.actor(), |run| format!("run {run}")),
        );
        match credits {
            0 => Ok(()),
            _ => self
                .tables
                .post(&agreement.client.account(), Posting { at: self.now, amount: -credits, agreement: id, actor }),
        }
    }

    /// Gives back whole credits, and never more than was paid. Returns that in words, if it is any.
    fn refund(&self, agreement: &mut Agreement, credits: f64) -> Result<Option<String>> {
        let credits = ((credits + 1e-6) as u64).min(agreement.cost);
        agreement.cost -= credits;
        self.charge(agreement, -(credits as i64))?;
        Ok((credits > 0).then(|| format!("{} refunded", crate::base::diagnostic::counted(credits as usize, "credit"))))
    }

    /// The error for what cannot be done to an agreement in its present state.
    fn too_late(&self, agreement: &Agreement, deed: &str) -> Error {
        Error::new(Code::Conflict, format!("`{}` is {}, and cannot be {deed}", agreement.id, agreement.state(self.now)))
    }
}

fn unknown(id: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no offer or booking `{id}`"))
}
