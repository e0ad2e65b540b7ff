//! Landmarks: sets of actions, one of which every plan must have.

use fixedbitset::FixedBitSet;

use super::task::{ActionId, GOAL, Task, UNREACHED};

impl Task {
    /// Disjoint landmarks for the plans that add allowed actions to those chosen, so their number is a lower
    /// bound on what is still to add. This is Helmert and Domshlak's landmark cut. `None` if there is no such plan.
    pub fn landmarks(&self, allowed: &FixedBitSet, chosen: &[ActionId], work: &mut u64) -> Option<Vec<Vec<ActionId>>> {
        let mut free = self.set_of(chosen.iter().copied());
        let mut landmarks = Vec::new();
        loop {
            let costs = self.costs(allowed, &free, work);
            // A chosen action that cannot run would be padding, so its needs are goals too.
            let goals = chosen.iter().flat_map(|id| &self.actions[*id].needs).copied().chain([GOAL]);
            let dearest = goals.max_by_key(|fact| costs.facts[*fact as usize])?;
            match costs.facts[dearest as usize] {
                UNREACHED => return None,
                0 => return Some(landmarks),
                _ => {}
            }
            // The facts from which free actions lead to the goal. Every plan pays to get among them.
            let mut zone = FixedBitSet::with_capacity(self.consumers.len());
            let mut pending = vec![dearest];
            let mut entries = Vec::new();
            while let Some(fact) = pending.pop() {
                *work += self.producers[fact as usize].len() as u64;
                for &id in self.producers[fact as usize].iter().filter(|id| costs.actions[**id] != UNREACHED) {
                    match free[id] {
                        true => pending.extend(costs.dearest[id].filter(|need| !zone.put(*need as usize))),
                        false => entries.push(id),
                    }
                }
            }
            entries.retain(|id| !self.actions[*id].needs.iter().any(|need| zone[*need as usize]) && !free.put(*id));
            entries.sort_unstable();
            landmarks.push(entries);
        }
    }

    /// For chosen actions that reach the goal too late: the others that would bring some fact about sooner.
    pub fn shortcuts(&self, allowed: &FixedBitSet, chosen: &[ActionId], work: &mut u64) -> Vec<ActionId> {
        let layers = self.layers(&self.set_of(chosen.iter().copied()), work).facts;
        let is_shortcut = |id: &ActionId| {
            let action = &self.actions[*id];
            let after = action.needs.iter().map(|fact| layers[*fact as usize]).max().unwrap_or(0);
            action.adds.iter().any(|fact| after.saturating_add(1) < layers[*fact as usize])
        };
        allowed.ones().filter(is_shortcut).collect()
    }

    /// The actions that no other can always stand in for, by needing no more and adding no less.
    pub fn undominated(&self, work: &mut u64) -> FixedBitSet {
        let is_within = |few: &[u32], many: &[u32]| few.iter().all(|fact| many.binary_search(fact).is_ok());
        let mut kept = self.all();
        for (id, action) in self.actions.iter().enumerate() {
            let rivals = action.adds.iter().map(|fact| &self.producers[*fact as usize]).min_by_key(|it| it.len());
            let dominates = |other: &ActionId| {
                let rival = &self.actions[*other];
                *work += 1;
                *other != id
                    && kept[*other]
                    && rival.risk <= action.risk
                    && is_within(&rival.needs, &action.needs)
                    && is_within(&action.adds, &rival.adds)
            };
            let is_dominated = rivals.is_none_or(|rivals| rivals.iter().any(dominates));
            kept.set(id, !is_dominated);
        }
        kept
    }
}
