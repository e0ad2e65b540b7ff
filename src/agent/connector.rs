//! Keeps a batch system in step with the broker. Each round reads the batch system's state, tells the broker, and
//! corrects what differs from the broker's answer. Nothing here knows which batch system it is.

use super::batch_system::{BatchSystem, Reserved, Survey};
use super::config::Config;
use super::hooks::Hooks;
use super::logins::Logins;
use super::slurm::Slurm;
use super::supervisor::TaskSupervisor;
use crate::api::agents::{AgentScope, WorkRequest};
use crate::api::enforcement::{Enforcement, Reservation, Reservations};
use crate::api::operations as op;
use crate::base::diagnostic::{Error, Result};
use crate::broker::Service;

pub struct Connector<'a> {
    service: &'a Service,
    config: &'a Config,
    /// The name of the source that describes the batch system's nodes.
    source: &'a str,
    supervisor: TaskSupervisor<'a, dyn BatchSystem + 'a>,
    /// The answers of the last round.
    answers: Vec<(Reservation, Option<String>)>,
}

impl<'a> Connector<'a> {
    /// The connector for the batch system that the configuration names, if it names one.
    pub fn of(service: &'a Service, config: &'a Config) -> Option<Self> {
        let settings = config.slurm.as_ref()?;
        let system: Box<dyn BatchSystem> = Box::new(Slurm::new(config, settings));
        let supervisor = TaskSupervisor::new(system, Logins::Mapped(config));
        Some(Self { service, config, source: &settings.name, supervisor, answers: Vec::new() })
    }

    /// Whether any task is under way.
    pub fn is_busy(&self) -> bool {
        !self.supervisor.is_idle()
    }

    /// Runs one round: exchanges tasks with the broker and updates the reservations. Returns warnings.
    pub fn tend(&mut self, hooks: Option<&Hooks<'_>>) -> Result<Vec<Error>> {
        self.supervisor.tend()?;
        let request = WorkRequest {
            scope: AgentScope::Source(self.source.to_owned()),
            private: None,
            users: self.config.users.keys().cloned().collect(),
            has_same_logins: self.config.same_login,
            recipes: Vec::new(),
            tasks: self.supervisor.news(),
            installs: Default::default(),
        };
        let tasks = self.service.call::<op::ExchangeWork>(&request)?.tasks;
        if let Some(hooks) = hooks {
            self.supervisor.held = hooks.hold_back(&tasks, |task| !self.supervisor.has(&task.id))?;
        }
        self.supervisor.align(tasks)?;
        let faults = self.enforce(Some(self.config.poll().0.try_into().unwrap_or(u32::MAX)))?;
        self.supervisor.tend().map(|()| faults)
    }

    /// Makes the reservations that the broker wants, and tells it which of them hold. `period` is the number of seconds
    /// until this is done again. Returns warnings.
    pub fn enforce(&mut self, period: Option<u32>) -> Result<Vec<Error>> {
        let wanted = self.tell(period)?;
        let Reserved { answers, faults } = self.supervisor.executor.reserve(&wanted)?;
        if answers != self.answers {
            self.answers = answers;
            // A job may have started just before a reservation was made, so the new answers go with a new survey.
            self.tell(period)?;
        }
        Ok(faults)
    }

    fn tell(&mut self, period: Option<u32>) -> Result<Reservations> {
        let Survey { cluster, outside, jobs } = self.supervisor.executor.survey()?;
        let source = self.source.to_owned();
        self.service.call::<op::Enforce>(&Enforcement {
            source,
            period,
            cluster,
            outside,
            jobs,
            answers: self.answers.clone(),
        })
    }
}
