//! Reads the accelerators of GLUE 2.1. An accelerator environment describes the devices of one kind that each instance of
//! an execution environment has.

use super::{Document, Environment};
use crate::knowledge::import::{GpuList, Machine, Part, Properties, parts};

/// Makes a machine that has only the accelerators of `environment`. Whatever is not understood is added to `messages`.
pub fn machine(document: &Document, environment: &Environment, messages: &mut Vec<String>) -> Machine {
    let mut machine = Machine::default();
    let mut doubts = Vec::new();
    for accelerator in &document.accelerators {
        let is_placed = document.environments.iter().any(|other| are_associated(accelerator, other));
        if are_associated(accelerator, environment) || (!is_placed && document.environments.len() == 1) {
            match devices(accelerator) {
                Some(devices) => machine.parts.extend(devices),
                None => doubts.push(match accelerator.text("Type") {
                    Some(kind) => format!("an AcceleratorEnvironment of the type `{kind}` is not understood"),
                    None => "an AcceleratorEnvironment has no `Type`".to_owned(),
                }),
            }
        } else if !is_placed {
            doubts.push("an AcceleratorEnvironment names no ExecutionEnvironment".to_owned());
        }
    }
    if document.accelerators.is_empty() && document.has_accelerator_totals {
        doubts.push("accelerators are counted only for the whole service".to_owned());
    }
    if machine.parts.is_empty() && doubts.is_empty() {
        let mentions = environment.fields.iter().filter(|(key, value)| {
            let is_about_accelerators = key.contains("Accelerator") || parts::mentions_accelerator(key);
            (is_about_accelerators && value != "0") || (key == "OtherInfo" && parts::mentions_accelerator(value))
        });
        doubts.extend(mentions.map(|(key, value)| format!("`{key}: {value}` is not read as hardware")));
    }
    if !doubts.is_empty() {
        machine.gpu_list = GpuList::Incomplete;
    }
    messages.extend(doubts.into_iter().map(|doubt| format!("{doubt}, so its accelerators are not all known")));
    machine
}

/// Whether either environment refers to the other. Some publishers give them the same name instead.
fn are_associated(accelerator: &Environment, environment: &Environment) -> bool {
    let refers = |from: &Environment, key: &str, to: &Environment| {
        let mut references = from.associations.iter().map(String::as_str).chain(from.all(key));
        to.text("ID").is_some_and(|id| references.any(|reference| reference == id))
    };
    refers(accelerator, "ExecutionEnvironmentID", environment)
        || refers(environment, "AcceleratorEnvironmentID", accelerator)
        || accelerator.text("Name").is_some_and(|name| environment.text("Name") == Some(name))
}

/// Makes the devices of one instance. Returns `None` if their type or their number is not understood.
fn devices(accelerator: &Environment) -> Option<Vec<Part>> {
    // `LogicalAccelerators` counts shares of the devices, and so is not used.
    let count = accelerator.number("PhysicalAccelerators").ok()??;
    let memory = accelerator.number("Memory").ok()?.filter(|size| *size > 0.0).map(|megabytes| megabytes * 1e6);
    let vendor = accelerator.text("Vendor");
    let model = accelerator.text("Model");
    let properties = Properties::default().text("vendor", vendor);
    match accelerator.text("Type")?.to_lowercase().as_str() {
        "gpu" => {
            let properties = properties.text("computeCapability", accelerator.text("ComputeCapability"));
            parts::gpus(count, model, memory, properties, vendor.as_slice()).ok()
        }
        "fpga" => parts::fpgas(count, properties.text("model", model).number("memory", memory)).ok(),
        _ => None,
    }
}
