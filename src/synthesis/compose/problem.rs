//! A request for workflows as both searches see it, and the form in which both give their results.

use crate::api::Origin;
use crate::base::deadline::Deadline;
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdfs};
use crate::knowledge::catalog::Schema;
use crate::knowledge::store::Store;
use crate::synthesis::arguments::{Typing, secondary_files};
use crate::synthesis::method::{Method, ToolSet};
use crate::synthesis::registry::{Demand, DemandId, Input, Kind, Registry, Tool, ToolId};

/// The score of an input that accepts anything. Inputs that ask for more specific classes score less, and plans with a
/// lower total score are preferred.
const VAGUEST: u32 = 2520;
/// The operations that may go into optional improvements once a shortest workflow is known: a better ranking of equally
/// short ones, and alternatives that were not asked for.
pub const IMPROVEMENT_WORK: u64 = 10_000_000;
/// How many workflows are returned if the request does not say, and they are found quickly.
const DEFAULT_COUNT: usize = 3;

/// The type of a datum that is given or wanted.
#[derive(Clone)]
pub struct Datum {
    /// The type as the request writes it.
    pub text: String,
    /// The classes of the datum. It is an instance of all of them.
    pub classes: Vec<TermId>,
    /// Further classes that a given datum is taken to be in.
    pub assumed: Vec<TermId>,
    pub is_collection: bool,
}

/// A request for workflows that lead from the data in `given` to the data in `want`.
#[derive(Clone)]
pub struct Composer<'a, 's> {
    pub schema: &'a Schema<'s>,
    pub registry: &'a Registry,
    pub given: Vec<Datum>,
    /// How many of the given data, counted from the first, are to be used. The others are merely at hand.
    pub must_use: usize,
    pub want: Vec<Datum>,
    /// The tools that may be steps.
    pub allowed: ToolSet,
    /// The tools with a known command or deployment.
    pub ready: ToolSet,
    pub method: Method,
    pub least_reliability: Option<f64>,
    pub deadline: Deadline,
}

/// What the search minimises.
#[derive(Clone, Copy, PartialEq)]
pub enum Objective {
    /// The number of steps.
    Steps,
    /// The number of layers, which are rounds of steps that can run at the same time. Fewer steps break a tie.
    Layers,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub objective: Objective,
    /// How many workflows to find, with the whole budget if need be.
    pub count: Option<usize>,
    /// The limit on the search's work, in elementary operations.
    pub budget: u64,
}

/// One step of a [`Wiring`].
pub struct WiredStep {
    pub tool: ToolId,
    pub layer: usize,
    /// The other tools that could stand in for it.
    pub choices: Vec<ToolId>,
    /// The input that is fed a collection, if the tool runs once for each member of one.
    pub scattered: Option<usize>,
    /// What feeds each of the tool's inputs.
    pub inputs: Vec<Option<Origin>>,
}

/// A workflow's steps, in order of layer, and what feeds each input and each wanted datum.
#[derive(Default)]
pub struct Wiring {
    pub steps: Vec<WiredStep>,
    pub outputs: Vec<Option<Origin>>,
    /// Whether each step also waits for the one before it.
    pub is_sequence: bool,
    /// The steps on which two inputs of one class are different treatments of the same given data.
    pub with_copies: Vec<usize>,
    /// The steps that make like outputs from two inputs of one class, where only one of those outputs is used.
    pub with_dropped_mates: Vec<usize>,
}

/// What a search has found.
pub struct Outcome {
    /// The workflows, best first.
    pub wirings: Vec<Wiring>,
    /// Whether the first is proven to be the shortest, or it is proven that there is none.
    pub is_minimal: bool,
    /// False if the budget ended the search.
    pub is_complete: bool,
}

/// An input of a tool, or one of the wanted data, reduced to what a search needs to know.
#[derive(Clone, Copy)]
pub struct InputSlot {
    pub demand: DemandId,
    pub is_collection: bool,
    pub is_required: bool,
    pub typing: Typing,
}

/// A request whose given and wanted data are typed as the registry types a tool's outputs and inputs. The ids of the
/// demands in `wanted` follow those of the registry's demands.
pub struct Problem<'a, 's> {
    pub composer: &'a Composer<'a, 's>,
    pub given: Vec<Kind>,
    wanted: Vec<Demand>,
}

impl Datum {
    /// All the classes that the datum is in, with the secondary files that those classes state, sorted.
    pub fn all_classes(&self, store: &Store) -> Vec<TermId> {
        let above = self.classes.iter().flat_map(|class| store.facts.objects(*class, rdfs::SUB_CLASS_OF));
        let mut classes: Vec<_> = above.chain(self.classes.iter().chain(&self.assumed).copied()).collect();
        classes.extend(Vec::from_iter(classes.iter().flat_map(|class| secondary_files(store, *class))));
        classes.push(gm::ARGUMENT);
        classes.sort_unstable();
        classes
    }
}

impl Limits {
    pub fn most_workflows(self) -> usize {
        self.count.unwrap_or(DEFAULT_COUNT)
    }
}

impl Wiring {
    pub fn layers(&self) -> usize {
        self.steps.last().map_or(0, |step| step.layer)
    }
}

