//! Reads `rocm-smi --json`. The JSON does not say which card a process uses, so the output of
//! `rocm-smi --showpidgpus` may follow it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::card::{CardUse, Gpu, GpuProcess, Reading};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::{File, json_error, parts};

/// The graphics targets of processors' built-in graphics.
const BUILT_IN_TARGETS: [&str; 12] = [
    "gfx902", "gfx909", "gfx90c", "gfx1033", "gfx1035", "gfx1036", "gfx1037", "gfx1103", "gfx1150", "gfx1151",
    "gfx1152", "gfx1153",
];

/// Matches a process in the output of `--showpidgpus`, and captures its id and the numbers of its cards.
static PROCESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"PID ([0-9]+) is using [0-9]+ DRM device\(s\):\s*([0-9 ]+)").expect("a valid pattern")
});
/// Matches the key under which the kind of link between two cards is given, and captures their numbers.
static LINK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"link type between drm devices ([0-9]+) and ([0-9]+)").expect("a valid pattern"));

/// The values of one card or of the system, by their keys in lower case, which differs between releases.
struct Fields(BTreeMap<String, String>);

impl Fields {
    fn of(object: &Value) -> Self {
        let entries = object.as_object().into_iter().flatten();
        let texts = entries.filter_map(|(key, value)| Some((key.to_lowercase(), value.as_str()?.trim().to_owned())));
        Self(texts.filter(|(_, text)| !["", "N/A", "unknown"].contains(&&**text)).collect())
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.text(key)?.parse().ok()
    }
}

/// Whether a device is a processor's built-in graphics, which is no card to book. Those take up to 2 GiB of the
/// machine's memory by default. One that `is_in_processor` counts as a card only if it was given over 16 GiB.
pub fn is_built_in(memory: Option<u64>, is_in_processor: bool) -> bool {
    memory.map_or(is_in_processor, |memory| memory <= if is_in_processor { 16 << 30 } else { 2 << 30 })
}

/// Writes a card's unique id as the ROCm runtime does, which accepts it in `ROCR_VISIBLE_DEVICES`.
pub fn uuid(unique_id: &str) -> Option<String> {
    let number = u64::from_str_radix(unique_id.trim_start_matches("0x"), 16).ok().filter(|number| *number != 0)?;
    Some(format!("GPU-{number:016x}"))
}

pub fn read(file: File<'_>) -> Result<Reading> {
    let not_the_json = || Error::new(Code::Syntax, "this is not the output of `rocm-smi --json`").about(file.path);
    // Warnings may come before the JSON.
    let json_file = File { text: &file.text[file.text.find('{').ok_or_else(not_the_json)?..], ..file };
    let mut documents = serde_json::Deserializer::from_str(json_file.text).into_iter::<BTreeMap<String, Value>>();
    let document = documents.next().ok_or_else(not_the_json)?.map_err(|cause| json_error(json_file, &cause))?;
    let appendix = &json_file.text[documents.byte_offset()..];
    let system = Fields::of(document.get("system").unwrap_or(&Value::Null));
    let numbered =
        document.iter().filter_map(|(key, card)| Some((key.strip_prefix("card")?.parse().ok()?, Fields::of(card))));
    let devices: BTreeMap<usize, Fields> = numbered.collect();
    if devices.is_empty() {
        return Err(not_the_json());
    }
    // The runtime numbers devices in the order of their nodes in the kernel's topology.
    let mut runtime_order: Vec<_> = devices.keys().copied().collect();
    runtime_order.sort_by_key(|number| devices[number].number("node id"));
    let index = |number: usize| runtime_order.iter().position(|it| *it == number);

    let mut reading = Reading::default();
    for (&number, fields) in &devices {
        let gpu = Gpu {
            driver: system.text("driver version").map(str::to_owned),
            family: fields.text("gfx version").map(str::to_owned),
            index: index(number).unwrap_or(number),
            links: linked_to(number, &system).filter_map(index).collect(),
            ..card(fields)
        };
        let is_in_processor = fields.text("gfx version").is_some_and(|target| BUILT_IN_TARGETS.contains(&target));
        if is_built_in(gpu.memory, is_in_processor) || reading.gpus.iter().any(|earlier| is_partition_of(&gpu, earlier))
        {
            continue;
        }
        reading.uses.extend(gpu.address().map(|address| CardUse {
            card: address.clone(),
            utilization: fields.number("gpu use (%)").map(|share| share as f64),
            used_memory: fields.number("vram total used memory (b)"),
            processes: processes_on(number, appendix),
        }));
        reading.gpus.push(gpu);
    }
    Ok(reading)
}

fn card(fields: &Fields) -> Gpu {
    let model = fields.text("card series").or(fields.text("device name")).filter(|name| !name.starts_with("0x"));
    // A name from the PCI database gives the chip, and then the product in brackets.
    let product = model.and_then(|name| name.split_once('[')?.1.strip_suffix(']'));
    Gpu {
        vendor: "AMD".to_owned(),
        model: product.or(model).map(str::to_owned),
        memory: fields.number("vram total memory (b)"),
        uuid: fields.text("unique id").and_then(uuid),
        bus_address: fields.text("pci bus").and_then(parts::bus_address),
        ..Gpu::default()
    }
}

/// Whether a device is a further partition of a card. Partitions share the card's PCI slot, and differ in the function.
fn is_partition_of(device: &Gpu, card: &Gpu) -> bool {
    let slot = |gpu: &Gpu| Some(gpu.bus_address.as_ref()?.rsplit_once('.')?.0.to_owned());
    slot(device).is_some() && slot(device) == slot(card)
}

/// The numbers of the cards that xGMI joins to this one.
fn linked_to(number: usize, system: &Fields) -> impl Iterator<Item = usize> {
    let links = system.0.iter().filter(|(_, kind)| kind.eq_ignore_ascii_case("XGMI"));
    links.filter_map(move |(key, _)| {
        let ends = LINK.captures(key)?;
        match [ends[1].parse().ok()?, ends[2].parse().ok()?] {
            [own, other] | [other, own] if own == number => Some(other),
            _ => None,
        }
    })
}

fn processes_on(number: usize, appendix: &str) -> Vec<GpuProcess> {
    let on_card =
        PROCESS.captures_iter(appendix).filter(|it| it[2].split_whitespace().any(|card| card.parse() == Ok(number)));
    on_card.filter_map(|it| Some(GpuProcess { pid: it[1].parse().ok()?, ..GpuProcess::default() })).collect()
}
