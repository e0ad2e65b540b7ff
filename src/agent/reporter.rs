//! This machine's reports to the broker.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::config::Config;
use super::faults::FaultSender;
use super::gpus::GpuWatch;
use super::hardware::{host_name, probe_without_gpus, with_gpus};
use super::sensors::{Sensors, coarse};
use super::state::{AgentState, Memory, Tool};
use crate::api::agents::{Acknowledgement, Description, Installed, Report};
use crate::api::operations as op;
use crate::base::diagnostic::Result;
use crate::broker::Service;
use crate::knowledge::import::drivers::CardUse;
use crate::knowledge::import::local;

/// The interval between probes of the hardware. The GPUs are probed for every report.
const PROBE: Duration = Duration::from_secs(300);

pub struct StatusReporter<'a> {
    pub service: &'a Service,
    pub config: &'a Config,
    /// The broker's name for this machine, as of the agent's start.
    pub node: String,
    pub memory: Memory,
    pub faults: FaultSender,
    /// The sensors, and when the hardware was last probed. The lock is held throughout a report, so that an older
    /// description never overtakes a newer one.
    sensors: Mutex<(Sensors, GpuWatch, Instant)>,
    latest: Mutex<Latest>,
    mode: Mode,
}

/// What the reports are for.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// An agent's regular reports. The node counts as down when they stop.
    Heartbeat,
    /// A single report, after which the broker expects no more.
    Once,
    /// Reports for a run or an install that happens in this process alone.
    Foreground,
}

/// The latest measurements, and the broker's latest reply.
#[derive(Clone, Default)]
pub struct Latest {
    pub machine: local::Report,
    pub values: BTreeMap<String, f64>,
    pub provided: BTreeMap<String, String>,
    pub acknowledgement: Acknowledgement,
    uses: Vec<CardUse>,
    /// When the driver was asked what the cards were doing.
    pub uses_read_at: Option<Instant>,
}

impl Latest {
    /// For how long a reading of the cards counts: a slow driver's answer is up to three periods old.
    pub fn validity(&self) -> Duration {
        Duration::from_secs(3 * self.acknowledgement.period.max(1) + 1)
    }

    /// What the cards are doing. It is empty if the last reading is too old.
    pub fn recent_uses(&self) -> &[CardUse] {
        if self.uses_read_at.is_some_and(|at| at.elapsed() <= self.validity()) { &self.uses } else { &[] }
    }
}

/// A report that only names the node. It leaves the site to the broker unless the configuration gives one, so that the
/// reports follow the node when an inventory gives it another.
fn blank_report(config: &Config) -> Report {
    Report { node: config.node.clone(), host: host_name(), ..Report::default() }
}

fn described(Tool { recipe, installed, .. }: Tool) -> Installed {
    Installed { digest: Some(recipe.digest()), ..installed }
}

fn send(service: &Service, mode: Mode, report: &Report) -> Result<Acknowledgement> {
    match service.broker() {
        Some(broker) if mode == Mode::Foreground => broker.take_foreground_report(report),
        _ => service.call::<op::TakeReport>(report),
    }
}

impl<'a> StatusReporter<'a> {
    /// Asks the broker for this node's name, and probes the machine. No description is sent until `report`.
    pub fn new(service: &'a Service, config: &'a Config, mode: Mode) -> Result<Self> {
        let acknowledgement = send(service, mode, &blank_report(config))?;
        let node = acknowledgement.node.clone();
        let mut sensors = Sensors::new();
        let mut gpu_watch = GpuWatch::new();
        let gpus = gpu_watch.read(Duration::ZERO);
        let machine = with_gpus(probe_without_gpus(&config.libraries), &gpus);
        let latest =
            Latest { values: sensors.read(&machine, &gpus).0, machine, acknowledgement, ..Latest::default() }.into();
        let memory = Memory::open(config, &node)?;
        let sensors = (sensors, gpu_watch, Instant::now()).into();
        Ok(Self { service, config, node, memory, faults: FaultSender::default(), sensors, latest, mode })
    }

    pub fn latest(&self) -> Latest {
        self.latest.lock().clone()
    }

    pub fn set_provided(&self, provided: BTreeMap<String, String>) {
        self.latest.lock().provided = provided;
    }

    /// Sends the live values and a digest of the description. The description itself follows only if the broker lacks
    /// it.
    pub fn report(&self) -> Result<Acknowledgement> {
        let (sensors, gpu_watch, probed_at) = &mut *self.sensors.lock();
        let Latest { mut machine, provided, acknowledgement, .. } = self.latest();
        if probed_at.elapsed() > PROBE {
            machine = probe_without_gpus(&self.config.libraries);
            *probed_at = Instant::now();
        }
        // A slow driver may delay a report by a part of the period, but never so long that the node counts as down.
        let gpus = gpu_watch.read(Duration::from_secs(acknowledgement.period.max(1)) / 4);
        let machine = with_gpus(machine, &gpus);
        let (values, busy) = sensors.read(&machine, &gpus);
        let mut cards = gpus.map(|reading| reading.uses).unwrap_or_default();
        for card in &mut cards {
            card.used_memory = card.used_memory.map(|bytes| coarse(bytes) as u64);
        }
        let AgentState { mut benchmarks, tools, .. } = self.memory.recall();
        benchmarks.retain(|name, _| self.config.benchmarks.iter().any(|it| it.name.0 == *name));
        let description = Description {
            machine: machine.clone(),
            benchmarks: benchmarks.into_iter().map(|(name, (result, _))| (name, result)).collect(),
            deployments: tools.into_values().filter(|tool| tool.is_healthy).map(described).collect(),
            // After a single report, no agent is left to install anything.
            recipes: if self.mode == Mode::Once { Vec::new() } else { self.config.recipes.clone() },
        };
        let digest = format!("{:016x}", xxh3_64(serde_json::json!(description).to_string().as_bytes()));

        let heartbeat = self.mode == Mode::Heartbeat;
        let report = Report {
            heartbeat,
            digest,
            values: values.clone(),
            busy: Some(busy),
            cards: cards.clone(),
            provided,
            ..blank_report(self.config)
        };
        let acknowledgement = match send(self.service, self.mode, &report)? {
            acknowledgement if acknowledgement.is_described => acknowledgement,
            _ => send(self.service, self.mode, &Report { description: Some(description), ..report })?,
        };
        let latest = &mut *self.latest.lock();
        latest.machine = machine;
        latest.values = values;
        latest.uses = cards;
        latest.uses_read_at = gpu_watch.read_at;
        latest.acknowledgement = acknowledgement.clone();
        Ok(acknowledgement)
    }
}
