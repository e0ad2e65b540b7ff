//! Documents of which only the latest state matters, such as runs. Each is stored as JSON under its kind and its id.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::Tables;
use super::database::Database;
use super::sql::{Value, damaged, to_json, values};
use crate::base::diagnostic::Result;
use crate::base::values::Instant;

/// A document that is stored under its kind and its id. Its JSON is a stored format, so a new field needs a default.
pub trait Record: Serialize + DeserializeOwned {
    const KIND: &'static str;

    fn id(&self) -> String;

    /// Whether there is still work to do for this record. Open records can be listed without reading the others.
    fn is_open(&self) -> bool {
        true
    }

    /// The time by which records of this kind are listed.
    fn created(&self) -> Instant {
        Instant(0)
    }
}

/// A record of any kind, as its row holds it.
pub struct RecordRow {
    pub kind: &'static str,
    pub id: String,
    is_open: bool,
    created: Instant,
    body: String,
}

impl RecordRow {
    pub fn of<T: Record>(record: &T) -> Result<Self> {
        Ok(Self {
            kind: T::KIND,
            id: record.id(),
            is_open: record.is_open(),
            created: record.created(),
            body: to_json(record)?,
        })
    }

    pub fn decoded<T: Record>(&self) -> Result<T> {
        serde_json::from_str(&self.body).map_err(damaged)
    }
}

fn decoded<T: Record>(row: &[Value<'_>]) -> Result<T> {
    serde_json::from_str(row[0].text()?).map_err(damaged)
}

impl Tables<'_> {
    pub fn record<T: Record>(self, id: &str) -> Result<Option<T>> {
        Ok(self.0.all("SELECT body FROM records WHERE kind = $1 AND id = $2", values![T::KIND, id], decoded)?.pop())
    }

    /// Returns the records of a kind whose ids start with `prefix`, in order of id.
    pub fn records<T: Record>(self, prefix: &str) -> Result<Vec<T>> {
        let query = "SELECT body FROM records WHERE kind = $1 AND id >= $2 AND id < $3 ORDER BY id";
        self.0.all(query, values![T::KIND, prefix, &*format!("{prefix}{}", char::MAX)], decoded)
    }

    /// Returns the open records of a kind, in order of id.
    pub fn open_records<T: Record>(self) -> Result<Vec<T>> {
        self.0.all("SELECT body FROM records WHERE kind = $1 AND is_open = 1 ORDER BY id", values![T::KIND], decoded)
    }

    /// Returns the records of a kind that have the id of a booking which is not done at `since`.
    pub fn records_of_bookings<T: Record>(self, since: Instant) -> Result<Vec<T>> {
        let query = "SELECT body FROM records WHERE kind = $1 AND EXISTS
             (SELECT 1 FROM agreements WHERE agreements.id = records.id AND position IS NOT NULL AND done > $2)";
        self.0.all(query, values![T::KIND, since.0], decoded)
    }

    pub fn count_open<T: Record>(self) -> Result<usize> {
        let query = "SELECT count(*) FROM records WHERE kind = $1 AND is_open = 1";
        Ok(self.0.number(query, values![T::KIND])?.unwrap_or(0) as usize)
    }

    /// Passes each record of a kind to `visit`, the newest first, until `visit` breaks.
    pub fn each_record<T: Record>(self, mut visit: impl FnMut(T) -> Result<std::ops::ControlFlow<()>>) -> Result<()> {
        let query = "SELECT body FROM records WHERE kind = $1 ORDER BY created DESC, id DESC";
        self.0.each(query, values![T::KIND], &mut |row| visit(decoded(row)?))
    }

    pub fn put<T: Record>(self, record: &T) -> Result<()> {
        self.put_row(&RecordRow::of(record)?)
    }

    pub fn put_row(self, RecordRow { kind, id, is_open, created, body }: &RecordRow) -> Result<()> {
        let upsert = "INSERT INTO records VALUES ($1, $2, $3, $4, $5) ON CONFLICT (kind, id) DO UPDATE SET is_open = $3, body = $4";
        self.0.execute(upsert, values![*kind, &**id, i64::from(*is_open), &**body, created.0])
    }

    pub fn delete<T: Record>(self, id: &str) -> Result<()> {
        self.delete_row(T::KIND, id)
    }

    pub fn delete_row(self, kind: &str, id: &str) -> Result<()> {
        self.0.execute("DELETE FROM records WHERE kind = $1 AND id = $2", values![kind, id])
    }
}

/// How many records are deleted in one transaction, so that a backlog holds up no booking for long.
const DELETIONS_AT_ONCE: usize = 200;

impl Database {
    /// Deletes the closed records that were created before `bar` and have expired. `delete_parts` deletes what belongs
    /// to each, in the same transaction.
    pub fn delete_closed<T: Record>(
        &self,
        bar: Instant,
        has_expired: impl Fn(&T) -> bool,
        delete_parts: impl Fn(Tables<'_>, &T) -> Result<()>,
    ) -> Result<()> {
        let mut ids = Vec::new();
        self.read(|tables| {
            let query = "SELECT body FROM records WHERE kind = $1 AND created < $2";
            tables.0.each(query, values![T::KIND, bar.0], &mut |row| {
                let record: T = decoded(row)?;
                if !record.is_open() && has_expired(&record) {
                    ids.push(record.id());
                }
                Ok(std::ops::ControlFlow::Continue(()))
            })
        })?;
        for some in ids.chunks(DELETIONS_AT_ONCE) {
            let transaction = self.write()?;
            let tables = transaction.tables();
            for id in some {
                if let Some(record) = tables.record::<T>(id)?.filter(|it| !it.is_open() && has_expired(it)) {
                    delete_parts(tables, &record)?;
                    tables.delete::<T>(id)?;
                }
            }
            transaction.commit()?;
        }
        Ok(())
    }
}
