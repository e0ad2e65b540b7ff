//! Goal-directed composition: a request as a planning task, and its plans as workflows.

mod greedy;
mod landmarks;
mod layout;
mod missing;
mod plan;
mod search;
mod task;

pub use self::search::Objective;
use self::search::Terms;
use self::task::{Action, Fact, GOAL, Task};
use super::registry::{Demand, DemandId, Kind, Registry, ToolId};
use super::workflow::{MissingInput, Workflow};
use crate::catalog::Schema;
use crate::diagnostic::{Code, Error, Result};
use crate::values::TermId;
use crate::vocab::{gm, rdfs};

/// Each doubles the facts.
const MAX_USES: usize = 3;
/// Facts that all actions may add between them.
const MAX_TASK_SIZE: usize = 50_000_000;
/// The vagueness of an input that accepts anything.
const VAGUEST: u32 = 2520;

/// Something that is had or wanted.
pub struct Datum {
    /// It is in all of them.
    pub classes: Vec<TermId>,
    pub is_collection: bool,
}

pub struct Composer<'a, 's> {
    pub schema: &'a Schema<'s>,
    pub registry: &'a Registry,
    pub have: Vec<Datum>,
    pub want: Vec<Datum>,
    /// By tool, whether it may be a step.
    pub allowed: Vec<bool>,
    /// Sets of tools. The result must depend on one of each.
    pub uses: Vec<Vec<ToolId>>,
    pub least_reliability: Option<f64>,
}

#[derive(Default)]
pub struct Composed {
    pub workflows: Vec<Workflow>,
    pub is_minimal: bool,
    pub is_complete: bool,
    pub missing: Vec<MissingInput>,
}

/// One way to run a tool, or to deliver the result.
#[derive(Clone)]
struct Variant {
    /// `None` for the delivery, whose inputs are what is wanted.
    tool: Option<ToolId>,
    /// For each input, which of the uses its datum must depend on.
    marks: Vec<u32>,
    /// The input for each member of which the tool runs.
    scattered: Option<usize>,
}

/// An input, as the search sees it.
#[derive(Clone, Copy)]
struct Socket {
    demand: DemandId,
    is_collection: bool,
    is_required: bool,
}

/// The request's data in the registry's terms. What is wanted is numbered after the registry's demands.
struct Problem<'a, 's> {
    composer: &'a Composer<'a, 's>,
    given: Vec<Kind>,
    wanted: Vec<Demand>,
}

impl Composer<'_, '_> {
    /// Up to `limit` workflows, best first; with no limit, the few that are found quickly.
    pub fn compose(&self, objective: Objective, limit: Option<usize>, budget: u64) -> Result<Composed> {
        if self.uses.len() > MAX_USES {
            return Err(Error::new(Code::TooLarge, format!("at most {MAX_USES} tools or operations can be required")));
        }
        let problem = Problem::new(self);
        let (mut variants, mut task) = problem.task(&self.allowed, 0)?;
        let reached = task.layers(&task.all(), &mut 0);
        if reached.facts[GOAL as usize] == task::UNREACHED {
            let missing = problem.missing(&variants, &task);
            return Ok(Composed { is_minimal: true, is_complete: true, missing, ..Composed::default() });
        }
        if !self.uses.is_empty() {
            let mut runnable = vec![false; self.allowed.len()];
            let tools = variants.iter().zip(&reached.actions).filter(|(_, layer)| **layer != task::UNREACHED);
            tools.filter_map(|(variant, _)| variant.tool).for_each(|tool| runnable[tool] = true);
            (variants, task) = problem.task(&runnable, self.uses.len())?;
        }
        let task = task.pruned(self.uses.is_empty() && variants.iter().all(|variant| variant.scattered.is_none()));
        // A hair more, so that rounding does not turn away a product that is just the bound.
        let most_risk = self.least_reliability.map_or(f64::MAX, |least| 1e-9 - least.ln());
        let terms = Terms { objective, limit: limit.unwrap_or(3), insists: limit.is_some(), most_risk, budget };
        let outcome = search::solve(&task, terms);
        Ok(Composed {
            workflows: outcome.plans.iter().map(|plan| problem.workflow(&variants, &task, plan)).collect(),
            is_minimal: outcome.is_minimal,
            is_complete: outcome.is_complete,
            missing: Vec::new(),
        })
    }

