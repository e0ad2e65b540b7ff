//! Runs rules that call hosted built-ins, which are the built-ins that the engine's caller implements. Their answers
//! depend on more than their arguments, so the engine cannot keep such a rule's conclusions up to date. The caller runs
//! the rule itself, and stores the conclusions.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::builtins::Host;
use super::join::{Flow, Join, Stop, Workspace};
use super::proof::Step;
use super::rule::{Premise, Rule};
use super::slot::Slot;
use super::view::View;
use crate::base::values::TermId;
use crate::knowledge::store::{Store, Triple};

/// One solution of a rule's body.
pub struct Firing<'f, 'a, 'w, 't> {
    rule: &'f Arc<Rule>,
    join: &'f mut Join<'a, 'w, 't>,
}

impl Firing<'_, '_, '_, '_> {
    pub fn conclusions(&self) -> impl Iterator<Item = Triple> {
        self.rule.head.iter().filter_map(|atom| self.join.bindings.fact(atom))
    }

    pub fn step(&mut self) -> Step {
        Step::of(self.rule, self.join)
    }
}

impl Rule {
    pub fn is_hosted(&self) -> bool {
        self.body.iter().any(|premise| matches!(premise, Premise::Call(builtin, _) if builtin.is_hosted))
    }

    pub fn calls(&self, name: &str) -> bool {
        self.body.iter().any(|premise| matches!(premise, Premise::Call(builtin, _) if builtin.name == name))
    }

    /// Whether one of the rule's patterns, negated or not, could match the fact.
    pub fn reads(&self, fact: Triple) -> bool {
        let fits = |(slot, id): (&Slot, TermId)| slot.constant().is_none_or(|own| own == id);
        let patterns = self.body.iter().filter(|premise| !matches!(premise, Premise::Call(..)));
        patterns.map(Premise::slots).any(|slots| slots.iter().zip(fact).all(fits))
            || self.body.iter().flat_map(Premise::aggregated).any(|atom| atom.iter().zip(fact).all(fits))
    }

    /// Calls `found` with each solution of the rule's body over the store's facts. If `goal` is a triple, only the
    /// solutions that conclude that triple are found. Returns `Break` if `found` does, or once more than `fuel`
    /// candidate matches have been tried.
    pub fn fire(
        self: &Arc<Self>,
        store: &mut Store,
        host: &mut Host<'_>,
        (goal, fuel): (Option<Triple>, u64),
        mut found: impl FnMut(Firing<'_, '_, '_, '_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let view = View { facts: &store.facts, sources: &store.sources, negated: &store.facts };
        let mut workspace = Workspace { terms: &mut store.terms, memo: Default::default(), fuel };
        let mut join = Join::new(self, view, None, &mut workspace);
        join.host = Some(host);
        if goal.is_some_and(|goal| !self.head.iter().any(|head| join.bindings.unify(head, &goal).is_some())) {
            return ControlFlow::Continue(());
        }
        let flow: Flow = join.run(&mut |join| found(Firing { rule: self, join }).map_break(|()| Stop::Satisfied));
        flow.map_break(drop)
    }
}
