//! Reads what GPU drivers' own tools print. The agent and `import nvidia-smi` share these readers.

pub mod amd;
mod card;
pub mod nvidia;

pub use super::parts::bus_address;
pub use card::{CardUse, Gpu, GpuProcess, IDLE, Reading, add_gpus};

use super::{File, Format, GpuList, Inventory, Machine};
use crate::base::diagnostic::{Code, Error, Result};

pub const NVIDIA_SMI: Format =
    Format { name: "nvidia-smi", wants: |_| true, read: |files| inventory(files, nvidia::read) };
pub const ROCM_SMI: Format = Format { name: "rocm-smi", wants: |_| true, read: |files| inventory(files, amd::read) };

/// Makes an inventory of one machine. The output of these tools does not name the machine, so it has no name yet.
fn inventory(files: &[File<'_>], read: fn(File<'_>) -> Result<Reading>) -> Result<Inventory> {
    let [file] = files else {
        return Err(Error::new(Code::BadRequest, "a driver's report is one file, which describes one node"));
    };
    let Reading { gpus, warnings, .. } = read(*file)?;
    let mut machine = Machine { gpu_list: GpuList::Complete, ..Machine::default() };
    add_gpus(&mut machine.parts, &gpus);
    Ok(Inventory { machines: vec![machine], warnings, ..Inventory::default() })
}
