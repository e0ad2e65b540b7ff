//! Live values: what agents and refreshed inventories currently report of nodes.
//!
//! Reports gather in an inbox. Once a second they are written, as one batch, to a database table. Every process reads
//! that into its live table, and from there into the source `live` of its snapshot. None of that touches the log.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::row::{Key, Row};
use super::table::LiveTable;
use crate::api::Caller;
use crate::base::clock::Clock;
use crate::base::diagnostic::Result;
use crate::bookings::{BookingService, record_card_time};
use crate::matching::MatchService;
use crate::snapshot::Snapshot;
use crate::sources::{ChangeReply, Revision, SourceService, UnloggedEditor};
use crate::storage::Database;

/// The time between two batches of reports.
const BEAT: Duration = Duration::from_secs(1);
/// When the live values are this old, a request refreshes them itself. A server refreshes them sooner, so that its
/// requests need not.
const STALE: Duration = Duration::from_secs(3);

pub struct Monitor {
    pub(super) database: Arc<Database>,
    pub(super) sources: Arc<SourceService>,
    pub(super) matcher: Arc<MatchService>,
    pub(super) bookings: Arc<BookingService>,
    pub(super) clock: Clock,
    /// The caller in whose name the monitor edits the sources.
    operator: Caller,
    /// The reports that have come since the last batch.
    pub(super) inbox: Mutex<BTreeMap<Key, Row>>,
    /// This lock is held while a batch of reports is written, since each row is computed from the previous row of its
    /// key.
    sharing: Mutex<()>,
    pub(super) live_table: Mutex<LiveTable>,
    /// When the live values were last put into the snapshot.
    shown_at: Mutex<Option<std::time::Instant>>,
}

impl Monitor {
    pub fn new(
        database: Arc<Database>,
        sources: Arc<SourceService>,
        matcher: Arc<MatchService>,
        bookings: Arc<BookingService>,
        clock: Clock,
        operator: Caller,
    ) -> Self {
        Self {
            database,
            sources,
            matcher,
            bookings,
            clock,
            operator,
            inbox: Mutex::default(),
            sharing: Mutex::default(),
            live_table: Mutex::default(),
            shown_at: Mutex::default(),
        }
    }

    /// Makes a logged change to the sources, and has the bookings checked against it.
    pub fn change_sources<T: ChangeReply>(&self, propose: impl Fn(&Snapshot) -> Result<Revision<T>>) -> Result<T> {
        let changed = self.sources.change(&self.operator, propose)?;
        Ok(self.bookings.follow(&self.operator, changed))
    }

    /// Writes the inbox to the database, and puts what all processes have written into the snapshot. Does nothing if
    /// the snapshot's live values were updated within the last `BEAT`.
    pub fn flush_reports(&self) -> Result<()> {
        if self.is_due(BEAT) {
            self.share_reports()?;
            self.show_live_values_if_idle()?;
        }
        Ok(())
    }

    /// Puts the latest live values into the snapshot, unless those that it has are fresh.
    pub fn refresh_live_values(&self) -> Result<()> {
        if self.database.is_shared() && self.is_due(STALE) { self.show_live_values_if_idle() } else { Ok(()) }
    }

    /// Writes the inbox to the database and updates the snapshot at once, so that the caller's next request sees the
    /// reports.
    pub fn publish_reports(&self) -> Result<()> {
        self.share_reports()?;
        self.show_live_values(&self.sources.unlogged_editor())
    }

    /// Puts the latest live values into the snapshot, unless that would mean waiting for a change to the sources.
    fn show_live_values_if_idle(&self) -> Result<()> {
        self.sources.unlogged_editor_if_idle().map_or(Ok(()), |editor| self.show_live_values(&editor))
    }

    fn is_due(&self, pause: Duration) -> bool {
        self.shown_at.lock().is_none_or(|at| at.elapsed() >= pause)
    }

    /// Adds the derived values to the rows in the inbox, and writes the rows to the database as one batch for all
    /// processes to read.
    pub fn share_reports(&self) -> Result<()> {
        let _sharing = self.sharing.lock();
        let rows = std::mem::take(&mut *self.inbox.lock());
        if rows.is_empty() {
            return Ok(());
        }
        self.read_live_table()?;
        let earlier: Vec<_> = {
            let live_table = self.live_table.lock();
            rows.keys().map(|key| live_table.row(key).cloned()).collect()
        };
        let settings = self.bookings.settings()?;
        let snapshot = self.sources.snapshot()?;
        let ledger = self.bookings.ledger()?;
        let mut notices = Vec::new();
        let mut complete = Vec::new();
        let mut readings = Vec::new();
        for (mut row, earlier) in rows.into_values().zip(earlier) {
            notices.extend(row.complete(earlier.as_ref(), &snapshot.store, ledger.calendar(), &settings.controls));
            // A batch system chooses a job's cards itself, so there the jobs tell which bookings are used.
            if ledger.on_node(&row.node).next().is_some() && ledger.calendar().clusters().node(&row.node).is_none() {
                readings.extend(row.card_reading(earlier.as_ref(), &snapshot.store));
            }
            complete.push((row.key.to_string(), row));
        }
        let transaction = self.database.write()?;
        notices.iter().try_for_each(|notice| transaction.tables().announce(notice))?;
        readings.iter().try_for_each(|reading| record_card_time(transaction.tables(), &ledger, reading))?;
        transaction.tables().share(complete)?;
        transaction.commit()
    }

    /// Reads the batches that this process has not seen yet from the database into the live table.
    pub fn read_live_table(&self) -> Result<()> {
        let batch = self.live_table.lock().batch();
        let rows = self.database.read_one(|tables| tables.shared_after(batch))?;
        self.live_table.lock().take_in(rows);
        Ok(())
    }

    /// Brings the source `live` of this process's snapshot up to date with the database.
    fn show_live_values(&self, editor: &UnloggedEditor<'_>) -> Result<()> {
        *self.shown_at.lock() = Some(std::time::Instant::now());
        self.read_live_table()?;
        let now = self.clock.now();
        let has_cards = self.live_table.lock().rows().any(|row| row.until > now && !row.working_cards.is_empty());
        let ledger = if has_cards { self.bookings.ledger()? } else { Default::default() };
        let news = self.live_table.lock().news(now, ledger.calendar());
        if news.is_empty() {
            return Ok(());
        }
        editor.revise(|base| {
            let mut next = base.revised(&[news.edit(&base.store)])?;
            next.live_until = news.until;
            Ok(next)
        })
    }
}
