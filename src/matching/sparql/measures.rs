//! Translates a goal's counts and sums to SPARQL.

use oxigraph::model::{Literal, Variable};
use spargebra::algebra::{AggregateFunction, Expression, Function};

use super::scope::{Scope, all, any, call, not};
use super::values::compare;
use super::{Mode, Translator};
use crate::base::diagnostic::{Code, Error, Result};
use crate::knowledge::catalog::{Aggregate, MeasureComparison, Reading};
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
        let value = self.fresh("value");
        let result = self.fresh("result");
        let mut parts = Scope::default();
        parts.triple(x, self.iri(role), part.clone());
        let mut numbers = Scope::default();
        if let Some((property, _)) = path.property {
            numbers.triple(&part, self.iri(property), value.clone());
            numbers.filter(call(Function::IsNumeric, [value.clone().into()]));
        }
        let mut unread = Scope::default();
        unread.triple(x, self.iri(crate::base::vocab::gm::MAY_HAVE), self.iri(role));
        let are_all_listed = if is_device { not(unread.exists()) } else { parts.clone().exists() };
        let mut silent = parts.clone();
        silent.filter(not(numbers.clone().exists()));
        let is_complete = all([are_all_listed, not(silent.exists())]);

        self.count_once(&mut parts, &part);
        parts.join(numbers.pattern());
        let (function, of_nothing) = match path.aggregate {
            Aggregate::Count => (AggregateFunction::Count, 0.0),
            Aggregate::Sum => (AggregateFunction::Sum, 0.0),
            Aggregate::Max => (AggregateFunction::Max, f64::NEG_INFINITY),
            Aggregate::Min => (AggregateFunction::Min, f64::INFINITY),
        };
        let operand = if path.property.is_some() { &value } else { &part };
        scope.optional(parts.aggregating(function, operand, x, &result));
        let known = Expression::Coalesce(vec![result.clone().into(), Literal::from(of_nothing).into()]);
        let test = |operator| compare(known.clone(), operator, number_literal(comparison.limit()).into());
        let has_value = if of_nothing.is_finite() { all([]) } else { Expression::Bound(result) };
        let is_met = all([has_value, test(comparison.operator)]);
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
