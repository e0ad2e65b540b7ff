//! The operator's requests about configuration, maintenance, accounts and usage, and their replies.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Booking, File, Time};
use crate::base::diagnostic::Error;

/// A configuration to replace the present one.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ConfigureRequest {
    /// The configuration, in TOML.
    pub file: File,
    /// Only say what would happen.
    pub dry_run: bool,
}

impl ConfigureRequest {
    /// The controls that `file` holds.
    pub fn new(file: File) -> Self {
        Self { file, dry_run: false }
    }
}

/// A time at which some nodes are to be closed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MaintenanceRequest {
    /// A goal that selects the nodes to close.
    pub goal: String,
    /// When the maintenance starts; by default now.
    pub at: Option<String>,
    /// How long the maintenance lasts. Give either this or `until`.
    #[serde(alias = "for")]
    pub duration: Option<String>,
    /// When the maintenance ends.
    pub until: Option<String>,
    /// What calendars call it; by default its goal.
    pub name: Option<String>,
    /// Only say what would happen.
    pub dry_run: bool,
}

/// The answer to a [`ConfigureRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Configured {
    /// The next occurrence of each maintenance window.
    pub maintenance: Vec<Maintenance>,
    /// The bookings that the new configuration moves, flags or restores, as they are afterwards.
    pub hit: Vec<Booking>,
    /// What was doubtful in the file.
    pub warnings: Vec<Error>,
    /// The IANA name of the zone in which times with no offset are read under this configuration, if the zone has one.
    pub zone: Option<String>,
}

/// One time at which nodes cannot be booked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Maintenance {
    /// The window's name, as the configuration gives it.
    pub name: String,
    /// When the maintenance starts.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// When the maintenance ends. The end itself is not included.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// How many nodes are closed.
    pub nodes: usize,
}

/// Credits to add to an account.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GrantRequest {
    /// A user's name, or `project/NAME`.
    pub account: String,
    /// The credits to add. A negative number takes credits away.
    pub add: i64,
}

/// Which accounts to show.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AccountsRequest {
    /// Show only this account, with its postings.
    pub account: Option<String>,
}

/// The answer to an [`AccountsRequest`] or a [`GrantRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Accounts {
    /// The accounts, in order of name.
    pub accounts: Vec<Account>,
}

/// A user's credits, or a project's.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Account {
    /// A user's name, or `project/NAME`.
    pub name: String,
    /// The sum of its postings.
    pub balance: i64,
    /// The postings, oldest first. They are listed only if the account was asked for by name.
    pub postings: Vec<Posting>,
}

/// A grant, a charge or a refund.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Posting {
    /// When it was posted.
    #[schemars(with = "Time")]
    pub at: Timestamp,
    /// The amount in credits, which is negative for a charge.
    pub amount: i64,
    /// The booking that it is for.
    pub booking: Option<String>,
    /// Who caused it.
    pub by: String,
}

/// Which usage to add up, and how to group it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct UsageRequest {
    /// The start of the period; by default there is none.
    pub after: Option<String>,
    /// The end of the period; by default now.
    pub before: Option<String>,
    /// What to group by: `user`, which is the default, `project` or `node`.
    pub by: Option<String>,
}

/// The answer to a [`UsageRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// The rows, in order of name.
    pub rows: Vec<UsageRow>,
}

/// What one user, project or node has booked within the period.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UsageRow {
    /// The name of the user, the project or the node. It is empty for the row of bookings that have no project.
    pub name: String,
    /// How many bookings.
    pub bookings: usize,
    /// How many of them were not claimed in time.
    pub no_shows: usize,
    /// CPUs times hours.
    pub cpu_hours: f64,
    /// Devices times hours.
    pub gpu_hours: f64,
    /// What was paid for those bookings that start in the period.
    pub credits: u64,
}
