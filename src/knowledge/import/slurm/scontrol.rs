//! Reads the output of `scontrol show nodes`, which has one line or several for each node.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{Node, list, present};
use crate::base::diagnostic::{Code, Result};
use crate::knowledge::import::File;

/// Matches a key. A value may hold spaces and `=`, so it runs up to the next key or to the end of its line.
static KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:^|\s)([A-Z][A-Za-z_]*)=").expect("a valid pattern"));

/// The keys whose values are free text. That text may look like further keys, so the rest of the line is skipped.
const REMARKS: [&str; 3] = ["Reason", "Comment", "Extra"];

pub fn read(file: File<'_>) -> Result<Vec<Node>> {
    let mut records: Vec<HashMap<&str, &str>> = Vec::new();
    for line in file.text.lines() {
        let keys: Vec<_> = KEY.captures_iter(line).filter_map(|found| found.get(1)).collect();
        for (at, key) in keys.iter().enumerate().take_while(|(_, key)| !REMARKS.contains(&key.as_str())) {
            if key.as_str() == "NodeName" {
                records.push(HashMap::new());
            }
            let value = &line[key.end() + 1..keys.get(at + 1).map_or(line.len(), |next| next.start())];
            if let Some(record) = records.last_mut() {
                record.entry(key.as_str()).or_insert(value);
            }
        }
    }
    records.iter().map(|record| node(file, record)).collect()
}

fn node(file: File<'_>, record: &HashMap<&str, &str>) -> Result<Node> {
    let value = |key: &str| record.get(key).and_then(|value| present(value));
    let text = |key: &str| value(key).map(str::to_owned);
    let number = |key: &str| {
        value(key)
            .map(|it| it.parse().map_err(|_| file.error(Code::BadValue, format!("{key} is not a number"), it)))
            .transpose()
    };
    Ok(Node {
        name: text("NodeName").ok_or_else(|| file.error(Code::BadValue, "a node has no name", record["NodeName"]))?,
        cluster: None,
        architecture: text("Arch"),
        system: text("OS"),
        version: text("Version"),
        cpus: number("CPUTot")?,
        effective_cpus: number("CPUEfctv")?,
        tres: text("CfgTRES"),
        allocated_cpus: number("CPUAlloc")?,
        sockets: number("Sockets")?,
        cores_per_socket: number("CoresPerSocket")?,
        threads_per_core: number("ThreadsPerCore")?,
        memory: number("RealMemory")?,
        allocated_memory: number("AllocMem")?,
        disk: number("TmpDisk")?,
        load: number("CPULoad")?,
        gres: text("Gres"),
        features: list(value("AvailableFeatures").or(value("Features"))),
        partitions: list(value("Partitions")),
        states: list(value("State")),
    })
}
