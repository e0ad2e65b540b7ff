//! What is particular to PostgreSQL. Our tables are in the schema `gridmatch`.

use std::cell::RefCell;
use std::time::Duration;

use postgres::error::SqlState;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{ToSql, Type};
use postgres::{Client, Statement};
use rustc_hash::FxHashMap;

use super::address::{Address, KEEPALIVE_IDLE, words};
use super::sql::{Intent, LOCK_TIMEOUT, Value, Visit};
use crate::base::diagnostic::{Code, Error, Result};

/// The key of the advisory lock that every write transaction holds. It spells "grdm" in ASCII.
const WRITE_LOCK: i64 = 0x6772_646d;
/// The key of the advisory lock that the server with the timed duties holds.
const DUTY_LOCK: i64 = WRITE_LOCK + 1;

/// The steps of migration. The file `N.sql` turns format version N - 1 into N, and a database with no schema has
/// version 0. A released step never changes.
pub const MIGRATIONS: [&str; 3] = [
    include_str!("migrations/postgresql/1.sql"),
    include_str!("migrations/postgresql/2.sql"),
    include_str!("migrations/postgresql/3.sql"),
];

pub struct Session {
    client: RefCell<Client>,
    prepared: RefCell<FxHashMap<String, Statement>>,
}

impl Session {
    pub fn open(address: &Address) -> Result<Self> {
        let session = Self { client: address.connect()?.into(), prepared: RefCell::default() };
        let lock_seconds = LOCK_TIMEOUT.as_secs();
        let idle_seconds = KEEPALIVE_IDLE.as_secs();
        session.script(&format!(
            "SET search_path = gridmatch; SET lock_timeout = '{lock_seconds}s';
             SET tcp_keepalives_idle = {idle_seconds}; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5;
             SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
        ))?;
        Ok(session)
    }

    pub fn script(&self, sql: &str) -> Result<()> {
        Ok(self.client.borrow_mut().batch_execute(sql)?)
    }

    pub fn begin(&self, intent: Intent) -> Result<()> {
        let outcome = match intent {
            Intent::Read => self.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"),
            Intent::Write => self
                .script(&format!("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({WRITE_LOCK})")),
        };
        if outcome.is_err() {
            _ = self.script("ROLLBACK");
        }
        outcome
    }

    pub fn commit(&self) -> Result<()> {
        self.script("NOTIFY gridmatch; COMMIT")
    }

    pub fn each(&self, sql: &str, parameters: &[Value<'_>], visit: Visit<'_>) -> Result<()> {
        let mut client = self.client.borrow_mut();
        let mut prepared = self.prepared.borrow_mut();
        if !prepared.contains_key(sql) {
            prepared.insert(sql.to_owned(), client.prepare(sql)?);
        }
        let statement = &prepared[sql];
        let mut rows = client.query_raw(statement, parameters.iter().zip(statement.params()).map(parameter))?;
        while let Some(row) = rows.next()? {
            let value = |(at, column): (usize, &postgres::Column)| match *column.type_() {
                Type::INT8 => row.try_get::<_, Option<i64>>(at).map(Value::from),
                Type::BYTEA => row.try_get::<_, Option<&[u8]>>(at).map(Value::from),
                _ => row.try_get::<_, Option<&str>>(at).map(Value::from),
            };
            if visit(&row.columns().iter().enumerate().map(value).collect::<Result<Vec<_>, _>>()?)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    pub fn version(&self) -> Result<usize> {
        let mut client = self.client.borrow_mut();
        match client.query_opt("SELECT FROM pg_tables WHERE schemaname = 'gridmatch' AND tablename = 'format'", &[])? {
            Some(_) => {
                Ok(client.query_one("SELECT version FROM gridmatch.format", &[])?.try_get::<_, i32>(0)? as usize)
            }
            None => Ok(0),
        }
    }

    pub fn upgrade(&self, step: &str, version: usize) -> Result<()> {
        if version == 1 {
            // We check for the schema ourselves, because `CREATE SCHEMA IF NOT EXISTS` needs the right to create
            // schemas even if this one exists.
            if self
                .client
                .borrow_mut()
                .query_opt("SELECT FROM pg_namespace WHERE nspname = 'gridmatch'", &[])?
                .is_none()
            {
                self.script("CREATE SCHEMA gridmatch").map_err(|error| {
                    error.with_help(
                        "have an administrator run `CREATE SCHEMA gridmatch AUTHORIZATION` with this role's name",
                    )
                })?;
            }
            self.script("CREATE TABLE gridmatch.format AS SELECT 0 AS version")?;
        }
        self.script(&format!("{step} UPDATE format SET version = {version}"))
    }

    /// Waits for a commit by anyone since `LISTEN gridmatch`, but no longer than `patience`.
    pub fn wait(&self, patience: Duration) -> Result<()> {
        let mut client = self.client.borrow_mut();
        client.notifications().timeout_iter(patience).next()?;
        client.notifications().iter().count()?;
        if client.is_closed() {
            Err(Error::new(Code::Unreachable, "the database closed the connection"))
        } else {
            Ok(())
        }
    }

    /// Tries to take the lock on the timed duties, and says whether it did. The lock is held until the session ends.
    pub fn take_duties(&self) -> Result<bool> {
        Ok(self
            .client
            .borrow_mut()
            .query_typed_one(&format!("SELECT pg_try_advisory_lock({DUTY_LOCK})"), &[])?
            .try_get(0)?)
    }
}

/// Converts a value for the driver. PostgreSQL needs even a null to have the parameter's type.
fn parameter<'a>((value, kind): (&'a Value<'_>, &Type)) -> &'a (dyn ToSql + Sync) {
    match value {
        Value::Integer(number) => number,
        Value::Text(text) => text,
        Value::Bytes(bytes) => bytes,
        Value::Null if *kind == Type::INT8 => &None::<i64>,
        Value::Null if *kind == Type::BYTEA => &None::<&[u8]>,
        Value::Null => &None::<&str>,
    }
}

impl From<postgres::Error> for Error {
    fn from(cause: postgres::Error) -> Self {
        // SQLSTATE codes that start with 08 mean a lost connection, and those with 57P a server that is stopping or
        // starting.
        let is_transient = |state: &SqlState| ["08", "57P"].iter().any(|class| state.code().starts_with(class));
        let is_io = std::error::Error::source(&cause).is_some_and(|source| source.is::<std::io::Error>());
        if cause.code().map_or(cause.is_closed() || is_io, is_transient) {
            Self::new(Code::Unreachable, format!("the database cannot be reached: {}", words(&cause)))
        } else {
            Self::new(Code::Storage, format!("the database failed: {}", words(&cause)))
        }
    }
}