    /// Single steps that give all that is wanted, or else some of it. Those that ask for least come first.
    pub fn suggest(&self, limit: usize) -> Vec<Workflow> {
        let problem = Problem::new(self);
        let gives = |tool: ToolId| {
            let outputs = self.registry.tools[tool].outputs.iter();
            let is_given = |want: &Socket| {
                let mut alike = outputs.clone().filter(|port| port.is_collection == want.is_collection);
                alike.any(|port| problem.meets(&self.registry.kinds[port.kind]).any(|demand| demand == want.demand))
            };
            problem.sockets(None).into_iter().filter(is_given).count()
        };
        let is_usable = |tool: &ToolId| self.allowed[*tool] && self.uses.iter().all(|tools| tools.contains(tool));
        let mut found: Vec<_> = (0..self.allowed.len()).filter(is_usable).map(|tool| (gives(tool), tool)).collect();
        found.retain(|(count, _)| *count > 0);
        found.sort_by_key(|(count, tool)| {
            let required = self.registry.tools[*tool].inputs.iter().filter(|input| input.is_required).count();
            (std::cmp::Reverse(*count), required, problem.vagueness(*tool))
        });
        found.into_iter().take(limit).map(|(_, tool)| problem.suggestion(tool)).collect()
    }
}

impl<'a, 's> Problem<'a, 's> {
    fn new(composer: &'a Composer<'a, 's>) -> Self {
        let facts = &composer.schema.store.facts;
        let given = composer.have.iter().map(|datum| {
            let above = datum.classes.iter().flat_map(|class| facts.objects(*class, rdfs::SUB_CLASS_OF));
            composer.registry.kind(above.chain(datum.classes.iter().copied()).chain([gm::ARGUMENT]).collect())
        });
        let demand = |datum: &Datum| Demand { choices: datum.classes.iter().map(|it| vec![*it]).collect(), depth: 0 };
        Self { composer, given: given.collect(), wanted: composer.want.iter().map(demand).collect() }
    }

    fn meets(&self, kind: &Kind) -> impl Iterator<Item = DemandId> {
        let wanted = self.wanted.iter().zip(self.composer.registry.demands.len()..);
        kind.meets.iter().copied().chain(wanted.filter(|(it, _)| it.is_met_by(&kind.classes)).map(|(_, id)| id))
    }

    fn sockets(&self, tool: Option<ToolId>) -> Vec<Socket> {
        let Composer { registry, want, .. } = self.composer;
        match tool {
            Some(tool) => (registry.tools[tool].inputs.iter())
                .map(|it| Socket {
                    demand: it.demand,
                    is_collection: it.port.is_collection,
                    is_required: it.is_required,
                })
                .collect(),
            None => (want.iter().zip(registry.demands.len()..))
                .map(|(datum, demand)| Socket { demand, is_collection: datum.is_collection, is_required: true })
                .collect(),
        }
    }

    /// That of the tool's least specific input. One that takes nothing has no use for the data at all.
    fn vagueness(&self, tool: ToolId) -> u32 {
        let registry = self.composer.registry;
        let inputs = registry.tools[tool].inputs.iter().filter(|input| input.is_required);
        VAGUEST / (1 + inputs.map(|input| registry.demands[input.demand].depth).min().unwrap_or(0) as u32)
    }

    /// The uses that the outputs depend on.
    fn mark(&self, variant: &Variant) -> u32 {
        let own =
            self.composer.uses.iter().zip(0..).filter(|(set, _)| variant.tool.is_some_and(|it| set.contains(&it)));
        own.map(|(_, bit)| 1 << bit).chain(variant.marks.iter().copied()).fold(0, |all, mark| all | mark)
    }

