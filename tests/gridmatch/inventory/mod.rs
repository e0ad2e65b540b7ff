//! Which machines and cards exist, when several sources describe them and when they change.

mod agent;
mod cards;
mod drains;
mod drivers;
mod guard;
mod mapped;
mod nodes;
mod observed;
mod upgrade;

pub use agent::install_driver;
use gridmatch::*;

use crate::fixture::*;
use crate::request;

pub fn uuid(serial: usize) -> String {
    format!("GPU-{serial:08x}-1111-2222-3333-444444444444")
}

/// One card as `nvidia-smi -q -x` lists it. `more` goes before the usual elements, and so overrides them.
pub fn nvidia_card(serial: usize, model: &str, more: &str) -> String {
    format!(
        "<gpu id='00000000:{serial:02X}:00.0'>{more}<product_name>NVIDIA {model}</product_name><uuid>{}</uuid>\
         <fb_memory_usage><total>24576 MiB</total><used>3 MiB</used></fb_memory_usage>\
         <utilization><gpu_util>0 %</gpu_util></utilization></gpu>\n",
        uuid(serial)
    )
}

pub fn nvidia_log(cards: &str) -> String {
    format!(
        "<?xml version=\"1.0\" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM \"nvsmi_device_v12.dtd\">\n<nvidia_smi_log>\n\
         <driver_version>550.54.15</driver_version><cuda_version>12.4</cuda_version>\n{cards}</nvidia_smi_log>\n"
    )
}

/// The output of `nvidia-smi -q -x` for cards that are given by a serial number and a model.
pub fn nvidia_xml(cards: &[(usize, &str)]) -> String {
    nvidia_log(&cards.iter().map(|(serial, model)| nvidia_card(*serial, model, "")).collect::<String>())
}

/// A node in slurm.conf.
pub fn scontrol(name: &str, gres: &str) -> String {
    let gres = if gres.is_empty() { String::new() } else { format!(" Gres={gres}") };
    format!("NodeName={name} CPUs=32 RealMemory=131072{gres}\n")
}

/// Imports a file of this name, at a site if one is given.
fn import_file(broker: &Broker, format: &str, name: &str, site: Option<&str>, text: &str) -> Loaded {
    let mut request = ImportRequest::new(format, [File::new(name, text)]);
    request.path = Some(name.to_owned());
    request.site = site.map(str::to_owned);
    broker.import(&request).unwrap_or_else(|error| panic!("{error}"))
}

fn sheet(broker: &Broker, text: &str) -> Loaded {
    import_file(broker, "csv", "lab.csv", None, text)
}

fn slurm(broker: &Broker, gres: &str) -> Loaded {
    import_file(broker, "slurm", "slurm.conf", None, &scontrol("n1", gres))
}

fn try_probe(broker: &Broker, node: &str, text: &str) -> Result<Loaded> {
    let mut request = ImportRequest::new("nvidia-smi", [File::new("gpus.xml", text)]);
    request.node = Some(node.to_owned());
    broker.import(&request)
}

fn probe(broker: &Broker, node: &str, cards: &[(usize, &str)]) -> Loaded {
    try_probe(broker, node, &nvidia_xml(cards)).unwrap()
}

/// Books two hours from ten o'clock, which has not come yet.
fn book(broker: &Broker, goal: &str) -> Result<String> {
    book_at(broker, goal, "10:00", "2h").map(|booking| booking.id)
}

/// What a booking holds, as in `lyon/n1 gpu0 gpu1`, with `!` before it if it is flagged.
fn held(broker: &Broker, id: &str) -> String {
    let booking = broker.booking(id).unwrap();
    let Allocation { node, site, gpus, .. } = &booking.allocations[0];
    let flag = if booking.problem.is_some() { "!" } else { "" };
    let site = site.as_ref().map(|site| format!("{site}/")).unwrap_or_default();
    format!("{flag}{site}{node} {}", gpus.join(" ")).trim_end().to_owned()
}

fn node_keys(broker: &Broker) -> Vec<String> {
    let key = |node: NodeStatus| node.site.map_or(node.name.clone(), |site| format!("{site}/{}", node.name));
    broker.nodes(request!()).unwrap().nodes.into_iter().map(key).collect()
}

fn disagreements(broker: &Broker) -> String {
    broker.status().unwrap().disagreements.iter().map(|it| format!("{}: {}\n", it.node, it.message)).collect()
}

/// The name and the state of each card of the first node.
fn card_states(broker: &Broker) -> Vec<String> {
    broker.nodes(request!()).unwrap().nodes[0].gpus.iter().map(|card| format!("{} {}", card.name, card.state)).collect()
}
