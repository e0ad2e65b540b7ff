//! Single values, each stored as JSON under its name.

use rusqlite::OptionalExtension;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Tables, damaged};
use crate::diagnostic::{Code, Error, Result};

impl Tables<'_> {
    pub fn setting<T: DeserializeOwned>(self, name: &str) -> Result<Option<T>> {
        let mut query = self.0.prepare_cached("SELECT value FROM settings WHERE name = ?")?;
        let value: Option<String> = query.query_row([name], |row| row.get(0)).optional()?;
        value.map(|value| serde_json::from_str(&value).map_err(damaged)).transpose()
    }

    pub fn set(self, name: &str, value: &impl Serialize) -> Result<()> {
        let value = serde_json::to_string(value).map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
        self.0.prepare_cached("INSERT OR REPLACE INTO settings VALUES (?, ?)")?.execute([name, &value])?;
        Ok(())
    }
}