    /// A fact says that there is a datum, or a collection, that meets a demand and depends on some of the first `uses`.
    fn task(&self, tools: &[bool], uses: usize) -> Result<(Vec<Variant>, Task)> {
        let Composer { registry, have, least_reliability, .. } = self.composer;
        let fact = |demand: DemandId, is_many: bool, mark: u32| {
            1 + (((demand as Fact * 2 + Fact::from(is_many)) << uses) | mark)
        };
        let given = self.given.iter().zip(have);
        let at_start: rustc_hash::FxHashSet<_> =
            given.flat_map(|(kind, datum)| self.meets(kind).map(|it| fact(it, datum.is_collection, 0))).collect();
        let has_collections = have.iter().any(|datum| datum.is_collection)
            || registry.tools.iter().flat_map(|tool| &tool.outputs).any(|port| port.is_collection);
        let all_marks = (1 << uses) - 1;

        let mut variants = Vec::new();
        let mut actions = Vec::new();
        let mut size = 0;
        for tool in (0..tools.len()).filter(|tool| tools[*tool]).map(Some).chain([None]) {
            let sockets = self.sockets(tool);
            for variant in self.variants(tool, &sockets, uses, has_collections) {
                let mark = self.mark(&variant) & all_marks;
                let is_scattered = variant.scattered.is_some();
                let required = sockets.iter().enumerate().filter(|(at, it)| it.is_required || variant.marks[*at] != 0);
                let needs = required.map(|(at, it)| {
                    fact(it.demand, it.is_collection || variant.scattered == Some(at), variant.marks[at])
                });
                let outputs = tool.iter().flat_map(|tool| &registry.tools[*tool].outputs);
                let met = outputs.filter(|port| !(port.is_collection && is_scattered)).flat_map(|port| {
                    self.meets(&registry.kinds[port.kind]).map(|demand| (demand, port.is_collection || is_scattered))
                });
                let adds = met.flat_map(|(demand, is_many)| {
                    (0..=mark).filter(move |part| part & mark == *part).map(move |part| fact(demand, is_many, part))
                });
                let adds = adds.chain((tool.is_none() && mark == all_marks).then_some(GOAL));
                let [needs, adds] = [needs.collect::<Vec<_>>(), adds.collect()].map(|mut facts| {
                    facts.retain(|fact| !at_start.contains(fact));
                    facts.sort_unstable();
                    facts.dedup();
                    facts
                });
                size += 20 + adds.len();
                if size > MAX_TASK_SIZE {
                    let error = Error::new(Code::TooLarge, "there are too many ways to combine these activities");
                    return Err(error.with_help("require fewer tools or operations"));
                }
                let reliability = least_reliability.and(tool).and_then(|tool| registry.tools[tool].reliability);
                actions.push(Action {
                    needs,
                    adds,
                    family: tool.unwrap_or(usize::MAX),
                    vagueness: tool.map_or(0, |tool| self.vagueness(tool)),
                    risk: reliability.map_or(0.0, |reliability| -reliability.min(1.0).ln()),
                    labels: vec![variants.len()],
                });
                variants.push(variant);
            }
        }
        Ok((variants, Task::new(actions)))
    }

    /// Each use may come in through any one input, and the tool may run for each member of any one.
    fn variants(&self, tool: Option<ToolId>, sockets: &[Socket], uses: usize, may_scatter: bool) -> Vec<Variant> {
        let plain = Variant { tool, marks: vec![0; sockets.len()], scattered: None };
        let singles = sockets.iter().enumerate().filter(|(_, it)| it.is_required && !it.is_collection);
        let scattered = singles.filter(|_| may_scatter && tool.is_some()).map(|(at, _)| Some(at));
        let mut variants: Vec<_> =
            [None].into_iter().chain(scattered).map(|it| Variant { scattered: it, ..plain.clone() }).collect();
        for mark in (0..uses).map(|bit| 1 << bit).filter(|mark| self.mark(&plain) & mark == 0) {
            let marked = variants.iter().flat_map(|variant| {
                (0..sockets.len()).map(move |at| {
                    let mut marked = variant.clone();
                    marked.marks[at] |= mark;
                    marked
                })
            });
            variants.extend(marked.collect::<Vec<_>>());
        }
        variants
    }

    fn missing(&self, variants: &[Variant], task: &Task) -> Vec<MissingInput> {
        let registry = self.composer.registry;
        let missing = task.missing().into_iter().filter_map(|(fact, action)| {
            let demand = (fact as usize - 1) / 2;
            let is_many = (fact - 1) % 2 == 1;
            let class = self.wording(&registry.demands.get(demand)?.choices, is_many);
            Some(MissingInput { class, needed_by: registry.tools[variants[action].tool?].name.clone() })
        });
        missing.collect()
    }
}
