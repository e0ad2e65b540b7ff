//! Waiting for others' commits, and deciding which server has the timed duties.

use std::time::Duration;

use super::database::{Database, Place};
use super::postgresql::Session;
use crate::base::diagnostic::Result;

/// SQLite does not notify other processes of a commit, so it is polled this often.
const POLL: Duration = Duration::from_millis(100);
/// The longest wait on PostgreSQL, after which the clock may have brought something due.
const TICK: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Listener {
    /// The connection that listens to PostgreSQL, and whether it holds the lock on the timed duties.
    session: Option<(Session, bool)>,
}

impl Listener {
    /// Returns when there may be something new, and says whether the duties are this process's. On SQLite they are
    /// everyone's. Either way it is the write lock that keeps a duty from being done twice.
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
