//! The worker, which fetches this machine's steps and installs from the broker and carries them out.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::guard::CardGuard;
use super::hooks::Hooks;
use super::installer::Installer;
use super::jobs::{Processes, WATCHDOG, local_script};
use super::keeper::Keepers;
use super::logins::Logins;
use super::reporter::StatusReporter;
use super::supervisor::{Executor, TaskSupervisor};
use crate::api::agents::{AgentScope, Install, Task, WorkRequest};
use crate::api::operations as op;
use crate::base::diagnostic::{Code, Error, Result};

/// An install, with its outcome once it is done.
type InstallTask = (Install, Option<Result<()>>);

/// Carries out one machine's work. One thread tends the steps and another the tools, since an install can take long.
pub struct Worker<'a> {
    pub reporter: &'a StatusReporter<'a>,
    /// The owner's hooks. The worker runs a booking's start hooks itself, so that they come before the booking's first
    /// step.
    pub hooks: Option<&'a Hooks<'a>>,
    /// The guard of the machine's cards. The worker calls on it too, so that a step finds its cards unlocked.
    pub guard: Option<&'a Mutex<CardGuard<'a>>>,
    private: Option<String>,
    supervisor: Mutex<TaskSupervisor<'a, dyn Executor + Send + 'a>>,
    /// The install tasks, by id.
    installs: Mutex<BTreeMap<String, InstallTask>>,
    is_busy: AtomicBool,
}

impl<'a> Worker<'a> {
    /// Makes a worker. One with a `private` name takes only the work addressed to that name, and runs it under this
    /// process's login and for no longer than this process lives.
    pub fn new(reporter: &'a StatusReporter<'a>, private: Option<String>) -> Self {
        let logins = if private.is_some() { Logins::Own } else { Logins::Mapped(reporter.config) };
        let launch =
            move |task: &Task| Ok((logins.call(&task.user, &WATCHDOG)?.command, local_script(task, reporter)?));
        let executor: Box<dyn Executor + Send> =
            if private.is_some() { Box::new(Processes::new(launch)) } else { Box::new(Keepers::new(reporter)) };
        let supervisor = TaskSupervisor::new(executor, logins).into();
        Self {
            reporter,
            hooks: None,
            guard: None,
            private,
            supervisor,
            installs: Mutex::default(),
            is_busy: false.into(),
        }
    }

    /// Whether the worker has steps under way.
    pub fn is_busy(&self) -> bool {
        self.is_busy.load(Ordering::Relaxed)
    }

    /// Tells the broker how the steps and installs are going, receives the work that this machine should have, and
    /// starts or stops steps accordingly.
    pub fn tend_steps(&self) -> Result<()> {
        let StatusReporter { service, config, node, .. } = self.reporter;
        let mut supervisor = self.supervisor.lock();
        supervisor.tend()?;
        let outcome = |(id, (_, outcome)): (&String, &InstallTask)| {
            Some((id.clone(), outcome.clone()?.err().map(|it| it.to_string())))
        };
        let request = WorkRequest {
            scope: AgentScope::Node(node.clone()),
            private: self.private.clone(),
            users: config.users.keys().filter(|_| config.slurm.is_none()).cloned().collect(),
            has_same_logins: config.same_login && config.slurm.is_none(),
            recipes: config.recipes.clone(),
            tasks: supervisor.news(),
            installs: self.installs.lock().iter().filter_map(outcome).collect(),
        };
        let work = service.call::<op::ExchangeWork>(&request)?;
        {
            let mut installs = self.installs.lock();
            installs.retain(|id, _| work.installs.iter().any(|it| it.id == *id));
            for install in work.installs {
                installs.entry(install.id.clone()).or_insert((install, None));
            }
        }
        if let Some(hooks) = self.hooks {
            supervisor.held = hooks.hold_back(&work.tasks, |task| !supervisor.has(&task.id))?;
        }
        if work.tasks.iter().any(|task| !supervisor.has(&task.id)) {
            // The guard's own duty logs its faults, and they must not hold up a step.
            _ = self.guard.map(|guard| guard.lock().tend());
        }
        supervisor.align(work.tasks)?;
        self.is_busy.store(!supervisor.is_idle(), Ordering::Relaxed);
        supervisor.tend()
    }

    /// Carries out the pending installs. Each is marked done only after a report has registered its result with the
    /// broker.
    pub fn tend_tools(&self) -> Result<()> {
        let next =
            || self.installs.lock().values().find(|(_, outcome)| outcome.is_none()).map(|(install, _)| install.clone());
        while let Some(install) = next() {
            let outcome = self.installer().carry_out(&install);
            while let Err(error) = self.reporter.report() {
                if !is_transient(&error) {
                    return Err(error);
                }
                std::thread::sleep(self.reporter.config.poll().duration());
            }
            if let Some((_, slot)) = self.installs.lock().get_mut(&install.id) {
                *slot = Some(outcome);
            }
        }
        Ok(())
    }

    /// Checks the installed tools, and returns the faults. Broken ones are cleared away only while no step is under way
    /// and no booking holds the node.
    pub fn inspect_tools(&self) -> Vec<Error> {
        let scope = AgentScope::Node(self.reporter.node.clone());
        let is_unbooked =
            || self.reporter.service.call::<op::ListHoldings>(&scope).is_ok_and(|it| it.holdings.is_empty());
        self.installer().inspect(|| !self.is_busy() && is_unbooked())
    }

    fn installer(&self) -> Installer<'_> {
        Installer { config: self.reporter.config, memory: &self.reporter.memory }
    }
}

/// Whether an error is temporary, so that another try may succeed.
pub fn is_transient(error: &Error) -> bool {
    matches!(error.code(), Code::Io | Code::Unreachable | Code::Overloaded | Code::RateLimited)
}
