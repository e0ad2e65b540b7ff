//! Reads a machine's GPUs and MIG slices from the ads of its slots.
//!
//! Slots name GPUs by ids such as `GPU-1a2b3c4d`, `MIG-…` or `CUDA0`. An id stands for one device however often it
//! occurs: `condor_gpu_discovery` repeats ids to share a card, and dynamic and backfill slots repeat those of others.

use super::ads::Ad;
use crate::base::diagnostic::Result;
use crate::knowledge::import::{MEBIBYTE, Part, Properties, parts};

/// The prefixes of the properties that several GPUs have in common.
const COMMON: [&str; 4] = ["GPUs_", "CUDA", "OCL", "HIP"];

/// One device, and the slots that may describe it.
struct Gpu<'a> {
    /// The id is empty for a device that is only counted.
    id: String,
    slots: &'a [Ad],
    /// Why the device must not be booked.
    outage: Option<String>,
}

/// The number of GPUs that HTCondor hands out on the machine. A card whose id is repeated counts that many times.
pub fn total(slots: &[Ad]) -> Option<f64> {
    let stated = ["TotalGPUs", "DetectedGPUs"].iter().find_map(|key| slots.iter().find_map(|ad| ad.number(key)));
    let has_ids = slots.iter().any(|ad| !listed_ids(ad).is_empty());
    stated.or_else(|| super::sum(slots, "GPUs", |_| true).filter(|_| !has_ids))
}

pub fn read(slots: &[Ad]) -> Result<Vec<Part>> {
    let mut gpus = Vec::<Gpu<'_>>::new();
    let offline = slots.iter().flat_map(|ad| ad.ids("OfflineGPUs"));
    for id in slots.iter().flat_map(listed_ids).chain(offline) {
        if !gpus.iter().any(|gpu| is_same(&gpu.id, &id)) {
            gpus.push(Gpu { outage: outage(slots, &id), id, slots });
        }
    }
    let unnamed = match total(slots) {
        Some(total) => {
            withhold_surplus(&mut gpus, total);
            count_unnamed(&gpus, slots, total)
        }
        None => 0.0,
    };
    // What the slots' named GPUs have in common says nothing of the others.
    let is_all_unnamed = gpus.iter().all(|gpu| gpu.outage.is_some());
    let others = Gpu { id: String::new(), slots: if is_all_unnamed { slots } else { &[] }, outage: None };

    // Some versions list a card beside its slices, under a card's id and the name of its first slice.
    if gpus.iter().any(Gpu::has_slice_id) {
        gpus.retain(|gpu| gpu.has_slice_id() || !gpu.has_slice_name());
    }
    if gpus.iter().all(|gpu| gpu.index().is_some()) {
        gpus.sort_by_key(Gpu::index);
    } else if gpus.iter().all(|gpu| gpu.is_slice() || gpu.bus_address().is_some()) {
        gpus.sort_by_cached_key(Gpu::bus_address);
    }
    let mut parts = Vec::new();
    for gpu in &gpus {
        parts.extend(gpu.to_parts(1.0)?);
    }
    parts.extend(others.to_parts((unnamed / others.divisions()).ceil())?);
    Ok(parts)
}

/// The ids of the GPUs that a slot knows of, apart from any that it only lists as offline.
fn listed_ids(ad: &Ad) -> Vec<String> {
    [ad.ids("DetectedGPUs"), ad.ids("AssignedGPUs"), ad.ids("AvailableGPUs")].concat()
}

/// Whether two ids name one device. A short id is the start of the full UUID.
fn is_same(one: &str, other: &str) -> bool {
    let extends = |long: &str, short: &str| {
        let (start, rest) = long.split_at_checked(short.len()).unwrap_or_default();
        start.eq_ignore_ascii_case(short) && (rest.is_empty() || rest.starts_with('-'))
    };
    extends(one, other) || extends(other, one)
}

