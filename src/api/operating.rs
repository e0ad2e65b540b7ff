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
    /// Makes a request to replace the configuration with the one in `file`.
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
    /// The name that calendars show for the maintenance; by default the text of `goal`.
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
    /// Warnings about the configuration file.
    pub warnings: Vec<Error>,
    /// The IANA name of the zone that this configuration uses for times without an offset, if that zone has a name.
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
    /// The goal that says which nodes are closed. Without one, all are.
    #[serde(default)]
    pub goal: Option<String>,
    /// How many nodes are closed.
    pub nodes: usize,
}

/// The maintenance windows that are not over.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MaintenanceList {
    /// The present or the next occurrence of each window.
    pub maintenance: Vec<Maintenance>,
}

/// A maintenance window to take out of the operator's file, with all its occurrences.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MaintenanceRemoval {
    pub name: String,
    /// The window's start, as the list gives it.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// The window's goal, as the list gives it. It tells apart windows of one name and start.
    pub goal: Option<String>,
    /// Only say what would happen.
    #[serde(default)]
    pub dry_run: bool,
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
    /// The account's balance in credits, which is the sum of its postings.
    pub balance: i64,
    /// The postings, oldest first. They are listed only if the account was asked for by name.
    pub postings: Vec<Posting>,
}

/// A grant, a charge or a refund.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Posting {
    /// When the posting was made.
    #[schemars(with = "Time")]
    pub at: Timestamp,
    /// The amount in credits, which is negative for a charge.
    pub amount: i64,
    /// The id of the booking that was charged or refunded.
    pub booking: Option<String>,
    /// Who caused the posting.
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
    /// What to group by: `user`, which is the default, `project`, `node` or `model`, or several with commas between.
    pub by: Option<String>,
}

/// The answer to a [`UsageRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// The rows, in order of name.
    pub rows: Vec<UsageRow>,
}

/// What one user, project, node or model of card has had booked within the period.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UsageRow {
    /// The name of the user, the project, the node or the model. It is empty for bookings that have no project, or no
    /// card. If the rows are grouped by several things, it has their names with commas between.
    pub name: String,
    /// The row's name under each thing that the rows are grouped by.
    #[serde(default)]
    pub by: std::collections::BTreeMap<String, String>,
    /// How many bookings the row covers.
    pub bookings: usize,
    /// How many of the row's bookings were not claimed in time.
    pub no_shows: usize,
    /// The CPUs that were booked, multiplied by the hours for which they were booked.
    pub cpu_hours: f64,
    /// The GPUs that were booked, multiplied by the hours for which they were booked.
    pub gpu_hours: f64,
    /// The part of `gpu_hours` in which an agent could see whether the cards were used.
    #[serde(default)]
    pub measured_gpu_hours: f64,
    /// The part of `measured_gpu_hours` in which the cards were at work. It is null if nothing was measured.
    #[serde(default)]
    pub used_gpu_hours: Option<f64>,
    /// The credits paid for the row's bookings that start within the period.
    pub credits: u64,
}
