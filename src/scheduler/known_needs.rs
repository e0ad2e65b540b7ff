//! What one order would take of each node that has been looked at. It outlives the snapshots that change only
//! nodes' values, or else each report of a node's load would have the next booking work out every busy node again.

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

    pub fn without(&self, nodes: &BTreeSet<TermId>) -> Self {
        let mut kept = self.0.lock().clone();
        nodes.iter().for_each(|node| _ = kept.remove(node));
        Self(kept.into())
    }
}
