//! The tools of a request as the search sees them: only those that can take part, with interchangeable ones merged.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::bits::Bits;
use crate::synthesis::arguments::Typing;
use crate::synthesis::compose::problem::Problem;
use crate::synthesis::method::{Place, Subject, ToolSet};
use crate::synthesis::registry::{DemandId, Kind, ToolId};

/// The number of a demand together with whether it is for a collection. A datum *has* the facts that it would do for.
pub type Fact = usize;
/// A position among [`Domain::operators`].
pub type OperatorId = usize;

/// The operator whose inputs are the wanted data.
pub const DELIVERY: OperatorId = 0;

/// Which rules on using data are in force.
#[derive(Clone, Copy)]
pub struct Rules {
    /// Whether all the data that is to be used must reach the result.
    pub uses_all: bool,
    /// Whether two inputs of one class on a step must take independent data.
    pub is_independent: bool,
    /// Whether a tool may be applied again, to other data.
    pub may_repeat: bool,
}

impl Rules {
    pub const USING_ALL: Self = Self { uses_all: true, is_independent: true, may_repeat: true };
    pub const USING_SOME: Self = Self { uses_all: false, ..Self::USING_ALL };
    /// The rules for a request whose data is all merely at hand.
    pub const AT_HAND: Self = Self { uses_all: false, is_independent: false, may_repeat: false };
}

/// An input of an operator.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Slot {
    /// The input's position among those of the tool.
    pub position: usize,
    pub demand: DemandId,
    pub fact: Fact,
    pub is_required: bool,
    pub typing: Typing,
}

/// An output of an operator, or a given datum.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Product {
    /// The position among the tool's outputs, or among the given data.
    pub position: usize,
    /// The facts that it has, sorted.
    pub facts: Vec<Fact>,
    /// The marks that it has by itself.
    pub marks: Bits,
}

/// One way to run any of several interchangeable tools.
#[derive(Clone, Default)]
pub struct Operator {
    /// The tools, best first. The delivery has none.
    pub tools: Vec<ToolId>,
    /// The position of the input that is fed a collection, if the tool runs once for each member of one.
    pub scattered: Option<usize>,
    pub slots: Vec<Slot>,
    pub products: Vec<Product>,
    /// The marks that the tools add to their outputs.
    pub marks: Bits,
    /// The marks that the inputs must carry between them.
    pub needs: Bits,
    /// The marks that no input may carry.
    pub bars: Bits,
    pub risk: f64,
    /// The pairs of slots that have the same class.
    pub twins: Vec<(usize, usize)>,
}

pub struct Domain<'p, 'a, 's> {
    pub problem: &'p Problem<'a, 's>,
    pub rules: Rules,
    /// The delivery, and then the others from the best to the worst.
    pub operators: Vec<Operator>,
    pub given: Vec<Product>,
    /// For each given datum, the first that has the same type.
    pub first_alike: Vec<usize>,
    /// For each fact, the operators that give it, each with a product that has it.
    pub producers: Vec<Vec<(OperatorId, usize)>>,
    /// The marks that the result must carry are those below this.
    pub required_marks: usize,
}

impl Product {
    pub fn has(&self, fact: Fact) -> bool {
        self.facts.binary_search(&fact).is_ok()
    }
}

impl Operator {
    /// The marks that the operator's steps bring into a workflow.
    pub fn all_marks(&self) -> Bits {
        self.products.iter().fold(self.marks, |all, product| all | product.marks)
    }
}

/// The allowed tools that can run on what the given data leads to, and that lead on to the wanted data.
pub fn relevant_tools(problem: &Problem<'_, '_>) -> ToolSet {
    let domain = Domain::new(problem, &problem.composer.allowed, Rules::USING_SOME);
    domain.operators.iter().flat_map(|operator| operator.tools.iter().copied()).collect()
}

