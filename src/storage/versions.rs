//! The versions of sources, with the texts that they were loaded from. They change only together with the log.

use super::connection::Tables;
use super::sql::values;
use crate::base::diagnostic::Result;
use crate::base::values::Position;
use crate::knowledge::store::{Original, SourceVersion};

impl Tables<'_> {
    /// The gzipped text of a source, if one is kept.
    pub fn original(self, source: &str) -> Result<Option<Vec<u8>>> {
        let query = "SELECT original FROM versions WHERE source = $1 AND original IS NOT NULL";
        Ok(self.0.all(query, values![source], |row| Ok(row[0].bytes()?.to_vec()))?.pop())
    }

    /// Replaces a source's version and its gzipped text.
    pub fn set_version(self, source: &str, label: &str, original: Option<&[u8]>) -> Result<()> {
        let upsert = "INSERT INTO versions VALUES ($1, $2, $3)
            ON CONFLICT (source) DO UPDATE SET label = excluded.label, original = excluded.original";
        self.0.execute(upsert, values![source, label, original])
    }

    pub fn drop_version(self, source: &str) -> Result<()> {
        self.0.execute("DELETE FROM versions WHERE source = $1", values![source])
    }

    /// Each source that was edited after `position`, with its version unless it was removed. No text is read.
    pub fn versions_after(self, position: Position) -> Result<Vec<(String, Option<SourceVersion>)>> {
        let query = "SELECT log.subject, versions.label, CAST(length(versions.original) AS BIGINT)
            FROM log LEFT JOIN versions ON versions.source = log.subject
            WHERE log.kind = 'source' AND log.position > $1";
        self.0.all(query, values![position.0], |row| {
            let label = row[1].optional().map(|label| label.text()).transpose()?;
            let original = if row[2].optional().is_some() { Original::Stored } else { Original::None };
            Ok((row[0].text()?.to_owned(), label.map(|label| SourceVersion { label: label.to_owned(), original })))
        })
    }
}
