//! The façade. It owns the state, puts changes in order, and commits them.

mod agreements;
mod bookings_graph;
mod changes;
mod commit;
mod foundation;
mod graph_store;
mod imports;
mod knowledge;
mod loading;
mod matches;
mod placement;
mod proofs;
mod queries;
mod reporter;
mod status;
mod summary;
mod updates;
mod views;
mod wish;
mod workflows;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use self::knowledge::Knowledge;
pub(crate) use self::queries::Cancellation;
pub(crate) use self::status::syntax_named;
use crate::api::{Inference, Options, Progress};
use crate::booking::Ledger;
use crate::catalog::Catalog;
use crate::diagnostic::{Code, Error, Result};
use crate::storage::{Database, Period, Position};
use crate::values::Instant;

/// One site's knowledge and bookings.
///
/// It can be shared between threads, and any number of brokers, in any processes, can have one
/// database open. Each call sees all that was acknowledged before it, and a call that fails
/// changes nothing.
pub struct Broker {
    options: Options,
    zone: TimeZone,
    database: Database,
    // Locks are taken in the order of these fields, with the database's write lock after `editing`.
    /// Held throughout a change to the sources, so that changes in one process never race.
    editing: Mutex<()>,
    /// The calendar, and how far into the log it has read. Loaded on the first booking.
    ledger: Mutex<Option<(Ledger, Position)>>,
    /// Held while `published` is being brought level with the log.
    following: Mutex<()>,
    /// Loaded when first needed: listing or cancelling bookings needs none of it.
    published: Mutex<Option<Arc<Knowledge>>>,
    catalog: Catalog,
    /// The views that were used last, as of the latest snapshot.
    views: Mutex<Vec<Arc<views::Viewed>>>,
}

/// What our mutexes guard is replaced whole or not at all, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Broker {
    /// Sets a broker up. The database is not touched until it is needed.
    pub fn open(options: Options) -> Result<Self> {
        Ok(Self {
            zone: zone_named(options.zone.as_deref())?,
            database: Database::at(options.database.as_deref()),
            options,
            editing: Mutex::default(),
            ledger: Mutex::default(),
            following: Mutex::default(),
            published: Mutex::default(),
            catalog: Catalog::default(),
            views: Mutex::default(),
        })
    }

    /// A copy in memory, whose changes go nowhere.
    pub fn scratch(&self) -> Result<Self> {
        let copy = Self::open(Options { database: None, ..self.options.clone() })?;
        *lock(&copy.published) = Some(self.knowledge()?);
        let bookings = self.database.read(|tables| tables.bookings(Period::Standing(self.now()), usize::MAX))?;
        let transaction = copy.database.write()?;
        bookings.iter().try_for_each(|booking| transaction.tables().save(booking))?;
        transaction.commit()?;
        Ok(copy)
    }

    pub(crate) fn inference(&self) -> Inference {
        self.options.inference
    }

    fn now(&self) -> Instant {
        self.options.now.unwrap_or_else(Timestamp::now).into()
    }

    fn report(&self, progress: Progress<'_>) {
        self.options.reporter.iter().for_each(|reporter| reporter(progress));
    }
}

/// The zone with this IANA name, or else the machine's.
pub(crate) fn zone_named(name: Option<&str>) -> Result<TimeZone> {
    let Some(name) = name else { return Ok(TimeZone::system()) };
    TimeZone::get(name).map_err(|_| {
        Error::new(Code::UnknownName, format!("`{name}` is not a time zone"))
            .with_help("write one like Europe/Paris or UTC")
    })
}
