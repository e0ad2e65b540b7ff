//! A common interface to SQLite and PostgreSQL. It can record queries, to check later that their results have not
//! changed.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::ops::ControlFlow;

use xxhash_rust::xxh3::Xxh3Default;

use super::sql::{Intent, OwnedValue, Value, Visit};
use super::{postgresql, sqlite};
use crate::base::diagnostic::{Code, Error, Result};

pub struct Connection {
    pub(super) driver: Driver,
    /// The queries that have been run since recording began, or `None` if queries are not being recorded.
    recording: RefCell<Option<ReadSet>>,
}

pub enum Driver {
    Sqlite(rusqlite::Connection),
    Postgres(Box<postgresql::Session>),
}

/// The queries on which a decision rests. A write transaction runs them again, to see that their answers still hold.
#[derive(Default)]
pub struct ReadSet {
    queries: Vec<RecordedQuery>,
    /// Whether a read found that the database did not exist yet. Such a read set never counts as still holding.
    pub(super) lacks_database: bool,
}

struct RecordedQuery {
    sql: String,
    parameters: Vec<OwnedValue>,
    /// A digest of all the rows that the query returned.
    digest: u64,
}

impl ReadSet {
    pub fn extend(&mut self, other: Self) {
        self.queries.extend(other.queries);
        self.lacks_database |= other.lacks_database;
    }

    /// Whether every query gives the rows that it gave before.
    pub fn still_holds(&self, tables: Tables<'_>) -> Result<bool> {
        for query in &self.queries {
            let parameters: Vec<_> = query.parameters.iter().map(OwnedValue::borrowed).collect();
            let mut digest = Xxh3Default::new();
            tables.0.each(&query.sql, &parameters, &mut |row| {
                row.hash(&mut digest);
                Ok(ControlFlow::Continue(()))
            })?;
            if digest.finish() != query.digest {
                return Ok(false);
            }
        }
        Ok(!self.lacks_database)
    }
}

impl From<Driver> for Connection {
    fn from(driver: Driver) -> Self {
        Self { driver, recording: RefCell::default() }
    }
}

impl Connection {
    pub fn begin(&self, intent: Intent) -> Result<()> {
        match (&self.driver, intent) {
            (Driver::Sqlite(_), Intent::Read) => self.execute("BEGIN", &[]),
            (Driver::Sqlite(_), Intent::Write) => self.execute("BEGIN IMMEDIATE", &[]),
            (Driver::Postgres(session), _) => session.begin(intent),
        }
    }

    pub fn commit(&self) -> Result<()> {
        match &self.driver {
            Driver::Sqlite(_) => self.execute("COMMIT", &[]),
            Driver::Postgres(session) => session.commit(),
        }
    }

    pub fn roll_back(&self) -> Result<()> {
        match &self.driver {
            // After some failures SQLite has already rolled back by itself.
            Driver::Sqlite(connection) if connection.is_autocommit() => Ok(()),
            Driver::Sqlite(_) => self.execute("ROLLBACK", &[]),
            Driver::Postgres(session) => session.script("ROLLBACK"),
        }
    }

    /// Runs a statement and passes each row to `visit`, until `visit` breaks. While queries are being recorded, the
    /// remaining rows are still read for the digest.
    pub fn each(&self, sql: &str, parameters: &[Value<'_>], visit: Visit<'_>) -> Result<()> {
        if self.recording.borrow().is_none() {
            return self.run(sql, parameters, visit);
        }
        let mut digest = Xxh3Default::new();
        let mut flow = ControlFlow::Continue(());
        self.run(sql, parameters, &mut |row| {
            row.hash(&mut digest);
            if flow.is_continue() {
                flow = visit(row)?;
            }
            Ok(ControlFlow::Continue(()))
        })?;
        if let Some(reads) = &mut *self.recording.borrow_mut() {
            let parameters = parameters.iter().map(|value| OwnedValue::from(*value)).collect();
            reads.queries.push(RecordedQuery { sql: sql.to_owned(), parameters, digest: digest.finish() });
        }
        Ok(())
    }

    fn run(&self, sql: &str, parameters: &[Value<'_>], visit: Visit<'_>) -> Result<()> {
        // PostgreSQL cannot store NUL in text, and whatever one database holds must fit the other.
        if parameters.iter().any(|value| matches!(value, Value::Text(text) if text.contains('\0'))) {
            return Err(Error::new(Code::BadValue, "a name, an id or a key cannot hold the character NUL"));
        }
        match &self.driver {
            Driver::Sqlite(connection) => sqlite::each(connection, sql, parameters, visit),
            Driver::Postgres(session) => session.each(sql, parameters, visit),
        }
    }

    pub fn execute(&self, sql: &str, parameters: &[Value<'_>]) -> Result<()> {
        self.each(sql, parameters, &mut |_| Ok(ControlFlow::Continue(())))
    }

    pub fn all<T>(
        &self,
        sql: &str,
        parameters: &[Value<'_>],
        mut read: impl FnMut(&[Value<'_>]) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, parameters, &mut |row| read(row).map(|row| rows.push(row)).map(ControlFlow::Continue))?;
        Ok(rows)
    }

    /// Runs a statement that gives at most one row of one number, and returns that number.
    pub fn number(&self, sql: &str, parameters: &[Value<'_>]) -> Result<Option<i64>> {
        Ok(self.all(sql, parameters, |row| row[0].optional().map(Value::integer).transpose())?.pop().flatten())
    }
}

/// The tables, within one transaction.
#[derive(Clone, Copy)]
pub struct Tables<'a>(pub(super) &'a Connection);

impl Tables<'_> {
    /// Runs `read`, and also returns the queries that it made.
    pub(super) fn recording<T>(self, read: impl FnOnce(Self) -> Result<T>) -> Result<(T, ReadSet)> {
        self.0.recording.replace(Some(ReadSet::default()));
        let outcome = read(self);
        let reads = self.0.recording.take().unwrap_or_default();
        Ok((outcome?, reads))
    }
}
