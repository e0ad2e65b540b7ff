//! Slurm as a batch system. It is driven through the text of its commands, which every version has.

mod access;
mod commands;
mod job_script;
mod jobs;
mod listing;
mod partitions;
mod reconcile;
mod reservations;
mod setup;
mod shares;
mod state;
mod steps;
mod verdict;

use std::time::Instant;

use self::listing::Existing;
use self::setup::Setup;
pub use self::state::Slurm;
use super::batch_system::{BatchSystem, Reserved, Survey};
use super::config::at_least_a_second;
use crate::api::enforcement::Reservations;
use crate::base::diagnostic::Result;
use crate::base::values::Seconds;

impl BatchSystem for Slurm<'_> {
    fn survey(&mut self) -> Result<Survey> {
        let period = at_least_a_second(self.settings.every, Seconds(30)).duration();
        if self.setup_read_at.is_none_or(|at| at.elapsed() >= period) {
            self.setup = Setup::read()?;
            self.setup_read_at = Some(Instant::now());
        }
        let partitions = partitions::read(&self.setup)?;
        if partitions != self.partitions {
            self.partitions = partitions;
            self.verdicts.clear();
        }
        self.existing = listing::reservations()?;
        let outside = self.others_reservations().map(Existing::as_outside).collect();
        Ok(Survey { cluster: self.cluster(), outside, jobs: self.jobs()? })
    }

    fn reserve(&mut self, wanted: &Reservations) -> Result<Reserved> {
        self.reconcile(wanted)
    }
}
