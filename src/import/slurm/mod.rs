//! Slurm: `scontrol show nodes`, the JSON of any version, and slurm.conf.

mod conf;
mod json;
mod scontrol;

use super::{File, Format, Inventory, MEBIBYTE, Machine, Properties, hostlist, parts};
use crate::diagnostic::{Code, Error, Result};

pub const FORMAT: Format = Format { name: "slurm", wants: |path| !path.ends_with("gres.conf"), read };

/// A node in Slurm's own terms, whichever form it was read from. Sizes are in MiB.
#[derive(Clone, Default)]
struct Node {
    name: String,
    cluster: Option<String>,
    architecture: Option<String>,
    /// As `uname -srv` gives it.
    system: Option<String>,
    version: Option<String>,
    cpus: Option<f64>,
    /// Less the CPUs that are set aside for the system.
    effective_cpus: Option<f64>,
    /// What the scheduler hands out, such as `cpu=63,mem=515578M`.
    tres: Option<String>,
    allocated_cpus: Option<f64>,
    sockets: Option<f64>,
    cores_per_socket: Option<f64>,
    threads_per_core: Option<f64>,
    memory: Option<f64>,
    allocated_memory: Option<f64>,
    disk: Option<f64>,
    load: Option<f64>,
    gres: Option<String>,
    features: Vec<String>,
    partitions: Vec<String>,
    /// The base state and its flags, in any case.
    states: Vec<String>,
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    for &file in files {
        let nodes = match file.text.trim_start() {
            text if text.starts_with(['{', '[']) => json::read(file)?,
            // Only a running controller reports these.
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

/// A value, unless it is one of Slurm's ways of having none.
fn present(value: &str) -> Option<&str> {
    Some(value.trim()).filter(|value| !["", "(null)", "n/a", "n/s", "none"].contains(&&*value.to_lowercase()))
}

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
    machine.parts.push(parts::processor(node.architecture.as_deref(), None, None, None).hinting(node.features));
    machine.parts.extend(node.system.as_deref().map(|uname| {
        let mut words = uname.split_whitespace();
        let name = words.next().unwrap_or_default();
        let kernel = words.next();
        // A kernel's build stamp often names the distribution: `#129-Ubuntu SMP`.
        let stamp = words.flat_map(|word| word.split('-')).filter(|word| word.len() > 4);
        super::Part::new("hasOperatingSystem", Properties::default().text("kernel", kernel))
            .hinting([name])
            .hinting(stamp)
    }));
    machine.parts.extend(node.disk.filter(|size| *size > 0.0).map(|size| parts::storage(size * MEBIBYTE)));
    hostlist::split(node.gres.as_deref().unwrap_or_default())
        .try_for_each(|resource| add_resource(&mut machine, resource))?;
    Ok(machine)
}

/// `name[:type][:no_consume][:count]`, and perhaps its sockets in brackets. What is not a GPU is kept as a feature.
fn add_resource(machine: &mut Machine, resource: &str) -> Result<()> {
    let resource = resource.replace("(null)", "");
    let resource = resource.split('(').next().unwrap_or_default();
    let mut fields: Vec<_> =
        resource.split(':').filter(|field| !field.is_empty() && !field.eq_ignore_ascii_case("no_consume")).collect();
    if !fields.first().is_some_and(|name| name.eq_ignore_ascii_case("gpu")) {
        machine.properties.texts.extend(present(resource).map(|resource| ("feature", resource.to_owned())));
        return Ok(());
    }
    let count = fields.pop_if(|last| last.chars().all(|c| c.is_ascii_digit())).map_or(Ok(1.0), str::parse::<f64>);
    let (Ok(count), [_] | [_, _]) = (count, &fields[..]) else {
        return Err(Error::new(Code::BadValue, format!("`{resource}` is not a resource such as gpu:a100:4")));
    };
    machine.parts.extend(parts::gpus(count, fields.get(1).copied(), None, Properties::default(), &[])?);
    Ok(())
}

/// `None` where Slurm does not know, as in a configuration.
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
