//! Finds action landmarks, which are sets of actions of which every plan has at least one, and dominated actions.

use fixedbitset::FixedBitSet;

use super::task::{ActionId, GOAL, Task, UNREACHED};

impl Task {
    /// Finds disjoint landmarks for the plans that extend `chosen` with `allowed` actions, so their number is a lower
    /// bound on the actions still to add. This is Helmert and Domshlak's landmark cut (LM-cut). Returns `None` if there
    /// is no such plan.
    pub fn landmarks(&self, allowed: &FixedBitSet, chosen: &[ActionId], work: &mut u64) -> Option<Vec<Vec<ActionId>>> {
        let mut free = self.set_of(chosen.iter().copied());
        let mut landmarks = Vec::new();
        loop {
            let costs = self.costs(allowed, &free, work);
            // A chosen action that cannot run would be redundant, so the preconditions of the chosen actions are goals
            // too.
            let goals = chosen.iter().flat_map(|id| &self.actions[*id].preconditions).copied().chain([GOAL]);
            let costliest = goals.max_by_key(|fact| costs.facts[*fact as usize])?;
            match costs.facts[costliest as usize] {
                UNREACHED => return None,
                0 => return Some(landmarks),
                _ => {}
            }
            // The goal zone holds the facts from which actions of no cost (those in `free`) lead to the costliest goal.
            // Every plan needs an action outside `free` that adds a fact of the zone.
            let mut goal_zone = FixedBitSet::with_capacity(self.consumers.len());
            let mut pending = vec![costliest];
            let mut entries = Vec::new();
            while let Some(fact) = pending.pop() {
                *work += self.producers[fact as usize].len() as u64;
                for &id in self.producers[fact as usize].iter().filter(|id| costs.actions[**id] != UNREACHED) {
                    if !free[id] {
                        entries.push(id);
                    } else if let Some(supporter) = costs.supporters[id] {
                        let was_in_zone = goal_zone.put(supporter as usize);
                        if !was_in_zone {
                            pending.push(supporter);
                        }
                    }
                }
            }
            // The next landmark consists of the actions that enter the goal zone from outside it. `put` gives each of
            // them no cost in the next round, and also drops duplicates.
            entries.retain(|id| {
                !self.actions[*id].preconditions.iter().any(|precondition| goal_zone[*precondition as usize])
                    && !free.put(*id)
            });
            entries.sort_unstable();
            landmarks.push(entries);
        }
    }

    /// Finds the allowed actions that would make some fact true sooner than the `chosen` ones do. A plan needs one of
    /// them if the chosen actions reach the goal in too many layers.
    pub fn shortcuts(&self, allowed: &FixedBitSet, chosen: &[ActionId], work: &mut u64) -> Vec<ActionId> {
        let layers = self.layers(&self.set_of(chosen.iter().copied()), work).facts;
        let is_shortcut = |id: &ActionId| {
            let action = &self.actions[*id];
            let after = action.preconditions.iter().map(|fact| layers[*fact as usize]).max().unwrap_or(0);
            action.adds.iter().any(|fact| after.saturating_add(1) < layers[*fact as usize])
        };
        allowed.ones().filter(is_shortcut).collect()
    }

    /// Finds the actions that no other dominates. An action dominates another if it has no further preconditions, adds
    /// at least the same facts, and has no more risk. Of equal actions, one is kept.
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
                    && is_within(&rival.preconditions, &action.preconditions)
                    && is_within(&action.adds, &rival.adds)
            };
            let is_dominated = rivals.is_none_or(|rivals| rivals.iter().any(dominates));
            kept.set(id, !is_dominated);
        }
        kept
    }
}