impl<'p, 'a, 's> Domain<'p, 'a, 's> {
    pub fn new(problem: &'p Problem<'a, 's>, tools: &ToolSet, rules: Rules) -> Self {
        let composer = problem.composer;
        let given = problem.given.iter().zip(&composer.given).enumerate().map(|(position, (kind, datum))| {
            let mut product = product(problem, kind, datum.is_collection, position, Some(position));
            if position < composer.must_use {
                product.marks = product.marks.with(composer.method.uses.len() + position);
            }
            product
        });
        let type_of =
            |at: usize| (&problem.given[at].classes, composer.given[at].is_collection, at < composer.must_use);
        let first_alike =
            (0..problem.given.len()).map(|at| (0..at).take_while(|it| type_of(*it) != type_of(at)).count());

        let mut tools: Vec<_> = tools.ones().collect();
        tools.sort_by_cached_key(|tool| (!composer.ready.contains(*tool), problem.vagueness(*tool)));
        let may_scatter = problem.has_collections();
        let variants = tools.into_iter().flat_map(|tool| variants(problem, tool, may_scatter));
        let delivery = Operator { slots: slots(problem, None, None), ..Operator::default() };
        let mut domain = Self {
            problem,
            rules,
            operators: [delivery].into_iter().chain(variants).collect(),
            given: given.collect(),
            first_alike: first_alike.collect(),
            producers: Vec::new(),
            required_marks: composer.method.uses.len() + if rules.uses_all { composer.must_use } else { 0 },
        };
        domain.keep_runnable();
        domain.keep_relevant();
        domain.merge();
        domain.index();
        domain
    }

    /// The marks of the given data that is to be used.
    pub fn marks_of_data(&self) -> std::ops::Range<usize> {
        let composer = self.problem.composer;
        composer.method.uses.len()..composer.method.uses.len() + composer.must_use
    }

    /// Drops the operators, and the optional inputs, that nothing can feed.
    fn keep_runnable(&mut self) {
        let mut reached = FixedBitSet::with_capacity(2 * self.problem.demand_count());
        reached.extend(self.given.iter().flat_map(|datum| datum.facts.iter().copied()));
        let can_run = |operator: &Operator, reached: &FixedBitSet| {
            operator.slots.iter().all(|slot| !slot.is_required || reached[slot.fact])
        };
        let mut waiting: Vec<_> = self.operators.iter().collect();
        loop {
            let ready: Vec<_> = waiting.extract_if(.., |operator| can_run(operator, &reached)).collect();
            if ready.is_empty() {
                break;
            }
            reached.extend(ready.iter().flat_map(|it| &it.products).flat_map(|it| it.facts.iter().copied()));
        }
        self.operators.retain(|operator| operator.tools.is_empty() || can_run(operator, &reached));
        for operator in &mut self.operators {
            operator.slots.retain(|slot| slot.is_required || reached[slot.fact]);
        }
    }

    /// Drops the operators and the products that cannot lead to the wanted data, and numbers the facts that are left.
    fn keep_relevant(&mut self) {
        let mut producers = vec![Vec::new(); 2 * self.problem.demand_count()];
        for (id, operator) in self.operators.iter().enumerate() {
            operator.products.iter().flat_map(|it| &it.facts).for_each(|fact| producers[*fact].push(id));
        }
        let mut numbers = vec![None; producers.len()];
        let mut is_relevant = vec![false; self.operators.len()];
        let mut pending = vec![DELIVERY];
        let mut count = 0;
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut is_relevant[id], true) {
                continue;
            }
            for slot in &self.operators[id].slots {
                if numbers[slot.fact].is_none() {
                    numbers[slot.fact] = Some(count);
                    count += 1;
                    pending.extend(&producers[slot.fact]);
                }
            }
        }

        let renumber = |product: &mut Product| {
            product.facts = product.facts.iter().filter_map(|fact| numbers[*fact]).collect();
            product.facts.sort_unstable();
        };
        self.given.iter_mut().for_each(renumber);
        let mut is_relevant = is_relevant.into_iter();
        let uses_all_outputs = self.problem.composer.method.uses_all_outputs;
        self.operators.retain_mut(|operator| {
            operator.slots.iter_mut().for_each(|slot| slot.fact = numbers[slot.fact].unwrap_or_default());
            operator.products.iter_mut().for_each(renumber);
            let useless = operator.products.extract_if(.., |product| product.facts.is_empty()).count();
            is_relevant.next() == Some(true) && !(uses_all_outputs && useless > 0)
        });
        self.producers = vec![Vec::new(); count];
    }

    /// Makes one operator of those that differ only in their tool.
    fn merge(&mut self) {
        if self.problem.composer.method.tells_tools_apart() {
            return;
        }
        let mut positions = FxHashMap::default();
        let mut merged = Vec::<Operator>::new();
        for operator in &self.operators {
            let Operator { scattered, slots, products, marks, needs, bars, risk, .. } = operator;
            let key = (scattered, slots, products, [marks, needs, bars], risk.to_bits());
            let position = *positions.entry(key).or_insert(merged.len());
            match merged.get_mut(position) {
                Some(first) if first.tools.contains(&operator.tools[0]) => {}
                Some(first) => first.tools.extend(&operator.tools),
                None => merged.push(operator.clone()),
            }
        }
        self.operators = merged;
    }

    fn index(&mut self) {
        for (id, operator) in self.operators.iter_mut().enumerate() {
            for (at, product) in operator.products.iter().enumerate() {
                product.facts.iter().for_each(|fact| self.producers[*fact].push((id, at)));
            }
            let slots = &operator.slots;
            let pairs = (0..slots.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
            operator.twins = pairs.filter(|(first, second)| slots[*first].demand == slots[*second].demand).collect();
        }
    }
}

