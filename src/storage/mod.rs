//! The only durable state: an ordered log of effects, the agreements and the accounts, in SQLite.
//!
//! A writer takes the database's write lock, catches up with the log, checks, commits, and only
//! then answers. That is all the coordination that processes on one database need.

mod agreements;
mod credits;
mod log;
mod schema;
mod settings;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

pub use agreements::Scope;
pub use credits::Posting;
pub use log::Position;
pub use schema::FORMAT_VERSION;

use crate::diagnostic::{Code, Error, Result};

/// How long a writer waits for another to finish.
const PATIENCE: Duration = Duration::from_secs(120);

/// Opened when first needed, and created on the first write.
pub struct Database {
    /// `None` for one in memory.
    path: Option<PathBuf>,
    writer: Mutex<Option<Connection>>,
    /// A connection of their own, so that reads never wait for a commit.
    reader: Mutex<Option<Connection>>,
}

/// The tables, within one transaction.
#[derive(Clone, Copy)]
pub struct Tables<'a>(&'a Connection);

/// Holds the write lock. Dropping it undoes what was not committed.
pub struct Transaction<'a>(MutexGuard<'a, Option<Connection>>);

impl Database {
    pub fn at(path: Option<&Path>) -> Self {
        Self { path: path.map(Path::to_owned), writer: Mutex::default(), reader: Mutex::default() }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Reads one consistent state; the default if nothing has been written yet.
    pub fn read<T: Default>(&self, read: impl FnOnce(Tables<'_>) -> Result<T>) -> Result<T> {
        let slot = if self.path.is_some() { &self.reader } else { &self.writer };
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(path) = self.path().filter(|_| slot.is_none())
            && path.try_exists().map_err(|cause| Error::io(path.display(), &cause))?
        {
            *slot = Some(self.open()?);
        }
        let Some(connection) = &*slot else { return Ok(T::default()) };
        let snapshot = connection.unchecked_transaction()?;
        read(Tables(&snapshot))
    }

    pub fn write(&self) -> Result<Transaction<'_>> {
        let mut slot = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        if slot.is_none() {
            if let Some(folder) = self.path().and_then(Path::parent) {
                std::fs::create_dir_all(folder).map_err(|cause| Error::io(folder.display(), &cause))?;
            }
            *slot = Some(self.open()?);
        }
        let transaction = Transaction(slot);
        transaction.tables().0.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
        Ok(transaction)
    }

    fn open(&self) -> Result<Connection> {
        let open = || -> Result<Connection> {
            let connection = self.path().map_or_else(Connection::open_in_memory, Connection::open)?;
            connection.busy_timeout(PATIENCE)?;
            connection.set_prepared_statement_cache_capacity(64);
            connection.pragma_update(None, "synchronous", "FULL")?;
            schema::bring_up_to_date(&connection)?;
            Ok(connection)
        };
        open().map_err(|error| error.about(self.path().unwrap_or(Path::new("memory")).display()))
    }
}

impl Transaction<'_> {
    pub fn tables(&self) -> Tables<'_> {
        Tables(self.0.as_ref().expect("a transaction has its connection"))
    }

    /// Returns once the change is on disk.
    pub fn commit(self) -> Result<()> {
        self.tables().0.prepare_cached("COMMIT")?.execute([])?;
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        let connection = self.tables().0;
        if !connection.is_autocommit() && connection.execute_batch("ROLLBACK").is_err() {
            // Closing the connection rolls back too.
            *self.0 = None;
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        let message = match cause.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => "the disk is full; nothing was changed".to_owned(),
            Some(ErrorCode::NotADatabase) => "this is not a gridmatch database".to_owned(),
            Some(ErrorCode::DatabaseCorrupt) => return damaged(cause),
            Some(ErrorCode::DatabaseBusy) => {
                format!("another process has held the database for over {} s", PATIENCE.as_secs())
            }
            _ => format!("the database failed: {cause}"),
        };
        Self::new(Code::Storage, message)
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Storage, format!("the database is damaged: {cause}")).with_help("restore it from a backup")
}
