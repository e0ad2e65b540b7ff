//! Loads, imports, updates and queries. This module owns the published snapshot, and keeps it up to date with the log.

mod agent_scope;
mod changes;
mod checking;
mod commit;
mod consequences;
mod disagreements;
mod draining;
mod drains;
mod expectations;
mod export;
mod findings;
mod foundation;
mod graph_store;
mod identity;
mod imports;
mod loading;
mod lookalikes;
mod names;
mod owners;
mod ownership;
mod providers;
mod queries;
mod service;
mod status;
mod stored_rules;
mod updates;
mod versions;
mod views;

pub use agent_scope::agent_name;
pub use commit::{ChangeReply, Changed, Revision};
pub use disagreements::disagreements_on;
pub use imports::Import;
pub use names::format_name;
pub use service::{LogHead, SourceService, UnloggedEditor};
