//! The shortest plans, by branching on landmarks under a bound that is raised step by step.
//!
//! A branch takes one action of a landmark and forbids those before it, so no set of actions is met twice.

use std::ops::ControlFlow::{self, Break, Continue};

use fixedbitset::FixedBitSet;

use super::plan::Plan;
use super::task::{ActionId, GOAL, Task, UNREACHED};

/// The work that goes into what is good to have: a better order among equals, and alternatives that nobody asked for.
const POLISH: u64 = 10_000_000;

/// What is to be least.
#[derive(Clone, Copy, PartialEq)]
pub enum Objective {
    Steps,
    /// And then steps.
    Layers,
}

#[derive(Clone, Copy)]
pub struct Terms {
    pub objective: Objective,
    pub limit: usize,
    /// Whether to spend the whole budget, if need be, on finding that many.
    pub insists: bool,
    pub most_risk: f64,
    /// In elementary operations.
    pub budget: u64,
}

pub struct Outcome {
    /// Best first.
    pub plans: Vec<Plan>,
    /// Whether the first is proven least, or it is proven that there is none.
    pub is_minimal: bool,
    pub is_complete: bool,
}

/// The plans that one pass looks for.
#[derive(Clone, Copy)]
struct Bound {
    layers: Option<u32>,
    size: usize,
}

enum Stop {
    Enough,
    OutOfWork,
}

struct Search<'a> {
    task: &'a Task,
    terms: Terms,
    has_families: bool,
    work: u64,
    /// When to stop if there are enough plans.
    polished: u64,
    plans: Vec<Plan>,
    bound: Bound,
    /// The least size that the pass turned away, and whether it turned away a plan for its layers.
    next_size: Option<usize>,
    was_late: bool,
}

pub fn solve(task: &Task, terms: Terms) -> Outcome {
    let mut families = rustc_hash::FxHashSet::default();
    let has_families = !task.actions.iter().all(|action| families.insert(action.family));
    let earliest = task.layers(&task.all(), &mut 0).facts[GOAL as usize];
    if earliest == UNREACHED {
        return Outcome { plans: Vec::new(), is_minimal: true, is_complete: true };
    }
    let bound = Bound { layers: (terms.objective == Objective::Layers).then_some(earliest), size: 0 };
    let mut search = Search {
        task,
        terms: Terms { limit: 1, ..terms },
        has_families,
        work: 0,
        polished: 0,
        plans: Vec::new(),
        bound,
        next_size: None,
        was_late: false,
    };

    // The minimum needs no action that another can stand in for. Ranking and alternatives do.
    let essential = if has_families { task.all() } else { task.undominated(&mut search.work) };
    let flow = search.deepen(&essential);
    if search.plans.is_empty() {
        let is_complete = flow.is_continue();
        let plans = Vec::from_iter(if is_complete { None } else { search.any_plan() });
        return Outcome { plans, is_minimal: is_complete, is_complete };
    }
    (search.terms, search.polished) = (terms, search.work + POLISH);
    let is_complete = !matches!(search.deepen(&task.all()), Break(Stop::OutOfWork));
    Outcome { plans: search.plans, is_minimal: true, is_complete }
}

