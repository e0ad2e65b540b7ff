//! Translates a goal's counts and sums to SPARQL.

use oxigraph::model::{Literal, Variable};
use spargebra::algebra::{AggregateFunction, Expression};

use super::scope::{Scope, all, any, not};
use super::values::compare;
use super::{Mode, Translator};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::catalog::{Aggregate, End, MeasureComparison, Reading, model_property};
use crate::knowledge::concept::ast::Operator;
use crate::knowledge::store::number_literal;

impl Translator<'_> {
    /// Returns a test of a count of parts, or of the sum, the greatest or the least of an amount of theirs.
    pub(super) fn measure(
        &mut self,
        scope: &mut Scope,
        x: &Variable,
        comparison: &MeasureComparison,
        mode: Mode,
    ) -> Result<Expression> {
        let path = comparison.measure.as_path().filter(|path| path.property.is_none_or(|it| it.1 == Reading::Number));
        let Some((path, &[role])) = path.map(|path| (path, &path.roles[..])) else {
            let message = format!("`{}` is not translated to SPARQL", comparison.measure.text);
            return Err(
                Error::new(Code::Unsupported, message).with_help("only a count, sum, min or max over one role is")
            );
        };
        let is_device = comparison.measure.device_roles.contains(&role);
        let part = self.fresh("part");

        let mut parts = Scope::default();
        parts.triple(x, self.iri(role), part.clone());
        let mut unread = Scope::default();
        unread.triple(x, self.iri(crate::base::vocab::gm::MAY_HAVE), self.iri(role));
        let are_all_listed = if is_device { not(unread.exists()) } else { parts.clone().exists() };
        let mut silent = parts.clone();
        silent.filter(not(path.property.map_or(all([]), |(property, _)| self.has_amount(&part, property))));
        let is_complete = all([are_all_listed, not(silent.exists())]);

        self.count_once(&mut parts, &part);

        let (function, of_nothing) = match path.aggregate {
            Aggregate::Count => (AggregateFunction::Count, 0.0),
            Aggregate::Sum => (AggregateFunction::Sum, 0.0),
            Aggregate::Max => (AggregateFunction::Max, f64::NEG_INFINITY),
            Aggregate::Min => (AggregateFunction::Min, f64::INFINITY),
        };
        let mut result_at = |end| {
            let [value, result] = ["value", "result"].map(|hint| self.fresh(hint));
            let mut parts = parts.clone();
            if let Some((property, _)) = path.property {
                parts.join(self.amounts(&part, property, &value, end));
            }
            let operand = if path.property.is_some() { &value } else { &part };
            scope.optional(parts.aggregating(function.clone(), operand, x, &result));
            result
        };
        // The two results differ only if some card has its amount from its model.
        let least = result_at(End::Least);
        let has_models = path.property.is_some_and(|(property, _)| model_property(property).is_some());
        let most = if has_models { result_at(End::Most) } else { least.clone() };

        let test_of = |result: &Variable, operator| {
            let known = Expression::Coalesce(vec![result.clone().into(), Literal::from(of_nothing).into()]);
            compare(known, operator, number_literal(comparison.limit()).into())
        };
        // A comparison is certainly met if it is at the end that is worse for it, and possibly if it is at the better one.
        let (for_lower_bound, for_upper_bound) =
            if mode == Mode::Certainly { (&least, &most) } else { (&most, &least) };
        let is_met = match comparison.operator {
            operator @ (Operator::AtLeast | Operator::Greater) => test_of(for_lower_bound, operator),
            operator @ (Operator::AtMost | Operator::Less) => test_of(for_upper_bound, operator),
            Operator::Equal => {
                all([test_of(for_lower_bound, Operator::AtLeast), test_of(for_upper_bound, Operator::AtMost)])
            }
        };
        let has_value = if of_nothing.is_finite() { all([]) } else { Expression::Bound(least.clone()) };
        let is_met = all([has_value, is_met]);
        let test = |operator| test_of(if path.aggregate == Aggregate::Min { &most } else { &least }, operator);
        // What is not stated can only raise the result, or for `min` only lower it.
        let (outwards, past) = match path.aggregate {
            Aggregate::Min => ([Operator::AtMost, Operator::Less], Operator::AtLeast),
            _ => ([Operator::AtLeast, Operator::Greater], Operator::AtMost),
        };
        let if_incomplete = match (mode, outwards.contains(&comparison.operator)) {
            (Mode::Certainly, true) => test(comparison.operator),
            (Mode::Certainly, false) => any([]),
            (Mode::Possibly, true) => all([]),
            (Mode::Possibly, false) => {
                test(if comparison.operator == Operator::Equal { past } else { comparison.operator })
            }
        };
        Ok(Expression::If(Box::new(is_complete), Box::new(is_met), Box::new(if_incomplete)))
    }
}
