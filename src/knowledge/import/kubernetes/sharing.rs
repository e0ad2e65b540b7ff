//! Reads the NVIDIA cards that HAMi, Volcano and Alibaba's schedulers hand out in fractions.

use serde::Deserialize;

use super::devices::{Device, Findings, Outage, Tally};
use super::node::Node;
use super::resources::Resources;
use crate::knowledge::import::MEBIBYTE;

/// The annotations in which HAMi and Volcano list a node's cards.
const REGISTERS: &[&str] =
    &["hami.io/node-nvidia-register", "4pd.io/node-nvidia-register", "volcano.sh/node-vgpu-register"];
/// The resources that count the shares of the registered cards.
const REGISTERED_SHARES: &[&str] = &["volcano.sh/vgpu-number", "nvidia.com/vgpu", "nvidia.com/gpu"];
/// HAMi's resources for the memory and the cores of all cards together.
const HAMI_AMOUNTS: &[&str] = &["nvidia.com/gpumem", "nvidia.com/gpucores", "nvidia.com/gpumem-percentage"];
/// The resources other than `nvidia.com/gpu` that count whole cards.
const CARDS: &[&str] =
    &["aliyun.com/gpu-count", "alibabacloud.com/gpu-count", "volcano.sh/gpu-number", "alpha.kubernetes.io/nvidia-gpu"];
/// The resources whose units are fractions of a card, and so do not tell how many cards there are.
const FRACTIONS: &[&str] = &[
    "aliyun.com/gpu-mem",
    "aliyun.com/gpu-core.percentage",
    "alibabacloud.com/gpu-mem",
    "alibabacloud.com/gpu-milli",
    "koordinator.sh/gpu",
    "koordinator.sh/gpu-core",
    "koordinator.sh/gpu-memory",
    "koordinator.sh/gpu-memory-ratio",
    "koordinator.sh/gpu.shared",
    "tencent.com/vcuda-core",
    "tencent.com/vcuda-memory",
    "volcano.sh/gpu-memory",
    "volcano.sh/vgpu-number",
    "volcano.sh/vgpu-cores",
    "volcano.sh/vgpu-memory",
];

/// One card of a register, with the field names of its JSON form. That form leaves out zeros and false values.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    id: String,
    index: u32,
    /// The number of shares that the card is offered as.
    count: u32,
    /// The memory in MiB. A site that overcommits memory registers more than the card has.
    devmem: u32,
    #[serde(rename = "type")]
    model: String,
    health: bool,
}

/// Whether HAMi runs on the node, which offers each card as several units of `nvidia.com/gpu`.
pub fn multiplies_gpu_resource(resources: &Resources<'_>) -> bool {
    HAMI_AMOUNTS.iter().any(|name| resources.has(name))
}

/// Reads the cards from the node's register, if it has one. `labelled` is the card that the labels describe.
pub fn registered_cards(
    node: Node<'_>,
    labelled: &Device,
    resources: &mut Resources<'_>,
    findings: &mut Findings,
) -> Option<Vec<Device>> {
    let (key, register) = REGISTERS.iter().find_map(|key| Some((key, node.annotation(key)?)))?;
    let Some(mut entries) = parse_register(&register) else {
        findings.warn_incomplete(format!("the annotation `{key}` is not understood"));
        return None;
    };
    entries.sort_by_key(|entry| entry.index);
    let offer = resources.take(REGISTERED_SHARES, findings);
    resources.take(HAMI_AMOUNTS, findings);
    resources.take(FRACTIONS, findings);

    // A register stays behind when its scheduler is removed. The cards are then offered as one unit each.
    let is_unshared = offer.capacity == entries.len() as f64;
    let is_one_model = entries.windows(2).all(|pair| pair[0].model == pair[1].model);
    let mut units_left = offer.allocatable;
    let cards = entries.into_iter().map(|entry| {
        let units = if is_unshared { 1.0 } else { f64::from(entry.count.max(1)) };
        let outage = if !entry.health {
            Some(Outage::Stated(format!("`{key}` says that it is unhealthy")))
        } else if offer.capacity == 0.0 {
            Some(Outage::NotOffered)
        } else if units_left < units {
            Some(Outage::Unallocatable)
        } else {
            units_left -= units;
            None
        };
        let registered_memory = (entry.devmem > 0).then(|| f64::from(entry.devmem) * MEBIBYTE);
        Device {
            memory: labelled.memory.filter(|_| is_one_model).or(registered_memory),
            model: Some(entry.model),
            uuid: Some(entry.id),
            outage,
            ..Device::default()
        }
    });
    Some(cards.collect())
}

/// Parses a register, which is JSON or has a colon after each card.
fn parse_register(register: &str) -> Option<Vec<Entry>> {
    if register.starts_with('[') {
        return serde_json::from_str(register).ok();
    }
    register.split(':').map(str::trim).filter(|card| !card.is_empty()).map(parse_entry).collect()
}

/// Parses a card such as `GPU-1a2b,10,16384,100,NVIDIA-Tesla T4,0,true`. The fields after the memory differ between
/// schedulers and versions, so the model and the health are known by their form.
fn parse_entry(card: &str) -> Option<Entry> {
    let fields: Vec<_> = card.split(',').collect();
    let [id, count, memory, rest @ ..] = &fields[..] else { return None };
    Some(Entry {
        id: (*id).to_owned(),
        index: 0,
        count: count.parse().ok()?,
        devmem: memory.parse().ok()?,
        model: (*rest.iter().find(|field| field.parse::<f64>().is_err())?).to_owned(),
        health: rest.iter().find_map(|field| field.parse().ok())?,
    })
}

/// Counts the cards behind the resources of a scheduler that keeps no register. Returns `None` if there are none, or if
/// `is_counted` says that `nvidia.com/gpu` counts the same cards. Fractions of an unknown number of cards are not taken.
pub fn take_tally(
    labelled: Option<f64>,
    is_counted: bool,
    resources: &mut Resources<'_>,
    findings: &mut Findings,
) -> Option<Tally> {
    let cards = resources.take(CARDS, findings);
    if cards.capacity == 0.0 && labelled.is_none() && !is_counted {
        return None;
    }
    let fractions = resources.take(FRACTIONS, findings);
    resources.take(HAMI_AMOUNTS, findings);
    if is_counted {
        None
    } else if cards.capacity > 0.0 {
        Some(Tally { labelled: labelled.unwrap_or(0.0), ..cards.tally(1.0) })
    } else {
        labelled.map(|count| fractions.tally_among(count))
    }
}
