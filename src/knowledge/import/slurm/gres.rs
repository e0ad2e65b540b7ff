//! Turns a node's generic resources (GRES) into GPUs, MIG slices, FPGAs and features.

use std::sync::LazyLock;

use regex::Regex;

use super::{Node, present};
use crate::knowledge::import::{GpuList, Machine, Part, Properties, hostlist, parts};

/// Matches a count with the suffix that may multiply it, such as `4`, `2K` or `1MB`.
static COUNT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)^([0-9]+)(?:([kmgtp])(ib|b)?)?$").expect("a valid pattern"));

/// A resource, written as `name[:type][:no_consume][:count]`, and perhaps followed by its sockets or its devices'
/// indexes in brackets.
struct Resource {
    /// The resource as it was written, without its brackets.
    written: String,
    /// The name, in lower case.
    name: String,
    model: Option<String>,
    /// How many there are. It is `None` if the resource is not written as it should be.
    count: Option<f64>,
    is_consumed: bool,
    /// The positions among the node's GPUs that are listed as in `(IDX:0,2-3)`.
    indexes: Vec<usize>,
}

impl Resource {
    fn parse(text: &str) -> Self {
        let text = text.replace("(null)", "");
        let (written, brackets) = text.split_once('(').unwrap_or((&text, ""));
        let mut fields: Vec<_> = written.split(':').filter(|field| !field.is_empty()).collect();
        let is_flag = |field: &&str| field.eq_ignore_ascii_case("no_consume");
        let is_consumed = !fields.iter().any(is_flag);
        fields.retain(|field| !is_flag(field));
        let stated = fields.last().and_then(|last| count(last));
        let named = &fields[..fields.len() - usize::from(stated.is_some())];
        let indexes = brackets.strip_prefix("IDX:").and_then(|list| hostlist::numbers(list.trim_end_matches(')')).ok());
        Self {
            written: written.to_owned(),
            name: named.first().map(|name| name.to_lowercase()).unwrap_or_default(),
            model: named.get(1).map(|model| (*model).to_owned()),
            count: (named.len() <= 2).then_some(stated.unwrap_or(1.0)),
            is_consumed,
            indexes: indexes.unwrap_or_default(),
        }
    }

    /// The devices that the resource stands for. Returns `None` if it is not understood.
    fn devices(&self) -> Option<Vec<Part>> {
        match self.name.as_str() {
            "gpu" => parts::gpus(self.count?, self.model.as_deref(), None, Properties::default(), &[]).ok(),
            "fpga" => parts::fpgas(self.count?, Properties::default().text("model", &self.model)).ok(),
            _ => None,
        }
    }
}

fn count(field: &str) -> Option<f64> {
    let found = COUNT.captures(field)?;
    let prefix = found.get(2).and_then(|prefix| "kmgtp".find(&prefix.as_str().to_lowercase()));
    let is_decimal = found.get(3).is_some_and(|unit| unit.len() == 1);
    let base: f64 = if is_decimal { 1000.0 } else { 1024.0 };
    Some(found[1].parse::<f64>().ok()? * base.powi(prefix.map_or(0, |at| at as i32 + 1)))
}

fn resources(list: Option<&str>) -> Vec<Resource> {
    hostlist::split(list.unwrap_or_default()).filter_map(present).map(Resource::parse).collect()
}

/// The type of each GPU in a list of resources, with its position among its node's GPUs if the list gives that.
pub fn gpus_in(list: &str) -> Vec<(Option<String>, Option<usize>)> {
    let mut gpus = Vec::new();
    for resource in resources(Some(list)).iter().filter(|it| it.name == "gpu" && it.is_consumed) {
        let count = resource.count.unwrap_or(0.0).min(parts::MAX_DEVICES) as usize;
        gpus.extend((0..count).map(|at| (resource.model.clone(), resource.indexes.get(at).copied())));
    }
    gpus
}

