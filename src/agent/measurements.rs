//! Runs the owner's information providers and benchmarks. Each may take a minute, so they run apart from the heartbeat.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::config::{Benchmark, at_least_a_second};
use super::process::{Call, MINUTE};
use super::providers::{provide, result_of};
use super::reporter::{Latest, StatusReporter};
use crate::api::agents::AgentScope;
use crate::api::faults::{Fault, FaultKind, FaultReport};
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
                Err(error) => faults.push(Fault::of(format!("`{expression}`"), &error)),
            }
        }
        self.set_provided(provided);
        self.tell_of(FaultKind::Provider, faults)
    }

    /// Tells the broker of all the faults of a kind, and returns them as warnings.
    fn tell_of(&self, kind: FaultKind, faults: Vec<Fault>) -> Vec<Error> {
        let mut warnings: Vec<_> = faults.iter().map(Fault::as_warning).collect();
        let report = FaultReport { scope: AgentScope::Node(self.node.clone()), kind, faults };
        warnings.extend(self.faults.send(self.service, report).err());
        warnings
    }

    /// Runs the benchmarks that are due, and returns the errors of all that fail. A benchmark that fails loses its
    /// previous result. `tried` records when each was last run, and its error.
    pub fn run_benchmarks(&self, tried: &mut BTreeMap<String, (Instant, Option<Error>)>) -> Vec<Error> {
        let known = self.memory.recall().benchmarks;
        let now = Instant::from(Timestamp::now());
        for benchmark in &self.config.benchmarks {
            let name = &benchmark.name.0;
            let last = tried.get(name).map(|(at, _)| *at).or(known.get(name).map(|(_, at)| (*at).into()));
            if last.is_some_and(|at| now - at < at_least_a_second(benchmark.every, Seconds::DAY)) {
                continue;
            }
            let result = measure(benchmark);
            let kept = self.memory.amend(|state| {
                if let Ok(text) = &result {
                    state.benchmarks.insert(name.clone(), (text.clone(), now.timestamp()));
                } else {
                    state.benchmarks.remove(name);
                }
            });
            tried.insert(name.clone(), (now, result.and(kept).err()));
        }
        let failed = tried
            .iter()
            .filter_map(|(name, (_, error))| Some(Fault::of(format!("the benchmark `{name}`"), error.as_ref()?)));
        self.tell_of(FaultKind::Benchmark, failed.collect())
    }
}

fn measure(benchmark: &Benchmark) -> Result<String> {
    let text = result_of(Call::of(&benchmark.command.0).within(benchmark.timeout.map_or(MINUTE, |it| it.0)))?;
    Quantity::parse(&text, None).map(|_| text)
}
