//! Builds a machine's parts from the short descriptions that many inventories give.

use std::sync::LazyLock;

use regex::Regex;

use super::{Part, Properties};
use crate::base::diagnostic::{Code, Error, Result};

/// The most devices of one kind that a node may have.
pub const MAX_DEVICES: f64 = 10_000.0;

/// Matches the name of a MIG profile (a size of partition of an NVIDIA GPU), and captures its memory in gigabytes. NVIDIA
/// writes `1g.10gb`, and sites also write `1g 10gb`, `1g-10gb` and `1g10gb`.
static PROFILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:[0-9]g\.|(?:^|[^0-9])[1-8]g[ -]?)([0-9]+)g(?:b|\b)").expect("a valid pattern")
});
/// Matches the word `MIG`, with the negation before it if there is one.
static MIG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\b(non?[ -])?mig[0-9]*\b").expect("a valid pattern"));
/// Matches a word for a kind of accelerator, or for a maker of nothing else.
static ACCELERATOR: LazyLock<Regex> = LazyLock::new(|| {
    let words =
        "(?:gp|v|e)?gpu[a-z]*|accel(?:erator)?s?|coprocessors?|fpgas?|[dhintx]pus?|dcu|mlu|mic|mig|nvidia|habana|gaudi";
    Regex::new(&format!("(?i)(?:^|[^a-z])(non?[^a-z])?(?:{words})(?:$|[^a-z])")).expect("a valid pattern")
});

/// Makes an operating system from a description such as `Ubuntu 22.04.5 LTS` or `Rocky9`. The version is taken from the
/// description unless `properties` has one.
pub fn system(description: &str, properties: Properties) -> Part {
    let (name, rest) =
        description.split_at(description.find(|c: char| c.is_ascii_digit()).unwrap_or(description.len()));
    let has_version = properties.texts.iter().any(|(property, _)| *property == "version");
    let version = rest.split_whitespace().next().filter(|_| !has_version);
    Part::new(
        "hasOperatingSystem",
        properties.text("model", [name.trim_end_matches([' ', '-', '_'])]).text("version", version),
    )
}

pub fn processor(architecture: Option<&str>, vendor: Option<&str>, model: Option<&str>, clock: Option<f64>) -> Part {
    let properties = Properties::default().text("vendor", vendor).text("model", model).number("clockSpeed", clock);
    Part::new("hasProcessor", properties).with_hints(architecture).with_hints(vendor)
}

/// Makes `count` GPUs, or MIG slices if the model is a MIG profile. If a slice's `memory` is `None`, the size is that of
/// its profile.
pub fn gpus(
    count: f64,
    model: Option<&str>,
    memory: Option<f64>,
    properties: Properties,
    hints: &[&str],
) -> Result<Vec<Part>> {
    let count = device_count(count, "GPUs")?;
    let spaced = model.map(|model| model.replace('_', " ")).unwrap_or_default();
    let profile = PROFILE.captures(&spaced);
    let is_slice = profile.is_some() || MIG.captures(&spaced).is_some_and(|found| found.get(1).is_none());
    let role = if is_slice { "hasMigSlice" } else { "hasGpu" };
    let of_profile = profile.and_then(|found| Some(found[1].parse::<f64>().ok()? * 1e9));
    let part = Part::new(role, properties.text("model", model).number("memory", memory.or(of_profile)));
    Ok(vec![part.with_hints(hints.iter().copied()); count])
}

/// Makes `count` FPGAs.
pub fn fpgas(count: f64, properties: Properties) -> Result<Vec<Part>> {
    Ok(vec![Part::new("hasFpga", properties); device_count(count, "FPGAs")?])
}

fn device_count(count: f64, kind: &str) -> Result<usize> {
    if count.fract() != 0.0 || !(0.0..=MAX_DEVICES).contains(&count) {
        return Err(Error::new(Code::BadValue, format!("{count} is not a number of {kind} from 0 to {MAX_DEVICES}")));
    }
    Ok(count as usize)
}

/// Whether `text` speaks of an accelerator, as `gpu_mem` and `Gaudi2` do and `no-gpu` does not.
pub fn mentions_accelerator(text: &str) -> bool {
    ACCELERATOR.captures_iter(text).any(|found| found.get(1).is_none())
}

/// Writes a PCI address in the one form that all sources share, such as `0000:3b:00.0`. The domain and the function may
/// be left out of `text`. Returns `None` if it is no PCI address.
pub fn bus_address(text: &str) -> Option<String> {
    let (slot, function) = text.trim().split_once('.').unwrap_or((text.trim(), "0"));
    let number = |digits: &str| u32::from_str_radix(digits, 16).ok();
    let numbers = slot.split(':').map(number).collect::<Option<Vec<_>>>()?;
    let [domain, bus, device] = match numbers[..] {
        [bus, device] => [0, bus, device],
        [domain, bus, device] => [domain, bus, device],
        _ => return None,
    };
    Some(format!("{domain:04x}:{bus:02x}:{device:02x}.{:x}", number(function)?))
}

pub fn software(name: &str, version: Option<&str>) -> Part {
    Part::new("hasSoftware", Properties::default().text("model", [name]).text("version", version))
}

/// Makes the part for a local resource manager (LRM), such as Slurm.
pub fn queue_system(name: &str, version: Option<&str>) -> Part {
    Part::new("hasLRM", Properties::default().text("model", [name]).text("version", version))
}

pub fn network(kind: &str) -> Part {
    Part::new("hasNetwork", Properties::default().text("interface", [kind])).with_hints(kind.split_whitespace())
}

/// Makes scratch storage of `capacity` bytes, whose medium is unknown.
pub fn storage(capacity: f64) -> Part {
    Part::new("hasStorage", Properties::default().number("capacity", capacity))
}
