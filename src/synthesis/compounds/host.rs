//! The built-ins that the rules of synthesis call.

use oxigraph::model::NamedNode;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_128;

use super::dataflow::{Dataflow, Endpoint, Flow, Wire};
use crate::base::values::TermId;
use crate::base::vocab::GM;
use crate::knowledge::reason::builtins::{Answers, Builtin};
use crate::knowledge::store::Dictionary;
use crate::synthesis::registry::{DemandId, Port, Registry, ToolId};

/// The name of the built-in that lists the activities from which a longer compound can be built. A rule that calls it
/// is a pattern rule, and runs once for each length of compound.
pub const PIECE: &str = "piece";

/// The built-ins that [`BuiltinHost`] answers. docs/workflows.md says what they mean.
pub static BUILTINS: &[Builtin] = &[
    Builtin::hosted("primitive", 1, &[0b1]),
    Builtin::hosted("fits", 2, &[0b01, 0b10]),
    Builtin::hosted("eachFits", 2, &[0b01, 0b10]),
    Builtin::hosted("manyFit", 2, &[0b01, 0b10]),
    Builtin::hosted(PIECE, 2, &[0b10]),
    Builtin::hosted("firstStep", 2, &[0b01]),
    Builtin::hosted("lastStep", 2, &[0b01]),
    Builtin::hosted("sequence", 3, &[0b011]),
    Builtin::hosted("scatter", 4, &[0b0111]),
    Builtin::hosted("couldPipe", 2, &[0b11]),
    Builtin::hosted("isPipe", 1, &[0b1]),
    Builtin::hosted("notPipe", 1, &[0b1]),
    Builtin::hosted("areBranches", 3, &[0b111]),
];

/// Answers the rules' calls of [`BUILTINS`], and keeps the compounds that those calls build.
pub struct BuiltinHost<'a> {
    registry: &'a Registry,
    /// The port of each argument, with its demand if it is an input.
    ports: FxHashMap<TermId, (Port, Option<DemandId>)>,
    /// For each demand (a type that inputs ask for), the inputs that ask for it.
    inputs: Vec<Vec<Port>>,
    /// For each demand (a type that inputs ask for), the outputs that meet it.
    outputs: Vec<Vec<Port>>,
    /// The tools that rules may use.
    pub admitted: FxHashSet<TermId>,
    /// The dataflow of each primitive, and of each compound that a built-in has put together.
    pub dataflows: FxHashMap<TermId, Dataflow>,
    /// The activities of the connected group that is being worked on, by length: those of one step, those of two, and
    /// so on. The length after the last entry is the one being derived.
    pub by_length: Vec<Vec<TermId>>,
    /// The most steps that a rule adds to a shorter activity, which is the largest `N` seen in `piece(?x, N)`.
    pub max_added_steps: usize,
}

impl<'a> BuiltinHost<'a> {
    pub fn new(registry: &'a Registry) -> Self {
        let lists = vec![Vec::new(); registry.demands.len()];
        let mut ports = FxHashMap::default();
        let mut inputs = lists.clone();
        let mut outputs = lists;
        for tool in &registry.tools {
            for port in &tool.outputs {
                let is_new = ports.insert(port.id, (*port, None)).is_none();
                if is_new {
                    for demand in &registry.kinds[port.kind].meets {
                        outputs[*demand].push(*port);
                    }
                }
            }
        }
        for input in registry.tools.iter().flat_map(|tool| &tool.inputs).filter(|input| input.is_linkable) {
            let previous = ports.insert(input.port.id, (input.port, Some(input.demand)));
            if previous.is_none_or(|(_, demand)| demand.is_none()) {
                inputs[input.demand].push(input.port);
            }
        }
        let dataflows = registry.tools.iter().enumerate().map(|(at, tool)| (tool.id, Dataflow::primitive(at)));
        let admitted = registry.tools.iter().map(|tool| tool.id).collect();
        Self {
            registry,
            ports,
            inputs,
            outputs,
            admitted,
            dataflows: dataflows.collect(),
            by_length: Vec::new(),
            max_added_steps: 1,
        }
    }

    /// Answers a call of the built-in `name`. An argument that is not bound is `None`.
    pub fn answer(&mut self, name: &str, arguments: &[Option<TermId>], terms: &mut Dictionary) -> Answers {
        self.try_answer(name, arguments, terms).unwrap_or_default()
    }

