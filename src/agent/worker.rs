//! The steps and the installs that this machine is given.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::hooks::Hooks;
use super::installer::Installer;
use super::jobs::Processes;
use super::logins::Logins;
use super::reporter::StatusReporter;
use super::supervisor::TaskSupervisor;
use crate::api::agents::{AgentScope, Install, WorkRequest};
use crate::api::operations as op;
use crate::base::diagnostic::{Code, Error, Result};

/// With its outcome, once it is done.
type InstallTask = (Install, Option<Result<()>>);

/// Its steps are tended by one thread, and its tools by another, since an install takes its time.
pub struct Worker<'a> {
    pub reporter: &'a StatusReporter<'a>,
    /// Those for the start of a booking run before its first step does.
    pub hooks: Option<&'a Hooks<'a>>,
    private: Option<String>,
    shift: Mutex<TaskSupervisor<'a, Processes<'a>>>,
    /// By id.
    installs: Mutex<BTreeMap<String, InstallTask>>,
    is_busy: AtomicBool,
}

impl<'a> Worker<'a> {
    /// A `private` one takes only what is meant for it, and runs that under this process's login.
    pub fn new(reporter: &'a StatusReporter<'a>, private: Option<String>) -> Self {
        let logins = if private.is_some() { Logins::Own } else { Logins::Mapped(reporter.config) };
        let shift = TaskSupervisor::new(Processes::new(logins), logins).into();
        Self { reporter, hooks: None, private, shift, installs: Mutex::default(), is_busy: false.into() }
    }

    /// Whether it has steps under way.
    pub fn is_busy(&self) -> bool {
        self.is_busy.load(Ordering::Relaxed)
    }

    /// One exchange with the broker.
    pub fn tend_steps(&self) -> Result<()> {
        let StatusReporter { service, config, node, .. } = self.reporter;
        let mut shift = self.shift.lock();
        shift.tend()?;
        let outcome = |(id, (_, outcome)): (&String, &InstallTask)| {
            Some((id.clone(), outcome.clone()?.err().map(|it| it.to_string())))
        };
        let request = WorkRequest {
            scope: AgentScope::Node(node.clone()),
            private: self.private.clone(),
            users: config.users.keys().filter(|_| config.slurm.is_none()).cloned().collect(),
            recipes: config.recipes.clone(),
            tasks: shift.news(),
            installs: self.installs.lock().iter().filter_map(outcome).collect(),
        };
        let work = service.call::<op::ExchangeWork>(&request)?;
        {
            let mut installs = self.installs.lock();
            installs.retain(|id, _| work.installs.iter().any(|it| it.id == *id));
            work.installs.into_iter().for_each(|it| _ = installs.entry(it.id.clone()).or_insert((it, None)));
        }
        if let Some(hooks) = self.hooks.filter(|_| work.tasks.iter().any(|task| !shift.has(&task.id))) {
            hooks.follow_holdings()?;
        }
        shift.align(work.tasks)?;
        self.is_busy.store(!shift.is_idle(), Ordering::Relaxed);
        shift.tend()
    }

    /// Carries out what it was asked to. The broker hears that an install is done only once it is registered.
    pub fn tend_tools(&self) -> Result<()> {
        let next =
            || self.installs.lock().values().find(|(_, outcome)| outcome.is_none()).map(|(install, _)| install.clone());
        while let Some(install) = next() {
            let outcome = self.installer().carry_out(&install);
            while let Err(error) = self.reporter.report() {
                if !is_passing(&error) {
                    return Err(error);
                }
                std::thread::sleep(self.reporter.config.poll().duration());
            }
            self.installs.lock().get_mut(&install.id).into_iter().for_each(|(_, slot)| *slot = Some(outcome.clone()));
        }
        Ok(())
    }

    /// Returns what is wrong with them. Nothing is removed from under a step.
    pub fn inspect_tools(&self) -> Vec<Error> {
        self.installer().inspect(!self.is_busy())
    }

    fn installer(&self) -> Installer<'_> {
        Installer { config: self.reporter.config, memory: &self.reporter.memory }
    }
}

/// Whether it may be gone at the next try.
pub fn is_passing(error: &Error) -> bool {
    matches!(error.code(), Code::Io | Code::Unreachable | Code::Overloaded | Code::RateLimited)
}
