//! What is particular to SQLite.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::ErrorCode;
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use smallvec::SmallVec;

use super::sql::{Connection, Value, Visit};
use super::{PATIENCE, damaged};
use crate::diagnostic::{Code, Error, Result};

/// "grdm", which marks a file as ours.
const APPLICATION_ID: i32 = 0x6772_646d;

/// With no path, in memory.
pub fn open(path: Option<&Path>) -> Result<Connection> {
    if let Some(folder) = path.and_then(Path::parent) {
        std::fs::create_dir_all(folder).map_err(|cause| Error::io(folder.display(), &cause))?;
    }
    // SQLite would take it for an empty one.
    if path.and_then(|path| path.metadata().ok()).is_some_and(|file| file.len() == 1) {
        return Err(damaged("it was cut short"));
    }
    let connection = path.map_or_else(rusqlite::Connection::open_in_memory, rusqlite::Connection::open)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(64);
    // Or else a parameter that a partial index could depend on has its statement prepared again on each use.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    // Another program's file is left as it is.
    version(&connection)?;
    use_write_ahead_log(&connection)?;
    Ok(Connection::Sqlite(connection))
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
    let (columns, mut rows) =
        (statement.column_count(), statement.query(rusqlite::params_from_iter(parameters.iter().map(parameter)))?);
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

/// SQLite does not wait for other connections when it changes the journal mode, so we do.
fn use_write_ahead_log(connection: &rusqlite::Connection) -> Result<()> {
    let started = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(cause)
                if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && started.elapsed() < PATIENCE =>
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
