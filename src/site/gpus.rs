//! This machine's GPUs, as their drivers report them.

use std::path::Path;
use std::process::Command;

use crate::import::local::Gpu;

const AMD_VENDOR_ID: &str = "0x1002";

/// None if the driver's tool is not installed.
pub fn nvidia() -> Vec<Gpu> {
    let ask = |fields: &str| {
        let output = Command::new("nvidia-smi")
            .args([&format!("--query-gpu={fields}"), "--format=csv,noheader,nounits"])
            .output();
        output.ok().filter(|output| output.status.success())
    };
    // Drivers before 510 do not know the last field.
    let output =
        ask("name,memory.total,driver_version,compute_cap").or_else(|| ask("name,memory.total,driver_version"));
    output.map(|output| String::from_utf8_lossy(&output.stdout).lines().map(nvidia_line).collect()).unwrap_or_default()
}

fn nvidia_line(line: &str) -> Gpu {
    // A field that does not apply reads `[N/A]`.
    let mut fields = line.split(',').map(str::trim).map(|field| (!field.starts_with('[')).then(|| field.to_owned()));
    let [model, mebibytes, driver, compute_capability] = [(); 4].map(|()| fields.next().flatten());
    let memory = mebibytes.and_then(|size| size.parse::<u64>().ok()).map(|size| size << 20);
    Gpu { vendor: "NVIDIA".to_owned(), model, memory, compute_capability, driver }
}

/// From the amdgpu driver's files.
pub fn amd() -> Vec<Gpu> {
    let mut devices: Vec<_> =
        std::fs::read_dir("/sys/bus/pci/drivers/amdgpu").into_iter().flatten().flatten().map(|it| it.path()).collect();
    devices.sort();
    let read = |device: &Path, file| std::fs::read_to_string(device.join(file)).ok().map(|text| text.trim().to_owned());
    let cards = devices.iter().filter(|device| read(device, "vendor").as_deref() == Some(AMD_VENDOR_ID));
    let gpu = |device: &std::path::PathBuf| {
        let memory = read(device, "mem_info_vram_total").and_then(|size| size.parse().ok());
        Gpu { vendor: "AMD".to_owned(), model: read(device, "product_name"), memory, ..Gpu::default() }
    };
    cards.map(gpu).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_that_does_not_apply_is_left_out() {
        let gpu = nvidia_line("NVIDIA GB10, [N/A], 580.95.05, 12.1");
        assert_eq!(
            (gpu.model.as_deref(), gpu.memory, gpu.compute_capability.as_deref()),
            (Some("NVIDIA GB10"), None, Some("12.1"))
        );
        assert_eq!(nvidia_line("Tesla K80, 11441, 470.82").memory, Some(11441 << 20));
    }
}
