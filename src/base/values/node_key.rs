//! The identity of a node: its name and its site.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// What identifies a node across reloads, whatever its IRI. Bookings store this.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeKey {
    pub name: Arc<str>,
    pub site: Option<Arc<str>>,
}

impl NodeKey {
    /// A value by which keys sort as people expect, with `n2` before `n10`.
    pub fn natural_order(&self) -> impl Ord + use<> {
        let stem = self.name.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
        (self.site.clone(), stem, self.name.len(), self.name.clone())
    }

    /// Whether `SITE/NAME` contains the text, in any letter case.
    pub fn contains(&self, text: &str) -> bool {
        self.to_string().to_lowercase().contains(&text.trim().to_lowercase())
    }
}

impl fmt::Display for NodeKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.site {
            Some(site) => write!(f, "{site}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}
