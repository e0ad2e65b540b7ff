//! A node's extended resources, such as `nvidia.com/gpu`. Each reader takes those that it understands, and the rest are
//! named in warnings.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::devices::{Findings, Tally};
use super::node::Node;
use super::values::quantity;

/// Matches the resources that are part of Kubernetes itself.
static BUILT_IN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^(cpu|memory|pods|(ephemeral-)?storage|hugepages-.*|attachable-volumes-.*)$").expect("a valid pattern")
});
/// Matches the words and the makers that occur in the names of accelerators.
static ACCELERATOR: LazyLock<Regex> = LazyLock::new(|| {
    let words = "gpu|cuda|accel|fpga|neuron|gaudi|ascend|(^|[^a-z])v?([ntxihp]pu|mlu|dcu|gcu|mig)s?([^a-z]|$)";
    let makers = r"nvidia|amd\.com|habana|xilinx|cambricon|graphcore|tenstorrent|furiosa|rebellions";
    Regex::new(&format!("(?i){words}|{makers}")).expect("a valid pattern")
});
/// Matches the names of network adapters, some of which come from the makers of accelerators.
static NETWORK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i)rdma|roce|sriov|mlnx|hostdev|infiniband|[/_-]v?nic").expect("a valid pattern"));

/// Whether the name of a resource or of a DRA driver suggests an accelerator.
pub fn looks_like_accelerator(name: &str) -> bool {
    name.to_lowercase().contains("gpu") || (ACCELERATOR.is_match(name) && !NETWORK.is_match(name))
}

/// How many units of a resource a node has, and how many of them can be handed out.
#[derive(Clone, Copy, Default)]
pub struct Offer {
    pub capacity: f64,
    pub allocatable: f64,
}

impl Offer {
    /// Counts the devices behind the units. A device is healthy only if all of its units are.
    pub fn tally(self, units_per_device: f64) -> Tally {
        Tally {
            labelled: 0.0,
            offered: (self.capacity / units_per_device).ceil(),
            healthy: (self.allocatable / units_per_device).floor(),
        }
    }

    /// Counts the devices behind the units, where it is known that there are at most `devices` of them.
    pub fn tally_among(self, devices: f64) -> Tally {
        let offered = devices.min(self.capacity);
        let healthy = (offered * self.allocatable / self.capacity.max(1.0)).floor();
        Tally { labelled: devices, offered, healthy }
    }
}

/// The extended resources that no reader has taken yet. A resource whose amount could not be read has no offer.
pub struct Resources<'a>(BTreeMap<&'a str, Option<Offer>>);

impl<'a> Resources<'a> {
    pub fn of(node: Node<'a>) -> Self {
        let offer = |name: &str| {
            let capacity = quantity(&node.capacity()[name]).ok()??;
            let allocatable = quantity(&node.allocatable()[name]).ok()?.unwrap_or(capacity).min(capacity);
            let is_count = |amount: f64| amount >= 0.0 && amount.fract() == 0.0;
            (is_count(capacity) && is_count(allocatable)).then_some(Offer { capacity, allocatable })
        };
        let names = node.capacity().as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        Self(names.filter(|name| !BUILT_IN.is_match(name)).map(|name| (name, offer(name))).collect())
    }

    pub fn names(&self) -> Vec<&'a str> {
        self.0.keys().copied().collect()
    }

    /// Whether the node has any units of the resource.
    pub fn has(&self, name: &str) -> bool {
        self.0.get(name).copied().flatten().is_some_and(|offer| offer.capacity > 0.0)
    }

    /// Takes resources that stand for the same GPUs, and returns the first of them that has any units.
    pub fn take(&mut self, names: &[&str], findings: &mut Findings) -> Offer {
        let mut first = None;
        for &name in names {
            if let Some(&Some(offer)) = self.0.get(name) {
                self.0.remove(name);
                findings.has_gpu_resource = true;
                first = first.or(Some(offer).filter(|offer| offer.capacity > 0.0));
            }
        }
        first.unwrap_or_default()
    }

    /// Warns of each resource that is left. The kubelet keeps a resource at zero after its plugin has gone, so those are
    /// passed over.
    pub fn warn_of_rest(self, findings: &mut Findings) {
        for (name, offer) in self.0 {
            let message = match offer {
                Some(offer) if offer.capacity == 0.0 => continue,
                Some(_) => format!("the resource `{name}` is not understood"),
                None => format!("the amount of the resource `{name}` is not a whole number"),
            };
            if looks_like_accelerator(name) {
                findings.warn_incomplete(message);
            } else {
                findings.warn(format!("{message}, and was left out"));
            }
        }
    }
}
