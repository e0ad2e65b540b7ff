//! Imports Slurm's nodes from `scontrol show nodes`, from its JSON output, or from slurm.conf.

mod conf;
mod json;
mod scontrol;

use super::{File, Format, Inventory, MEBIBYTE, Machine, Properties, hostlist, parts};
use crate::base::diagnostic::{Code, Error, Result};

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
    /// The trackable resources that the scheduler hands out, such as `cpu=63,mem=515578M`.
    tres: Option<String>,
    allocated_cpus: Option<f64>,
    sockets: Option<f64>,
    cores_per_socket: Option<f64>,
    threads_per_core: Option<f64>,
    memory: Option<f64>,
    allocated_memory: Option<f64>,
    disk: Option<f64>,
    load: Option<f64>,
    /// The generic resources, such as `gpu:a100:4`.
    gres: Option<String>,
    features: Vec<String>,
    partitions: Vec<String>,
    /// The base state and its flags, in upper or lower case.
    states: Vec<String>,
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    for &file in files {
        let nodes = match file.text.trim_start() {
            text if text.starts_with(['{', '[']) => json::read(file)?,
            // `CPUTot` and `CPUAlloc` appear only in the output of `scontrol`, and never in slurm.conf.
            text if text.contains("CPUTot=") || text.contains("CPUAlloc=") => scontrol::read(file)?,
            _ => conf::read(file, &mut inventory.warnings)?,
        };
        for node in nodes {
            let name = node.name.clone();
            inventory.machines.push(machine(node).map_err(|error| error.about(format!("{}, node {name}", file.path)))?);
        }
    }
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

fn machine(node: Node) -> Result<Machine> {
    let handed_out =
        node.tres.iter().flat_map(|tres| tres.split(',')).find_map(|it| it.strip_prefix("cpu=")?.parse().ok());
    let cores = node.sockets.zip(node.cores_per_socket).map(|(sockets, each)| sockets * each);
    let threads = cores.map(|cores| cores * node.threads_per_core.unwrap_or(1.0));
    let cpus = handed_out.or(node.effective_cpus).or(node.cpus).or(threads);
    // Memory that was never configured shows as 1 MiB.
    let memory = node.memory.filter(|memory| *memory > 1.0);
    let free = |total: Option<f64>, used: Option<f64>| Some((total? - used?).max(0.0));
    let properties = Properties::default()
        .number("totalCPUs", cpus)
        .number("cores", cores)
        .number("threads", threads)
        .number("sockets", node.sockets.filter(|_| cores.is_some()))
        .number("memory", memory.map(|size| size * MEBIBYTE))
        .number("freeCPUs", free(cpus, node.allocated_cpus))
        .number("freeMemory", free(memory, node.allocated_memory).map(|size| size * MEBIBYTE))
        .number("load", node.load)
        .text("state", state(&node.states))
        .text("cluster", &node.cluster)
        .text("queue", &node.partitions)
        .text("feature", &node.features);
    let mut machine = Machine { name: node.name, properties, ..Machine::default() };
    machine.parts.push(parts::queue_system("Slurm", node.version.as_deref()));
    machine.parts.push(parts::processor(node.architecture.as_deref(), None, None, None).with_hints(node.features));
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
    for resource in hostlist::split(node.gres.as_deref().unwrap_or_default()) {
        add_resource(&mut machine, resource)?;
    }
    Ok(machine)
}

/// Adds a generic resource, written as `name[:type][:no_consume][:count]` and perhaps followed by its sockets in
/// brackets. A resource that is not a GPU is kept as a feature.
fn add_resource(machine: &mut Machine, resource: &str) -> Result<()> {
    let resource = resource.replace("(null)", "");
    let resource = resource.split('(').next().unwrap_or_default();
    let mut fields: Vec<_> =
        resource.split(':').filter(|field| !field.is_empty() && !field.eq_ignore_ascii_case("no_consume")).collect();
    if !fields.first().is_some_and(|name| name.eq_ignore_ascii_case("gpu")) {
        if let Some(resource) = present(resource) {
            machine.properties.texts.push(("feature", resource.to_owned()));
        }
        return Ok(());
    }
    let count = fields.pop_if(|last| last.chars().all(|c| c.is_ascii_digit())).map_or(Ok(1.0), str::parse::<f64>);
    let (Ok(count), [_] | [_, _]) = (count, &fields[..]) else {
        return Err(Error::new(Code::BadValue, format!("`{resource}` is not a resource such as gpu:a100:4")));
    };
    machine.parts.extend(parts::gpus(count, fields.get(1).copied(), None, Properties::default(), &[])?);
    Ok(())
}

/// Maps Slurm's state and flags to one of our states. Returns `None` if the state is unknown, as it usually is in
/// slurm.conf.
fn state(states: &[String]) -> Option<&'static str> {
    let states: Vec<_> = states.iter().map(|state| state.to_uppercase()).collect();
    let has = |names: &[&str]| {
        states.iter().any(|state| names.contains(&state.trim_end_matches(|c: char| !c.is_alphabetic())))
    };
    // A star after the state means that the node is not responding.
    if has(&["DOWN", "NOT_RESPONDING", "ERROR", "FUTURE", "INVAL", "INVALID_REG"])
        || states.iter().any(|state| state.ends_with('*'))
    {
        Some("down")
    } else if has(&["DRAIN", "DRAINED", "DRAINING", "FAIL", "FAILING"]) {
        Some("drained")
    } else if has(&["MAINT", "MAINTENANCE"]) {
        Some("in maintenance")
    } else {
        (!states.is_empty() && !has(&["UNKNOWN"])).then_some("up")
    }
}
