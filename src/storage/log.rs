//! The log's entries about sources.
//!
//! An entry that states a whole source, or removes it, deletes the earlier ones about it. The log
//! therefore stays near the size of the data, and reading on from any position still ends right.

use rusqlite::params;
use xxhash_rust::xxh3::xxh3_64;

use super::{Tables, damaged};
use crate::diagnostic::{Code, Error, Result};
use crate::store::{Action, Edit};

/// Entries about one source beyond which they are folded into one, if they outweigh the first.
const MAX_ENTRIES: i64 = 256;
/// What reading an entry costs besides its bytes.
const ENTRY_OVERHEAD: i64 = 256;

/// A place in the log; later is greater, and 0 is before the first entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Position(pub(super) i64);

impl Tables<'_> {
    pub fn last_edit(self) -> Result<Position> {
        self.last("source")
    }

    pub(super) fn last(self, kind: &str) -> Result<Position> {
        let mut query = self.0.prepare_cached("SELECT coalesce(max(position), 0) FROM log WHERE kind = ?")?;
        Ok(Position(query.query_row([kind], |row| row.get(0))?))
    }

    /// Hands over each edit after `position`, in order.
    pub fn edits_after(self, position: Position, mut apply: impl FnMut(Edit) -> Result<()>) -> Result<()> {
        let query =
            "SELECT subject, checksum, effect FROM log WHERE kind = 'source' AND position > ? ORDER BY position";
        let mut query = self.0.prepare_cached(query)?;
        let mut rows = query.query([position.0])?;
        while let Some(row) = rows.next()? {
            let (source, effect): (String, _) = (row.get(0)?, row.get_ref(2)?.as_blob().map_err(damaged)?);
            if row.get::<_, i64>(1)? != xxh3_64(effect) as i64 {
                return Err(damaged(format!("the source `{source}` does not match its checksum")));
            }
            apply(Edit { source, action: postcard::from_bytes(effect).map_err(damaged)? })?;
        }
        Ok(())
    }

    /// `restate` gives a source's contents after all of `edits`, in case it is time to fold its entries.
    pub fn append(self, edits: &[Edit], restate: impl Fn(&str) -> Option<Edit>) -> Result<Position> {
        let mut to_fold = std::collections::BTreeSet::new();
        for edit in edits {
            // Looking takes a pass over the source's entries, so it is done only now and then.
            if xxh3_64(&self.insert(edit)?.to_le_bytes()).is_multiple_of(MAX_ENTRIES as u64)
                && self.is_worth_folding(&edit.source)?
            {
                to_fold.insert(&edit.source);
            }
        }
        to_fold.into_iter().filter_map(|source| restate(source)).try_for_each(|edit| self.insert(&edit).map(drop))?;
        self.last_edit()
    }

    fn insert(self, edit: &Edit) -> Result<i64> {
        if matches!(edit.action, Action::Replace(..) | Action::Remove) {
            self.0.prepare_cached("DELETE FROM log WHERE kind = 'source' AND subject = ?")?.execute([&edit.source])?;
        }
        let effect =
            postcard::to_stdvec(&edit.action).map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        let mut insert =
            self.0.prepare_cached("INSERT INTO log (kind, subject, checksum, effect) VALUES ('source', ?, ?, ?)")?;
        Ok(insert.insert(params![edit.source, xxh3_64(&effect) as i64, effect])?)
    }

    fn is_worth_folding(self, source: &str) -> Result<bool> {
        let query =
            "SELECT count(*), sum(length(effect)), max(length(effect)) FROM log WHERE kind = 'source' AND subject = ?";
        let (count, bytes, largest) =
            self.0.prepare_cached(query)?.query_row([source], |row| <(i64, i64, i64)>::try_from(row))?;
        Ok(count > MAX_ENTRIES && bytes + count * ENTRY_OVERHEAD > 2 * largest)
    }
}
