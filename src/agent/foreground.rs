//! Makes this process the worker of one run or one install on this machine, so that no agent has to be set up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::config::Config;
use super::reporter::{Mode, StatusReporter};
use super::worker::Worker;
use crate::base::diagnostic::Result;
use crate::broker::{Broker, Service};

const PAUSE: Duration = Duration::from_millis(50);

/// A worker that takes only the work of one command, and lives for as long as that command.
pub struct Foreground<'w, 'a> {
    pub name: String,
    /// The broker's name for this machine.
    pub node: &'a str,
    worker: &'w Worker<'a>,
}

impl Foreground<'_, '_> {
    /// Reports this machine to the broker in this process, and calls `work` with a private worker. The worker is called
    /// `name`, or gets a random name, and is dismissed afterwards.
    pub fn with<T>(
        broker: &Broker,
        config: &Config,
        name: Option<String>,
        work: impl FnOnce(&Foreground<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let name = name.unwrap_or_else(|| format!("foreground/{:016x}", fastrand::u64(..)));
        let operator = broker.as_operator();
        let service = Service::Local(operator.clone().into());
        let reporter = StatusReporter::new(&service, config, Mode::Foreground)?;
        let worker = Worker::new(&reporter, Some(name.clone()));
        let is_over = AtomicBool::new(false);
        worker.inspect_tools();
        reporter.report()?;
        worker.tend_steps()?;
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) && worker.tend_tools().is_ok() {
                    std::thread::sleep(PAUSE);
                }
            });
            let outcome = work(&Foreground { name: name.clone(), node: &reporter.node, worker: &worker });
            is_over.store(true, Ordering::Relaxed);
            outcome
        });
        operator.remove_worker(&name).and(outcome)
    }

    /// Exchanges work with the broker once, and starts or stops steps accordingly.
    pub fn tend(&self) -> Result<()> {
        self.worker.tend_steps()
    }
}
