//! Indexes one snapshot's primitive activities (those not composed of others), and which output fits which input.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::values::TermId;
use crate::base::vocab::{gm, owl, rdf};
use crate::knowledge::catalog::{Taxonomy, key_of};
use crate::knowledge::store::{Datum, Store};

/// A position among [`Registry::tools`], which are in order of name.
pub type ToolId = usize;
/// A position among [`Registry::demands`].
pub type DemandId = usize;

#[derive(Default)]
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
pub struct Tool {
    pub id: TermId,
    pub name: String,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Port>,
    pub reliability: Option<f64>,
    pub cost: Option<f64>,
    /// The expected run time, in seconds.
    pub duration: Option<f64>,
}

/// An input or an output of a tool.
#[derive(Clone, Copy)]
pub struct Port {
    pub id: TermId,
    /// A position among [`Registry::kinds`].
    pub kind: usize,
    pub is_collection: bool,
}

pub struct Input {
    pub port: Port,
    pub demand: DemandId,
    /// Whether the input must be fed, because it is not optional and has no default.
    pub is_required: bool,
}

/// The type that an input asks for. Each entry of `choices` lists alternative classes, and a datum meets the demand if
/// it is in at least one class of every entry.
pub struct Demand {
    pub choices: Vec<Vec<TermId>>,
    /// How many classes lie at or above those asked for. The lower this is, the more general the demand.
    pub depth: usize,
}

/// The type of a datum.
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

/// Whether `subject` has the boolean value true for `property`.
pub fn is_true(store: &Store, subject: TermId, property: TermId) -> bool {
    let mut values = store.facts.objects(subject, property).filter_map(|value| store.terms.literal(value));
    values.any(|value| matches!(Datum::of(value), Datum::Boolean(true)))
}

/// Whether an activity may be a step of a compound activity. An activity that a rule derived from others may not,
/// because compounds would then be built from compounds. Of activities that are `owl:sameAs` each other, only the
/// representative may.
pub fn is_primitive(store: &Store, activity: TermId) -> bool {
    let is_stated = store.sources.about(activity).next().is_some();
    (is_stated || store.facts.objects(activity, gm::DEFINES).len() > 0) && store.representative(activity) == activity
}

/// The argument and its formats. The classes of a format count as classes of the argument.
pub fn argument_and_formats(store: &Store, argument: TermId) -> impl Iterator<Item = TermId> {
    [argument].into_iter().chain(store.facts.objects(argument, gm::FORMAT))
}

/// Reads what an input asks for, as the choices of a [`Demand`]. Asserted classes are preferred to inferred ones, and
/// superclasses are dropped, because they add nothing to the demand.
fn choices_of(store: &Store, argument: TermId) -> Vec<Vec<TermId>> {
    let alternatives = |choice| store.facts.objects(choice, gm::ALTERNATIVE).collect();
    let mut choices: Vec<Vec<TermId>> = store.facts.objects(argument, gm::ACCEPTS).map(alternatives).collect();
    let is_telling = |class: &TermId| {
        ![gm::ARGUMENT, owl::THING].contains(class) && !store.terms.text(*class).ends_with("owl#NamedIndividual")
    };
    let mut classes: Vec<_> = argument_and_formats(store, argument)
        .flat_map(|it| store.sources.objects(it, rdf::TYPE))
        .filter(is_telling)
        .collect();
    if classes.is_empty() {
        classes.extend(store.facts.objects(argument, rdf::TYPE).filter(|class| class.is_iri() && is_telling(class)));
    }
    classes.dedup();
    classes.retain(|class| !choices.iter().flatten().any(|alternative| alternative == class));
    let taxonomy = Taxonomy(store);
    let all = classes.clone();
    classes.retain(|class| !all.iter().any(|it| taxonomy.is_under(*it, *class) && !taxonomy.is_under(*class, *it)));
    choices.extend(classes.into_iter().map(|class| vec![class]));
    choices.sort_by_cached_key(|choice| choice.iter().map(|class| store.terms.text(*class)).min());
    choices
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
                ids.sort_by_key(|id| (store.terms.text(*id).len(), store.terms.text(*id)));
                let port = |id| {
                    let next = kinds.len();
                    let classes = argument_and_formats(store, id).flat_map(|it| store.facts.objects(it, rdf::TYPE));
                    let kind = *kinds.entry(classes.collect::<Vec<_>>()).or_insert(next);
                    Port { id, kind, is_collection: is_true(store, id, gm::COLLECTION) }
                };
                ids.into_iter().map(port).collect::<Vec<_>>()
            });
            let input = |port: Port| Input {
                port,
                demand: *demands.entry(choices_of(store, port.id)).or_insert_with_key(|it| registry.add(store, it)),
                is_required: !is_true(store, port.id, gm::OPTIONAL) && store.text_of(port.id, gm::DEFAULT).is_none(),
            };
            let inputs = inputs.into_iter().map(input).collect();
            let [reliability, cost, duration] =
                [gm::RELIABILITY, gm::COST, gm::DURATION].map(|property| store.number_of(id, property));
            registry.positions.insert(id, registry.tools.len());
            registry.tools.push(Tool { id, name: name.to_string(), inputs, outputs, reliability, cost, duration });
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
        self.kinds[datum.kind].meets.binary_search(&input.demand).is_ok()
    }

    /// The terms whose facts the registry was read from.
    pub fn subjects(&self, store: &Store) -> FxHashSet<TermId> {
        let inputs = self.tools.iter().flat_map(|tool| &tool.inputs).map(|input| input.port.id);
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
