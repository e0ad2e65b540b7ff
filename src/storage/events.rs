//! Events: the log entries that tell subscribers what has happened. No state is rebuilt from them, so old ones are
//! dropped.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::Tables;
use super::sql::{damaged, to_json, values};
use crate::base::diagnostic::Result;

/// The setting that holds the position up to which events have been dropped.
const FORGOTTEN: &str = "log:forgotten";
/// Events are kept for this many log positions. One change takes about two.
const KEPT: i64 = 200_000;
/// About once in this many events, adding an event also deletes the old ones.
const SWEEP: u64 = 256;

impl Tables<'_> {
    pub fn announce(self, event: &impl Serialize) -> Result<()> {
        let position = self.enter("event", "", to_json(event)?.as_bytes())?;
        if position > KEPT && xxhash_rust::xxh3::xxh3_64(&position.to_le_bytes()).is_multiple_of(SWEEP) {
            self.0.execute("DELETE FROM log WHERE kind = 'event' AND position <= $1", values![position - KEPT])?;
            self.set(FORGOTTEN, &(position - KEPT))?;
        }
        Ok(())
    }

    pub fn last_event(self) -> Result<i64> {
        Ok(self.last("event")?.0)
    }

    /// Whether any events after `position` may have been dropped.
    pub fn has_forgotten_events_after(self, position: i64) -> Result<bool> {
        Ok(self.setting(FORGOTTEN)?.is_some_and(|forgotten: i64| forgotten > position))
    }

    /// Returns up to `limit` events after `position`, oldest first, each with its position.
    pub fn events_after<T: DeserializeOwned>(self, position: i64, limit: i64) -> Result<Vec<(i64, T)>> {
        let query =
            "SELECT position, effect FROM log WHERE kind = 'event' AND position > $1 ORDER BY position LIMIT $2";
        self.0.all(query, values![position, limit], |row| {
            Ok((row[0].integer()?, serde_json::from_slice(row[1].bytes()?).map_err(damaged)?))
        })
    }
}
