//! Reads the resources of AMD's device plugin, and the labels of its node labeller.
//!
//! The plugin offers one unit for each compute partition, either as `amd.com/gpu` or under the name of the partition
//! mode, such as `amd.com/cpx_nps4`. Partitions are counted back into the cards that they are cut from.

use super::devices::{Device, Findings, Maker, Tally};
use super::node::Node;
use super::providers::Provided;
use super::resources::Resources;
use crate::base::diagnostic::Result;
use crate::knowledge::import::MEBIBYTE;

const GPU: &str = "amd.com/gpu";
/// The prefixes of the labeller's labels: the present one, and the older one that it still writes.
const PREFIXES: [&str; 2] = ["amd.com/gpu.", "beta.amd.com/gpu."];
/// The most partitions that a card has in the mode CPX, which makes one for each compute die.
const MOST_DIES: f64 = 8.0;

/// The number of partitions of one card in a mode such as `dpx_nps2`.
fn partitions(mode: &str) -> Option<f64> {
    match mode.to_lowercase().split('_').next()? {
        "spx" => Some(1.0),
        "dpx" => Some(2.0),
        "tpx" => Some(3.0),
        "qpx" => Some(4.0),
        "cpx" => Some(MOST_DIES),
        _ => None,
    }
}

pub fn read(node: Node<'_>, provided: &Provided, resources: &mut Resources<'_>, findings: &mut Findings) -> Result<()> {
    let label = |key: &str| PREFIXES.iter().find_map(|prefix| node.label(&format!("{prefix}{key}")));
    let mut offers = Vec::new();
    for resource in resources.names() {
        let mode = match resource.strip_prefix("amd.com/") {
            Some("gpu") => label("compute-memory-partition").unwrap_or_else(|| "spx".to_owned()),
            Some(mode) => mode.to_owned(),
            None => continue,
        };
        match partitions(&mode) {
            Some(per_card) => offers.push((resources.take(&[resource], findings), per_card)),
            None if resource == GPU => findings.warn(format!("the partition mode `{mode}` is not understood")),
            None => {}
        }
    }
    offers.retain(|(offer, _)| offer.capacity > 0.0);

    // Only a whole card has a PCI device id, so those labels count cards.
    let counted: f64 = counts(node, "device-id").iter().map(|(_, count)| count).sum();
    let labelled = Some(counted).filter(|count| *count > 0.0).or(provided.count.filter(|_| !offers.is_empty()));
    let memory = PREFIXES.iter().find_map(|prefix| findings.amount_label(node, &format!("{prefix}vram"), "G"));
    let model = label("product-name").or(provided.model.clone());
    let card = Device { maker: Maker::Amd, model, family: label("family"), ..Device::default() };
    let has_one_mode = offers.len() == 1;
    let mut cards = Vec::new();
    for (offer, mut per_card) in offers {
        let ratio = labelled.filter(|_| has_one_mode).map(|cards| offer.capacity / cards);
        let may_differ = per_card == MOST_DIES || label("compute-memory-partition").is_none();
        // Where fewer units than six fall to a card in CPX, the cause is missing cards and not smaller ones.
        let is_plausible = |ratio: &f64| ratio.fract() == 0.0 && (*ratio >= per_card || *ratio == 6.0);
        if let Some(ratio) = ratio.filter(|_| may_differ).filter(is_plausible) {
            per_card = ratio;
        } else if per_card == MOST_DIES && offer.capacity % 6.0 == 0.0 {
            findings.warn("no label counts the cards in the mode CPX, so each is taken to have 8 partitions");
        }
        // The label gives the memory of one partition, in GiB.
        let memory = memory.filter(|_| has_one_mode).map(|size| size * per_card * 1024.0 * MEBIBYTE);
        let memory = memory.or(provided.memory);
        let mut tally = offer.tally(per_card);
        if offer.allocatable == offer.capacity {
            tally.healthy = tally.offered;
        }
        cards.extend(tally.devices(|_| Device { memory, ..card.clone() })?);
    }
    let missing = Tally { labelled: labelled.unwrap_or(0.0) - cards.len() as f64, ..Tally::default() };
    cards.extend(missing.devices(|_| card.clone())?);
    name_models(&mut cards, &counts(node, "product-name"));
    findings.devices.extend(cards);
    Ok(())
}

/// Reads labels such as `amd.com/gpu.device-id.74a1=8`, which count the devices that have each value of `property`.
fn counts<'a>(node: Node<'a>, property: &str) -> Vec<(&'a str, f64)> {
    let under = |prefix: &str| {
        let prefix = format!("{prefix}{property}.");
        let count = |(key, count): (&'a str, Option<String>)| {
            Some((key.strip_prefix(&prefix)?, f64::from(count?.parse::<u16>().ok()?)))
        };
        node.labels().filter_map(count).collect::<Vec<_>>()
    };
    PREFIXES.into_iter().map(under).find(|counts| !counts.is_empty()).unwrap_or_default()
}

/// Gives the cards their models from the count of each model, provided that those counts add up to the cards.
fn name_models(cards: &mut [Device], models: &[(&str, f64)]) {
    if models.iter().map(|(_, count)| count).sum::<f64>() != cards.len() as f64 {
        return;
    }
    let names = models.iter().flat_map(|(name, count)| std::iter::repeat_n(*name, *count as usize));
    for (card, name) in cards.iter_mut().zip(names) {
        card.model = Some(name.to_owned());
    }
}
