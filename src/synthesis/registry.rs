//! Indexes one snapshot's primitive activities (those not composed of others), and which output fits which input.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::arguments::{Typing, argument_and_formats, choices_of, classes_of, is_true, typing_of};
use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdf};
use crate::knowledge::catalog::{Taxonomy, key_of};
use crate::knowledge::store::Store;

/// A position among [`Registry::tools`], which are in order of name.
pub type ToolId = usize;
/// A position among [`Registry::demands`].
pub type DemandId = usize;

#[derive(Default, Serialize, Deserialize)]
pub struct Registry {
    pub tools: Vec<Tool>,
    /// The distinct types that inputs ask for.
    pub demands: Vec<Demand>,
    /// The distinct types that arguments have.
    pub kinds: Vec<Kind>,
    /// The position in `tools` of each activity.
    positions: FxHashMap<TermId, ToolId>,
    /// An index of the demands, by each class in the first entry of `Demand::choices`. A demand with no choices is
    /// listed under `owl:Thing`.
    by_class: FxHashMap<TermId, Vec<DemandId>>,
}

/// An activity that is not composed of others, and so can be a step of a workflow.
#[derive(Serialize, Deserialize)]
pub struct Tool {
    pub id: TermId,
    pub name: String,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Port>,
    /// Whether two of its inputs have the same class.
    pub has_twins: bool,
    pub reliability: Option<f64>,
    pub cost: Option<f64>,
    /// The expected run time, in seconds.
    pub duration: Option<f64>,
}

/// An input or an output of a tool.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Port {
    pub id: TermId,
    /// A position among [`Registry::kinds`].
    pub kind: usize,
    pub is_collection: bool,
    /// For an output that exists only if an optional input is fed, that input.
    pub made_from: Option<TermId>,
}

#[derive(Serialize, Deserialize)]
pub struct Input {
    pub port: Port,
    pub demand: DemandId,
    /// Whether the input must be fed, because it is not optional and has no default.
    pub is_required: bool,
    pub typing: Typing,
    /// Whether compounds may feed it. An untyped input of a CWL tool would take every output there is.
    pub is_linkable: bool,
}

/// The type that an input asks for. Each entry of `choices` lists alternative classes, and a datum meets the demand if
/// it is in at least one class of every entry.
#[derive(Serialize, Deserialize)]
pub struct Demand {
    pub choices: Vec<Vec<TermId>>,
    /// How many classes lie at or above those asked for. The lower this is, the more general the demand.
    pub depth: usize,
}

/// The type of a datum.
#[derive(Serialize, Deserialize)]
pub struct Kind {
    /// All the classes that the datum is in, sorted by id.
    pub classes: Vec<TermId>,
    /// The demands that the datum meets, sorted.
    pub meets: Vec<DemandId>,
}

impl Demand {
    /// Whether a datum in `classes` meets the demand. `classes` must be sorted by id.
    pub fn is_met_by(&self, classes: &[TermId]) -> bool {
        self.choices.iter().all(|choice| choice.iter().any(|class| classes.binary_search(class).is_ok()))
    }
}

/// Whether an activity may be a step of a compound activity. An activity that a rule derived from others may not,
/// because compounds would then be built from compounds. Of activities that are `owl:sameAs` each other, only the
/// representative may.
pub fn is_primitive(store: &Store, activity: TermId) -> bool {
    let is_stated = store.sources.about(activity).next().is_some();
    (is_stated || store.facts.objects(activity, gm::DEFINES).len() > 0) && store.representative(activity) == activity
}

/// Whether cwltool runs the activity. A command of the site's own takes the place of its CWL.
pub fn is_run_by_cwltool(store: &Store, activity: TermId) -> bool {
    let has = |property| store.facts.objects(activity, property).len() > 0;
    (has(gm::CWL_FILE) || has(gm::CWL_TEXT)) && !has(gm::COMMAND)
}

fn is_required(store: &Store, input: TermId) -> bool {
    !is_true(store, input, gm::OPTIONAL) && store.text_of(input, gm::DEFAULT).is_none()
}