impl Search<'_> {
    /// Raises the bound until there are enough plans, or no more.
    fn deepen(&mut self, allowed: &FixedBitSet) -> ControlFlow<Stop> {
        loop {
            self.next_size = None;
            self.explore(allowed.clone(), Vec::new())?;
            self.bound = match (self.next_size, self.bound.layers) {
                _ if self.plans.len() >= self.terms.limit => return Break(Stop::Enough),
                (Some(size), layers) => Bound { layers, size },
                (None, Some(layers)) if std::mem::take(&mut self.was_late) => {
                    Bound { layers: Some(layers + 1), size: 0 }
                }
                _ => return Continue(()),
            };
        }
    }

    fn explore(&mut self, mut allowed: FixedBitSet, mut chosen: Vec<ActionId>) -> ControlFlow<Stop> {
        let task = self.task;
        let has_enough = self.plans.len() >= self.terms.limit;
        if self.work > self.polished && (has_enough || !(self.terms.insists || self.plans.is_empty())) {
            return Break(Stop::Enough);
        }
        if self.work > self.terms.budget {
            return Break(Stop::OutOfWork);
        }
        if let Some(layers) = self.bound.layers {
            let useful = task.in_time(&allowed, layers, &mut self.work);
            self.was_late = self.was_late || useful != task.in_time(&allowed, UNREACHED - 1, &mut self.work);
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

        // A landmark is in order of vagueness.
        let size = chosen.len() + landmarks.len();
        let firsts = chosen.iter().chain(landmarks.iter().filter_map(|landmark| landmark.first()));
        let vagueness: u32 = firsts.map(|id| task.actions[*id].vagueness).sum();
        let safest = landmarks.iter().map(|it| it.iter().map(|id| task.actions[*id].risk).fold(f64::MAX, f64::min));
        if landmarks.iter().any(Vec::is_empty) || self.risk(&chosen) + safest.sum::<f64>() > self.terms.most_risk {
            return Continue(());
        }
        if size > self.bound.size {
            self.turn_away(size);
            return Continue(());
        }
        if size == self.bound.size {
            let within = task.set_of(chosen.iter().chain(landmarks.iter().flatten()).copied());
            if within != allowed {
                self.turn_away(size + 1);
            }
            allowed = within;
        }

        let forced: Vec<_> = landmarks.iter().filter(|it| it.len() == 1).map(|landmark| landmark[0]).collect();
        if !forced.is_empty() {
            forced.into_iter().for_each(|id| self.choose(id, &mut allowed, &mut chosen));
            return self.explore(allowed, chosen);
        }
        let smallest = landmarks.into_iter().min_by_key(Vec::len).unwrap_or_default();
        for &id in &smallest {
            let least = vagueness + task.actions[id].vagueness - task.actions[smallest[0]].vagueness;
            let bar = self.plans.get(self.terms.limit - 1).filter(|last| last.steps.len() == self.bound.size);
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

    fn choose(&self, id: ActionId, allowed: &mut FixedBitSet, chosen: &mut Vec<ActionId>) {
        chosen.push(id);
        let family = self.task.actions[id].family;
        let all = self.task.actions.iter().enumerate().take_while(|_| self.has_families);
        all.filter(|(other, it)| *other != id && it.family == family).for_each(|(other, _)| allowed.remove(other));
    }

    fn turn_away(&mut self, size: usize) {
        self.next_size = Some(self.next_size.map_or(size, |least| least.min(size)));
    }

    fn risk(&self, actions: &[ActionId]) -> f64 {
        actions.iter().map(|id| self.task.actions[*id].risk).sum()
    }

    /// Keeps a plan, unless it is padded, or only other choices for the steps of a better one.
    fn record(&mut self, chosen: &[ActionId], schedule: &[Vec<ActionId>]) {
        let vagueness: u32 = chosen.iter().map(|id| self.task.actions[*id].vagueness).sum();
        self.work += 20 * (chosen.len() * schedule.len() + self.plans.len()) as u64;
        if chosen.len() != self.bound.size
            || self.risk(chosen) > self.terms.most_risk
            || self.plans.iter().any(|plan| plan.covers(chosen) && plan.vagueness <= vagueness)
            || self.task.padding(chosen, self.bound.layers).is_some()
        {
            return;
        }
        let new = Plan::new(self.task, schedule, self.bound.layers, &mut self.work);
        let by_layers = self.terms.objective == Objective::Layers;
        let merit =
            |plan: &Plan| (plan.layers() * usize::from(by_layers), plan.steps.len(), plan.vagueness, plan.layers());
        self.plans.retain(|old| merit(old) < merit(&new) || !new.covers(&old.own()));
        self.plans.push(new);
        self.plans.sort_by_key(merit);
        self.plans.truncate(self.terms.limit);
    }

    /// A good plan that is found without search.
    fn any_plan(&self) -> Option<Plan> {
        let thrifty = self.task.thriftiest().filter(|_| self.bound.layers.is_none());
        let plans = [thrifty, self.task.soonest()].into_iter().filter_map(|chosen| self.tidied(chosen?));
        plans.min_by_key(|plan| plan.steps.len())
    }

    fn tidied(&self, mut chosen: Vec<ActionId>) -> Option<Plan> {
        let task = self.task;
        let most_layers = self.bound.layers.and(task.schedule(chosen.iter().copied())).map(|it| it.len() as u32);
        while let Some(at) = task.padding(&chosen, most_layers) {
            chosen.remove(at);
        }
        let families: rustc_hash::FxHashSet<_> = chosen.iter().map(|id| task.actions[*id].family).collect();
        let is_valid = families.len() == chosen.len() && self.risk(&chosen) <= self.terms.most_risk;
        task.schedule(chosen).filter(|_| is_valid).map(|schedule| Plan::new(task, &schedule, most_layers, &mut 0))
    }
}
