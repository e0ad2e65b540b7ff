//! Imports a machine's report on itself, which `import local` produces.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::drivers::{Gpu, add_gpus};
use super::{File, Format, GpuList, Inventory, Machine, Part, Properties, parts};
use crate::base::diagnostic::Result;

pub const FORMAT: Format = Format { name: "local", wants: |_| true, read };

/// A machine's report on its own hardware and software. Sizes are in bytes, and the clock is in hertz.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Machine")]
pub struct Report {
    pub name: String,
    pub cpus: Option<usize>,
    pub cores: Option<usize>,
    pub threads: Option<usize>,
    pub memory: Option<u64>,
    pub architecture: String,
    pub cpu_vendor: Option<String>,
    pub cpu_model: Option<String>,
    pub clock: Option<u64>,
    /// The kind of operating system, such as `linux`.
    pub system: String,
    /// The operating system's distribution, such as `debian`.
    pub distribution: String,
    pub system_version: Option<String>,
    pub kernel: Option<String>,
    pub gpus: Vec<Gpu>,
    /// Why the GPUs could not be read, if a driver failed. `gpus` is then empty.
    pub gpu_fault: Option<String>,
    /// Whether the machine may have GPUs that there is no means to find, as where it has no PCI bus to look at.
    pub may_have_other_gpus: bool,
    pub file_systems: Vec<FileSystem>,
    /// The version of each library that was found, by the library's name.
    pub libraries: std::collections::BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FileSystem {
    pub kind: String,
    pub mount_point: String,
    pub capacity: u64,
}

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let reports = files.iter().map(|file| file.json());
    Ok(Inventory {
        machines: reports.map(|report| report.map(machine)).collect::<Result<_>>()?,
        ..Inventory::default()
    })
}

/// Converts a report into the description that all importers share.
pub fn machine(report: Report) -> Machine {
    let count = |count: Option<usize>| count.map(|it| it as f64);
    let size = |size: Option<u64>| size.map(|it| it as f64);
    let properties = Properties::default()
        .number("totalCPUs", count(report.cpus))
        .number("cores", count(report.cores))
        .number("threads", count(report.threads))
        .number("memory", size(report.memory));
    let system = Properties::default()
        .text("model", [&report.distribution])
        .text("version", report.system_version)
        .text("kernel", report.kernel);
    let mut parts = vec![
        parts::processor(
            Some(&report.architecture),
            report.cpu_vendor.as_deref(),
            report.cpu_model.as_deref(),
            size(report.clock),
        ),
        Part::new("hasOperatingSystem", system).with_hints([report.system]),
    ];
    parts.extend(report.libraries.iter().map(|(name, version)| parts::software(name, Some(version))));
    add_gpus(&mut parts, &report.gpus);
    parts.extend(report.file_systems.into_iter().map(|it| {
        let properties = Properties::default().text("model", [it.kind]).text("mountPoint", [it.mount_point]);
        Part::new("hasFileSystem", properties.number("capacity", it.capacity as f64))
    }));
    let is_whole = report.gpu_fault.is_none() && !report.may_have_other_gpus;
    let gpu_list = if is_whole { GpuList::Complete } else { GpuList::Incomplete };
    let properties = properties.text("gpuFault", report.gpu_fault);
    Machine { name: report.name, properties, parts, gpu_list, ..Machine::default() }
}
