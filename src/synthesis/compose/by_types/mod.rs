//! Composition as planning without deletes. A fact says that some datum meets a demand, so a datum may feed any number of
//! inputs, and no tool is needed twice.

mod greedy;
mod landmarks;
mod missing;
mod plan;
mod search;
mod task;

use self::plan::Plan;
use self::search::SearchOptions;
use self::task::{Action, Fact, GOAL, Task};
use super::problem::{Composer, InputSlot, Limits, Outcome, Problem, WiredStep, Wiring};
use crate::api::{MissingInput, Origin};
use crate::base::diagnostic::{Code, Error, Result};
use crate::synthesis::method::ToolSet;
use crate::synthesis::registry::{DemandId, Kind, ToolId};

/// The most sets of tools that this search can be made to use. Each one doubles the number of facts in the task.
pub const MAX_USES: usize = 3;
/// The limit on a task's size, which counts the facts that its actions add and a fixed overhead for each action.
const MAX_TASK_SIZE: usize = 50_000_000;

/// One way to run a tool, or to deliver the result. Each variant becomes one action of the planning task.
#[derive(Clone)]
struct Variant {
    /// The tool to run. It is `None` for the delivery, a final action whose inputs are the wanted data.
    tool: Option<ToolId>,
    /// For each input, a bit mask over the uses. A bit is set if the input's datum must depend on a tool of that set.
    marks: Vec<u32>,
    /// The input that is fed a collection, if the tool runs once for each member of one.
    scattered: Option<usize>,
}

/// A datum that an input could be wired to.
struct Supply<'a> {
    origin: Origin,
    /// The layer of the step that produces the datum, or 0 for an input of the workflow.
    layer: usize,
    kind: &'a Kind,
    is_many: bool,
    /// A bit mask over the uses. A bit is set if the datum depends on a tool of that set.
    mark: u32,
    /// How many inputs of the current step the datum feeds. The least used datum is preferred.
    takers: usize,
}

/// Translates a problem into a planning task, and a plan back into a wiring.
struct Translator<'p, 'a, 's> {
    problem: &'p Problem<'a, 's>,
    /// The result must depend on at least one tool of each of these sets.
    uses: &'p [&'p ToolSet],
}

/// Finds the best workflows whose result depends on a tool of each set in `uses`.
pub fn compose(problem: &Problem<'_, '_>, uses: &[&ToolSet], limits: Limits) -> Result<Outcome> {
    let (mut variants, mut task) = Translator { problem, uses: &[] }.task(&problem.composer.allowed)?;
    // Each use multiplies the task's size, so the task is rebuilt with the uses only for the tools that can run at all.
    let translator = Translator { problem, uses };
    if !uses.is_empty() {
        let reached = task.layers(&task.all(), &mut 0);
        let running = variants.iter().zip(&reached.actions).filter(|(_, layer)| **layer != task::UNREACHED);
        (variants, task) = translator.task(&running.filter_map(|(variant, _)| variant.tool).collect())?;
    }
    let task = task.pruned(uses.is_empty() && variants.iter().all(|variant| variant.scattered.is_none()));
    let options = SearchOptions {
        objective: limits.objective,
        limit: limits.most_workflows(),
        must_reach_limit: limits.count.is_some(),
        max_risk: problem.max_risk(),
        budget: limits.budget,
    };
    let outcome = search::solve(&task, options, &problem.composer.deadline);
    Ok(Outcome {
        wirings: outcome.plans.iter().map(|plan| translator.wiring(&variants, &task, plan)).collect(),
        is_minimal: outcome.is_minimal,
        is_complete: outcome.is_complete,
    })
}

/// Describes the further inputs that would make the wanted data reachable. There are none if it is reachable already.
pub fn missing(problem: &Problem<'_, '_>) -> Result<Vec<MissingInput>> {
    let registry = problem.composer.registry;
    let (variants, task) = Translator { problem, uses: &[] }.task(&problem.composer.allowed)?;
    let missing = task.missing().into_iter().filter_map(|(fact, action)| {
        let demand = (fact as usize - 1) / 2;
        let is_many = (fact - 1) % 2 == 1;
        let class = problem.type_text(&registry.demands.get(demand)?.choices, is_many);
        Some(MissingInput { class, needed_by: registry.tools[variants[action].tool?].name.clone() })
    });
    Ok(missing.collect())
}

