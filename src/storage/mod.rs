//! The only durable state, in SQLite or PostgreSQL: an ordered log of effects, the agreements, the accounts, the tokens and other records.
//!
//! A writer takes the database's write lock, catches up with the log, checks, commits, and only
//! then answers. That is all the coordination that processes on one database need.

mod address;
mod agreements;
mod backup;
mod credits;
mod events;
mod file;
mod libpq;
mod listener;
mod live;
mod log;
mod postgresql;
mod records;
mod schema;
mod settings;
mod sql;
mod sqlite;
mod tls;
mod tokens;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

pub use agreements::Scope;
pub use credits::Posting;
pub use file::has_journal;
pub use listener::Listener;
pub use log::Position;
pub use records::Record;
pub use schema::FORMAT_VERSION;
pub use tokens::TokenRow;

use self::address::Address;
use self::sql::{Connection, Intent};
use crate::base::diagnostic::{Code, Error, Result};

/// How long a writer waits for another to finish.
const PATIENCE: Duration = Duration::from_secs(120);
const READERS: usize = 4;

enum Place {
    Memory,
    File(PathBuf),
    Server(Box<Address>),
}

type Slot = Mutex<Option<Connection>>;

/// Opened when first needed. A file is created on the first write.
pub struct Database {
    place: Place,
    writer: Slot,
    /// Connections of their own, so that reads never wait for a commit.
    readers: [Slot; READERS],
    /// A copy in memory of a file that SQLite cannot open in place, because its folder is read-only or its disk full.
    copy: Mutex<Option<(file::Fingerprint, Connection)>>,
    is_closed: AtomicBool,
}

/// The tables, within one transaction.
#[derive(Clone, Copy)]
pub struct Tables<'a>(&'a Connection);

/// Dropping it undoes what was not committed.
pub struct Transaction<'a> {
    slot: MutexGuard<'a, Option<Connection>>,
    is_open: bool,
}

impl Database {
    pub fn in_memory() -> Self {
        Self::in_place(Place::Memory)
    }

    /// A path, or a `postgres://` URL.
    pub fn at(place: &Path) -> Result<Self> {
        // One that is mistyped must not become the name of a file, with its password in it.
        let is_address =
            |text: &&str| ["://", "postgres:", "postgresql:", "host=", "dbname="].iter().any(|it| text.contains(it));
        Ok(Self::in_place(match place.to_str().filter(is_address) {
            Some(url) => Place::Server(Address::parse(url)?.into()),
            None => Place::File(place.to_owned()),
        }))
    }

    fn in_place(place: Place) -> Self {
        Self {
            place,
            writer: Slot::default(),
            readers: Default::default(),
            copy: Mutex::default(),
            is_closed: false.into(),
        }
    }

    /// Whether other brokers can have it open.
    pub fn is_shared(&self) -> bool {
        !matches!(self.place, Place::Memory)
    }

    /// With no password in it. `None` for one in memory.
    pub fn name(&self) -> Option<String> {
        match &self.place {
            Place::Memory => None,
            Place::File(path) => Some(path.display().to_string()),
            Place::Server(address) => Some(address.to_string()),
        }
    }

