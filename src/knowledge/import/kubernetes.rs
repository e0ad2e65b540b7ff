//! Imports Kubernetes Node objects, as `kubectl get nodes` writes them in JSON or YAML.

use serde::Deserialize;
use serde_json::Value;

use super::{File, Format, Inventory, Machine, Part, Properties, json_error, parts};
use crate::base::diagnostic::{Code, Error, Location, Result};

pub const FORMAT: Format =
    Format { name: "kubernetes", wants: |path| [".json", ".yaml", ".yml"].iter().any(|it| path.ends_with(it)), read };

/// The prefix of the labels that Node Feature Discovery sets.
const DISCOVERED: &str = "feature.node.kubernetes.io/";

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut inventory = Inventory::default();
    for &file in files {
        for document in documents(file)? {
            let items = document["items"]
                .as_array()
                .or(document.as_array())
                .map_or(std::slice::from_ref(&document), Vec::as_slice);
            for item in items.iter().filter(|item| item["kind"].as_str().is_none_or(|kind| kind == "Node")) {
                let Some(name) = text(&item["metadata"]["name"]) else { continue };
                inventory
                    .machines
                    .push(machine(&name, item).map_err(|error| error.about(format!("{}, node {name}", file.path)))?);
            }
        }
    }
    Ok(inventory)
}

fn documents(file: File<'_>) -> Result<Vec<Value>> {
    if file.text.trim_start().starts_with(['{', '[']) {
        return serde_json::Deserializer::from_str(file.text)
            .into_iter()
            .map(|it| it.map_err(|cause| json_error(file, &cause)))
            .collect();
    }
    crate::base::bounds::check_nesting(file.path, file.text)?;
    let documents = serde_norway::Deserializer::from_str(file.text).map(Value::deserialize);
    documents.collect::<Result<_, _>>().map_err(|cause| {
        let (line, column) = cause.location().map_or((1, 1), |place| (place.line(), place.column()));
        Error::new(Code::Syntax, format!("not valid YAML: {cause}"))
            .located(Location::of_position(file.path, file.text, line, column))
    })
}

/// Reads a scalar as text. Kubernetes writes only strings, but hand-written YAML has numbers and booleans too.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Parses a Kubernetes quantity, such as `4`, `3920m`, `15399364Ki`, `16G` or `1e9`. Unlike in a goal, a bare `G` is
/// decimal.
fn quantity(value: &Value) -> Result<Option<f64>> {
    let Some(text) = text(value) else { return Ok(None) };
    let (digits, suffix) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
    let power =
        |prefixes: &str, prefix: &str| prefixes.find(prefix).filter(|_| prefix.len() == 1).map(|at| at as i32 + 1);
    let factor = match suffix {
        "" => Some(1.0),
        "m" => Some(1e-3),
        _ if let Some(prefix) = suffix.strip_suffix('i') => power("KMGTPE", prefix).map(|power| 1024_f64.powi(power)),
        _ => power("kMGTPE", suffix).map(|power| 1000_f64.powi(power)),
    };
    let amount = digits.parse::<f64>().ok().zip(factor).map(|(number, factor)| Some(number * factor));
    amount.ok_or_else(|| Error::new(Code::BadValue, format!("`{text}` is not a quantity")))
}