/// Adds the node's resources to `machine`. A resource that is not a GPU is kept as a feature.
pub fn add(machine: &mut Machine, node: &Node, messages: &mut Vec<String>) {
    let mut listed = resources(node.gres.as_deref());
    if !listed.iter().any(|resource| resource.name == "gpu") {
        listed.extend(tracked_gpus(node));
    }
    let has_gpus = listed.iter().any(|resource| resource.name == "gpu");
    let mut doubts = Vec::new();
    for resource in &listed {
        let Resource { written, name, .. } = resource;
        if name != "gpu" {
            machine.properties.texts.push(("feature", written.clone()));
        } else if !resource.is_consumed {
            messages.push("its GPUs are `no_consume`, so Slurm lets other jobs use a card that is booked".into());
        }
        let is_share = ["shard", "mps"].contains(&name.as_str());
        let is_memory = name.contains("mem") || name.contains("ram");
        match resource.devices() {
            Some(devices) => machine.parts.extend(devices),
            None if is_share && has_gpus => {}
            None if is_share => doubts.push(format!("`{name}` shares GPUs that are not listed")),
            None if !parts::mentions_accelerator(written) => {}
            None if is_memory && has_gpus => messages.push(format!("the resource `{name}` is kept only as a feature")),
            None => doubts.push(format!("the resource `{written}` is not understood")),
        }
    }
    if !has_gpus && doubts.is_empty() {
        let is_about_gpus = |it: &&String| parts::mentions_accelerator(it) && !it.to_lowercase().contains("fpga");
        let features = node.features.iter().filter(is_about_gpus);
        doubts.extend(features.map(|feature| format!("it has the feature `{feature}` and no `gpu` resource")));
    }
    for drained in resources(node.drained_gres.as_deref()).iter().filter(|resource| resource.name == "gpu") {
        if drain(&mut machine.parts, drained).is_none() {
            doubts.push(format!("the drained resource `{}` is not among its GPUs", drained.written));
        }
    }
    if !doubts.is_empty() {
        machine.gpu_list = GpuList::Incomplete;
    }
    messages.extend(doubts.into_iter().map(|doubt| format!("{doubt}, so its accelerators are not all known")));
}

/// The GPUs among the trackable resources, where `gres/gpu` counts all of them and `gres/gpu:TYPE` those of one type.
fn tracked_gpus(node: &Node) -> Vec<Resource> {
    let typed = node.tracked().filter_map(|(name, count)| Some((name.strip_prefix("gres/gpu:")?, count)));
    let mut gpus: Vec<_> = typed.map(|(model, count)| Resource::parse(&format!("gpu:{model}:{count}"))).collect();
    let total = node.tracked().find(|(name, _)| *name == "gres/gpu").and_then(|(_, total)| count(total));
    let untyped = total.unwrap_or(0.0) - gpus.iter().filter_map(|resource| resource.count).sum::<f64>();
    if untyped > 0.0 {
        gpus.push(Resource::parse(&format!("gpu:{untyped}")));
    }
    gpus
}

/// Marks the drained GPUs as down. Where Slurm gives only their number, the last ones are taken. Returns `None` if the
/// node does not have that many.
fn drain(parts: &mut [Part], drained: &Resource) -> Option<()> {
    let has_model = |part: &Part| {
        let mut texts = part.properties.texts.iter();
        drained.model.as_ref().is_none_or(|model| texts.any(|(_, own)| own.eq_ignore_ascii_case(model)))
    };
    let is_down = |part: &Part| part.properties.texts.iter().any(|(property, _)| *property == "state");
    let gpus = parts.iter_mut().filter(|part| ["hasGpu", "hasMigSlice"].contains(&part.role));
    let mut candidates: Vec<_> = gpus.enumerate().filter(|(_, part)| has_model(part) && !is_down(part)).collect();
    candidates.sort_by_key(|(at, _)| std::cmp::Reverse((drained.indexes.contains(at), *at)));
    let count = (drained.count? as usize).max(drained.indexes.len());
    for (_, part) in candidates.iter_mut().take(count) {
        part.properties.texts.extend([("state", "down".to_owned()), ("stateReason", "drained in Slurm".to_owned())]);
    }
    (count <= candidates.len()).then_some(())
}
