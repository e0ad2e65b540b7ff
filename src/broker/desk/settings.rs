//! The operator's file. It is kept in the database, so that every process books by the same one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::shown::booking;
use super::stock::Stock;
use crate::api::{ConfigureRequest, Configured, File, Maintenance};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Interval};
use crate::booking::Controls;
use crate::broker::wish::Wording;
use crate::broker::{Broker, lock};
use crate::knowledge::catalog::Subject;
use crate::storage::Tables;

const NAME: &str = "configuration";

#[derive(Default)]
pub struct Settings {
    pub controls: Controls,
    stored: Option<Stored>,
}

/// Stored as JSON, so a new field needs a default.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Stored {
    text: String,
    /// From which the relative times of its maintenance windows count.
    first_read: BTreeMap<String, Instant>,
    /// Each of its goals with full IRIs.
    goals: BTreeMap<String, String>,
}

impl Settings {
    pub(super) fn in_full<'a>(&'a self, goal: &'a str) -> &'a str {
        self.stored.as_ref().and_then(|stored| stored.goals.get(goal)).map_or(goal, String::as_str)
    }

    pub(super) fn store_in(&self, tables: Tables<'_>) -> Result<()> {
        self.stored.as_ref().map_or(Ok(()), |stored| tables.set(NAME, stored))
    }
}

/// The keys at the top of a file, and each maintenance window.
fn topics(text: &str) -> BTreeSet<String> {
    let mut table: toml::Table = text.parse().unwrap_or_default();
    let windows = table.remove("maintenance");
    let windows = windows.iter().filter_map(toml::Value::as_array).flatten();
    let names = windows.map(|it| ["name", "nodes"].iter().find_map(|key| it.get(key)?.as_str()).unwrap_or("Node"));
    names.map(|name| format!("the maintenance `{name}`")).chain(table.keys().map(|key| format!("`{key}`"))).collect()
}

impl Broker {
    /// Replaces the operator's controls. Bookings that a maintenance window hits are moved, or else flagged.
    pub fn configure(&self, ConfigureRequest { file, dry_run }: &ConfigureRequest) -> Result<Configured> {
        self.only_operator("configure the broker")?;
        let (now, knowledge) = (self.now(), self.knowledge()?);
        let controls = Controls::parse(&file.path, &file.text, now, &self.settings()?.controls.first_read)?;
        let (mut goals, mut warnings) = (BTreeMap::new(), Vec::new());
        for nodes in controls.goals() {
            let at_goal = |code, message: &str| Error::new(code, message).at(nodes.span).within(&file.path, &file.text);
            let wish = self.wish(knowledge.clone(), Wording { goal: &nodes.goal, ..Wording::default() });
            let wish = wish.map_err(|error| at_goal(error.code(), error.message()))?;
            if wish.goal.subject != Subject::Node {
                return Err(at_goal(Code::BadValue, "this goal is not about nodes"));
            }
            warnings
                .extend(wish.exact_nodes().is_empty().then(|| at_goal(Code::NoMatch, "no node meets this goal yet")));
            goals.insert(nodes.goal.clone(), format!("{:#}", wish.goal));
        }
        let doubt = |message: String| Error::new(Code::NotFound, message).about(&file.path);
        let past =
            controls.maintenance.iter().filter(|(_, outage)| outage.during(Interval::onward(now)).next().is_none());
        warnings.extend(past.map(|(_, it)| doubt(format!("`{}`, from {}, lies in the past", it.name, it.first.start))));
        let tools = &knowledge.synthesis.registry.tools;
        let unknown = controls.seats.keys().filter(|name| tools.iter().all(|tool| tool.name.to_lowercase() != **name));
        warnings.extend(unknown.map(|name| doubt(format!("`{name}` has seats, but is not a known activity"))));
        let earlier = self.settings()?;
        let (was, is) = (topics(earlier.stored.as_ref().map_or("", |it| &it.text)), topics(&file.text));
        warnings
            .extend(Some(Vec::from_iter(was.difference(&is).cloned())).filter(|gone| !gone.is_empty()).map(|gone| {
            let help =
                "a file replaces the whole configuration; `gridmatch configure` prints the one in force, to start from";
            doubt(format!("it drops what was set for {}", gone.join(", "))).with_help(help)
        }));
        let stored = Some(Stored { text: file.text.clone(), first_read: controls.first_read.clone(), goals });
        let settings = Arc::new(Settings { controls, stored });
        self.try_at_desk(!dry_run, |desk| {
            settings.store_in(desk.tables)?;
            desk.settings = settings.clone();
            let stock = Stock::of(self, self.knowledge()?, settings.clone());
            let next = settings.controls.maintenance.iter().enumerate().filter_map(|(at, (_, outage))| {
                let Interval { start, end } = outage.during(Interval::onward(now)).next()?;
                let (name, nodes) = (outage.name.clone(), stock.nodes_under_maintenance(at));
                Some(Maintenance { name, start: start.timestamp(), end: end.timestamp(), nodes })
            });
            let hit = desk.review(&stock, None)?.iter().map(|agreement| booking(agreement, now)).collect();
            let zone = self.zone_under(&settings).iana_name().map(str::to_owned);
            Ok(Configured { maintenance: next.collect(), hit, warnings, zone })
        })
    }

    /// The file that was last given to [`Self::configure`]; an empty one if none was.
    pub fn configuration(&self) -> Result<File> {
        Ok(File::new(NAME, self.settings()?.stored.as_ref().map_or("", |stored| &stored.text)))
    }

    pub(in crate::broker) fn settings(&self) -> Result<Arc<Settings>> {
        self.database.read(|tables| self.settings_in(tables))
    }

    pub(super) fn settings_in(&self, tables: Tables<'_>) -> Result<Arc<Settings>> {
        let (stored, mut cached) = (tables.setting::<Stored>(NAME)?, lock(&self.shared.settings));
        if let Some(settings) = cached.as_ref().filter(|settings| settings.stored == stored) {
            return Ok(settings.clone());
        }
        let controls = stored
            .as_ref()
            .map(|it| Controls::parse(NAME, &it.text, Instant(0), &it.first_read))
            .transpose()?
            .unwrap_or_default();
        Ok(cached.insert(Arc::new(Settings { controls, stored })).clone())
    }
}
