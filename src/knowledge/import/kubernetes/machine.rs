//! Describes a Node apart from its accelerators: its state, amounts, features and software.

use super::node::Node;
use super::values::{list, quantity, text};
use crate::base::diagnostic::Result;
use crate::knowledge::import::{Machine, Part, Properties, parts};

/// The prefix of the labels that Node Feature Discovery sets.
const DISCOVERED: &str = "feature.node.kubernetes.io/";

pub fn describe(node: Node<'_>) -> Result<Machine> {
    let info = |key: &str| text(&node.0["status"]["nodeInfo"][key]);
    let discovered = |key: &str| node.label(&format!("{DISCOVERED}{key}"));
    let labels = node.labels().map(|(key, value)| value.map_or(key.to_owned(), |value| format!("{key}={value}")));
    let taints = list(&node.0["spec"]["taints"])
        .iter()
        .filter_map(|taint| Some(format!("taint:{}:{}", text(&taint["key"])?, text(&taint["effect"])?)));
    let properties = Properties::default()
        .number("totalCPUs", quantity(&node.capacity()["cpu"])?)
        .number("memory", quantity(&node.capacity()["memory"])?)
        .text("state", state(node))
        .text("feature", labels.chain(taints));

    let architecture = info("architecture").or(node.label("kubernetes.io/arch"));
    let system = Properties::default().text("kernel", info("kernelVersion")).text("release", info("osImage"));
    let system =
        parts::system(&info("osImage").unwrap_or_default(), system).with_hints(discovered("system-os_release.ID"));
    let mut parts = vec![
        parts::processor(architecture.as_deref(), discovered("cpu-model.vendor_id").as_deref(), None, None),
        system.with_hints(info("operatingSystem").or(node.label("kubernetes.io/os"))),
        parts::queue_system("Kubernetes", info("kubeletVersion").as_deref()),
    ];
    parts.extend(quantity(&node.capacity()["ephemeral-storage"])?.map(parts::storage));
    if let Some(runtime) = info("containerRuntimeVersion")
        && let Some((name, version)) = runtime.split_once("://")
    {
        parts.push(parts::software(name, Some(version)));
    }
    parts.extend(nvidia_software(node, "CUDA", "runtime"));
    parts.extend(nvidia_software(node, "NVIDIA driver", "driver"));
    Ok(Machine { name: node.name(), properties, parts, ..Machine::default() })
}

fn state(node: Node<'_>) -> Option<&'static str> {
    let ready = list(&node.0["status"]["conditions"]).iter().find(|condition| condition["type"] == "Ready");
    match ready.map(|ready| text(&ready["status"]).is_some_and(|it| it.eq_ignore_ascii_case("true"))) {
        Some(false) => Some("down"),
        _ if node.0["spec"]["unschedulable"] == true => Some("drained"),
        ready => ready.map(|_| "up"),
    }
}

/// Makes the software `name` from the labels that give the version of CUDA's `component`.
fn nvidia_software(node: Node<'_>, name: &str, component: &str) -> Option<Part> {
    let label = |suffix: &str| node.label(&format!("nvidia.com/cuda.{component}{suffix}"));
    // Older nodes have one label for the major version and another for the minor version.
    let older = || Some(format!("{}.{}", label(".major")?, label(".minor")?));
    let version = label("-version.full").or_else(older)?;
    Some(parts::software(name, Some(&version)))
}
