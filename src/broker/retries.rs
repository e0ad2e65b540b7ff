//! Keeps track of the requests that come with retry keys.

use super::facade::Broker;
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Seconds};
use crate::storage::FirstTry;

/// How long a retry key is remembered.
const MEMORY: Seconds = Seconds::DAY;

impl Broker {
    /// Returns the first try under this id. If there is none, the present request becomes it.
    pub(crate) fn begin_try(&self, id: &str, request: &str) -> Result<Option<FirstTry>> {
        let now = Instant::from(self.clock.real());
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        tables.forget_tries_before(now - MEMORY)?;
        if let Some(first) = tables.first_try(id)? {
            return Ok(Some(first));
        }
        tables.begin_try(id, request, now)?;
        transaction.commit().map(|()| None)
    }

    pub(crate) fn end_try(&self, id: &str, reply: Option<&str>) -> Result<()> {
        let transaction = self.database.write()?;
        transaction.tables().end_try(id, reply)?;
        transaction.commit()
    }
}
