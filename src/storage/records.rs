//! Documents of which only the latest state matters, such as runs. Each is stored as JSON under its kind and its id.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sql::{Value, values};
use super::{Tables, damaged, to_json};
use crate::base::diagnostic::Result;

/// Its JSON is a stored format, so a new field needs a default.
pub trait Record: Serialize + DeserializeOwned {
    const KIND: &'static str;

    fn id(&self) -> String;

    /// Whether there is still something to do about it.
    fn is_open(&self) -> bool {
        true
    }
}

fn decoded<T: Record>(row: &[Value<'_>]) -> Result<T> {
    serde_json::from_str(row[0].text()?).map_err(damaged)
}

impl Tables<'_> {
    pub fn record<T: Record>(self, id: &str) -> Result<Option<T>> {
        Ok(self.0.all("SELECT body FROM records WHERE kind = ?1 AND id = ?2", values![T::KIND, id], decoded)?.pop())
    }

    /// Those whose ids start with `prefix`, in order of id.
    pub fn records<T: Record>(self, prefix: &str) -> Result<Vec<T>> {
        let query = "SELECT body FROM records WHERE kind = ?1 AND id >= ?2 AND id < ?3 ORDER BY id";
        self.0.all(query, values![T::KIND, prefix, &*format!("{prefix}{}", char::MAX)], decoded)
    }

    /// In order of id.
    pub fn open_records<T: Record>(self) -> Result<Vec<T>> {
        self.0.all("SELECT body FROM records WHERE kind = ?1 AND is_open = 1 ORDER BY id", values![T::KIND], decoded)
    }

    pub fn count_open<T: Record>(self) -> Result<usize> {
        let query = "SELECT count(*) FROM records WHERE kind = ?1 AND is_open = 1";
        Ok(self.0.number(query, values![T::KIND])?.unwrap_or(0) as usize)
    }

    pub fn put<T: Record>(self, record: &T) -> Result<()> {
        let upsert =
            "INSERT INTO records VALUES (?1, ?2, ?3, ?4) ON CONFLICT (kind, id) DO UPDATE SET is_open = ?3, body = ?4";
        self.0.execute(upsert, values![T::KIND, &*record.id(), i64::from(record.is_open()), &*to_json(record)?])
    }

    pub fn delete<T: Record>(self, id: &str) -> Result<()> {
        self.0.execute("DELETE FROM records WHERE kind = ?1 AND id = ?2", values![T::KIND, id])
    }
}
