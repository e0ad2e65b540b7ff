//! Slurm, kept in step with the broker. Each round reads what it has, and makes up the difference.

mod batch;
mod listing;
mod reservations;

use self::batch::Batch;
use super::config::{Config, Slurm};
use super::logins::Logins;
use super::process::Call;
use super::supervisor::TaskSupervisor;
use crate::api::agents::{AgentScope, Enforcement, Reservation, WorkRequest};
use crate::api::operations as op;
use crate::base::diagnostic::Result;
use crate::broker::Service;

pub struct Connector<'a> {
    service: &'a Service,
    cluster: Cluster<'a>,
    shift: TaskSupervisor<'a, Batch<'a>>,
    /// What came of the last round.
    answers: Vec<(Reservation, Option<String>)>,
    has_swept: bool,
}

#[derive(Clone, Copy)]
struct Cluster<'a> {
    config: &'a Config,
    settings: &'a Slurm,
}

impl Cluster<'_> {
    /// Of a reservation or a job.
    fn name_for(self, name: &str) -> String {
        format!("{}-{name}", self.settings.prefix.0)
    }

    /// What the broker calls it, if it is ours.
    fn own(self, name: &str) -> Option<&str> {
        name.strip_prefix(&self.settings.prefix.0)?.strip_prefix('-')
    }
}

/// Times go in as UTC, and come out as seconds since the epoch.
fn slurm(words: impl IntoIterator<Item = impl AsRef<str>>) -> Result<String> {
    Call::of(words).with([("TZ", "UTC"), ("SLURM_TIME_FORMAT", "%s")]).output()
}

impl<'a> Connector<'a> {
    pub fn of(service: &'a Service, config: &'a Config) -> Option<Self> {
        let cluster = Cluster { config, settings: config.slurm.as_ref()? };
        let shift = TaskSupervisor::new(Batch { cluster, reserved: Vec::new() }, Logins::Mapped(config));
        Some(Self { service, cluster, shift, answers: Vec::new(), has_swept: false })
    }

    /// One round. Returns whether there are jobs under way.
    pub fn tend(&mut self) -> Result<bool> {
        self.shift.tend()?;
        let request = WorkRequest {
            scope: AgentScope::Source(self.cluster.settings.name.clone()),
            private: None,
            users: self.cluster.config.users.keys().cloned().collect(),
            recipes: Vec::new(),
            tasks: self.shift.news(),
            installs: Default::default(),
        };
        self.shift.align(self.service.call::<op::ExchangeWork>(&request)?.tasks)?;
        if !self.has_swept {
            self.cluster.cancel_strays(|id| self.shift.has(id))?;
            self.has_swept = true;
        }
        self.enforce()?;
        self.shift.tend().map(|()| !self.shift.is_idle())
    }

    pub fn enforce(&mut self) -> Result<()> {
        let existing = listing::reservations()?;
        let outside = self.cluster.outside(&existing)?;
        let mut request = Enforcement {
            source: self.cluster.settings.name.clone(),
            outside,
            answers: std::mem::take(&mut self.answers),
        };
        let tell = |request: &Enforcement| self.service.call::<op::Enforce>(request);
        let (answers, reserved) = self.cluster.reconcile(&existing, tell(&request)?.reservations);
        self.shift.executor.reserved = reserved;
        if std::mem::replace(&mut request.answers, answers) != request.answers {
            tell(&request)?;
        }
        self.answers = request.answers;
        Ok(())
    }
}
