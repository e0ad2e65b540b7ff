//! Imports the node files of Grid'5000's reference repository.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{File, Format, Inventory, Machine, Part, Properties, json_error};
use crate::base::diagnostic::Result;

pub const FORMAT: Format = Format { name: "grid5000", wants: |path| path.to_lowercase().ends_with(".json"), read };

#[derive(Deserialize)]
struct Node {
    uid: String,
    architecture: Architecture,
    #[serde(default)]
    main_memory: MainMemory,
    #[serde(default)]
    processor: Processor,
    #[serde(default)]
    gpu_devices: BTreeMap<String, Device>,
    #[serde(default)]
    other_devices: BTreeMap<String, Device>,
    #[serde(default)]
    network_adapters: Vec<Adapter>,
    #[serde(default)]
    storage_devices: Vec<Disk>,
    #[serde(default)]
    software: BTreeMap<String, Value>,
    #[serde(default)]
    performance: BTreeMap<String, Value>,
    #[serde(default)]
    supported_job_types: JobTypes,
    #[serde(default)]
    exotic: bool,
}

#[derive(Deserialize)]
struct Architecture {
    nb_procs: Option<f64>,
    nb_cores: f64,
    nb_threads: Option<f64>,
    platform_type: Option<String>,
}

#[derive(Default, Deserialize)]
struct MainMemory {
    ram_size: Option<f64>,
    pmem_size: Option<f64>,
}

#[derive(Default, Deserialize)]
struct Processor {
    vendor: Option<String>,
    model: Option<String>,
    other_description: Option<String>,
    microarchitecture: Option<String>,
    clock_speed: Option<f64>,
}

#[derive(Deserialize)]
struct Device {
    #[serde(rename = "type")]
    kind: Option<String>,
    vendor: Option<String>,
    model: Option<String>,
    microarchitecture: Option<String>,
    compute_capability: Option<Value>,
    memory: Option<f64>,
    cores: Option<f64>,
}

#[derive(Deserialize)]
struct Adapter {
    device: Option<String>,
    interface: Option<String>,
    rate: Option<f64>,
    enabled: Option<bool>,
    management: Option<bool>,
}

#[derive(Deserialize)]
struct Disk {
    id: Option<String>,
    interface: Option<String>,
    storage: Option<String>,
    size: Option<f64>,
}

#[derive(Default, Deserialize)]
struct JobTypes {
    #[serde(default)]
    queues: Vec<String>,
    max_walltime: Option<f64>,
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    #[derive(Deserialize)]
    struct Header {
        #[serde(rename = "type")]
        kind: Option<String>,
    }
    let mut inventory = Inventory::default();
    for &file in files {
        // The repository also has files for sites, clusters, switches and servers. They are skipped, even if their JSON
        // does not fit `Header`.
        let is_node = match serde_json::from_str::<Header>(file.text) {
            Ok(header) => header.kind.as_deref() == Some("node"),
            Err(cause) if cause.is_data() => false,
            Err(cause) => return Err(json_error(file, &cause)),
        };
        if is_node {
            let node = file.json()?;
            inventory.machines.push(machine(node, file.origin));
        }
    }
    Ok(inventory)
}

fn machine(node: Node, path: &str) -> Machine {
    // A node's file does not name its site or cluster, but its folder, `sites/SITE/clusters/CLUSTER/nodes/`, does.
    let folders: Vec<_> = path.split(['/', '\\']).collect();
    let clusters = folders.iter().rposition(|folder| *folder == "clusters");
    let site = clusters.and_then(|at| folders.get(at.checked_sub(1)?)).map(|site| (*site).to_owned());
    let Architecture { nb_procs, nb_cores, nb_threads, platform_type } = node.architecture;
    let properties = Properties::default()
        .number("totalCPUs", nb_cores)
        .number("cores", nb_cores)
        .number("threads", nb_threads)
        .number("sockets", nb_procs)
        .number("memory", node.main_memory.ram_size)
        .number("persistentMemory", node.main_memory.pmem_size)
        .number("flops", node.performance.get("node_flops").and_then(Value::as_f64))
        .number("maxWalltime", node.supported_job_types.max_walltime.filter(|limit| *limit > 0.0))
        .text("cluster", clusters.and_then(|at| folders.get(at + 1)))
        .text("queue", node.supported_job_types.queues)
        .text("feature", node.exotic.then_some("exotic"));

    let Processor { vendor, model, other_description, microarchitecture, clock_speed } = node.processor;
    let processor = Properties::default()
        .text("vendor", &vendor)
        .text("model", other_description.as_ref().or(model.as_ref()))
        .text("microarchitecture", microarchitecture)
        .number("clockSpeed", clock_speed);
    let mut parts =
        vec![Part::new("hasProcessor", processor).with_hints([platform_type, vendor, model].into_iter().flatten())];
    parts.extend(node.software.get("standard-environment").and_then(Value::as_str).map(system));
    parts.push(super::parts::queue_system("OAR", None));

    let mut gpus: Vec<_> = node.gpu_devices.into_iter().collect();
    // Shorter names go first, so that `nvidia2` comes before `nvidia10`.
    gpus.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
    parts.extend(gpus.into_iter().map(|(name, gpu)| device("hasGpu", &name, gpu)));
    let fpgas = node.other_devices.into_iter().filter(|(_, device)| device.kind.as_deref() == Some("fpga"));
    parts.extend(fpgas.map(|(name, fpga)| device("hasFpga", &name, fpga)));

    let usable =
        node.network_adapters.into_iter().filter(|port| port.enabled != Some(false) && port.management != Some(true));
    parts.extend(usable.map(|port| {
        let properties = Properties::default().text("device", port.device).text("interface", port.interface);
        Part::new("hasNetwork", properties.number("bandwidth", port.rate))
    }));
    parts.extend(node.storage_devices.into_iter().map(|disk| {
        let both = [&disk.interface, &disk.storage].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ");
        let properties = Properties::default().text("device", disk.id).text("interface", disk.interface);
        Part::new("hasStorage", properties.text("medium", disk.storage).number("capacity", disk.size))
            .with_hints([both])
    }));
    Machine { name: node.uid, site, properties, parts, ..Machine::default() }
}

/// Makes the operating system from the name of the system image that a node runs, such as `debian11-x64-std` or
/// `ubuntu2204-min`. Grid'5000 calls these images environments, and all of them are Linux.
fn system(environment: &str) -> Part {
    let release = environment.split('-').next().unwrap_or_default();
    let (name, digits) = release.split_at(release.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let version = if digits.len() == 4 { format!("{}.{}", &digits[..2], &digits[2..]) } else { digits.to_owned() };
    let properties =
        Properties::default().text("model", [name]).text("version", [version]).text("release", [environment]);
    Part::new("hasOperatingSystem", properties).with_hints(["Linux"])
}

fn device(role: &'static str, name: &str, device: Device) -> Part {
    let capability =
        device.compute_capability.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    let properties = Properties::default()
        .text("device", [name])
        .text("vendor", &device.vendor)
        .text("model", device.model)
        .text("computeCapability", capability)
        .number("memory", device.memory)
        .number("cores", device.cores);
    Part::new(role, properties).with_hints([device.vendor, device.microarchitecture].into_iter().flatten())
}
