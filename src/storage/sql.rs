//! The values in SQL statements and their rows. Statements are in the SQL that both databases have, with parameters
//! written `$1`.

use std::ops::ControlFlow;
use std::time::Duration;

use crate::base::diagnostic::{Code, Error, Result};

/// What a transaction is started for.
#[derive(Clone, Copy)]
pub enum Intent {
    Read,
    /// The transaction waits for the write lock, and then sees all that was committed.
    Write,
}

/// A [`Value`] that outlives its statement.
pub enum OwnedValue {
    Null,
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
}

impl OwnedValue {
    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Integer(number) => Value::Integer(*number),
            Self::Text(text) => Value::Text(text),
            Self::Bytes(bytes) => Value::Bytes(bytes),
        }
    }
}

impl From<Value<'_>> for OwnedValue {
    fn from(value: Value<'_>) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Integer(number) => Self::Integer(number),
            Value::Text(text) => Self::Text(text.to_owned()),
            Value::Bytes(bytes) => Self::Bytes(bytes.to_owned()),
        }
    }
}

#[derive(Clone, Copy, Debug, Hash)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

/// A callback that receives each row of a result, and breaks when it has had enough.
pub type Visit<'a> = &'a mut dyn FnMut(&[Value<'_>]) -> Result<ControlFlow<()>>;

macro_rules! values {
    ($($value:expr),*) => { &[$($crate::storage::sql::Value::from($value)),*] };
}
pub(super) use values;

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

/// How long a writer waits for another to finish.
pub const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Storage, format!("the database is damaged: {cause}")).with_help("restore it from a backup")
}

pub fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| Error::new(Code::Internal, cause.to_string()))
}
