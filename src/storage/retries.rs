//! The requests that were made under retry keys, with their replies. They are in no backup.

use super::connection::Tables;
use super::sql::values;
use crate::base::diagnostic::Result;
use crate::base::values::Instant;

/// The first try of a request.
pub struct FirstTry {
    /// A digest of the request, which tells a retry from a reuse of the key.
    pub request: String,
    /// There is no reply while the request is under way, or if its process died.
    pub reply: Option<String>,
}

impl Tables<'_> {
    pub fn first_try(self, id: &str) -> Result<Option<FirstTry>> {
        let rows = self.0.all("SELECT request, reply FROM retries WHERE id = $1", values![id], |row| {
            let reply = row[1].optional().map(|value| value.text().map(str::to_owned)).transpose()?;
            Ok(FirstTry { request: row[0].text()?.to_owned(), reply })
        })?;
        Ok(rows.into_iter().next())
    }

    pub fn begin_try(self, id: &str, request: &str, now: Instant) -> Result<()> {
        self.0.execute("INSERT INTO retries VALUES ($1, $2, $3, NULL)", values![id, request, now.0])
    }

    /// Stores a try's reply. With none, the try is forgotten, so that its key can be used again.
    pub fn end_try(self, id: &str, reply: Option<&str>) -> Result<()> {
        match reply {
            Some(reply) => self.0.execute("UPDATE retries SET reply = $2 WHERE id = $1", values![id, reply]),
            None => self.0.execute("DELETE FROM retries WHERE id = $1", values![id]),
        }
    }

    pub fn forget_tries_before(self, time: Instant) -> Result<()> {
        self.0.execute("DELETE FROM retries WHERE created < $1", values![time.0])
    }
}
