//! This machine's GPUs, as their drivers report them.

use std::path::Path;

use super::process::Call;
use crate::base::values::Seconds;
use crate::knowledge::import::local::Gpu;

const AMD_VENDOR_ID: &str = "0x1002";

/// A GPU is idle if both its utilisation and its share of memory in use are under about this percentage.
const IDLE: f64 = 5.0;

/// Asks `nvidia-smi` for `fields`, which gives one line for each card. Returns `None` if it is missing or fails.
fn ask_nvidia(fields: &str) -> Option<String> {
    Call::of(["nvidia-smi", &format!("--query-gpu={fields}"), "--format=csv,noheader,nounits"])
        .within(Seconds(15))
        .output()
        .ok()
}

pub fn nvidia() -> Vec<Gpu> {
    // Drivers before version 510 do not know `compute_cap`, so on failure the query is repeated without it.
    let lines = ask_nvidia("name,memory.total,driver_version,compute_cap")
        .or_else(|| ask_nvidia("name,memory.total,driver_version"));
    lines.iter().flat_map(|text| text.lines()).map(nvidia_line).collect()
}

pub fn idle_nvidia() -> Option<usize> {
    Some(ask_nvidia("utilization.gpu,memory.used,memory.total")?.lines().filter(|line| is_idle(line)).count())
}

/// Whether a line of utilisation, used memory and total memory describes an idle card. A missing figure counts as zero.
fn is_idle(line: &str) -> bool {
    let mut figures = line.split(',').map(|field| field.trim().parse::<f64>().unwrap_or(0.0));
    let [busy, used, total] = [(); 3].map(|()| figures.next().unwrap_or(0.0));
    busy < IDLE && 100.0 * used <= IDLE * total
}

fn nvidia_line(line: &str) -> Gpu {
    // A field that does not apply reads `[N/A]`.
    let mut fields = line.split(',').map(str::trim).map(|field| (!field.starts_with('[')).then(|| field.to_owned()));
    let [model, mebibytes, driver, compute_capability] = [(); 4].map(|()| fields.next().flatten());
    let memory = mebibytes.and_then(|size| size.parse::<u64>().ok()).map(|size| size << 20);
    Gpu { vendor: "NVIDIA".to_owned(), model, memory, compute_capability, driver }
}

/// Lists the AMD cards, from the amdgpu driver's files in sysfs.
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
    fn a_card_that_computes_or_holds_a_model_is_not_idle() {
        assert_eq!(
            ["0, 4, 81559", "97, 4, 81559", "0, 60000, 81559", "[N/A], 9, 40960"].map(is_idle),
            [true, false, false, true]
        );
    }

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