    fn try_answer(&mut self, name: &str, arguments: &[Option<TermId>], terms: &mut Dictionary) -> Option<Answers> {
        let registry = self.registry;
        let given = || arguments.iter().flatten().copied();
        let dataflow = |at: usize| self.dataflows.get(&arguments[at]?);
        let test = |holds: bool| holds.then(|| given().collect());
        let steps = |ends: &mut dyn Iterator<Item = Endpoint>| {
            let mut steps: Vec<_> = ends.map(|(step, _)| registry.tools[step].id).collect();
            steps.dedup();
            Some(steps.into_iter().flat_map(|step| [arguments[0].unwrap_or(step), step]).collect())
        };
        let made = match name {
            "primitive" => return test(self.admitted.contains(&arguments[0]?)),
            "fits" => return self.fitting(arguments, Flow::Direct),
            "eachFits" => return self.fitting(arguments, Flow::Scatter),
            "manyFit" => return self.fitting(arguments, Flow::Gather),
            PIECE => {
                let lacking: usize = terms.text(arguments[1]?).parse().ok().filter(|count| (1..=16).contains(count))?;
                self.max_added_steps = self.max_added_steps.max(lacking);
                let pieces = &self.by_length[self.by_length.len().checked_sub(lacking)?];
                let count = arguments[1]?;
                return Some(pieces.iter().flat_map(|piece| [*piece, count]).collect());
            }
            "firstStep" => return steps(&mut dataflow(0)?.open_inputs(registry)),
            "lastStep" => return steps(&mut dataflow(0)?.open_outputs(registry)),
            "couldPipe" => return test(dataflow(0)?.could_pipe_into(dataflow(1)?, registry)),
            "isPipe" => return test(dataflow(0)?.is_pipe(registry)),
            "notPipe" => return test(!dataflow(0)?.is_pipe(registry)),
            "areBranches" => {
                let [a, b] = [1, 2].map(|at| registry.position(arguments[at]?));
                return test(dataflow(0)?.are_branches(a?, b?));
            }
            "sequence" => dataflow(0)?.then(dataflow(1)?, registry)?,
            _ => dataflow(0)?.scatter(dataflow(1)?, dataflow(2)?, registry)?,
        };
        let made = Some(made).filter(|made| made.steps.len() == self.by_length.len() + 1)?;
        let id = self.identify("compound", &made.wires, &made.scattered, terms);
        self.dataflows.insert(id, made);
        Some(given().take(arguments.len() - 1).chain([id]).collect())
    }

    /// Lists the pairs of an output and an input that fit with this `flow`, starting from whichever argument is bound.
    fn fitting(&self, arguments: &[Option<TermId>], flow: Flow) -> Option<Answers> {
        let pairs = |output: &Port, input: &Port| {
            (Flow::between(output.is_collection, input.is_collection) == flow).then_some([output.id, input.id])
        };
        Some(match *arguments {
            [Some(output), _] => {
                let (output, _) = self.ports.get(&output)?;
                let inputs = self.registry.kinds[output.kind].meets.iter().flat_map(|demand| &self.inputs[*demand]);
                inputs.filter_map(|input| pairs(output, input)).flatten().collect()
            }
            _ => {
                let (input, demand) = self.ports.get(&arguments[1]?)?;
                self.outputs[(*demand)?].iter().filter_map(|output| pairs(output, input)).flatten().collect()
            }
        })
    }

    /// The terms at the ends of a wire: the source step, its output, the target step and its input.
    pub fn ends(&self, wire: &Wire) -> [TermId; 4] {
        let registry = self.registry;
        let Wire { from, to } = *wire;
        [registry.tools[from.0].id, registry.output(from).id, registry.tools[to.0].id, registry.input(to).port.id]
    }

    /// Makes the IRI of a compound or a wire. It is a hash of the wires and the scattered steps alone, so it is the
    /// same in every process.
    pub fn identify(&self, sort: &str, wires: &[Wire], scattered: &[ToolId], terms: &mut Dictionary) -> TermId {
        let ids = wires.iter().flat_map(|wire| self.ends(wire));
        let ids = ids.chain(scattered.iter().map(|step| self.registry.tools[*step].id));
        let digest = xxh3_128(ids.map(|id| terms.text(id)).collect::<Vec<_>>().join(" ").as_bytes());
        terms.intern(&NamedNode::new_unchecked(format!("{GM}{sort}:{digest:032x}")))
    }
}
