//! Finds the resources and amounts in a machine's ads that are not imported.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::ads::Ad;

/// The resources that are imported, or that every machine has.
const KNOWN: &[&str] = &["cpus", "memory", "disk", "swap", "gpus"];
/// The attributes that are imported as numbers.
const AMOUNTS: &[&str] = &["Cpus", "Memory", "GPUs", "TotalCpus", "TotalMemory", "TotalDisk", "TotalGPUs"];

/// Matches the words that occur in the names of accelerators.
static ACCELERATOR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)gpu|cuda|accel|fpga|gaudi|neuron|^([ntxih]pu|mig|mic|phi)s?([^a-z]|$)").expect("a valid pattern")
});

/// What was not understood in one machine's ads.
#[derive(Default)]
pub struct Unread {
    /// Messages that do not name the machine, so that equal ones of many machines can be given once.
    pub warnings: BTreeSet<String>,
    pub concerns_accelerators: bool,
}

impl Unread {
    pub fn of(slots: &[Ad]) -> Self {
        let mut unread = Self::default();
        for ad in slots {
            for name in custom_resources(ad).filter(|name| ad.number(&format!("Total{name}")) != Some(0.0)) {
                unread.add(name, format!("the resource `{name}` is not understood"));
            }
            for name in AMOUNTS.iter().filter(|name| ad.has(name) && ad.number(name).is_none()) {
                unread.add(name, format!("`{name}` is not a number"));
            }
            for name in ["DetectedGPUs", "AssignedGPUs", "OfflineGPUs"] {
                if ad.expression(name).is_some_and(|it| !it.starts_with('{')) {
                    unread.add(name, format!("`{name}` is not a list of GPUs"));
                }
            }
        }
        unread
    }

    /// Warns of a machine that describes GPUs without saying how many it has.
    pub fn check_uncounted(&mut self, slots: &[Ad]) {
        for name in ["GPUs_DeviceName", "CUDADeviceName", "CUDA0DeviceName", "OCLDeviceName"] {
            if slots.iter().any(|ad| ad.has(name)) {
                self.add("GPUs", format!("`{name}` tells of GPUs that no attribute counts"));
            }
        }
    }

    fn add(&mut self, subject: &str, message: String) {
        let is_accelerator = ACCELERATOR.is_match(subject);
        self.concerns_accelerators |= is_accelerator;
        let outcome =
            if is_accelerator { "so there may be accelerators that are not listed" } else { "and was left out" };
        self.warnings.insert(format!("{message}, {outcome}"));
    }
}

/// The resources that the site has defined. `MachineResources` lists them. In an ad without it, an attribute such as
/// `TotalTPUs` still gives an accelerator away.
fn custom_resources(ad: &Ad) -> impl Iterator<Item = &str> {
    let declared = ad.text("MachineResources");
    let totals = ad.values.values().filter_map(|(name, _)| name.strip_prefix("Total"));
    let totals =
        totals.filter(move |name| declared.is_none() && !name.starts_with("Slot") && ACCELERATOR.is_match(name));
    let names = declared.unwrap_or_default().split([' ', ',']).chain(totals);
    names.filter(|name| !name.is_empty() && !KNOWN.contains(&name.to_lowercase().as_str()))
}
