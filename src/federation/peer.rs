//! What is stored of each peer.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::api::SiteSummary;
use crate::base::diagnostic::Error;
use crate::storage::Record;

/// The agreement with one peer, and what has been learnt about that peer.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PeerRecord {
    pub name: String,
    pub url: Option<String>,
    pub token: Option<String>,
    pub confidence: u8,
    pub view: Option<String>,
    /// The peer's latest summary, and when it arrived by this broker's clock.
    pub summary: Option<(Timestamp, SiteSummary)>,
    /// When the peer was last asked for a summary.
    pub asked: Option<Timestamp>,
    /// Why the peer gave no summary when it was last asked.
    pub failure: Option<Error>,
    /// The levels of free capacity that the peer has reported, with the latest last.
    pub states: Vec<u8>,
    /// Whether each hold that was asked of the peer succeeded, with the latest last.
    pub outcomes: Vec<bool>,
    /// The marks of both sides when their bookings last agreed.
    pub compared: Option<Marks>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Marks {
    pub own: u64,
    pub theirs: String,
}

impl Record for PeerRecord {
    const KIND: &'static str = "peer";

    fn id(&self) -> String {
        self.name.clone()
    }
}
