//! The only durable state, in SQLite or PostgreSQL: an ordered log of effects, the bookings, the accounts, the tokens
//! and other records.
//!
//! A writer takes the database's write lock, checks that what it read still holds, commits, and only then answers.
//! That is all the coordination that processes on one database need.

mod address;
mod backup;
mod bookings;
mod connection;
mod credits;
mod database;
mod events;
mod file;
mod image_file;
mod libpq;
mod listener;
mod live;
mod log;
mod postgresql;
mod records;
mod retries;
mod schema;
mod settings;
mod sql;
mod sqlite;
mod tls;
mod tokens;
mod versions;

pub use bookings::Scope;
pub use connection::{ReadSet, Tables};
pub use credits::Posting;
pub use database::{Database, Transaction};
pub use file::has_journal;
pub use listener::Listener;
pub use log::LogEntry;
pub use records::{Record, RecordRow};
pub use retries::FirstTry;
pub use schema::FORMAT_VERSION;
pub use tokens::TokenRow;
