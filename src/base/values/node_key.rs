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

impl fmt::Display for NodeKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.site {
            Some(site) => write!(f, "{site}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}
