//! The operator's file: policies, maintenance, quotas, prices, notices, signing in, and the terms for runs,
//! monitoring and peers.

mod controls;
mod federation;
mod file;
mod notices;
mod quota;
mod service;
mod settings;
mod sign_in;
mod web_address;

pub use controls::{Controls, Policy, SOON};
pub use federation::{FederationSettings, PeerChoice};
pub use notices::{MailAddress, MailSecurity, MailServer, NoticeKind};
pub use quota::{Quota, QuotaUse};
pub use service::{CapacityModel, Overrun, ServiceClass};
pub use settings::{Settings, StoredSettings};
pub use sign_in::SignInSettings;
pub use web_address::WebAddress;
