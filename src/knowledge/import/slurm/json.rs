//! Reads the node lists of slurmrestd and `scontrol --json`, from v0.0.37 of Slurm's API on.

use serde_json::Value;

use super::{Node, list, present};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::File;

/// Slurm's `NO_VAL`, which marks a number as unset. Slurm's `INFINITE` is the next integer, so no number from this one
/// up is a real value.
const NO_VALUE: f64 = 4_294_967_294.0;

/// Whether `text` starts as JSON does. A pasted shell prompt, such as `[me@login ~]$`, also starts with a bracket.
pub fn is_json(text: &str) -> bool {
    let text = text.trim_start();
    let after_bracket = text.strip_prefix('[');
    text.starts_with('{') || after_bracket.is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
}

pub fn read(file: File<'_>) -> Result<Vec<Node>> {
    let document: Value = file.json()?;
    if let Some(failure) = document["errors"].as_array().and_then(|errors| errors.first()) {
        let message = format!("{}: Slurm reported an error, so nodes may be missing: {failure}", file.path);
        return Err(Error::new(Code::BadValue, message));
    }
    let Some(nodes) = document["nodes"].as_array().or(document.as_array()) else {
        let error = Error::new(Code::BadValue, format!("{}: there is no list of `nodes` in it", file.path));
        return Err(error
            .with_help("use `scontrol show nodes --json`; newer versions of `sinfo --json` describe groups of nodes"));
    };
    let unnamed = |at: usize| Error::new(Code::BadValue, format!("{}: node {} has no name", file.path, at + 1));
    nodes.iter().enumerate().map(|(at, fields)| node(fields).ok_or_else(|| unnamed(at))).collect()
}

/// Reads one node. Returns `None` if it has no name.
fn node(fields: &Value) -> Option<Node> {
    let text = |key: &str| fields[key].as_str().and_then(present).map(str::to_owned);
    // Later versions of Slurm's API wrap some numbers as `{set, infinite, number}`, and write lists as arrays instead
    // of text.
    let number = |key: &str| {
        let value = &fields[key];
        let number =
            value.as_f64().or(value["number"].as_f64().filter(|_| value["set"] != false && value["infinite"] != true));
        number.filter(|number| (0.0..NO_VALUE).contains(number))
    };
    let texts = |key: &str| match &fields[key] {
        Value::Array(items) => items.iter().flat_map(|item| list(item.as_str())).collect(),
        other => list(other.as_str()),
    };
    let amounts_in_quotes = ["cpus", "real_memory", "specialized_memory"].into_iter().filter(|key| text(key).is_some());
    Some(Node {
        name: text("name")?,
        cluster: text("cluster_name"),
        architecture: text("architecture"),
        system: text("operating_system"),
        version: text("version").or(text("slurmd_version")),
        cpus: number("cpus"),
        effective_cpus: number("effective_cpus"),
        reserved_cores: number("specialized_cores"),
        reserved_cpus: text("specialized_cpus"),
        cores_kept_per_gpu: number("res_cores_per_gpu"),
        tres: text("tres"),
        allocated_cpus: number("alloc_cpus"),
        sockets: number("sockets"),
        cores_per_socket: number("cores"),
        threads_per_core: number("threads"),
        memory: number("real_memory"),
        reserved_memory: number("specialized_memory"),
        allocated_memory: number("alloc_memory"),
        disk: number("temporary_disk"),
        load: number("cpu_load").map(|hundredths| hundredths / 100.0),
        gres: text("gres"),
        drained_gres: text("gres_drained"),
        features: texts("features"),
        partitions: texts("partitions"),
        states: [texts("state"), texts("state_flags")].concat(),
        reason: text("reason"),
        unread: amounts_in_quotes.map(|key| format!("{key}: {}", fields[key])).collect(),
    })
}
