//! This machine's reports to the broker.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::config::Config;
use super::hardware::{host_name, probe};
use super::sensors::Sensors;
use super::state::{AgentState, Memory};
use crate::api::agents::{Acknowledgement, Description, Report};
use crate::api::operations as op;
use crate::base::diagnostic::Result;
use crate::broker::Service;
use crate::knowledge::import::local;

/// Between two looks at the hardware.
const PROBE: Duration = Duration::from_secs(300);

pub struct StatusReporter<'a> {
    pub service: &'a Service,
    pub config: &'a Config,
    /// As the broker calls it.
    pub node: String,
    pub memory: Memory,
    /// Held throughout a report, so that an older description never overtakes a newer one.
    sensors: Mutex<(Sensors, Instant)>,
    latest: Mutex<Latest>,
    mode: Mode,
}

/// What the reports are for.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// An agent's, whose node is down when they stop.
    Heartbeat,
    /// One report, which promises no more.
    Once,
    /// For a run or an install in this process alone.
    Foreground,
}

/// What was last found, and what the broker last said.
#[derive(Clone, Default)]
pub struct Latest {
    pub machine: local::Report,
    pub values: BTreeMap<String, f64>,
    pub provided: BTreeMap<String, String>,
    pub acknowledgement: Acknowledgement,
}

fn send(service: &Service, mode: Mode, report: &Report) -> Result<Acknowledgement> {
    match service.broker() {
        Some(broker) if mode == Mode::Foreground => broker.take_foreground_report(report),
        _ => service.call::<op::TakeReport>(report),
    }
}

impl<'a> StatusReporter<'a> {
    /// Asks the broker what the node is called, and tells it nothing yet.
    pub fn new(service: &'a Service, config: &'a Config, mode: Mode) -> Result<Self> {
        let acknowledgement =
            send(service, mode, &Report { node: config.node.clone(), host: host_name(), ..Report::default() })?;
        let node = acknowledgement.node.clone();
        let mut sensors = Sensors::new();
        let machine = probe(&config.libraries);
        let latest = Latest { values: sensors.read(&machine).0, machine, acknowledgement, ..Latest::default() }.into();
        let memory = Memory::open(config, &node)?;
        let sensors = (sensors, Instant::now()).into();
        Ok(Self { service, config, node, memory, sensors, latest, mode })
    }

    pub fn latest(&self) -> Latest {
        self.latest.lock().clone()
    }

    pub fn set_provided(&self, provided: BTreeMap<String, String>) {
        self.latest.lock().provided = provided;
    }

    pub fn report(&self) -> Result<Acknowledgement> {
        let (sensors, probed_at) = &mut *self.sensors.lock();
        let Latest { mut machine, provided, .. } = self.latest();
        if probed_at.elapsed() > PROBE {
            machine = probe(&self.config.libraries);
            *probed_at = Instant::now();
        }
        let (values, busy) = sensors.read(&machine);
        let AgentState { mut benchmarks, tools, .. } = self.memory.recall();
        benchmarks.retain(|name, _| self.config.benchmarks.iter().any(|it| it.name.0 == *name));
        let description = Description {
            machine: machine.clone(),
            benchmarks: benchmarks.into_iter().map(|(name, (result, _))| (name, result)).collect(),
            deployments: tools.into_values().filter(|tool| tool.is_healthy).map(|tool| tool.installed).collect(),
        };
        let digest = format!("{:016x}", xxh3_64(serde_json::json!(description).to_string().as_bytes()));
        let node = Some(self.node.clone());
        let heartbeat = self.mode == Mode::Heartbeat;
        let report =
            Report { node, heartbeat, digest, values: values.clone(), busy: Some(busy), provided, ..Report::default() };
        let acknowledgement = match send(self.service, self.mode, &report)? {
            acknowledgement if acknowledgement.is_described => acknowledgement,
            _ => send(self.service, self.mode, &Report { description: Some(description), ..report })?,
        };
        let latest = &mut *self.latest.lock();
        latest.machine = machine;
        latest.values = values;
        latest.acknowledgement = acknowledgement.clone();
        Ok(acknowledgement)
    }
}
