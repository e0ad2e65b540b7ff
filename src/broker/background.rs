//! The work that a server or an agent does as time passes.

use std::time::{Duration, Instant};

use super::facade::Broker;
use crate::base::diagnostic::Result;
use crate::base::values::Seconds;
use crate::monitoring::GracePeriod;
use crate::runs::AdvanceOptions;
use crate::storage::Listener;

/// How long a server waits for the process that made a change to review the bookings, before it does the review itself.
const REVIEW_PATIENCE: Duration = Duration::from_secs(5);
/// The time between two searches for records that are past their retention.
const PURGE_PERIOD: Duration = Duration::from_secs(600);

/// What a server knows after it has caught up.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ServerStatus {
    pub last_event: u64,
    /// Whether this server is the one that does the timed duties for all on its database.
    pub is_leader: bool,
}

/// What one round of background work leaves for the next.
#[derive(Default)]
pub struct BackgroundState {
    listener: Listener,
    grace_period: GracePeriod,
    /// When the runs are next advanced.
    next_round: Option<Instant>,
    /// How many times the runs have been advanced.
    rounds: u64,
    /// When this process first saw that a review of the bookings was due.
    review_due_since: Option<Instant>,
    /// When old records were last deleted, and under which retention.
    last_purge: Option<(Instant, Seconds)>,
}

impl Broker {
    /// Does one round of a server's background work. It waits a moment for changes to the database and catches up with
    /// them. If this server has the timed duties, it does those too.
    pub(crate) fn do_background_round(&self, state: &mut BackgroundState) -> Result<ServerStatus> {
        self.is_served.store(true, std::sync::atomic::Ordering::Relaxed);
        let is_leader = state.listener.wait(&self.database)?;
        self.monitor.flush_reports()?;
        self.catch_up()?;
        if is_leader {
            self.do_duties(state, true)?;
        } else {
            state.grace_period = GracePeriod::default();
        }
        Ok(ServerStatus { last_event: self.last_event()?, is_leader })
    }

    /// Does one round of background work for an agent that opens the database itself, where there may be no server.
    pub(crate) fn do_agent_round(&self, state: &mut BackgroundState) -> Result<()> {
        self.monitor.flush_reports()?;
        self.do_duties(state, false)
    }

    /// Does the timed duties for bookings, nodes and runs. If `watches` is set, nodes whose agents are silent are
    /// marked as unreachable. Only a server sets it, because only a server hears from all agents.
    fn do_duties(&self, state: &mut BackgroundState, watches: bool) -> Result<()> {
        self.finish_upgrade()?;
        self.bookings.do_timed_duties(&self.caller)?;
        let started = Instant::now();
        if self.clock.is_replaced() || state.next_round.is_some_and(|next| started < next) {
            return Ok(());
        }
        let controls = &self.bookings.settings()?.controls;
        let grace_has_passed = state.grace_period.grace_has_passed(self.clock.now(), controls.monitoring.period());
        if grace_has_passed && watches {
            self.monitor.watch_nodes()?;
        }
        self.finish_abandoned_review(state)?;
        state.rounds += 1;
        self.runs
            .advance_runs(&self.caller, AdvanceOptions { replans: state.rounds.is_multiple_of(5), grace_has_passed })?;
        if let Some(retention) = controls.retention {
            self.delete_old_records(state, retention)?;
        }
        // The pause grows with the time that this round took, so that many runs cannot keep the thread busy.
        state.next_round =
            Some(started + (3 * started.elapsed()).clamp(Duration::from_secs(1), Duration::from_secs(60)));
        Ok(())
    }

    /// Reviews the bookings if a review has been due for so long that the process which was to do it may have died.
    fn finish_abandoned_review(&self, state: &mut BackgroundState) -> Result<()> {
        if !self.bookings.is_review_due()? {
            state.review_due_since = None;
        } else if state.review_due_since.get_or_insert_with(Instant::now).elapsed() >= REVIEW_PATIENCE {
            state.review_due_since = None;
            self.bookings.review_if_due(&self.caller)?;
        }
        Ok(())
    }

    /// Deletes the runs and forwarded bookings that are past `retention`, unless that was done lately.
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
        self.finish_upgrade()?;
        self.federation.do_peer_duties()
    }

    /// Takes in what other processes have changed, so that the next request does not have to.
    pub(crate) fn catch_up(&self) -> Result<()> {
        self.snapshot().map(drop)
    }

    /// Fails unless the broker has caught up with its database, and could store a booking there.
    pub(crate) fn check_ready(&self) -> Result<()> {
        self.catch_up()?;
        self.database.check_writable()
    }

    /// Saves an image of the reasoned store, if that would let the next process start sooner.
    pub(crate) fn save_image_if_due(&self) {
        self.sources.save_image_if_due();
    }

    /// Closes the database for all clones of this broker, which leaves an SQLite database as one whole file.
    pub(crate) fn close(&self) -> Result<()> {
        self.save_image_if_due();
        self.database.close()
    }
}
