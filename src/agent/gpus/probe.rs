//! Asks the drivers' own tools about the cards, and tells a machine that has none from one whose driver has failed.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::pci::{self, Bus};
use crate::agent::logins::login_name;
use crate::agent::process::Call;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Seconds;
use crate::knowledge::import::File;
use crate::knowledge::import::drivers::{Gpu, GpuProcess, Reading, amd, nvidia};

/// How long a driver's tool may take. With eight cards and no persistence mode, `nvidia-smi` takes several seconds.
pub const PATIENCE: Seconds = Seconds(20);
/// Where the tools are looked for after `PATH`, which is short for a service.
const TOOL_FOLDERS: [&str; 3] = ["/usr/bin", "/opt/rocm/bin", "/usr/lib/wsl/lib"];
const NVIDIA_DETAILS: [&[&str]; 3] =
    [&["-L"], &["topo", "-m"], &["--query-gpu=uuid,compute_cap", "--format=csv,noheader"]];
const ROCM_QUERY: [&str; 9] = [
    "--showproductname",
    "--showuniqueid",
    "--showbus",
    "--showuse",
    "--showdriverversion",
    "--showtopotype",
    "--showmeminfo",
    "vram",
    "--json",
];

/// The cards and what they are doing, or why they cannot be read.
pub type Outcome = Result<Reading, String>;

#[derive(Default)]
pub struct Prober {
    /// NVIDIA's cards as the XML last gave them, and what the further queries said of those. The answers are kept, since
    /// they change only with the cards.
    nvidia_details: Option<(Vec<Gpu>, String)>,
}

fn find_tool(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(TOOL_FOLDERS.map(PathBuf::from));
    folders.map(|folder| folder.join(name)).find(|tool| tool.is_file())
}

fn ask(tool: &Path, arguments: &[&str]) -> Result<String> {
    Call::of([&*tool.to_string_lossy()].iter().chain(arguments)).within(PATIENCE).complaining_on_output().output()
}

impl Prober {
    pub fn probe(&mut self) -> Outcome {
        let bus = Bus::read(Path::new(pci::DEVICES));
        let has_cards = |reading: &Result<Reading>| reading.as_ref().is_ok_and(|it| !it.gpus.is_empty());
        let mut nvidia = self.nvidia(&bus);
        let mut amd = amd(&bus);
        // A system image may have both makers' tools. The one that has no card to answer for fails.
        if nvidia.is_err() && has_cards(&amd) && !bus.has_nvidia_card() && self.nvidia_details.is_none() {
            nvidia = Ok(Reading::default());
        }
        if amd.is_err() && has_cards(&nvidia) {
            amd = Ok(bus.amd_cards());
        }
        let [nvidia, amd] = [nvidia, amd].map(|reading| reading.map_err(|error| error.message().to_owned()));
        let mut reading = nvidia?;
        let amd = amd?;
        reading.gpus.extend(amd.gpus.into_iter().chain(bus.intel_cards()));
        reading.uses.extend(amd.uses);
        reading.uses.iter_mut().flat_map(|it| &mut it.processes).for_each(add_owner);
        Ok(reading)
    }

    fn nvidia(&mut self, bus: &Bus) -> Result<Reading> {
        let Some(tool) = find_tool("nvidia-smi") else {
            if bus.has_nvidia_card() || self.nvidia_details.is_some() {
                return Err(Error::new(Code::NotFound, "it has an NVIDIA card, and `nvidia-smi` is not installed"));
            }
            return Ok(Reading::default());
        };
        let read = |text: &str| nvidia::read(File { path: "nvidia-smi", origin: "nvidia-smi", text });
        let xml = ask(&tool, &["-q", "-x"])?;
        let cards = read(&xml)?.gpus;
        // Slices that are destroyed and made again look the same in the XML, but may have new UUIDs.
        let has_slices = cards.iter().any(|card| card.slices.is_some());
        let details = match self.nvidia_details.take() {
            Some((known, details)) if known == cards && !has_slices => details,
            // An old driver does not know all of these queries, so a failure only leaves its details out.
            _ => NVIDIA_DETAILS.map(|arguments| ask(&tool, arguments).unwrap_or_default()).join("\n"),
        };
        let reading = read(&format!("{xml}\n{details}"));
        self.nvidia_details = Some((cards, details));
        reading
    }
}

fn amd(bus: &Bus) -> Result<Reading> {
    let Some(tool) = find_tool("rocm-smi") else { return Ok(bus.amd_cards()) };
    let text = ask(&tool, &ROCM_QUERY)? + &ask(&tool, &["--showpidgpus"]).unwrap_or_default();
    amd::read(File { path: "rocm-smi", origin: "rocm-smi", text: &text })
}

/// Fills in a process's login, and its program if the driver does not name that.
fn add_owner(process: &mut GpuProcess) {
    let folder = PathBuf::from(format!("/proc/{}", process.pid));
    let Ok(uid) = folder.metadata().map(|it| it.uid()) else { return };
    process.login = Some(login_name(uid));
    if process.program.is_none() {
        process.program = std::fs::read_to_string(folder.join("comm")).ok().map(|name| name.trim().to_owned());
    }
}
