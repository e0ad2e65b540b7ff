//! The dataflow graph of a compound activity. A larger graph is built by running two in sequence, or by scattering,
//! which runs some steps once for each member of a collection.

use std::cmp::Reverse;

use crate::synthesis::registry::{Input, Port, Registry, ToolId};

/// One end of a wire: a step, and a position among its inputs or its outputs.
pub type Endpoint = (ToolId, usize);

/// An edge from an output to an input. `to` is the first field, so that wires sort by the input that they feed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wire {
    pub to: Endpoint,
    pub from: Endpoint,
}

/// The steps and wires of a compound. The form is canonical, so two values are equal exactly when they describe the
/// same compound. A primitive has one step and no wires.
#[derive(Clone, PartialEq, Eq)]
pub struct Dataflow {
    /// The steps in topological order, with ties broken by name. A tool occurs at most once.
    pub steps: Vec<ToolId>,
    /// The wires, sorted.
    pub wires: Vec<Wire>,
    /// The steps that run once for each member of a collection, sorted.
    pub scattered: Vec<ToolId>,
}

/// How data passes along a wire, which depends on whether each end is a collection.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    /// Both ends are single data, or both are collections.
    Direct,
    /// A collection feeds a single input, once for each member.
    Scatter,
    /// Single outputs are collected to feed a collection.
    Gather,
}

impl Flow {
    pub fn between(from_many: bool, to_many: bool) -> Self {
        match (from_many, to_many) {
            (true, false) => Self::Scatter,
            (false, true) => Self::Gather,
            _ => Self::Direct,
        }
    }
}

impl Registry {
    pub(super) fn input(&self, (tool, at): Endpoint) -> &Input {
        &self.tools[tool].inputs[at]
    }

    pub(super) fn output(&self, (tool, at): Endpoint) -> Port {
        self.tools[tool].outputs[at]
    }
}

impl Dataflow {
    pub fn primitive(tool: ToolId) -> Self {
        Self { steps: vec![tool], wires: Vec::new(), scattered: Vec::new() }
    }

    fn outputs(&self, registry: &Registry) -> impl Iterator<Item = Endpoint> {
        self.steps.iter().flat_map(|step| (0..registry.tools[*step].outputs.len()).map(|at| (*step, at)))
    }

    fn is_consumed(&self, output: Endpoint) -> bool {
        self.wires.iter().any(|wire| wire.from == output)
    }

    /// The outputs that feed no step. They are the compound's own outputs.
    pub fn open_outputs(&self, registry: &Registry) -> impl Iterator<Item = Endpoint> {
        self.outputs(registry).filter(|output| !self.is_consumed(*output))
    }

    /// The inputs that no step feeds. They are the compound's own inputs.
    pub fn open_inputs(&self, registry: &Registry) -> impl Iterator<Item = Endpoint> {
        let inputs = self.steps.iter().flat_map(|step| (0..registry.tools[*step].inputs.len()).map(|at| (*step, at)));
        inputs.filter(|input| self.wires.binary_search_by_key(input, |wire| wire.to).is_err())
    }

    /// The steps that feed `step` directly, once for each wire.
    pub fn before(&self, step: ToolId) -> impl Iterator<Item = ToolId> {
        let first = self.wires.partition_point(|wire| wire.to.0 < step);
        self.wires[first..].iter().take_while(move |wire| wire.to.0 == step).map(|wire| wire.from.0)
    }

    /// Lists `step`, followed by every step that it waits for, directly or not.
    fn upstream(&self, step: ToolId) -> Vec<ToolId> {
        let mut found = vec![step];
        let mut next = 0;
        while let Some(&step) = found.get(next) {
            next += 1;
            for earlier in self.before(step) {
                if !found.contains(&earlier) {
                    found.push(earlier);
                }
            }
        }
        found
    }

