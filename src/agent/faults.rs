//! Tells the broker what fails on the agent's nodes, so that it is not only in the agent's log.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::api::faults::{Fault, FaultKind, FaultReport};
use crate::api::operations as op;
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::Service;

/// How often faults that last are told again, in case the broker has been restored.
const REPEAT: Duration = Duration::from_secs(60);

/// Remembers the latest report of each scope and kind, with the time when it was sent.
#[derive(Default)]
pub struct FaultSender(Mutex<Vec<(FaultReport, Instant)>>);

impl FaultSender {
    /// Sends a report, unless the broker has it already.
    pub fn send(&self, service: &Service, report: FaultReport) -> Result<()> {
        let mut sent = self.0.lock();
        let is_known = |(known, at): &(FaultReport, Instant)| {
            *known == report && (report.faults.is_empty() || at.elapsed() < REPEAT)
        };
        if report.kind != FaultKind::Hook && sent.iter().any(is_known) {
            return Ok(());
        }
        service.call::<op::TakeFaults>(&report)?;
        sent.retain(|(known, _)| (&known.scope, known.kind) != (&report.scope, report.kind));
        sent.push((report, Instant::now()));
        Ok(())
    }
}

impl Fault {
    /// A failure on the agent's own node, which is of no booking.
    pub fn of(subject: String, error: &Error) -> Self {
        Self { subject, cause: error.message().to_owned(), node: None, booking: None }
    }

    pub fn as_warning(&self) -> Error {
        Error::new(Code::Io, format!("{}: {}", self.subject, self.cause))
    }
}
