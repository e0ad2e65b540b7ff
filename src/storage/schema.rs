//! The tables, and the way from each format version to the next.

use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use crate::diagnostic::{Code, Error, Result};

/// "grdm", which marks a file as ours.
const APPLICATION_ID: i32 = 0x6772_646d;

/// Step N turns format version N into N + 1, starting from an empty file. A released step never changes.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE log (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        kind     TEXT NOT NULL,     -- 'source' or 'agreement'
        subject  TEXT NOT NULL,     -- the source's name, or the agreement's id
        checksum INTEGER,           -- XXH3 of the effect
        effect   BLOB               -- for a source, an edit in postcard's encoding
    ) STRICT;
    CREATE INDEX log_by_kind ON log (kind, position);
    CREATE INDEX log_by_source ON log (subject) WHERE kind = 'source';

    CREATE TABLE agreements (
        id        TEXT PRIMARY KEY,
        position  INTEGER,          -- of its latest entry in the log; an offer has none
        starts    INTEGER NOT NULL, -- seconds since the Unix epoch
        done      INTEGER NOT NULL, -- when it has been cleaned up after, or was closed
        expires   INTEGER,          -- for one that was never accepted
        owner     TEXT NOT NULL,
        project   TEXT,
        retry_key TEXT,
        body      TEXT NOT NULL     -- JSON
    ) STRICT;
    CREATE INDEX agreements_by_end ON agreements (done, owner, project) WHERE position IS NOT NULL;
    CREATE INDEX agreements_by_expiry ON agreements (expires) WHERE expires IS NOT NULL;
    CREATE UNIQUE INDEX agreements_by_retry_key ON agreements (owner, retry_key) WHERE retry_key IS NOT NULL;

    CREATE TABLE credits (
        position  INTEGER PRIMARY KEY,
        account   TEXT NOT NULL,
        at        INTEGER NOT NULL,
        amount    INTEGER NOT NULL, -- below zero for a charge
        balance   INTEGER NOT NULL, -- after it
        agreement TEXT,
        actor     TEXT NOT NULL
    ) STRICT;
    CREATE INDEX credits_by_account ON credits (account, position);

    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
"];

pub const FORMAT_VERSION: usize = MIGRATIONS.len();

pub fn bring_up_to_date(connection: &Connection) -> Result<()> {
    migrate(connection, MIGRATIONS)
}

/// Takes the steps that the file lacks, all or none.
fn migrate(connection: &Connection, steps: &[&str]) -> Result<()> {
    if version(connection, steps.len())? == steps.len() {
        return Ok(());
    }
    use_write_ahead_log(connection)?;
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    // Another process may have got there first.
    steps[version(connection, steps.len())?..].iter().try_for_each(|step| connection.execute_batch(step))?;
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    connection.pragma_update(None, "user_version", steps.len() as i64)?;
    Ok(transaction.commit()?)
}

fn version(connection: &Connection, newest: usize) -> Result<usize> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    match connection.query_row(query, [], |row| <(i32, u32, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, version, _) if version as usize <= newest => Ok(version as usize),
        (APPLICATION_ID, version, _) => {
            let message = format!("its format version is {version}, and this gridmatch reads up to {newest}");
            Err(Error::new(Code::Storage, message).with_help("upgrade gridmatch"))
        }
        _ => Err(Error::new(Code::Storage, "this is not a gridmatch database")),
    }
}

/// SQLite does not wait for other connections when it changes the journal mode, so we do.
fn use_write_ahead_log(connection: &Connection) -> Result<()> {
    let started = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(cause)
                if cause.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && started.elapsed() < super::PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(10));
            }
            outcome => return Ok(outcome?),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEPS: [&str; 2] = ["CREATE TABLE t (a); INSERT INTO t VALUES (7)", "ALTER TABLE t ADD b DEFAULT 8"];

    #[test]
    fn an_older_file_takes_only_the_steps_that_it_lacks() {
        let connection = Connection::open_in_memory().unwrap();
        migrate(&connection, &STEPS[..1]).unwrap();
        migrate(&connection, &STEPS).unwrap();
        assert_eq!(connection.query_row("SELECT a, b FROM t", [], |row| <(u8, u8)>::try_from(row)).unwrap(), (7, 8));
        assert!(migrate(&connection, &STEPS[..1]).unwrap_err().message().contains("format version is 2"));
    }

    #[test]
    fn a_migration_that_fails_changes_nothing() {
        let connection = Connection::open_in_memory().unwrap();
        migrate(&connection, &STEPS[..1]).unwrap();
        migrate(&connection, &[STEPS[0], STEPS[1], "not SQL"]).unwrap_err();
        assert_eq!(version(&connection, 3).unwrap(), 1);
        assert!(connection.prepare("SELECT b FROM t").is_err());
    }

    #[test]
    fn another_programs_database_is_left_alone() {
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch("CREATE TABLE theirs (a)").unwrap();
        assert_eq!(bring_up_to_date(&connection).unwrap_err().message(), "this is not a gridmatch database");
    }
}
