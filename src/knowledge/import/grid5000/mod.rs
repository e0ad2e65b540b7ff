//! Imports the node files of Grid'5000's reference repository, and those of Chameleon, which follow an earlier form of
//! the same schema.

mod accelerators;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use self::accelerators::{Accelerators, flag};
use super::notices::Notices;
use super::{File, Format, Inventory, Machine, Part, Properties, json_error};
use crate::base::diagnostic::Result;

pub const FORMAT: Format = Format { name: "grid5000", wants: |path| path.to_lowercase().ends_with(".json"), read };

#[derive(Deserialize)]
struct Node {
    uid: String,
    /// The name in Chameleon, where `uid` is a UUID.
    node_name: Option<String>,
    /// The kind of node, by which Chameleon's users reserve one, such as `compute_skylake`.
    node_type: Option<String>,
    architecture: Architecture,
    #[serde(default)]
    main_memory: MainMemory,
    #[serde(default)]
    processor: Processor,
    #[serde(flatten)]
    accelerators: Accelerators,
    infiniband: Option<bool>,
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
    #[serde(alias = "smp_size")]
    nb_procs: Option<f64>,
    nb_cores: Option<f64>,
    #[serde(alias = "smt_size")]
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
struct Adapter {
    device: Option<String>,
    interface: Option<String>,
    rate: Option<f64>,
    #[serde(default)]
    enabled: Value,
    #[serde(default)]
    management: Value,
}

impl Adapter {
    fn is_usable(&self) -> bool {
        flag(&self.enabled) != Some(false) && flag(&self.management) != Some(true)
    }
}

#[derive(Deserialize)]
struct Disk {
    id: Option<String>,
    device: Option<String>,
    interface: Option<String>,
    #[serde(alias = "media_type")]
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
    let mut notices = Notices::default();
    for &file in files {
        // The repository also has files for sites, clusters, switches and servers. They are skipped, even if their JSON
        // does not fit `Header`.
        let is_node = match serde_json::from_str::<Header>(file.text) {
            Ok(header) => header.kind.as_deref() == Some("node"),
            Err(cause) if cause.is_data() => false,
            Err(cause) => return Err(json_error(file, &cause)),
        };
        if is_node {
            let mut messages = Vec::new();
            let machine = machine(file.json()?, file.origin, &mut messages);
            notices.add(&machine.name, messages);
            inventory.machines.push(machine);
        }
    }
    inventory.warnings.extend(notices.into_warnings());
    Ok(inventory)
}

/// Describes a node in our terms. Whatever is not understood is added to `messages`.
fn machine(node: Node, path: &str, messages: &mut Vec<String>) -> Machine {
    // A node's file does not name its site or cluster, but its folder, `sites/SITE/clusters/CLUSTER/nodes/`, does.
    let folders: Vec<_> = path.split(['/', '\\']).collect();
    let clusters = folders.iter().rposition(|folder| *folder == "clusters");
    let site = clusters.and_then(|at| folders.get(at.checked_sub(1)?)).map(|site| (*site).to_owned());
    let Architecture { nb_procs, nb_cores, nb_threads, platform_type } = node.architecture;
    let properties = Properties::default()
        // Chameleon counts only hardware threads.
        .number("totalCPUs", nb_cores.or(nb_threads))
        .number("cores", nb_cores)
        .number("threads", nb_threads)
        .number("sockets", nb_procs)
        .number("memory", node.main_memory.ram_size)
        .number("persistentMemory", node.main_memory.pmem_size)
        .number("flops", node.performance.get("node_flops").and_then(Value::as_f64))
        .number("maxWalltime", node.supported_job_types.max_walltime.filter(|limit| *limit > 0.0))
        .text("cluster", clusters.and_then(|at| folders.get(at + 1)))
        .text("queue", node.supported_job_types.queues)
        .text("feature", &node.node_type)
        .text("feature", node.exotic.then_some("exotic"));

    let Processor { vendor, model, other_description, microarchitecture, clock_speed } = node.processor;
    let processor = Properties::default()
        .text("vendor", &vendor)
        .text("model", other_description.as_ref().or(model.as_ref()))
        .text("microarchitecture", microarchitecture)
        .number("clockSpeed", clock_speed);
    let is_chameleon = node.node_name.is_some();
    let mut parts = vec![if is_chameleon {
        // Chameleon names no microarchitecture, so the processor is classified by its model.
        super::parts::processor(platform_type.as_deref(), vendor.as_deref(), model.as_deref(), clock_speed)
    } else {
        Part::new("hasProcessor", processor).with_hints([platform_type, vendor, model].into_iter().flatten())
    }];
    parts.extend(node.software.get("standard-environment").and_then(Value::as_str).map(system));
    if !is_chameleon {
        parts.push(super::parts::queue_system("OAR", None));
    }
    let gpu_list = node.accelerators.add_to(&mut parts, node.node_type.as_deref(), messages);

    let usable: Vec<_> = node.network_adapters.into_iter().filter(Adapter::is_usable).collect();
    let has_infiniband_port = usable.iter().any(|port| port.interface.as_deref() == Some("InfiniBand"));
    if node.infiniband == Some(true) && !has_infiniband_port {
        parts.push(super::parts::network("InfiniBand"));
    }
    parts.extend(usable.into_iter().map(|port| {
        let properties = Properties::default().text("device", port.device).text("interface", port.interface);
        Part::new("hasNetwork", properties.number("bandwidth", port.rate))
    }));
    parts.extend(node.storage_devices.into_iter().map(|disk| {
        let both = [&disk.interface, &disk.storage].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ");
        let properties =
            Properties::default().text("device", disk.id.or(disk.device)).text("interface", disk.interface);
        Part::new("hasStorage", properties.text("medium", disk.storage).number("capacity", disk.size))
            .with_hints([both])
    }));
    Machine { name: node.node_name.unwrap_or(node.uid), site, properties, parts, gpu_list, ..Machine::default() }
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
