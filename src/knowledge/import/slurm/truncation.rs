//! Refuses Slurm's text formats where they were cut short.
//!
//! Neither format marks its end, and people also write short files by hand, often with no final newline. So each check
//! looks for something that a whole file would not have. A cut that falls exactly between two nodes cannot be told.

use super::record::{REMARKS, Record};
use super::{list, state};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::import::File;

/// Keys that `scontrol` prints and that people seldom type. A record with four of them is taken as printed.
const PRINTED_KEYS: [&str; 9] =
    ["ActiveFeatures", "NodeAddr", "NodeHostName", "FreeMem", "Boards", "TmpDisk", "Weight", "Owner", "BootTime"];
/// Keys from the end of a record that a version of `scontrol` prints either for every node or for none.
const LATE_KEYS: [&str; 9] = [
    "ThreadsPerCore",
    "Weight",
    "BootTime",
    "SlurmdStartTime",
    "CfgTRES",
    "AllocTRES",
    "CurrentWatts",
    "AveWatts",
    "ExtSensorsTemp",
];
/// The keys with which a printed record can end, apart from remarks.
const FINAL_KEYS: [&str; 9] = [
    "AveWatts",
    "ConsumedJoules",
    "ExtSensorsTemp",
    "InstanceId",
    "InstanceType",
    "ReservationName",
    "TLSCertLastRenewal",
    "Topology",
    "Parameters",
];

fn cut_short(file: File<'_>, sign: &str, culprit: &str) -> Error {
    let error = file.error(Code::Syntax, format!("the input was cut short: {sign}"), culprit);
    error.with_help("save it again in full; nothing was changed")
}

/// What follows the last newline. It is empty if the text ends in one.
fn unfinished_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or(text)
}

fn has_open_bracket(text: &str) -> bool {
    text.matches(['[', '(', '{']).count() > text.matches([']', ')', '}']).count()
}

/// Whether a value stops where more must follow.
fn is_unfinished(key: &str, value: &str) -> bool {
    let is_strange_state = key.eq_ignore_ascii_case("State") && !list(Some(value)).iter().all(|it| state::is_known(it));
    value.is_empty() || value.ends_with([',', ':', '=', '+', '/']) || has_open_bracket(value) || is_strange_state
}

fn is_printed(record: &Record<'_>) -> bool {
    PRINTED_KEYS.iter().filter(|key| record.has(key)).count() >= 4
}

/// Checks the output of `scontrol show nodes`.
pub fn check_listing(file: File<'_>, records: &[Record<'_>]) -> Result<()> {
    let Some((last, earlier)) = records.split_last() else { return Ok(()) };
    let line = unfinished_line(file.text);
    // `scontrol` prints a state for every node, after its hardware.
    let starts_as_printed = last.has("Arch") || (last.has("CoresPerSocket") && last.has("CPUAlloc"));
    if (starts_as_printed || records.iter().any(|record| record.has("State")))
        && let Some(record) = records.iter().find(|record| !record.has("State"))
    {
        return Err(cut_short(file, "this node has no `State`", record.name()));
    }
    if !line.is_empty() && ends_in_mid_line(line, last) {
        return Err(cut_short(file, "its last line is unfinished", line));
    }
    let ends_in_blank_line = file.text.ends_with("\n\n") || file.text.ends_with("\n\r\n");
    match missing_key(last, earlier).filter(|_| !ends_in_blank_line) {
        Some(key) => Err(cut_short(file, &format!("this node has no `{key}`"), last.name())),
        None => Ok(()),
    }
}

/// Whether `line`, which is the last and has no newline, stops in the middle of a key or a value.
fn ends_in_mid_line(line: &str, record: &Record<'_>) -> bool {
    let Some(&(key, value)) = record.fields.last() else { return false };
    if !line.contains('=') {
        let is_indented = line.starts_with(' ');
        let is_blank = line.trim().is_empty();
        let starts_a_field = if is_blank { is_printed(record) } else { is_indented && !REMARKS.contains(&key) };
        return starts_a_field || "NodeName".starts_with(line);
    }
    match key {
        // A printed reason ends with who gave it and when, in brackets.
        "Reason" => is_printed(record) && (has_open_bracket(value) || !value.contains(']')),
        "Comment" | "Extra" => value.is_empty() || value.starts_with('(') && has_open_bracket(value),
        _ if is_printed(record) && !FINAL_KEYS.contains(&key) => true,
        "OS" | "AllocTRES" => false,
        // A space in the value means that the start of another key follows it, and `n` is the start of `n/a`.
        _ => is_unfinished(key, value) || value.contains(' ') || value == "n",
    }
}

/// Finds a key that the last record would have if it were whole.
fn missing_key(last: &Record<'_>, earlier: &[Record<'_>]) -> Option<&'static str> {
    let is_usual = |key: &str| !earlier.is_empty() && earlier.iter().all(|record| record.has(key));
    // A listing from which someone took the dull keys is held to its own pattern, unless its records are very short.
    let follows_a_pattern = is_printed(last) || last.fields.len() >= 8;
    let later_keys = |record: &Record<'_>| {
        let (last_key, _) = last.fields.last()?;
        let at = record.fields.iter().position(|(key, _)| key == last_key)?;
        let later = &record.fields[at + 1..];
        LATE_KEYS.into_iter().find(|key| is_usual(key) && !last.has(key) && later.iter().any(|(own, _)| own == key))
    };
    if let Some(key) = earlier.iter().filter(|_| follows_a_pattern).find_map(later_keys) {
        return Some(key);
    }
    if !is_printed(last) || !last.has("Owner") || last.has("Reason") {
        return None;
    }
    if !last.has("AllocTRES") && !last.has("CurrentWatts") {
        return Some("CurrentWatts");
    }
    // Slurm takes no node out of service without a reason.
    let is_out_of_service = list(last.get("State")).iter().any(|it| it.starts_with("DOWN") || it.starts_with("DRAIN"));
    is_out_of_service.then_some("Reason")
}

/// Checks a slurm.conf, whose `lines` are given without their comments.
pub fn check_conf<'a>(file: File<'a>, lines: impl DoubleEndedIterator<Item = &'a str>) -> Result<()> {
    let mut backwards = lines.rev().enumerate().filter(|(_, line)| !line.is_empty());
    let Some((lines_after, line)) = backwards.next() else { return Ok(()) };
    if line.ends_with('\\') {
        return Err(cut_short(file, "its last line is to be continued", line));
    }
    let outside_quotes: String = line.split('"').step_by(2).collect();
    if has_open_bracket(&outside_quotes) || line.matches('"').count() % 2 == 1 {
        return Err(cut_short(file, "a bracket or a quote is not closed", line));
    }
    let ending = unfinished_line(file.text);
    if lines_after > 0 || ending.trim().is_empty() || ending.contains('#') || line.ends_with('"') {
        return Ok(());
    }
    let words: Vec<_> = line.split_whitespace().collect();
    let is_cut = match words[..] {
        [first, _] if first.eq_ignore_ascii_case("include") => false,
        [.., "=", _] => false,
        [only] if only.to_lowercase().starts_with("nodename=") && backwards.next().is_none() => true,
        // A partition's states are not those of a node.
        [.., last] if ["state=up", "state=inactive"].contains(&&*last.to_lowercase()) => false,
        [.., last] => last.split_once('=').is_none_or(|(key, value)| is_unfinished(key, value.trim_end_matches('/'))),
        [] => false,
    };
    if is_cut { Err(cut_short(file, "its last line is unfinished", line)) } else { Ok(()) }
}
