//! Formats which cards are free, and how to reach those of a booking.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::table::{cell, table};
use crate::api::{CardAvailability, Environment, FreeCards, NodeEnvironment};
use crate::base::diagnostic::counted;
use crate::base::shell::typed;
use crate::base::values::Dimension;

/// The most nodes for which a reply spells out how to reach them.
const MAX_WAYS: usize = 4;

pub fn free(FreeCards { gpus, at }: &FreeCards, zone: &TimeZone) -> String {
    if gpus.is_empty() {
        return "No card was found.".to_owned();
    }
    let short = |time: Timestamp| zone.to_datetime(time).strftime("%a %Y-%m-%d %H:%M").to_string();
    let is_unbooked = |card: &&CardAvailability| card.next_free == Some(*at);
    let row = |card: &CardAvailability| {
        let in_use = match card.in_use {
            Some(true) if !card.used_by.is_empty() => format!("by {}", card.used_by.join(", ")),
            Some(true) => "yes".to_owned(),
            Some(false) => "idle".to_owned(),
            None => "unknown".to_owned(),
        };
        let from = card.next_free.map(|time| if time == *at { "now".to_owned() } else { short(time) });
        vec![
            card.node.clone(),
            cell(card.site.as_ref()),
            card.name.clone(),
            cell(card.model.as_ref()),
            cell(card.memory.map(|bytes| Dimension::Size.rounded(bytes as f64))),
            cell(Some(&card.state).filter(|state| *state != "up")),
            card.booked_by.clone().unwrap_or_else(|| "-".to_owned()),
            cell(card.until.map(short)),
            in_use,
            from.unwrap_or_else(|| "-".to_owned()),
            cell(card.free_until.map(short)),
            cell(card.note.as_ref()),
        ]
    };
    let header = [
        "NODE",
        "SITE",
        "CARD",
        "MODEL",
        "MEMORY",
        "STATE",
        "BOOKED BY",
        "UNTIL",
        "IN USE",
        "FREE FROM",
        "FREE UNTIL",
        "NOTE",
    ];
    let unbooked = gpus.iter().filter(is_unbooked);
    let in_use = unbooked.clone().filter(|card| card.in_use == Some(true)).count();
    let caution = cell((in_use > 0).then(|| format!(", but someone is using {in_use} of those")));
    format!(
        "{}\n\nOf {}, {} can be booked now{caution}. Times are in {}.",
        table(&header, &Vec::from_iter(gpus.iter().map(row))),
        counted(gpus.len(), "card"),
        unbooked.count(),
        at.to_zoned_datetime(zone.clone()).strftime("%:Q"),
    )
}

/// The lines of shell that set a node's variables.
pub fn export_lines(node: &NodeEnvironment) -> Vec<String> {
    let exports = node.variables.iter().map(|(name, value)| format!("export {name}={}", typed(value)));
    let path = (!node.path.is_empty()).then(|| format!("export PATH={}:\"$PATH\"", typed(&node.path.join(":"))));
    exports.chain(path).chain(node.unset.iter().map(|name| format!("unset {name}"))).collect()
}

/// The commands that get a user to work in a booking, besides a batch system's own.
pub fn ways_in(id: &str, environment: &Environment) -> Vec<String> {
    let by_hand = environment
        .nodes
        .iter()
        .filter(|node| node.launcher.is_empty() && node.broker.is_none())
        .take(MAX_WAYS)
        .map(|node| {
            let selectors =
                node.variables.iter().filter(|(name, value)| name.ends_with("_VISIBLE_DEVICES") && !value.is_empty());
            let mut selectors: Vec<_> = selectors.map(|(name, value)| format!("{name}={}", typed(value))).collect();
            if selectors.iter().any(|it| it.starts_with("CUDA") && !it.contains('-')) {
                selectors.insert(0, "CUDA_DEVICE_ORDER=PCI_BUS_ID".to_owned());
            }
            let there = cell((!selectors.is_empty()).then(|| format!(", and there: export {}", selectors.join(" "))));
            format!("ssh {}{there}", typed(&node.host))
        });
    [format!("gridmatch shell {id}")].into_iter().chain(by_hand).collect()
}
