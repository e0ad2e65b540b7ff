//! A plan: a set of actions that reaches the goal, with the actions that could replace each of them.

use fixedbitset::FixedBitSet;

use super::task::{ActionId, GOAL, Task};

pub struct Plan {
    /// The steps in order of layer. Each has its layer, counted from 1, and its choices: first the action that the
    /// search chose, and then those that could replace it.
    pub steps: Vec<(usize, Vec<ActionId>)>,
    pub vagueness: u32,
}

impl Plan {
    /// Makes a plan from actions that are arranged in layers, and finds the actions that could replace each one. Any
    /// combination of these choices is a plan too, with no more layers and no more risk.
    pub fn new(task: &Task, schedule: &[Vec<ActionId>], layer_limit: Option<u32>, work: &mut u64) -> Self {
        let own: Vec<_> = schedule.iter().flatten().copied().collect();
        let facts = |list: &[u32]| list.iter().map(|fact| *fact as usize).collect::<Vec<_>>();
        // The facts that the plan needs and that no step so far is responsible for adding.
        let mut owed = FixedBitSet::with_capacity(task.consumers.len());
        owed.extend(own.iter().flat_map(|id| facts(&task.actions[*id].preconditions)).chain([GOAL as usize]));
        // The facts that hold after the earlier layers, whichever choices are taken there.
        let mut certain = FixedBitSet::with_capacity(task.consumers.len());
        let mut mutex_groups: Vec<_> = own.iter().map(|id| task.actions[*id].mutex_group).collect();

        let mut steps = Vec::new();
        for (layer, ids) in schedule.iter().enumerate() {
            let mut gained = Vec::new();
            for &id in ids {
                let action = &task.actions[id];
                let duties: Vec<_> = action.adds.iter().filter(|fact| owed[**fact as usize]).collect();
                for fact in &duties {
                    owed.remove(**fact as usize);
                }
                let mut choices = vec![id];
                let mut common = action.adds.clone();
                for &other in duties.first().map_or(&[][..], |fact| &task.producers[**fact as usize]) {
                    let rival = &task.actions[other];
                    let swapped = || own.iter().map(|it| if *it == id { other } else { *it }).collect::<Vec<_>>();
                    *work += 1;
                    if rival.risk <= action.risk
                        && rival.preconditions.iter().all(|fact| certain[*fact as usize])
                        && duties.iter().all(|fact| rival.adds.binary_search(fact).is_ok())
                        && !mutex_groups.contains(&rival.mutex_group)
                        && task.redundant_action(&swapped(), layer_limit).is_none()
                    {
                        *work += 20 * (own.len() * own.len()) as u64;
                        common.retain(|fact| rival.adds.binary_search(fact).is_ok());
                        mutex_groups.push(rival.mutex_group);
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

    /// Whether `actions` can be obtained by picking one of the choices for each step of this plan.
    pub fn covers(&self, actions: &[ActionId]) -> bool {
        actions.len() == self.steps.len()
            && self.steps.iter().all(|(_, choices)| choices.iter().any(|choice| actions.contains(choice)))
    }

    /// Whether every combination of the choices of `other` is also a combination of this plan's choices.
    pub fn includes(&self, other: &Self) -> bool {
        let includes_a_step =
            |own: &[ActionId]| other.steps.iter().any(|(_, choices)| choices.iter().all(|choice| own.contains(choice)));
        other.steps.len() == self.steps.len() && self.steps.iter().all(|(_, own)| includes_a_step(own))
    }
}
