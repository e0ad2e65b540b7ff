//! Backup and restore, which copy a whole site from one database to another. A backup is the image of an SQLite file.

use std::collections::BTreeSet;
use std::ops::ControlFlow::Continue;

use super::bookings::decoded;
use super::connection::{Connection, Driver, Tables};
use super::database::{Database, Place};
use super::schema::{bring_up_to_date, open_image};
use super::sql::Intent;
use crate::base::diagnostic::Result;
use crate::base::values::Position;
use crate::knowledge::store::{Action, Edit};

impl Database {
    /// Returns one consistent state of the database as the bytes of an SQLite file. It blocks no writer.
    pub fn image(&self) -> Result<Vec<u8>> {
        let mut copy = rusqlite::Connection::open_in_memory().map(Driver::Sqlite).map(Connection::from)?;
        bring_up_to_date(&copy)?;
        copy.begin(Intent::Write)?;
        self.read(|tables| Tables(&copy).replace_with(tables))?;
        copy.commit()?;
        let Driver::Sqlite(connection) = &mut copy.driver else { unreachable!("it was made as one") };
        Ok(connection.serialize("main")?.to_vec())
    }

    /// Opens a backup as a database in memory, and migrates it to the present format version.
    pub fn from_image(image: &[u8]) -> Result<Self> {
        Ok(Self { writer: Some(open_image(image)?).into(), ..Self::in_place(Place::Memory) })
    }
}

impl Tables<'_> {
    /// Whether the database has nothing that a restore would replace.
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

    /// Replaces all that this database stores with the contents of `other`. The change is appended to the log, so that
    /// the processes which follow the log end up with the new contents. Tokens are merged, and one that was revoked on
    /// either side stays revoked.
    pub fn replace_with(self, other: Tables<'_>) -> Result<()> {
        let sources =
            self.0.all("SELECT subject FROM log WHERE kind = 'source'", &[], |row| Ok(row[0].text()?.to_owned()))?;
        BTreeSet::from_iter(sources)
            .into_iter()
            .try_for_each(|source| self.insert(&Edit { source, action: Action::Remove }).map(drop))?;
        other.edits_after(Position::default(), |edit| self.insert(&edit).map(drop))?;
        self.0.execute("DELETE FROM versions", &[])?;
        other.0.each("SELECT source, label, original FROM versions", &[], &mut |row| {
            self.0.execute("INSERT INTO versions VALUES ($1, $2, $3)", row).map(Continue)
        })?;

        let of_bookings = ["agreements", "holdings", "log WHERE kind = 'agreement'", "credits"];
        // What the stored replies tell of may be undone, so their requests can be made again.
        let others = ["records", "settings WHERE name NOT LIKE 'log:%'", "retries WHERE reply IS NOT NULL"];
        for rows in of_bookings.into_iter().chain(others) {
            self.0.execute(&format!("DELETE FROM {rows}"), &[])?;
        }
        self.outdate_ledgers()?;
        other.0.each("SELECT kind, id, is_open, body, created FROM records", &[], &mut |row| {
            self.0.execute("INSERT INTO records VALUES ($1, $2, $3, $4, $5)", row).map(Continue)
        })?;
        other.0.each("SELECT body FROM agreements ORDER BY serial", &[], &mut |row| {
            self.save(&decoded(row[0])?).map(Continue)
        })?;

        for (account, _) in other.balances()? {
            other.postings(&account)?.into_iter().try_for_each(|posting| self.post(&account, posting))?;
        }
        let settings = "SELECT name, value FROM settings WHERE name NOT LIKE 'log:%'";
        other.0.each(settings, &[], &mut |row| {
            self.0.execute("INSERT INTO settings VALUES ($1, $2)", row).map(Continue)
        })?;
        other.tokens()?.iter().try_for_each(|token| self.save_token(token))
    }
}
