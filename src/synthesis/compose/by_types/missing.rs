//! Finds the further facts that would have to be given for an unreachable goal to be reached.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::task::{ActionId, Fact, GOAL, Task};

impl Task {
    /// Finds a few facts that would make the goal reachable, each with an action that needs it. Facts that no action
    /// adds are preferred, and the wanted data itself is never proposed. The result is empty if no facts would help.
    pub fn missing(&self) -> BTreeMap<Fact, ActionId> {
        let wanted: Vec<_> =
            self.producers[GOAL as usize].iter().flat_map(|id| &self.actions[*id].preconditions).collect();
        let weight = |fact: &Fact| if self.producers[*fact as usize].is_empty() { 2 } else { 3 };
        // The search is like Dijkstra's. A label is one way to make a fact hold. It consists of the total weight of the
        // facts that must be supplied, the depth at which the fact then holds, the fact, the facts to supply, and the
        // action that adds the fact. The label with the least weight is settled first.
        let label = |fact: Fact, supplied: Vec<Fact>, depth: u32, by: Option<ActionId>| {
            Reverse((supplied.iter().map(weight).sum::<u32>(), depth, fact, supplied, by))
        };
        let needed = (0..self.consumers.len() as Fact).filter(|fact| !self.consumers[*fact as usize].is_empty());
        let mut queue: BinaryHeap<_> =
            needed.filter(|fact| !wanted.contains(&fact)).map(|fact| label(fact, vec![fact], 0, None)).collect();
        let mut settled: Vec<Option<(Vec<Fact>, Option<ActionId>)>> = vec![None; self.consumers.len()];
        let mut lacking: Vec<_> = self.actions.iter().map(|action| action.preconditions.len()).collect();
        let mut ready: Vec<_> = (0..lacking.len()).filter(|id| lacking[*id] == 0).map(|id| (id, 0)).collect();
        while settled[GOAL as usize].is_none() {
            for (id, depth) in ready.drain(..) {
                let preconditions =
                    self.actions[id].preconditions.iter().filter_map(|fact| settled[*fact as usize].as_ref());
                let mut supplied: Vec<_> = preconditions.flat_map(|(supplied, _)| supplied).copied().collect();
                supplied.sort_unstable();
                supplied.dedup();
                let open = self.actions[id].adds.iter().filter(|fact| settled[**fact as usize].is_none());
                queue.extend(open.map(|fact| label(*fact, supplied.clone(), depth + 1, Some(id))));
            }
            let Some(Reverse((_, depth, fact, supplied, by))) = queue.pop() else { return BTreeMap::new() };
            if settled[fact as usize].is_none() {
                settled[fact as usize] = Some((supplied, by));
                for &id in &self.consumers[fact as usize] {
                    lacking[id] -= 1;
                    if lacking[id] == 0 {
                        ready.push((id, depth));
                    }
                }
            }
        }

        // Walk back from the goal, and collect the facts that were supplied and not added by an action.
        let mut missing = BTreeMap::new();
        let mut pending = vec![(GOAL, 0)];
        while let Some((fact, consumer)) = pending.pop() {
            match settled[fact as usize].take() {
                Some((_, Some(id))) => {
                    pending.extend(self.actions[id].preconditions.iter().map(|precondition| (*precondition, id)))
                }
                Some((_, None)) => {
                    missing.insert(fact, consumer);
                }
                None => {}
            }
        }
        missing
    }
}