/// How often the slot's attribute `key` lists the device.
fn occurrences(ad: &Ad, key: &str, id: &str) -> usize {
    ad.ids(key).iter().filter(|it| is_same(it, id)).count()
}

fn is_assigned(ad: &Ad, id: &str) -> bool {
    occurrences(ad, "AssignedGPUs", id) + occurrences(ad, "AvailableGPUs", id) > 0
}

fn outage(slots: &[Ad], id: &str) -> Option<String> {
    if slots.iter().any(|ad| occurrences(ad, "OfflineGPUs", id) > 0) {
        return Some("HTCondor lists it in OfflineGPUs".to_owned());
    }
    let broken = slots.iter().filter(|ad| is_assigned(ad, id)).find_map(|ad| ad.text("SlotBrokenReason"));
    broken.map(|reason| format!("its slot is broken: {reason}"))
}

/// Marks the GPUs beyond `total` as down. A site may keep some of the detected cards from HTCondor, and those are in no
/// slot.
fn withhold_surplus(gpus: &mut [Gpu<'_>], total: f64) {
    let mut usable: Vec<_> = gpus.iter_mut().filter(|gpu| gpu.outage.is_none()).collect();
    usable.sort_by_cached_key(|gpu| {
        let is_available = gpu.slots.iter().any(|ad| occurrences(ad, "AvailableGPUs", &gpu.id) > 0);
        let is_in_slot = gpu.slots.iter().any(|ad| is_assigned(ad, &gpu.id));
        (!is_available, !is_in_slot)
    });
    let mut left = total;
    for gpu in usable {
        let is_in_slot = gpu.slots.iter().any(|ad| is_assigned(ad, &gpu.id));
        if left <= 0.0 && !(is_in_slot && gpu.repeats() > 1) {
            gpu.outage = Some("HTCondor detects it, but does not count it in TotalGPUs".to_owned());
        }
        left -= gpu.repeats() as f64;
    }
}

/// The number of GPUs that `total` counts and that no ad names, as happens when only some slots were listed.
fn count_unnamed(gpus: &[Gpu<'_>], slots: &[Ad], total: f64) -> f64 {
    if slots.iter().any(|ad| !ad.ids("DetectedGPUs").is_empty()) {
        return 0.0;
    }
    let repeats = gpus.iter().map(|gpu| gpu.divisions().max(gpu.repeats() as f64)).fold(1.0, f64::max);
    if gpus.is_empty() { total } else { ((total / repeats).floor() - gpus.len() as f64).max(0.0) }
}

impl<'a> Gpu<'a> {
    /// How many of HTCondor's GPUs this one device is offered as.
    fn repeats(&self) -> usize {
        let detected = self.slots.iter().map(|ad| occurrences(ad, "DetectedGPUs", &self.id)).max();
        let own_slots = self.slots.iter().filter(|ad| !ad.is_backfill() && !ad.is_dynamic());
        let assigned: usize = own_slots.map(|ad| occurrences(ad, "AssignedGPUs", &self.id)).sum();
        assigned.max(detected.unwrap_or(0)).max(1)
    }

    /// The number of shares into which `condor_gpu_discovery -divide` has split the memory.
    fn divisions(&self) -> f64 {
        let whole = self.property("DeviceMemoryMb", Ad::number);
        let share = self.property("GlobalMemoryMb", Ad::number);
        whole.zip(share).map_or(1.0, |(whole, share)| (whole / share.max(1.0)).round().max(1.0))
    }

    /// Looks for a property in the device's nested ad, and then under its id as a prefix.
    fn own<T>(&self, name: &str, get: fn(&'a Ad, &str) -> Option<T>) -> Option<T> {
        let id = self.id.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let keys = [format!("GPUs_{id}.{name}"), format!("{id}.{name}"), format!("{id}{name}")];
        keys.iter().filter(|_| !id.is_empty()).find_map(|key| self.slots.iter().find_map(|ad| get(ad, key)))
    }

    /// Looks for a property of the device's own, and then for one that it has in common with others.
    fn property<T>(&self, name: &str, get: fn(&'a Ad, &str) -> Option<T>) -> Option<T> {
        let common = |prefix: &&str| {
            // `GPUs_` describes only the GPUs of that slot. The older prefixes describe all that the machine has.
            let is_described = |ad: &&Ad| {
                *prefix != "GPUs_"
                    || self.id.is_empty()
                    || ad.text("AssignedGPUs").is_none()
                    || is_assigned(ad, &self.id)
            };
            self.slots.iter().filter(is_described).find_map(|ad| get(ad, &format!("{prefix}{name}")))
        };
        self.own(name, get).or_else(|| COMMON.iter().find_map(common))
    }

    /// Looks for a property that tells the device from others. A common one does so only in a slot with no other GPU.
    fn identifier(&self, name: &str) -> Option<&'a str> {
        let is_alone =
            |ad: &&Ad| is_assigned(ad, &self.id) && ad.ids("AssignedGPUs").iter().all(|it| is_same(it, &self.id));
        let common = |ad: &'a Ad| COMMON.iter().find_map(|prefix| ad.text(&format!("{prefix}{name}")));
        self.own(name, Ad::text).or_else(|| self.slots.iter().filter(is_alone).find_map(common))
    }

    /// The number in an id such as `CUDA3`.
    fn index(&self) -> Option<u32> {
        self.id.trim_start_matches(|c: char| c.is_ascii_alphabetic()).parse().ok()
    }

    fn has_slice_id(&self) -> bool {
        self.uuid().is_some_and(|uuid| uuid.starts_with("MIG-"))
    }

    fn has_slice_name(&self) -> bool {
        self.property("DeviceName", Ad::text).is_some_and(|name| name.contains(" MIG "))
    }

    fn is_slice(&self) -> bool {
        self.has_slice_id() || self.has_slice_name()
    }

    /// The UUID as the driver writes it, or else the start of it that the id gives.
    fn uuid(&self) -> Option<String> {
        let has_prefix = |uuid: &str| uuid.starts_with("GPU-") || uuid.starts_with("MIG-");
        let uuid = match self.identifier("DeviceUuid") {
            Some(uuid) if has_prefix(uuid) => uuid.to_owned(),
            Some(uuid) if self.id.starts_with("MIG-") => format!("MIG-{uuid}"),
            Some(uuid) => format!("GPU-{uuid}"),
            None => Some(self.id.clone()).filter(|id| has_prefix(id))?,
        };
        Some(uuid.replace("GPU-MIG-", "MIG-"))
    }

    /// The card's bus address. A slice has none, though its ad may give that of its card.
    fn bus_address(&self) -> Option<String> {
        parts::bus_address(self.identifier("DevicePciBusId").filter(|_| !self.is_slice())?)
    }

    fn to_parts(&self, count: f64) -> Result<Vec<Part>> {
        let number = |name| self.property(name, Ad::number);
        let properties = Properties::default()
            .text("computeCapability", number("Capability").map(|it| format!("{it:.1}")))
            .text("uuid", self.uuid())
            .text("busAddress", self.bus_address())
            .text("state", self.outage.as_ref().map(|_| "down"))
            .text("stateReason", &self.outage);
        // The name of a whole card would give a slice the wrong size.
        let model = self.property("DeviceName", Ad::text).filter(|_| self.has_slice_name() || !self.has_slice_id());
        // With `-divide`, GlobalMemoryMb is one share and DeviceMemoryMb is the whole.
        let memory = number("DeviceMemoryMb").or(number("GlobalMemoryMb")).map(|size| size * MEBIBYTE);
        let hints: &[&str] = if self.id.starts_with("CUDA") { &["nvidia"] } else { &[] };
        let mut parts = parts::gpus(count, model, memory, properties, hints)?;
        if self.is_slice() {
            parts.iter_mut().for_each(|part| part.role = "hasMigSlice");
        }
        Ok(parts)
    }
}
