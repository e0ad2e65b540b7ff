//! The tables, and the way from each format version to the next.

use super::sql::{Connection, Intent};
use super::sqlite;
use crate::base::diagnostic::{Code, Error, Result};

/// Step N turns format version N into N + 1, starting from an empty file. A released step never changes.
/// They are in SQLite's words, which `postgresql::DIALECT` translates.
const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE log (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        kind     TEXT NOT NULL,     -- 'source', 'agreement' or 'event'
        subject  TEXT NOT NULL,     -- the source's name, or the agreement's id
        checksum INTEGER,           -- XXH3 of the effect
        effect   BLOB               -- for a source, an edit in postcard's encoding; for an event, JSON
    ) STRICT;
    CREATE INDEX log_by_kind ON log (kind, position);
    CREATE INDEX log_by_source ON log (subject) WHERE kind = 'source';

    CREATE TABLE agreements (
        id        TEXT PRIMARY KEY,
        position  INTEGER,          -- of its latest entry in the log; an offer has none
        serial    INTEGER,          -- of its first
        starts    INTEGER NOT NULL, -- seconds since the Unix epoch
        done      INTEGER NOT NULL, -- when it has been cleaned up after, or was closed
        expires   INTEGER,          -- for one that was never accepted
        due       INTEGER,          -- when the clock next does something to it that is to be announced
        owner     TEXT NOT NULL,
        project   TEXT,
        retry_key TEXT,
        body      TEXT NOT NULL     -- JSON
    ) STRICT;
    CREATE INDEX agreements_by_end ON agreements (done, owner, project) WHERE position IS NOT NULL;
    CREATE INDEX agreements_by_expiry ON agreements (expires) WHERE expires IS NOT NULL;
    CREATE INDEX agreements_by_due ON agreements (due) WHERE due IS NOT NULL;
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

    CREATE TABLE tokens (
        digest  TEXT PRIMARY KEY,   -- the secret's SHA-256
        name    TEXT NOT NULL,
        role    TEXT NOT NULL,
        created INTEGER NOT NULL,
        revoked INTEGER
    ) STRICT;

    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;
",
    "
    CREATE TABLE records (
        kind    TEXT NOT NULL,
        id      TEXT NOT NULL,
        is_open INTEGER NOT NULL,   -- 1 while there is something to do about it
        body    TEXT NOT NULL,      -- JSON
        PRIMARY KEY (kind, id)
    ) STRICT;
    CREATE INDEX open_records ON records (kind, id) WHERE is_open = 1;

    CREATE TABLE live (
        subject TEXT PRIMARY KEY,   -- a node, and who reports on it
        batch   INTEGER NOT NULL,   -- of the last write
        body    TEXT NOT NULL       -- JSON
    ) STRICT;
    CREATE INDEX live_by_batch ON live (batch);
",
    // Format 3 adds fields to runs, which an earlier release would not honour.
    "SELECT 1",
];

pub const FORMAT_VERSION: usize = MIGRATIONS.len();

pub fn bring_up_to_date(connection: &Connection) -> Result<()> {
    migrate(connection, MIGRATIONS)
}

/// Takes the steps that the database lacks, all or none.
fn migrate(connection: &Connection, steps: &[&str]) -> Result<()> {
    if version(connection, steps.len())? == steps.len() {
        return Ok(());
    }
    connection.begin(Intent::Write)?;
    let take = |(done, step): (usize, &&str)| match connection {
        Connection::Sqlite(connection) => sqlite::upgrade(connection, step, done + 1),
        Connection::Postgres(session) => session.upgrade(step, done + 1),
    };
    // Another process may have got there first.
    let taken =
        version(connection, steps.len()).and_then(|done| steps.iter().enumerate().skip(done).try_for_each(take));
    taken.and_then(|()| connection.commit()).inspect_err(|_| _ = connection.roll_back())
}

fn version(connection: &Connection, newest: usize) -> Result<usize> {
    let version = match connection {
        Connection::Sqlite(connection) => sqlite::version(connection)?,
        Connection::Postgres(session) => session.version()?,
    };
    if version > newest {
        let message = format!("its format version is {version}, and this gridmatch reads up to {newest}");
        return Err(Error::new(Code::Storage, message).with_help("upgrade gridmatch"));
    }
    Ok(version)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEPS: [&str; 2] = ["CREATE TABLE t (a); INSERT INTO t VALUES (7)", "ALTER TABLE t ADD b DEFAULT 8"];

    #[test]
    fn an_older_file_takes_only_the_steps_that_it_lacks() {
        let connection = sqlite::open(None).unwrap();
        migrate(&connection, &STEPS[..1]).unwrap();
        migrate(&connection, &STEPS).unwrap();
        assert_eq!(connection.number("SELECT 10 * a + b FROM t", &[]).unwrap(), Some(78));
        assert!(migrate(&connection, &STEPS[..1]).unwrap_err().message().contains("format version is 2"));
    }

    #[test]
    fn a_migration_that_fails_changes_nothing() {
        let connection = sqlite::open(None).unwrap();
        migrate(&connection, &STEPS[..1]).unwrap();
        migrate(&connection, &[STEPS[0], STEPS[1], "not SQL"]).unwrap_err();
        assert_eq!(version(&connection, 3).unwrap(), 1);
        assert!(connection.execute("SELECT b FROM t", &[]).is_err());
    }

    #[test]
    fn another_programs_database_is_left_alone() {
        let connection = sqlite::open(None).unwrap();
        connection.execute("CREATE TABLE theirs (a)", &[]).unwrap();
        assert_eq!(bring_up_to_date(&connection).unwrap_err().message(), "this is not a gridmatch database");
    }
}
