//! Reads the devices that the DRA drivers of NVIDIA, AMD and Intel publish.

use std::collections::BTreeMap;

use super::devices::{Device, Findings, Maker, Outage};
use super::pools::Published;
use super::resources::looks_like_accelerator;
use super::values::{list, quantity, text};
use crate::knowledge::import::parts;

/// The driver for NVLink between nodes. Its devices are channels, and not hardware.
const NVLINK_DOMAINS: &str = "compute-domain.nvidia.com";

/// Returns the cards and slices among one node's published devices, in the machine's order.
pub fn read(published: &[Published<'_>], findings: &mut Findings) -> Vec<Device> {
    let mut published: Vec<_> = published.iter().collect();
    // The length comes before the name, so that `gpu-2` precedes `gpu-10`.
    published.sort_by_cached_key(|it| (it.bus_address(), it.name.len(), it.name));
    let mut devices = Vec::new();
    let mut passed_through = Vec::new();
    let mut partitioned = BTreeMap::<_, Vec<_>>::new();
    let mut cut_cards = Vec::new();
    let mut possible_slices = Vec::new();
    for it in published {
        let kind = it.attribute(&["type"]);
        match (it.driver, kind.as_deref()) {
            ("gpu.nvidia.com", Some("gpu") | None) => devices.push(it.card(Maker::Nvidia, findings)),
            ("gpu.nvidia.com", Some("mig" | "migdyn")) if it.is_made_on_demand() => possible_slices.push(it),
            ("gpu.nvidia.com", Some("mig")) => {
                cut_cards.extend(it.attribute(&["parentUUID"]));
                devices.push(it.slice(findings));
            }
            ("gpu.nvidia.com", Some("vfio")) => passed_through.push(it.card(Maker::Nvidia, findings)),
            ("gpu.amd.com", Some("amdgpu") | None) => devices.push(it.card(Maker::Amd, findings)),
            ("gpu.amd.com", Some("amdgpu-partition")) if it.parent().is_some() => {
                partitioned.entry(it.parent()).or_default().push(it.card(Maker::Amd, findings));
            }
            ("gpu.intel.com", Some("gpu") | None) => devices.push(it.card(Maker::Intel, findings)),
            (NVLINK_DOMAINS, _) => {}
            (driver, kind) => {
                let of_kind = kind.map(|kind| format!(" of the type `{kind}`")).unwrap_or_default();
                let message = format!("devices{of_kind} of the driver `{driver}` are not understood");
                if looks_like_accelerator(driver) || kind.is_some_and(looks_like_accelerator) {
                    findings.warn_incomplete(message);
                } else {
                    findings.warn(format!("{message}, and were left out"));
                }
            }
        }
    }
    if !possible_slices.is_empty() {
        let message = "MIG slices that the driver makes on demand were left out";
        let is_listed = |uuid: String| devices.iter().any(|card| card.uuid.as_ref() == Some(&uuid));
        if possible_slices.iter().all(|it| it.attribute(&["parentUUID"]).is_some_and(is_listed)) {
            findings.warn(format!("{message}, and their cards are listed whole"));
        } else {
            findings.warn_incomplete(message);
        }
    }
    devices.retain(|device| device.uuid.as_ref().is_none_or(|uuid| !cut_cards.contains(uuid)));
    devices.extend(partitioned.into_values().filter_map(join_partitions));
    // The driver publishes a card a second time if it can be given to a virtual machine. A card that is published only
    // in that way is not available to the node.
    let outage = Outage::Stated("it is set aside for virtual machines".to_owned());
    devices.extend(passed_through.into_iter().map(|card| Device { outage: Some(outage.clone()), ..card }));
    without_repeats(devices)
}

/// Makes one card of all its partitions. It is down if any of them is.
fn join_partitions(partitions: Vec<Device>) -> Option<Device> {
    partitions.into_iter().reduce(|card, partition| Device {
        memory: card.memory.zip(partition.memory).map(|(sum, more)| sum + more),
        outage: card.outage.or(partition.outage),
        ..card
    })
}

/// Keeps the first of the devices that have the same UUID or the same bus address.
fn without_repeats(devices: Vec<Device>) -> Vec<Device> {
    let same = |one: &Option<String>, other: &Option<String>| one.is_some() && one == other;
    let mut distinct = Vec::<Device>::new();
    for device in devices {
        if !distinct.iter().any(|it| same(&it.uuid, &device.uuid) || same(&it.bus_address, &device.bus_address)) {
            distinct.push(device);
        }
    }
    distinct
}

impl Published<'_> {
    /// The value of the first of `names` that the device has. A name may have a domain before it in the slice.
    fn attribute(&self, names: &[&str]) -> Option<String> {
        let attributes = self.fields["attributes"].as_object()?;
        let find = |name: &&str| attributes.iter().find(|(key, _)| key.rsplit('/').next() == Some(*name));
        // The value is wrapped in an object whose one key is its type, as in `{string: gpu}`.
        let (_, wrapped) = names.iter().find_map(find)?;
        wrapped.as_object()?.values().find_map(text)
    }

    fn bus_address(&self) -> Option<String> {
        parts::bus_address(&self.attribute(&["pciBusID", "pcieBusID", "pciAddr", "pciAddress", "parentPciAddr"])?)
    }

    /// What all partitions of one AMD card have in common: its bus address, less the function.
    fn parent(&self) -> Option<String> {
        Some(self.bus_address()?.split_once('.')?.0.to_owned())
    }

    /// Whether this is one of the overlapping ways in which a card could be cut, and not a slice that exists.
    fn is_made_on_demand(&self) -> bool {
        self.attribute(&["uuid"]).is_none() && !list(&self.fields["consumesCounters"]).is_empty()
    }

    fn memory(&self, findings: &mut Findings) -> Option<f64> {
        let capacities = self.fields["capacity"].as_object()?;
        let (_, memory) = capacities.iter().find(|(key, _)| key.rsplit('/').next() == Some("memory"))?;
        // Before v1beta1, the quantity is not wrapped in an object.
        let bytes = quantity(memory.get("value").unwrap_or(memory)).ok().flatten();
        if bytes.is_none() {
            findings.warn(format!("the memory of devices of the driver `{}` is not a quantity", self.driver));
        }
        bytes.filter(|bytes| *bytes > 0.0)
    }

    fn card(&self, maker: Maker, findings: &mut Findings) -> Device {
        let health = self.attribute(&["health", "healthy"]).unwrap_or_default().to_lowercase();
        let is_unhealthy = health == "unhealthy" || health == "false";
        let tainted = self.taint.as_ref().map(|key| format!("it has the taint `{key}`"));
        let cause = tainted.or(is_unhealthy.then(|| "its driver says that it is unhealthy".to_owned()));
        // The capability is published as a version with three parts, such as `8.9.0`.
        let major_and_minor = |version: String| version.split('.').take(2).collect::<Vec<_>>().join(".");
        Device {
            maker,
            is_slice: false,
            model: self.attribute(&["productName", "model"]),
            family: self.attribute(&["architecture", "family"]),
            memory: self.memory(findings),
            capability: self.attribute(&["cudaComputeCapability"]).map(major_and_minor),
            uuid: self.attribute(&["uuid"]),
            bus_address: self.bus_address(),
            outage: cause.map(Outage::Stated),
        }
    }

    /// Reads a MIG slice. It is published with the name and the bus address of its card.
    fn slice(&self, findings: &mut Findings) -> Device {
        let card = self.card(Maker::Nvidia, findings);
        let model =
            self.attribute(&["profile"]).map(|it| format!("{} MIG {it}", card.model.as_deref().unwrap_or_default()));
        Device { is_slice: true, model, bus_address: None, ..card }
    }
}
