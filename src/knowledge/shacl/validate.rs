//! Validates focus nodes against shapes, and collects the results.

use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::{Conforms, Failure, failures};
use super::data::{Data, Nodes};
use super::path::Direction;
use super::shape::{Constraint, Shape, ShapeId, Shapes};
use crate::base::deadline::Deadline;
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::knowledge::store::Store;

/// The most results that one validation may have.
const MAX_RESULTS: usize = 1_000_000;

/// The results of validating a store against its shapes.
pub struct Validation<'a> {
    pub(super) data: Data<'a>,
    pub(super) shapes: &'a Shapes,
    pub(super) results: Vec<ValidationResult<'a>>,
}

pub struct ValidationResult<'a> {
    pub focus: TermId,
    /// The shape whose target led to this result.
    pub root: &'a Shape,
    /// The shape that has the constraint.
    pub shape: &'a Shape,
    pub constraint: &'a Constraint,
    pub failure: Failure,
}

impl Validation<'_> {
    /// Whether a result is a violation. It is unless its shape's severity is `sh:Warning` or `sh:Info`.
    pub(super) fn is_violation(&self, result: &ValidationResult<'_>) -> bool {
        !matches!(result.shape.severity.and_then(|it| self.data.sh_name(it)), Some("Warning" | "Info"))
    }

    pub fn violations(&self) -> usize {
        self.results.iter().filter(|result| self.is_violation(result)).count()
    }

    /// The number of results that are less severe than a violation.
    pub fn milder_results(&self) -> usize {
        self.results.len() - self.violations()
    }
}

/// Validates every target of every shape.
pub fn validate<'a>(store: &'a Store, shapes: &'a Shapes, deadline: &Deadline) -> Result<Validation<'a>> {
    validate_among(store, shapes, None, deadline)
}

/// Validates the targets that are among `nodes`, or all of them if that is `None`.
pub fn validate_among<'a>(
    store: &'a Store,
    shapes: &'a Shapes,
    nodes: Option<&Nodes>,
    deadline: &Deadline,
) -> Result<Validation<'a>> {
    let data = Data::of(store);
    let mut validator = Validator { data: &data, shapes: &shapes.all, deadline, settled: FxHashMap::default() };
    let mut results = Vec::new();
    for (id, shape) in shapes.all.iter().enumerate().filter(|(_, shape)| !shape.targets.is_empty()) {
        let is_target = |node: &TermId| shape.targets.iter().any(|target| target.selects(&data, *node));
        let focus_nodes = match nodes {
            Some(nodes) => nodes.iter().map(|node| data.canonical(*node)).filter(is_target).collect(),
            None => shape.targets.iter().flat_map(|target| target.nodes(&data)).collect(),
        };
        validator.collect_results(id, focus_nodes, &mut results)?;
    }
    Ok(Validation { data, shapes, results })
}

/// The question whether a node conforms to a shape.
type Question = (ShapeId, TermId);

struct Validator<'s, 'd> {
    data: &'d Data<'d>,
    shapes: &'s [Shape],
    deadline: &'d Deadline,
    /// The answers so far.
    settled: FxHashMap<Question, bool>,
}

impl<'s> Validator<'s, '_> {
    /// Adds the results of validating the nodes against the shape `root`.
    fn collect_results(&mut self, root: ShapeId, nodes: Nodes, results: &mut Vec<ValidationResult<'s>>) -> Result<()> {
        let Self { data, shapes, deadline, .. } = *self;
        let mut pending: Vec<Question> = nodes.into_iter().rev().map(|node| (root, node)).collect();
        let mut reported = FxHashSet::default();
        while let Some((id, focus)) = pending.pop() {
            let shape = &shapes[id];
            if shape.circle.is_some() && !reported.insert((id, focus)) {
                continue;
            }
            let values = value_nodes(data, shape, focus, deadline)?;
            for constraint in &shape.constraints {
                for failure in failures(data, constraint, focus, &values, &mut |id, node| self.conforms(id, node))? {
                    match (constraint, failure) {
                        // A property shape reports its own results, in place of one for the shape that has it.
                        (Constraint::Property(inner), Failure::Value(value)) => pending.push((*inner, value)),
                        _ => results.push(ValidationResult { focus, root: &shapes[root], shape, constraint, failure }),
                    }
                }
            }
            if results.len() > MAX_RESULTS {
                return Err(Error::new(Code::TooLarge, format!("the shapes give over {MAX_RESULTS} results")));
            }
        }
        Ok(())
    }

    fn conforms(&mut self, id: ShapeId, node: TermId) -> Result<bool> {
        if let Some(answer) = self.settled.get(&(id, node)) {
            return Ok(*answer);
        }
        let Self { data, shapes, deadline, .. } = *self;
        if shapes[id].circle.is_some() {
            return self.settle_circle((id, node));
        }
        let answer = meets_all(data, &shapes[id], node, deadline, &mut |id, node| self.conforms(id, node))?;
        self.settled.insert((id, node), answer);
        Ok(answer)
    }

    /// Answers a question about a shape that refers to itself, and the questions on its circle that this leads to.
    ///
    /// Each node is assumed to conform until it is shown not to, and then whatever relied on it is tested again. No
    /// circle has a negation on it, so the order does not matter. A long chain in the data takes no stack.
    fn settle_circle(&mut self, first: Question) -> Result<bool> {
        let Self { data, shapes, deadline, .. } = *self;
        let circle = shapes[first.0].circle;
        let mut assumed = FxHashMap::from_iter([(first, true)]);
        let mut dependents = FxHashMap::<Question, Vec<Question>>::default();
        let mut pending = vec![first];
        while let Some(question @ (id, node)) = pending.pop() {
            if !assumed[&question] {
                continue;
            }
            let answer = meets_all(data, &shapes[id], node, deadline, &mut |id, node| {
                if shapes[id].circle != circle || self.settled.contains_key(&(id, node)) {
                    return self.conforms(id, node);
                }
                dependents.entry((id, node)).or_default().push(question);
                Ok(*assumed.entry((id, node)).or_insert_with(|| {
                    pending.push((id, node));
                    true
                }))
            })?;
            if !answer {
                assumed.insert(question, false);
                pending.extend(dependents.remove(&question).unwrap_or_default());
            }
        }
        let answer = assumed[&first];
        self.settled.extend(assumed);
        Ok(answer)
    }
}

fn value_nodes(data: &Data<'_>, shape: &Shape, focus: TermId, deadline: &Deadline) -> Result<Nodes> {
    deadline.check()?;
    let start = Nodes::from([focus]);
    match &shape.path {
        Some(path) => path.follow(data, &start, Direction::Forward, deadline),
        None => Ok(start),
    }
}

/// Whether `focus` meets all the constraints of the shape.
fn meets_all(
    data: &Data<'_>,
    shape: &Shape,
    focus: TermId,
    deadline: &Deadline,
    conforms: Conforms<'_>,
) -> Result<bool> {
    let values = value_nodes(data, shape, focus, deadline)?;
    for constraint in &shape.constraints {
        if !failures(data, constraint, focus, &values, conforms)?.is_empty() {
            return Ok(false);
        }
    }
    Ok(true)
}
