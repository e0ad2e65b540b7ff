//! A delete-free planning task: facts, and actions that have some facts as preconditions and add others.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;

pub type Fact = u32;
pub type ActionId = usize;

pub const GOAL: Fact = 0;
/// The cost or layer of a fact or an action that cannot be reached.
pub const UNREACHED: u32 = u32::MAX;

#[derive(Clone)]
pub struct Action {
    /// The facts that must hold before the action runs, sorted. Facts that hold at the start are left out.
    pub preconditions: Vec<Fact>,
    /// The facts that the action makes true, sorted. Facts that hold at the start are left out.
    pub adds: Vec<Fact>,
    /// A plan has at most one action of each group. The variants of one tool form a group.
    pub mutex_group: usize,
    /// How general the data is that the action's tool accepts. Of two equally long plans, the one with the lower sum is
    /// better, since its tools suit their data more closely.
    pub vagueness: u32,
    /// The negative logarithm of the action's reliability. The sum over a plan must not exceed a bound.
    pub risk: f64,
    /// The caller's ids for what the action stands for. There are several if interchangeable actions were merged.
    pub labels: Vec<usize>,
}

pub struct Task {
    pub actions: Vec<Action>,
    /// For each fact, the actions that have it as a precondition.
    pub consumers: Vec<Vec<ActionId>>,
    /// For each fact, the actions that add it.
    pub producers: Vec<Vec<ActionId>>,
    /// The actions that have no preconditions.
    starters: Vec<ActionId>,
    /// For each action, the number of its preconditions.
    precondition_counts: Vec<u32>,
}

/// The h-max cost of each fact and action. An action costs as much as its costliest precondition, plus its own cost,
/// and a fact as much as the cheapest action that adds it.
pub struct Costs {
    pub facts: Vec<u32>,
    pub actions: Vec<u32>,
    /// For each action, its costliest precondition.
    pub supporters: Vec<Option<Fact>>,
}

impl Task {
    pub fn new(actions: Vec<Action>) -> Self {
        let facts =
            actions.iter().flat_map(|it| it.preconditions.last().max(it.adds.last())).max().map_or(1, |last| last + 1);
        let mut consumers = vec![Vec::new(); facts as usize];
        let mut producers = vec![Vec::new(); facts as usize];
        for (id, action) in actions.iter().enumerate() {
            for fact in &action.preconditions {
                consumers[*fact as usize].push(id);
            }
            for fact in &action.adds {
                producers[*fact as usize].push(id);
            }
        }
        let starters = (0..actions.len()).filter(|id| actions[*id].preconditions.is_empty()).collect();
        let precondition_counts = actions.iter().map(|action| action.preconditions.len() as u32).collect();
        Self { actions, consumers, producers, starters, precondition_counts }
    }

    /// The set of all actions.
    pub fn all(&self) -> FixedBitSet {
        let mut all = FixedBitSet::with_capacity(self.actions.len());
        all.insert_range(..);
        all
    }

    pub fn set_of(&self, ids: impl IntoIterator<Item = ActionId>) -> FixedBitSet {
        let mut set = FixedBitSet::with_capacity(self.actions.len());
        set.extend(ids);
        set
    }

    /// Makes a task of only the actions that can run and lead to the goal, with the least vague first. With `merge`,
    /// actions with the same preconditions, added facts and risk become one.
    pub fn pruned(&self, merge: bool) -> Self {
        let useful = self.relevant_within(&self.all(), UNREACHED - 1, &mut 0);
        let mut facts: Vec<_> =
            useful.ones().flat_map(|id| &self.actions[id].preconditions).copied().chain([GOAL]).collect();
        facts.sort_unstable();
        facts.dedup();
        let renumbered =
            |own: &[Fact]| own.iter().filter_map(|fact| Some(facts.binary_search(fact).ok()? as Fact)).collect();
        let mut actions: Vec<_> = useful.ones().map(|id| &self.actions[id]).collect();
        actions.sort_by_key(|action| action.vagueness);

        let mut kept = Vec::<Action>::new();
        let mut alike = rustc_hash::FxHashMap::default();
        for action in actions {
            let preconditions: Vec<_> = renumbered(&action.preconditions);
            let mut adds: Vec<_> = renumbered(&action.adds);
            adds.retain(|fact| preconditions.binary_search(fact).is_err());
            let key = (preconditions.clone(), adds.clone(), action.risk.to_bits());
            let first = *alike.entry(key).or_insert(kept.len());
            match kept.get_mut(first).filter(|_| merge) {
                Some(first) => first.labels.extend(&action.labels),
                None => kept.push(Action { preconditions, adds, labels: action.labels.clone(), ..*action }),
            }
        }
        Self::new(kept)
    }

