//! What a workflow is allowed to be.

use super::bits::Bits;
use super::domain::Domain;
use super::draft::{Draft, Feed, Inlet, RESULT, Source};
use super::sequence::sequence_of;
use crate::synthesis::method::{ToolSet, WireTest};

impl Domain<'_, '_, '_> {
    /// Whether the draft breaks no rule so far. No further wire can mend one that it breaks.
    pub fn is_sound(&self, draft: &Draft) -> bool {
        let method = &self.problem.composer.method;
        let steps = || 0..draft.steps.len();
        let is_barred = |(source, inlet): (Source, Inlet)| {
            let tool = self.tool_of(draft, source);
            let is_self_fed = tool.is_some_and(|tool| method.never_self_fed.contains(tool))
                && tool == draft.operator(self, inlet.step).tools.first().copied();
            is_self_fed || method.barred_wires.iter().any(|test| self.passes(draft, test, source, inlet))
        };
        steps().all(|step| self.is_in_order(draft, step) && self.takes_independent_data(draft, step))
            && steps()
                .skip(1)
                .all(|step| self.same_applications(draft, step).count() < draft.operator(self, step).tools.len())
            && steps().map(|step| draft.operator(self, step).risk).sum::<f64>() <= self.problem.max_risk()
            && !(method.tells_tools_apart() && draft.wires().any(is_barred))
    }

    /// Whether a sound draft with no open input is a workflow.
    pub fn is_finished(&self, draft: &Draft) -> bool {
        let method = &self.problem.composer.method;
        let is_found = |test: &WireTest| draft.wires().any(|(source, inlet)| self.passes(draft, test, source, inlet));
        let uses_its_outputs =
            |step| (0..draft.operator(self, step).products.len()).all(|at| draft.is_used(Source::Output(step, at)));
        (0..self.required_marks).all(|mark| draft.steps[RESULT].inherited.has(mark))
            && self.treats_alike(draft)
            && method.wanted_wires.iter().all(is_found)
            && (!method.uses_all_outputs || (0..draft.steps.len()).all(uses_its_outputs))
            && (!method.has_sequence() || sequence_of(self, draft).is_some())
    }

    /// The earlier steps that cannot have the same tool as `step`, although they have the same operator. Those are the
    /// steps with the same data, or all of them if no tool may repeat.
    pub fn same_applications(&self, draft: &Draft, step: usize) -> impl Iterator<Item = usize> {
        let data = |step: usize| {
            let own = &draft.steps[step];
            let mut sources: Vec<_> = own.sources().collect();
            sources.sort_unstable();
            (!own.feeds.contains(&Feed::Open)).then_some(sources)
        };
        let tool = |step: usize| draft.operator(self, step).tools[0];
        let has_same_data = move |other: usize| data(step).is_some_and(|own| data(other) == Some(own));
        (1..step).filter(move |other| tool(*other) == tool(step) && (!self.rules.may_repeat || has_same_data(*other)))
    }

    /// Whether the step comes after what it must, or still can, and after nothing that it must not.
    fn is_in_order(&self, draft: &Draft, step: usize) -> bool {
        let own = &draft.steps[step];
        let operator = draft.operator(self, step);
        (own.inherited & operator.bars).is_empty()
            && ((operator.needs - own.inherited).is_empty() || draft.open_inlets().any(|it| own.upstream.has(it.step)))
    }

    fn takes_independent_data(&self, draft: &Draft, step: usize) -> bool {
        let are_independent = |(a, b)| !draft.stems_from(a, b) && !draft.stems_from(b, a);
        !self.rules.is_independent || draft.twins(self, step).all(are_independent)
    }

    /// Whether given data of one type that meet on two inputs of one class pass through the same required steps. So
    /// `--use trim` trims both mates of a pair.
    fn treats_alike(&self, draft: &Draft) -> bool {
        let data = self.marks_of_data();
        let uses: Bits = (0..data.start).collect();
        let passed = |mark: usize| {
            let steps = (0..draft.steps.len()).filter(|step| draft.steps[*step].inherited.has(mark));
            steps.fold(Bits::default(), |all, step| all | draft.operator(self, step).all_marks()) & uses
        };
        let only_in = |a: Source, b: Source| {
            Vec::from_iter((draft.marks(self, a) - draft.marks(self, b)).members().filter(|mark| data.contains(mark)))
        };
        let type_of = |mark: usize| self.first_alike[mark - data.start];
        let mut twins = (0..draft.steps.len()).flat_map(|step| draft.twins(self, step));
        uses.is_empty()
            || twins.all(|(a, b)| {
                let others = only_in(b, a);
                let is_like_others = |own: usize| {
                    others.iter().all(|other| type_of(own) != type_of(*other) || passed(own) == passed(*other))
                };
                only_in(a, b).into_iter().all(is_like_others)
            })
    }

    fn tool_of(&self, draft: &Draft, source: Source) -> Option<usize> {
        if let Source::Output(step, _) = source { draft.operator(self, step).tools.first().copied() } else { None }
    }

    /// Applies a test to a wire. Under such tests no tools are merged, so an operator has one tool.
    fn passes(&self, draft: &Draft, test: &WireTest, source: Source, inlet: Inlet) -> bool {
        let composer = self.problem.composer;
        let position = draft.product(self, source).position;
        let from = self.tool_of(draft, source);
        let kind = from.map_or_else(
            || &self.problem.given[position],
            |tool| &composer.registry.kinds[composer.registry.tools[tool].outputs[position].kind],
        );
        let is_among = |tools: &Option<ToolSet>, tool: Option<usize>| {
            tools.as_ref().is_none_or(|tools| tool.is_some_and(|tool| tools.contains(tool)))
        };
        let demand = self.problem.demand(draft.slot(self, inlet).demand);
        is_among(&test.from, from)
            && is_among(&test.to, draft.operator(self, inlet.step).tools.first().copied())
            && test.data.as_ref().is_none_or(|data| {
                data.admits(&kind.classes, from.is_none().then_some(position))
                    && data.is_carried_to(composer.schema.store, &kind.classes, demand)
            })
    }
}
