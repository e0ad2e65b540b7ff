//! A cache of what one resource request would take of each node. It outlives the snapshots that change only nodes'
//! values. Otherwise, after each report of a node's load, the next booking would work out every busy node again.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::base::diagnostic::Result;
use crate::base::values::TermId;
use crate::matching::Obstacle;
use crate::planning::Need;

pub type Outcome = Arc<Result<Need, Obstacle>>;

#[derive(Default)]
pub struct KnownNeeds(Mutex<imbl::OrdMap<TermId, Outcome>>);

impl KnownNeeds {
    pub fn get(&self, node: TermId, work_out: impl FnOnce() -> Result<Need, Obstacle>) -> Outcome {
        let known = self.0.lock().get(&node).cloned();
        known.unwrap_or_else(|| {
            let outcome = Arc::new(work_out());
            self.0.lock().insert(node, outcome.clone());
            outcome
        })
    }

    /// Returns a copy of the cache that has forgotten these nodes.
    pub fn without(&self, nodes: &BTreeSet<TermId>) -> Self {
        let mut kept = self.0.lock().clone();
        for node in nodes {
            kept.remove(node);
        }
        Self(kept.into())
    }
}
