//! What each constraint component of SHACL Core means.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use super::data::{Data, Nodes};
use super::literals::{compare, is_in_language_range, is_well_formed};
use super::shape::{Constraint, Qualifier, ShapeId};
use crate::base::diagnostic::Result;
use crate::base::values::{TermId, TermKind};

/// Answers whether a node conforms to a shape.
pub type Conforms<'a> = &'a mut dyn FnMut(ShapeId, TermId) -> Result<bool>;

/// One way in which a focus node breaks a constraint.
#[derive(Clone, Copy)]
pub enum Failure {
    /// The values are at fault together.
    Values,
    /// This many values were counted, which is too few or too many.
    Count(usize),
    Value(TermId),
    /// A closed shape does not allow this property.
    Property {
        property: TermId,
        value: TermId,
    },
}

impl Failure {
    pub fn value(self) -> Option<TermId> {
        match self {
            Self::Value(value) | Self::Property { value, .. } => Some(value),
            Self::Values | Self::Count(_) => None,
        }
    }
}

/// Lists the ways in which `focus`, whose value nodes are `values`, breaks the constraint.
pub fn failures(
    data: &Data<'_>,
    constraint: &Constraint,
    focus: TermId,
    values: &Nodes,
    conforms: Conforms<'_>,
) -> Result<Vec<Failure>> {
    let unless = |is_met: bool, failure| if is_met { Vec::new() } else { vec![failure] };
    let unordered = |property: TermId, is_wanted: fn(Ordering) -> bool| {
        let others = data.objects(focus, property);
        let pairs = values.iter().flat_map(|value| others.iter().map(move |other| (*value, *other)));
        let wrong = pairs.filter(|(value, other)| !order(data, *value, *other).is_some_and(is_wanted));
        wrong.map(|(value, _)| Failure::Value(value)).collect::<Vec<_>>()
    };
    Ok(match constraint {
        Constraint::MinCount(least) => unless(values.len() >= *least, Failure::Count(values.len())),
        Constraint::MaxCount(most) => unless(values.len() <= *most, Failure::Count(values.len())),
        Constraint::QualifiedMinCount(qualifier, least) => {
            let count = qualified_count(qualifier, values, conforms)?;
            unless(count >= *least, Failure::Count(count))
        }
        Constraint::QualifiedMaxCount(qualifier, most) => {
            let count = qualified_count(qualifier, values, conforms)?;
            unless(count <= *most, Failure::Count(count))
        }
        Constraint::HasValue(value) => unless(values.contains(value), Failure::Values),
        Constraint::UniqueLang => vec![Failure::Values; repeated_languages(data, values)],
        Constraint::Equals(property) => {
            values.symmetric_difference(&data.objects(focus, *property)).copied().map(Failure::Value).collect()
        }
        Constraint::Disjoint(property) => {
            values.intersection(&data.objects(focus, *property)).copied().map(Failure::Value).collect()
        }
        Constraint::LessThan(property) => unordered(*property, Ordering::is_lt),
        Constraint::LessThanOrEquals(property) => unordered(*property, Ordering::is_le),
        Constraint::Closed(allowed) => values.iter().flat_map(|node| other_properties(data, *node, allowed)).collect(),
        _ => {
            let mut failures = Vec::new();
            for value in values {
                if !allows(data, constraint, *value, conforms)? {
                    failures.push(Failure::Value(*value));
                }
            }
            failures
        }
    })
}

