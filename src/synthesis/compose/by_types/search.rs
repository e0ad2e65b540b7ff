//! Finds the shortest plans by iterative deepening. The search branches on landmarks, which are sets of actions of
//! which every plan needs at least one.
//!
//! A branch takes one action of a landmark and forbids the landmark's earlier actions, so no set of actions is visited
//! twice.

use std::ops::ControlFlow::{self, Break, Continue};

use fixedbitset::FixedBitSet;

use super::plan::Plan;
use super::task::{ActionId, GOAL, Task, UNREACHED};
use crate::base::deadline::Deadline;
use crate::synthesis::compose::problem::{IMPROVEMENT_WORK, Objective};

#[derive(Clone, Copy)]
pub struct SearchOptions {
    pub objective: Objective,
    /// The most plans to return.
    pub limit: usize,
    /// Whether to spend the whole budget, if need be, on finding `limit` plans.
    pub must_reach_limit: bool,
    /// The most that the risks of a plan's actions may add up to. A risk is the negative logarithm of a reliability.
    pub max_risk: f64,
    /// The limit on the search's work, in elementary operations.
    pub budget: u64,
}

pub struct Outcome {
    /// The plans, best first.
    pub plans: Vec<Plan>,
    /// Whether the first plan is proven to be the shortest, or it is proven that there is none.
    pub is_minimal: bool,
    /// False if the budget ended the search.
    pub is_complete: bool,
}

/// The plans that one pass looks for: they have exactly `size` actions, and at most `layers` layers.
#[derive(Clone, Copy)]
struct Bound {
    layers: Option<u32>,
    size: usize,
}

/// Why a search ended before it had tried everything.
enum Stop {
    Enough,
    OutOfWork,
}

struct Search<'a> {
    task: &'a Task,
    options: SearchOptions,
    deadline: &'a Deadline,
    /// Whether any two actions exclude each other.
    has_mutex_groups: bool,
    /// The operations spent so far.
    work: u64,
    /// The value of `work` after which optional improvements stop.
    improve_until: u64,
    plans: Vec<Plan>,
    bound: Bound,
    /// The smallest size that this pass rejected as too large, which is the bound for the next pass.
    next_size: Option<usize>,
    /// Whether the bound on layers ruled anything out, so that raising it could give more plans.
    was_late: bool,
}

/// Finds the best plans. If the budget runs out before the first is found, it falls back on a greedy plan.
pub fn solve(task: &Task, options: SearchOptions, deadline: &Deadline) -> Outcome {
    let mut mutex_groups = rustc_hash::FxHashSet::default();
    let has_mutex_groups = !task.actions.iter().all(|action| mutex_groups.insert(action.mutex_group));
    let earliest = task.layers(&task.all(), &mut 0).facts[GOAL as usize];
    if earliest == UNREACHED {
        return Outcome { plans: Vec::new(), is_minimal: true, is_complete: true };
    }
    let bound = Bound { layers: (options.objective == Objective::Layers).then_some(earliest), size: 0 };
    let mut search = Search {
        task,
        deadline,
        options: SearchOptions { limit: 1, ..options },
        has_mutex_groups,
        work: 0,
        improve_until: 0,
        plans: Vec::new(),
        bound,
        next_size: None,
        was_late: false,
    };

    // The first search looks for one shortest plan, so it can leave out each action that another can always replace.
    // The second search needs all actions, to rank the plans and find alternatives.
    let essential = if has_mutex_groups { task.all() } else { task.undominated(&mut search.work) };
    let flow = search.deepen(&essential);
    if search.plans.is_empty() {
        let is_complete = flow.is_continue();
        let plans = Vec::from_iter(if is_complete { None } else { search.greedy_plan() });
        return Outcome { plans, is_minimal: is_complete, is_complete };
    }
    search.options = options;
    search.improve_until = search.work + IMPROVEMENT_WORK;
    let is_complete = !matches!(search.deepen(&task.all()), Break(Stop::OutOfWork));
    Outcome { plans: search.plans, is_minimal: true, is_complete }
}

