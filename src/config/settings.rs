//! The operator's file as the database keeps it, so that every process books by the same one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::controls::Controls;
use crate::base::values::Instant;

#[derive(Default)]
pub struct Settings {
    pub controls: Controls,
    pub stored: Option<StoredSettings>,
}

/// Stored as JSON, so a new field needs a default.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredSettings {
    pub text: String,
    /// From which the relative times of its maintenance windows count.
    pub first_read: BTreeMap<String, Instant>,
    /// Each of its goals with full IRIs.
    pub goals: BTreeMap<String, String>,
}

impl Settings {
    pub fn in_full<'a>(&'a self, goal: &'a str) -> &'a str {
        self.stored.as_ref().and_then(|stored| stored.goals.get(goal)).map_or(goal, String::as_str)
    }

    /// The file's text, which is empty if none was ever given.
    pub fn text(&self) -> &str {
        self.stored.as_ref().map_or("", |stored| &stored.text)
    }
}
