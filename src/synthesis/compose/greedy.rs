//! Actions that reach the goal, with no proof that they are the fewest.

use super::task::{ActionId, GOAL, Task};

impl Task {
    /// Each fact from the action that gives it soonest.
    pub fn soonest(&self) -> Option<Vec<ActionId>> {
        let layers = self.layers(&self.all(), &mut 0).actions;
        let (mut chosen, mut pending) = (Vec::new(), vec![GOAL]);
        while let Some(fact) = pending.pop() {
            let id = *self.producers[fact as usize].iter().min_by_key(|id| (layers[**id], !chosen.contains(*id)))?;
            if !chosen.contains(&id) {
                chosen.push(id);
                pending.extend(&self.actions[id].needs);
            }
        }
        Some(chosen)
    }

    /// Again and again, from the smallest landmark, the action that leaves the fewest landmarks.
    pub fn guided(&self, budget: u64) -> Option<Vec<ActionId>> {
        let (all, mut chosen, mut work) = (self.undominated(&mut 0), Vec::new(), 0);
        let mut landmarks = self.landmarks(&all, &chosen, &mut work)?;
        while let Some(smallest) = landmarks.into_iter().min_by_key(Vec::len) {
            let outcomes = smallest.into_iter().map_while(|id| {
                let left = self.landmarks(&all, &[&chosen[..], &[id]].concat(), &mut work)?;
                (work <= budget).then_some((id, left))
            });
            let (id, left) = outcomes.min_by_key(|(_, left)| left.len())?;
            chosen.push(id);
            landmarks = left;
        }
        Some(chosen)
    }
}
