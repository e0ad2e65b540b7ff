//! Imports Slurm's nodes from `scontrol show nodes`, from its JSON output, or from slurm.conf.

mod conf;
mod cpus;
mod gres;
mod json;
mod record;
mod scontrol;
mod state;
mod truncation;

pub use self::gres::gpus_in;
use super::notices::Notices;
use super::{File, Format, GpuList, Inventory, MEBIBYTE, Machine, Properties, parts};
use crate::base::diagnostic::Result;

pub const FORMAT: Format = Format { name: "slurm", wants: |path| !path.ends_with("gres.conf"), read };

/// A node in Slurm's own terms, whichever form it was read from. Sizes are in MiB.
#[derive(Clone, Default)]
struct Node {
    name: String,
    cluster: Option<String>,
    architecture: Option<String>,
    /// The operating system, as `uname -srv` prints it.
    system: Option<String>,
    version: Option<String>,
    cpus: Option<f64>,
    /// The number of CPUs, not counting those that are reserved for the system.
    effective_cpus: Option<f64>,
    /// The number of cores that are reserved for the system.
    reserved_cores: Option<f64>,
    /// The numbers of the CPUs that are reserved for the system, such as `0-1,32`.
    reserved_cpus: Option<String>,
    /// For each GPU, the number of cores that only jobs with a GPU may use.
    cores_kept_per_gpu: Option<f64>,
    /// The trackable resources that the scheduler hands out, such as `cpu=63,mem=515578M`.
    tres: Option<String>,
    allocated_cpus: Option<f64>,
    sockets: Option<f64>,
    cores_per_socket: Option<f64>,
    threads_per_core: Option<f64>,
    memory: Option<f64>,
    /// The part of `memory` that is reserved for the system.
    reserved_memory: Option<f64>,
    allocated_memory: Option<f64>,
    disk: Option<f64>,
    load: Option<f64>,
    /// The generic resources, such as `gpu:a100:4`.
    gres: Option<String>,
    /// The generic resources that are out of service, written like `gres`.
    drained_gres: Option<String>,
    features: Vec<String>,
    partitions: Vec<String>,
    /// The base state and its flags, in upper or lower case.
    states: Vec<String>,
    /// Why the node is out of service.
    reason: Option<String>,
    /// The words of the node's description that Slurm does not define.
    unread: Vec<String>,
}

impl Node {
    /// The trackable resources, each as a name and an amount.
    fn tracked(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tres.iter().flat_map(|tres| tres.split(',')).filter_map(|resource| resource.split_once('='))
    }

    fn cores(&self) -> Option<f64> {
        Some(self.sockets? * self.cores_per_socket?)
    }

    fn threads(&self) -> Option<f64> {
        Some(self.cores()? * self.threads_per_core.unwrap_or(1.0))
    }
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    let mut notices = Notices::default();
    for &file in files {
        let nodes = if json::is_json(file.text) {
            json::read(file)?
        } else if scontrol::is_listing(file.text) {
            scontrol::read(file)?
        } else {
            conf::read(file, &mut inventory.warnings)?
        };
        for node in nodes {
            let mut messages = Vec::new();
            inventory.machines.push(machine(&node, &mut messages));
            notices.add(&node.name, messages);
        }
    }
    inventory.warnings.extend(notices.into_warnings());
    Ok(inventory)
}

/// Trims a value. Returns `None` if it is empty, or is one of Slurm's placeholders such as `(null)`.
fn present(value: &str) -> Option<&str> {
    Some(value.trim()).filter(|value| !["", "(null)", "n/a", "n/s", "none"].contains(&&*value.to_lowercase()))
}

/// Splits a value at commas and plus signs, and drops the placeholders.
fn list(value: Option<&str>) -> Vec<String> {
    value.into_iter().flat_map(|list| list.split([',', '+'])).filter_map(present).map(str::to_owned).collect()
}

/// Describes a node in our terms. Whatever is not understood is added to `messages`.
fn machine(node: &Node, messages: &mut Vec<String>) -> Machine {
    let cpus = cpus::for_jobs(node, messages);
    let cores = node.cores();
    // Memory that was never configured shows as 1 MiB.
    let installed = node.memory.filter(|memory| *memory > 1.0);
    let memory = installed.map(|memory| (memory - node.reserved_memory.unwrap_or(0.0)).max(0.0));
    let state = state::of(&node.states, messages);
    let reason = node.reason.as_ref().filter(|_| state.is_some_and(|state| state != "up"));
    let free = |total: Option<f64>, used: Option<f64>| Some((total? - used?).max(0.0));
    let properties = Properties::default()
        .number("totalCPUs", cpus)
        .number("cores", cores)
        .number("threads", node.threads())
        .number("sockets", node.sockets.filter(|_| cores.is_some()))
        .number("memory", memory.map(|size| size * MEBIBYTE))
        .number("freeCPUs", free(cpus, node.allocated_cpus))
        .number("freeMemory", free(memory, node.allocated_memory).map(|size| size * MEBIBYTE))
        .number("load", node.load)
        .text("state", state)
        .text("stateReason", reason)
        .text("cluster", &node.cluster)
        .text("queue", &node.partitions)
        .text("feature", &node.features);
    let mut machine = Machine { name: node.name.clone(), properties, ..Machine::default() };
    machine.parts.push(parts::queue_system("Slurm", node.version.as_deref()));
    machine.parts.push(parts::processor(node.architecture.as_deref(), None, None, None).with_hints(&node.features));
    if let Some(uname) = &node.system {
        let mut words = uname.split_whitespace();
        let name = words.next().unwrap_or_default();
        let kernel = words.next();
        // A kernel's build stamp often names the distribution: `#129-Ubuntu SMP`.
        let stamp = words.flat_map(|word| word.split('-')).filter(|word| word.len() > 4);
        let system = super::Part::new("hasOperatingSystem", Properties::default().text("kernel", kernel));
        machine.parts.push(system.with_hints([name]).with_hints(stamp));
    }
    if let Some(size) = node.disk.filter(|size| *size > 0.0) {
        machine.parts.push(parts::storage(size * MEBIBYTE));
    }
    gres::add(&mut machine, node, messages);
    for word in &node.unread {
        messages.push(format!("`{word}` is not understood, and is not used"));
        if parts::mentions_accelerator(word) {
            machine.gpu_list = GpuList::Incomplete;
        }
    }
    machine
}
