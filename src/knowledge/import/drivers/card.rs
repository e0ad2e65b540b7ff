//! A card as its driver reports it: what it is, and what it is doing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Error;
use crate::knowledge::import::{Part, Properties, parts};

/// A card is idle if its utilisation is under this percentage.
pub const IDLE: f64 = 5.0;

/// What one driver reports.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub gpus: Vec<Gpu>,
    /// What the cards and slices that have a UUID or a bus address are doing.
    pub uses: Vec<CardUse>,
    pub warnings: Vec<Error>,
}

/// What seldom changes about a card. Its memory is in bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gpu {
    pub vendor: String,
    pub model: Option<String>,
    /// A less exact name for the model, such as its generation.
    pub family: Option<String>,
    pub memory: Option<u64>,
    pub compute_capability: Option<String>,
    pub driver: Option<String>,
    /// The highest version of CUDA that the driver supports.
    pub cuda: Option<String>,
    pub uuid: Option<String>,
    pub bus_address: Option<String>,
    /// The number by which the maker's runtime selects the card.
    pub index: usize,
    /// The number in the name of an NVIDIA card's device file.
    #[serde(skip)]
    pub minor_number: Option<u32>,
    /// What is wrong with the card, if the driver says that it cannot be used.
    pub fault: Option<String>,
    /// The card's slices, if it is in a mode in which only those can be used.
    pub slices: Option<Vec<Slice>>,
    /// The `index` of each card of the same maker that NVLink or xGMI joins it to.
    pub links: Vec<usize>,
}

/// A MIG slice of a card.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Slice {
    /// The slice's size, such as `1g.10gb`.
    pub profile: Option<String>,
    pub memory: Option<u64>,
    pub uuid: Option<String>,
}

/// What a card or a slice is doing just now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CardUse {
    /// The card's UUID, or its bus address if it has none.
    pub card: String,
    /// The share of the time that it computes, from 0 to 100.
    pub utilization: Option<f64>,
    /// The bytes of its memory that are in use.
    pub used_memory: Option<u64>,
    pub processes: Vec<GpuProcess>,
}

impl CardUse {
    /// The processes that do someone's work, which a display server's do not.
    pub fn working_processes(&self) -> impl Iterator<Item = &GpuProcess> {
        self.processes.iter().filter(|process| !process.is_graphics)
    }

    /// Whether the card computes. The driver gives no utilisation for a slice, so there any process counts.
    pub fn is_at_work(&self) -> bool {
        self.utilization.map_or_else(|| self.working_processes().next().is_some(), |share| share >= IDLE)
    }

    /// Whether the card computes, has a process on it, or holds a good part of its `memory`. What a display server
    /// holds does not count.
    pub fn is_in_use(&self, memory: Option<u64>) -> bool {
        let display: u64 = self.processes.iter().filter(|it| it.is_graphics).filter_map(|it| it.memory).sum();
        let held = self.used_memory.unwrap_or(0).saturating_sub(display);
        let holds_much = memory.is_some_and(|memory| 100.0 * held as f64 > IDLE * memory as f64);
        self.is_at_work() || self.working_processes().next().is_some() || holds_much
    }
}

/// A process that uses a card.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct GpuProcess {
    /// The process's id.
    pub pid: u32,
    /// The name of its program, without the folder or any arguments.
    pub program: Option<String>,
    /// The login that it runs under, if the agent can see that.
    pub login: Option<String>,
    /// The bytes of the card's memory that it holds.
    pub memory: Option<u64>,
    /// Whether it only draws, as a display server does. Such a process is nobody's job.
    pub is_graphics: bool,
}

impl Gpu {
    /// What [`CardUse::card`] calls this card.
    pub fn address(&self) -> Option<&String> {
        self.uuid.as_ref().or(self.bus_address.as_ref())
    }

    fn part(&self) -> Part {
        let properties = Properties::default()
            .text("vendor", [&self.vendor])
            .text("model", &self.model)
            .number("memory", self.memory.map(|size| size as f64))
            .text("computeCapability", &self.compute_capability)
            .text("uuid", &self.uuid)
            .text("busAddress", &self.bus_address)
            .text("state", self.fault.as_ref().map(|_| "down"))
            .text("stateReason", &self.fault);
        let role = if self.slices.is_some() { "hasSlicedGpu" } else { "hasGpu" };
        Part::new(role, properties).with_hints(&self.family).with_hints([&self.vendor])
    }

    fn part_of_slice(&self, slice: &Slice) -> Part {
        let model = [self.model.as_deref(), Some("MIG"), slice.profile.as_deref()];
        let properties = Properties::default()
            .text("model", [model.into_iter().flatten().collect::<Vec<_>>().join(" ")])
            .number("memory", slice.memory.map(|size| size as f64))
            .text("computeCapability", &self.compute_capability)
            .text("uuid", &slice.uuid);
        Part::new("hasMigSlice", properties)
    }
}

/// Adds the cards to a machine's parts, with their slices, their links and their drivers.
pub fn add_gpus(parts: &mut Vec<Part>, gpus: &[Gpu]) {
    let first = parts.len();
    for gpu in gpus {
        let is_linked = |other: &Gpu| other.vendor == gpu.vendor && gpu.links.contains(&other.index);
        let links = (0..gpus.len()).filter(|other| is_linked(&gpus[*other])).map(|other| ("linkedTo", first + other));
        parts.push(Part { links: links.collect(), ..gpu.part() });
    }
    for (at, gpu) in gpus.iter().enumerate() {
        for slice in gpu.slices.iter().flatten() {
            parts.push(Part { links: vec![("sliceOf", first + at)], ..gpu.part_of_slice(slice) });
        }
    }
    for same_maker in gpus.chunk_by(|a, b| a.vendor == b.vendor) {
        let Gpu { vendor, driver, cuda, .. } = &same_maker[0];
        parts.extend(driver.iter().map(|version| parts::software(&format!("{vendor} driver"), Some(version))));
        parts.extend(cuda.iter().map(|version| parts::software("CUDA", Some(version))));
    }
}
