//! Backing the database up, and restoring it.

use super::facade::Broker;
use crate::access::keeping_people;
use crate::api::{Notice, RestoreRequest, Role, Status, Topic};
use crate::base::diagnostic::{Code, Error, Result};
use crate::storage::Database;

impl Broker {
    /// Whether the database exists, and has a source, a booking, a setting or a token.
    pub(crate) fn has_stored_anything(&self) -> Result<bool> {
        self.database.read(|tables| Ok(!tables.is_empty()? || tables.has_tokens()?))
    }

    /// Returns all that is stored, as the bytes of an SQLite file. Others can go on writing meanwhile.
    pub fn backup(&self) -> Result<Vec<u8>> {
        self.caller.require(Role::Admin, "make a backup")?;
        // An empty database is refused, so that a mistyped database name cannot put an empty backup in place of a good
        // one.
        if !self.has_stored_anything()? {
            let name = self.database.name().unwrap_or_else(|| "memory".to_owned());
            return Err(Error::new(
                Code::NotFound,
                format!("nothing is stored in {name}, so there is nothing to back up"),
            ));
        }
        // A backup has no events, so their notices have to be in the outbox. A full disk must not prevent the backup.
        if let Err(error) = self.notices.catch_up(&self.caller) {
            tracing::warn!("the backup may lack the latest notices: {error}");
        }
        self.database.image()
    }

    /// Replaces all that is stored with a backup, in one transaction. Other processes that use the database then see
    /// the restored state too.
    pub fn restore(&self, backup: &[u8], request: &RestoreRequest) -> Result<Status> {
        self.caller.require(Role::Admin, "restore a backup")?;
        if !self.database.is_shared() {
            return Err(Error::new(
                Code::Unsupported,
                "a backup is restored into a database, and this broker has none",
            ));
        }
        // Copying the backup reads and checks all of it, before the write lock is taken.
        let checked =
            Database::from_image(backup).and_then(|it| it.image()).and_then(|image| Database::from_image(&image));
        let source = checked
            .map_err(|error| Error::new(Code::BadValue, format!("the backup cannot be used: {}", error.message())))?;
        let transaction = self.database.write()?;
        if !request.replace && !transaction.tables().is_empty()? {
            return Err(Error::new(Code::Conflict, "the database is not empty")
                .with_command_help("to replace all that it holds, add `--replace`"));
        }
        keeping_people(transaction.tables(), || source.read(|tables| transaction.tables().replace_with(tables)))?;
        transaction.tables().announce(&Notice {
            by: Some(self.caller.name().to_owned()),
            ..Notice::new(Topic::Restore, self.clock.now().timestamp())
        })?;
        transaction.commit()?;
        self.status()
    }
}
