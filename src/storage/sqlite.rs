//! What is particular to SQLite.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::ErrorCode;
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use smallvec::SmallVec;

use super::file;
use super::sql::{LOCK_TIMEOUT, Value, Visit, damaged};
use crate::base::diagnostic::{Code, Error, Result};

/// The SQLite application id that marks a file as a gridmatch database. It spells "grdm" in ASCII.
const APPLICATION_ID: i32 = 0x6772_646d;

/// The steps of migration. The file `N.sql` turns format version N - 1 into N, and an empty database has version 0. A
/// released step never changes.
pub const MIGRATIONS: [&str; 3] = [
    include_str!("migrations/sqlite/1.sql"),
    include_str!("migrations/sqlite/2.sql"),
    include_str!("migrations/sqlite/3.sql"),
];

/// Opens an SQLite file, which is created if need be. With no path, it opens a database in memory.
pub fn open(path: Option<&Path>) -> Result<rusqlite::Connection> {
    if let Some(path) = path {
        file::create_privately(path)
            .map_err(|cause| Error::new(Code::Storage, format!("it cannot be created: {cause}")))?;
    }
    // SQLite would take a file of one byte for an empty database.
    if path.and_then(|path| path.metadata().ok()).is_some_and(|file| file.len() == 1) {
        return Err(damaged("it was cut short"));
    }
    let connection = path.map_or_else(rusqlite::Connection::open_in_memory, rusqlite::Connection::open)?;
    connection.busy_timeout(LOCK_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    // Without the query planner stability guarantee, a statement is prepared again on each use if a partial index could
    // depend on one of its parameters.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    // Reading the version fails for another program's file, so we never change such a file's permissions or journal
    // mode.
    version(&connection)?;
    if let Some(path) = path {
        file::restrict_to_owner(path);
        choose_journal(&connection, path)?;
    }
    Ok(connection)
}

/// The bytes of one consistent state of a database, read without writing anything beside it.
pub fn read_image(path: &Path) -> Result<Vec<u8>> {
    // Even a reader of a write-ahead log creates files, unless it is told that the database cannot change.
    let access = if file::has_journal(path) { "mode=ro" } else { "immutable=1" };
    let name =
        percent_encoding::percent_encode(path.as_os_str().as_encoded_bytes(), percent_encoding::NON_ALPHANUMERIC);
    let flags = rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY | rusqlite::OpenFlags::SQLITE_OPEN_URI;
    let before = file::fingerprint(path);
    let mut connection = rusqlite::Connection::open_with_flags(format!("file:{name}?{access}"), flags)?;
    let image = connection.serialize("main")?.to_vec();
    if file::fingerprint(path) != before {
        return Err(Error::new(Code::Storage, "the database changed while it was being read"));
    }
    Ok(image)
}

/// Moves the contents of the write-ahead log into the main database file, even while other processes have the database
/// open.
pub fn checkpoint(connection: &rusqlite::Connection) -> Result<()> {
    connection.busy_timeout(Duration::from_secs(5))?;
    Ok(connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
}

pub fn version(connection: &rusqlite::Connection) -> Result<usize> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    match connection.query_row(query, [], |row| <(i32, u32, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, version, _) => Ok(version as usize),
        _ => Err(Error::new(Code::Storage, "this is not a gridmatch database")),
    }
}

pub fn upgrade(connection: &rusqlite::Connection, step: &str, version: usize) -> Result<()> {
    connection.execute_batch(step)?;
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    Ok(connection.pragma_update(None, "user_version", version as i64)?)
}

pub fn each(connection: &rusqlite::Connection, sql: &str, parameters: &[Value<'_>], visit: Visit<'_>) -> Result<()> {
    let mut statement = connection.prepare_cached(sql)?;
    // SQLite treats `$2` as a name, and numbers the names in the order in which they first appear. Each parameter is
    // therefore bound by the number in its name.
    for index in 1..=statement.parameter_count() {
        let number = statement.parameter_name(index).and_then(|name| name[1..].parse::<usize>().ok());
        let value = number.and_then(|number| parameters.get(number - 1));
        let value = value.ok_or_else(|| Error::new(Code::Internal, format!("a parameter of `{sql}` has no value")))?;
        statement.raw_bind_parameter(index, parameter(value))?;
    }
    let columns = statement.column_count();
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        let value = |column| match row.get_ref(column)? {
            ValueRef::Null => Ok(Value::Null),
            ValueRef::Integer(number) => Ok(Value::Integer(number)),
            ValueRef::Blob(bytes) => Ok(Value::Bytes(bytes)),
            other => other.as_str().map(Value::Text).map_err(damaged),
        };
        if visit(&(0..columns).map(value).collect::<Result<SmallVec<[_; 6]>>>()?)?.is_break() {
            break;
        }
    }
    Ok(())
}

/// Sets the journal mode: a write-ahead log on a local disk, and otherwise a rollback journal. A write-ahead log needs
/// memory that all processes share, which a network file system does not give.
fn choose_journal(connection: &rusqlite::Connection, path: &Path) -> Result<()> {
    if file::is_on_local_disk(path) {
        return set_journal_mode(connection, "WAL");
    }
    // With a rollback journal, a transaction commits by deleting the journal. Only the level `EXTRA` syncs that
    // deletion to disk.
    connection.pragma_update(None, "synchronous", "EXTRA")?;
    // Writing pages before the commit would lock out the readers that the same transaction may be waiting for.
    connection.pragma_update(None, "cache_spill", false)?;
    set_journal_mode(connection, "DELETE")
}

/// Sets the journal mode, and retries while the database is busy, because SQLite itself does not wait for other
/// connections here.
fn set_journal_mode(connection: &rusqlite::Connection, mode: &str) -> Result<()> {
    let started = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", mode) {
            Err(cause)
                if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && started.elapsed() < LOCK_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(10));
            }
            outcome => return Ok(outcome?),
        }
    }
}

fn parameter<'a>(value: &Value<'a>) -> ValueRef<'a> {
    match *value {
        Value::Null => ValueRef::Null,
        Value::Integer(number) => ValueRef::Integer(number),
        Value::Text(text) => text.into(),
        Value::Bytes(bytes) => bytes.into(),
    }
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        let message = match cause.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => "the disk is full; nothing was changed".to_owned(),
            Some(ErrorCode::ReadOnly) => "the database or its folder is read-only; nothing was changed".to_owned(),
            Some(ErrorCode::NotADatabase) => "this is not a gridmatch database".to_owned(),
            Some(ErrorCode::DatabaseCorrupt) => return damaged(cause),
            Some(ErrorCode::DatabaseBusy) => {
                format!("another process has held the database for over {} s", LOCK_TIMEOUT.as_secs())
            }
            _ => format!("the database failed: {cause}"),
        };
        Self::new(Code::Storage, message)
    }
}
