//! Built-ins for arithmetic. Integers stay exact; a call that overflows or divides by zero gives no answer.

use oxigraph::model::Literal;
use oxigraph::model::vocab::xsd;
use oxsdatatypes::Decimal;

use super::{Builtin, Call, Output};
use crate::base::values::TermId;
use crate::knowledge::store::{Datum, Dictionary};

const fn binary(name: &'static str, run: fn(&mut Call<'_>) -> Option<()>) -> Builtin {
    Builtin::function(name, 3..=3, Output::Number, run)
}

pub static ALL: &[Builtin] = &[
    binary("sum", |call| fold(call, SUM)),
    binary("difference", |call| fold(call, (i128::checked_sub, Decimal::checked_sub, |a, b| a - b))),
    binary("product", |call| fold(call, (i128::checked_mul, Decimal::checked_mul, |a, b| a * b))),
    // As in Jena, the quotient of two integers is an integer.
    binary("quotient", |call| fold(call, QUOTIENT)),
    binary("min", |call| fold(call, (|a, b| Some(a.min(b)), |a, b| Some(a.min(b)), f64::min))),
    binary("max", |call| fold(call, (|a, b| Some(a.max(b)), |a, b| Some(a.max(b)), f64::max))),
    Builtin::function("addOne", 2..=2, Output::Number, |call| {
        call.result(Number::of(call, 0)?.apply(Number::Integer(1), SUM)?)
    }),
    Builtin::function("average", 2..=usize::MAX, Output::Number, |call| {
        let count = call.arguments.len() - 1;
        let total =
            (0..count).try_fold(Number::Decimal(0.into()), |total, at| total.apply(Number::of(call, at)?, SUM))?;
        call.result(total.apply(Number::Integer(count as i128), QUOTIENT)?)
    }),
];

/// An arithmetic operation, as one function each for integers, decimals and doubles.
type Operation = (fn(i128, i128) -> Option<i128>, fn(Decimal, Decimal) -> Option<Decimal>, fn(f64, f64) -> f64);

pub(super) const SUM: Operation = (i128::checked_add, Decimal::checked_add, |a, b| a + b);
const QUOTIENT: Operation = (i128::checked_div, Decimal::checked_div, |a, b| a / b);

/// Applies the operation to the first two arguments, and answers with the result.
pub(super) fn fold(call: &mut Call<'_>, operation: Operation) -> Option<()> {
    call.result(Number::of(call, 0)?.apply(Number::of(call, 1)?, operation)?)
}

#[derive(Clone, Copy)]
pub(super) enum Number {
    Integer(i128),
    Decimal(Decimal),
    Double(f64),
}

impl Number {
    pub(super) fn of(call: &Call<'_>, at: usize) -> Option<Self> {
        Self::of_term(call.terms, call.arguments[at]?)
    }

    pub(super) fn of_term(terms: &Dictionary, id: TermId) -> Option<Self> {
        match Datum::of(terms.literal(id)?) {
            Datum::Integer(value) => Some(Self::Integer(value)),
            Datum::Decimal(value) => Some(terms.text(id).trim().parse().map_or(Self::Double(value), Self::Decimal)),
            Datum::Double(value) => Some(Self::Double(value)),
            _ => None,
        }
    }

    /// Applies the operation. Two integers give an integer. Other operands give a decimal if they and the result fit
    /// one, and otherwise a double.
    pub(super) fn apply(self, other: Self, (integers, decimals, doubles): Operation) -> Option<Self> {
        if let (Self::Integer(a), Self::Integer(b)) = (self, other) {
            return integers(a, b).map(Self::Integer);
        }
        let exact = self.decimal().zip(other.decimal()).and_then(|(a, b)| decimals(a, b));
        exact
            .map(Self::Decimal)
            .or_else(|| Some(doubles(self.double(), other.double())).filter(|v| v.is_finite()).map(Self::Double))
    }

    pub(super) fn decimal(self) -> Option<Decimal> {
        match self {
            Self::Integer(value) => value.try_into().ok(),
            Self::Decimal(value) => Some(value),
            Self::Double(_) => None,
        }
    }

    pub(super) fn double(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Decimal(value) => oxsdatatypes::Double::from(value).into(),
            Self::Double(value) => value,
        }
    }
}

impl From<Number> for oxigraph::model::Term {
    fn from(number: Number) -> Self {
        match number {
            Number::Integer(value) => Literal::new_typed_literal(value.to_string(), xsd::INTEGER),
            Number::Decimal(value) => value.into(),
            Number::Double(value) => value.into(),
        }
        .into()
    }
}
