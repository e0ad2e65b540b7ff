//! Single values, each stored as JSON under its name. A name that starts with `log:` marks bookkeeping of this
//! database, such as a log position, which a backup leaves out.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::Tables;
use super::sql::{damaged, to_json, values};
use crate::base::diagnostic::Result;

impl Tables<'_> {
    pub fn setting<T: DeserializeOwned>(self, name: &str) -> Result<Option<T>> {
        let query = "SELECT value FROM settings WHERE name = $1";
        Ok(self.0.all(query, values![name], |row| serde_json::from_str(row[0].text()?).map_err(damaged))?.pop())
    }

    pub fn unset(self, name: &str) -> Result<()> {
        self.0.execute("DELETE FROM settings WHERE name = $1", values![name])
    }

    pub fn set(self, name: &str, value: &impl Serialize) -> Result<()> {
        let upsert = "INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value";
        self.0.execute(upsert, values![name, &*to_json(value)?])
    }
}
