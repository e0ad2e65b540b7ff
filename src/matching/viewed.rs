//! The result of applying a view, with its filter and its overridden values, to a snapshot.

use std::sync::Weak;

use crate::base::values::TermId;
use crate::knowledge::catalog::Catalog;
use crate::snapshot::Snapshot;

/// A copy of a snapshot with a view's overrides applied, and the nodes that the view shows.
pub struct AppliedView {
    /// The real snapshot that the view was applied to.
    pub(super) of: Weak<Snapshot>,
    pub snapshot: Snapshot,
    pub catalog: Catalog,
    /// The nodes in the view, or `None` if it has no filter and so shows all.
    pub nodes: Option<Vec<TermId>>,
}
