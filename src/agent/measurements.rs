//! Runs the owner's information providers and benchmarks. Each may take a minute, so they run apart from the heartbeat.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::config::{Benchmark, at_least_a_second};
use super::process::{Call, MINUTE};
use super::providers::{provide, result_of};
use super::reporter::{Latest, StatusReporter};
use crate::base::diagnostic::{Error, Result};
use crate::base::values::{Instant, Quantity, Seconds};

impl StatusReporter<'_> {
    /// Evaluates the providers that the broker asked for, and returns the errors. A provider that fails gives no value.
    pub fn ask_providers(&self) -> Vec<Error> {
        let Latest { machine, values, acknowledgement, .. } = self.latest();
        let mut provided = BTreeMap::new();
        let mut faults = Vec::new();
        for (id, expression) in acknowledgement.providers {
            match provide(&expression, self.config, &machine, &values) {
                Ok(value) => {
                    provided.insert(id, value);
                }
                Err(error) => faults.push(error.about(format!("`{expression}`"))),
            }
        }
        self.set_provided(provided);
        faults
    }

    /// Runs the benchmarks that are due, and returns the errors. A benchmark that fails loses its previous result.
    /// `tried` records when each was last run.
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
            let kept = self.memory.amend(|state| {
                if let Ok(text) = &result {
                    state.benchmarks.insert(name.clone(), (text.clone(), now.timestamp()));
                } else {
                    state.benchmarks.remove(name);
                }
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
