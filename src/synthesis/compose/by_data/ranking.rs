//! Finds the tools that could stand in for each step of a workflow, picks the best of them, and scores the result.

use rustc_hash::FxHashMap;

use super::domain::{Domain, Fact, OperatorId};
use super::draft::{Draft, Feed, Inlet, RESULT, Source};
use super::mates::{count_parted, mates_of};
use super::wiring::{steps_with_copies, wiring};
use crate::base::assignment::Assignment;
use crate::base::vocab::gm;
use crate::synthesis::arguments::Typing;
use crate::synthesis::compose::problem::{Objective, Wiring};
use crate::synthesis::registry::ToolId;

/// How many of a step's best tools are tried against those of the steps beside it.
const MAX_RIVALS: usize = 24;
/// The operations that it costs to try one stand-in, for each step of the workflow.
const WORK_PER_TRY: u64 = 40;

/// How good a workflow is. Less is better, and the fields count in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Merit {
    /// The layers, if they are what is minimised.
    layers_first: usize,
    steps: usize,
    flaws: Flaws,
    /// The steps with no known command or deployment.
    unready: usize,
    /// Two for each wire between tools whose topics disagree, and one if a tool has no topic.
    discord: usize,
    vagueness: u32,
    distinct_tools: usize,
    layers: usize,
}

/// What speaks against a wiring, whichever tools are picked for it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Flaws {
    unused_data: usize,
    parted_mates: usize,
    steps_with_copies: usize,
}

/// A workflow, with the other tools that each step could have. Any combination of them is a workflow too.
pub struct Found {
    draft: Draft,
    /// For each step, its tool and then the others, each with its operator. The delivery has none.
    choices: Vec<Vec<(ToolId, OperatorId)>>,
    pub merit: Merit,
}

fn flaws(domain: &Domain<'_, '_, '_>, draft: &Draft) -> Flaws {
    let unused = domain.marks_of_data().filter(|mark| !draft.steps[RESULT].inherited.has(*mark));
    Flaws {
        unused_data: unused.count(),
        parted_mates: count_parted(domain, draft),
        steps_with_copies: steps_with_copies(domain, draft).len(),
    }
}

impl Found {
    pub fn of(domain: &Domain<'_, '_, '_>, found: &Draft, objective: Objective, work: &mut u64) -> Self {
        let mut choices = stand_ins(domain, found, work);
        put_best_first(domain, found, &mut choices, work);
        let mut draft = found.clone();
        for step in found.in_order() {
            let facts = |source| draft.product(domain, source).facts.clone();
            match replaced(domain, &draft, step, choices[step][0].1, &facts) {
                Some(better) => draft = better,
                // Rules on single wires may not hold for every combination. The step then keeps its own operator.
                None => choices[step].retain(|(_, operator)| *operator == draft.steps[step].operator),
            }
        }
        let draft = with_options_fed(domain, draft);

        let composer = domain.problem.composer;
        let mut tools: Vec<_> = choices[1..].iter().map(|own| own[0].0).collect();
        let discord = links(&draft).map(|(from, to)| discord(domain, choices[from][0].0, choices[to][0].0)).sum();
        let unready = tools.iter().filter(|tool| !composer.ready.contains(**tool)).count();
        let vagueness = tools.iter().map(|tool| domain.problem.vagueness(*tool)).sum();
        tools.sort_unstable();
        tools.dedup();
        let merit = Merit {
            layers_first: if objective == Objective::Layers { draft.layers() } else { 0 },
            steps: draft.size(),
            flaws: flaws(domain, &draft),
            unready,
            discord,
            vagueness,
            distinct_tools: tools.len(),
            layers: draft.layers(),
        };
        Self { draft, choices, merit }
    }

    /// Whether `draft` has all the steps of this workflow, or stand-ins for them, and is no better wired.
    pub fn makes_needless(&self, domain: &Domain<'_, '_, '_>, draft: &Draft) -> bool {
        let is_better = || (flaws(domain, draft), draft.layers()) < (self.merit.flaws, self.merit.layers);
        self.is_within(draft) && (draft.size() > self.draft.size() || !is_better())
    }

    /// Whether this workflow is a better wiring of the same steps as `other`.
    pub fn replaces(&self, other: &Self) -> bool {
        self.merit < other.merit && self.draft.size() == other.draft.size() && self.is_within(&other.draft)
    }

    fn is_within(&self, draft: &Draft) -> bool {
        let fitting = |choices: &Vec<(ToolId, OperatorId)>| {
            (1..draft.steps.len())
                .filter(|step| choices.iter().any(|(_, it)| *it == draft.steps[*step].operator))
                .collect()
        };
        let options: Vec<Vec<_>> = self.choices[1..].iter().map(fitting).collect();
        Assignment::complete(options, std::iter::repeat_n(1, self.draft.size())).is_some()
    }

    pub fn wiring(&self, domain: &Domain<'_, '_, '_>) -> Wiring {
        let tools = self.choices.iter().map(|own| own.iter().map(|(tool, _)| *tool).collect());
        wiring(domain, &self.draft, &tools.collect::<Vec<_>>())
    }
}

