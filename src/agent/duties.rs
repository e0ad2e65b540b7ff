//! The agent: each of its duties on a thread of its own, so that none holds up the heartbeat.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::config::{Config, Source, at_least_a_second};
use super::hardware;
use super::hooks::Hooks;
use super::process::Call;
use super::reporter::{Mode, StatusReporter};
use super::slurm::Connector;
use super::state::Memory;
use super::worker::{Worker, is_passing};
use crate::api::agents::{AgentScope, Refresh};
use crate::api::{File, ImportRequest, operations as op};
use crate::base::diagnostic::{Error, Result};
use crate::base::supervision::surviving_panics;
use crate::base::values::Seconds;
use crate::broker::{BackgroundState, Service};

/// Between two looks at work that is under way.
const BRISK: Duration = Duration::from_millis(250);
/// Between two tries at what has failed.
const RETRY: Duration = Duration::from_secs(2);

/// What one pass has done.
#[derive(Default, serde::Serialize)]
pub struct Pass {
    /// The node that was reported on.
    pub node: Option<String>,
    /// The sources that were refreshed, each with its number of nodes.
    pub sources: BTreeMap<String, usize>,
    pub warnings: Vec<Error>,
}

/// Reports, refreshes and reserves once. It takes no work, and promises no heartbeat.
pub fn report_once(service: &Service, config: &Config) -> Result<Pass> {
    let mut pass = Pass::default();
    for source in config.all_sources() {
        pass.sources.insert(source.name(), refresh(service, &source)?);
    }
    if config.reports() {
        let reporter = StatusReporter::new(service, config, Mode::Once)?;
        pass.warnings = [reporter.ask_providers(), reporter.run_benchmarks(&mut BTreeMap::new())].concat();
        pass.warnings.extend(reporter.report()?.warnings);
        pass.node = Some(reporter.node);
    }
    pass.warnings.extend(config.unknown_logins());
    Connector::of(service, config).map(|mut it| it.enforce()).transpose().map(|_| pass)
}

/// Returns only if it cannot start. It waits for a broker that is away.
pub fn run_agent(service: &Service, config: &Config) -> Result<()> {
    let sources = config.all_sources();
    sources.iter().try_for_each(|source| patiently(|| refresh(service, source)).map(drop))?;
    let reporter =
        config.reports().then(|| patiently(|| StatusReporter::new(service, config, Mode::Heartbeat))).transpose()?;
    reporter.iter().try_for_each(|reporter| patiently(|| reporter.report()).map(drop))?;
    let own_memory = reporter.is_none().then(|| Memory::open(config, &hardware::host_name())).transpose()?;
    let reaches = reporter
        .iter()
        .map(|it| AgentScope::Node(it.node.clone()))
        .chain(sources.iter().map(|it| AgentScope::Source(it.name())));
    let reaches: Vec<_> = reaches.collect();
    let names = reaches.iter().map(|(AgentScope::Node(name) | AgentScope::Source(name))| format!("`{name}`"));
    tracing::info!("speaking for {}", names.reduce(|a, b| format!("{a}, {b}")).unwrap_or("no node".to_owned()));

    config.unknown_logins().for_each(|error| tracing::warn!("{error}"));

    let memory = reporter.as_ref().map(|it| &it.memory).or(own_memory.as_ref()).filter(|_| !config.hooks.is_empty());
    let hooks = memory.map(|memory| Hooks { service, config, memory, reaches, turn: Default::default() });
    let mut worker = reporter.as_ref().map(|reporter| Worker::new(reporter, None));
    let poll = config.poll().duration();
    worker.iter_mut().for_each(|worker| worker.hooks = hooks.as_ref());
    let mut duties: Vec<Duty<'_>> = worker.iter().flat_map(duties_on_node).collect();
    for source in &sources {
        duties.push(Box::new(move || refresh(service, source).map(|_| (period_of(source).duration(), Vec::new()))));
    }
    if let Some(mut connector) = Connector::of(service, config) {
        duties.push(Box::new(move || {
            connector.tend().map(|is_busy| (if is_busy { poll.min(4 * BRISK) } else { poll }, Vec::new()))
        }));
    }
    if let Some(hooks) = &hooks {
        duties.push(Box::new(move || hooks.tend().map(|()| (poll, Vec::new()))));
    }
    if let Service::Local(broker) = service {
        let mut background = BackgroundState::default();
        duties.push(Box::new(move || broker.do_agent_round(&mut background).map(|()| (BRISK, Vec::new()))));
    }
    std::thread::scope(|scope| {
        let start =
            |duty| std::thread::Builder::new().stack_size(crate::base::STACK_SIZE).spawn_scoped(scope, || repeat(duty));
        duties.into_iter().try_for_each(|duty| start(duty).map(drop)).map_err(|cause| Error::io("a new thread", &cause))
    })
}

