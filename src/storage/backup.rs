//! A whole site, copied from one database to another. A backup is the image of an SQLite file.

use std::collections::BTreeSet;
use std::io::Read;
use std::ops::ControlFlow::Continue;

use super::agreements::decoded;
use super::sql::{Connection, Intent};
use super::{Database, Place, Position, Tables, schema, sqlite};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::store::{Action, Edit};

/// Where an SQLite file says that it has a write-ahead log, which an image in memory cannot have.
const JOURNAL_MODE: std::ops::Range<usize> = 18..20;

impl Database {
    /// One consistent state. It holds up no writer.
    pub fn image(&self) -> Result<Vec<u8>> {
        let mut copy = rusqlite::Connection::open_in_memory().map(Connection::Sqlite)?;
        schema::bring_up_to_date(&copy)?;
        copy.begin(Intent::Write)?;
        self.read(|tables| Tables(&copy).replace_with(tables))?;
        copy.commit()?;
        let Connection::Sqlite(connection) = &mut copy else { unreachable!("it was made as one") };
        Ok(connection.serialize("main")?.to_vec())
    }

    /// A database in memory, at the present format version.
    pub fn from_image(image: &[u8]) -> Result<Self> {
        Ok(Self { writer: Some(open_image(image)?).into(), ..Self::in_place(Place::Memory) })
    }
}

/// Opens the bytes of an SQLite file in memory, and brings them to the present format version.
pub(super) fn open_image(image: &[u8]) -> Result<Connection> {
    let mut connection = rusqlite::Connection::open_in_memory()?;
    let parts = image.get(..JOURNAL_MODE.start).zip(image.get(JOURNAL_MODE.end..));
    let (head, rest) = parts.ok_or_else(|| Error::new(Code::Storage, "this is not a gridmatch database"))?;
    connection.deserialize_read_exact("main", head.chain(&[1, 1][..]).chain(rest), image.len(), false)?;
    if sqlite::version(&connection)? == 0 {
        return Err(Error::new(Code::Storage, "this database is empty"));
    }
    let connection = Connection::Sqlite(connection);
    schema::bring_up_to_date(&connection)?;
    Ok(connection)
}

impl Tables<'_> {
    /// Whether it has nothing that a restore would replace.
    pub fn is_empty(self) -> Result<bool> {
        let query = "SELECT position FROM log WHERE kind <> 'event' UNION ALL SELECT position FROM credits LIMIT 1";
        Ok(self.0.number(query, &[])?.is_none()
            && self
                .0
                .all(
                    "SELECT name FROM settings WHERE name NOT LIKE 'log:%' UNION ALL SELECT id FROM records LIMIT 1",
                    &[],
                    |_| Ok(()),
                )?
                .is_empty())
    }

    /// The log only moves on, so that processes which follow it end up with the new site. Tokens are added to those
    /// that are there, and one that was revoked on either side stays so.
    pub fn replace_with(self, other: Tables<'_>) -> Result<()> {
        let sources =
            self.0.all("SELECT subject FROM log WHERE kind = 'source'", &[], |row| Ok(row[0].text()?.to_owned()))?;
        BTreeSet::from_iter(sources)
            .into_iter()
            .try_for_each(|source| self.insert(&Edit { source, action: Action::Remove }).map(drop))?;
        other.edits_after(Position::default(), |edit| self.insert(&edit).map(drop))?;

        for rows in
            ["agreements", "log WHERE kind = 'agreement'", "credits", "records", "settings WHERE name NOT LIKE 'log:%'"]
        {
            self.0.execute(&format!("DELETE FROM {rows}"), &[])?;
        }
        self.outdate_ledgers()?;
        other.0.each("SELECT kind, id, is_open, body FROM records", &[], &mut |row| {
            self.0.execute("INSERT INTO records VALUES (?1, ?2, ?3, ?4)", row).map(Continue)
        })?;
        other.0.each("SELECT body FROM agreements ORDER BY serial", &[], &mut |row| {
            self.save(&decoded(row[0])?).map(Continue)
        })?;

        for (account, _) in other.balances()? {
            other.postings(&account)?.into_iter().try_for_each(|posting| self.post(&account, posting))?;
        }
        let settings = "SELECT name, value FROM settings WHERE name NOT LIKE 'log:%'";
        other.0.each(settings, &[], &mut |row| {
            self.0.execute("INSERT INTO settings VALUES (?1, ?2)", row).map(Continue)
        })?;
        other.tokens()?.iter().try_for_each(|token| self.save_token(token))
    }
}
