//! The operator's file: policies, maintenance, quotas, prices, and the terms for runs, monitoring and peers.

mod controls;
mod federation;
mod file;
mod quota;
mod service;
mod settings;

pub use controls::{Controls, Policy, SOON};
pub use federation::{FederationSettings, PeerChoice};
pub use quota::{ForwardedUse, Quota};
pub use service::{CapacityModel, Overrun, ServiceClass};
pub use settings::{Settings, StoredSettings};
