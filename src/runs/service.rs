//! Runs. Each step gets a booking, and when that starts, an attempt at it is handed to a worker.
//!
//! Nothing about a run is kept in memory. Each change to one is committed together with its bookings, its charges and
//! its events, and [`RunService::advance`] does whatever is next for it, so any process can take it further.

use std::sync::Arc;

use super::record::{RunRecord, reason};
use crate::api::{Caller, Notice, Topic};
use crate::base::clock::Clock;
use crate::base::diagnostic::{Code, Error, Result};
use crate::bookings::{BookingService, Draft};
use crate::matching::MatchService;
use crate::sources::SourceService;
use crate::storage::Database;

pub struct RunService {
    pub(super) database: Arc<Database>,
    pub(super) sources: Arc<SourceService>,
    pub(super) matcher: Arc<MatchService>,
    pub(super) bookings: Arc<BookingService>,
    pub(super) clock: Clock,
}

/// A draft of a change to the bookings, which changes runs too.
pub struct RunDraft<'a> {
    pub draft: &'a mut Draft,
    pub runs: &'a RunService,
}

impl std::ops::Deref for RunDraft<'_> {
    type Target = Draft;

    fn deref(&self) -> &Draft {
        self.draft
    }
}

impl RunService {
    pub fn new(
        database: Arc<Database>,
        sources: Arc<SourceService>,
        matcher: Arc<MatchService>,
        bookings: Arc<BookingService>,
        clock: Clock,
    ) -> Self {
        Self { database, sources, matcher, bookings, clock }
    }

    pub fn stored_run(&self, id: &str) -> Result<RunRecord> {
        self.database.read(|tables| tables.record(id))?.ok_or_else(|| unknown(id))
    }

    /// Works a change out and commits it. `work` is run again if what it read has changed meanwhile.
    pub fn change<T>(&self, caller: &Caller, mut work: impl FnMut(&mut RunDraft<'_>) -> Result<T>) -> Result<T> {
        self.bookings.change(caller, |draft| work(&mut RunDraft { draft, runs: self }))
    }

    /// Changes a run, unless it has ended, and returns it as it is then.
    pub fn amend_run(
        &self,
        caller: &Caller,
        id: &str,
        mut work: impl FnMut(&mut RunDraft<'_>, &mut RunRecord) -> Result<()>,
    ) -> Result<RunRecord> {
        self.change(caller, |draft| draft.amend_run(id, &mut work))
    }
}

impl RunDraft<'_> {
    pub fn amend_run(
        &mut self,
        id: &str,
        work: impl FnOnce(&mut Self, &mut RunRecord) -> Result<()>,
    ) -> Result<RunRecord> {
        let before: RunRecord = self.record(id)?.ok_or_else(|| unknown(id))?;
        let mut run = before.clone();
        if run.end.is_none() {
            work(self, &mut run)?;
        }
        if run != before {
            self.save_run(&run, run.state() != before.state())?;
        }
        Ok(run)
    }

    /// Stores the run. If `is_news` is set, its state is announced as an event.
    pub fn save_run(&mut self, run: &RunRecord, is_news: bool) -> Result<()> {
        self.draft.put(run)?;
        let notice = Notice {
            run: Some(run.id.clone()),
            owner: Some(run.customer.name.clone()),
            state: Some(run.state().to_string()),
            note: reason(run),
            ..Notice::new(Topic::Run, self.now.timestamp())
        };
        if is_news {
            self.draft.announce(notice);
        }
        Ok(())
    }
}

fn unknown(id: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no run `{id}`")).with_command_help("`gridmatch runs --all` lists them")
}

/// What a call that advances runs is to check.
#[derive(Clone, Copy)]
pub struct AdvanceOptions {
    /// Whether to plan the waiting steps again, in case one could start sooner.
    pub replans: bool,
    /// Whether workers have had time to report, so that their silence is not the broker's own fault.
    pub grace_has_passed: bool,
}
