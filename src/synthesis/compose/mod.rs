//! Goal-directed composition: translates a request into a planning task, solves it, and turns the plans into workflows.

mod greedy;
mod landmarks;
mod layout;
mod missing;
mod plan;
mod search;
mod task;

use self::search::SearchOptions;
use self::task::{Action, Fact, GOAL, Task};
use super::registry::{Demand, DemandId, Kind, Registry, ToolId};
use crate::api::{MissingInput, Workflow};
use crate::base::deadline::Deadline;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdfs};
use crate::knowledge::catalog::Schema;

pub use self::search::Objective;

/// The most entries in [`Composer::uses`]. Each one doubles the number of facts in the task.
const MAX_USES: usize = 3;
/// The limit on a task's size, which counts the facts that its actions add and a fixed overhead for each action.
const MAX_TASK_SIZE: usize = 50_000_000;
/// The score of an input that accepts anything. Inputs that ask for more specific classes score less, and plans with a
/// lower total score are preferred.
const VAGUEST: u32 = 2520;

/// The type of a datum that is available or wanted.
pub struct Datum {
    /// The classes of the datum. It is an instance of all of them.
    pub classes: Vec<TermId>,
    pub is_collection: bool,
}

/// A request for workflows that lead from the data in `have` to the data in `want`.
pub struct Composer<'a, 's> {
    pub schema: &'a Schema<'s>,
    pub registry: &'a Registry,
    pub have: Vec<Datum>,
    pub want: Vec<Datum>,
    /// For each tool of the registry, whether it may be a step.
    pub allowed: Vec<bool>,
    /// The tools that the request insists on, called the required uses. Each entry is a set of tools, and the result
    /// must depend on at least one tool of each set.
    pub uses: Vec<Vec<ToolId>>,
    pub least_reliability: Option<f64>,
    pub deadline: Deadline,
}

/// The result of [`Composer::compose`].
#[derive(Default)]
pub struct Composed {
    pub workflows: Vec<Workflow>,
    /// Whether the first workflow is proven to be the shortest, or it is proven that there is none.
    pub is_minimal: bool,
    /// False if the budget ended the search.
    pub is_complete: bool,
    /// If the goal cannot be reached, the further inputs that would make it reachable.
    pub missing: Vec<MissingInput>,
}

/// One way to run a tool, or to deliver the result. Each variant becomes one action of the planning task.
#[derive(Clone)]
struct Variant {
    /// The tool to run. It is `None` for the delivery, a final action whose inputs are the wanted data.
    tool: Option<ToolId>,
    /// For each input, a bit mask over `Composer::uses`. A bit is set if the input's datum must depend on a tool of
    /// that entry.
    marks: Vec<u32>,
    /// The input that is fed a collection, if the tool runs once for each member of one.
    scattered: Option<usize>,
}

/// An input of a tool, or one of the wanted data, reduced to what the search needs to know.
#[derive(Clone, Copy)]
struct InputSlot {
    demand: DemandId,
    is_collection: bool,
    is_required: bool,
}

/// A request whose available and wanted data are typed as the registry types a tool's outputs and inputs. The ids of
/// the demands in `wanted` follow those of the registry's demands.
struct Problem<'a, 's> {
    composer: &'a Composer<'a, 's>,
    given: Vec<Kind>,
    wanted: Vec<Demand>,
}

