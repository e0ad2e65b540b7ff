//! Stopping a search or a query that has run for too long, or whose client has left.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::diagnostic::{Code, Error, Result};

/// Stops a request's searches from another thread.
#[derive(Clone, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// The conditions on which work has to stop: a cancellation, a time limit, or both. The default has neither.
#[derive(Clone, Default)]
pub struct Deadline {
    cancellation: Option<Cancellation>,
    limit: Option<TimeLimit>,
}

#[derive(Clone, Copy)]
struct TimeLimit {
    started: Instant,
    allowed: Duration,
    /// The word for the work, such as `query`, in the error that says it was stopped.
    noun: &'static str,
}

impl Deadline {
    pub fn on_cancellation(cancellation: Cancellation) -> Self {
        Self { cancellation: Some(cancellation), limit: None }
    }

    /// Whether the work has a client who can cancel it by leaving.
    pub fn can_be_cancelled(&self) -> bool {
        self.cancellation.is_some()
    }

    /// Returns this deadline with a time limit of `allowed` from now, unless it has a time limit already. `noun` is the
    /// word for the work, such as `query`, in the error that says it was stopped.
    pub fn within(&self, allowed: Duration, noun: &'static str) -> Self {
        let limit = self.limit.unwrap_or(TimeLimit { started: Instant::now(), allowed, noun });
        Self { limit: Some(limit), ..self.clone() }
    }

    pub fn has_passed(&self) -> bool {
        self.is_cancelled() || self.overrun_limit().is_some()
    }

    /// Fails if the work was cancelled or has run out of time.
    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            let noun = self.limit.map_or("request", |limit| limit.noun);
            return Err(Error::new(Code::QueryBudget, format!("the {noun} was cancelled")));
        }
        match self.overrun_limit() {
            Some(TimeLimit { allowed, noun, .. }) => {
                Err(Error::new(Code::QueryBudget, format!("the {noun} ran past its deadline of {allowed:?}")))
            }
            None => Ok(()),
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancellation.as_ref().is_some_and(|flag| flag.0.load(Ordering::Relaxed))
    }

    fn overrun_limit(&self) -> Option<TimeLimit> {
        self.limit.filter(|limit| limit.started.elapsed() > limit.allowed)
    }
}
