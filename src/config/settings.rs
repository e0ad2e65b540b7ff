//! The operator's file as the database keeps it, so that every process books by the same one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::controls::Controls;
use crate::base::values::Instant;

/// The controls that are in force, and the stored file that they come from, if there is one.
#[derive(Default)]
pub struct Settings {
    pub controls: Controls,
    pub stored: Option<StoredSettings>,
}

/// The operator's file as it is stored. The database holds it as JSON, so a new field needs a default.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredSettings {
    pub text: String,
    /// When each maintenance window was first read. The window's relative times count from then.
    pub first_read: BTreeMap<String, Instant>,
    /// Each goal of the file with full IRIs, keyed by the goal as it is written.
    pub goals: BTreeMap<String, String>,
}

impl Settings {
    /// Returns a goal of the file with full IRIs, or the goal itself if no such form is stored.
    pub fn in_full<'a>(&'a self, goal: &'a str) -> &'a str {
        self.stored.as_ref().and_then(|stored| stored.goals.get(goal)).map_or(goal, String::as_str)
    }

    /// The file's text, which is empty if none was ever given.
    pub fn text(&self) -> &str {
        self.stored.as_ref().map_or("", |stored| &stored.text)
    }

    /// The file for those who may not see its secrets. It is written anew, without the tables that can hold some, and
    /// without its comments, in which such a table may have been put aside.
    pub fn public_text(&self) -> String {
        let mut table: toml::Table = self.text().parse().unwrap_or_default();
        table.retain(|name, _| !["notices", "sign_in"].contains(&name));
        table.to_string()
    }
}
