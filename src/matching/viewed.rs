//! A snapshot as a view shows it.

use std::sync::Weak;

use crate::base::values::TermId;
use crate::knowledge::catalog::Catalog;
use crate::snapshot::Snapshot;

/// One snapshot as a view shows it.
pub struct Viewed {
    pub(super) of: Weak<Snapshot>,
    pub snapshot: Snapshot,
    pub catalog: Catalog,
    /// `None` for all.
    pub nodes: Option<Vec<TermId>>,
}
