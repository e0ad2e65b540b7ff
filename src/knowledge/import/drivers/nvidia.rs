//! Reads `nvidia-smi -q -x`. The XML lacks slices' UUIDs, links and compute capabilities, so the output of
//! `nvidia-smi -L`, `nvidia-smi topo -m` and a query for `uuid,compute_cap` may follow it.

use std::sync::LazyLock;

use regex::Regex;
use roxmltree::Node;

use super::card::{CardUse, Gpu, GpuProcess, Reading, Slice};
use crate::base::diagnostic::{Code, Error, Result, counted};
use crate::knowledge::import::{File, parts, xml};

const END: &str = "</nvidia_smi_log>";

/// Matches what `nvidia-smi` prints in place of a value when the card does not answer.
static FAILURE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)unknown error|gpu is lost|requires reset|^ERR!").expect("a valid pattern"));
/// Matches a slice's line of `nvidia-smi -L`, and captures its profile, its index and its UUID.
static SLICE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*MIG (\S+)\s+Device\s+([0-9]+): \(UUID: ([^)]+)\)").expect("a valid pattern"));
/// Matches a card's row of `nvidia-smi topo -m`, and captures its index and its cells.
static TOPOLOGY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^GPU([0-9]+)\s+(.*)").expect("a valid pattern"));

pub fn read(file: File<'_>) -> Result<Reading> {
    // Warnings may come before the XML.
    let start = file.text.find("<?xml").or(file.text.find("<nvidia_smi_log")).ok_or_else(|| not_the_xml(file))?;
    let end = file.text[start..].find(END).map_or(file.text.len(), |at| start + at + END.len());
    let xml_file = File { text: &file.text[start..end], ..file };
    let document = xml::parse(xml_file)?;
    let log = document.root_element();
    if xml::name(log) != "nvidia_smi_log" {
        return Err(not_the_xml(file));
    }
    let appendix = &file.text[end..];
    let mut reading = Reading::default();
    for (index, element) in children(log, "gpu").enumerate() {
        let mut gpu = card(element, index, appendix);
        gpu.driver = value(log, &["driver_version"]).or(value(log, &["kmd_version"])).map(str::to_owned);
        gpu.cuda = value(log, &["cuda_version"]).or(value(log, &["cuda_umd_version"])).map(str::to_owned);
        reading.uses.extend(uses(element, &gpu));
        reading.gpus.push(gpu);
    }
    let attached = value(log, &["attached_gpus"]).and_then(|count| count.parse::<usize>().ok());
    if let Some(attached) = attached.filter(|attached| *attached > reading.gpus.len()) {
        let message =
            format!("{} are attached, and it describes only {}", counted(attached, "GPU"), reading.gpus.len());
        reading.warnings.push(Error::new(Code::Conflict, message).about(file.path));
    }
    Ok(reading)
}

fn not_the_xml(file: File<'_>) -> Error {
    let first_line = file.text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let start: String = first_line.trim().chars().take(120).collect();
    Error::new(Code::Syntax, format!("this is not the output of `nvidia-smi -q -x`; it starts with `{start}`"))
        .about(file.path)
}

fn children<'a, 'i>(parent: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    xml::elements(parent).filter(move |child| xml::name(*child) == name)
}

/// Returns the text at a path below `element`, whatever it says.
fn printed<'a>(element: Node<'a, '_>, path: &[&'static str]) -> Option<&'a str> {
    path.iter().try_fold(element, |parent, name| children(parent, name).next()).map(xml::text)
}

/// Returns the text at a path below `element`, unless it says that there is no value.
fn value<'a>(element: Node<'a, '_>, path: &[&'static str]) -> Option<&'a str> {
    let is_absent = |text: &str| ["", "N/A", "Not Found", "Not Supported", "Insufficient Permissions"].contains(&text);
    let text = printed(element, path)?;
    let is_value =
        !is_absent(text.trim_matches(['[', ']'])) && !FAILURE.is_match(text) && !text.starts_with("Deprecated");
    is_value.then_some(text)
}

