//! A set of actions that reaches the goal, and what could stand in for each.

use fixedbitset::FixedBitSet;

use super::task::{ActionId, GOAL, Task};

pub struct Plan {
    /// Each step's layer, from 1, and its choices, of which the first is the plan's own. In order of layer.
    pub steps: Vec<(usize, Vec<ActionId>)>,
    pub vagueness: u32,
}

impl Plan {
    /// Any combination of the choices is a plan too, with no more layers and no more risk.
    pub fn new(task: &Task, schedule: &[Vec<ActionId>], layer_limit: Option<u32>, work: &mut u64) -> Self {
        let own: Vec<_> = schedule.iter().flatten().copied().collect();
        let facts = |list: &[u32]| list.iter().map(|fact| *fact as usize).collect::<Vec<_>>();
        // What later steps need, less what an earlier one has been given to supply.
        let mut owed = FixedBitSet::with_capacity(task.consumers.len());
        owed.extend(own.iter().flat_map(|id| facts(&task.actions[*id].needs)).chain([GOAL as usize]));
        let mut certain = FixedBitSet::with_capacity(task.consumers.len());
        let mut families: Vec<_> = own.iter().map(|id| task.actions[*id].family).collect();

        let mut steps = Vec::new();
        for (layer, ids) in schedule.iter().enumerate() {
            let mut gained = Vec::new();
            for &id in ids {
                let action = &task.actions[id];
                let duties: Vec<_> = action.adds.iter().filter(|fact| owed[**fact as usize]).collect();
                duties.iter().for_each(|fact| owed.remove(**fact as usize));
                let mut choices = vec![id];
                let mut common = action.adds.clone();
                for &other in duties.first().map_or(&[][..], |fact| &task.producers[**fact as usize]) {
                    let rival = &task.actions[other];
                    let swapped = || own.iter().map(|it| if *it == id { other } else { *it }).collect::<Vec<_>>();
                    *work += 1;
                    if rival.risk <= action.risk
                        && rival.needs.iter().all(|fact| certain[*fact as usize])
                        && duties.iter().all(|fact| rival.adds.binary_search(fact).is_ok())
                        && !families.contains(&rival.family)
                        && task.padding(&swapped(), layer_limit).is_none()
                    {
                        *work += 20 * (own.len() * own.len()) as u64;
                        common.retain(|fact| rival.adds.binary_search(fact).is_ok());
                        families.push(rival.family);
                        choices.push(other);
                    }
                }
                gained.extend(facts(&common));
                steps.push((layer + 1, choices));
            }
            certain.extend(gained);
        }
        Self { steps, vagueness: own.iter().map(|id| task.actions[*id].vagueness).sum() }
    }

    pub fn layers(&self) -> usize {
        self.steps.last().map_or(0, |(layer, _)| *layer)
    }

    pub fn own(&self) -> Vec<ActionId> {
        self.steps.iter().map(|(_, choices)| choices[0]).collect()
    }

    /// Whether the actions are one combination of its choices.
    pub fn covers(&self, actions: &[ActionId]) -> bool {
        actions.len() == self.steps.len()
            && self.steps.iter().all(|(_, choices)| choices.iter().any(|choice| actions.contains(choice)))
    }
}
