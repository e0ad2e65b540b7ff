//! Ids, quantities, versions and instants: the small types that every layer uses.

mod card;
mod code_target;
mod id;
mod node_key;
mod part_of_day;
mod phrase;
mod position;
mod quantity;
mod state;
mod time;
mod version;

pub use card::{CardIdentity, is_same_uuid, is_similar_size, slice_profile};
pub use code_target::{CodeKind, ListedTarget, target_entries};
pub use id::{TermId, TermKind};
pub use node_key::NodeKey;
pub use phrase::{Side, zone_named};
pub use position::Position;
pub use quantity::{Dimension, Quantity, is_unit};
pub use state::{UP, is_up};
pub use time::{Instant, Interval, Length, Seconds};
pub use version::Version;

pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The weights of the three terms of a node's utility under the share-based policy: its share of all CPUs, its clock
/// speed relative to the fastest, and the fraction of its CPUs that is free.
pub const UTILITY_WEIGHTS: [f64; 3] = [1.0, 0.5, 1.5];
