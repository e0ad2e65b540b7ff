//! Actions that reach the goal, with no proof that they are the fewest.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::rc::Rc;

use super::task::{ActionId, GOAL, Task};

impl Task {
    /// Each fact from the action that gives it soonest.
    pub fn soonest(&self) -> Option<Vec<ActionId>> {
        let layers = self.layers(&self.all(), &mut 0).actions;
        let mut chosen = Vec::new();
        let mut pending = vec![GOAL];
        while let Some(fact) = pending.pop() {
            let id = *self.producers[fact as usize].iter().min_by_key(|id| (layers[**id], !chosen.contains(*id)))?;
            if !chosen.contains(&id) {
                chosen.push(id);
                pending.extend(&self.actions[id].needs);
            }
        }
        Some(chosen)
    }

    /// Each fact by the smallest set of actions that is found for it, which is made of the sets for one action's needs.
    pub fn thriftiest(&self) -> Option<Vec<ActionId>> {
        let mut sets = vec![None::<Rc<[ActionId]>>; self.consumers.len()];
        let mut met = vec![0; self.actions.len()];
        let starters = (0..self.actions.len()).filter(|id| self.actions[*id].needs.is_empty());
        let mut queue: BinaryHeap<_> = starters.map(|id| Reverse((1, id, Rc::<[_]>::from([id])))).collect();
        while sets[GOAL as usize].is_none() {
            let Reverse((_, id, set)) = queue.pop()?;
            for &fact in &self.actions[id].adds {
                if sets[fact as usize].is_some() {
                    continue;
                }
                sets[fact as usize] = Some(set.clone());
                for &next in &self.consumers[fact as usize] {
                    let needs = &self.actions[next].needs;
                    met[next] += 1;
                    if met[next] == needs.len() {
                        let earlier = needs.iter().flat_map(|need| sets[*need as usize].as_deref()).flatten();
                        let union: BTreeSet<_> = earlier.copied().chain([next]).collect();
                        queue.push(Reverse((union.len(), next, union.into_iter().collect())));
                    }
                }
            }
        }
        sets[GOAL as usize].as_deref().map(<[_]>::to_vec)
    }
}