/// Lists the tools that could do each step. A step's stand-ins take what all those of earlier steps give.
fn stand_ins(domain: &Domain<'_, '_, '_>, draft: &Draft, work: &mut u64) -> Vec<Vec<(ToolId, OperatorId)>> {
    let mut choices = vec![Vec::new(); draft.steps.len()];
    let mut common = FxHashMap::<Source, Vec<Fact>>::default();
    for step in draft.in_order() {
        let takers: Vec<_> =
            draft.wires().filter(|(from, _)| matches!(from, Source::Output(own, _) if *own == step)).collect();
        let mut rivals: Vec<_> = domain.producers[draft.slot(domain, takers[0].1).fact].iter().map(|it| it.0).collect();
        rivals.dedup();
        for operator in rivals {
            *work += WORK_PER_TRY;
            let facts = |source| common.get(&source).unwrap_or(&draft.product(domain, source).facts).clone();
            let Some(other) = replaced(domain, draft, step, operator, &facts) else { continue };
            *work += WORK_PER_TRY * draft.steps.len() as u64;
            choices[step].extend(domain.operators[operator].tools.iter().map(|tool| (*tool, operator)));
            for (source, inlet) in &takers {
                let Some(new) = other.steps[inlet.step].feeds[inlet.slot].source() else { continue };
                let facts = common.entry(*source).or_insert_with(|| draft.product(domain, *source).facts.clone());
                facts.retain(|fact| other.product(domain, new).has(*fact));
            }
        }
    }

    // Steps that must have different tools share out their own operator's tools, and have no others to choose from.
    for step in 1..draft.steps.len() {
        let operator = draft.steps[step].operator;
        let earlier: Vec<_> = domain.same_applications(draft, step).collect();
        for (rank, own) in earlier.iter().chain([&step]).enumerate().filter(|_| !earlier.is_empty()) {
            choices[*own] = vec![(domain.operators[operator].tools[rank], draft.steps[*own].operator)];
        }
    }
    for step in 1..draft.steps.len() {
        let sources = |step: usize| std::collections::BTreeSet::from_iter(draft.steps[step].sources());
        let (earlier, own) = choices.split_at_mut(step);
        let rivals = (1..step).filter(|other| !domain.rules.may_repeat || sources(*other) == sources(step));
        let taken: Vec<_> = rivals.flat_map(|other| &earlier[other]).map(|(tool, _)| *tool).collect();
        let mut seen = Vec::new();
        own[0].retain(|(tool, operator)| {
            let is_new = !seen.contains(tool) && (*operator == draft.steps[step].operator || !taken.contains(tool));
            seen.extend(is_new.then_some(*tool));
            is_new
        });
        if own[0].iter().all(|(_, operator)| *operator != draft.steps[step].operator) {
            own[0] = vec![(draft.operator(domain, step).tools[0], draft.steps[step].operator)];
        }
    }
    choices
}

/// The draft with another operator for one step, on the same data, if that is a workflow too. `facts` gives the facts
/// that a datum can be relied on to have.
fn replaced(
    domain: &Domain<'_, '_, '_>,
    draft: &Draft,
    step: usize,
    id: OperatorId,
    facts: &dyn Fn(Source) -> Vec<Fact>,
) -> Option<Draft> {
    let old = draft.operator(domain, step);
    let new = &domain.operators[id];
    if id == draft.steps[step].operator {
        return Some(draft.clone());
    }
    let sources: Vec<_> = draft.steps[step].sources().collect();
    let required = new.slots.iter().filter(|slot| slot.is_required).count();
    let is_alike = [new.marks, new.needs, new.bars] == [old.marks, old.needs, old.bars] && new.risk <= old.risk;
    if !is_alike || !(required..=new.slots.len()).contains(&sources.len()) {
        return None;
    }

    let offered: Vec<_> = sources.iter().map(|source| facts(*source)).collect();
    let fitting = |fact: Fact| (0..sources.len()).filter(|at| offered[*at].binary_search(&fact).is_ok()).collect();
    let mut assignment = Assignment::new(new.slots.iter().map(|slot| fitting(slot.fact)).collect());
    for is_required in [true, false] {
        for slot in (0..new.slots.len()).filter(|slot| new.slots[*slot].is_required == is_required) {
            (assignment.fill(slot, 1) == 1 || !is_required).then_some(())?;
        }
    }
    (assignment.taken().count() == sources.len()).then_some(())?;
    let mut steps = draft.steps.clone();
    steps[step].operator = id;
    steps[step].feeds = vec![Feed::Unfed; new.slots.len()].into();
    assignment.taken().for_each(|(source, slot)| steps[step].feeds[slot] = Feed::From(sources[source]));

    let mut is_taken = vec![false; new.products.len()];
    for (at, product) in old.products.iter().enumerate() {
        let takers: Vec<Inlet> =
            draft.wires().filter(|(from, _)| *from == Source::Output(step, at)).map(|it| it.1).collect();
        if takers.is_empty() {
            continue;
        }
        let serves = |other: &usize| {
            let own = &new.products[*other];
            !is_taken[*other]
                && own.marks == product.marks
                && takers.iter().all(|it| own.has(draft.slot(domain, *it).fact))
        };
        let other = (0..new.products.len()).find(serves)?;
        is_taken[other] = true;
        takers.iter().for_each(|it| steps[it.step].feeds[it.slot] = Feed::From(Source::Output(step, other)));
    }
    Some(Draft::of_steps(domain, &steps)).filter(|other| domain.is_sound(other) && domain.is_finished(other))
}

