//! A snapshot as a view shows it.

use std::sync::Weak;

use crate::base::values::TermId;
use crate::knowledge::catalog::Catalog;
use crate::snapshot::Knowledge;

/// One snapshot as a view shows it.
pub struct Viewed {
    pub(super) of: Weak<Knowledge>,
    pub knowledge: Knowledge,
    pub catalog: Catalog,
    /// `None` for all.
    pub nodes: Option<Vec<TermId>>,
}