impl Composer<'_, '_> {
    /// Finds up to `limit` workflows, best first. With no limit, it returns the few that are found quickly. `budget`
    /// limits the search's elementary operations.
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
        // Each entry of `uses` multiplies the task's size, so the task is rebuilt with `uses` only for the tools that
        // can run at all.
        if !self.uses.is_empty() {
            let mut runnable = vec![false; self.allowed.len()];
            let tools = variants.iter().zip(&reached.actions).filter(|(_, layer)| **layer != task::UNREACHED);
            for tool in tools.filter_map(|(variant, _)| variant.tool) {
                runnable[tool] = true;
            }
            (variants, task) = problem.task(&runnable, self.uses.len())?;
        }
        let task = task.pruned(self.uses.is_empty() && variants.iter().all(|variant| variant.scattered.is_none()));
        // The bound has a small margin, so that rounding does not reject a reliability that is exactly the minimum.
        let max_risk = self.least_reliability.map_or(f64::MAX, |least| 1e-9 - least.ln());
        let options =
            SearchOptions { objective, limit: limit.unwrap_or(3), must_reach_limit: limit.is_some(), max_risk, budget };
        let outcome = search::solve(&task, options, &self.deadline);
        self.deadline.check()?;
        Ok(Composed {
            workflows: outcome.plans.iter().map(|plan| problem.workflow(&variants, &task, plan)).collect(),
            is_minimal: outcome.is_minimal,
            is_complete: outcome.is_complete,
            missing: Vec::new(),
        })
    }

    /// Suggests single steps that produce the wanted data. Those that produce most of it come first, and among equals
    /// those with the fewest required inputs.
    pub fn suggest(&self, limit: usize) -> Vec<Workflow> {
        let problem = Problem::new(self);
        let gives = |tool: ToolId| {
            let outputs = self.registry.tools[tool].outputs.iter();
            let is_given = |want: &InputSlot| {
                let mut alike = outputs.clone().filter(|port| port.is_collection == want.is_collection);
                alike.any(|port| problem.meets(&self.registry.kinds[port.kind]).any(|demand| demand == want.demand))
            };
            problem.input_slots(None).into_iter().filter(is_given).count()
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

    /// Returns the ids of the demands that a datum of this kind meets, among those of tools' inputs and of the wanted
    /// data.
    fn meets(&self, kind: &Kind) -> impl Iterator<Item = DemandId> {
        let wanted = self.wanted.iter().zip(self.composer.registry.demands.len()..);
        kind.meets.iter().copied().chain(wanted.filter(|(it, _)| it.is_met_by(&kind.classes)).map(|(_, id)| id))
    }

    /// Returns the inputs of a tool. If `tool` is `None`, the wanted data are returned as the inputs of a final step.
    fn input_slots(&self, tool: Option<ToolId>) -> Vec<InputSlot> {
        let Composer { registry, want, .. } = self.composer;
        match tool {
            Some(tool) => (registry.tools[tool].inputs.iter())
                .map(|it| InputSlot {
                    demand: it.demand,
                    is_collection: it.port.is_collection,
                    is_required: it.is_required,
                })
                .collect(),
            None => (want.iter().zip(registry.demands.len()..))
                .map(|(datum, demand)| InputSlot { demand, is_collection: datum.is_collection, is_required: true })
                .collect(),
        }
    }

    /// Scores how general the tool's least specific required input is. A tool that requires no input gets the highest
    /// score, which is the worst, because it makes no use of the data at all.
    fn vagueness(&self, tool: ToolId) -> u32 {
        let registry = self.composer.registry;
        let inputs = registry.tools[tool].inputs.iter().filter(|input| input.is_required);
        VAGUEST / (1 + inputs.map(|input| registry.demands[input.demand].depth).min().unwrap_or(0) as u32)
    }

    /// Returns a bit mask over `Composer::uses`. A bit is set if the variant's outputs depend on a tool of that entry.
    fn mark(&self, variant: &Variant) -> u32 {
        let own =
            self.composer.uses.iter().zip(0..).filter(|(set, _)| variant.tool.is_some_and(|it| set.contains(&it)));
        own.map(|(_, bit)| 1 << bit).chain(variant.marks.iter().copied()).fold(0, |all, mark| all | mark)
    }

    /// Builds the planning task for the tools that are true in `tools`, with one action for each returned variant.
    ///
    /// A fact says that there is a datum, or a collection, that meets a demand and depends on a subset of the first
    /// `uses` required uses. Its number packs the demand, the collection flag and that subset's bit mask, plus one,
    /// because 0 is [`GOAL`].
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
            let input_slots = self.input_slots(tool);
            for variant in self.variants(tool, &input_slots, uses, has_collections) {
                let mark = self.mark(&variant) & all_marks;
                let is_scattered = variant.scattered.is_some();
                let required =
                    input_slots.iter().enumerate().filter(|(at, it)| it.is_required || variant.marks[*at] != 0);
                let preconditions = required.map(|(at, it)| {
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
                let [preconditions, adds] = [preconditions.collect::<Vec<_>>(), adds.collect()].map(|mut facts| {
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
                    preconditions,
                    adds,
                    mutex_group: tool.unwrap_or(usize::MAX),
                    vagueness: tool.map_or(0, |tool| self.vagueness(tool)),
                    risk: reliability.map_or(0.0, |reliability| -reliability.min(1.0).ln()),
                    labels: vec![variants.len()],
                });
                variants.push(variant);
            }
        }
        Ok((variants, Task::new(actions)))
    }

    /// Lists the ways to run a tool. The dependency on each entry of `Composer::uses` may come in through any one
    /// input. If `may_scatter` is set, the tool may also run once for each member of a collection, which is fed to any
    /// one required input that takes a single datum.
    fn variants(
        &self,
        tool: Option<ToolId>,
        input_slots: &[InputSlot],
        uses: usize,
        may_scatter: bool,
    ) -> Vec<Variant> {
        let plain = Variant { tool, marks: vec![0; input_slots.len()], scattered: None };
        let singles = input_slots.iter().enumerate().filter(|(_, it)| it.is_required && !it.is_collection);
        let scattered = singles.filter(|_| may_scatter && tool.is_some()).map(|(at, _)| Some(at));
        let mut variants: Vec<_> =
            [None].into_iter().chain(scattered).map(|it| Variant { scattered: it, ..plain.clone() }).collect();
        for mark in (0..uses).map(|bit| 1 << bit).filter(|mark| self.mark(&plain) & mark == 0) {
            let marked = variants.iter().flat_map(|variant| {
                (0..input_slots.len()).map(move |at| {
                    let mut marked = variant.clone();
                    marked.marks[at] |= mark;
                    marked
                })
            });
            variants.extend(marked.collect::<Vec<_>>());
        }
        variants
    }

    /// Describes the further inputs that would make the goal reachable. `task` must have been built with `uses` at 0.
    fn missing(&self, variants: &[Variant], task: &Task) -> Vec<MissingInput> {
        let registry = self.composer.registry;
        let missing = task.missing().into_iter().filter_map(|(fact, action)| {
            let demand = (fact as usize - 1) / 2;
            let is_many = (fact - 1) % 2 == 1;
            let class = self.type_text(&registry.demands.get(demand)?.choices, is_many);
            Some(MissingInput { class, needed_by: registry.tools[variants[action].tool?].name.clone() })
        });
        missing.collect()
    }
}
