//! Reads the output of `scontrol show nodes`, which has one line or several for each node.

use std::sync::LazyLock;

use regex::Regex;

use super::record::{REMARKS, Record};
use super::{Node, list, present, truncation};
use crate::base::diagnostic::{Code, Result};
use crate::knowledge::import::File;

/// Matches a key. A value may hold spaces and `=`, so it runs up to the next key or to the end of its line.
static KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:^|\s)([A-Z][A-Za-z_]*)=").expect("a valid pattern"));

/// Matches what may follow the text of a reason: who gave it and when, or another key on the same line.
static AFTER_REASON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r" \[[^\[\]]*@[^\[\]]*\]| (?:Comment|Extra|InstanceId|ReservationName)=").expect("a valid pattern")
});

/// Whether `text` has a key that `scontrol` prints and slurm.conf never has.
pub fn is_listing(text: &str) -> bool {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.flat_map(fields).any(|(key, _)| ["CPUTot", "CPUAlloc", "CPUEfctv", "CfgTRES", "Arch"].contains(&key))
}

pub fn read(file: File<'_>) -> Result<Vec<Node>> {
    let mut records: Vec<Record<'_>> = Vec::new();
    for (key, value) in file.text.lines().flat_map(fields) {
        match records.last_mut() {
            _ if key == "NodeName" => records.push(Record { fields: vec![(key, value)] }),
            Some(record) => record.fields.push((key, value)),
            None if ["State", "CfgTRES", "CurrentWatts"].contains(&key) => {
                return Err(file.error(Code::Syntax, "the listing starts in the middle of a node", key));
            }
            None => {}
        }
    }
    truncation::check_listing(file, &records)?;
    records.iter().map(|record| node(file, record)).collect()
}

/// Splits a line into its keys and their values.
fn fields(line: &str) -> Vec<(&str, &str)> {
    let keys: Vec<_> = KEY.captures_iter(line).filter_map(|found| found.get(1)).collect();
    let mut fields = Vec::new();
    for (at, key) in keys.iter().enumerate() {
        let is_remark = REMARKS.contains(&key.as_str());
        let next = keys.get(at + 1).filter(|_| !is_remark);
        let value = &line[key.end() + 1..next.map_or(line.len(), |next| next.start())];
        fields.push((key.as_str(), value.trim()));
        if is_remark {
            break;
        }
    }
    fields
}

fn node(file: File<'_>, record: &Record<'_>) -> Result<Node> {
    let value = |key: &str| record.get(key).and_then(present);
    let text = |key: &str| value(key).map(str::to_owned);
    let number = |key: &str| {
        value(key)
            .map(|it| it.parse().map_err(|_| file.error(Code::BadValue, format!("{key} is not a number"), it)))
            .transpose()
    };
    Ok(Node {
        name: text("NodeName").ok_or_else(|| file.error(Code::BadValue, "a node has no name", record.name()))?,
        cluster: None,
        architecture: text("Arch"),
        system: text("OS"),
        version: text("Version"),
        cpus: number("CPUTot")?,
        effective_cpus: number("CPUEfctv")?,
        reserved_cores: number("CoreSpecCount")?,
        reserved_cpus: text("CPUSpecList"),
        // The count is followed by the cores' numbers in brackets.
        cores_kept_per_gpu: value("RestrictedCoresPerGPU").and_then(|it| it.split('(').next()?.parse().ok()),
        tres: text("CfgTRES"),
        allocated_cpus: number("CPUAlloc")?,
        sockets: number("Sockets")?,
        cores_per_socket: number("CoresPerSocket")?,
        threads_per_core: number("ThreadsPerCore")?,
        memory: number("RealMemory")?,
        reserved_memory: number("MemSpecLimit")?,
        allocated_memory: number("AllocMem")?,
        disk: number("TmpDisk")?,
        load: number("CPULoad")?,
        gres: text("Gres"),
        drained_gres: text("GresDrain"),
        features: list(value("AvailableFeatures").or(value("Features"))),
        partitions: list(value("Partitions")),
        states: list(value("State")),
        reason: value("Reason").and_then(|reason| AFTER_REASON.split(reason).next()).map(str::to_owned),
        unread: Vec::new(),
    })
}
