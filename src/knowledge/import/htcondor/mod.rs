//! Imports HTCondor's machine ads. Each ad describes one slot, which is a share of a machine, and repeats the totals of
//! the whole machine.

mod ads;
mod gpus;
mod truncation;
mod unread;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use self::ads::Ad;
use self::unread::Unread;
use super::notices::Notices;
use super::{File, Format, GpuList, Inventory, MEBIBYTE, Machine, Properties, parts};
use crate::base::diagnostic::{Code, Error, Result};

pub const FORMAT: Format = Format { name: "htcondor", wants: |_| true, read };

/// The prefixes of attributes that are not features of the machine, because they hold HTCondor's own bookkeeping, a
/// job's details, or secrets.
const NOT_FEATURES: &str = "accept accounting activity address arch assigned auth available can capability checkpoint \
    child claim client clock collector condor console cpu cuda current daemon detected disk draining dslot dynamic \
    entered expected executable exit gpu global hardware hibernation image is job keyboard kflops last load machine \
    max memory mips monitor my name network next num offline opsys partitionable preempt pslot public rank recent \
    remote resident retirement slot start state stats subnet target time total update uts virtual wake";

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut general_warnings = BTreeSet::new();
    let mut notices = Notices::default();
    let mut inventory = Inventory::default();
    for (name, slots) in slots_by_machine(files, &mut general_warnings)? {
        let mut machine = machine(&name, &slots);
        let mut unread = Unread::of(&slots);
        let gpus = gpus::read(&slots).map_err(|error| error.about(&name))?;
        let is_counted = gpus::total(&slots).is_some();
        if gpus.is_empty() && !is_counted {
            unread.check_uncounted(&slots);
        }
        if unread.concerns_accelerators {
            machine.gpu_list = GpuList::Incomplete;
        } else if gpus.is_empty() && is_counted {
            machine.gpu_list = GpuList::Complete;
        }
        machine.parts.extend(gpus);
        inventory.machines.push(machine);
        notices.add(&name, Vec::from_iter(unread.warnings));
    }
    let general_warnings = general_warnings.into_iter().map(|message| Error::new(Code::Unsupported, message));
    inventory.warnings = general_warnings.chain(notices.into_warnings()).collect();
    Ok(inventory)
}

/// Groups the ads of slots by the name of their machine. A slot that is listed twice counts once.
fn slots_by_machine(files: &[File<'_>], warnings: &mut BTreeSet<String>) -> Result<BTreeMap<String, Vec<Ad>>> {
    let mut machines = BTreeMap::<String, Vec<Ad>>::new();
    let mut seen = BTreeSet::new();
    for &file in files {
        for ad in ads::read(file)? {
            if let Some(kind) = ad.text("MyType").filter(|kind| !["machine", "slot"].contains(&&*kind.to_lowercase())) {
                warnings.insert(format!("ads of the type `{kind}` were not read"));
                continue;
            }
            let Some(machine) = ad.text("Machine").or(ad.text("Name").and_then(|name| name.rsplit('@').next())) else {
                warnings.insert("ads with neither `Machine` nor `Name` were not read".to_owned());
                continue;
            };
            if ad.text("Name").is_none_or(|slot| seen.insert((machine.to_owned(), slot.to_owned()))) {
                machines.entry(machine.to_owned()).or_default().push(ad);
            }
        }
    }
    Ok(machines)
}

/// Adds up an amount over the slots that `is_counted` accepts. Returns `None` if no slot states it.
///
/// Nothing is counted twice, because a partitionable slot reports only what its dynamic slots have not taken, and
/// backfill slots are left out unless there are no others.
fn sum(slots: &[Ad], key: &str, is_counted: fn(&Ad) -> bool) -> Option<f64> {
    let has_primary = slots.iter().any(|ad| !ad.is_backfill());
    let slots = slots.iter().filter(|ad| !(has_primary && ad.is_backfill()));
    let amounts = slots.filter_map(|ad| ad.number(key).map(|amount| if is_counted(ad) { amount } else { 0.0 }));
    amounts.reduce(|sum, amount| sum + amount)
}

/// Describes a machine apart from its GPUs.
fn machine(name: &str, slots: &[Ad]) -> Machine {
    let text = |key: &str| slots.iter().find_map(|ad| ad.text(key));
    let number = |key: &str| slots.iter().find_map(|ad| ad.number(key));
    let total = |key: &str| number(&format!("Total{key}")).or_else(|| sum(slots, key, |_| true));
    let free = |key: &str| {
        let unclaimed = sum(slots, key, |ad| ad.text("State") == Some("Unclaimed"))?;
        Some(unclaimed.min(total(key)?))
    };
    let state = if slots.iter().all(|ad| ad.is_true("Offline") || ad.is_true("Absent")) {
        "down"
    } else if slots.iter().any(|ad| ad.text("State") == Some("Drained") || ad.is_true("Draining")) {
        "drained"
    } else {
        "up"
    };
    let properties = Properties::default()
        .number("totalCPUs", total("Cpus"))
        .number("memory", total("Memory").map(|size| size * MEBIBYTE))
        .number("freeCPUs", free("Cpus"))
        .number("freeMemory", free("Memory").map(|size| size * MEBIBYTE))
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
    let mut processor = parts::processor(architecture, None, None, None);
    processor.properties = processor.properties.text("instructionSet", text("Microarch"));
    let family = text("OpSys").map(|it| it.trim_end_matches(|c: char| c.is_ascii_digit()));
    let mut parts = vec![
        processor,
        parts::system(text("OpSysName").or(family).unwrap_or_default(), system).with_hints(family),
        parts::queue_system("HTCondor", text("CondorVersion").and_then(|it| it.split_whitespace().nth(1))),
    ];
    if let Some(kibibytes) = number("TotalDisk") {
        parts.push(parts::storage(kibibytes * 1024.0));
    }
    Machine { name: name.to_owned(), properties, parts, ..Machine::default() }
}

/// Turns the attributes on which all slots agree into features: `HasSingularity` for one that is true, and `Rack=A3`
/// for one with a text or a number.
fn features(slots: &[Ad]) -> impl Iterator<Item = String> {
    let shared = slots[0].values.iter().filter(|(key, (_, value))| {
        !NOT_FEATURES.split_whitespace().any(|start| key.starts_with(start))
            && slots.iter().all(|ad| ad.values.get(*key).is_some_and(|it| it.1 == *value))
    });
    shared.filter_map(|(_, (name, value))| match value {
        Value::Bool(truth) => truth.then(|| name.clone()),
        Value::String(text) => Some(format!("{name}={text}")),
        number => Some(format!("{name}={}", number.as_f64()?)),
    })
}
