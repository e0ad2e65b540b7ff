//! Keeps Slurm in step with the broker. Each round reads Slurm's state, and corrects what differs from the broker's.

mod batch;
mod cluster;
mod listing;
mod reservations;

use self::batch::Batch;
use self::cluster::Cluster;
use super::config::Config;
use super::logins::Logins;
use super::supervisor::TaskSupervisor;
use crate::api::agents::{AgentScope, Enforcement, Reservation, WorkRequest};
use crate::api::operations as op;
use crate::base::diagnostic::Result;
use crate::broker::Service;

pub struct Connector<'a> {
    service: &'a Service,
    cluster: Cluster<'a>,
    supervisor: TaskSupervisor<'a, Batch<'a>>,
    /// The reservations of the last round, each with the reason if Slurm does not fully enforce it.
    answers: Vec<(Reservation, Option<String>)>,
    /// Whether the jobs left by an earlier agent have been cancelled, which is done once.
    has_swept: bool,
}

impl<'a> Connector<'a> {
    pub fn of(service: &'a Service, config: &'a Config) -> Option<Self> {
        let cluster = Cluster { config, settings: config.slurm.as_ref()? };
        let supervisor = TaskSupervisor::new(Batch { cluster, reserved: Vec::new() }, Logins::Mapped(config));
        Some(Self { service, cluster, supervisor, answers: Vec::new(), has_swept: false })
    }

    /// Runs one round: exchanges tasks with the broker and updates the reservations. Returns whether any job is under
    /// way.
    pub fn tend(&mut self) -> Result<bool> {
        self.supervisor.tend()?;
        let request = WorkRequest {
            scope: AgentScope::Source(self.cluster.settings.name.clone()),
            private: None,
            users: self.cluster.config.users.keys().cloned().collect(),
            recipes: Vec::new(),
            tasks: self.supervisor.news(),
            installs: Default::default(),
        };
        self.supervisor.align(self.service.call::<op::ExchangeWork>(&request)?.tasks)?;
        if !self.has_swept {
            self.cluster.cancel_strays(|id| self.supervisor.has(id))?;
            self.has_swept = true;
        }
        self.enforce()?;
        self.supervisor.tend().map(|()| !self.supervisor.is_idle())
    }

    /// Tells the broker what else occupies the cluster, makes the reservations that the broker wants, and reports which
    /// of them Slurm enforces.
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
        self.supervisor.executor.reserved = reserved;
        let previous_answers = std::mem::replace(&mut request.answers, answers);
        if previous_answers != request.answers {
            tell(&request)?;
        }
        self.answers = request.answers;
        Ok(())
    }
}