    /// Whether two inputs of one class on some step take the same datum, or a datum and something derived from it.
    fn has_dependent_inputs(&self, registry: &Registry) -> bool {
        let stems_from = |datum: Endpoint, other: Endpoint| {
            let takes_other = |step: &ToolId| self.wires.iter().any(|wire| wire.to.0 == *step && wire.from == other);
            datum == other || self.upstream(datum.0).iter().any(takes_other)
        };
        self.wires.chunk_by(|a, b| a.to.0 == b.to.0).any(|wires| {
            let pairs = wires.iter().flat_map(|a| wires.iter().map(move |b| (a, b))).filter(|(a, b)| a != b);
            let mut twins = pairs.filter(|(a, b)| registry.input(a.to).demand == registry.input(b.to).demand);
            twins.any(|(a, b)| stems_from(a.from, b.from))
        })
    }

    /// Whether the dataflow can have one more wire, and still give independent data to inputs of one class.
    fn can_take(&self, wire: Wire, registry: &Registry) -> bool {
        if !self.steps.iter().any(|step| registry.tools[*step].has_twins) {
            return true;
        }
        let mut wired = self.clone();
        wired.add(wire);
        !wired.has_dependent_inputs(registry)
    }

    fn add(&mut self, wire: Wire) {
        self.wires.insert(self.wires.partition_point(|other| *other < wire), wire);
    }

    /// Builds the sequence of `self` and `next`. Returns `None` if `next` takes none of the unused outputs of `self`.
    /// Also returns `None` if the result has a redundant step, or an unused output that could feed an unfed input.
    pub fn then(&self, next: &Self, registry: &Registry) -> Option<Self> {
        self.joined(next, Flow::Direct, registry)
            .filter(|dataflow| !dataflow.has_redundant_step(registry) && !dataflow.lacks_a_wire(registry))
    }

    /// Builds the compound that runs `self`, then `worker` for each member of a collection, and then `merge` over the
    /// results. Returns `None` if they do not connect in that way.
    pub fn scatter(&self, worker: &Self, merge: &Self, registry: &Registry) -> Option<Self> {
        let mut spread = self.joined(worker, Flow::Scatter, registry).filter(|_| worker.scattered.is_empty())?;
        spread.scattered.extend(&worker.steps);
        spread.scattered.sort_unstable();
        let whole = spread.joined(merge, Flow::Direct, registry)?;
        let gathers = |step: &ToolId| whole.before(*step).any(|earlier| worker.steps.contains(&earlier));
        merge.steps.iter().any(gathers).then(|| whole.clone())
    }

    /// Appends `next`, and wires each of its unfed inputs to an output of `self` that fits. An output with the `wanted`
    /// flow is preferred, then an unused one, then the first of the latest step. Returns `None` if the two share a step,
    /// or if no unused output is wired with the `wanted` flow.
    fn joined(&self, next: &Self, wanted: Flow, registry: &Registry) -> Option<Self> {
        if next.steps.iter().any(|step| self.steps.contains(step)) {
            return None;
        }
        fn merged<T: Copy + Ord>(a: &[T], b: &[T]) -> Vec<T> {
            let mut both = [a, b].concat();
            both.sort_unstable();
            both
        }
        let mut dataflow = Self {
            steps: merged(&self.steps, &next.steps),
            wires: merged(&self.wires, &next.wires),
            scattered: merged(&self.scattered, &next.scattered),
        };
        let mut is_joined = false;
        for to in next.open_inputs(registry) {
            let input = registry.input(to);
            let flow = |from: Endpoint| {
                let is_many = registry.output(from).is_collection || self.scattered.contains(&from.0);
                Flow::between(is_many, input.port.is_collection)
            };
            let fits = |from: &Endpoint| {
                registry.fits(registry.output(*from), input)
                    && [wanted, Flow::Direct].contains(&flow(*from))
                    && dataflow.can_take(Wire { from: *from, to }, registry)
            };
            let merit = |from: &Endpoint| {
                let place = Reverse(self.steps.iter().position(|step| *step == from.0));
                (flow(*from) != wanted, self.is_consumed(*from), dataflow.is_consumed(*from), place)
            };
            if let Some(from) = self.outputs(registry).filter(fits).min_by_key(merit) {
                is_joined |= flow(from) == wanted && !self.is_consumed(from);
                dataflow.add(Wire { from, to });
            }
        }
        if !is_joined {
            return None;
        }
        let mut waiting = std::mem::take(&mut dataflow.steps);
        // Sort topologically, by always taking the first step that waits for no other.
        while let Some(at) =
            waiting.iter().position(|it| dataflow.before(*it).all(|e| waiting.binary_search(&e).is_err()))
        {
            dataflow.steps.push(waiting.remove(at));
        }
        Some(dataflow)
    }

