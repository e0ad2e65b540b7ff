//! Puts together what a node's resources, labels and ResourceSlices say of its accelerators.

use super::devices::{Device, Findings, Outage};
use super::node::Node;
use super::pools::Published;
use super::providers::Provided;
use super::resources::Resources;
use super::{amd, dra, intel, nvidia};
use crate::base::diagnostic::Result;

/// Labels which show that a node has GPUs, though not how many. NVIDIA's PCI vendor id is 10de.
const SIGNS: &[&str] = &[
    "nvidia.com/gpu.product",
    "nvidia.com/gpu.present",
    "amd.com/gpu.product-name",
    "gpu.intel.com/product",
    "kubernetes.azure.com/accelerator",
    "feature.node.kubernetes.io/amd-gpu",
    "feature.node.kubernetes.io/pci-10de.present",
    "feature.node.kubernetes.io/pci-0300_10de.present",
    "feature.node.kubernetes.io/pci-0302_10de.present",
    "intel.feature.node.kubernetes.io/gpu",
];

pub fn find(node: Node<'_>, published: &[Published<'_>]) -> Result<Findings> {
    let mut findings = Findings::default();
    let mut resources = Resources::of(node);
    let provided = Provided::of(node, &mut findings);
    let listed = dra::read(published, &mut findings);
    amd::read(node, &provided, &mut resources, &mut findings)?;
    intel::read(node, &mut resources, &mut findings)?;
    // The provider's labels describe the cards of one maker, which is NVIDIA unless another maker's were found.
    let is_for_nvidia = findings.devices.is_empty() || resources.has("nvidia.com/gpu");
    let for_nvidia = if is_for_nvidia { provided.clone() } else { Provided::default() };
    nvidia::read(node, &for_nvidia, &mut resources, &mut findings)?;
    let is_unoffered = !findings.has_gpu_resource && listed.is_empty();
    resources.warn_of_rest(&mut findings);
    merge(listed, &mut findings);

    let sign = SIGNS.iter().find(|key| node.label(key).is_some_and(|value| value != "false"));
    if is_unoffered && (sign.is_some() || provided.model.is_some() || !findings.devices.is_empty()) {
        findings.warn_incomplete("the labels tell of GPUs, but no known resource and no ResourceSlice offers them");
    }
    Ok(findings)
}

/// Adds the devices that ResourceSlices list. They replace those that were counted for the same maker, because both
/// stand for the same cards.
fn merge(mut listed: Vec<Device>, findings: &mut Findings) {
    let is_replaced = |counted: &Device| listed.iter().any(|it| it.maker == counted.maker);
    let (replaced, kept): (Vec<_>, Vec<_>) = std::mem::take(&mut findings.devices).into_iter().partition(is_replaced);
    let is_offered = |device: &&Device| device.outage != Some(Outage::NotOffered);
    if replaced.iter().filter(is_offered).count() > listed.len() {
        findings.warn_incomplete("a device plugin offers more GPUs than the ResourceSlices list");
    }
    // The device plugin may know of more unhealthy devices than the slices do, though not which they are.
    let is_unhealthy = |device: &&Device| device.outage == Some(Outage::Unallocatable);
    let known = listed.iter().filter(|device| device.outage.is_some()).count();
    for unhealthy in replaced.iter().filter(is_unhealthy).skip(known) {
        let is_alike = |it: &&mut Device| it.maker == unhealthy.maker && it.is_slice == unhealthy.is_slice;
        if let Some(device) = listed.iter_mut().filter(is_alike).rfind(|device| device.outage.is_none()) {
            device.outage = Some(Outage::Unallocatable);
        }
    }
    findings.devices = listed;
    findings.devices.extend(kept);
}
