//! One Slurm cluster: the names that we give things on it, and calling its commands.

use crate::agent::config::{Config, Slurm};
use crate::agent::process::Call;
use crate::base::diagnostic::Result;

#[derive(Clone, Copy)]
pub struct Cluster<'a> {
    pub config: &'a Config,
    pub settings: &'a Slurm,
}

impl Cluster<'_> {
    /// Slurm's name for one of our reservations or jobs: the configured prefix, and then `name`.
    pub fn name_for(self, name: &str) -> String {
        format!("{}-{name}", self.settings.prefix.0)
    }

    /// The reverse of `name_for`. Returns `None` if the name lacks our prefix.
    pub fn own(self, name: &str) -> Option<&str> {
        name.strip_prefix(&self.settings.prefix.0)?.strip_prefix('-')
    }
}

/// Runs a Slurm command. Times in its arguments are read as UTC, and it prints times as seconds since the epoch.
pub fn slurm(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<String> {
    Call::of(words).with([("TZ", "UTC"), ("SLURM_TIME_FORMAT", "%s")]).output()
}
