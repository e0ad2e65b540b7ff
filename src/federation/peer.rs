//! What is stored of each peer.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::api::SiteSummary;
use crate::base::diagnostic::Error;
use crate::storage::Record;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PeerRecord {
    pub name: String,
    pub url: Option<String>,
    pub token: Option<String>,
    pub confidence: u8,
    pub view: Option<String>,
    /// With when it came, by this broker's clock.
    pub summary: Option<(Timestamp, SiteSummary)>,
    /// When it was last asked for one, and why it gave none.
    pub asked: Option<Timestamp>,
    pub failure: Option<Error>,
    /// The states of capacity that it has reported, and whether delegations to it were booked. The latest are last.
    pub states: Vec<u8>,
    pub outcomes: Vec<bool>,
}

impl Record for PeerRecord {
    const KIND: &'static str = "peer";

    fn id(&self) -> String {
        self.name.clone()
    }
}
