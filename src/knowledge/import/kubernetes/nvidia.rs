//! Reads the resources of NVIDIA's device plugin, and the labels of its GPU Feature Discovery.
//!
//! Under the `single` MIG strategy, `nvidia.com/gpu` may stand for MIG slices. Under `mixed`, each size of slice has a
//! resource of its own. Time slicing and MPS multiply a resource's units, and may add `.shared` to its name. The labels
//! of a resource start with its name, always without `.shared`.

use std::collections::BTreeSet;

use super::devices::{Device, Findings, Outage, Tally};
use super::node::Node;
use super::providers::Provided;
use super::resources::{Offer, Resources};
use super::sharing;
use crate::base::diagnostic::Result;
use crate::knowledge::import::MEBIBYTE;

const GPU: &str = "nvidia.com/gpu";
const SLICE_PREFIX: &str = "nvidia.com/mig-";

/// What the labels say of one resource.
struct Labels {
    device: Device,
    /// The number of devices of the labelled model. On a node with several models, the labels describe only one.
    count: Option<f64>,
    /// The number of units that each device is offered as, if that is more than one.
    replicas: Option<f64>,
    is_shared: bool,
}

pub fn read(node: Node<'_>, provided: &Provided, resources: &mut Resources<'_>, findings: &mut Findings) -> Result<()> {
    let mut slices = Vec::new();
    for resource in slice_resources(node, resources) {
        let mut labels = Labels::of(node, &resource, findings);
        labels.device.is_slice = true;
        labels.device.model.get_or_insert_with(|| resource.trim_start_matches("nvidia.com/").to_owned());
        let tally = take_tally(&resource, &labels, resources, findings);
        slices.extend(tally.devices(|_| labels.device.clone())?);
    }
    let cards = read_gpu_resource(node, provided, !slices.is_empty(), resources, findings)?;
    findings.devices.extend(cards);
    findings.devices.extend(slices);
    Ok(())
}

/// The resources for MIG slices that the node offers or has labels for.
fn slice_resources(node: Node<'_>, resources: &Resources<'_>) -> BTreeSet<String> {
    let offered = resources.names().into_iter().map(|name| name.trim_end_matches(".shared"));
    let labelled = node.labels().filter_map(|(key, _)| key.strip_suffix(".count"));
    offered.chain(labelled).filter(|name| name.starts_with(SLICE_PREFIX)).map(str::to_owned).collect()
}

/// Reads the devices behind `nvidia.com/gpu`. `has_slices` tells whether other resources offer slices of some cards.
fn read_gpu_resource(
    node: Node<'_>,
    provided: &Provided,
    has_slices: bool,
    resources: &mut Resources<'_>,
    findings: &mut Findings,
) -> Result<Vec<Device>> {
    let mut labels = Labels::of(node, GPU, findings);
    labels.add_provided(node, provided, has_slices, findings);
    if let Some(cards) = sharing::registered_cards(node, &labels.device, resources, findings) {
        return Ok(cards);
    }
    labels.is_shared |= sharing::multiplies_gpu_resource(resources);
    let mut tally = take_tally(GPU, &labels, resources, findings);
    if let Some(shared) = sharing::take_tally(labels.count, tally.offered > 0.0, resources, findings) {
        tally = shared;
    }
    if let Some(cards) = provided.count.filter(|cards| !labels.device.is_slice && tally.offered > *cards) {
        // The provider counts the cards of every model, so more units than that are shares.
        tally = Offer { capacity: tally.offered, allocatable: tally.healthy }.tally_among(cards);
    }
    if has_slices {
        // The labels also count the cards that are cut into slices.
        tally.labelled = 0.0;
    }
    if labels.device.model.as_deref().is_some_and(|model| model.ends_with("MIG-INVALID")) {
        findings.warn_incomplete("`nvidia.com/gpu.product` says that the MIG configuration is invalid");
        let outage = Some(Outage::Stated("the node's MIG configuration is invalid".to_owned()));
        return tally.devices(|_| Device { outage: outage.clone(), ..Device::default() });
    }
    let described = labels.count.unwrap_or(f64::INFINITY);
    if tally.offered > described {
        findings.warn(
            "more GPUs are offered than `nvidia.com/gpu.count` counts, so the rest are taken to be of an unknown model",
        );
    }
    let undescribed = Device { is_slice: labels.device.is_slice, ..Device::default() };
    tally.devices(|position| if position < described { labels.device.clone() } else { undescribed.clone() })
}

