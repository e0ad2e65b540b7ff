//! The agent's main loop. Each duty runs on a thread of its own, so that none delays the heartbeat.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::config::{CardPolicy, Config, Source, at_least_a_second};
use super::connector::Connector;
use super::guard::{CardGuard, DeviceFiles, stand_down};
use super::hardware;
use super::hooks::Hooks;
use super::process::Call;
use super::reporter::{Mode, StatusReporter};
use super::signals::before_stopping;
use super::state::Memory;
use super::worker::{Worker, is_transient};
use crate::api::agents::{AgentScope, Refresh};
use crate::api::{File, ImportRequest, operations as op};
use crate::base::diagnostic::{Error, Result};
use crate::base::supervision::surviving_panics;
use crate::base::values::Seconds;
use crate::broker::{BackgroundState, Service};

/// The interval between checks on work that is under way.
const BUSY_POLL: Duration = Duration::from_millis(250);
/// The pause before failed work is tried again.
const RETRY: Duration = Duration::from_secs(2);

/// The result of one pass of `agent --once`.
#[derive(Default, serde::Serialize)]
pub struct Pass {
    /// The node that was reported on.
    pub node: Option<String>,
    /// The sources that were refreshed, each with its number of nodes.
    pub sources: BTreeMap<String, usize>,
    pub warnings: Vec<Error>,
}

/// Refreshes the sources, reports on this machine and updates Slurm's reservations, once each. This takes on no work,
/// and does not promise the broker a heartbeat.
pub fn report_once(service: &Service, config: &Config) -> Result<Pass> {
    let mut pass = Pass::default();
    for source in config.all_sources() {
        pass.sources.insert(source.name(), refresh(service, &source, Mode::Once)?);
    }
    if config.reports() {
        let reporter = StatusReporter::new(service, config, Mode::Once)?;
        pass.warnings = [reporter.ask_providers(), reporter.run_benchmarks(&mut BTreeMap::new())].concat();
        pass.warnings.extend(reporter.report()?.warnings);
        pass.node = Some(reporter.node);
    }
    pass.warnings.extend(config.unknown_logins());
    if let Some(mut connector) = Connector::of(service, config) {
        pass.warnings.extend(connector.enforce(None)?);
    }
    Ok(pass)
}

/// Runs the agent forever, and returns only if it cannot start. If the broker is unreachable, it waits for it. A
/// stop signal unlocks the cards and then calls `on_stop`, which gives the exit status.
pub fn run_agent(service: &Service, config: &Config, on_stop: impl FnOnce() -> u8 + Send + 'static) -> Result<()> {
    let device_files = if config.reports() { DeviceFiles::open(config)?.map(Arc::new) } else { None };
    let node = Arc::new(OnceLock::new());
    let at_stop = device_files.clone().map(|files| (files, service.clone(), node.clone()));
    before_stopping(move || {
        if let Some(Err(error)) = at_stop.map(|(files, service, node)| stand_down(&files, &service, node.get())) {
            tracing::warn!("unlocking the cards: {error}");
        }
        on_stop()
    })?;
    // With no broker it is not known whose the cards are by now, so an earlier agent's locks must go.
    let unlock = || {
        if let Some(Err(error)) = device_files.as_ref().map(|files| files.unlock_all_but(&[])) {
            tracing::warn!("unlocking the cards: {error}");
        }
    };
    let sources = config.all_sources();
    for source in &sources {
        retrying(|| refresh(service, source, Mode::Heartbeat).inspect_err(|_| unlock()))?;
    }
    let new_reporter = || StatusReporter::new(service, config, Mode::Heartbeat).inspect_err(|_| unlock());
    let reporter = config.reports().then(|| retrying(new_reporter)).transpose()?;
    if let Some(reporter) = &reporter {
        node.get_or_init(|| reporter.node.clone());
        retrying(|| reporter.report())?;
    }
    let own_memory = reporter.is_none().then(|| Memory::open(config, &hardware::host_name())).transpose()?;
    let scopes = reporter
        .iter()
        .map(|it| AgentScope::Node(it.node.clone()))
        .chain(sources.iter().map(|it| AgentScope::Source(it.name())));
    let scopes: Vec<_> = scopes.collect();
    let names = scopes.iter().map(|(AgentScope::Node(name) | AgentScope::Source(name))| format!("`{name}`"));
    tracing::info!("speaking for {}", names.reduce(|a, b| format!("{a}, {b}")).unwrap_or("no node".to_owned()));

    config.unknown_logins().for_each(|error| tracing::warn!("{error}"));
    if config.cards.policy != CardPolicy::Report && config.users.is_empty() && !config.same_login {
        tracing::warn!("the policy for cards needs the owners' logins: set `same_login`, or list `[users]`");
    }

    let memory = reporter.as_ref().map(|it| &it.memory).or(own_memory.as_ref());
    let hooks = memory.map(|memory| Hooks::new(service, config, memory, scopes));
    let guard = reporter.as_ref().map(|reporter| Mutex::new(CardGuard::new(reporter, device_files.as_deref())));
    let mut worker = reporter.as_ref().map(|reporter| Worker::new(reporter, None));
    let poll = config.poll().duration();
    if let Some(worker) = &mut worker {
        worker.hooks = hooks.as_ref();
        worker.guard = guard.as_ref();
    }
    let mut duties: Vec<Duty<'_>> = worker.iter().flat_map(duties_on_node).collect();
    if let Some(guard) = &guard {
        duties.push(Box::new(move || guard.lock().tend().map(|()| (poll, Vec::new()))));
    }
    for source in &sources {
        // The source has only just been imported, so the first round waits.
        let mut is_fresh = true;
        duties.push(Box::new(move || {
            if !std::mem::take(&mut is_fresh) {
                refresh(service, source, Mode::Heartbeat)?;
            }
            Ok((period_of(source).duration(), Vec::new()))
        }));
    }
    if let Some(mut connector) = Connector::of(service, config) {
        let hooks = hooks.as_ref();
        duties.push(Box::new(move || {
            let faults = connector.tend(hooks)?;
            Ok((if connector.is_busy() { poll.min(4 * BUSY_POLL) } else { poll }, faults))
        }));
    }
    if let Some(hooks) = &hooks {
        duties.push(Box::new(move || hooks.tend().map(|()| (poll, Vec::new()))));
    }
    if let Service::Local(broker) = service {
        let mut background = BackgroundState::default();
        duties.push(Box::new(move || broker.do_agent_round(&mut background).map(|()| (BUSY_POLL, Vec::new()))));
    }
    std::thread::scope(|scope| {
        let start =
            |duty| std::thread::Builder::new().stack_size(crate::base::STACK_SIZE).spawn_scoped(scope, || repeat(duty));
        duties.into_iter().try_for_each(|duty| start(duty).map(drop)).map_err(|cause| Error::io("a new thread", &cause))
    })
}

