//! What the owner's own programs find out. They may take a minute each, so they run apart from the heartbeat.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::config::{Benchmark, at_least_a_second};
use super::process::{Call, MINUTE};
use super::providers::{provide, result_of};
use super::reporter::{Latest, StatusReporter};
use crate::base::diagnostic::{Error, Result};
use crate::base::values::{Instant, Quantity, Seconds};

impl StatusReporter<'_> {
    /// Returns what went wrong. A provider that fails gives no value.
    pub fn ask_providers(&self) -> Vec<Error> {
        let Latest { machine, values, acknowledgement, .. } = self.latest();
        let mut provided = BTreeMap::new();
        let mut faults = Vec::new();
        for (id, expression) in acknowledgement.providers {
            match provide(&expression, self.config, &machine, &values) {
                Ok(value) => _ = provided.insert(id, value),
                Err(error) => faults.push(error.about(format!("`{expression}`"))),
            }
        }
        self.set_provided(provided);
        faults
    }

    /// Runs those that are due, and returns what went wrong. One that fails loses its result. `tried` has when each last ran.
    pub fn run_benchmarks(&self, tried: &mut BTreeMap<String, Instant>) -> Vec<Error> {
        let known = self.memory.recall().benchmarks;
        let now = Instant::from(Timestamp::now());
        let faults = self.config.benchmarks.iter().filter_map(|benchmark| {
            let name = &benchmark.name.0;
            let last = tried.get(name).copied().or(known.get(name).map(|(_, at)| (*at).into()));
            if last.is_some_and(|at| now - at < at_least_a_second(benchmark.every, Seconds::DAY)) {
                return None;
            }
            tried.insert(name.clone(), now);
            let result = measure(benchmark);
            let kept = self.memory.amend(|it| match &result {
                Ok(text) => _ = it.benchmarks.insert(name.clone(), (text.clone(), now.timestamp())),
                Err(_) => _ = it.benchmarks.remove(name),
            });
            result.and(kept).err().map(|error| error.about(format!("the benchmark `{name}`")))
        });
        faults.collect()
    }
}

fn measure(benchmark: &Benchmark) -> Result<String> {
    let text = result_of(Call::of(&benchmark.command.0).within(benchmark.timeout.map_or(MINUTE, |it| it.0)))?;
    Quantity::parse(&text, None).map(|_| text)
}