impl Registry {
    pub fn read(store: &Store) -> Self {
        let activities = store.facts.subjects(rdf::TYPE, gm::ACTIVITY);
        let usable = activities.filter(|id| is_primitive(store, *id) && !is_true(store, *id, gm::INCOMPLETE));
        let mut named: Vec<_> = usable.map(|id| (key_of(store, id).name, store.terms.text(id), id)).collect();
        named.sort_unstable();

        let mut registry = Self::default();
        let mut kinds = FxHashMap::default();
        let mut demands = FxHashMap::default();
        for (name, _, id) in named {
            let [inputs, outputs] = [gm::INPUT, gm::OUTPUT].map(|role| {
                let mut ids: Vec<_> = store.parts(id, role).collect();
                let position = |id: TermId| store.number_of(id, gm::POSITION).map(|it| it as i64);
                ids.sort_by_cached_key(|id| (position(*id), store.terms.text(*id).len(), store.terms.text(*id)));
                let port = |id| {
                    let next = kinds.len();
                    let kind = *kinds.entry(classes_of(store, id)).or_insert(next);
                    let made_from = store.facts.objects(id, gm::SAME_FORMAT_AS).find(|it| !is_required(store, *it));
                    Port { id, kind, is_collection: is_true(store, id, gm::COLLECTION), made_from }
                };
                ids.into_iter().map(port).collect::<Vec<_>>()
            });
            let input = |port: Port| {
                let choices = choices_of(store, port.id);
                let typing = typing_of(store, port.id, &choices);
                let is_required = is_required(store, port.id);
                let is_linkable = typing != Typing::Untyped || !is_run_by_cwltool(store, id);
                // A CWL tool has dozens of options. One takes data only once the site has given it a class.
                (is_required || is_linkable).then(|| {
                    let demand = *demands.entry(choices).or_insert_with_key(|it| registry.add(store, it));
                    Input { port, demand, is_required, typing, is_linkable }
                })
            };
            let inputs: Vec<_> = inputs.into_iter().filter_map(input).collect();
            let has_twins = inputs.iter().map(|input| input.demand).collect::<FxHashSet<_>>().len() < inputs.len();
            let [reliability, cost, duration] =
                [gm::RELIABILITY, gm::COST, gm::DURATION].map(|property| store.number_of(id, property));
            registry.positions.insert(id, registry.tools.len());
            registry.tools.push(Tool {
                id,
                name: name.to_string(),
                inputs,
                outputs,
                has_twins,
                reliability,
                cost,
                duration,
            });
        }
        let mut kinds: Vec<_> = kinds.into_iter().collect();
        kinds.sort_unstable_by_key(|(_, position)| *position);
        registry.kinds = kinds.into_iter().map(|(classes, _)| registry.kind(classes)).collect();
        registry
    }

    /// Adds a demand and indexes it.
    fn add(&mut self, store: &Store, choices: &[Vec<TermId>]) -> DemandId {
        let depth_of = |class: &TermId| Taxonomy(store).ancestors(*class).count();
        let depth = choices.iter().filter_map(|choice| choice.iter().map(depth_of).min()).sum();
        for class in choices.first().map_or(&[owl::THING][..], Vec::as_slice) {
            self.by_class.entry(*class).or_default().push(self.demands.len());
        }
        self.demands.push(Demand { choices: choices.to_vec(), depth });
        self.demands.len() - 1
    }

    /// Makes the kind of a datum that is in exactly these classes, by finding the demands that it meets.
    pub fn kind(&self, mut classes: Vec<TermId>) -> Kind {
        classes.sort_unstable();
        classes.dedup();
        let candidates = classes.iter().chain([&owl::THING]).filter_map(|class| self.by_class.get(class)).flatten();
        let mut meets: Vec<_> = candidates.copied().filter(|id| self.demands[*id].is_met_by(&classes)).collect();
        meets.sort_unstable();
        meets.dedup();
        Kind { classes, meets }
    }

    pub fn position(&self, activity: TermId) -> Option<ToolId> {
        self.positions.get(&activity).copied()
    }

    /// Whether the classes of `datum` meet the demand of `input`. It does not matter whether either is a collection.
    pub fn fits(&self, datum: Port, input: &Input) -> bool {
        input.is_linkable && self.kinds[datum.kind].meets.binary_search(&input.demand).is_ok()
    }

    /// The terms whose facts the registry was read from.
    pub fn subjects(&self, store: &Store) -> FxHashSet<TermId> {
        let inputs: Vec<_> = self.tools.iter().flat_map(|tool| store.parts(tool.id, gm::INPUT)).collect();
        let inputs = inputs.into_iter();
        let outputs = self.tools.iter().flat_map(|tool| &tool.outputs).map(|port| port.id);
        let choices = inputs.clone().flat_map(|input| store.facts.objects(input, gm::ACCEPTS));
        let arguments = inputs.chain(outputs).flat_map(|argument| argument_and_formats(store, argument));
        store.facts.subjects(rdf::TYPE, gm::ACTIVITY).chain(arguments).chain(choices).collect()
    }
}

/// Computes the reliability, cost and duration of a workflow. Each step comes with the positions of the earlier steps
/// that it waits for. A quality that any step does not state is unknown for the whole.
pub fn qualities(steps: &[(&Tool, Vec<usize>)]) -> [Option<f64>; 3] {
    let duration = steps.iter().try_fold(Vec::<f64>::new(), |mut ends, (tool, before)| {
        ends.push(before.iter().map(|at| ends[*at]).fold(0.0, f64::max) + tool.duration?);
        Some(ends)
    });
    let reliability = steps.iter().map(|(tool, _)| tool.reliability).product();
    let cost = steps.iter().map(|(tool, _)| tool.cost).sum();
    // Round to twelve significant digits, so that 0.9 times 0.8 comes out as 0.72.
    [reliability, cost, duration.and_then(|ends| ends.into_iter().reduce(f64::max))]
        .map(|value| format!("{:.11e}", value.filter(|_| !steps.is_empty())?).parse().ok())
}
