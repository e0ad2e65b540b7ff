//! One way to speak to either database. Statements are in the SQL that both have, with parameters written `?1`.

use std::ops::ControlFlow;

use super::{damaged, postgresql, sqlite};
use crate::base::diagnostic::{Code, Error, Result};

pub enum Connection {
    Sqlite(rusqlite::Connection),
    Postgres(Box<postgresql::Session>),
}

#[derive(Clone, Copy)]
pub enum Intent {
    Read,
    /// It waits for the write lock, and then sees all that was committed.
    Write,
}

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

pub type Visit<'a> = &'a mut dyn FnMut(&[Value<'_>]) -> Result<ControlFlow<()>>;

macro_rules! values {
    ($($value:expr),*) => { &[$($crate::storage::sql::Value::from($value)),*] };
}
pub(super) use values;

impl Connection {
    pub fn begin(&self, intent: Intent) -> Result<()> {
        match (self, intent) {
            (Self::Sqlite(_), Intent::Read) => self.execute("BEGIN", &[]),
            (Self::Sqlite(_), Intent::Write) => self.execute("BEGIN IMMEDIATE", &[]),
            (Self::Postgres(session), _) => session.begin(intent),
        }
    }

    pub fn commit(&self) -> Result<()> {
        match self {
            Self::Sqlite(_) => self.execute("COMMIT", &[]),
            Self::Postgres(session) => session.commit(),
        }
    }

    pub fn roll_back(&self) -> Result<()> {
        match self {
            // After some failures it has done so itself.
            Self::Sqlite(connection) if connection.is_autocommit() => Ok(()),
            Self::Sqlite(_) => self.execute("ROLLBACK", &[]),
            Self::Postgres(session) => session.script("ROLLBACK"),
        }
    }

    /// Hands over each row, until `visit` has had enough.
    pub fn each(&self, sql: &str, parameters: &[Value<'_>], visit: Visit<'_>) -> Result<()> {
        // PostgreSQL cannot hold it, and what one database holds must fit the other.
        if parameters.iter().any(|value| matches!(value, Value::Text(text) if text.contains('\0'))) {
            return Err(Error::new(Code::BadValue, "a name, an id or a key cannot hold the character NUL"));
        }
        match self {
            Self::Sqlite(connection) => sqlite::each(connection, sql, parameters, visit),
            Self::Postgres(session) => session.each(sql, parameters, visit),
        }
    }

    pub fn execute(&self, sql: &str, parameters: &[Value<'_>]) -> Result<()> {
        self.each(sql, parameters, &mut |_| Ok(ControlFlow::Continue(())))
    }

    pub fn all<T>(
        &self,
        sql: &str,
        parameters: &[Value<'_>],
        mut read: impl FnMut(&[Value<'_>]) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, parameters, &mut |row| read(row).map(|row| rows.push(row)).map(ControlFlow::Continue))?;
        Ok(rows)
    }

    /// From a statement that gives at most one row, of one number.
    pub fn number(&self, sql: &str, parameters: &[Value<'_>]) -> Result<Option<i64>> {
        Ok(self.all(sql, parameters, |row| row[0].optional().map(Value::integer).transpose())?.pop().flatten())
    }
}

impl<'a> Value<'a> {
    pub fn optional(self) -> Option<Self> {
        (!matches!(self, Self::Null)).then_some(self)
    }

    pub fn integer(self) -> Result<i64> {
        if let Self::Integer(number) = self { Ok(number) } else { Err(damaged("a number is not one")) }
    }

    pub fn text(self) -> Result<&'a str> {
        if let Self::Text(text) = self { Ok(text) } else { Err(damaged("a text is not one")) }
    }

    pub fn bytes(self) -> Result<&'a [u8]> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(damaged("an entry of the log is empty")) }
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes)
    }
}

impl<T: Into<Self>> From<Option<T>> for Value<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