impl Search<'_> {
    /// Raises the bound, pass by pass, until there are enough plans or no more exist.
    fn deepen(&mut self, allowed: &FixedBitSet) -> ControlFlow<Stop> {
        loop {
            self.next_size = None;
            self.explore(allowed.clone(), Vec::new())?;
            if self.plans.len() >= self.options.limit {
                return Break(Stop::Enough);
            }
            if let Some(size) = self.next_size {
                self.bound.size = size;
            } else if let Some(layers) = self.bound.layers
                && self.was_late
            {
                self.was_late = false;
                self.bound = Bound { layers: Some(layers + 1), size: 0 };
            } else {
                return Continue(());
            }
        }
    }

    /// Searches for the plans within the bound that extend `chosen` with `allowed` actions.
    fn explore(&mut self, mut allowed: FixedBitSet, mut chosen: Vec<ActionId>) -> ControlFlow<Stop> {
        let task = self.task;
        let has_enough = self.plans.len() >= self.options.limit;
        if self.work > self.improve_until && (has_enough || !(self.options.must_reach_limit || self.plans.is_empty())) {
            return Break(Stop::Enough);
        }
        if self.work > self.options.budget || self.deadline.has_passed() {
            return Break(Stop::OutOfWork);
        }
        if let Some(layers) = self.bound.layers {
            let useful = task.relevant_within(&allowed, layers, &mut self.work);
            self.was_late = self.was_late || useful != task.relevant_within(&allowed, UNREACHED - 1, &mut self.work);
            allowed = useful;
        }
        let landmarks = task.landmarks(&allowed, &chosen, &mut self.work);
        let Some(mut landmarks) = landmarks.filter(|_| chosen.iter().all(|id| allowed[*id])) else {
            return Continue(());
        };
        if let Some(schedule) = task.schedule(chosen.iter().copied()) {
            if self.bound.layers.is_none_or(|layers| schedule.len() <= layers as usize) {
                self.record(&chosen, &schedule);
                return Continue(());
            }
            self.was_late = true;
            landmarks = vec![task.shortcuts(&allowed, &chosen, &mut self.work)];
        }

        // Each landmark is sorted by vagueness, so the first actions give a lower bound on the plan's vagueness.
        let size = chosen.len() + landmarks.len();
        let firsts = chosen.iter().chain(landmarks.iter().filter_map(|landmark| landmark.first()));
        let vagueness: u32 = firsts.map(|id| task.actions[*id].vagueness).sum();
        let safest = landmarks.iter().map(|it| it.iter().map(|id| task.actions[*id].risk).fold(f64::MAX, f64::min));
        if landmarks.iter().any(Vec::is_empty) || self.risk(&chosen) + safest.sum::<f64>() > self.options.max_risk {
            return Continue(());
        }
        if size > self.bound.size {
            self.reject_size(size);
            return Continue(());
        }
        // A plan of this size is already at the bound, so it has room for one action from each landmark and no other.
        if size == self.bound.size {
            let within = task.set_of(chosen.iter().chain(landmarks.iter().flatten()).copied());
            if within != allowed {
                self.reject_size(size + 1);
            }
            allowed = within;
        }

        let forced: Vec<_> = landmarks.iter().filter(|it| it.len() == 1).map(|landmark| landmark[0]).collect();
        if !forced.is_empty() {
            for id in forced {
                self.choose(id, &mut allowed, &mut chosen);
            }
            return self.explore(allowed, chosen);
        }
        let smallest = landmarks.into_iter().min_by_key(Vec::len).unwrap_or_default();
        for &id in &smallest {
            let least = vagueness + task.actions[id].vagueness - task.actions[smallest[0]].vagueness;
            let bar = self.plans.get(self.options.limit - 1).filter(|last| last.steps.len() == self.bound.size);
            if bar.is_some_and(|last| least >= last.vagueness) {
                break;
            }
            let mut narrower = allowed.clone();
            let mut more = chosen.clone();
            self.choose(id, &mut narrower, &mut more);
            self.explore(narrower, more)?;
            allowed.remove(id);
        }
        Continue(())
    }

    /// Adds an action to `chosen`, and removes from `allowed` the other actions of its mutex group, which exclude it.
    fn choose(&self, id: ActionId, allowed: &mut FixedBitSet, chosen: &mut Vec<ActionId>) {
        chosen.push(id);
        if !self.has_mutex_groups {
            return;
        }
        let mutex_group = self.task.actions[id].mutex_group;
        for (other, action) in self.task.actions.iter().enumerate() {
            if other != id && action.mutex_group == mutex_group {
                allowed.remove(other);
            }
        }
    }

    fn reject_size(&mut self, size: usize) {
        self.next_size = Some(self.next_size.map_or(size, |least| least.min(size)));
    }

    fn risk(&self, actions: &[ActionId]) -> f64 {
        actions.iter().map(|id| self.task.actions[*id].risk).sum()
    }

    /// Records `chosen` as a plan if it meets the bounds. It is skipped if it has a redundant action, or if a recorded
    /// plan that is no worse already offers the same actions among its steps' alternatives.
    fn record(&mut self, chosen: &[ActionId], schedule: &[Vec<ActionId>]) {
        let vagueness: u32 = chosen.iter().map(|id| self.task.actions[*id].vagueness).sum();
        self.work += 20 * (chosen.len() * schedule.len() + self.plans.len()) as u64;
        if chosen.len() != self.bound.size
            || self.risk(chosen) > self.options.max_risk
            || self.plans.iter().any(|plan| plan.covers(chosen) && plan.vagueness <= vagueness)
            || self.task.redundant_action(chosen, self.bound.layers).is_some()
        {
            return;
        }
        let new = Plan::new(self.task, schedule, self.bound.layers, &mut self.work);
        let by_layers = self.options.objective == Objective::Layers;
        let merit =
            |plan: &Plan| (plan.layers() * usize::from(by_layers), plan.steps.len(), plan.vagueness, plan.layers());
        self.plans.retain(|old| merit(old) < merit(&new) || !new.includes(old));
        self.plans.push(new);
        self.plans.sort_by_key(merit);
        self.plans.truncate(self.options.limit);
    }

    /// The shorter of the greedy plans, for when the search has run out of budget.
    fn greedy_plan(&self) -> Option<Plan> {
        let thrifty = self.task.greedy_by_size().filter(|_| self.bound.layers.is_none());
        let plans = [thrifty, self.task.greedy_by_layer()].into_iter().filter_map(|chosen| self.tidied(chosen?));
        plans.min_by_key(|plan| plan.steps.len())
    }

    /// Removes the redundant actions from a greedy result, and makes it a plan. Returns `None` if it has two actions of
    /// one mutex group, or too much risk.
    fn tidied(&self, mut chosen: Vec<ActionId>) -> Option<Plan> {
        let task = self.task;
        let most_layers = self.bound.layers.and(task.schedule(chosen.iter().copied())).map(|it| it.len() as u32);
        while let Some(at) = task.redundant_action(&chosen, most_layers) {
            chosen.remove(at);
        }
        let mutex_groups: rustc_hash::FxHashSet<_> = chosen.iter().map(|id| task.actions[*id].mutex_group).collect();
        let is_valid = mutex_groups.len() == chosen.len() && self.risk(&chosen) <= self.options.max_risk;
        task.schedule(chosen).filter(|_| is_valid).map(|schedule| Plan::new(task, &schedule, most_layers, &mut 0))
    }
}
