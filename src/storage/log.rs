//! The log's entries about sources.
//!
//! An entry that states a whole source, or removes it, deletes the earlier entries about that source. The log therefore
//! stays near the size of the data, and a process that reads on from any position still reaches the current state.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::connection::Tables;
use super::sql::{damaged, values};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Position;
use crate::knowledge::store::Edit;

/// A source with more log entries than this has them folded into one, provided that its other entries together cost
/// more to read than its largest.
const MAX_ENTRIES: i64 = 256;
/// The fixed cost of reading an entry, expressed in bytes.
const ENTRY_OVERHEAD: i64 = 256;

/// What tells one entry about a source from any other, in this database or another.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LogEntry {
    pub position: i64,
    pub source: String,
    checksum: i64,
}

impl Tables<'_> {
    pub fn last_edit(self) -> Result<Position> {
        self.last("source")
    }

    pub(super) fn last(self, kind: &str) -> Result<Position> {
        Ok(Position(self.0.number("SELECT max(position) FROM log WHERE kind = $1", values![kind])?.unwrap_or(0)))
    }

    /// Lists the entries up to and including `position`, in order, without reading their edits.
    pub fn entries_until(self, position: Position) -> Result<Vec<LogEntry>> {
        let query =
            "SELECT position, subject, checksum FROM log WHERE kind = 'source' AND position <= $1 ORDER BY position";
        self.0.all(query, values![position.0], |row| {
            Ok(LogEntry { position: row[0].integer()?, source: row[1].text()?.to_owned(), checksum: row[2].integer()? })
        })
    }

    /// Passes each edit after `position` to `apply`, in order.
    pub fn edits_after(self, position: Position, mut apply: impl FnMut(Edit) -> Result<()>) -> Result<()> {
        let query =
            "SELECT subject, checksum, effect FROM log WHERE kind = 'source' AND position > $1 ORDER BY position";
        self.0.each(query, values![position.0], &mut |row| {
            let source = row[0].text()?.to_owned();
            let effect = row[2].bytes()?;
            if row[1].integer()? != xxh3_64(effect) as i64 {
                return Err(damaged(format!("the source `{source}` does not match its checksum")));
            }
            apply(Edit { source, action: postcard::from_bytes(effect).map_err(damaged)? }).map(ControlFlow::Continue)
        })
    }

    /// Appends the edits to the log, and returns the position of the last. `restate` gives a source's whole contents
    /// after all of `edits`, in case it is time to fold its entries into one.
    pub fn append(self, edits: &[Edit], restate: impl Fn(&str) -> Option<Edit>) -> Result<Position> {
        // Deciding whether to fold takes a pass over a source's entries, so it is done for about one edit in
        // `MAX_ENTRIES`, and only after all these edits are in.
        let mut due = std::collections::BTreeSet::new();
        for edit in edits {
            let position = self.insert(edit)?;
            if xxh3_64(&position.to_le_bytes()).is_multiple_of(MAX_ENTRIES as u64) {
                due.insert(&edit.source);
            }
        }
        for source in due {
            if self.is_worth_folding(source)?
                && let Some(edit) = restate(source)
            {
                self.insert(&edit)?;
            }
        }
        self.last_edit()
    }

    pub(super) fn insert(self, edit: &Edit) -> Result<i64> {
        if edit.action.is_whole() {
            self.0.execute("DELETE FROM log WHERE kind = 'source' AND subject = $1", values![&*edit.source])?;
        }
        let effect =
            postcard::to_stdvec(&edit.action).map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        self.enter("source", &edit.source, &effect)
    }

    /// Adds an entry of any kind, and returns its position.
    pub(super) fn enter(self, kind: &str, subject: &str, effect: &[u8]) -> Result<i64> {
        let insert = "INSERT INTO log (kind, subject, checksum, effect) VALUES ($1, $2, $3, $4) RETURNING position";
        self.0
            .number(insert, values![kind, subject, xxh3_64(effect) as i64, effect])?
            .ok_or_else(|| damaged("the log took no entry"))
    }

    fn is_worth_folding(self, source: &str) -> Result<bool> {
        let query = "SELECT CAST(length(effect) AS BIGINT) FROM log WHERE kind = 'source' AND subject = $1";
        let sizes = self.0.all(query, values![source], |row| row[0].integer())?;
        let count = sizes.len() as i64;
        let largest = sizes.iter().max().unwrap_or(&0);
        Ok(count > MAX_ENTRIES && sizes.iter().sum::<i64>() + count * ENTRY_OVERHEAD > 2 * largest)
    }
}