impl Translator<'_, '_, '_> {
    /// Returns a bit mask over the uses. A bit is set if the variant's outputs depend on a tool of that set.
    fn mark(&self, variant: &Variant) -> u32 {
        let own = self.uses.iter().zip(0..).filter(|(set, _)| variant.tool.is_some_and(|it| set.contains(it)));
        own.map(|(_, bit)| 1 << bit).chain(variant.marks.iter().copied()).fold(0, |all, mark| all | mark)
    }

    /// Builds the planning task for `tools`, with one action for each returned variant.
    ///
    /// A fact says that there is a datum, or a collection, that meets a demand and depends on a subset of the uses. Its
    /// number packs the demand, the collection flag and that subset's bit mask, plus one, because 0 is [`GOAL`].
    fn task(&self, tools: &ToolSet) -> Result<(Vec<Variant>, Task)> {
        let problem = self.problem;
        let Composer { registry, given, .. } = problem.composer;
        let fact = |demand: DemandId, is_many: bool, mark: u32| {
            1 + (((demand as Fact * 2 + Fact::from(is_many)) << self.uses.len()) | mark)
        };
        let given = problem.given.iter().zip(given);
        let at_start: rustc_hash::FxHashSet<_> =
            given.flat_map(|(kind, datum)| problem.meets(kind).map(|it| fact(it, datum.is_collection, 0))).collect();
        let has_collections = problem.has_collections();
        let all_marks = (1 << self.uses.len()) - 1;

        let mut variants = Vec::new();
        let mut actions = Vec::new();
        let mut size = 0;
        for tool in tools.ones().map(Some).chain([None]) {
            let input_slots = problem.input_slots(tool);
            for variant in self.variants(tool, &input_slots, has_collections) {
                let mark = self.mark(&variant);
                let is_scattered = variant.scattered.is_some();
                let required =
                    input_slots.iter().enumerate().filter(|(at, it)| it.is_required || variant.marks[*at] != 0);
                let preconditions = required.map(|(at, it)| {
                    fact(it.demand, it.is_collection || variant.scattered == Some(at), variant.marks[at])
                });
                let outputs = tool.iter().flat_map(|tool| &registry.tools[*tool].outputs);
                let met = outputs.filter(|port| !(port.is_collection && is_scattered)).flat_map(|port| {
                    problem.meets(&registry.kinds[port.kind]).map(|demand| (demand, port.is_collection || is_scattered))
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
                actions.push(Action {
                    preconditions,
                    adds,
                    mutex_group: tool.unwrap_or(usize::MAX),
                    vagueness: tool.map_or(0, |tool| problem.vagueness(tool)),
                    risk: problem.risk(tool),
                    labels: vec![variants.len()],
                });
                variants.push(variant);
            }
        }
        Ok((variants, Task::new(actions)))
    }

    /// Lists the ways to run a tool. The dependency on each use may come in through any one input. If `may_scatter` is
    /// set, the tool may also run once for each member of a collection, which is fed to any one required input that
    /// takes a single datum.
    fn variants(&self, tool: Option<ToolId>, input_slots: &[InputSlot], may_scatter: bool) -> Vec<Variant> {
        let plain = Variant { tool, marks: vec![0; input_slots.len()], scattered: None };
        let singles = input_slots.iter().enumerate().filter(|(_, it)| it.is_required && !it.is_collection);
        let scattered = singles.filter(|_| may_scatter && tool.is_some()).map(|(at, _)| Some(at));
        let mut variants: Vec<_> =
            [None].into_iter().chain(scattered).map(|it| Variant { scattered: it, ..plain.clone() }).collect();
        for mark in (0..self.uses.len()).map(|bit| 1 << bit).filter(|mark| self.mark(&plain) & mark == 0) {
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

    /// Wires each input of the plan's steps to a datum of an earlier layer.
    fn wiring(&self, variants: &[Variant], task: &Task, plan: &Plan) -> Wiring {
        let problem = self.problem;
        let registry = problem.composer.registry;
        let steps = plan.steps.iter().map(|(layer, choices)| {
            let labels = choices.iter().flat_map(|id| &task.actions[*id].labels);
            (*layer, labels.map(|label| &variants[*label]).collect::<Vec<_>>())
        });
        let mut steps: Vec<_> = steps.collect();
        steps.sort_by_key(|(layer, choices)| (*layer, choices[0].tool));

        let given = problem.given.iter().zip(&problem.composer.given).enumerate().map(|(position, (kind, datum))| {
            let origin = Origin { step: None, position };
            Supply { origin, layer: 0, kind, is_many: datum.is_collection, mark: 0, takers: 0 }
        });
        let mut supplies: Vec<_> = given.collect();
        let mut wiring = Wiring::default();
        for (layer, choices) in steps {
            let variant = choices[0];
            let inputs = self.feed(variant, layer, &mut supplies);
            let Some(tool) = variant.tool else {
                wiring.outputs = inputs;
                break;
            };
            let is_scattered = variant.scattered.is_some();
            let outputs = registry.tools[tool].outputs.iter().enumerate();
            for (position, port) in outputs.filter(|(_, port)| !(port.is_collection && is_scattered)) {
                let origin = Origin { step: Some(wiring.steps.len()), position };
                let kind = &registry.kinds[port.kind];
                let is_many = port.is_collection || is_scattered;
                supplies.push(Supply { origin, layer, kind, is_many, mark: self.mark(variant), takers: 0 });
            }
            let choices = choices[1..].iter().filter_map(|other| other.tool).collect();
            wiring.steps.push(WiredStep { tool, layer, choices, scattered: variant.scattered, inputs });
        }
        wiring
    }

    /// Picks a supply for each input of a step in `layer`.
    fn feed(&self, variant: &Variant, layer: usize, supplies: &mut [Supply<'_>]) -> Vec<Option<Origin>> {
        supplies.iter_mut().for_each(|supply| supply.takers = 0);
        let origins = self.problem.input_slots(variant.tool).into_iter().enumerate().map(|(at, slot)| {
            let is_many = slot.is_collection || variant.scattered == Some(at);
            let mark = variant.marks[at];
            let fitting = supplies.iter_mut().filter(|it| {
                (it.layer < layer && it.is_many == is_many && it.mark & mark == mark)
                    && self.problem.demand(slot.demand).is_met_by(&it.kind.classes)
            });
            let supply = fitting.min_by_key(|supply| supply.takers)?;
            supply.takers += 1;
            Some(supply.origin)
        });
        origins.collect()
    }
}
