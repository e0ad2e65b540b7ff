//! The arithmetic that SWRL has and Jena lacks, as XPath defines it. A call that has no result gives no answer.

use oxigraph::model::Literal;
use oxsdatatypes::Decimal;

use super::numbers::{Number, fold};
use super::{Builtin, Call, Output};
use crate::knowledge::store::Datum;

/// Defines a built-in that makes one number from `operands` others.
const fn numeric(name: &'static str, operands: usize, run: fn(&mut Call<'_>) -> Option<()>) -> Builtin {
    Builtin::function(name, operands + 1..=operands + 1, Output::Number, run)
}

pub static ALL: &[Builtin] = &[
    numeric("divide", 2, |call| call.result(ratio(call)?)),
    numeric("integerDivide", 2, integer_divide),
    numeric("mod", 2, |call| fold(call, (i128::checked_rem, Decimal::checked_rem, |a, b| a % b))),
    numeric("pow", 2, power),
    numeric("abs", 1, |call| unary(call, i128::checked_abs, Decimal::checked_abs, f64::abs)),
    numeric("ceiling", 1, |call| unary(call, Some, Decimal::checked_ceil, f64::ceil)),
    numeric("floor", 1, |call| unary(call, Some, Decimal::checked_floor, f64::floor)),
    numeric("round", 1, |call| unary(call, Some, round_decimal, |value| (value + 0.5).floor())),
    Builtin::function("roundHalfToEven", 2..=3, Output::Number, round_half_to_even),
    numeric("sin", 1, |call| call.result(finite(Number::of(call, 0)?.double().sin())?)),
    numeric("cos", 1, |call| call.result(finite(Number::of(call, 0)?.double().cos())?)),
    numeric("tan", 1, |call| call.result(finite(Number::of(call, 0)?.double().tan())?)),
    Builtin::function("booleanNot", 2..=2, Output::Term, |call| {
        let Datum::Boolean(value) = call.datum(0)? else { return None };
        call.result(Literal::from(!value))
    }),
];

fn finite(value: f64) -> Option<Number> {
    value.is_finite().then_some(Number::Double(value))
}

/// Answers with the result of the function that suits the first argument's type.
fn unary(
    call: &mut Call<'_>,
    integers: fn(i128) -> Option<i128>,
    decimals: fn(Decimal) -> Option<Decimal>,
    doubles: fn(f64) -> f64,
) -> Option<()> {
    call.result(match Number::of(call, 0)? {
        Number::Integer(value) => Number::Integer(integers(value)?),
        Number::Decimal(value) => Number::Decimal(decimals(value)?),
        Number::Double(value) => finite(doubles(value))?,
    })
}

/// Divides the first argument by the second. Unlike `quotient`, it keeps the fraction of two integers.
fn ratio(call: &Call<'_>) -> Option<Number> {
    let dividend = Number::of(call, 0)?;
    let divisor = Number::of(call, 1)?;
    let exact = dividend.decimal().zip(divisor.decimal()).and_then(|(a, b)| a.checked_div(b));
    exact.map(Number::Decimal).or_else(|| finite(dividend.double() / divisor.double()))
}

fn integer_divide(call: &mut Call<'_>) -> Option<()> {
    let whole = match (Number::of(call, 0)?, Number::of(call, 1)?) {
        (Number::Integer(dividend), Number::Integer(divisor)) => dividend.checked_div(divisor)?,
        _ => Some(ratio(call)?.double()).filter(|ratio| ratio.abs() < i128::MAX as f64)? as i128,
    };
    call.result(Number::Integer(whole))
}

fn power(call: &mut Call<'_>) -> Option<()> {
    let base = Number::of(call, 0)?;
    let exponent = Number::of(call, 1)?;
    let exact = match (base, exponent) {
        (Number::Integer(base), Number::Integer(exponent)) => {
            exponent.try_into().ok().and_then(|exponent| base.checked_pow(exponent))
        }
        _ => None,
    };
    call.result(exact.map(Number::Integer).or_else(|| finite(base.double().powf(exponent.double())))?)
}

/// Rounds to the nearest whole number. A half goes up.
fn round_decimal(value: Decimal) -> Option<Decimal> {
    value.checked_add(Decimal::from(1).checked_div(2)?)?.checked_floor()
}

/// `roundHalfToEven(?number, ?digits, ?result)` keeps `?digits` digits after the point, or none if that is left out.
fn round_half_to_even(call: &mut Call<'_>) -> Option<()> {
    let digits = if call.arguments.len() == 3 { Number::of(call, 1)?.double() as i32 } else { 0 };
    let number = Number::of(call, 0)?;
    let scale = 10_f64.powi(digits);
    let rounded = match number {
        Number::Integer(_) if digits >= 0 => number,
        Number::Double(value) => finite((value * scale).round_ties_even() / scale)?,
        _ => {
            let scale: Decimal = scale.to_string().parse().ok()?;
            let scaled = number.decimal()?.checked_mul(scale)?;
            let nearest = round_decimal(scaled)?;
            let is_half = nearest.checked_sub(scaled)?.checked_mul(2)? == Decimal::from(1);
            let is_odd = nearest.checked_rem(2)? != Decimal::from(0);
            let even = if is_half && is_odd { nearest.checked_sub(1)? } else { nearest };
            Number::Decimal(even.checked_div(scale)?)
        }
    };
    call.result(rounded)
}
