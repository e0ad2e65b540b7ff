//! Live values: what agents and refreshed inventories report of nodes just now.
//!
//! Reports gather in an inbox. Once a second they are written, as one batch, to a table that every process reads
//! into its board, and from there into the source `live` of its snapshot. None of that touches the log.

mod board;
mod foreground;
mod monitor;
mod reach;
mod refresh;
mod reports;
mod row;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use self::board::Board;
pub use self::monitor::Vigil;
pub use self::reach::agent_name;
use self::row::{Key, Row};
use super::{Broker, lock};
use crate::base::diagnostic::Result;

/// Between two batches.
const BEAT: Duration = Duration::from_secs(1);
/// After this long a reader catches up with the table itself. A server does so sooner, ahead of its readers.
const STALE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Live {
    inbox: Mutex<BTreeMap<Key, Row>>,
    /// Held while a batch is written, since each row builds on the one before.
    sharing: Mutex<()>,
    board: Mutex<Board>,
    shown_at: Mutex<Option<std::time::Instant>>,
    has_private_node: std::sync::atomic::AtomicBool,
}

impl Broker {
    /// Shares what has been reported, and shows what all have shared, if it is time to.
    pub(super) fn beat(&self) -> Result<()> {
        if self.is_due(BEAT) {
            self.share_reports()?;
            self.show_live_values_if_idle()?;
        }
        Ok(())
    }

    /// Does nothing if they are fresh.
    pub(super) fn refresh_live_values(&self) -> Result<()> {
        if self.database.is_shared() && self.is_due(STALE) { self.show_live_values_if_idle() } else { Ok(()) }
    }

    /// At once, so that the caller's next request sees them.
    fn publish_reports(&self) -> Result<()> {
        self.share_reports()?;
        let _editing = lock(&self.shared.editing);
        self.show_live_values()
    }

    /// They do not wait for a change to the sources, which this very thread may be making.
    fn show_live_values_if_idle(&self) -> Result<()> {
        let _editing = match self.shared.editing.try_lock() {
            Err(std::sync::TryLockError::WouldBlock) => return Ok(()),
            guard => guard,
        };
        self.show_live_values()
    }

    fn is_due(&self, pause: Duration) -> bool {
        lock(&self.shared.live.shown_at).is_none_or(|at| at.elapsed() >= pause)
    }

    fn share_reports(&self) -> Result<()> {
        let live = &self.shared.live;
        let _sharing = lock(&live.sharing);
        let rows = std::mem::take(&mut *lock(&live.inbox));
        if rows.is_empty() {
            return Ok(());
        }
        self.read_board()?;
        let earlier: Vec<_> = {
            let board = lock(&live.board);
            rows.keys().map(|key| board.row(key).cloned()).collect()
        };
        let (settings, knowledge) = (self.settings()?, self.logged_knowledge()?);
        self.with_calendar(|tables, calendar| {
            let mut complete = Vec::new();
            for (mut row, earlier) in rows.into_values().zip(earlier) {
                let notice = row.complete(earlier.as_ref(), &knowledge.store, calendar, &settings.controls);
                notice.iter().try_for_each(|notice| tables.announce(notice))?;
                complete.push((row.key.to_string(), row));
            }
            tables.share(complete)
        })
    }

    fn read_board(&self) -> Result<()> {
        let batch = lock(&self.shared.live.board).batch();
        let rows = self.database.glance(|tables| tables.shared_after(batch))?;
        lock(&self.shared.live.board).take_in(rows);
        Ok(())
    }

    /// The caller holds `editing`.
    fn show_live_values(&self) -> Result<()> {
        *lock(&self.shared.live.shown_at) = Some(std::time::Instant::now());
        self.read_board()?;
        let news = lock(&self.shared.live.board).news(self.now());
        if news.is_empty() {
            return Ok(());
        }
        self.revise_unlogged(|base| {
            let mut next = base.revised(&[news.edit(&base.store)])?;
            next.live_until = news.until;
            Ok(next)
        })
    }
}
