//! A compound as steps and wires, and the two ways of making a larger one.

use crate::synthesis::registry::{Input, Port, Registry, ToolId};

/// A step, and a position among its inputs or its outputs.
pub type End = (ToolId, usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wire {
    pub to: End,
    pub from: End,
}

/// Two are the same compound just when they are equal. A primitive is one step and no wire.
#[derive(Clone, PartialEq, Eq)]
pub struct Draft {
    /// In the order of running that comes first by name.
    pub steps: Vec<ToolId>,
    /// In order.
    pub wires: Vec<Wire>,
    /// In order, the steps that run once for each member of a collection.
    pub scattered: Vec<ToolId>,
}

/// What the two ends of a wire are.
#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    /// Both one datum, or both a collection.
    Direct,
    Scatter,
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
    pub(super) fn input(&self, (tool, at): End) -> &Input {
        &self.tools[tool].inputs[at]
    }

    pub(super) fn output(&self, (tool, at): End) -> Port {
        self.tools[tool].outputs[at]
    }
}

impl Draft {
    pub fn primitive(tool: ToolId) -> Self {
        Self { steps: vec![tool], wires: Vec::new(), scattered: Vec::new() }
    }

    fn outputs(&self, registry: &Registry) -> impl DoubleEndedIterator<Item = End> {
        self.steps.iter().flat_map(|step| (0..registry.tools[*step].outputs.len()).map(|at| (*step, at)))
    }

    fn is_consumed(&self, output: End) -> bool {
        self.wires.iter().any(|wire| wire.from == output)
    }

    pub fn open_outputs(&self, registry: &Registry) -> impl Iterator<Item = End> {
        self.outputs(registry).filter(|output| !self.is_consumed(*output))
    }

    pub fn open_inputs(&self, registry: &Registry) -> impl Iterator<Item = End> {
        let inputs = self.steps.iter().flat_map(|step| (0..registry.tools[*step].inputs.len()).map(|at| (*step, at)));
        inputs.filter(|input| self.wires.binary_search_by_key(input, |wire| wire.to).is_err())
    }

    /// The steps that feed this one directly.
    pub fn before(&self, step: ToolId) -> impl Iterator<Item = ToolId> {
        let first = self.wires.partition_point(|wire| wire.to.0 < step);
        self.wires[first..].iter().take_while(move |wire| wire.to.0 == step).map(|wire| wire.from.0)
    }

    /// The step, and all that it waits for.
    fn upstream(&self, step: ToolId) -> Vec<ToolId> {
        let mut found = vec![step];
        let mut next = 0;
        while let Some(&step) = found.get(next) {
            next += 1;
            self.before(step).for_each(|earlier| found.extend((!found.contains(&earlier)).then_some(earlier)));
        }
        found
    }

    /// `self` and then `next`, which must use an output that was still open.
    pub fn then(&self, next: &Self, registry: &Registry) -> Option<Self> {
        self.joined(next, Flow::Direct, registry)
            .filter(|draft| !draft.is_padded(registry) && !draft.lacks_a_wire(registry))
    }

    /// `self`, then `worker` for each member of a collection, and then `merge` over the results.
    pub fn scatter(&self, worker: &Self, merge: &Self, registry: &Registry) -> Option<Self> {
        let mut spread = self.joined(worker, Flow::Scatter, registry).filter(|_| worker.scattered.is_empty())?;
        spread.scattered.extend(&worker.steps);
        spread.scattered.sort_unstable();
        let whole = spread.joined(merge, Flow::Direct, registry)?;
        let gathers = |step: &ToolId| whole.before(*step).any(|earlier| worker.steps.contains(&earlier));
        merge.steps.iter().any(gathers).then(|| whole.clone())
    }

    /// Feeds each open input of `next` that can be fed: from an open output if one fits, and the latest.
    fn joined(&self, next: &Self, wanted: Flow, registry: &Registry) -> Option<Self> {
        if next.steps.iter().any(|step| self.steps.contains(step)) {
            return None;
        }
        let mut links = Vec::<Wire>::new();
        let mut is_joined = false;
        for to in next.open_inputs(registry) {
            let input = registry.input(to);
            let flow = |from: End| {
                let is_many = registry.output(from).is_collection || self.scattered.contains(&from.0);
                Flow::between(is_many, input.port.is_collection)
            };
            let fits = |from: &End| {
                registry.fits(registry.output(*from), input) && [wanted, Flow::Direct].contains(&flow(*from))
            };
            let merit = |from: &End| {
                (flow(*from) != wanted, self.is_consumed(*from), links.iter().any(|wire| wire.from == *from))
            };
            if let Some(from) = self.outputs(registry).rev().filter(fits).min_by_key(merit) {
                is_joined |= flow(from) == wanted && !self.is_consumed(from);
                links.push(Wire { from, to });
            }
        }
        let merged = |a: &[ToolId], b: &[ToolId]| {
            let mut both = [a, b].concat();
            both.sort_unstable();
            both
        };
        let mut wires = is_joined.then(|| [&self.wires[..], &next.wires, &links].concat())?;
        wires.sort_unstable();
        let mut draft = Self { steps: Vec::new(), wires, scattered: merged(&self.scattered, &next.scattered) };
        let mut waiting = merged(&self.steps, &next.steps);
        while let Some(at) = waiting.iter().position(|it| draft.before(*it).all(|e| waiting.binary_search(&e).is_err()))
        {
            draft.steps.push(waiting.remove(at));
        }
        Some(draft)
    }

    /// Whether some step gives only what its consumers could have had without it.
    fn is_padded(&self, registry: &Registry) -> bool {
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
            (0..tool.outputs.len()).all(|at| self.is_consumed((step, at)))
                && !tool.outputs.is_empty()
                && self.wires.iter().filter(|wire| wire.from.0 == step).all(is_spare)
        })
    }

    /// Whether it asks for something that it also gives out, and could have fed to itself.
    fn lacks_a_wire(&self, registry: &Registry) -> bool {
        self.open_outputs(registry).filter(|from| !self.scattered.contains(&from.0)).any(|from| {
            let output = registry.output(from);
            self.open_inputs(registry).any(|to| {
                let input = registry.input(to);
                output.is_collection == input.port.is_collection
                    && registry.fits(output, input)
                    && !self.upstream(from.0).contains(&to.0)
            })
        })
    }

    /// Whether each step hands all its outputs to the next alone, which needs nothing else.
    pub fn is_pipe(&self, registry: &Registry) -> bool {
        self.scattered.is_empty()
            && self.steps.windows(2).all(|pair| self.before(pair[1]).all(|earlier| earlier == pair[0]))
            && self.open_outputs(registry).all(|(step, _)| Some(&step) == self.steps.last())
            && self.open_inputs(registry).all(|input| input.0 == self.steps[0] || !registry.input(input).is_required)
    }

    /// Whether neither step waits for the other, and a later one waits for both.
    pub fn are_branches(&self, a: ToolId, b: ToolId) -> bool {
        let joins = |step: &ToolId| [a, b].iter().all(|it| self.upstream(*step).contains(it));
        a != b && !joins(&a) && !joins(&b) && self.steps.iter().rev().any(joins)
    }
}
