//! A snapshot as a view shows it.

use std::sync::Weak;

use crate::base::values::TermId;
use crate::knowledge::catalog::Catalog;
use crate::snapshot::Snapshot;

/// One snapshot as a view shows it.
pub struct AppliedView {
    /// The real snapshot that the view was applied to.
    pub(super) of: Weak<Snapshot>,
    pub snapshot: Snapshot,
    pub catalog: Catalog,
    /// The nodes in the view, or `None` if it has no filter and so shows all.
    pub nodes: Option<Vec<TermId>>,
}
