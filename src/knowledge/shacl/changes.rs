//! Finds the violations that a change to the facts causes.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::data::{Data, Nodes};
use super::path::Direction;
use super::read::read_shapes;
use super::shape::{Shapes, Target};
use super::validate::{Validation, ValidationResult, validate_among};
use super::wording::{Wording, warnings};
use crate::base::deadline::Deadline;
use crate::base::diagnostic::{Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{rdf, rdfs};
use crate::knowledge::store::{Store, Triple};

/// How many new violations are reported in full. The rest are only counted.
const MAX_SHOWN: usize = 10;

/// Returns warnings of the results that `store` has and `earlier`, from which it was made, does not.
pub fn new_violations(earlier: &Store, store: &Store, deadline: &Deadline) -> Vec<Error> {
    let shapes = read_shapes(store);
    if shapes.with_targets() == 0 {
        return Vec::new();
    }
    match new_results(earlier, store, &shapes, deadline) {
        Ok(validation) => warnings(&validation, MAX_SHOWN),
        Err(error) => vec![error.about("the change was not validated against the shapes")],
    }
}

fn new_results<'a>(
    earlier: &Store,
    store: &'a Store,
    shapes: &'a Shapes,
    deadline: &Deadline,
) -> Result<Validation<'a>> {
    let affected = affected_nodes(earlier, store, shapes);
    let mut validation = validate_among(store, shapes, affected.as_ref(), deadline)?;
    if validation.results.is_empty() {
        return Ok(validation);
    }
    let earlier_shapes = read_shapes(earlier);
    let before = validate_among(earlier, &earlier_shapes, affected.as_ref(), deadline)?;
    let known: FxHashSet<_> = identities(&before).into_iter().collect();
    let mut is_new = identities(&validation).into_iter().map(|identity| !known.contains(&identity));
    validation.results.retain(|_| is_new.next().unwrap_or(true));
    Ok(validation)
}

/// Returns, for each result, what tells it from others. The shape's node is left out, because an unnamed shape may get
/// another whenever its file is edited.
fn identities(validation: &Validation<'_>) -> Vec<(TermId, bool, String)> {
    let wording = Wording::of(validation);
    let identity =
        |result: &ValidationResult<'_>| (result.focus, validation.is_violation(result), wording.cause(result));
    validation.results.iter().map(identity).collect()
}

/// Returns the nodes whose results may have changed: those whose facts did, and those from which the shapes' paths
/// lead to them. Returns `None` if the shapes or the classes changed, so that any node's may have.
fn affected_nodes(earlier: &Store, store: &Store, shapes: &Shapes) -> Option<Nodes> {
    let data = Data::of(store);
    let shape_nodes: Nodes = shapes.all.iter().map(|shape| shape.node).collect();
    let changes_shapes = |[subject, property, _]: Triple| {
        [rdf::FIRST, rdf::REST, rdfs::SUB_CLASS_OF].contains(&property)
            || shape_nodes.contains(&subject)
            || data.sh_name(property).is_some()
    };
    let paths = shapes.all.iter().filter_map(|shape| shape.path.as_ref());
    let links: BTreeSet<_> = paths.flat_map(|path| path.links(Direction::Forward)).collect();
    let matters_to_object = |property: TermId| {
        let mut targets = shapes.all.iter().flat_map(|shape| &shape.targets);
        links.contains(&(property, Direction::Backward))
            || targets.any(|target| matches!(target, Target::ObjectsOf(it) if *it == property))
    };

    let mut affected = Nodes::new();
    // A closed shape reads what is stated, which can change while the facts stay the same.
    for difference in [earlier.facts.diff(&store.facts), earlier.sources.diff(&store.sources)] {
        for fact @ [subject, property, object] in difference.iter() {
            if changes_shapes(fact) {
                return None;
            }
            affected.insert(subject);
            affected.extend(matters_to_object(property).then_some(object));
        }
    }
    let mut pending: Vec<_> = affected.iter().copied().collect();
    while let Some(node) = pending.pop() {
        for (property, direction) in &links {
            let starts = match direction {
                Direction::Forward => data.subjects(*property, node),
                Direction::Backward => data.objects(node, *property),
            };
            pending.extend(starts.into_iter().filter(|start| affected.insert(*start)));
        }
    }
    Some(affected)
}
