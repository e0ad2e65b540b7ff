//! Reads the labels with which cloud providers and autoscalers describe a node's cards.

use super::devices::Findings;
use super::node::Node;
use crate::knowledge::import::MEBIBYTE;

/// The labels that name the model, with the most exact first.
const MODELS: &[&str] = &[
    "cloud.google.com/gke-accelerator",
    "gpu.nvidia.com/model",
    "gpu.nvidia.com/class",
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "karpenter.azure.com/sku-gpu-name",
    "aliyun.accelerator/nvidia_name",
    "alibabacloud.com/gpu-card-model",
    "doks.digitalocean.com/gpu-model",
    "k8s.amazonaws.com/accelerator",
    "accelerator",
];
/// Values of those labels that name no model. AKS, for one, sets `accelerator` to the maker.
const NOT_MODELS: &[&str] = &["nvidia", "amd", "intel", "gpu", "true", "false", "none", "cpu"];
/// The labels that count whole cards, however those are shared or partitioned.
const COUNTS: &[&str] = &[
    "cloud.google.com/gke-accelerator-count",
    "gpu.nvidia.com/count",
    "karpenter.k8s.aws/instance-gpu-count",
    "eks.amazonaws.com/instance-gpu-count",
    "karpenter.azure.com/sku-gpu-count",
    "aliyun.accelerator/nvidia_count",
];
/// The labels that give one card's memory, each with the unit that may follow the number and that unit's bytes.
const MEMORIES: &[(&str, &str, f64)] = &[
    ("gpu.nvidia.com/vram", "G", 1e9),
    ("karpenter.k8s.aws/instance-gpu-memory", "", MEBIBYTE),
    ("eks.amazonaws.com/instance-gpu-memory", "", MEBIBYTE),
    ("aliyun.accelerator/nvidia_mem", "MiB", MEBIBYTE),
];

/// What the provider says of a node's cards, which are all alike.
#[derive(Clone, Default)]
pub struct Provided {
    pub model: Option<String>,
    pub count: Option<f64>,
    /// One card's memory in bytes.
    pub memory: Option<f64>,
}

impl Provided {
    pub fn of(node: Node<'_>, findings: &mut Findings) -> Self {
        let is_model = |name: &String| !NOT_MODELS.contains(&name.to_lowercase().as_str());
        let model = MODELS.iter().find_map(|key| node.label(key).filter(is_model));
        let count = COUNTS.iter().find_map(|key| findings.amount_label(node, key, ""));
        let memory =
            MEMORIES.iter().find_map(|(key, unit, bytes)| Some(findings.amount_label(node, key, unit)? * bytes));
        Self { model, count, memory }
    }
}