    /// Reads one consistent state; the default if nothing has been written yet.
    pub fn read<T: Default>(&self, read: impl FnOnce(Tables<'_>) -> Result<T>) -> Result<T> {
        let Some(slot) = self.reader()? else { return Ok(T::default()) };
        match self.begin(slot, Intent::Read) {
            Ok(transaction) => read(transaction.tables()),
            Err(error) => self.read_copy(error, read),
        }
    }

    /// The same for a single statement, which needs no transaction.
    pub fn glance<T: Default>(&self, read: impl Fn(Tables<'_>) -> Result<T>) -> Result<T> {
        let Some(mut slot) = self.reader()? else { return Ok(T::default()) };
        match self.connected(&mut slot, |connection| read(Tables(connection))) {
            Err(error) if slot.is_none() => self.read_copy(error, read),
            outcome => outcome,
        }
    }

    /// Takes the write lock.
    pub fn write(&self) -> Result<Transaction<'_>> {
        self.begin(self.writer.lock(), Intent::Write)
    }

    /// Fails unless a booking could be stored just now. It finds out by writing more bytes than a booking does.
    pub fn check_writable(&self) -> Result<()> {
        if matches!(&self.place, Place::File(path) if file::is_disk_full(path)) {
            return Err(Error::new(Code::Storage, "the disk is full"));
        }
        let filler: String = std::iter::repeat_with(fastrand::alphanumeric).take(64 << 10).collect();
        let transaction = self.write()?;
        transaction.tables().set("log:probe", &filler)?;
        transaction.commit()
    }

    /// Waits for the transactions that are open, and closes the database for good. An SQLite database is then one file.
    pub fn close(&self) -> Result<()> {
        self.is_closed.store(true, Ordering::SeqCst);
        let slots = [&self.writer].into_iter().chain(&self.readers);
        let connections: Vec<_> = slots.filter_map(|slot| slot.lock().take()).collect();
        match connections.first() {
            Some(Connection::Sqlite(connection)) => sqlite::checkpoint(connection),
            _ => Ok(()),
        }
    }

    /// Reads from a copy of the file, which could not be opened because of `error`. If that fails too, `error` stands.
    fn read_copy<T>(&self, error: Error, read: impl FnOnce(Tables<'_>) -> Result<T>) -> Result<T> {
        let (Place::File(path), Code::Storage) = (&self.place, error.code()) else { return Err(error) };
        let mut copy = self.copy.lock();
        let fingerprint = file::fingerprint(path);
        let current = match copy.take().filter(|(known, _)| *known == fingerprint) {
            Some((_, connection)) => connection,
            None => sqlite::read_image(path).and_then(|image| backup::open_image(&image)).map_err(|_| error)?,
        };
        let (_, connection) = copy.insert((fingerprint, current));
        read(Tables(connection))
    }

    /// `None` if the file is not there yet.
    fn reader(&self) -> Result<Option<MutexGuard<'_, Option<Connection>>>> {
        let slots = if self.is_shared() { &self.readers[..] } else { std::slice::from_ref(&self.writer) };
        let idle = slots.iter().find_map(|slot| slot.try_lock());
        let slot = idle.unwrap_or_else(|| slots[fastrand::usize(..slots.len())].lock());
        match &self.place {
            Place::File(path) if slot.is_none() => {
                Ok(path.try_exists().map_err(|cause| Error::io(path.display(), &cause))?.then_some(slot))
            }
            _ => Ok(Some(slot)),
        }
    }

    fn begin<'a>(&self, mut slot: MutexGuard<'a, Option<Connection>>, intent: Intent) -> Result<Transaction<'a>> {
        self.connected(&mut slot, |connection| connection.begin(intent))?;
        Ok(Transaction { slot, is_open: true })
    }

    /// A connection that was lost while it lay idle is replaced.
    fn connected<T>(&self, slot: &mut Option<Connection>, work: impl Fn(&Connection) -> Result<T>) -> Result<T> {
        match slot.as_ref().map(&work) {
            Some(Err(error)) if error.code() == Code::Unreachable => *slot = None,
            Some(outcome) => return outcome,
            None => {}
        }
        if self.is_closed.load(Ordering::SeqCst) {
            return Err(Error::new(Code::Unreachable, "the database has been closed"));
        }
        let open = || {
            let connection = match &self.place {
                Place::Memory => sqlite::open(None)?,
                Place::File(path) => sqlite::open(Some(path))?,
                Place::Server(address) => Connection::Postgres(postgresql::Session::open(address)?.into()),
            };
            schema::bring_up_to_date(&connection).map(|()| connection)
        };
        work(slot.insert(open().map_err(|error| error.about(self.name().as_deref().unwrap_or("memory")))?))
    }
}

impl Transaction<'_> {
    pub fn tables(&self) -> Tables<'_> {
        Tables(self.slot.as_ref().expect("a transaction has its connection"))
    }

    /// Returns once the change is on disk.
    pub fn commit(mut self) -> Result<()> {
        self.tables().0.commit().inspect(|()| self.is_open = false)
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        if self.is_open && self.tables().0.roll_back().is_err() {
            // Closing the connection rolls back too.
            *self.slot = None;
        }
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Storage, format!("the database is damaged: {cause}")).with_help("restore it from a backup")
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| Error::new(Code::Internal, cause.to_string()))
}