fn machine(name: &str, node: &Value) -> Result<Machine> {
    let labels = &node["metadata"]["labels"];
    let status = &node["status"];
    let label = |key: &str| text(&labels[key]);
    let info = |key: &str| text(&status["nodeInfo"][key]);
    let discovered = |key: &str| label(&format!("{DISCOVERED}{key}"));
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let ready = list(&status["conditions"]).into_iter().find(|condition| condition["type"] == "Ready");
    let state = match ready.map(|ready| text(&ready["status"]).is_some_and(|it| it.eq_ignore_ascii_case("true"))) {
        Some(false) => Some("down"),
        _ if node["spec"]["unschedulable"] == true => Some("drained"),
        ready => ready.map(|_| "up"),
    };
    let features = labels
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| text(value).map_or(key.clone(), |value| format!("{key}={value}")));
    let taints = list(&node["spec"]["taints"])
        .into_iter()
        .filter_map(|taint| Some(format!("taint:{}:{}", text(&taint["key"])?, text(&taint["effect"])?)));
    let properties = Properties::default()
        .number("totalCPUs", quantity(&status["capacity"]["cpu"])?)
        .number("memory", quantity(&status["capacity"]["memory"])?)
        .text("state", state)
        .text("feature", features.chain(taints));

    let architecture = info("architecture").or(label("kubernetes.io/arch"));
    let system = Properties::default().text("kernel", info("kernelVersion")).text("release", info("osImage"));
    let system =
        parts::system(&info("osImage").unwrap_or_default(), system).with_hints(discovered("system-os_release.ID"));
    let mut parts = vec![
        parts::processor(architecture.as_deref(), discovered("cpu-model.vendor_id").as_deref(), None, None),
        system.with_hints(info("operatingSystem").or(label("kubernetes.io/os"))),
        parts::queue_system("Kubernetes", info("kubeletVersion").as_deref()),
    ];
    parts.extend(quantity(&status["capacity"]["ephemeral-storage"])?.map(parts::storage));
    if let Some(runtime) = info("containerRuntimeVersion")
        && let Some((name, version)) = runtime.split_once("://")
    {
        parts.push(parts::software(name, Some(version)));
    }
    for (name, kind) in [("CUDA", "runtime"), ("NVIDIA driver", "driver")] {
        // Older nodes have one label for the major version and another for the minor version.
        let older = || {
            Some(format!(
                "{}.{}",
                label(&format!("nvidia.com/cuda.{kind}.major"))?,
                label(&format!("nvidia.com/cuda.{kind}.minor"))?
            ))
        };
        if let Some(version) = label(&format!("nvidia.com/cuda.{kind}-version.full")).or_else(older) {
            parts.push(parts::software(name, Some(&version)));
        }
    }
    parts.extend(gpus(labels, &status["capacity"])?);
    Ok(Machine { name: name.to_owned(), properties, parts, ..Machine::default() })
}

/// Reads a node's GPUs and MIG slices (partitions of an NVIDIA GPU) from its extended resources, such as
/// `nvidia.com/gpu`, and from the labels that describe them.
fn gpus(labels: &Value, capacity: &Value) -> Result<Vec<Part>> {
    let mut gpus = Vec::new();
    let resources = capacity.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
    let resources: std::collections::BTreeSet<_> =
        resources.chain(labels.get("nvidia.com/gpu.count").map(|_| "nvidia.com/gpu")).collect();
    for resource in resources {
        let label = |key: &str| text(&labels[format!("{resource}.{key}")]);
        let number = |key: &str| label(key).and_then(|text| text.parse::<f64>().ok());
        let (vendor, profile) = match resource.split_once('/') {
            Some((domain, "gpu")) => (domain.trim_end_matches(".com"), None),
            Some(("nvidia.com", name)) if name.starts_with("mig-") && !name.ends_with(".shared") => {
                ("nvidia", Some(name.to_owned()))
            }
            Some(("gpu.intel.com", "i915" | "xe")) => ("intel", None),
            _ => continue,
        };
        // When GPUs are time-sliced, the capacity is the number of devices times `replicas`. The `count` label counts
        // real devices, so it is preferred. But under the mixed MIG strategy that label also counts the GPUs that are
        // cut into slices, so the capacity is used there.
        let shares =
            quantity(&capacity[resource])?.map(|shares| (shares / number("replicas").unwrap_or(1.0).max(1.0)).ceil());
        let is_mixed = labels["nvidia.com/mig.strategy"] == "mixed" && profile.is_none();
        let count = if is_mixed { shares.or(Some(0.0)) } else { number("count").or(shares) };
        let model = label("product")
            .or(label("product-name"))
            .or(profile)
            .or(text(&labels["cloud.google.com/gke-accelerator"]));
        let capability =
            label("compute.major").zip(label("compute.minor")).map(|(major, minor)| format!("{major}.{minor}"));
        let model = model.as_deref().map(|it| it.trim_end_matches("-SHARED"));
        let memory = number("memory").map(|size| size * 1_048_576.0);
        let hints = [vendor, &label("family").unwrap_or_default()];
        gpus.extend(parts::gpus(
            count.unwrap_or(0.0),
            model,
            memory,
            Properties::default().text("computeCapability", capability),
            &hints,
        )?);
    }
    Ok(gpus)
}
