//! Reads and writes the database's record of which provider owns which source.

use crate::base::diagnostic::Result;
use crate::snapshot::Owners;
use crate::storage::Tables;

/// The setting that holds the owners. It changes only together with the log, so a check that is made at one log
/// position holds for a commit at that position.
const SETTING: &str = "owners";

pub fn stored_owners(tables: Tables<'_>) -> Result<Owners> {
    Ok(tables.setting(SETTING)?.unwrap_or_default())
}

pub fn store_owners(tables: Tables<'_>, owners: &Owners) -> Result<()> {
    tables.set(SETTING, owners)
}
