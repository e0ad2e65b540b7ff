//! The façade. It owns the state, puts changes in order, and commits them.

mod access;
mod backups;
mod bookings_graph;
mod changes;
mod commit;
mod desk;
mod events;
mod foundation;
mod graph_store;
mod imports;
mod knowledge;
mod limits;
mod live;
mod loading;
mod matches;
mod ownership;
mod peers;
mod proofs;
mod providers;
mod queries;
mod reporter;
mod secrets;
mod shortfall;
mod simulations;
mod status;
mod summary;
mod updates;
mod views;
mod vocabulary;
mod wish;
mod workflows;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub(crate) use self::events::{Attendance, Standing};
pub(crate) use self::foundation::embed;
use self::knowledge::Knowledge;
pub(crate) use self::limits::Cancellation;
pub(crate) use self::peers::Question;
pub(crate) use self::status::syntax_named;
use crate::api::{Identity, Inference, Options, Progress, Role};

use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval, Side, zone_named};
use crate::knowledge::catalog::Catalog;
use crate::storage::Database;

/// One site's knowledge and bookings.
///
/// Its clones are one broker. It can be shared between threads, and any number of brokers, in any processes, can have one
/// database open. Each call sees all that was acknowledged before it, and a call that fails
/// changes nothing.
#[derive(Clone)]
pub struct Broker {
    options: Arc<Options>,
    caller: Identity,
    /// The name on the token that was shown, which stays when an admin acts as a user.
    bearer: Option<String>,
    zone: Option<TimeZone>,
    database: Arc<Database>,
    catalog: Arc<Catalog>,
    shared: Arc<Shared>,
}

/// Locks are taken in the order of these fields, with the database's write lock after `editing`.
#[derive(Default)]
struct Shared {
    /// Held throughout a change to the sources, so that changes in one process never race.
    editing: Mutex<()>,
    /// Loaded on the first booking.
    books: Mutex<Option<desk::Books>>,
    /// Held while `published` is being brought level with the log.
    following: Mutex<()>,
    /// Loaded when first needed: listing or cancelling bookings needs none of it.
    published: Mutex<Option<Arc<Knowledge>>>,
    /// The views that were used last, as of the latest snapshot.
    views: Mutex<Vec<Arc<views::Viewed>>>,
    settings: Mutex<Option<Arc<desk::Settings>>>,
    stock: Mutex<Option<Arc<desk::Stock>>>,
    live: live::Live,
    peers: peers::Contacts,
}

/// What our mutexes guard is replaced whole or not at all, so a panic elsewhere does not spoil it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Broker {
    /// Sets a broker up. The database is not touched until it is needed.
    pub fn open(options: Options) -> Result<Self> {
        Ok(Self {
            caller: Identity { name: options.operator.clone(), role: Role::Admin },
            bearer: None,
            zone: options.zone.as_deref().map(zone_named).transpose()?,
            database: options.database.as_deref().map_or_else(|| Ok(Database::in_memory()), Database::at)?.into(),
            options: options.into(),
            catalog: Arc::default(),
            shared: Arc::default(),
        })
    }

    /// A copy in memory, whose changes go nowhere.
    pub fn scratch(&self) -> Result<Self> {
        let database = Database::in_memory().into();
        let copy = Self { database, catalog: Arc::default(), shared: Arc::default(), ..self.clone() };
        *lock(&copy.shared.published) = Some(self.knowledge()?);
        self.copy_books_to(&copy).map(|()| copy)
    }

    pub(crate) fn in_zone(&self, name: &str) -> Result<Self> {
        Ok(Self { zone: Some(zone_named(name)?), ..self.clone() })
    }

    /// That of times which name none.
    pub(crate) fn zone(&self) -> Result<TimeZone> {
        Ok(self.zone_under(&*self.settings()?))
    }

    fn zone_under(&self, settings: &desk::Settings) -> TimeZone {
        self.zone.clone().or_else(|| settings.controls.zone.clone()).unwrap_or_else(TimeZone::system)
    }

    fn instant(&self, text: Option<&str>) -> Result<Option<Instant>> {
        text.map(|text| Instant::parse(text, &self.zone()?, self.now())).transpose()
    }

    /// For a report. `monday` as its start is the last one, and `friday` as its end is too, unless that is before the start.
    fn past_period(&self, after: Option<&str>, before: Option<&str>, earliest: Instant) -> Result<Interval> {
        let past = |text: Option<&str>| {
            text.map(|text| Instant::parse_near(text, &self.zone()?, self.now(), Side::Before(self.now()))).transpose()
        };
        let start = past(after)?;
        let end = past(before)?.filter(|end| Some(*end) > start).or(self.instant(before)?).unwrap_or(Instant::NEVER);
        Ok(Interval { start: start.unwrap_or(earliest), end })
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
