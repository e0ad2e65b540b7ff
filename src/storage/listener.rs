//! Waits for other processes' commits, and decides which server does the timed duties, such as announcing expiries.

use std::time::Duration;

use super::database::{Database, Place};
use super::postgresql::Session;
use crate::base::diagnostic::Result;

/// SQLite does not notify other processes of a commit, so it is polled this often.
const POLL: Duration = Duration::from_millis(100);
/// The longest wait for a notification from PostgreSQL. The wait is limited because work also falls due as time passes,
/// with no commit.
const TICK: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Listener {
    /// The connection that listens to PostgreSQL, and whether it holds the lock on the timed duties.
    session: Option<(Session, bool)>,
}

impl Listener {
    /// Waits until the database may have changed, and returns whether this process should do the timed duties. On
    /// SQLite every process should. On both databases, the write lock keeps a duty from being done twice.
    pub fn wait(&mut self, database: &Database) -> Result<bool> {
        let Place::Server(address) = &database.place else {
            std::thread::sleep(POLL);
            return Ok(true);
        };
        let (session, had_duties) = match self.session.take() {
            Some((session, had_duties)) => session.wait(TICK).map(|()| (session, had_duties))?,
            // Commits that were missed while there was no session are in the log, which the caller reads next.
            None => Session::open(address)
                .and_then(|session| session.script("LISTEN gridmatch").map(|()| (session, false)))?,
        };
        let is_leader = had_duties || session.take_duties()?;
        self.session = Some((session, is_leader));
        Ok(is_leader)
    }
}
