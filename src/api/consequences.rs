//! What a dry run finds that a load or an import would lead to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What would follow from a change to the sources. New contradictions and violations are among the reply's warnings.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Consequences {
    /// The classes that would gain or lose members: the defined ones first, and then by name.
    pub classes: Vec<MembershipChange>,
    /// The names of the rules that would come.
    pub rules_added: Vec<String>,
    /// The names of the rules that would be replaced by different ones.
    pub rules_changed: Vec<String>,
    /// The names of the rules that would go.
    pub rules_removed: Vec<String>,
    /// The bookings that could not stay as they are.
    pub bookings: Vec<AffectedBooking>,
}

/// How the members of one class would change.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct MembershipChange {
    /// The name that a goal uses for the class.
    pub class: String,
    /// How many members it would gain.
    pub gains: usize,
    /// How many members it would lose.
    pub loses: usize,
    /// The names of the first few that it would gain.
    pub gained: Vec<String>,
    /// The names of the first few that it would lose.
    pub lost: Vec<String>,
}

/// A booking that would be moved, or flagged because it has nowhere to go.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct AffectedBooking {
    /// The booking's id.
    pub id: String,
    /// Who holds it.
    pub owner: String,
    /// Why it could not stay.
    pub cause: String,
    /// The nodes or cards that it would move to. It is absent if the booking would be flagged.
    pub moves_to: Option<String>,
}
