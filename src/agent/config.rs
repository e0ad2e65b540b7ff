//! The agent's configuration: what a machine's owner allows it to do. With no file, the agent only reports.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::process::MINUTE;
use crate::api::File;
use crate::base::diagnostic::{Result, from_toml};
use crate::base::values::{Length, Seconds};
use crate::planning::clusters::Resource;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub node: Option<String>,
    report: Option<bool>,
    pub(super) state: Option<PathBuf>,
    poll: Option<Length>,
    pub(super) libraries: Vec<String>,
    pub(super) variables: Vec<String>,
    pub(super) providers: BTreeMap<String, Words>,
    #[serde(rename = "benchmark")]
    pub(super) benchmarks: Vec<Benchmark>,
    pub(super) recipes: Vec<String>,
    pub(super) users: BTreeMap<String, Login>,
    /// Whether a user who is not under `users` gets the login of the same name.
    pub(super) same_login: bool,
    pub(super) cards: Cards,
    pub(super) run_as: Option<Words>,
    #[serde(rename = "source")]
    pub(super) sources: Vec<Source>,
    pub(super) slurm: Option<Slurm>,
    #[serde(rename = "hook")]
    pub(super) hooks: Vec<Hook>,
}

/// A program and its arguments.
#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Words(pub Vec<String>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Benchmark {
    pub name: Identifier,
    pub command: Words,
    pub every: Option<Length>,
    pub timeout: Option<AtMostAMinute>,
}

/// A name made of a letter followed by letters, digits or `_`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Identifier(pub String);

/// A benchmark's time limit, from one second to one minute.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Length")]
pub struct AtMostAMinute(pub Seconds);

/// The local login, and optionally the Slurm account, under which a user's tasks run.
#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected a login name, or `{ login = …, account = … }`")]
pub enum Login {
    Plain(String),
    WithAccount { login: String, account: String },
}

/// A command whose output the agent imports periodically as an inventory.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub format: String,
    pub command: Words,
    pub name: Option<String>,
    pub site: Option<String>,
    pub every: Option<Length>,
    /// Whether the agent also reports the reservations of the source's batch system.
    #[serde(skip)]
    pub has_reservations: bool,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Slurm {
    pub name: String,
    site: Option<String>,
    pub every: Option<Length>,
    pub prefix: Identifier,
    pub count_jobs: bool,
    pub reserve_nodes_for: Vec<Resource>,
}

/// What the agent does about logins that use this machine's cards without a booking.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cards {
    pub policy: CardPolicy,
    /// How long processes may go on after their login was warned, before they are stopped.
    pub grace: Length,
    /// Whether the policy also applies to cards that nobody has booked.
    pub require_booking: bool,
    /// The logins and programs whose use of a card does not count.
    pub ignore: Vec<String>,
    /// Where the machine's `dev` and `proc/driver` are, for an agent in a container.
    pub system_root: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CardPolicy {
    Report,
    Warn,
    Stop,
    Lock,
}

impl Default for Cards {
    fn default() -> Self {
        Self {
            policy: CardPolicy::Report,
            grace: Length(Seconds(300)),
            require_booking: false,
            ignore: Vec::new(),
            system_root: "/".into(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hook {
    pub on: Occasion,
    pub command: Words,
    pub timeout: Option<Length>,
}

/// The event on which a hook runs: the start of a booking, a change to it or its end, or a change in a node's health.
#[derive(Clone, Copy, PartialEq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Occasion {
    Start,
    Change,
    End,
    Unreachable,
    Reachable,
    Overloaded,
    Relieved,
}

impl Config {
    pub fn parse(file: &File) -> Result<Self> {
        from_toml(&file.text).map_err(|error| error.within(&file.path, &file.text))
    }

    /// Whether the agent reports this machine as a node. By default an agent for a cluster does not, since it usually
    /// runs on a machine outside that cluster.
    pub(super) fn reports(&self) -> bool {
        self.report.unwrap_or(self.slurm.is_none() && self.sources.is_empty())
    }

    pub(super) fn poll(&self) -> Seconds {
        at_least_a_second(self.poll, Seconds(2))
    }

    /// The configured sources, preceded by one that lists Slurm's nodes if Slurm is configured.
    pub(super) fn all_sources(&self) -> Vec<Source> {
        let slurm = self.slurm.iter().map(|it| Source {
            format: "slurm".to_owned(),
            command: Words(["scontrol", "--all", "show", "nodes"].map(str::to_owned).into()),
            name: Some(it.name.clone()),
            site: it.site.clone(),
            every: it.every,
            has_reservations: true,
        });
        slurm.chain(self.sources.iter().cloned()).collect()
    }
}

pub fn at_least_a_second(given: Option<Length>, default: Seconds) -> Seconds {
    given.map_or(default, |it| it.0.max(Seconds(1)))
}

impl Source {
    pub fn name(&self) -> String {
        self.name
            .clone()
            .unwrap_or_else(|| self.site.iter().fold(self.format.to_lowercase(), |name, site| format!("{name}@{site}")))
    }
}

impl Default for Slurm {
    fn default() -> Self {
        Self {
            name: "slurm".to_owned(),
            site: None,
            every: None,
            prefix: Identifier("gridmatch".to_owned()),
            count_jobs: true,
            reserve_nodes_for: vec![Resource::Gpus, Resource::Memory],
        }
    }
}

impl Login {
    pub fn name(&self) -> &str {
        let (Self::Plain(login) | Self::WithAccount { login, .. }) = self;
        login
    }

    pub fn account(&self) -> Option<&str> {
        if let Self::WithAccount { account, .. } = self { Some(account) } else { None }
    }
}

impl TryFrom<toml::Value> for Words {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let words = value
            .as_array()
            .and_then(|list| list.iter().map(|it| it.as_str().map(str::to_owned)).collect::<Option<Vec<_>>>());
        words
            .filter(|it| !it.is_empty())
            .map(Self)
            .ok_or(r#"a command is a list of texts, such as ["uname", "-r"]: no shell reads it"#)
    }
}

impl TryFrom<String> for Identifier {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_name = name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        is_name.then_some(Self(name)).ok_or("expected a letter, and then letters, digits or `_`")
    }
}

impl TryFrom<Length> for AtMostAMinute {
    type Error = &'static str;

    fn try_from(Length(length): Length) -> Result<Self, Self::Error> {
        (Seconds(1)..=MINUTE)
            .contains(&length)
            .then_some(Self(length))
            .ok_or("a benchmark gets from a second to a minute")
    }
}
