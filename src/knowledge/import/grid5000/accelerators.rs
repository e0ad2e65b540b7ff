//! Reads a node's GPUs and FPGAs. Grid'5000 lists each device, and Chameleon gives a count and a name.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::knowledge::import::{GpuList, Part, Properties, parts};

#[derive(Deserialize)]
pub struct Accelerators {
    #[serde(default)]
    gpu_devices: BTreeMap<String, Device>,
    #[serde(default)]
    other_devices: BTreeMap<String, Device>,
    /// Chameleon's GPUs, with the keys `gpu`, `gpu_count`, `gpu_model` and `gpu_vendor`.
    #[serde(default)]
    gpu: Value,
    /// Chameleon's FPGA, with the keys `board_model` and `board_vendor`.
    #[serde(default)]
    fpga: Value,
    /// The node's keys that nothing reads.
    #[serde(flatten)]
    unread: BTreeMap<String, Value>,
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

impl Accelerators {
    /// Adds the accelerators to `parts`, and what is not understood to `messages`.
    pub fn add_to(self, parts: &mut Vec<Part>, node_type: Option<&str>, messages: &mut Vec<String>) -> GpuList {
        let mut unread = Vec::new();
        if self.gpu_devices.is_empty() {
            match counted_gpus(&self.gpu, node_type.unwrap_or_default()) {
                Some(gpus) => parts.extend(gpus),
                None => unread.push("gpu".to_owned()),
            }
        }
        let mut gpus: Vec<_> = self.gpu_devices.into_iter().collect();
        // Shorter names go first, so that `nvidia2` comes before `nvidia10`.
        gpus.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
        parts.extend(gpus.into_iter().map(|(name, gpu)| part("hasGpu", &name, gpu)));
        for (name, device) in self.other_devices {
            match device.kind.as_deref() {
                Some("fpga") => parts.push(part("hasFpga", &name, device)),
                kind => unread.push(format!("other_devices: {}", kind.unwrap_or(&name))),
            }
        }
        if let Some(model) = self.fpga["board_model"].as_str().or(self.fpga["fpga_model"].as_str()) {
            let vendor = self.fpga["board_vendor"].as_str();
            let properties = Properties::default().text("model", [model]).text("vendor", vendor);
            parts.push(Part::new("hasFpga", properties).with_hints(vendor));
        } else if !says_none(&self.fpga, "fpga") {
            unread.push("fpga".to_owned());
        }
        let is_accelerator =
            |(key, value): &(String, Value)| parts::mentions_accelerator(key) && !says_none(value, key);
        unread.extend(self.unread.into_iter().filter(is_accelerator).map(|(key, _)| key));
        messages.extend(
            unread.iter().map(|key| format!("`{key}` is not understood, so its accelerators are not all known")),
        );
        if unread.is_empty() { GpuList::Unstated } else { GpuList::Incomplete }
    }
}

/// Reads a truth value, which some of Chameleon's files put in quotes.
pub fn flag(value: &Value) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.to_lowercase().parse().ok())
}

/// Whether the value of `key` says that there is no such device, as `null` and `{"gpu": false}` do.
fn says_none(value: &Value, key: &str) -> bool {
    let is_empty = value.is_null() || value.as_object().is_some_and(|fields| fields.is_empty());
    is_empty || flag(value).or(flag(&value[key])) == Some(false)
}

/// Makes the GPUs of a Chameleon node. Returns `None` if it has some, and it is not known how many.
fn counted_gpus(gpu: &Value, node_type: &str) -> Option<Vec<Part>> {
    let type_of_gpu = node_type.strip_prefix("gpu_");
    if says_none(gpu, "gpu") {
        return (!gpu.is_null() || type_of_gpu.is_none()).then(Vec::new);
    }
    let count = gpu["gpu_count"].as_f64().or_else(|| gpu["gpu_count"].as_str()?.parse().ok())?;
    // The name is that of `lspci`: a chip, and then the product in brackets, as in `GA100 [A100 PCIe 80GB]`.
    let name = gpu["gpu_model"].as_str().or(gpu["gpu_name"].as_str());
    let model = name.map(|name| name.strip_suffix(']').and_then(|it| it.rsplit('[').next()).unwrap_or(name));
    // Products that share a PCI id share a name, such as `Quadro RTX 6000/8000`. The node's type tells them apart.
    let product = type_of_gpu.filter(|_| model.is_some_and(|model| model.contains('/')));
    let vendor = gpu["gpu_vendor"].as_str();
    let hints: Vec<_> = [product, vendor].into_iter().flatten().collect();
    parts::gpus(count, model, None, Properties::default().text("vendor", vendor), &hints).ok()
}

fn part(role: &'static str, name: &str, device: Device) -> Part {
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
