use serde::{Deserialize, Serialize};

use crate::planning::Claim;
use crate::values::{Instant, Interval};

/// The database holds this as JSON, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Agreement {
    pub id: String,
    pub stage: Stage,
    pub interval: Interval,
    pub claims: Vec<Claim>,
    /// The goal as it was understood.
    pub goal: String,
    /// The same with full IRIs, so that a later class cannot change its meaning.
    pub stored_goal: String,
    /// The view that the goal was met in.
    pub view: Option<String>,
    pub created: Instant,
    pub retry: Option<RetryKey>,
}

/// What was decided. Whether an accepted agreement is running or over follows from the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Shown to someone, and holding nothing.
    Offered {
        expires: Instant,
    },
    Accepted,
    Cancelled {
        at: Instant,
    },
}

/// A client's name for a request, under which repeating the request does nothing more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RetryKey {
    pub key: String,
    /// A digest of the request, which tells a retry from the key's reuse.
    pub request: String,
}

impl Agreement {
    /// Short enough to type, with no characters that look alike.
    pub fn new_id(random: &mut fastrand::Rng) -> String {
        const ALPHABET: &[u8] = b"23456789abcdefghjkmnpqrstuvwxyz";
        (0..10).map(|_| char::from(ALPHABET[random.usize(..ALPHABET.len())])).collect()
    }

    pub fn holds_resources(&self) -> bool {
        self.stage == Stage::Accepted
    }
}