impl<'a, 's> Problem<'a, 's> {
    pub fn new(composer: &'a Composer<'a, 's>) -> Self {
        let given = composer.given.iter().map(|datum| {
            let mut classes = datum.all_classes(composer.schema.store);
            classes.extend(assumed_secondary_files(composer.registry, &classes));
            composer.registry.kind(classes)
        });
        let demand = |datum: &Datum| Demand { choices: datum.classes.iter().map(|it| vec![*it]).collect(), depth: 0 };
        Self { composer, given: given.collect(), wanted: composer.want.iter().map(demand).collect() }
    }

    pub fn demand(&self, id: DemandId) -> &Demand {
        let demands = &self.composer.registry.demands;
        demands.get(id).unwrap_or_else(|| &self.wanted[id - demands.len()])
    }

    pub fn demand_count(&self) -> usize {
        self.composer.registry.demands.len() + self.wanted.len()
    }

    /// Returns the ids of the demands that a datum of this kind meets, among those of tools' inputs and of the wanted
    /// data.
    pub fn meets(&self, kind: &Kind) -> impl Iterator<Item = DemandId> {
        let wanted = self.wanted.iter().zip(self.composer.registry.demands.len()..);
        kind.meets.iter().copied().chain(wanted.filter(|(it, _)| it.is_met_by(&kind.classes)).map(|(_, id)| id))
    }

    /// Returns the inputs of a tool. If `tool` is `None`, the wanted data are returned as the inputs of a final step.
    /// Wanted data of one type have one demand.
    pub fn input_slots(&self, tool: Option<ToolId>) -> Vec<InputSlot> {
        let Composer { registry, want, .. } = self.composer;
        let of_input = |input: &Input| InputSlot {
            demand: input.demand,
            is_collection: input.port.is_collection,
            is_required: input.is_required,
            typing: input.typing,
        };
        let of_wanted = |datum: &Datum| InputSlot {
            demand: registry.demands.len() + want.iter().take_while(|other| other.classes != datum.classes).count(),
            is_collection: datum.is_collection,
            is_required: true,
            typing: Typing::ByClass,
        };
        match tool {
            Some(tool) => registry.tools[tool].inputs.iter().map(of_input).collect(),
            None => want.iter().map(of_wanted).collect(),
        }
    }

    /// For each wanted datum, the position of an output of the tool that would do for it.
    pub fn wanted_outputs(&self, tool: ToolId) -> Vec<Option<usize>> {
        let registry = self.composer.registry;
        let output_for = |want: InputSlot| {
            registry.tools[tool].outputs.iter().position(|port| {
                port.is_collection == want.is_collection
                    && self.demand(want.demand).is_met_by(&registry.kinds[port.kind].classes)
            })
        };
        self.input_slots(None).into_iter().map(output_for).collect()
    }

    /// Whether any datum can be a collection, so that a step may have to run once for each member.
    pub fn has_collections(&self) -> bool {
        let mut outputs = self.composer.registry.tools.iter().flat_map(|tool| &tool.outputs);
        self.composer.given.iter().any(|datum| datum.is_collection) || outputs.any(|port| port.is_collection)
    }

    /// Scores how general the tool's least specific required input is. A tool that requires no input gets the highest
    /// score, which is the worst, because it makes no use of the data at all.
    pub fn vagueness(&self, tool: ToolId) -> u32 {
        let registry = self.composer.registry;
        let inputs = registry.tools[tool].inputs.iter().filter(|input| input.is_required);
        VAGUEST / (1 + inputs.map(|input| registry.demands[input.demand].depth).min().unwrap_or(0) as u32)
    }

    /// The negative logarithm of the tool's reliability, if the request bounds that of the workflow.
    pub fn risk(&self, tool: Option<ToolId>) -> f64 {
        let tool = self.composer.least_reliability.and(tool);
        let reliability = tool.and_then(|tool| self.composer.registry.tools[tool].reliability);
        reliability.map_or(0.0, |reliability| -reliability.min(1.0).ln())
    }

    /// The most that the risks of a workflow's steps may add up to. It has a small margin, so that rounding does not
    /// reject a reliability that is exactly the minimum.
    pub fn max_risk(&self) -> f64 {
        self.composer.least_reliability.map_or(f64::MAX, |least| 1e-9 - least.ln())
    }
}

/// The secondary files that a given datum is taken to have: those that an input of its class needs, unless some tool can
/// make them from it. A run checks that they are there.
fn assumed_secondary_files(registry: &Registry, classes: &[TermId]) -> Vec<TermId> {
    let choices = |input: &Input| &registry.demands[input.demand].choices;
    let is_met = |choice: &Vec<TermId>| choice.iter().any(|class| classes.binary_search(class).is_ok());
    let has_its_class = |input: &&Input| {
        let mut proper = choices(input).iter().filter(|choice| !choice.iter().any(|it| it.is_literal())).peekable();
        input.typing != Typing::Untyped && proper.peek().is_some() && proper.all(is_met)
    };
    let inputs = registry.tools.iter().flat_map(|tool| &tool.inputs).filter(has_its_class);
    let mut needed: Vec<_> = inputs.flat_map(choices).flatten().copied().filter(|it| it.is_literal()).collect();
    needed.sort_unstable();
    needed.dedup();
    let makes = |tool: &Tool, pattern: &TermId| {
        tool.outputs.iter().any(|port| registry.kinds[port.kind].classes.contains(pattern))
            && tool.inputs.iter().filter(has_its_class).any(|input| choices(input).iter().all(is_met))
    };
    needed.retain(|pattern| !registry.tools.iter().any(|tool| makes(tool, pattern)));
    needed
}
