//! The verdict of a check.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a check of some files came to. The reply's warnings give the details.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CheckVerdict {
    /// Whether there are no mistakes, violations or unmet expectations. A strict check also needs `ignored` and
    /// `shape_warnings` to be 0.
    pub passed: bool,
    /// How many warnings are about mistakes in the files.
    pub mistakes: usize,
    /// How many warnings are about valid input that goes unused.
    pub ignored: usize,
    /// How many SHACL shapes have targets, in the files and in the database.
    pub shapes: usize,
    /// How many violations of those shapes there are.
    pub violations: usize,
    /// How many further results have the severity `sh:Warning` or `sh:Info`.
    pub shape_warnings: usize,
    /// How many expectations were tested.
    pub expectations: usize,
    /// How many expectations were not met, or could not be read.
    pub unmet: usize,
}
