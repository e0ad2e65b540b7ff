//! The published snapshot, and keeping it up to date with the log.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::foundation::unmaterialised;
use super::owners::stored_owners;
use super::stored_rules::materialise_stored;
use super::versions::read_versions;
use crate::api::Options;
use crate::base::clock::Clock;
use crate::base::diagnostic::Result;
use crate::base::values::Position;
use crate::knowledge::store::Edit;
use crate::matching::MatchService;
use crate::snapshot::Snapshot;
use crate::storage::{Database, Tables};

pub struct SourceService {
    pub(super) database: Arc<Database>,
    pub(super) matcher: Arc<MatchService>,
    pub(super) options: Arc<Options>,
    pub(super) clock: Clock,
    /// Held throughout a change to the sources, so that changes in one process never race. It is taken before any other
    /// lock.
    pub(super) editing: Mutex<()>,
    /// Held while `published` is being brought up to date with the log.
    pub(super) following: Mutex<()>,
    /// The latest snapshot. It is loaded when first needed, since listing or cancelling bookings does not need it.
    published: Mutex<Option<Arc<Snapshot>>>,
    pub(super) head: LogHead,
    pub(super) image_lag: Mutex<ImageLag>,
}

/// How far the image is behind this process.
#[derive(Default)]
pub struct ImageLag {
    /// Whether this process has read an image, or has tried to write one.
    pub has_image: bool,
    /// The time that it has since spent on changes that the image lacks.
    pub work: Duration,
}

/// Gives the position of the last edit in the log. A database in memory stores no edits, so a counter is used for it.
#[derive(Clone)]
pub enum LogHead {
    Stored,
    Counted(Arc<std::sync::atomic::AtomicI64>),
}

impl LogHead {
    pub fn position(&self, tables: Tables<'_>) -> Result<Position> {
        match self {
            Self::Stored => tables.last_edit(),
            Self::Counted(edits) => Ok(Position(edits.load(std::sync::atomic::Ordering::SeqCst))),
        }
    }
}

impl SourceService {
    pub fn new(database: Arc<Database>, matcher: Arc<MatchService>, options: Arc<Options>, clock: Clock) -> Self {
        let head = if database.is_shared() { LogHead::Stored } else { LogHead::Counted(Arc::default()) };
        Self {
            database,
            matcher,
            options,
            clock,
            editing: Mutex::default(),
            following: Mutex::default(),
            published: Mutex::default(),
            head,
            image_lag: Mutex::default(),
        }
    }

    pub fn head(&self) -> LogHead {
        self.head.clone()
    }

    /// Publishes a copy of another service's snapshot as the starting state. This service's database must be in memory.
    pub fn start_from(&self, snapshot: &Snapshot) {
        self.publish(Snapshot { position: Position::default(), ..snapshot.clone() });
    }

    /// Returns the latest snapshot, after applying the edits that any process has committed since it was published. Its
    /// live values are not refreshed.
    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let is_shared = self.database.is_shared();
        let head = if is_shared { self.database.read_one(|tables| tables.last_edit())? } else { Position::default() };
        if let Some(snapshot) = self.published_snapshot().filter(|snapshot| snapshot.position >= head) {
            return Ok(snapshot);
        }
        let _following = self.following.lock();
        let started = std::time::Instant::now();
        let next = match self.published_snapshot() {
            Some(snapshot) if snapshot.position >= head => return Ok(snapshot),
            Some(snapshot) => self.caught_up(&snapshot, Snapshot::clone(&snapshot), |_| {})?,
            None if let Some(opened) = self.open_from_image() => return Ok(self.publish(opened)),
            None => self.caught_up(&Snapshot::default(), unmaterialised(&self.options)?, |_| {})?,
        };
        self.image_lag.lock().work += started.elapsed();
        Ok(self.publish(next))
    }

    /// The snapshot that this process has at present, if it has needed one.
    pub(super) fn published_snapshot(&self) -> Option<Arc<Snapshot>> {
        self.published.lock().clone()
    }

    /// Applies to `next` the edits that came after `earlier`, and derives the consequences of all in which the two then
    /// differ. `observe` is shown each edit.
    pub(super) fn caught_up(
        &self,
        earlier: &Snapshot,
        mut next: Snapshot,
        mut observe: impl FnMut(&Edit),
    ) -> Result<Snapshot> {
        if self.database.is_shared() {
            next.position = self.database.read(|tables| {
                tables.edits_after(earlier.position, |edit| {
                    observe(&edit);
                    next.apply(&edit)
                })?;
                read_versions(tables, earlier.position, &mut next)?;
                next.owners = stored_owners(tables)?.into();
                tables.last_edit()
            })?;
        }
        let mut next = materialise_stored(next, earlier)?;
        next.withhold_foreign_changes(earlier)?;
        Ok(next)
    }

    /// Waits for any change to the sources that is under way, and returns a guard that keeps this process's other
    /// changes out. Its holder may change the snapshot without an entry in the log.
    pub fn unlogged_editor(&self) -> UnloggedEditor<'_> {
        UnloggedEditor { sources: self, _editing: self.editing.lock() }
    }

    /// Returns the guard of [`Self::unlogged_editor`] without waiting, or `None` if a change is under way.
    pub fn unlogged_editor_if_idle(&self) -> Option<UnloggedEditor<'_>> {
        Some(UnloggedEditor { sources: self, _editing: self.editing.try_lock()? })
    }

    pub(super) fn publish(&self, mut snapshot: Snapshot) -> Arc<Snapshot> {
        snapshot.collect_garbage();
        let snapshot = Arc::new(snapshot);
        // Freeing the earlier snapshot takes time, so that happens after the lock is let go.
        let _earlier = self.published.lock().replace(snapshot.clone());
        snapshot
    }
}

/// A guard whose holder may change this process's snapshot without an entry in the log. Live values are added this way.
pub struct UnloggedEditor<'a> {
    sources: &'a SourceService,
    _editing: MutexGuard<'a, ()>,
}

impl UnloggedEditor<'_> {
    /// Publishes what `revise` makes of the latest snapshot.
    pub fn revise(&self, revise: impl FnOnce(&Snapshot) -> Result<Snapshot>) -> Result<()> {
        let loaded = self.sources.snapshot()?;
        let _following = self.sources.following.lock();
        let base = self.sources.published_snapshot().unwrap_or(loaded);
        let mut next = revise(&base)?;
        next.withhold_foreign_changes(&base)?;
        self.sources.publish(next);
        Ok(())
    }
}
