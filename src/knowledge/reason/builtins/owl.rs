//! Built-ins for what the OWL rules cannot say with patterns: checks of datatypes, and conditions on every member of a
//! list of any length.

use std::cmp::Ordering;

use rustc_hash::FxHashMap;

use super::lists::{members, on_list};
use super::terms::has_datatype;
use super::{Builtin, Call, Needs, same_value};
use crate::base::values::TermId;
use crate::base::vocab::{XSD, rdf};
use crate::knowledge::store::{Datum, Triple, is_known_datatype};

pub static ALL: &[Builtin] = &[
    on_list("hasAllTypes", 2, &[1], has_all_types),
    Builtin { needs: Needs::OneOf(&[0b0111, 0b1011]), ..on_list("chainBefore", 4, &[0], |call| chain(call, true)) },
    Builtin { needs: Needs::OneOf(&[0b0111, 0b1011]), ..on_list("chainAfter", 4, &[0], |call| chain(call, false)) },
    Builtin { needs: Needs::OneOf(&[0b011, 0b101]), ..on_list("sameKey", 3, &[0], same_key) },
    on_list("meetsFacets", 2, &[1], meets_facets),
    Builtin::test("outsideDatatype", 2, |call| {
        let is_checked = is_known_datatype(call.terms.text(call.arguments[1]?));
        call.succeed_if(is_checked && has_datatype(call) == Some(false))
    }),
    Builtin::test("differentValues", 2, different_values),
];

/// `differentValues(?a, ?b)` holds if both are literals whose values are known to differ. The value of a string with a
/// language tag is its text together with that tag.
fn different_values(call: &mut Call<'_>) -> Option<()> {
    let [a, b] = [call.arguments[0]?, call.arguments[1]?];
    let first = call.terms.literal(a)?;
    let second = call.terms.literal(b)?;
    let is_known = |literal| !matches!(Datum::of(literal), Datum::Opaque | Datum::IllFormed);
    let differ = match (first.language(), second.language()) {
        (Some(tag), Some(other_tag)) => first.value() != second.value() || !tag.eq_ignore_ascii_case(other_tag),
        (Some(_), None) => is_known(second),
        (None, Some(_)) => is_known(first),
        (None, None) => is_known(first) && is_known(second) && !same_value(call.terms, a, b),
    };
    call.succeed_if(differ)
}

/// `hasAllTypes(?x, ?classes)` holds if `?x` is an instance of every class in the list.
fn has_all_types(call: &mut Call<'_>) -> Option<()> {
    let individual = call.arguments[0]?;
    for &class in &*members(call, call.arguments[1]?)? {
        if !call.view.facts.contains([individual, rdf::TYPE, class]) {
            return None;
        }
        call.add_support([individual, rdf::TYPE, class]);
    }
    call.succeed_if(true)
}

/// `chainBefore(?properties, ?index, ?from, ?to)` holds if a path leads from `?from` to `?to` along the list's
/// properties before `?index`. `chainAfter` uses the properties after `?index`. Either end may be left unbound.
fn chain(call: &mut Call<'_>, before: bool) -> Option<()> {
    let Datum::Integer(index) = call.datum(1)? else { return None };
    let all = members(call, call.arguments[0]?)?;
    let mut properties = if before { all.get(..index as usize) } else { all.get(index as usize + 1..) }?.to_vec();
    let is_forward = call.arguments[2].is_some();
    let start = call.arguments[2].or(call.arguments[3])?;
    if !is_forward {
        properties.reverse();
    }
    // Each step of the path has a layer, which maps every individual reached to one triple that leads to it.
    let mut layers: Vec<FxHashMap<TermId, Triple>> = Vec::new();
    let mut frontier = vec![start];
    let (near, far) = if is_forward { (0, 2) } else { (2, 0) };
    for property in properties {
        let links = frontier.iter().flat_map(|&from| {
            call.view.facts.matching([is_forward.then_some(from), Some(property), (!is_forward).then_some(from)])
        });
        let layer: FxHashMap<_, _> = links.map(|link| (link[far], link)).collect();
        frontier = layer.keys().copied().collect();
        layers.push(layer);
    }
    let goal = call.arguments[3].filter(|_| is_forward);
    for end in frontier.into_iter().filter(|end| goal.is_none_or(|goal| goal == *end)) {
        // Walk the path back to the start, to note its triples for a proof.
        let mut at = end;
        for layer in layers.iter().rev() {
            let link = layer[&at];
            call.add_support(link);
            at = link[near];
        }
        call.answer(2, &if is_forward { [start, end] } else { [end, start] });
    }
    Some(())
}

/// `sameKey(?properties, ?x, ?y)` holds if `?x` and `?y` share a value for each property in the list.
fn same_key(call: &mut Call<'_>) -> Option<()> {
    let properties = members(call, call.arguments[0]?)?;
    let facts = call.view.facts;
    let given = call.arguments[1].or(call.arguments[2])?;
    let sharers = |property| facts.objects(given, property).map(move |value| facts.subjects(property, value));
    let mut others: Vec<TermId> = match (call.arguments[1], call.arguments[2]) {
        (Some(_), Some(other)) => vec![other],
        _ => {
            let rarest =
                properties.iter().min_by_key(|property| sharers(**property).map(|all| all.len()).sum::<usize>())?;
            sharers(*rarest).flatten().collect()
        }
    };
    others.sort_unstable();
    others.dedup();
    for other in others {
        let shared = |&property: &TermId| {
            facts
                .objects(given, property)
                .find(|value| facts.contains([other, property, *value]))
                .map(|value| (property, value))
        };
        let Some(key) = properties.iter().map(shared).collect::<Option<Vec<_>>>() else { continue };
        for (property, value) in key {
            call.add_support([given, property, value]);
            call.add_support([other, property, value]);
        }
        call.answer(1, &if call.arguments[1].is_some() { [given, other] } else { [other, given] });
    }
    Some(())
}

/// `meetsFacets(?value, ?restrictions)` holds if the literal meets every XSD facet in the list of restrictions. A facet
/// that we do not know is never met.
fn meets_facets(call: &mut Call<'_>) -> Option<()> {
    let restrictions = members(call, call.arguments[1]?)?;
    let literal = call.terms.literal(call.arguments[0]?)?;
    let value = Datum::of(literal);
    let length = Datum::Integer(literal.value().chars().count() as i128);
    let mut read = Vec::new();
    for &restriction in &*restrictions {
        for fact @ [_, facet, bound] in call.view.sources.about(restriction) {
            let Some(facet) = call.terms.text(facet).strip_prefix(XSD) else { continue };
            let (subject, is_wanted): (_, fn(Ordering) -> bool) = match facet {
                "minInclusive" => (value, Ordering::is_ge),
                "minExclusive" => (value, Ordering::is_gt),
                "maxInclusive" => (value, Ordering::is_le),
                "maxExclusive" => (value, Ordering::is_lt),
                "length" => (length, Ordering::is_eq),
                "minLength" => (length, Ordering::is_ge),
                "maxLength" => (length, Ordering::is_le),
                "pattern" => {
                    if !call.memo.pattern(bound, call.terms)?.is_match(literal.value()) {
                        return None;
                    }
                    read.push(fact);
                    continue;
                }
                _ => return None,
            };
            let ordering = subject.compare(Datum::of(call.terms.literal(bound)?))?;
            if !is_wanted(ordering) {
                return None;
            }
            read.push(fact);
        }
    }
    for fact in read {
        call.add_support(fact);
    }
    call.succeed_if(true)
}