/// The inputs of a tool that may be fed. An optional one that takes any data at all never is.
fn slots(problem: &Problem<'_, '_>, tool: Option<ToolId>, scattered: Option<usize>) -> Vec<Slot> {
    let slots = problem.input_slots(tool).into_iter().enumerate().map(|(position, input)| Slot {
        position,
        demand: input.demand,
        fact: 2 * input.demand + usize::from(input.is_collection || scattered == Some(position)),
        is_required: input.is_required,
        typing: input.typing,
    });
    slots.filter(|slot| slot.is_required || slot.typing != Typing::Untyped).collect()
}

fn product(problem: &Problem<'_, '_>, kind: &Kind, is_many: bool, position: usize, given: Option<usize>) -> Product {
    let uses = problem.composer.method.uses.iter().enumerate();
    let passed =
        uses.filter(|(_, subject)| matches!(subject, Subject::Data(test) if test.admits(&kind.classes, given)));
    let facts = problem.meets(kind).map(|demand| 2 * demand + usize::from(is_many)).collect();
    Product { position, facts, marks: passed.map(|(mark, _)| mark).collect() }
}

/// Lists the ways to run a tool. It may run once for each member of a collection, which is fed to any one required input
/// that takes a single datum. An output that is made from an optional input is there only if that input is fed.
fn variants(problem: &Problem<'_, '_>, id: ToolId, may_scatter: bool) -> Vec<Operator> {
    let registry = problem.composer.registry;
    let tool = &registry.tools[id];
    let singles =
        (0..tool.inputs.len()).filter(|at| tool.inputs[*at].is_required && !tool.inputs[*at].port.is_collection);
    let is_source =
        |slot: &Slot| tool.outputs.iter().any(|it| it.made_from == Some(tool.inputs[slot.position].port.id));
    let mut variants = Vec::new();
    for scattered in [None].into_iter().chain(singles.filter(|_| may_scatter).map(Some)) {
        let outputs = tool.outputs.iter().enumerate().filter(|(_, port)| !(port.is_collection && scattered.is_some()));
        let products = outputs.map(|(position, port)| {
            product(problem, &registry.kinds[port.kind], port.is_collection || scattered.is_some(), position, None)
        });
        let mut whole = Operator {
            tools: vec![id],
            scattered,
            slots: slots(problem, Some(id), scattered),
            products: products.collect(),
            risk: problem.risk(Some(id)),
            ..Operator::default()
        };
        add_marks(problem, id, &mut whole);
        if tool.outputs.iter().any(|port| port.made_from.is_some()) {
            let mut without = whole.clone();
            without.products.retain(|product| tool.outputs[product.position].made_from.is_none());
            variants.push(without);
            whole.slots.iter_mut().filter(|slot| is_source(slot)).for_each(|slot| slot.is_required = true);
        }
        variants.push(whole);
    }
    variants
}

/// Gives an operator the marks that its tool adds, needs and bars.
fn add_marks(problem: &Problem<'_, '_>, tool: ToolId, operator: &mut Operator) {
    let method = &problem.composer.method;
    let is_tools = |mark: &usize| matches!(&method.uses[*mark], Subject::Tools(tools) if tools.contains(tool));
    operator.marks = (0..method.uses.len()).filter(is_tools).collect();
    let served = operator.all_marks();
    for &(first, second) in &method.orders {
        // A step comes before the data that it gives, so for that it need not come after another step.
        if operator.marks.has(second) || (served.has(second) && !operator.marks.has(first)) {
            operator.needs = operator.needs.with(first);
        }
        if served.has(first) {
            operator.bars = operator.bars.with(second);
        }
    }
    // A rule that forbids a later step has a mark of its own, so that the search sees early when it is broken.
    let marks = method.uses.len() + problem.composer.must_use..;
    for (rule, mark) in method.sequence.iter().zip(marks).filter(|(rule, _)| rule.place == Place::NeverLater) {
        if rule.each.contains(tool) {
            operator.marks = operator.marks.with(mark);
        }
        if rule.other.contains(tool) {
            operator.bars = operator.bars.with(mark);
        }
    }
}
