//! Imports HTCondor's machine ads. Each ad describes one slot, which is a share of a machine, and repeats the totals of
//! the whole machine.

mod ads;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use self::ads::Ad;
use super::{File, Format, Inventory, MEBIBYTE, Machine, Part, Properties, parts};
use crate::base::diagnostic::Result;

pub const FORMAT: Format = Format { name: "htcondor", wants: |_| true, read };

/// The prefixes of attributes that are not features of the machine, because they hold HTCondor's own bookkeeping, a
/// job's details, or secrets.
const NOT_FEATURES: &str = "accept accounting activity address arch assigned auth available can capability checkpoint \
    child claim client clock collector condor console cpu cuda current daemon detected disk draining dslot dynamic \
    entered expected executable exit gpu global hardware hibernation image is job keyboard kflops last load machine \
    max memory mips monitor my name network next num offline opsys partitionable preempt pslot public rank recent \
    remote resident retirement slot start state stats subnet target time total update uts virtual wake";

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut machines = BTreeMap::<String, Vec<Ad>>::new();
    for &file in files {
        let is_slot =
            |ad: &Ad| ad.text("MyType").is_none_or(|kind| ["machine", "slot"].contains(&&*kind.to_lowercase()));
        for ad in ads::read(file)?.into_iter().filter(is_slot) {
            if let Some(name) = ad.text("Machine").or(ad.text("Name").and_then(|name| name.rsplit('@').next())) {
                machines.entry(name.to_owned()).or_default().push(ad);
            }
        }
    }
    let machines = machines.iter().map(|(name, slots)| machine(name, slots).map_err(|error| error.about(name)));
    Ok(Inventory { machines: machines.collect::<Result<_>>()?, ..Inventory::default() })
}

fn machine(name: &str, slots: &[Ad]) -> Result<Machine> {
    let text = |key: &str| slots.iter().find_map(|ad| ad.text(key));
    let number = |key: &str| slots.iter().find_map(|ad| ad.number(key));
    // Summing over all slots gives the machine's total: a partitionable slot reports only what its dynamic slots have
    // not taken.
    let sum = |key: &str, is_counted: fn(&Ad) -> bool| {
        number(key).map(|_| {
            slots.iter().filter(|ad| is_counted(ad)).filter_map(|ad| ad.number(key)).fold(0.0, |sum, it| sum + it)
        })
    };
    let any = |_: &Ad| true;
    let unclaimed = |ad: &Ad| ad.text("State") == Some("Unclaimed");
    let is_true = |ad: &Ad, key: &str| ad.0.get(key).is_some_and(|(_, value)| *value == true);
    let state = if slots.iter().all(|ad| is_true(ad, "offline") || is_true(ad, "absent")) {
        "down"
    } else if slots.iter().any(|ad| ad.text("State") == Some("Drained") || is_true(ad, "draining")) {
        "drained"
    } else {
        "up"
    };
    let properties = Properties::default()
        .number("totalCPUs", number("TotalCpus").or(sum("Cpus", any)))
        .number("memory", number("TotalMemory").or(sum("Memory", any)).map(|size| size * MEBIBYTE))
        .number("freeCPUs", sum("Cpus", unclaimed))
        .number("freeMemory", sum("Memory", unclaimed).map(|size| size * MEBIBYTE))
        .number("load", number("TotalLoadAvg"))
        .text("state", [state])
        .text("feature", features(slots));

    // OpSysVer is the major version times 100, plus the minor.
    let version = number("OpSysVer")
        .filter(|_| text("OpSysName").is_some())
        .map(|it| format!("{}.{:02}", it as u32 / 100, it as u32 % 100));
    let system = Properties::default()
        .text("version", version)
        .text("release", text("OpSysLongName"))
        .text("kernel", text("UtsnameRelease"));
    // `INTEL` is HTCondor's name for 32-bit x86.
    let architecture = text("Arch").map(|it| if it.eq_ignore_ascii_case("INTEL") { "x86" } else { it });
    let family = text("OpSys").map(|it| it.trim_end_matches(|c: char| c.is_ascii_digit()));
    let mut parts = vec![
        parts::processor(architecture, None, None, None),
        parts::system(text("OpSysName").or(family).unwrap_or_default(), system).with_hints(family),
        parts::queue_system("HTCondor", text("CondorVersion").and_then(|it| it.split_whitespace().nth(1))),
    ];
    if let Some(kibibytes) = number("TotalDisk") {
        parts.push(parts::storage(kibibytes * 1024.0));
    }
    parts.extend(gpus(slots)?);
    Ok(Machine { name: name.to_owned(), properties, parts, ..Machine::default() })
}

/// Turns the attributes on which all slots agree into features: `HasSingularity` for one that is true, and `Rack=A3`
/// for one with a text or a number.
fn features(slots: &[Ad]) -> impl Iterator<Item = String> {
    let shared = slots[0].0.iter().filter(|(key, (_, value))| {
        !NOT_FEATURES.split_whitespace().any(|start| key.starts_with(start))
            && slots.iter().all(|ad| ad.0.get(*key).is_some_and(|it| it.1 == *value))
    });
    shared.filter_map(|(_, (name, value))| match value {
        Value::Bool(truth) => truth.then(|| name.clone()),
        Value::String(text) => Some(format!("{name}={text}")),
        number => Some(format!("{name}={}", number.as_f64()?)),
    })
}

/// Reads a machine's GPUs. Each attribute is looked for in the GPU's own nested ad, then with the GPU's id as a prefix,
/// and then with the prefixes that all GPUs share.
fn gpus(slots: &[Ad]) -> Result<Vec<Part>> {
    let ids: BTreeSet<_> = slots
        .iter()
        .flat_map(|ad| ["DetectedGPUs", "AssignedGPUs"].into_iter().flat_map(|key| ads::ids(ad.text(key))))
        .collect();
    let total = slots.iter().find_map(|ad| ad.number("TotalGPUs"));
    let listed =
        ids.iter().take(total.map_or(usize::MAX, |total| total as usize)).map(|id| (id.replace('-', "_"), 1.0));
    let kinds: Vec<_> =
        if ids.is_empty() { vec![(String::from("GPUs_"), total.unwrap_or(0.0))] } else { listed.collect() };
    let mut gpus = Vec::new();
    for (id, count) in kinds {
        let prefixes = [format!("GPUs_{id}."), id, "GPUs_".into(), "CUDA".into(), "OCL".into()];
        let keys = |name: &'static str| {
            prefixes.iter().flat_map(move |prefix| slots.iter().map(move |ad| (ad, format!("{prefix}{name}"))))
        };
        let number = |name| keys(name).find_map(|(ad, key)| ad.number(&key));
        let properties =
            Properties::default().text("computeCapability", number("Capability").map(|it| format!("{it:.1}")));
        let model = keys("DeviceName").find_map(|(ad, key)| ad.text(&key));
        let memory = number("GlobalMemoryMb").map(|size| size * MEBIBYTE);
        gpus.extend(parts::gpus(count, model, memory, properties, &[])?);
    }
    Ok(gpus)
}
