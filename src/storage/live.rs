//! The live values that processes share. A row is overwritten, so the table does not grow, and a backup leaves it out.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::Tables;
use super::sql::{damaged, to_json, values};
use crate::base::diagnostic::Result;

/// The setting that holds the number of the last batch of live values that was written.
const BATCH: &str = "log:live";

impl Tables<'_> {
    /// Writes live values as one numbered batch. Each row replaces the earlier one for its subject.
    pub fn share(self, rows: impl IntoIterator<Item = (String, impl Serialize)>) -> Result<()> {
        let batch = self.setting::<i64>(BATCH)?.unwrap_or(0) + 1;
        let upsert = "INSERT INTO live VALUES ($1, $2, $3) ON CONFLICT (subject) DO UPDATE SET batch = $2, body = $3";
        for (subject, row) in rows {
            self.0.execute(upsert, values![&*subject, batch, &*to_json(&row)?])?;
        }
        self.set(BATCH, &batch)
    }

    /// Returns the rows that were written after `batch`, oldest first, each with the number of its batch.
    pub fn shared_after<T: DeserializeOwned>(self, batch: i64) -> Result<Vec<(i64, T)>> {
        self.0.all("SELECT batch, body FROM live WHERE batch > $1 ORDER BY batch", values![batch], |row| {
            Ok((row[0].integer()?, serde_json::from_str(row[1].text()?).map_err(damaged)?))
        })
    }

    pub fn unshare(self, subject: &str) -> Result<()> {
        self.0.execute("DELETE FROM live WHERE subject = $1", values![subject])
    }
}
