use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Booking, File, Time};
use crate::base::diagnostic::Error;

/// The operator's controls, in place of the present ones.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ConfigureRequest {
    /// In TOML.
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
    /// Which nodes.
    pub goal: String,
    /// From when; by default now.
    pub at: Option<String>,
    /// For how long.
    #[serde(alias = "for")]
    pub duration: Option<String>,
    /// Or until when.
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
    /// The next time of each maintenance window.
    pub maintenance: Vec<Maintenance>,
    /// The bookings that it moves, flags or restores, as they then are.
    pub hit: Vec<Booking>,
    /// What was doubtful in the file.
    pub warnings: Vec<Error>,
    /// That of times with no offset, under this file, if it has a name.
    pub zone: Option<String>,
}

/// One time at which nodes cannot be booked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Maintenance {
    /// As in the file.
    pub name: String,
    /// The first second.
    #[schemars(with = "Time")]
    pub start: Timestamp,
    /// The first second after it.
    #[schemars(with = "Time")]
    pub end: Timestamp,
    /// How many nodes.
    pub nodes: usize,
}

/// Credits to add to an account.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GrantRequest {
    /// A user's name, or `project/NAME`.
    pub account: String,
    /// Below zero to take some away.
    pub add: i64,
}

/// Which accounts to show.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct AccountsRequest {
    /// Only this one, with its postings.
    pub account: Option<String>,
}

/// The answer to an [`AccountsRequest`] or a [`GrantRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Accounts {
    /// In order of name.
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
    /// In order, if this account was asked for by name.
    pub postings: Vec<Posting>,
}

/// A grant, a charge or a refund.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Posting {
    /// When.
    #[schemars(with = "Time")]
    pub at: Timestamp,
    /// Below zero for a charge.
    pub amount: i64,
    /// The booking that it is for.
    pub booking: Option<String>,
    /// Who caused it.
    pub by: String,
}

/// What to add up.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct UsageRequest {
    /// The start of the period; by default there is none.
    pub after: Option<String>,
    /// The end of the period; by default now.
    pub before: Option<String>,
    /// `user`, which is the default, `project` or `node`.
    pub by: Option<String>,
}

/// The answer to a [`UsageRequest`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// In order of name.
    pub rows: Vec<UsageRow>,
}

/// What one user, project or node has booked within the period.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UsageRow {
    /// Empty for bookings that have no project.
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
