//! Refuses `condor_status -long` output that was cut short. The other forms do not parse when they are cut.
//!
//! HTCondor writes a blank line after every ad. Files that people write or edit often lack the last one, so such a file
//! is refused only if its last ad also shows a sign of the cut.

use crate::base::diagnostic::{Code, Result};
use crate::knowledge::import::File;

/// The lines of one ad, each as an attribute's name and the text of its value.
pub type Lines<'a> = Vec<(&'a str, &'a str)>;

/// The attributes that HTCondor puts in every slot's ad.
const ALWAYS: &[&str] = &["MyType", "Name", "Machine", "State", "Cpus", "Memory", "TotalCpus", "TotalMemory"];
/// Bookkeeping that a daemon writes and a person would not.
const BOOKKEEPING: &[&str] =
    &["AddressV1", "AuthenticatedIdentity", "ClockMin", "DaemonStartTime", "EnteredCurrentActivity", "MyCurrentTime"];

/// Checks the last of the file's `ads`, none of which is empty. `is_closed` tells whether a blank line follows it.
pub fn check(file: File<'_>, ads: &[Lines<'_>], is_closed: bool) -> Result<()> {
    let Some((last, earlier)) = ads.split_last() else { return Ok(()) };
    let Some(&(name, value)) = last.last() else { return Ok(()) };
    let is_line_ended = file.text.ends_with('\n');
    let sign = if is_unfinished(value) || (!is_line_ended && is_shortened(last, earlier, name, value)) {
        format!("it stops in the value of `{name}`")
    } else if let Some(missing) = missing_attribute(last, earlier).filter(|_| !is_closed) {
        format!("the last ad stops before `{missing}`")
    } else {
        return Ok(());
    };
    Err(file
        .error(Code::Syntax, format!("the input was cut short: {sign}"), name)
        .with_help("import all that `condor_status -long` writes, including the blank line after the last ad"))
}

fn value_of<'a>(ad: &Lines<'a>, wanted: &str) -> Option<&'a str> {
    ad.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| *value)
}

/// Whether a value is empty, or leaves a string or a bracket open.
fn is_unfinished(value: &str) -> bool {
    let unescaped = value.replace("\\\\", "").replace("\\\"", "");
    // In this form a string may end with a backslash, as a Windows path does.
    let is_string_open = unescaped.matches('"').count() % 2 == 1 && !value.ends_with("\\\"");
    let outside_strings: String = unescaped.split('"').step_by(2).collect();
    let is_bracket_open =
        outside_strings.matches(['(', '[', '{']).count() > outside_strings.matches([')', ']', '}']).count();
    value.is_empty() || is_string_open || is_bracket_open
}

/// Whether a value is the mere start of a boolean, or of the total that another slot of the same machine gives.
fn is_shortened(last: &Lines<'_>, earlier: &[Lines<'_>], name: &str, value: &str) -> bool {
    let is_total = name.starts_with("Detected") || (name.starts_with("Total") && !name.starts_with("TotalSlot"));
    let siblings = earlier.iter().filter(|ad| is_total && value_of(ad, "Machine") == value_of(last, "Machine"));
    let mut whole_values = siblings.filter_map(|ad| value_of(ad, name)).chain(["true", "false"]);
    whole_values.any(|whole| whole.strip_prefix(value).is_some_and(|rest| !rest.is_empty() && !rest.starts_with('.')))
}

/// Names an attribute that the last ad would have if it were whole.
fn missing_attribute<'a>(last: &Lines<'_>, earlier: &[Lines<'a>]) -> Option<&'a str> {
    let lacks = |name: &str| value_of(last, name).is_none();
    let is_usual = |name: &str| !earlier.is_empty() && earlier.iter().all(|ad| value_of(ad, name).is_some());
    let is_slot = |kind: &str| ["\"machine\"", "\"slot\""].contains(&kind.to_lowercase().as_str());
    if !value_of(last, "MyType").is_none_or(is_slot) {
        return None;
    }
    if lacks("Machine") && lacks("Name") {
        return Some("Machine");
    }
    if BOOKKEEPING.iter().filter(|name| !lacks(name)).count() >= 2 {
        // A daemon wrote the ad. Sorted output has `VirtualMemory` after all that is imported, and ends each ad alike.
        let usual_end = earlier.last().and_then(|ad| ad.last()).map(|(name, _)| *name).filter(|name| is_usual(name));
        return ALWAYS.iter().copied().chain(["VirtualMemory"]).chain(usual_end).find(|name| lacks(name));
    }
    // A shorter ad is suspect if it repeats the start of the one before it, or lacks an amount that all others have.
    let is_start_of =
        |ad: &Lines<'_>| ad.len() > last.len() && ad.iter().zip(last).all(|(one, other)| one.0 == other.0);
    let lacks_amount = |names: [&str; 2]| names.into_iter().all(lacks) && names.into_iter().any(is_usual);
    let is_suspect = earlier.last().is_some_and(is_start_of)
        || lacks_amount(["Cpus", "TotalCpus"])
        || lacks_amount(["Memory", "TotalMemory"]);
    ALWAYS.iter().copied().find(|name| is_suspect && lacks(name) && is_usual(name))
}