/// Takes a resource under its plain name and its shared name, and counts the devices behind both.
fn take_tally(resource: &str, labels: &Labels, resources: &mut Resources<'_>, findings: &mut Findings) -> Tally {
    let plain = resources.take(&[resource], findings);
    let renamed = resources.take(&[&format!("{resource}.shared")], findings);
    let (whole, shares) = if labels.is_shared && renamed.capacity == 0.0 {
        (Tally::default(), plain)
    } else {
        (plain.tally(1.0), renamed)
    };
    let shared_devices = labels.count.map(|count| count - whole.offered).filter(|count| *count > 0.0);
    // Labels can lag behind the plugin, so `replicas` is believed only if it divides the units.
    let replicas = labels.replicas.filter(|replicas| shares.capacity % replicas == 0.0);
    let shared = match (replicas, shared_devices) {
        _ if shares.capacity == 0.0 => Tally::default(),
        (Some(replicas), _) => shares.tally(replicas),
        (None, Some(devices)) if shares.capacity % devices == 0.0 => shares.tally_among(devices),
        (None, _) => {
            findings
                .warn_incomplete(format!("`{resource}` is shared, but the labels do not say among how many devices"));
            labels.replicas.map_or(shares.tally_among(1.0), |replicas| shares.tally(replicas))
        }
    };
    Tally {
        labelled: labels.count.unwrap_or(0.0),
        offered: whole.offered + shared.offered,
        healthy: whole.healthy + shared.healthy,
    }
}

impl Labels {
    fn of(node: Node<'_>, resource: &str, findings: &mut Findings) -> Self {
        let label = |key: &str| node.label(&format!("{resource}.{key}"));
        let mut amount = |key: &str| findings.amount_label(node, &format!("{resource}.{key}"), "");
        let product = label("product");
        let replicas = amount("replicas").filter(|replicas| *replicas > 1.0);
        let is_shared = replicas.is_some()
            || product.as_ref().is_some_and(|product| product.ends_with("-SHARED"))
            || label("sharing-strategy").is_some_and(|strategy| strategy != "none");
        let device = Device {
            is_slice: product.as_ref().is_some_and(|product| product.contains("-MIG-")),
            model: product.map(|product| product.trim_end_matches("-SHARED").to_owned()),
            family: label("family"),
            memory: amount("memory").map(|size| size * MEBIBYTE),
            capability: label("compute.major")
                .zip(label("compute.minor"))
                .map(|(major, minor)| format!("{major}.{minor}")),
            ..Device::default()
        };
        Self { device, count: amount("count"), replicas, is_shared }
    }

    /// Fills in what NVIDIA's labels of `nvidia.com/gpu` leave open, from the labels of the provider.
    fn add_provided(&mut self, node: Node<'_>, provided: &Provided, has_slices: bool, findings: &mut Findings) {
        // GKE has a device plugin of its own, whose sharing and partitioning NVIDIA's labels do not show.
        let clients = findings.amount_label(node, "cloud.google.com/gke-max-shared-clients-per-gpu", "");
        self.replicas = clients.filter(|clients| *clients > 1.0).or(self.replicas);
        self.is_shared |= self.replicas.is_some() || node.label("cloud.google.com/gke-gpu-sharing-strategy").is_some();
        let configured = configured_profile(node).filter(|_| self.device.model.is_none() && !has_slices);
        let profile = node.label("cloud.google.com/gke-gpu-partition-size").or(configured);
        if self.device.is_slice {
            return;
        }
        self.device.model = self.device.model.take().or(provided.model.clone());
        if let Some(profile) = profile {
            // The labels' count and memory are those of whole cards.
            let card = self.device.model.take().unwrap_or_default();
            self.device.model = Some(format!("{card} MIG {profile}"));
            self.device.is_slice = true;
            self.device.memory = None;
            self.count = None;
        } else {
            self.device.memory = self.device.memory.or(provided.memory);
            self.count = self.count.or(provided.count);
        }
    }
}

/// The profile into which NVIDIA's MIG manager was told to cut every card, such as `1g.10gb`.
fn configured_profile(node: Node<'_>) -> Option<String> {
    let configuration = node.label("nvidia.com/mig.config")?;
    let profile = configuration.strip_prefix("all-")?;
    profile.starts_with(|c: char| c.is_ascii_digit()).then(|| profile.to_owned())
}
