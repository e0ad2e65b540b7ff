//! Ids, quantities, versions and instants: the small types that every layer speaks in.

mod id;
mod node_key;
mod quantity;
mod time;
mod version;

pub use id::{TermId, TermKind};
pub use node_key::NodeKey;
pub use quantity::{Dimension, Quantity, is_unit};
pub use time::{Instant, Interval, Seconds};
pub use version::Version;
