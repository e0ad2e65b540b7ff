//! A database, its connections and its transactions.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::address::Address;
use super::connection::{Connection, Driver, ReadSet, Tables};
use super::schema::{bring_up_to_date, open_image};
use super::sql::Intent;
use super::{file, postgresql, sqlite};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::write_lock::WriteLockHeld;

const READERS: usize = 4;

pub enum Place {
    Memory,
    File(PathBuf),
    Server(Box<Address>),
}

type Slot = Mutex<Option<Connection>>;

/// A database, which is opened when first needed. An SQLite file is created on the first write.
pub struct Database {
    pub(super) place: Place,
    pub(super) writer: Slot,
    /// Reads have connections of their own, so that they never wait for a commit.
    pub(super) readers: [Slot; READERS],
    /// A copy in memory of a file that SQLite cannot open in place, because its folder is read-only or its disk full.
    pub(super) copy: Mutex<Option<(file::Fingerprint, Connection)>>,
    pub(super) is_closed: AtomicBool,
}

/// An open transaction. Dropping it without a commit rolls it back.
pub struct Transaction<'a> {
    slot: MutexGuard<'a, Option<Connection>>,
    is_open: bool,
    _write_lock: Option<WriteLockHeld>,
}

impl Database {
    pub fn in_memory() -> Self {
        Self::in_place(Place::Memory)
    }

    /// Names a database by the path of an SQLite file, or by a `postgres://` URL.
    pub fn at(place: &Path) -> Result<Self> {
        // Anything that looks like a connection string is parsed as a URL. Otherwise a mistyped URL would become the
        // name of a file, with the password in it.
        let is_address =
            |text: &&str| ["://", "postgres:", "postgresql:", "host=", "dbname="].iter().any(|it| text.contains(it));
        Ok(Self::in_place(match place.to_str().filter(is_address) {
            Some(url) => Place::Server(Address::parse(url)?.into()),
            None => Place::File(place.to_owned()),
        }))
    }

    pub(super) fn in_place(place: Place) -> Self {
        Self {
            place,
            writer: Slot::default(),
            readers: Default::default(),
            copy: Mutex::default(),
            is_closed: false.into(),
        }
    }

    /// Whether other processes can have the database open.
    pub fn is_shared(&self) -> bool {
        !matches!(self.place, Place::Memory)
    }

    /// Returns the path, or the URL without its password. A database in memory has no name.
    pub fn name(&self) -> Option<String> {
        match &self.place {
            Place::Memory => None,
            Place::File(path) => Some(path.display().to_string()),
            Place::Server(address) => Some(address.to_string()),
        }
    }

    /// Runs `read` on one consistent state. Returns `T::default()` if the SQLite file does not exist yet.
    pub fn read<T: Default>(&self, read: impl FnOnce(Tables<'_>) -> Result<T>) -> Result<T> {
        let Some(slot) = self.reader()? else { return Ok(T::default()) };
        match self.begin(slot, Intent::Read) {
            Ok(transaction) => read(transaction.tables()),
            Err(error) => self.read_copy(error, read),
        }
    }

    /// Works like [`Self::read`] but starts no transaction, so `read` should run a single statement.
    pub fn read_one<T: Default>(&self, read: impl Fn(Tables<'_>) -> Result<T>) -> Result<T> {
        let Some(mut slot) = self.reader()? else { return Ok(T::default()) };
        match self.connected(&mut slot, |connection| read(Tables(connection))) {
            Err(error) if slot.is_none() => self.read_copy(error, read),
            outcome => outcome,
        }
    }

    /// Reads one consistent state, and adds the queries that were made to `reads`.
    pub fn read_recorded<T: Default>(
        &self,
        reads: &mut ReadSet,
        read: impl FnOnce(Tables<'_>) -> Result<T>,
    ) -> Result<T> {
        let Some((value, queries)) = self.read(|tables| tables.recording(read).map(Some))? else {
            reads.lacks_database = true;
            return Ok(T::default());
        };
        reads.extend(queries);
        Ok(value)
    }

    /// Takes the write lock and starts a transaction.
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
        match connections.first().map(|connection| &connection.driver) {
            Some(Driver::Sqlite(connection)) => sqlite::checkpoint(connection),
            _ => Ok(()),
        }
    }

    /// Runs `read` on an in-memory copy of the SQLite file, after `error` kept the file from being opened in place. If
    /// no copy can be made, it returns `error`.
    fn read_copy<T>(&self, error: Error, read: impl FnOnce(Tables<'_>) -> Result<T>) -> Result<T> {
        let (Place::File(path), Code::Storage) = (&self.place, error.code()) else { return Err(error) };
        let mut copy = self.copy.lock();
        let fingerprint = file::fingerprint(path);
        let current = match copy.take().filter(|(known, _)| *known == fingerprint) {
            Some((_, connection)) => connection,
            None => sqlite::read_image(path).and_then(|image| open_image(&image)).map_err(|_| error)?,
        };
        let (_, connection) = copy.insert((fingerprint, current));
        read(Tables(connection))
    }

    /// Locks the slot of a connection for reading, an idle one if possible. Returns `None` if the file does not exist
    /// yet.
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
        Ok(Transaction { slot, is_open: true, _write_lock: matches!(intent, Intent::Write).then(WriteLockHeld::enter) })
    }

    /// Runs `work` on the slot's connection, which is opened if need be. If the connection turns out to be lost, `work`
    /// is run once more on a new one.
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
            let connection = Connection::from(match &self.place {
                Place::Memory => Driver::Sqlite(sqlite::open(None)?),
                Place::File(path) => Driver::Sqlite(sqlite::open(Some(path))?),
                Place::Server(address) => Driver::Postgres(postgresql::Session::open(address)?.into()),
            });
            bring_up_to_date(&connection).map(|()| connection)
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
        self.tables().0.commit()?;
        self.is_open = false;
        Ok(())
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
