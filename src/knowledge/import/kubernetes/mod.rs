//! Imports Kubernetes Nodes and ResourceSlices, as `kubectl get nodes,resourceslices` writes them in JSON or YAML.
//!
//! A node's accelerators are described in up to three places. Its extended resources, such as `nvidia.com/gpu`, say how
//! many units can be handed out, but a unit may be a card, a partition or a share. Its labels say what the units are.
//! Under dynamic resource allocation (DRA), ResourceSlices list the devices one by one.

mod accelerators;
mod amd;
mod devices;
mod dra;
mod intel;
mod machine;
mod node;
mod nvidia;
mod objects;
mod pools;
mod providers;
mod resources;
mod sharing;
mod truncation;
mod values;

use serde_json::json;

use self::node::Node;
use self::objects::Objects;
use super::notices::Notices;
use super::{File, Format, Inventory};
use crate::base::diagnostic::{Code, Error, Result};

pub const FORMAT: Format =
    Format { name: "kubernetes", wants: |path| [".json", ".yaml", ".yml"].iter().any(|it| path.ends_with(it)), read };

fn read(files: &[File<'_>]) -> Result<Inventory> {
    let mut objects = Objects::read(files)?;
    let mut general_warnings = std::mem::take(&mut objects.warnings);
    let mut published = pools::devices_by_node(&objects.slices, &objects.taint_rules, &mut general_warnings)?;
    if objects.nodes.is_empty() {
        // ResourceSlices that are imported alone still say which nodes exist.
        let bare_node = |name: &String| ("ResourceSlices", json!({ "metadata": { "name": name } }));
        objects.nodes = published.keys().map(bare_node).collect();
    }

    let mut inventory = Inventory::default();
    let mut notices = Notices::default();
    for (path, object) in &objects.nodes {
        let node = Node(object);
        let name = node.name();
        let about_node = |error: Error| error.about(format!("{path}, node {name}"));
        let mut machine = machine::describe(node).map_err(about_node)?;
        let found = accelerators::find(node, &published.remove(&name).unwrap_or_default()).map_err(about_node)?;
        machine.gpu_list = found.gpu_list();
        for device in &found.devices {
            machine.parts.extend(device.to_parts()?);
        }
        notices.add(&name, Vec::from_iter(found.warnings));
        inventory.machines.push(machine);
    }
    for name in published.keys() {
        notices.add(name, vec!["ResourceSlices were left out, because the input has no Node for them"]);
    }
    let general_warnings = general_warnings.into_iter().map(|message| Error::new(Code::Unsupported, message));
    inventory.warnings = general_warnings.chain(notices.into_warnings()).collect();
    Ok(inventory)
}
