//! The work that a server or an agent does as time passes.

use std::time::{Duration, Instant};

use super::facade::Broker;
use crate::base::diagnostic::Result;
use crate::base::values::Seconds;
use crate::monitoring::GracePeriod;
use crate::runs::AdvanceOptions;
use crate::storage::Listener;

/// How long a server leaves the review of a change to the process that made it.
const REVIEW_PATIENCE: Duration = Duration::from_secs(5);
/// The time between two looks for records that are past their retention.
const PURGE_PERIOD: Duration = Duration::from_secs(600);

/// What a server knows after it has caught up.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ServerStatus {
    pub last_event: u64,
    /// Whether this server is the one that does the timed duties for all on its database.
    pub has_duties: bool,
}

/// What one round of background work leaves for the next.
#[derive(Default)]
pub struct BackgroundState {
    listener: Listener,
    grace_period: GracePeriod,
    /// When the runs are next moved on, and how often they have been.
    next_round: Option<Instant>,
    rounds: u64,
    review_due_since: Option<Instant>,
    /// When old records were last deleted, and under which retention.
    last_purge: Option<(Instant, Seconds)>,
}

impl Broker {
    /// One round of a server's background work: waits a moment for news, and does the timed duties if they are its own.
    pub(crate) fn do_background_round(&self, state: &mut BackgroundState) -> Result<ServerStatus> {
        self.is_served.store(true, std::sync::atomic::Ordering::Relaxed);
        let has_duties = state.listener.wait(&self.database)?;
        self.monitor.beat()?;
        self.catch_up()?;
        if has_duties {
            self.do_duties(state, true)?;
        } else {
            state.grace_period = GracePeriod::default();
        }
        Ok(ServerStatus { last_event: self.last_event()?, has_duties })
    }

    /// The same round for an agent that has the database itself, where there may be no server.
    pub(crate) fn do_agent_round(&self, state: &mut BackgroundState) -> Result<()> {
        self.monitor.beat()?;
        self.do_duties(state, false)
    }

    /// Only a server hears from all agents, so only it `watches` for their silence.
    fn do_duties(&self, state: &mut BackgroundState, watches: bool) -> Result<()> {
        self.bookings.do_timed_duties(&self.caller)?;
        let started = Instant::now();
        if self.clock.is_replaced() || state.next_round.is_some_and(|next| started < next) {
            return Ok(());
        }
        let controls = &self.bookings.settings()?.controls;
        let is_sure = state.grace_period.is_sure(self.clock.now(), controls.monitoring.period());
        if is_sure && watches {
            self.monitor.watch_nodes()?;
        }
        self.finish_abandoned_review(state)?;
        state.rounds += 1;
        self.runs.advance_runs(&self.caller, AdvanceOptions { replans: state.rounds.is_multiple_of(5), is_sure })?;
        controls.retention.map_or(Ok(()), |retention| self.delete_old_records(state, retention))?;
        // However many runs there are, they take a part of one thread at most.
        state.next_round =
            Some(started + (3 * started.elapsed()).clamp(Duration::from_secs(1), Duration::from_secs(60)));
        Ok(())
    }

    fn finish_abandoned_review(&self, state: &mut BackgroundState) -> Result<()> {
        if !self.bookings.is_review_due()? {
            state.review_due_since = None;
        } else if state.review_due_since.get_or_insert_with(Instant::now).elapsed() >= REVIEW_PATIENCE {
            state.review_due_since = None;
            self.bookings.review_if_due(&self.caller)?;
        }
        Ok(())
    }

    fn delete_old_records(&self, state: &mut BackgroundState, retention: Seconds) -> Result<()> {
        if state.last_purge.is_some_and(|(at, earlier)| earlier == retention && at.elapsed() < PURGE_PERIOD) {
            return Ok(());
        }
        state.last_purge = Some((Instant::now(), retention));
        let bar = self.clock.now() - retention;
        self.runs.delete_runs_before(bar)?;
        self.federation.delete_forwarded_before(bar)
    }

    /// One round of a server's work with its peers, which may have to wait for them.
    pub(crate) fn do_peer_duties(&self) -> Result<()> {
        self.federation.do_peer_duties()
    }

    /// Takes in what other processes have changed, so that the next request does not have to.
    pub(crate) fn catch_up(&self) -> Result<()> {
        self.snapshot().map(drop)
    }

    /// Fails unless the broker is level with its database, and could store a booking there.
    pub(crate) fn check_ready(&self) -> Result<()> {
        self.catch_up()?;
        self.database.check_writable()
    }

    /// Closes the database for all clones of this broker, which leaves an SQLite database as one whole file.
    pub(crate) fn close(&self) -> Result<()> {
        self.database.close()
    }
}
