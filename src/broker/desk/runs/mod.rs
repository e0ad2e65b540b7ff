//! Runs. Each step gets a booking, and when that starts, an attempt at it is handed to a worker.
//!
//! Nothing about a run is in memory. Each change to one is a transaction, together with its bookings, its charges and
//! its events, and [`Broker::advance`] does whatever is next for it, so any process can take it further.

mod advance;
mod assumptions;
mod crew;
mod deployments;
mod dispatch;
mod flows;
mod kit;
mod outcomes;
mod seating;
mod shown;
mod submit;
mod work;

pub use self::advance::Look;
use super::Desk;
use crate::api::{Notice, Topic};
use crate::base::diagnostic::{Code, Error, Result};
use crate::broker::Broker;
use crate::execution::Run;

impl Broker {
    fn stored_run(&self, id: &str) -> Result<Run> {
        self.database.read(|tables| tables.record(id))?.ok_or_else(|| unknown(id))
    }

    /// One transaction on a run, unless it has ended. Returns it as it is then.
    fn amend_run(&self, id: &str, work: impl FnOnce(&mut Desk<'_>, &mut Run) -> Result<()>) -> Result<Run> {
        self.at_desk(|desk| desk.amend_run(id, work))
    }
}

impl Desk<'_> {
    fn amend_run(&mut self, id: &str, work: impl FnOnce(&mut Self, &mut Run) -> Result<()>) -> Result<Run> {
        let before: Run = self.tables.record(id)?.ok_or_else(|| unknown(id))?;
        let mut run = before.clone();
        if run.end.is_none() {
            work(self, &mut run)?;
        }
        if run != before {
            self.save_run(&run, run.state() != before.state())?;
        }
        Ok(run)
    }

    fn save_run(&self, run: &Run, is_news: bool) -> Result<()> {
        self.tables.put(run)?;
        let notice = Notice {
            run: Some(run.id.clone()),
            owner: Some(run.client.name.clone()),
            state: Some(run.state().to_string()),
            note: shown::reason(run),
            ..Notice::new(Topic::Run, self.now.timestamp())
        };
        if is_news { self.tables.announce(&notice) } else { Ok(()) }
    }
}

fn unknown(id: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no run `{id}`")).with_help("`gridmatch runs --all` lists them")
}