/// Gives the time from its start to its next, and warnings.
type Duty<'a> = Box<dyn FnMut() -> Result<(Duration, Vec<Error>)> + Send + 'a>;

fn duties_on_node<'a>(worker: &'a Worker<'a>) -> Vec<Duty<'a>> {
    let reporter = worker.reporter;
    let config = worker.reporter.config;
    let mut tried = BTreeMap::new();
    let period = || Duration::from_secs(reporter.latest().acknowledgement.period.max(1));
    // What has changed is told at once.
    let telling = move |work: &mut dyn FnMut() -> Vec<Error>| {
        let state = || (reporter.memory.recall(), reporter.latest().provided.into_keys().collect::<Vec<_>>());
        let before = state();
        let warnings = work();
        if state() != before { reporter.report().map(|it| [warnings, it.warnings].concat()) } else { Ok(warnings) }
    };
    let mut duties: Vec<Duty<'a>> = vec![
        Box::new(move || reporter.report().map(|it| (period(), it.warnings))),
        Box::new(move || Ok((period(), telling(&mut || reporter.ask_providers())?))),
        // A benchmark beside a step would slow both.
        Box::new(move || {
            Ok((
                period(),
                telling(&mut || if worker.is_busy() { Vec::new() } else { reporter.run_benchmarks(&mut tried) })?,
            ))
        }),
    ];
    let mut inspected = None::<(Instant, Vec<Error>)>;
    if !config.recipes.is_empty()
        || !reporter.memory.recall().tools.is_empty()
        || (!config.users.is_empty() && config.slurm.is_none())
    {
        duties.push(Box::new(move || {
            worker.tend_steps().map(|()| (if worker.is_busy() { BRISK } else { config.poll().duration() }, Vec::new()))
        }));
        duties.push(Box::new(move || {
            worker.tend_tools()?;
            if inspected.as_ref().is_none_or(|(at, _)| at.elapsed() >= period()) {
                inspected = Some((Instant::now(), telling(&mut || worker.inspect_tools())?));
            }
            Ok((BRISK, inspected.iter().flat_map(|(_, faults)| faults.clone()).collect()))
        }));
    }
    duties
}

/// A fault is logged when it first appears.
fn repeat(mut duty: Duty<'_>) {
    let mut known = Vec::new();
    loop {
        let started = Instant::now();
        let (pause, faults) =
            surviving_panics(&mut duty).unwrap_or_else(|error| (started.elapsed() + RETRY, vec![error]));
        faults.iter().filter(|fault| !known.contains(*fault)).for_each(|fault| tracing::warn!("{fault}"));
        known = faults;
        std::thread::sleep(pause.saturating_sub(started.elapsed()));
    }
}

fn patiently<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    let mut known = None;
    loop {
        match work() {
            Err(error) if is_passing(&error) => {
                if known.replace(error.clone()).as_ref() != Some(&error) {
                    tracing::warn!("{error}; trying again");
                }
                std::thread::sleep(RETRY);
            }
            outcome => return outcome,
        }
    }
}

fn period_of(source: &Source) -> Seconds {
    at_least_a_second(source.every, Seconds(30))
}

/// Returns the number of its nodes.
fn refresh(service: &Service, source: &Source) -> Result<usize> {
    let about = |error: Error| error.about(format!("the source `{}`", source.name()));
    let files = vec![File::new(&source.command.0[0], Call::of(&source.command.0).output().map_err(about)?)];
    let inventory = ImportRequest {
        source: Some(source.name()),
        site: source.site.clone(),
        ..ImportRequest::new(&source.format, files)
    };
    let request = Refresh { inventory, period: period_of(source).0.try_into().unwrap_or(u32::MAX) };
    Ok(service.call::<op::RefreshInventory>(&request).map_err(about)?.totals.nodes)
}
