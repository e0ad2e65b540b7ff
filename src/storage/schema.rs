//! The tables, and the way from each format version to the next.

use std::io::Read;

use super::connection::{Connection, Driver};
use super::sql::Intent;
use super::{postgresql, sqlite};
use crate::base::diagnostic::{Code, Error, Result};

pub const FORMAT_VERSION: usize = sqlite::MIGRATIONS.len();

/// Migrates the database to the present format version.
pub fn bring_up_to_date(connection: &Connection) -> Result<()> {
    let steps: [&str; FORMAT_VERSION] = match connection.driver {
        Driver::Sqlite(_) => sqlite::MIGRATIONS,
        Driver::Postgres(_) => postgresql::MIGRATIONS,
    };
    migrate(connection, &steps)
}

/// Applies the migration steps that the database lacks, in one transaction.
fn migrate(connection: &Connection, steps: &[&str]) -> Result<()> {
    if version(connection, steps.len())? == steps.len() {
        return Ok(());
    }
    connection.begin(Intent::Write)?;
    let take = |(done, step): (usize, &&str)| match &connection.driver {
        Driver::Sqlite(connection) => sqlite::upgrade(connection, step, done + 1),
        Driver::Postgres(session) => session.upgrade(step, done + 1),
    };
    // The version is read again under the write lock, because another process may have migrated the database first.
    let taken =
        version(connection, steps.len()).and_then(|done| steps.iter().enumerate().skip(done).try_for_each(take));
    let outcome = taken.and_then(|()| connection.commit());
    if outcome.is_err() {
        _ = connection.roll_back();
    }
    outcome
}

fn version(connection: &Connection, newest: usize) -> Result<usize> {
    let version = match &connection.driver {
        Driver::Sqlite(connection) => sqlite::version(connection)?,
        Driver::Postgres(session) => session.version()?,
    };
    if version > newest {
        let message = format!("its format version is {version}, and this gridmatch reads up to {newest}");
        return Err(Error::new(Code::Storage, message).with_help("upgrade gridmatch"));
    }
    Ok(version)
}

/// The bytes of an SQLite header that say whether the file has a write-ahead log. An image in memory cannot have one,
/// so they are overwritten.
const JOURNAL_MODE: std::ops::Range<usize> = 18..20;

/// Opens the bytes of an SQLite file in memory, and brings them to the present format version.
pub fn open_image(image: &[u8]) -> Result<Connection> {
    let mut connection = rusqlite::Connection::open_in_memory()?;
    let parts = image.get(..JOURNAL_MODE.start).zip(image.get(JOURNAL_MODE.end..));
    let (head, rest) = parts.ok_or_else(|| Error::new(Code::Storage, "this is not a gridmatch database"))?;
    connection.deserialize_read_exact("main", head.chain(&[1, 1][..]).chain(rest), image.len(), false)?;
    if sqlite::version(&connection)? == 0 {
        return Err(Error::new(Code::Storage, "this database is empty"));
    }
    let connection = Connection::from(Driver::Sqlite(connection));
    bring_up_to_date(&connection)?;
    Ok(connection)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEPS: [&str; 2] = ["CREATE TABLE t (a); INSERT INTO t VALUES (7)", "ALTER TABLE t ADD b DEFAULT 8"];

    #[test]
    fn an_older_file_takes_only_the_steps_that_it_lacks() {
        let connection = Connection::from(Driver::Sqlite(sqlite::open(None).unwrap()));
        migrate(&connection, &STEPS[..1]).unwrap();
        migrate(&connection, &STEPS).unwrap();
        assert_eq!(connection.number("SELECT 10 * a + b FROM t", &[]).unwrap(), Some(78));
        assert!(migrate(&connection, &STEPS[..1]).unwrap_err().message().contains("format version is 2"));
    }

    #[test]
    fn a_migration_that_fails_changes_nothing() {
        let connection = Connection::from(Driver::Sqlite(sqlite::open(None).unwrap()));
        migrate(&connection, &STEPS[..1]).unwrap();
        migrate(&connection, &[STEPS[0], STEPS[1], "not SQL"]).unwrap_err();
        assert_eq!(version(&connection, 3).unwrap(), 1);
        assert!(connection.execute("SELECT b FROM t", &[]).is_err());
    }

    #[test]
    fn another_programs_database_is_left_alone() {
        let connection = Connection::from(Driver::Sqlite(sqlite::open(None).unwrap()));
        connection.execute("CREATE TABLE theirs (a)", &[]).unwrap();
        assert_eq!(bring_up_to_date(&connection).unwrap_err().message(), "this is not a gridmatch database");
    }
}
