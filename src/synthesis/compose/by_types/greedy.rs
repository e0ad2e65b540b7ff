//! Greedy planners. They find actions that reach the goal, with no proof that these are the fewest.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::rc::Rc;

use super::task::{ActionId, GOAL, Task};

impl Task {
    /// Works backwards from the goal, and takes each fact from the action that adds it in the earliest layer.
    pub fn greedy_by_layer(&self) -> Option<Vec<ActionId>> {
        let layers = self.layers(&self.all(), &mut 0).actions;
        let mut chosen = Vec::new();
        let mut pending = vec![GOAL];
        while let Some(fact) = pending.pop() {
            let id = *self.producers[fact as usize].iter().min_by_key(|id| (layers[**id], !chosen.contains(*id)))?;
            if !chosen.contains(&id) {
                chosen.push(id);
                pending.extend(&self.actions[id].preconditions);
            }
        }
        Some(chosen)
    }

    /// Works forwards, and keeps for each fact the smallest set of actions found to reach it. An action's set is the
    /// union of the sets for its preconditions, plus the action itself.
    pub fn greedy_by_size(&self) -> Option<Vec<ActionId>> {
        let mut sets = vec![None::<Rc<[ActionId]>>; self.consumers.len()];
        let mut met = vec![0; self.actions.len()];
        let starters = (0..self.actions.len()).filter(|id| self.actions[*id].preconditions.is_empty());
        let mut queue: BinaryHeap<_> = starters.map(|id| Reverse((1, id, Rc::<[_]>::from([id])))).collect();
        while sets[GOAL as usize].is_none() {
            let Reverse((_, id, set)) = queue.pop()?;
            for &fact in &self.actions[id].adds {
                if sets[fact as usize].is_some() {
                    continue;
                }
                sets[fact as usize] = Some(set.clone());
                for &next in &self.consumers[fact as usize] {
                    let preconditions = &self.actions[next].preconditions;
                    met[next] += 1;
                    if met[next] == preconditions.len() {
                        let earlier = preconditions
                            .iter()
                            .flat_map(|precondition| sets[*precondition as usize].as_deref())
                            .flatten();
                        let union: BTreeSet<_> = earlier.copied().chain([next]).collect();
                        queue.push(Reverse((union.len(), next, union.into_iter().collect())));
                    }
                }
            }
        }
        sets[GOAL as usize].as_deref().map(<[_]>::to_vec)
    }
}
