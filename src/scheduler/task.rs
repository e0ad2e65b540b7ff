//! One part of a job: nodes that meet one goal, for one length of time.

use std::sync::Arc;

use super::candidates::Candidates;
use crate::base::values::Seconds;

/// Goals or steps in one request.
pub const MAX_TASKS: usize = 256;

#[derive(Clone)]
pub struct Task {
    pub candidates: Arc<Candidates>,
    pub length: Seconds,
    pub step: Option<String>,
    /// The positions of the tasks that it waits for, all before its own.
    pub after: Vec<usize>,
}
