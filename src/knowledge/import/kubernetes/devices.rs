//! The cards and MIG slices of one node, as the readers of its resources, labels and ResourceSlices find them.

use std::collections::BTreeSet;

use super::node::Node;
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::{GpuList, Part, Properties, parts};

/// The most devices of one kind that a node may have.
const MAX_DEVICES: f64 = 10_000.0;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Maker {
    #[default]
    Nvidia,
    Amd,
    Intel,
}

/// Why a device must not be booked.
#[derive(Clone, PartialEq)]
pub enum Outage {
    /// The device counts towards the node's capacity, but not towards what is allocatable.
    Unallocatable,
    /// A label or an annotation counts the device, but the node's capacity does not.
    NotOffered,
    /// The inventory gives a cause for this very device.
    Stated(String),
}

/// A card or a MIG slice, which is a partition of an NVIDIA card.
#[derive(Clone, Default)]
pub struct Device {
    pub maker: Maker,
    pub is_slice: bool,
    pub model: Option<String>,
    pub family: Option<String>,
    /// The memory in bytes.
    pub memory: Option<f64>,
    pub capability: Option<String>,
    pub uuid: Option<String>,
    pub bus_address: Option<String>,
    pub outage: Option<Outage>,
}

/// How many devices of one kind a node has. Each number is a whole one.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// The devices that the labels count.
    pub labelled: f64,
    /// The devices in the node's capacity.
    pub offered: f64,
    /// The devices that are allocatable.
    pub healthy: f64,
}

/// What was found out about one node's accelerators.
#[derive(Default)]
pub struct Findings {
    pub devices: Vec<Device>,
    /// Messages that do not name the node, so that equal ones of many nodes can be given once.
    pub warnings: BTreeSet<String>,
    /// Whether the node states an amount for a resource that stands for GPUs, even if that is zero.
    pub has_gpu_resource: bool,
    is_incomplete: bool,
}

impl Device {
    pub fn to_parts(&self) -> Result<Vec<Part>> {
        let reason = self.outage.as_ref().map(|outage| match outage {
            Outage::Unallocatable => "Kubernetes counts fewer allocatable devices than the node's capacity",
            Outage::NotOffered => "the node's labels or annotations count it, but its capacity in Kubernetes does not",
            Outage::Stated(cause) => cause,
        });
        let properties = Properties::default()
            .text("computeCapability", &self.capability)
            .text("uuid", &self.uuid)
            .text("busAddress", &self.bus_address)
            .text("state", reason.map(|_| "down"))
            .text("stateReason", reason);
        let maker = match self.maker {
            Maker::Nvidia => "nvidia",
            Maker::Amd => "amd",
            Maker::Intel => "intel",
        };
        let hints = [maker, self.family.as_deref().unwrap_or_default()];
        let mut parts = parts::gpus(1.0, self.model.as_deref(), self.memory, properties, &hints)?;
        if self.is_slice {
            parts.iter_mut().for_each(|part| part.role = "hasMigSlice");
        }
        Ok(parts)
    }
}

impl Tally {
    /// Makes the devices, each as `describe` gives it for its position. Kubernetes does not say which devices are
    /// unhealthy or missing, so the last ones are taken to be.
    pub fn devices(self, describe: impl Fn(f64) -> Device) -> Result<Vec<Device>> {
        let count = self.labelled.max(self.offered);
        if count > MAX_DEVICES {
            return Err(Error::new(Code::BadValue, format!("{count} is not a number of GPUs from 0 to {MAX_DEVICES}")));
        }
        let devices = (0..count as u32).map(f64::from).map(|position| {
            let mut device = describe(position);
            if position >= self.offered {
                device.outage = Some(Outage::NotOffered);
            } else if position >= self.healthy {
                device.outage = Some(Outage::Unallocatable);
            }
            device
        });
        Ok(devices.collect())
    }
}

impl Findings {
    pub fn warn(&mut self, message: impl Into<String>) {
        self.warnings.insert(message.into());
    }

    /// Warns of something that leaves it open which accelerators the node has.
    pub fn warn_incomplete(&mut self, message: impl std::fmt::Display) {
        self.is_incomplete = true;
        self.warn(format!("{message}, so there may be accelerators that are not listed"));
    }

    /// Reads a label that holds a whole number, with `unit` after it or not. Any other value is warned of.
    pub fn amount_label(&mut self, node: Node<'_>, key: &str, unit: &str) -> Option<f64> {
        let value = node.label(key)?;
        let amount = value.strip_suffix(unit).unwrap_or(&value).trim().parse::<u64>().ok();
        if amount.is_none() {
            self.warn(format!("the label `{key}` was not read, because it is not a whole number"));
        }
        amount.map(|amount| amount as f64).filter(|amount| *amount > 0.0)
    }

    pub fn gpu_list(&self) -> GpuList {
        if self.is_incomplete {
            GpuList::Incomplete
        } else if self.has_gpu_resource && self.devices.is_empty() {
            GpuList::Complete
        } else {
            GpuList::Unstated
        }
    }
}