/// Reads an amount such as `81559 MiB`, in bytes.
fn size(element: Node<'_, '_>, path: &[&'static str]) -> Option<u64> {
    let mebibytes = value(element, path)?.trim_end_matches(['M', 'i', 'B', ' ']);
    mebibytes.parse::<u64>().ok()?.checked_mul(1 << 20)
}

fn slice_elements<'a, 'i>(card: Node<'a, 'i>) -> impl Iterator<Item = Node<'a, 'i>> {
    children(card, "mig_devices").flat_map(|all| children(all, "mig_device"))
}

fn card(element: Node<'_, '_>, index: usize, appendix: &str) -> Gpu {
    let text = |path: &[&'static str]| value(element, path).map(str::to_owned);
    let uuid = text(&["uuid"]);
    let is_sliced =
        value(element, &["mig_mode", "current_mig"]) == Some("Enabled") || slice_elements(element).next().is_some();
    let slices = slice_elements(element).map(|it| slice(it, uuid.as_deref(), appendix));
    let capability = |uuid: &String| appendix.lines().find_map(|line| line.strip_prefix(&**uuid)?.strip_prefix(", "));
    let capability = uuid.as_ref().and_then(capability).map(str::trim).filter(|it| it.parse::<f64>().is_ok());
    Gpu {
        vendor: "NVIDIA".to_owned(),
        model: text(&["product_name"]),
        family: text(&["product_architecture"]),
        memory: size(element, &["fb_memory_usage", "total"]).or(size(element, &["memory_usage", "total"])),
        compute_capability: capability.map(str::to_owned),
        bus_address: value(element, &["pci", "pci_bus_id"]).or(element.attribute("id")).and_then(parts::bus_address),
        index,
        minor_number: value(element, &["minor_number"]).and_then(|number| number.parse().ok()),
        fault: fault(element),
        slices: is_sliced.then(|| slices.collect()),
        links: links(index, appendix),
        uuid,
        ..Gpu::default()
    }
}

/// Says what is wrong with a card that cannot be used.
fn fault(card: Node<'_, '_>) -> Option<String> {
    let vital: [&[&str]; 5] = [
        &["product_name"],
        &["performance_state"],
        &["fb_memory_usage", "total"],
        &["utilization", "gpu_util"],
        &["temperature", "gpu_temp"],
    ];
    if let Some(answer) = vital.into_iter().filter_map(|path| printed(card, path)).find(|it| FAILURE.is_match(it)) {
        return Some(format!("its driver answers `{answer}`"));
    }
    let action = value(card, &["gpu_recovery_action"]);
    if let Some(action) = action.filter(|it| ["Reset", "Reboot", "Drain"].iter().any(|word| it.contains(word))) {
        return Some(format!("its driver asks for the recovery action `{action}`"));
    }
    let signs: [(&[&str], &str, &str); 3] = [
        (&["gpu_reset_status", "reset_required"], "Yes", "it needs a reset"),
        (&["remapped_rows", "remapped_row_failure"], "Yes", "a faulty row of its memory could not be remapped"),
        (&["compute_mode"], "Prohibited", "its compute mode is Prohibited"),
    ];
    signs.into_iter().find(|(path, sign, _)| value(card, path) == Some(sign)).map(|(.., fault)| fault.to_owned())
}

/// Reads a slice. Its profile and its UUID are in the lines that follow its card's in the output of `-L`.
fn slice(element: Node<'_, '_>, card_uuid: Option<&str>, appendix: &str) -> Slice {
    let is_cards_line = |line: &&str| card_uuid.is_some_and(|uuid| line.starts_with("GPU ") && line.contains(uuid));
    let lines = appendix.lines().skip_while(|line| !is_cards_line(line)).skip(1);
    let listed = lines.map_while(|line| SLICE.captures(line)).find(|it| value(element, &["index"]) == Some(&it[2]));
    Slice {
        profile: listed.as_ref().map(|it| it[1].to_owned()),
        memory: size(element, &["fb_memory_usage", "total"]),
        uuid: listed.map(|it| it[3].to_owned()),
    }
}

/// Returns the cards that the matrix of `topo -m` joins to this one. A cell such as `NV12` counts the links.
fn links(index: usize, appendix: &str) -> Vec<usize> {
    let mut rows = appendix.lines().filter_map(|line| TOPOLOGY.captures(line));
    let Some(row) = rows.find(|row| row[1].parse() == Ok(index) && !row[2].starts_with(['G', 'C'])) else {
        return Vec::new();
    };
    let is_link = |cell: &str| cell.strip_prefix("NV").is_some_and(|count| count.parse::<u32>().is_ok());
    row[2].split_whitespace().enumerate().filter(|(_, cell)| is_link(cell)).map(|(other, _)| other).collect()
}

/// Reads what a card and each of its slices is doing.
fn uses(card: Node<'_, '_>, gpu: &Gpu) -> Vec<CardUse> {
    let processes = || children(card, "processes").flat_map(|all| children(all, "process_info"));
    let instance = |element| ["gpu_instance_id", "compute_instance_id"].map(|name| value(element, &[name]));
    let whole = gpu.address().map(|address| CardUse {
        card: address.clone(),
        utilization: value(card, &["utilization", "gpu_util"])
            .and_then(|it| it.trim_end_matches([' ', '%']).parse().ok()),
        used_memory: size(card, &["fb_memory_usage", "used"]),
        processes: processes().filter_map(process).collect(),
    });
    let slices = slice_elements(card).zip(gpu.slices.iter().flatten()).filter_map(|(element, slice)| {
        Some(CardUse {
            card: slice.uuid.clone()?,
            utilization: None,
            used_memory: size(element, &["fb_memory_usage", "used"]),
            processes: processes().filter(|it| instance(*it) == instance(element)).filter_map(process).collect(),
        })
    });
    whole.into_iter().chain(slices).collect()
}

fn process(element: Node<'_, '_>) -> Option<GpuProcess> {
    // The name is the whole command line of a process that has changed its title, and that may hold secrets.
    let command = value(element, &["process_name"]).and_then(|name| name.split_whitespace().next());
    Some(GpuProcess {
        pid: value(element, &["pid"])?.parse().ok()?,
        program: command.and_then(|path| path.rsplit('/').next()).map(str::to_owned),
        login: None,
        memory: size(element, &["used_memory"]),
        is_graphics: value(element, &["type"]) == Some("G"),
    })
}