/// Whether one value meets a constraint that tests each value alone.
fn allows(data: &Data<'_>, constraint: &Constraint, value: TermId, conforms: Conforms<'_>) -> Result<bool> {
    let terms = &data.store.terms;
    let literal = terms.literal(value);
    let text = || (!value.is_blank()).then(|| terms.text(value));
    Ok(match constraint {
        Constraint::Class(class) => data.is_instance(value, *class),
        Constraint::Datatype(datatype) => {
            literal.is_some_and(|it| it.datatype().as_str() == terms.text(*datatype) && is_well_formed(it))
        }
        Constraint::NodeKind(_, kinds) => kinds.iter().any(|kind| match kind {
            TermKind::Iri => value.is_iri(),
            TermKind::Blank => value.is_blank(),
            TermKind::Literal => value.is_literal(),
        }),
        Constraint::MinExclusive(bound) => order(data, value, *bound).is_some_and(Ordering::is_gt),
        Constraint::MinInclusive(bound) => order(data, value, *bound).is_some_and(Ordering::is_ge),
        Constraint::MaxExclusive(bound) => order(data, value, *bound).is_some_and(Ordering::is_lt),
        Constraint::MaxInclusive(bound) => order(data, value, *bound).is_some_and(Ordering::is_le),
        Constraint::MinLength(least) => text().is_some_and(|text| text.chars().count() >= *least),
        Constraint::MaxLength(most) => text().is_some_and(|text| text.chars().count() <= *most),
        Constraint::Pattern(_, pattern) => text().is_some_and(|text| pattern.is_match(text)),
        Constraint::LanguageIn(ranges) => {
            let tag = literal.and_then(|it| it.language());
            tag.is_some_and(|tag| ranges.iter().any(|range| is_in_language_range(tag, terms.text(*range))))
        }
        Constraint::In(members) => members.contains(&value),
        Constraint::Not(shape) => !conforms(*shape, value)?,
        Constraint::Node(shape) | Constraint::Property(shape) => conforms(*shape, value)?,
        Constraint::And(shapes) => shapes_met(shapes, value, conforms)? == shapes.len(),
        Constraint::Or(shapes) => shapes_met(shapes, value, conforms)? > 0,
        Constraint::Xone(shapes) => shapes_met(shapes, value, conforms)? == 1,
        // The other constraints test the values together, in `failures`.
        _ => true,
    })
}

fn order(data: &Data<'_>, a: TermId, b: TermId) -> Option<Ordering> {
    compare(data.store.terms.literal(a)?, data.store.terms.literal(b)?)
}

/// Counts the shapes to which the value conforms.
fn shapes_met(shapes: &[ShapeId], value: TermId, conforms: Conforms<'_>) -> Result<usize> {
    shapes.iter().map(|shape| conforms(*shape, value).map(usize::from)).sum()
}

fn qualified_count(qualifier: &Qualifier, values: &Nodes, conforms: Conforms<'_>) -> Result<usize> {
    let mut count = 0;
    for value in values {
        if conforms(qualifier.shape, *value)? && shapes_met(&qualifier.siblings, *value, conforms)? == 0 {
            count += 1;
        }
    }
    Ok(count)
}

/// Counts the language tags that several of the values have.
fn repeated_languages(data: &Data<'_>, values: &Nodes) -> usize {
    let mut uses = BTreeMap::<_, usize>::new();
    for tag in values.iter().filter_map(|value| data.store.terms.literal(*value)?.language()) {
        *uses.entry(tag.to_ascii_lowercase()).or_default() += 1;
    }
    uses.values().filter(|count| **count > 1).count()
}

/// Lists what is stated of `node` with properties that are not allowed. Derived facts are left out, because the
/// reasoner gives every individual classes and properties that no author of a closed shape could foresee.
fn other_properties(data: &Data<'_>, node: TermId, allowed: &Nodes) -> Vec<Failure> {
    let aliases = data.store.same_as(node).filter(|alias| data.canonical(*alias) == node);
    let stated = aliases.flat_map(|alias| data.store.sources.about(alias));
    let others = stated.filter(|[_, property, _]| !allowed.contains(&data.canonical(*property)));
    let distinct: BTreeSet<_> = others.map(|[_, property, value]| (property, data.canonical(value))).collect();
    distinct.into_iter().map(|(property, value)| Failure::Property { property, value }).collect()
}
