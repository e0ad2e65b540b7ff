//! Translates to SPARQL that a card which does not state a value has one of those that its model comes with.

use oxigraph::model::Variable;
use spargebra::algebra::{AggregateFunction, Expression, Function, GraphPattern};

use super::scope::{Scope, all, any, call, not};
use super::{Mode, Translator};
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf, rdfs};
use crate::knowledge::catalog::{Comparison, End, model_property};

impl Translator<'_> {
    /// The property under which the model of `x` lists the values that are compared, if `x` could be a card.
    pub(super) fn of_model(&self, x: &Variable, comparison: &Comparison) -> Option<TermId> {
        model_property(comparison.property.id).filter(|_| *x != self.subject)
    }

    /// Binds a variable to each of the card's most specific classes that list values under `of_model`, provided that the
    /// card has none of its own under `property`.
    fn model(&mut self, scope: &mut Scope, card: &Variable, property: TermId, of_model: TermId) -> Variable {
        let [model, narrower, own, listed] = ["model", "narrower", "own", "listed"].map(|hint| self.fresh(hint));
        scope.triple(card, self.iri(rdf::TYPE), self.iri(gm::GPU));
        scope.triple(card, self.iri(rdf::TYPE), model.clone());

        let mut stated = Scope::default();
        stated.triple(card, self.iri(property), own);
        scope.filter(not(stated.exists()));

        let mut is_equivalent = Scope::default();
        is_equivalent.triple(&model, self.iri(rdfs::SUB_CLASS_OF), narrower.clone());
        let mut below = Scope::default();
        below.triple(card, self.iri(rdf::TYPE), narrower.clone());
        below.triple(&narrower, self.iri(rdfs::SUB_CLASS_OF), model.clone());
        below.triple(&narrower, self.iri(of_model), listed);
        below.filter(not(is_equivalent.exists()));
        scope.filter(not(below.exists()));
        model
    }

    /// Returns a test of the card's own value or, if it has none, of those that its model lists under `of_model`.
    pub(super) fn own_or_models_value(
        &mut self,
        card: &Variable,
        comparison: &Comparison,
        of_model: TermId,
        mode: Mode,
    ) -> Expression {
        let mut listed = comparison.clone();
        listed.property.id = of_model;
        let mut of_models = |is_met: bool| {
            let mut scope = Scope::default();
            let model = self.model(&mut scope, card, comparison.property.id, of_model);
            let test = self.test(&mut scope, &model, &listed);
            scope.filter(if is_met { test } else { not(test) });
            scope.exists()
        };
        let some_meet = of_models(true);
        let some_fail = of_models(false);

        let mut own = Scope::default();
        self.meet(&mut own, card, comparison);
        if mode == Mode::Certainly {
            return any([own.exists(), all([some_meet, not(some_fail)])]);
        }
        let mut readable = Scope::default();
        self.read(&mut readable, card, comparison);
        any([own.exists(), some_meet, all([not(readable.exists()), not(some_fail)])])
    }

    /// Returns a pattern that binds `value` to each number that `part` has under `property`. For a card that has none,
    /// that is the least or the most that its model comes with.
    pub(super) fn amounts(&mut self, part: &Variable, property: TermId, value: &Variable, end: End) -> GraphPattern {
        let is_number = |it: &Variable| call(Function::IsNumeric, [it.clone().into()]);
        let mut own = Scope::default();
        own.triple(part, self.iri(property), value.clone());
        own.filter(is_number(value));
        let Some(of_model) = model_property(property) else { return own.pattern() };

        let mut listed = Scope::default();
        let model = self.model(&mut listed, part, property, of_model);
        let size = self.fresh("size");
        listed.triple(&model, self.iri(of_model), size.clone());
        listed.filter(is_number(&size));
        let function = if end == End::Least { AggregateFunction::Min } else { AggregateFunction::Max };
        let right = Box::new(listed.aggregating(function, &size, part, value));
        GraphPattern::Union { left: Box::new(own.pattern()), right }
    }

    /// Returns a test that `part` has a number under `property`, of its own or from its model.
    pub(super) fn has_amount(&mut self, part: &Variable, property: TermId) -> Expression {
        let value = self.fresh("value");
        let mut scopes = vec![(Scope::default(), part.clone(), property)];
        if let Some(of_model) = model_property(property) {
            let mut listed = Scope::default();
            let model = self.model(&mut listed, part, property, of_model);
            scopes.push((listed, model, of_model));
        }
        any(scopes.into_iter().map(|(mut scope, subject, property)| {
            scope.triple(&subject, self.iri(property), value.clone());
            scope.filter(call(Function::IsNumeric, [value.clone().into()]));
            scope.exists()
        }))
    }
}
