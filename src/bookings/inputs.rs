//! What bookings are decided on, apart from the ledger: the configuration, and the nodes that it makes bookable.

use std::sync::Arc;

use parking_lot::Mutex;

use super::proposal::CONFIGURATION;
use crate::api::Caller;
use crate::base::diagnostic::Result;
use crate::base::values::Instant;
use crate::config::{Controls, Settings, StoredSettings};
use crate::matching::MatchService;
use crate::planning::booking::RetryKey;
use crate::scheduler::BookableNodes;
use crate::snapshot::Snapshot;
use crate::sources::SourceService;
use crate::storage::{Database, ReadSet, Tables};

/// Fails if the owner has used the retry key for a booking that was forwarded to a peer. The federation supplies it.
pub type KeyCheck = fn(Tables<'_>, &str, &RetryKey) -> Result<()>;

pub struct Inputs {
    pub database: Arc<Database>,
    pub sources: Arc<SourceService>,
    pub matcher: Arc<MatchService>,
    pub check_key: KeyCheck,
    /// The configuration as it was last parsed.
    settings: Mutex<Arc<Settings>>,
    /// The bookable nodes as they were last built. They are reused until the snapshot or the configuration changes.
    bookable: Mutex<Option<Arc<BookableNodes>>>,
}

impl Inputs {
    pub fn new(
        database: Arc<Database>,
        sources: Arc<SourceService>,
        matcher: Arc<MatchService>,
        check_key: KeyCheck,
    ) -> Self {
        Self { database, sources, matcher, check_key, settings: Mutex::default(), bookable: Mutex::default() }
    }

    /// Returns the configuration in force, and adds the query for it to `reads`.
    pub fn settings(&self, reads: &mut ReadSet) -> Result<Arc<Settings>> {
        let stored = self.database.read_recorded(reads, |tables| tables.setting::<StoredSettings>(CONFIGURATION))?;
        let mut cached = self.settings.lock();
        if cached.stored != stored {
            let parse = |it: &StoredSettings| Controls::parse(CONFIGURATION, &it.text, Instant(0), &it.first_read);
            let controls = stored.as_ref().map(parse).transpose()?.unwrap_or_default();
            *cached = Arc::new(Settings { controls, stored });
        }
        Ok(cached.clone())
    }

    /// The nodes of the latest snapshot, as `settings` make them bookable.
    pub fn bookable_nodes(&self, caller: &Caller, settings: Arc<Settings>) -> Result<Arc<BookableNodes>> {
        let snapshot = self.sources.snapshot()?;
        let earlier = self.bookable.lock().clone();
        let is_current =
            |it: &Arc<BookableNodes>| Arc::ptr_eq(&it.snapshot, &snapshot) && Arc::ptr_eq(&it.settings, &settings);
        if let Some(bookable) = earlier.clone().filter(is_current) {
            return Ok(bookable);
        }
        let bookable = Arc::new(
            BookableNodes::of(caller, self.matcher.clone(), snapshot, settings).succeeding(earlier.as_deref()),
        );
        *self.bookable.lock() = Some(bookable.clone());
        Ok(bookable)
    }

    /// Lets go of the cached nodes if they would keep a snapshot alive that shares little with the latest.
    pub fn drop_outdated_bookable(&self, latest: &Snapshot) {
        let _outdated = self.bookable.lock().take_if(|bookable| !bookable.is_close_to(latest));
    }
}
