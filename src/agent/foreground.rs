//! This process as the worker of one run or one install, on this machine and with nothing set up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::config::Config;
use super::herald::{Herald, Mode};
use super::worker::Worker;
use crate::base::diagnostic::Result;
use crate::broker::{Broker, Service};

const PAUSE: Duration = Duration::from_millis(50);

pub struct Foreground<'a> {
    pub name: String,
    /// This machine, as the broker calls it.
    pub node: &'a str,
    worker: &'a Worker<'a>,
}

impl Foreground<'_> {
    /// Shows this machine to the broker in this process, and does `work` with a worker of that name, or a new one.
    pub fn with<T>(
        broker: &Broker,
        config: &Config,
        name: Option<String>,
        work: impl FnOnce(&Foreground<'_>) -> Result<T>,
    ) -> Result<T> {
        let (name, operator) =
            (name.unwrap_or_else(|| format!("foreground/{:016x}", fastrand::u64(..))), broker.as_operator());
        let service = Service::Local(operator.clone().into());
        let herald = Herald::new(&service, config, Mode::Foreground)?;
        let (worker, is_over) = (Worker::new(&herald, Some(name.clone())), AtomicBool::new(false));
        worker.inspect_tools();
        herald.report()?;
        worker.tend_steps()?;
        let outcome = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) && worker.tend_tools().is_ok() {
                    std::thread::sleep(PAUSE);
                }
            });
            let outcome = work(&Foreground { name: name.clone(), node: &herald.node, worker: &worker });
            is_over.store(true, Ordering::Relaxed);
            outcome
        });
        operator.dismiss(&name).and(outcome)
    }

    pub fn tend(&self) -> Result<()> {
        self.worker.tend_steps()
    }
}