    /// Computes the costs under the `allowed` actions, each of which costs one unless it is `free`. The operations
    /// spent are added to `work`.
    pub fn costs(&self, allowed: &FixedBitSet, free: &FixedBitSet, work: &mut u64) -> Costs {
        let count = self.actions.len();
        let mut costs = Costs {
            facts: vec![UNREACHED; self.consumers.len()],
            actions: vec![UNREACHED; count],
            supporters: vec![None; count],
        };
        let mut unmet = self.precondition_counts.clone();
        let mut queue = VecDeque::with_capacity(count);
        // Free actions go to the front, which keeps the queue in order of cost.
        let enqueue = |queue: &mut VecDeque<_>, id: ActionId, cost: u32| {
            if free[id] {
                queue.push_front((id, cost));
            } else {
                queue.push_back((id, cost + 1));
            }
        };
        for &id in self.starters.iter().filter(|id| allowed[**id]) {
            enqueue(&mut queue, id, 0);
        }
        *work += 32 + (count + costs.facts.len()) as u64 / 8;
        while let Some((id, cost)) = queue.pop_front() {
            costs.actions[id] = cost;
            *work += 4 + self.actions[id].adds.len() as u64;
            for &fact in &self.actions[id].adds {
                if costs.facts[fact as usize] == UNREACHED {
                    costs.facts[fact as usize] = cost;
                    *work += self.consumers[fact as usize].len() as u64;
                    for &next in &self.consumers[fact as usize] {
                        unmet[next] -= 1;
                        if unmet[next] == 0 && allowed[next] {
                            costs.supporters[next] = Some(fact);
                            enqueue(&mut queue, next, cost);
                        }
                    }
                }
            }
        }
        costs
    }

    /// Computes the first layer in which each fact can hold and each allowed action can run.
    pub fn layers(&self, allowed: &FixedBitSet, work: &mut u64) -> Costs {
        self.costs(allowed, &self.set_of([]), work)
    }

    /// The allowed actions that can run early enough to help reach the goal within `layers`.
    pub fn relevant_within(&self, allowed: &FixedBitSet, layers: u32, work: &mut u64) -> FixedBitSet {
        let earliest = self.layers(allowed, work).actions;
        let mut useful = self.set_of([]);
        let mut seen = FixedBitSet::with_capacity(self.consumers.len());
        // A fact's deadline is the last layer by which it must hold. The search is breadth first, so each fact is first
        // visited with its latest deadline.
        let mut queue = VecDeque::from([(GOAL, layers)]);
        while let Some((fact, deadline)) = queue.pop_front() {
            for &id in self.producers[fact as usize].iter().filter(|id| earliest[**id] <= deadline) {
                if !useful.put(id) {
                    for &precondition in &self.actions[id].preconditions {
                        let was_seen = seen.put(precondition as usize);
                        if !was_seen {
                            queue.push_back((precondition, deadline - 1));
                        }
                    }
                }
            }
        }
        useful
    }

    /// Arranges the actions in layers, each as early as it can run, until the goal holds. Returns `None` if they do not
    /// reach the goal.
    pub fn schedule(&self, actions: impl IntoIterator<Item = ActionId>) -> Option<Vec<Vec<ActionId>>> {
        let mut waiting = Vec::from_iter(actions);
        let mut layers = Vec::new();
        let mut holds = FixedBitSet::with_capacity(self.consumers.len());
        while !holds[GOAL as usize] {
            let is_ready = |id: &mut ActionId| self.actions[*id].preconditions.iter().all(|fact| holds[*fact as usize]);
            let ready = Some(waiting.extract_if(.., is_ready).collect::<Vec<_>>()).filter(|it| !it.is_empty())?;
            holds.extend(ready.iter().flat_map(|id| &self.actions[*id].adds).map(|fact| *fact as usize));
            layers.push(ready);
        }
        Some(layers)
    }

    /// The position of an action without which the goal is still reached, within `layers` if that is given.
    pub fn redundant_action(&self, actions: &[ActionId], layers: Option<u32>) -> Option<usize> {
        (0..actions.len()).find(|at| {
            let others = self.schedule(actions[..*at].iter().chain(&actions[at + 1..]).copied());
            others.is_some_and(|others| layers.is_none_or(|most| others.len() <= most as usize))
        })
    }
}
