//! Reads the resources and labels of Intel's GPU plugin. The plugin may offer each card as several units, and no label
//! says so. Only a count of the cards shows it.

use super::devices::{Device, Findings, Maker};
use super::node::Node;
use super::resources::{Offer, Resources};
use crate::base::diagnostic::Result;

/// The resources that describe the same cards again, or give access to all of them for monitoring.
const COMPANIONS: &[&str] = &[
    "gpu.intel.com/tiles",
    "gpu.intel.com/i915_monitoring",
    "gpu.intel.com/xe_monitoring",
    "gpu.intel.com/monitoring",
];

pub fn read(node: Node<'_>, resources: &mut Resources<'_>, findings: &mut Findings) -> Result<()> {
    // Each of Intel's two kernel drivers has a resource for the cards that it drives.
    let i915 = resources.take(&["gpu.intel.com/i915"], findings);
    let xe = resources.take(&["gpu.intel.com/xe"], findings);
    let offer = Offer { capacity: i915.capacity + xe.capacity, allocatable: i915.allocatable + xe.allocatable };
    if offer.capacity == 0.0 {
        return Ok(());
    }
    resources.take(COMPANIONS, findings);
    let total_memory = resources.take(&["gpu.intel.com/memory.max"], findings).capacity;
    let millicores = resources.take(&["gpu.intel.com/millicores"], findings).capacity;

    // The label `cards` names them, as in `card0.card1`.
    let named = node.label("gpu.intel.com/cards").map(|cards| cards.split('.').count() as f64);
    let of_product = findings.amount_label(node, "gpu.intel.com/device.count", "");
    let id_labels = node.labels().map(|(key, _)| key);
    let id_labels = id_labels.filter(|key| key.starts_with("gpu.intel.com/device-id.") && key.ends_with(".count"));
    let by_id: f64 = id_labels.filter_map(|key| findings.amount_label(node, key, "")).sum();
    let counts = [(millicores / 1000.0).floor(), named.unwrap_or(0.0), by_id, of_product.unwrap_or(0.0)];
    let count = counts.into_iter().find(|count| *count > 0.0);
    if count.is_none() && offer.capacity > 1.0 {
        findings.warn("no label counts the Intel GPUs, so each unit is taken to be a card and not a share of one");
    }

    let tally = offer.tally_among(count.unwrap_or(offer.capacity));
    let described = of_product.unwrap_or(tally.labelled);
    let undescribed = Device { maker: Maker::Intel, ..Device::default() };
    let card = Device {
        model: node.label("gpu.intel.com/product"),
        family: node.label("gpu.intel.com/family"),
        memory: (total_memory > 0.0 && described == tally.labelled).then(|| total_memory / described),
        ..undescribed.clone()
    };
    let cards = tally.devices(|position| if position < described { card.clone() } else { undescribed.clone() })?;
    findings.devices.extend(cards);
    Ok(())
}
