//! The graphics devices on the PCI bus, as the kernel lists them in sysfs.

use std::path::{Path, PathBuf};

use crate::knowledge::import::drivers::{CardUse, Gpu, Reading, amd, bus_address};

pub const DEVICES: &str = "/sys/bus/pci/devices";
const NVIDIA: &str = "0x10de";
const AMD: &str = "0x1002";
const INTEL: &str = "0x8086";
/// The start of the class of every display controller.
const DISPLAY_CLASS: &str = "0x03";

/// The device files of GPUs that are not on the bus: those of NVIDIA's Jetson boards, and of Windows' Linux subsystem.
const OFF_THE_BUS: [&str; 3] = ["/dev/nvgpu", "/dev/nvhost-gpu", "/dev/dxg"];

/// Whether a GPU would show on the bus, if this machine had one.
pub fn can_find_all_gpus() -> bool {
    Path::new(DEVICES).is_dir() && !OFF_THE_BUS.iter().any(|device| Path::new(device).exists())
}

/// The folders of all PCI devices, in the order of their addresses.
pub struct Bus(Vec<PathBuf>);

fn attribute(device: &Path, name: &str) -> Option<String> {
    std::fs::read_to_string(device.join(name)).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn number(device: &Path, name: &str) -> Option<u64> {
    attribute(device, name)?.parse().ok()
}

fn address(device: &Path) -> Option<String> {
    bus_address(device.file_name()?.to_str()?)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

impl Bus {
    pub fn read(folder: &Path) -> Self {
        let mut devices: Vec<_> = entries(folder).collect();
        devices.sort();
        Self(devices)
    }

    fn made_by(&self, vendor: &'static str) -> impl Iterator<Item = &Path> {
        self.0.iter().map(PathBuf::as_path).filter(move |device| attribute(device, "vendor").as_deref() == Some(vendor))
    }

    fn displays_by(&self, vendor: &'static str) -> impl Iterator<Item = &Path> {
        self.made_by(vendor).filter(|device| attribute(device, "class").is_some_and(|it| it.starts_with(DISPLAY_CLASS)))
    }

    pub fn has_nvidia_card(&self) -> bool {
        self.displays_by(NVIDIA).next().is_some()
    }

    /// Reads the cards that the amdgpu driver has taken, for a machine that has no `rocm-smi`.
    pub fn amd_cards(&self) -> Reading {
        let mut reading = Reading::default();
        let driven = self.made_by(AMD).filter_map(|device| Some((device, number(device, "mem_info_vram_total")?)));
        for (index, (device, memory)) in driven.enumerate() {
            // Only graphics that are built into a processor report the voltage of a north bridge.
            let is_in_processor = entries(&device.join("hwmon")).any(|sensor| sensor.join("in1_input").exists());
            if amd::is_built_in(Some(memory), is_in_processor) {
                continue;
            }
            let gpu = Gpu {
                vendor: "AMD".to_owned(),
                model: attribute(device, "product_name"),
                memory: Some(memory),
                uuid: attribute(device, "unique_id").and_then(|id| amd::uuid(&id)),
                bus_address: address(device),
                index,
                ..Gpu::default()
            };
            reading.uses.extend(gpu.address().map(|address| CardUse {
                card: address.clone(),
                utilization: number(device, "gpu_busy_percent").map(|share| share as f64),
                used_memory: number(device, "mem_info_vram_used"),
                processes: Vec::new(),
            }));
            reading.gpus.push(gpu);
        }
        reading
    }

    /// Lists Intel's cards, of which only the address is known. Its built-in graphics are always on the first bus.
    pub fn intel_cards(&self) -> Vec<Gpu> {
        let addresses = self.displays_by(INTEL).filter_map(address).filter(|address| !address.starts_with("0000:00:"));
        let card =
            |(index, address)| Gpu { vendor: "Intel".to_owned(), bus_address: Some(address), index, ..Gpu::default() };
        addresses.enumerate().map(card).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_graphics_are_no_cards() {
        let folder = tempfile::tempdir().unwrap();
        let device = |address: &str, files: &[(&str, &str)]| {
            for (name, text) in [("class", "0x030000")].iter().chain(files) {
                let path = folder.path().join(address).join(name);
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::fs::write(path, format!("{text}\n")).unwrap();
            }
        };
        device("0000:00:02.0", &[("vendor", INTEL)]);
        device("0000:01:00.0", &[("vendor", AMD), ("mem_info_vram_total", "536870912")]);
        device(
            "0000:02:00.0",
            &[("vendor", AMD), ("mem_info_vram_total", "4294967296"), ("hwmon/hwmon1/in1_input", "900")],
        );
        device("0000:03:00.0", &[("vendor", AMD), ("mem_info_vram_total", "8573157376"), ("unique_id", "a1b2")]);
        device("0000:29:00.0", &[("vendor", INTEL)]);
        let bus = Bus::read(folder.path());
        let amd: Vec<_> = bus.amd_cards().gpus.into_iter().map(|it| (it.uuid.unwrap(), it.index)).collect();
        assert_eq!(amd, [("GPU-000000000000a1b2".to_owned(), 2)]);
        assert_eq!(Vec::from_iter(bus.intel_cards().into_iter().flat_map(|it| it.bus_address)), ["0000:29:00.0"]);
        assert!(!bus.has_nvidia_card());
    }
}
