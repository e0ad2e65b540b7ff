//! Built-ins that count or add up the values of a property. Like `noValue`, they read the facts that stay fixed while a
//! closure is computed, so rules that call them must be stratified.

use std::cmp::Ordering;

use super::numbers::{Number, SUM};
use super::{Builtin, Call, Output, same_value};
use crate::base::values::{TermId, Version};
use crate::base::vocab::{gm, owl, rdf};
use crate::knowledge::store::Datum;

const fn aggregate(name: &'static str, arity: usize, run: fn(&mut Call<'_>) -> Option<()>) -> Builtin {
    Builtin { is_aggregate: true, ..Builtin::function(name, arity..=arity, Output::Number, run) }
}

pub static ALL: &[Builtin] = &[
    aggregate("countOf", 3, |call| {
        let count = distinct_values(call, call.arguments[0]?, call.arguments[1]?).len();
        call.result(Number::Integer(count as i128))
    }),
    aggregate("countLiteralValues", 3, |call| {
        let values = distinct_values(call, call.arguments[0]?, call.arguments[1]?);
        call.result(Number::Integer(values.into_iter().filter(|value| value.is_literal()).count() as i128))
    }),
    aggregate("sumOf", 4, |call| {
        let mut amounts = amounts(call)?.into_iter();
        let sum =
            amounts.try_fold(Number::Integer(0), |sum, amount| sum.apply(Number::of_term(call.terms, amount)?, SUM))?;
        call.result(sum)
    }),
    aggregate("minOf", 4, |call| extreme(call, Ordering::Less)),
    aggregate("maxOf", 4, |call| extreme(call, Ordering::Greater)),
];

/// Lists a subject's values of a property. Literals of equal value are listed once, and so are individuals that are
/// `owl:sameAs` each other.
fn distinct_values(call: &mut Call<'_>, subject: TermId, property: TermId) -> Vec<TermId> {
    let facts = call.view.negated;
    let is_first_name = |id: TermId| !facts.objects(id, owl::SAME_AS).any(|other| other < id && !other.is_literal());
    let (mut literals, mut values): (Vec<_>, Vec<_>) = facts.objects(subject, property).partition(|id| id.is_literal());
    values.retain(|id| is_first_name(*id));
    // This order puts equal values side by side, and does not depend on ids.
    let number = |id| call.terms.literal(id).and_then(|it| Datum::of(it).number()).unwrap_or(f64::NAN);
    literals
        .sort_by(|a, b| number(*a).total_cmp(&number(*b)).then_with(|| call.terms.text(*a).cmp(call.terms.text(*b))));
    literals.dedup_by(|a, b| same_value(call.terms, *a, *b));
    values.extend(literals);
    values.iter().for_each(|value| call.add_support([subject, property, *value]));
    values
}

/// For the arguments `(?s, P, Q, ?n)`, lists the values that each distinct P-part of `?s` has under Q.
fn values_of_parts(call: &mut Call<'_>) -> Option<Vec<TermId>> {
    let property = call.arguments[2]?;
    let parts = distinct_values(call, call.arguments[0]?, call.arguments[1]?);
    Some(parts.into_iter().flat_map(|part| distinct_values(call, part, property)).collect())
}

/// Lists those values of the parts that are numbers.
fn amounts(call: &mut Call<'_>) -> Option<Vec<TermId>> {
    let mut amounts = values_of_parts(call)?;
    amounts.retain(|amount| Number::of_term(call.terms, *amount).is_some());
    Some(amounts)
}

/// Answers with the least or the greatest amount or version. There is no answer if there is none.
fn extreme(call: &mut Call<'_>, wanted: Ordering) -> Option<()> {
    if call.view.negated.contains([call.arguments[2]?, rdf::TYPE, gm::VERSION_PROPERTY]) {
        let versions =
            values_of_parts(call)?.into_iter().filter_map(|id| Some((Version::parse(call.terms.text(id))?, id)));
        let (_, best) = versions.reduce(|best, next| if next.0.cmp(&best.0) == wanted { next } else { best })?;
        return call.answer(3, &[best]);
    }
    let amounts = amounts(call)?;
    let datum = |id| call.terms.literal(id).map_or(Datum::Opaque, Datum::of);
    let better = |best, next| if datum(next).compare(datum(best)) == Some(wanted) { next } else { best };
    let best = amounts.into_iter().reduce(better)?;
    call.result(Number::of_term(call.terms, best)?)
}
