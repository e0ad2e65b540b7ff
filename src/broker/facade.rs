//! Builds a broker from its features. The other files of this folder hand each request to the feature that answers it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jiff::tz::TimeZone;

use crate::access::AccessService;
use crate::api::{Caller, Inference, Options, Role};
use crate::base::clock::Clock;
use crate::base::diagnostic::Result;
use crate::base::values::zone_named;
use crate::bookings::BookingService;
use crate::federation::{Federation, HttpTransport, check_not_forwarded};
use crate::matching::MatchService;
use crate::monitoring::Monitor;
use crate::notices::NoticeService;
use crate::runs::RunService;
use crate::snapshot::Snapshot;
use crate::sources::{ChangeReply, Changed, SourceService};
use crate::storage::Database;

/// One site's knowledge and bookings.
///
/// Clones share one broker's state. A broker can be shared between threads, and any number of brokers, in any
/// processes, can have one database open. Each call sees all that was acknowledged before it, and a call that fails
/// changes nothing.
#[derive(Clone)]
pub struct Broker {
    pub(super) caller: Caller,
    pub(super) options: Arc<Options>,
    pub(super) clock: Clock,
    pub(super) database: Arc<Database>,
    pub(super) matcher: Arc<MatchService>,
    pub(super) sources: Arc<SourceService>,
    pub(super) bookings: Arc<BookingService>,
    pub(super) monitor: Arc<Monitor>,
    pub(super) runs: Arc<RunService>,
    pub(super) federation: Arc<Federation>,
    pub(super) notices: Arc<NoticeService>,
    pub(super) access: Arc<AccessService>,
    /// Whether a server's background work runs on this broker, so that requests can leave housekeeping to it.
    pub(super) is_served: Arc<AtomicBool>,
}

impl Broker {
    /// Sets a broker up. The database is not touched until it is needed.
    pub fn open(options: Options) -> Result<Self> {
        let database = options.database.as_deref().map_or_else(|| Ok(Database::in_memory()), Database::at)?;
        let zone = options.zone.as_deref().map(zone_named).transpose()?;
        let mut broker = Self::assemble(options.into(), database.into());
        broker.caller.zone = zone;
        Ok(broker)
    }

    /// Makes a copy of the broker in memory. Changes to the copy are not stored.
    pub fn scratch(&self) -> Result<Self> {
        let copy = Self::assemble(self.options.clone(), Database::in_memory().into());
        copy.sources.start_from(&*self.snapshot()?);
        self.bookings.copy_to(&self.caller, &copy.database)?;
        self.federation.copy_to(&copy.database)?;
        Ok(copy.for_caller(self.caller.clone()))
    }

    /// Builds each feature from those below it.
    fn assemble(options: Arc<Options>, database: Arc<Database>) -> Self {
        let clock = Clock::system(options.now);
        let caller = Caller::new(&options.operator, Role::Admin);
        let matcher = Arc::new(MatchService::new(options.clone(), clock.clone()));
        let sources = Arc::new(SourceService::new(database.clone(), matcher.clone(), options.clone(), clock.clone()));
        let bookings = Arc::new(BookingService::new(
            database.clone(),
            sources.clone(),
            matcher.clone(),
            clock.clone(),
            options.query_time,
            check_not_forwarded,
        ));
        let monitor = Monitor::new(
            database.clone(),
            sources.clone(),
            matcher.clone(),
            bookings.clone(),
            clock.clone(),
            caller.clone(),
        )
        .into();
        let runs =
            RunService::new(database.clone(), sources.clone(), matcher.clone(), bookings.clone(), clock.clone()).into();
        let transport = Arc::new(HttpTransport::default());
        let federation = Federation::new(
            database.clone(),
            sources.clone(),
            matcher.clone(),
            bookings.clone(),
            clock.clone(),
            transport,
        )
        .into();
        let notices = NoticeService::new(database.clone(), bookings.clone(), clock.clone()).into();
        let access = AccessService::new(database.clone(), sources.clone(), bookings.clone(), clock.clone()).into();
        Self {
            caller,
            options,
            clock,
            database,
            matcher,
            sources,
            bookings,
            monitor,
            runs,
            federation,
            notices,
            access,
            is_served: Arc::default(),
        }
    }

    /// The latest facts, with fresh live values.
    pub(super) fn snapshot(&self) -> Result<Arc<Snapshot>> {
        self.monitor.refresh_live_values()?;
        self.sources.snapshot()
    }

    /// Prepares for a request that plans: it freshens the live values, finishes a review whose process died, and lets
    /// waiting bookings have the room that has come free with time.
    pub(super) fn prepare_to_plan(&self) -> Result<()> {
        self.finish_upgrade()?;
        self.monitor.refresh_live_values()?;
        if self.is_served.load(std::sync::atomic::Ordering::Relaxed) {
            Ok(())
        } else {
            self.bookings.review_if_due(&self.caller)?;
            self.bookings.offer_lapsed_room(&self.caller)
        }
    }

    /// Makes a change to the sources, and has the bookings checked against it.
    pub(super) fn change_sources<T: ChangeReply>(
        &self,
        change: impl FnOnce(&SourceService, &Caller) -> Result<Changed<T>>,
    ) -> Result<T> {
        self.finish_upgrade()?;
        self.monitor.refresh_live_values()?;
        let changed = change(&self.sources, &self.caller)?;
        Ok(self.bookings.follow(&self.caller, changed))
    }

    /// The zone of times that are written without an offset.
    pub(crate) fn zone(&self) -> Result<TimeZone> {
        self.bookings.zone(&self.caller)
    }

    pub(crate) fn inference(&self) -> Inference {
        self.options.inference
    }
}