/// The pairs of steps with a wire between them.
fn links(draft: &Draft) -> impl Iterator<Item = (usize, usize)> {
    draft.wires().filter_map(|(source, inlet)| match source {
        Source::Output(from, _) if inlet.step != RESULT => Some((from, inlet.step)),
        _ => None,
    })
}

fn discord(domain: &Domain<'_, '_, '_>, a: ToolId, b: ToolId) -> usize {
    let composer = domain.problem.composer;
    let taxonomy = composer.schema.taxonomy();
    let topics = |tool: ToolId| composer.schema.store.facts.objects(composer.registry.tools[tool].id, gm::TOPIC);
    if topics(a).len() == 0 || topics(b).len() == 0 {
        return 1;
    }
    let agrees = |own| topics(b).any(|other| taxonomy.is_under(own, other) || taxonomy.is_under(other, own));
    if topics(a).any(agrees) { 0 } else { 2 }
}

/// Moves each step's best tool to the front. Along each wire, the best pair is picked, given the tools around it.
fn put_best_first(
    domain: &Domain<'_, '_, '_>,
    draft: &Draft,
    choices: &mut [Vec<(ToolId, OperatorId)>],
    work: &mut u64,
) {
    let is_unready = |tool: ToolId| usize::from(!domain.problem.composer.ready.contains(tool));
    let links: Vec<_> = links(draft).collect();
    for &(from, to) in &links {
        // Each of a step's best tools, with its cost apart from this wire.
        let rivals = |step: usize| {
            let others = links.iter().filter(|link| **link != (from, to));
            let beside = others.filter_map(|(a, b)| [(a, b), (b, a)].into_iter().find(|(own, _)| **own == step));
            let beside: Vec<_> = beside.map(|(_, other)| choices[*other][0].0).collect();
            let cost =
                |tool| (is_unready(tool), beside.iter().map(|other| discord(domain, tool, *other)).sum::<usize>());
            Vec::from_iter(choices[step].iter().take(MAX_RIVALS).map(|(tool, _)| (*tool, cost(*tool))).enumerate())
        };
        let [first, second] = [from, to].map(rivals);
        *work += WORK_PER_TRY * (first.len() * second.len()) as u64;
        let pairs = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
        let best = pairs.min_by_key(|((_, (a, a_cost)), (_, (b, b_cost)))| {
            let vagueness = domain.problem.vagueness(*a) + domain.problem.vagueness(*b);
            (a_cost.0 + b_cost.0, a_cost.1 + b_cost.1 + discord(domain, *a, *b), vagueness)
        });
        if let Some(((a, _), (b, _))) = best {
            choices[from][..=*a].rotate_right(1);
            choices[to][..=*b].rotate_right(1);
        }
    }
}

/// Feeds optional inputs from data of an earlier layer, where the rules allow it. An input that names only a format says too
/// little of its purpose, so it takes nothing but a mate of what its step has already.
fn with_options_fed(domain: &Domain<'_, '_, '_>, mut draft: Draft) -> Draft {
    let layers = draft.layer_of_each();
    let unfed = draft.inlets().filter(|(_, feed)| *feed == Feed::Unfed);
    for inlet in Vec::from_iter(unfed.map(|(inlet, _)| inlet)) {
        let mates: Vec<_> = draft.steps[inlet.step].sources().flat_map(|own| mates_of(domain, &draft, own)).collect();
        let names_class = draft.slot(domain, inlet).typing == Typing::ByClass;
        let is_earlier =
            |source: &Source| !matches!(source, Source::Output(step, _) if layers[*step] >= layers[inlet.step]);
        let is_new = |source: &Source| draft.steps[inlet.step].sources().all(|own| own != *source);
        let mut supplies: Vec<_> = draft.supplies(domain, inlet).filter(is_earlier).filter(is_new).collect();
        supplies.retain(|source| names_class || mates.contains(source));
        supplies.sort_by_key(|source| (!mates.contains(source), draft.is_used(*source)));
        let mut fed = supplies.into_iter().map(|source| {
            let mut fed = draft.clone();
            fed.feed(domain, inlet, Feed::From(source));
            fed
        });
        if let Some(fed) = fed.find(|fed| domain.is_sound(fed) && domain.is_finished(fed)) {
            draft = fed;
        }
    }
    draft
}
