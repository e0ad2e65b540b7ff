//! Lists the maintenance windows, and adds one to the operator's file or takes one out.

use super::proposal::CONFIGURATION;
use super::service::BookingService;
use crate::api::{Caller, Configured, File, Maintenance, MaintenanceList, MaintenanceRemoval, MaintenanceRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval, Seconds, Side};
use crate::config::Controls;
use crate::planning::Outage;
use crate::scheduler::BookableNodes;

/// The present or the next occurrence of each window.
pub(super) fn next_windows(bookable: &BookableNodes, now: Instant) -> Vec<Maintenance> {
    let windows = bookable.settings.controls.maintenance.iter().enumerate().filter_map(|(at, (closed, outage))| {
        let Interval { start, end } = next_occurrence(outage, now)?;
        let nodes = bookable.nodes_under_maintenance(at);
        let goal = closed.as_ref().map(|it| it.goal.clone());
        Some(Maintenance { name: outage.name.clone(), start: start.timestamp(), end: end.timestamp(), goal, nodes })
    });
    windows.collect()
}

fn next_occurrence(outage: &Outage, now: Instant) -> Option<Interval> {
    outage.during(Interval::onward(now)).next()
}

/// Finds the one window that a request means.
fn position_of(request: &MaintenanceRemoval, controls: &Controls, now: Instant) -> Result<usize> {
    let MaintenanceRemoval { name, start, goal, .. } = request;
    let is_meant = |at: &usize| {
        let (closed, outage) = &controls.maintenance[*at];
        let next_start = next_occurrence(outage, now).map(|it| it.start.timestamp());
        let has_goal = goal.is_none() || goal.as_ref() == closed.as_ref().map(|it| &it.goal);
        outage.name == *name && next_start == Some(*start) && has_goal
    };
    let error = match Vec::from_iter((0..controls.maintenance.len()).filter(is_meant))[..] {
        [at] => return Ok(at),
        [] => Error::new(Code::NotFound, format!("there is no maintenance `{name}` from {start}")),
        _ => Error::new(Code::Ambiguous, format!("several windows are called `{name}` and start at {start}"))
            .with_help("give them different names in the operator's file"),
    };
    Err(error.with_times([*start]))
}

/// Returns the operator's file without its maintenance window at position `at`, and with all else as it was written.
/// Returns `None` unless that window is a table of its own.
fn without_window(text: &str, at: usize) -> Option<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let is_heading = |line: &str| line.replace([' ', '\t'], "").starts_with("[[maintenance]]");
    let (first, _) = lines.iter().enumerate().filter(|(_, line)| is_heading(line)).nth(at)?;
    let rest = &lines[first + 1..];
    let table = &rest[..rest.iter().position(|line| line.trim_start().starts_with('[')).unwrap_or(rest.len())];
    // Comments after the last key are about what follows.
    let is_key = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let length = table.iter().rposition(is_key).map_or(0, |last| last + 1);
    let shorter = [&lines[..first], &rest[length..]].concat().concat();

    let mut expected: toml::Table = text.parse().ok()?;
    let windows = expected.get_mut("maintenance")?.as_array_mut().filter(|windows| at < windows.len())?;
    windows.remove(at);
    if windows.is_empty() {
        expected.remove("maintenance");
    }
    (shorter.parse::<toml::Table>().ok()? == expected).then_some(shorter)
}

impl BookingService {
    pub fn maintenance(&self, caller: &Caller) -> Result<MaintenanceList> {
        Ok(MaintenanceList { maintenance: next_windows(&*self.bookable_nodes(caller)?, self.clock.now()) })
    }

    /// Adds a maintenance window to the end of the operator's file.
    pub fn add_maintenance(&self, caller: &Caller, request: &MaintenanceRequest) -> Result<Configured> {
        let now = self.clock.now();
        let start = self.instant(caller, request.at.as_deref())?.unwrap_or(now);
        let end = match (&request.until, &request.duration) {
            (Some(until), None) => Instant::parse_near(until, &self.zone(caller)?, now, Side::After(start))?,
            (None, Some(length)) => start + Seconds::parse(length)?,
            _ => return Err(Error::new(Code::BadRequest, "give either `until` or `for`")),
        };
        // A JSON string is also a valid TOML string, so JSON does the quoting.
        let name = serde_json::Value::from(request.name.as_deref().unwrap_or(&request.goal));
        let nodes = serde_json::Value::from(&*request.goal);
        let window =
            format!("[[maintenance]]\nname = {name}\nnodes = {nodes}\nzone = \"UTC\"\nstart = {start}\nend = {end}\n");
        self.reconfigure(caller, request.dry_run, |earlier| {
            Ok(File::new(CONFIGURATION, format!("{}\n{window}", earlier.text())))
        })
    }

    /// Takes a maintenance window out of the operator's file.
    pub fn remove_maintenance(&self, caller: &Caller, request: &MaintenanceRemoval) -> Result<Configured> {
        let MaintenanceRemoval { name, dry_run, .. } = request;
        let mut reply = self.reconfigure(caller, *dry_run, |earlier| {
            let at = position_of(request, &earlier.controls, self.clock.now())?;
            let text = without_window(earlier.text(), at).ok_or_else(|| {
                Error::new(Code::Unsupported, format!("`{name}` is not written as a table of its own"))
                    .with_help("take it out of the operator's file by hand")
            })?;
            Ok(File::new(CONFIGURATION, text))
        })?;
        // That the file drops the window is what was asked for.
        reply.warnings.clear();
        Ok(reply)
    }
}
