//! One part of a job: nodes that meet one goal, for one length of time.

use std::sync::Arc;

use super::candidates::Candidates;
use crate::base::values::Seconds;

/// The most goals or workflow steps that one request may have.
pub const MAX_TASKS: usize = 256;

#[derive(Clone)]
pub struct Task {
    pub candidates: Arc<Candidates>,
    pub length: Seconds,
    /// The name of the step's tool, if the task is part of a workflow.
    pub step: Option<String>,
    /// The positions of the tasks that this one waits for. They all come before it.
    pub after: Vec<usize>,
}
