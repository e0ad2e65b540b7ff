//! Composition as planning with no deletions: facts, and actions that need some and add others.

use std::collections::VecDeque;

use fixedbitset::FixedBitSet;

pub type Fact = u32;
pub type ActionId = usize;

pub const GOAL: Fact = 0;
pub const UNREACHED: u32 = u32::MAX;

#[derive(Clone)]
pub struct Action {
    /// Both in order, and without the facts that hold at the start.
    pub needs: Vec<Fact>,
    pub adds: Vec<Fact>,
    /// A plan has at most one action of a family.
    pub family: usize,
    /// What tells equally long plans apart: the less, the better.
    pub vagueness: u32,
    /// A plan's risks add up to no more than a bound.
    pub risk: f64,
    /// What it stands for, to the caller. There are several if they are interchangeable.
    pub labels: Vec<usize>,
}

pub struct Task {
    pub actions: Vec<Action>,
    /// By fact.
    pub consumers: Vec<Vec<ActionId>>,
    pub producers: Vec<Vec<ActionId>>,
    /// The actions that need nothing.
    starters: Vec<ActionId>,
}

/// The least cost of each fact and action, where an action's is that of its dearest need.
pub struct Costs {
    pub facts: Vec<u32>,
    pub actions: Vec<u32>,
    /// By action, that need.
    pub dearest: Vec<Option<Fact>>,
}

impl Task {
    pub fn new(actions: Vec<Action>) -> Self {
        let facts = actions.iter().flat_map(|it| it.needs.last().max(it.adds.last())).max().map_or(1, |last| last + 1);
        let mut consumers = vec![Vec::new(); facts as usize];
        let mut producers = vec![Vec::new(); facts as usize];
        for (id, action) in actions.iter().enumerate() {
            action.needs.iter().for_each(|fact| consumers[*fact as usize].push(id));
            action.adds.iter().for_each(|fact| producers[*fact as usize].push(id));
        }
        let starters = (0..actions.len()).filter(|id| actions[*id].needs.is_empty()).collect();
        Self { actions, consumers, producers, starters }
    }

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

    /// Only what can run and leads to the goal, least vague first. With `merge`, actions that are alike become one.
    pub fn pruned(&self, merge: bool) -> Self {
        let useful = self.in_time(&self.all(), UNREACHED - 1, &mut 0);
        let mut facts: Vec<_> = useful.ones().flat_map(|id| &self.actions[id].needs).copied().chain([GOAL]).collect();
        facts.sort_unstable();
        facts.dedup();
        let renumbered =
            |own: &[Fact]| own.iter().filter_map(|fact| Some(facts.binary_search(fact).ok()? as Fact)).collect();
        let mut actions: Vec<_> = useful.ones().map(|id| &self.actions[id]).collect();
        actions.sort_by_key(|action| action.vagueness);

        let mut kept = Vec::<Action>::new();
        let mut alike = rustc_hash::FxHashMap::default();
        for action in actions {
            let (needs, mut adds): (Vec<_>, Vec<_>) = (renumbered(&action.needs), renumbered(&action.adds));
            adds.retain(|fact| needs.binary_search(fact).is_err());
            let key = (needs.clone(), adds.clone(), action.risk.to_bits());
            let first = *alike.entry(key).or_insert(kept.len());
            match kept.get_mut(first).filter(|_| merge) {
                Some(first) => first.labels.extend(&action.labels),
                None => kept.push(Action { needs, adds, labels: action.labels.clone(), ..*action }),
            }
        }
        Self::new(kept)
    }

    /// Each allowed action costs one, unless it is `free`.
    pub fn costs(&self, allowed: &FixedBitSet, free: &FixedBitSet, work: &mut u64) -> Costs {
        let count = self.actions.len();
        let mut costs = Costs {
            facts: vec![UNREACHED; self.consumers.len()],
            actions: vec![UNREACHED; count],
            dearest: vec![None; count],
        };
        let mut met = vec![0; count];
        let mut queue = VecDeque::new();
        let enqueue = |queue: &mut VecDeque<_>, id: ActionId, cost: u32| match free[id] {
            true => queue.push_front((id, cost)),
            false => queue.push_back((id, cost + 1)),
        };
        self.starters.iter().filter(|id| allowed[**id]).for_each(|id| enqueue(&mut queue, *id, 0));
        *work += 32 + (count + costs.facts.len()) as u64 / 8;
        while let Some((id, cost)) = queue.pop_front() {
            costs.actions[id] = cost;
            *work += 4 + self.actions[id].adds.len() as u64;
            for &fact in &self.actions[id].adds {
                if costs.facts[fact as usize] == UNREACHED {
                    costs.facts[fact as usize] = cost;
                    *work += self.consumers[fact as usize].len() as u64;
                    for &next in self.consumers[fact as usize].iter().filter(|next| allowed[**next]) {
                        met[next] += 1;
                        if met[next] == self.actions[next].needs.len() {
                            costs.dearest[next] = Some(fact);
                            enqueue(&mut queue, next, cost);
                        }
                    }
                }
            }
        }
        costs
    }

    /// The first layer in which each fact can hold, and each allowed action run.
    pub fn layers(&self, allowed: &FixedBitSet, work: &mut u64) -> Costs {
        self.costs(allowed, &self.set_of([]), work)
    }

    /// The allowed actions that can run early enough to help reach the goal within `layers`.
    pub fn in_time(&self, allowed: &FixedBitSet, layers: u32, work: &mut u64) -> FixedBitSet {
        let earliest = self.layers(allowed, work).actions;
        let mut useful = self.set_of([]);
        let mut seen = FixedBitSet::with_capacity(self.consumers.len());
        // Breadth first, so that a fact is first met with its latest deadline.
        let mut queue = VecDeque::from([(GOAL, layers)]);
        while let Some((fact, deadline)) = queue.pop_front() {
            for &id in self.producers[fact as usize].iter().filter(|id| earliest[**id] <= deadline) {
                if !useful.put(id) {
                    let unseen = self.actions[id].needs.iter().filter(|need| !seen.put(**need as usize));
                    queue.extend(unseen.map(|need| (*need, deadline - 1)));
                }
            }
        }
        useful
    }

    /// The actions in layers, each as early as it can run, up to the goal. `None` if they do not reach it.
    pub fn schedule(&self, actions: impl IntoIterator<Item = ActionId>) -> Option<Vec<Vec<ActionId>>> {
        let mut waiting = Vec::from_iter(actions);
        let mut layers = Vec::new();
        let mut holds = FixedBitSet::with_capacity(self.consumers.len());
        while !holds[GOAL as usize] {
            let is_ready = |id: &mut ActionId| self.actions[*id].needs.iter().all(|fact| holds[*fact as usize]);
            let ready = Some(waiting.extract_if(.., is_ready).collect::<Vec<_>>()).filter(|it| !it.is_empty())?;
            holds.extend(ready.iter().flat_map(|id| &self.actions[*id].adds).map(|fact| *fact as usize));
            layers.push(ready);
        }
        Some(layers)
    }

    /// The position of an action without which the goal is still reached, within `layers` if that is given.
    pub fn padding(&self, actions: &[ActionId], layers: Option<u32>) -> Option<usize> {
        (0..actions.len()).find(|at| {
            let others = self.schedule(actions[..*at].iter().chain(&actions[at + 1..]).copied());
            others.is_some_and(|others| layers.is_none_or(|most| others.len() <= most as usize))
        })
    }
}
