//! Decides whether values can meet a set of comparisons. A comparison changes its outcome only at its bound, so it is
//! enough to try a value at each bound, and one on either side of it.

use super::criterion::{Criterion, ValueTest};
use crate::base::values::{TermId, Version};
use crate::base::vocab::{XSD, owl, rdfs};
use crate::knowledge::catalog::{Bound, Interval, MeasureComparison, Scalar, Schema};

/// Whether an individual can have values under which each [`Criterion::Value`] holds or fails as it is told to.
pub fn can_have_values(schema: &Schema<'_>, atoms: &[(&Criterion, bool)]) -> bool {
    let tests = atoms
        .iter()
        .filter_map(|(atom, holds)| if let Criterion::Value(test) = atom { Some((test, *holds)) } else { None });
    let mut tests: Vec<_> = tests.collect();
    tests.sort_by_key(|(test, _)| test.comparison.property.id);
    tests.chunk_by(|a, b| a.0.comparison.property.id == b.0.comparison.property.id).all(|tests| can_pass(schema, tests))
}

/// Whether one property can have values that pass the tests which are paired with `true`, and none of the others.
fn can_pass(schema: &Schema<'_>, tests: &[(&ValueTest, bool)]) -> bool {
    let property = tests[0].0.comparison.property.id;
    let mut values: Vec<_> = tests.iter().flat_map(|(test, _)| around(&test.comparison.bound)).collect();
    if holds_whole_numbers(schema, property) {
        let whole = |value: Scalar| {
            if let Scalar::Number(it) = value {
                vec![it.floor(), it.ceil()].into_iter().map(Scalar::Number).collect()
            } else {
                vec![value]
            }
        };
        values = values.into_iter().flat_map(whole).collect();
    }
    values.retain(|value| tests.iter().all(|(test, is_wanted)| *is_wanted || !test.is_passed_by(value)));
    let mut wanted = tests.iter().filter(|(_, is_wanted)| *is_wanted).map(|(test, _)| test).peekable();
    if schema.has_one_value(property) && wanted.peek().is_some() {
        values.iter().any(|value| wanted.clone().all(|test| test.is_passed_by(value)))
    } else {
        wanted.all(|test| values.iter().any(|value| test.is_passed_by(value)))
    }
}

fn holds_whole_numbers(schema: &Schema<'_>, property: TermId) -> bool {
    let store = schema.store;
    let is_whole = |datatype: &str| ["integer", "int", "long"].contains(&datatype) || datatype.ends_with("Integer");
    store
        .facts
        .objects(property, rdfs::RANGE)
        .any(|range| store.terms.text(range).strip_prefix(XSD).is_some_and(is_whole))
}

/// Returns the bound as a value, and the nearest values of the same kind that differ from it.
fn around(bound: &Bound) -> Vec<Scalar> {
    match bound {
        Bound::Number(number, _) => [number.next_down(), *number, number.next_up()].map(Scalar::Number).into(),
        Bound::Text(text) => {
            [String::new(), text.clone(), format!("{text}\0")].map(|it| Scalar::Text(it.into())).into()
        }
        Bound::Resource(term) => vec![Scalar::Resource(term.id), Scalar::Resource(owl::NOTHING)],
        Bound::Among(values) => values.iter().chain([&owl::NOTHING]).copied().map(Scalar::Resource).collect(),
        Bound::Version(version, _) => {
            // A bound stands for all the versions that start with it, so the next range starts at its successor.
            let mut successor = version.components().to_vec();
            if let Some(last) = successor.last_mut() {
                *last = last.saturating_add(1);
            }
            let spelt = |components: &[u64]| components.iter().map(u64::to_string).collect::<Vec<_>>().join(".");
            let starts = [&[0][..], version.components(), &successor].map(spelt);
            starts.iter().filter_map(|text| Version::parse(text)).map(|it| Scalar::Version(it.into())).collect()
        }
    }
}

/// Whether each expression can have a value under which each [`Criterion::Measure`] of it holds or fails as it is told
/// to. Different expressions are taken to be independent.
pub fn can_have_measures(atoms: &[(&Criterion, bool)]) -> bool {
    let tests = atoms.iter().filter_map(|(atom, holds)| match atom {
        Criterion::Measure(comparison, outcome) => Some((comparison, *outcome, *holds)),
        _ => None,
    });
    let mut tests: Vec<_> = tests.collect();
    let key = |comparison: &MeasureComparison| comparison.measure.full_text.replace(' ', "").to_lowercase();
    tests.sort_by_cached_key(|(comparison, ..)| key(comparison));
    tests.chunk_by(|a, b| key(a.0) == key(b.0)).all(|tests| {
        let limits = tests.iter().map(|(comparison, ..)| comparison.limit());
        let points: Vec<_> = limits.flat_map(|limit| [limit.next_down(), limit, limit.next_up()]).collect();
        let intervals = points.iter().flat_map(|least| {
            points.iter().filter(move |most| *most >= least).map(|most| Interval { least: *least, most: *most })
        });
        let fits = |value| {
            tests.iter().all(|(comparison, outcome, holds)| (comparison.is_met_by(value) == Some(*outcome)) == *holds)
        };
        intervals.map(Some).chain([None]).any(fits)
    })
}