/// A piece of periodic work. One call returns the interval from its own start to the start of the next, and any
/// warnings.
type Duty<'a> = Box<dyn FnMut() -> Result<(Duration, Vec<Error>)> + Send + 'a>;

/// The duties of an agent that reports this machine as a node: heartbeat, providers, benchmarks, steps and tools.
fn duties_on_node<'a>(worker: &'a Worker<'_>) -> Vec<Duty<'a>> {
    let reporter = worker.reporter;
    let config = worker.reporter.config;
    let mut tried = BTreeMap::new();
    let period = || Duration::from_secs(reporter.latest().acknowledgement.period.max(1));
    // Runs `work`, and reports at once if it changed the agent's state or which providers have a value.
    let reporting_changes = move |work: &mut dyn FnMut() -> Vec<Error>| {
        let state = || (reporter.memory.recall(), reporter.latest().provided.into_keys().collect::<Vec<_>>());
        let before = state();
        let warnings = work();
        if state() != before { reporter.report().map(|it| [warnings, it.warnings].concat()) } else { Ok(warnings) }
    };
    let mut duties: Vec<Duty<'a>> = vec![
        Box::new(move || reporter.report().map(|it| (period(), it.warnings))),
        Box::new(move || Ok((period(), reporting_changes(&mut || reporter.ask_providers())?))),
        // Benchmarks wait while a step runs, because each would slow the other.
        Box::new(move || {
            Ok((
                period(),
                reporting_changes(&mut || {
                    if worker.is_busy() { Vec::new() } else { reporter.run_benchmarks(&mut tried) }
                })?,
            ))
        }),
    ];
    let mut inspected = None::<(Instant, Vec<Error>)>;
    if !config.recipes.is_empty()
        || !reporter.memory.recall().tools.is_empty()
        || ((config.same_login || !config.users.is_empty()) && config.slurm.is_none())
    {
        duties.push(Box::new(move || {
            worker
                .tend_steps()
                .map(|()| (if worker.is_busy() { BUSY_POLL } else { config.poll().duration() }, Vec::new()))
        }));
        duties.push(Box::new(move || {
            worker.tend_tools()?;
            if inspected.as_ref().is_none_or(|(at, _)| at.elapsed() >= period()) {
                inspected = Some((Instant::now(), reporting_changes(&mut || worker.inspect_tools())?));
            }
            Ok((BUSY_POLL, inspected.iter().flat_map(|(_, faults)| faults.clone()).collect()))
        }));
    }
    duties
}

/// Runs a duty forever. A fault is logged when it first appears, and not again while it lasts.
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

/// Retries `work` until it succeeds or fails with an error that is not transient.
fn retrying<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    let mut known = None;
    loop {
        match work() {
            Err(error) if is_transient(&error) => {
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

/// Runs a source's command, imports its output, and returns the number of nodes that the source describes.
fn refresh(service: &Service, source: &Source, mode: Mode) -> Result<usize> {
    let about = |error: Error| error.about(format!("the source `{}`", source.name()));
    let files = vec![File::new(&source.command.0[0], Call::of(&source.command.0).output().map_err(about)?)];
    let inventory = ImportRequest {
        source: Some(source.name()),
        site: source.site.clone(),
        ..ImportRequest::new(&source.format, files)
    };
    let period = period_of(source).0.try_into().unwrap_or(u32::MAX);
    // Nothing runs on a batch system's nodes without its agent, so there the agent's silence closes them.
    let heartbeat = source.has_reservations && mode == Mode::Heartbeat;
    let request = Refresh { inventory, period, has_reservations: source.has_reservations, heartbeat };
    Ok(service.call::<op::RefreshInventory>(&request).map_err(about)?.totals.nodes)
}