    /// Whether some step is redundant. That is so if all its outputs are used, and each input that it feeds could
    /// instead take an earlier step's output or one of the step's own required inputs.
    fn has_redundant_step(&self, registry: &Registry) -> bool {
        self.steps.iter().filter(|step| !self.scattered.contains(step)).any(|&step| {
            let tool = &registry.tools[step];
            let is_spare = |wire: &Wire| {
                let input = registry.input(wire.to);
                let earlier = self.upstream(step).split_off(1);
                let outputs = earlier.iter().flat_map(|earlier| &registry.tools[*earlier].outputs);
                let taken = tool.inputs.iter().filter(|input| input.is_required).map(|input| &input.port);
                let is_many = registry.output(wire.from).is_collection;
                outputs.chain(taken).any(|port| port.is_collection == is_many && registry.fits(*port, input))
            };
            // A step that gives independent data to two inputs of one class cannot be replaced by one datum.
            let own = || self.wires.iter().filter(|wire| wire.from.0 == step);
            let is_twin = |a: &Wire, b: &Wire| {
                a != b && a.to.0 == b.to.0 && registry.input(a.to).demand == registry.input(b.to).demand
            };
            (0..tool.outputs.len()).all(|at| self.is_consumed((step, at)))
                && !own().any(|a| own().any(|b| is_twin(a, b)))
                && !tool.outputs.is_empty()
                && own().all(is_spare)
        })
    }

    /// Whether an unused output fits an unfed input, and could be wired to it without making a cycle.
    fn lacks_a_wire(&self, registry: &Registry) -> bool {
        self.open_outputs(registry).filter(|from| !self.scattered.contains(&from.0)).any(|from| {
            let output = registry.output(from);
            self.open_inputs(registry).any(|to| {
                let input = registry.input(to);
                output.is_collection == input.port.is_collection
                    && registry.fits(output, input)
                    && !self.upstream(from.0).contains(&to.0)
                    && self.can_take(Wire { from, to }, registry)
            })
        })
    }

    /// Whether each step hands all its outputs to the next step alone, and that step needs nothing else.
    pub fn is_pipe(&self, registry: &Registry) -> bool {
        self.scattered.is_empty()
            && self.steps.windows(2).all(|pair| self.before(pair[1]).all(|earlier| earlier == pair[0]))
            && self.open_outputs(registry).all(|(step, _)| Some(&step) == self.steps.last())
            && self.open_inputs(registry).all(|input| input.0 == self.steps[0] || !registry.input(input).is_required)
    }

    /// Whether each unused output fits an unfed input of `next`, and each unfed input that `next` requires fits some
    /// output. Their sequence cannot be a pipe otherwise, and this is much quicker to tell.
    pub fn could_pipe_into(&self, next: &Self, registry: &Registry) -> bool {
        let fits = |from: Endpoint, to: Endpoint| registry.fits(registry.output(from), registry.input(to));
        let mut required = next.open_inputs(registry).filter(|to| registry.input(*to).is_required);
        required.all(|to| self.outputs(registry).any(|from| fits(from, to)))
            && self.open_outputs(registry).all(|from| next.open_inputs(registry).any(|to| fits(from, to)))
    }

    /// Whether neither step waits for the other, and a later one waits for both.
    pub fn are_branches(&self, a: ToolId, b: ToolId) -> bool {
        let joins = |step: &ToolId| [a, b].iter().all(|it| self.upstream(*step).contains(it));
        a != b && !joins(&a) && !joins(&b) && self.steps.iter().rev().any(joins)
    }
}
