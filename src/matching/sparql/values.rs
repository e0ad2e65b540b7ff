//! Translates a goal's comparisons of numbers, texts, resources and versions to SPARQL.

use oxigraph::model::vocab::xsd;
use oxigraph::model::{NamedNode, Variable};
use spargebra::algebra::{Expression, Function, GraphPattern, PropertyPathExpression};

use super::Translator;
use super::scope::{Scope, all, any, call, integer, not, text};
use crate::base::values::UP;
use crate::knowledge::catalog::{Bound, Comparison, Scalar};
use crate::knowledge::concept::ast::Operator;
use crate::knowledge::store::number_literal;

pub(super) fn compare(value: Expression, operator: Operator, bound: Expression) -> Expression {
    let make = match operator {
        Operator::Equal => Expression::Equal,
        Operator::Less => Expression::Less,
        Operator::AtMost => Expression::LessOrEqual,
        Operator::Greater => Expression::Greater,
        Operator::AtLeast => Expression::GreaterOrEqual,
    };
    make(Box::new(value), Box::new(bound))
}

/// A literal's text, or an IRI's local name.
fn plain_text(value: Expression) -> Expression {
    let spelling = call(Function::Str, [value.clone()]);
    let local_name = call(Function::Replace, [spelling.clone(), text("^.*[#/:]"), text("")]);
    Expression::If(Box::new(call(Function::IsIri, [value])), Box::new(local_name), Box::new(spelling))
}

impl Translator<'_> {
    /// Returns a test of a comparison on the state of `x`. Its state is `up` if it has none that keeps it out of service.
    pub(super) fn has_state(&mut self, x: &Variable, comparison: &Comparison) -> Expression {
        let Bound::Text(bound) = &comparison.bound else { return any([]) };
        let mut stated = Scope::default();
        let state = plain_text(self.read(&mut stated, x, comparison));
        stated.filter(not(compare(state.clone(), Operator::Equal, text("up"))));
        stated.filter(compare(state, comparison.operator, text(bound)));
        if comparison.is_met_by(&Scalar::Text("up".into())) != Some(true) {
            return stated.exists();
        }
        let mut bad = Scope::default();
        let state = call(Function::LCase, [plain_text(self.read(&mut bad, x, comparison))]);
        let state = call(Function::Replace, [state, text("[.]+$"), text("")]);
        bad.filter(not(Expression::In(Box::new(state), UP.iter().map(|word| text(word)).collect())));
        any([stated.exists(), not(bad.exists())])
    }

    /// Binds a variable to each value of the property that is of the bound's kind.
    pub(super) fn read(&mut self, scope: &mut Scope, x: &Variable, comparison: &Comparison) -> Expression {
        let variable = self.fresh(&comparison.property.name);
        let property = self.iri(comparison.property.id);
        let value = Expression::from(variable.clone());
        let is = |function| call(function, [value.clone()]);
        if let Bound::Version(..) = comparison.bound {
            // SPARQL reads the number 12.10 as 12.1. So the rules also give a numeric version as text, under the
            // property's name with `Text` appended, and both properties are read.
            let as_text = NamedNode::new_unchecked(format!("{}Text", property.as_str()));
            let path = PropertyPathExpression::Alternative(Box::new(property.into()), Box::new(as_text.into()));
            scope.join(GraphPattern::Path { subject: x.clone().into(), path, object: variable.into() });
        } else {
            scope.triple(x, property, variable);
        }
        scope.filter(match comparison.bound {
            Bound::Number(..) => is(Function::IsNumeric),
            Bound::Version(..) => all([
                is(Function::IsLiteral),
                not(is(Function::IsNumeric)),
                call(Function::Regex, [is(Function::Str), text("[0-9]")]),
            ]),
            Bound::Text(_) => not(is(Function::IsBlank)),
            Bound::Resource(_) | Bound::Among(_) => not(is(Function::IsLiteral)),
        });
        value
    }

    /// Adds patterns and a filter that require `x` to have a value that meets the comparison.
    pub(super) fn meet(&mut self, scope: &mut Scope, x: &Variable, comparison: &Comparison) {
        let test = self.test(scope, x, comparison);
        scope.filter(test);
    }

    /// Binds a variable to each value of the property, and returns a test of whether that value meets the comparison.
    pub(super) fn test(&mut self, scope: &mut Scope, x: &Variable, comparison: &Comparison) -> Expression {
        let value = self.read(scope, x, comparison);
        let operator = comparison.operator;
        let spelling = call(Function::Str, [value.clone()]);
        match &comparison.bound {
            Bound::Among(ids) => Expression::In(Box::new(value), ids.iter().map(|id| self.iri(*id).into()).collect()),
            Bound::Number(bound, _) => compare(value, operator, number_literal(*bound).into()),
            Bound::Resource(term) => compare(value, operator, self.iri(term.id).into()),
            Bound::Text(bound) => compare(plain_text(value), operator, text(bound)),
            Bound::Version(bound, _) => {
                let parts: Vec<_> =
                    (0..bound.components().len()).map(|at| self.component(scope, &spelling, at)).collect();
                let strict = match operator {
                    Operator::Less | Operator::AtMost => Some(Operator::Less),
                    Operator::Greater | Operator::AtLeast => Some(Operator::Greater),
                    Operator::Equal => None,
                };
                // Build a lexicographic comparison, from the last component to the first.
                let pairs = parts.into_iter().zip(bound.components()).rev();
                let test = pairs.fold(None, |later, (part, wanted)| {
                    let is = |operator| compare(part.clone(), operator, integer(*wanted));
                    let tied = later.map(|later| all([is(Operator::Equal), later]));
                    Some(tied.map_or_else(|| is(operator), |tied| any(strict.map(is).into_iter().chain([tied]))))
                });
                all(test)
            }
        }
    }

    /// Binds a variable to the version's component at index `at`, or to 0 if the version has no such component.
    fn component(&mut self, scope: &mut Scope, version: &Expression, at: usize) -> Expression {
        let pattern = format!("^[^0-9]*{}([0-9]+).*$|^.+$", "[0-9]+[.-]".repeat(at));
        let digits = call(Function::Replace, [version.clone(), text(&pattern), text("$1")]);
        let variable = self.fresh("component");
        scope.bind(
            &variable,
            Expression::Coalesce(vec![call(Function::Custom(xsd::INTEGER.into()), [digits]), integer(0)]),
        );
        variable.into()
    }
}
