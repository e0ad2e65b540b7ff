//! Changes the operator's configuration file.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::draft::Draft;
use super::environment::check_host_template;
use super::maintenance::next_windows;
use super::proposal::CONFIGURATION;
use super::review::Suspects;
use super::service::BookingService;
use crate::api::{Caller, ConfigureRequest, Configured, File, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Interval;
use crate::config::{Controls, Settings, StoredSettings};
use crate::knowledge::catalog::Subject;
use crate::knowledge::catalog::why_no_longer_resolved;
use crate::knowledge::store::Store;
use crate::matching::GoalText;
use crate::scheduler::BookableNodes;
use crate::snapshot::Snapshot;

/// Names a configuration file's top-level keys and maintenance windows, for the warning about what a new file drops.
fn topics(text: &str) -> BTreeSet<String> {
    let mut table: toml::Table = text.parse().unwrap_or_default();
    let windows = table.remove("maintenance");
    let windows = windows.iter().filter_map(toml::Value::as_array).flatten();
    let names = windows.map(|it| ["name", "nodes"].iter().find_map(|key| it.get(key)?.as_str()).unwrap_or("Node"));
    names.map(|name| format!("the maintenance `{name}`")).chain(table.keys().map(|key| format!("`{key}`"))).collect()
}

impl BookingService {
    /// Warns of each goal in the configuration that names a term which `old` has and `new` lacks.
    pub(super) fn orphaned_policies(&self, old: &Store, new: &Store) -> Vec<Error> {
        let Ok(settings) = self.settings() else { return Vec::new() };
        let orphaned = settings.controls.goals().filter_map(|nodes| {
            let cause = why_no_longer_resolved(settings.in_full(&nodes.goal), old, new)?;
            let message =
                format!("the operator's policy for `{}` now applies to no node: {}", nodes.goal, cause.message());
            Some(Error::new(Code::UnknownName, message).with_help("load that again, or change the operator's file"))
        });
        orphaned.collect()
    }
    /// Replaces the operator's controls. Bookings that a maintenance window hits are moved, or else flagged.
    pub fn configure(
        &self,
        caller: &Caller,
        ConfigureRequest { file, dry_run }: &ConfigureRequest,
    ) -> Result<Configured> {
        self.reconfigure(caller, *dry_run, |_| Ok(file.clone()))
    }

    /// Returns the configuration file in force, which is empty if none was ever given. Only an admin sees its secrets.
    pub fn configuration(&self, caller: &Caller) -> Result<File> {
        let settings = self.settings()?;
        let text = if caller.role() == Role::Admin { settings.text().to_owned() } else { settings.public_text() };
        Ok(File::new(CONFIGURATION, text))
    }

    /// Calls `edit` on the present configuration to get a new file, puts that file into force, and then reviews all
    /// bookings. A dry run stores nothing.
    pub(super) fn reconfigure(
        &self,
        caller: &Caller,
        is_dry_run: bool,
        edit: impl Fn(&Settings) -> Result<File>,
    ) -> Result<Configured> {
        caller.require(Role::Admin, "configure the broker")?;
        let caller = &caller.detached();
        let snapshot = self.sources.snapshot()?;
        let read = |draft: &Draft| self.read_configuration(caller, &snapshot, &edit(&draft.settings)?, &draft.settings);
        let bookable_under =
            |settings| Arc::new(BookableNodes::of(caller, self.matcher.clone(), snapshot.clone(), Arc::new(settings)));
        let (bookable, warnings, hit) = if is_dry_run {
            let mut draft = self.draft(caller)?;
            let (settings, warnings) = read(&draft)?;
            draft.assume(bookable_under(settings));
            let (mut hit, broken) = draft.find_broken(&Suspects::All)?;
            hit.extend(draft.move_or_flag(&broken)?);
            (draft.bookable_nodes()?, warnings, hit)
        } else {
            let (settings, warnings) = self.change(caller, |draft| {
                let (settings, warnings) = read(draft)?;
                draft.proposal.configuration = settings.stored.clone();
                draft.give_logins(&settings.controls.federation);
                Ok((settings, warnings))
            })?;
            (bookable_under(settings), warnings, self.review_edits(caller, None)?)
        };
        let controls = &bookable.settings.controls;
        let replies = self.replies()?;
        Ok(Configured {
            maintenance: next_windows(&bookable, self.clock.now()),
            hit: hit.iter().map(|booking| replies.booking(booking)).collect(),
            warnings,
            zone: caller.zone_or(&controls.zone).iana_name().map(str::to_owned),
        })
    }

    /// Parses a file that is to replace the configuration `earlier`, and resolves its goals. Returns the new settings,
    /// and warnings about likely mistakes.
    fn read_configuration(
        &self,
        caller: &Caller,
        snapshot: &Arc<Snapshot>,
        file: &File,
        earlier: &Settings,
    ) -> Result<(Settings, Vec<Error>)> {
        let now = self.clock.now();
        let controls = Controls::parse(&file.path, &file.text, now, &earlier.controls.first_read)?;
        let mut goals = BTreeMap::new();
        let mut warnings = Vec::new();
        for nodes in controls.goals() {
            let at_goal = |code, message: &str| Error::new(code, message).at(nodes.span).within(&file.path, &file.text);
            let resolved =
                self.matcher.resolve(caller, snapshot.clone(), GoalText { goal: &nodes.goal, ..GoalText::default() });
            let resolved = resolved.map_err(|error| at_goal(error.code(), error.message()))?;
            if resolved.goal.subject != Subject::Node {
                return Err(at_goal(Code::BadValue, "this goal is not about nodes"));
            }
            if resolved.exact_nodes().is_empty() {
                warnings.push(at_goal(Code::NoMatch, "no node meets this goal yet"));
            }
            goals.insert(nodes.goal.clone(), format!("{:#}", resolved.goal.as_written()));
        }
        let doubt = |message: String| Error::new(Code::NotFound, message).about(&file.path);
        for (_, outage) in
            controls.maintenance.iter().filter(|(_, it)| it.during(Interval::onward(now)).next().is_none())
        {
            let start = outage.first.start;
            warnings.push(doubt(format!("`{}`, from {start}, lies in the past", outage.name)).with_times([start]));
        }
        if let Some(template) = &controls.ssh_host {
            check_host_template(template, &snapshot.store)
                .map_err(|error| error.about(format!("{}: `ssh_host`", file.path)))?;
        }
        let tools = &snapshot.synthesis.registry.tools;
        for name in controls.seats.keys().filter(|name| tools.iter().all(|tool| tool.name.to_lowercase() != **name)) {
            warnings.push(doubt(format!("`{name}` has seats, but is not a known activity")));
        }
        let dropped: Vec<_> = topics(earlier.text()).difference(&topics(&file.text)).cloned().collect();
        if !dropped.is_empty() {
            let help =
                "a file replaces the whole configuration; `gridmatch configure` prints the one in force, to start from";
            warnings.push(doubt(format!("it drops what was set for {}", dropped.join(", "))).with_command_help(help));
        }
        let stored = Some(StoredSettings { text: file.text.clone(), first_read: controls.first_read.clone(), goals });
        Ok((Settings { controls, stored }, warnings))
    }
}
