//! Rewrites a query to avoid two weaknesses of the evaluator's planner.
//!
//! The planner leaves the patterns inside EXISTS as a cross product, which is then computed for every row. Its running
//! time also grows with the fourth power of a query's size, and it cannot be interrupted.

use std::collections::VecDeque;
use std::mem::{discriminant, replace, take};

use rustc_hash::FxHashSet;
use spareval::QueryEvaluator;
use spargebra::algebra::{Expression, GraphPattern};
use spargebra::term::{TermPattern, TriplePattern};

use super::tree::{children, expressions, operands};

/// The most patterns and bindings that a query may have and still go to the evaluator's planner. At this size the
/// planner takes about two seconds at worst.
const MAX_PLANNED: usize = 100;

type Connective = fn(Box<Expression>, Box<Expression>) -> Expression;

/// Rewrites `pattern` in place, and returns the evaluator to run it with. If the query is larger than `MAX_PLANNED`,
/// the evaluator's planner is turned off.
pub fn plan(pattern: &mut GraphPattern) -> QueryEvaluator {
    let is_large = size(pattern) > MAX_PLANNED;
    visit(pattern, None, is_large);
    if is_large { QueryEvaluator::new().without_optimizations() } else { QueryEvaluator::new() }
}

/// Counts the patterns and bindings in `pattern`, for comparison with [`MAX_PLANNED`].
fn size(pattern: &mut GraphPattern) -> usize {
    let own = match pattern {
        GraphPattern::Bgp { patterns } => patterns.len().max(1),
        GraphPattern::Path { .. } | GraphPattern::Values { .. } | GraphPattern::Extend { .. } => 1,
        _ => 0,
    };
    own + children(pattern).into_iter().map(size).sum::<usize>()
}

/// Fixes the join order of the basic graph patterns inside EXISTS, and of all others too if `all` is set. Inside an
/// EXISTS, `bound` holds the variables of the row that is being tested; elsewhere it is `None`.
fn visit(pattern: &mut GraphPattern, mut bound: Option<&[TermPattern]>, all: bool) {
    use GraphPattern::*;
    if !expressions(pattern).is_empty() {
        let mut known = bound.unwrap_or_default().to_vec();
        for child in children(pattern) {
            child.on_in_scope_variable(|variable| known.push(variable.clone().into()));
        }
        expressions(pattern).into_iter().for_each(|it| visit_expression(it, &known));
    }
    match pattern {
        Bgp { patterns } if all || bound.is_some() => {
            *pattern = lateral_joins(take(patterns), bound.unwrap_or_default()).unwrap_or_default();
            return;
        }
        OrderBy { .. } | Project { .. } | Distinct { .. } | Reduced { .. } | Slice { .. } | Group { .. } => {
            bound = None
        }
        _ => {}
    }
    children(pattern).into_iter().for_each(|child| visit(child, bound, all));
}

fn visit_expression(expression: &mut Expression, bound: &[TermPattern]) {
    match expression {
        Expression::Exists(pattern) => visit(pattern, Some(bound), false),
        Expression::Or(..) => visit_chain(expression, Expression::Or, bound),
        Expression::And(..) => visit_chain(expression, Expression::And, bound),
        _ => operands(expression).into_iter().for_each(|it| visit_expression(it, bound)),
    }
}

/// Rebuilds a chain of `||` or `&&` as a balanced tree, because the planner sorts all the operands again at each level.
fn visit_chain(expression: &mut Expression, connective: Connective, bound: &[TermPattern]) {
    let kind = discriminant(expression);
    let mut pending = vec![&mut *expression];
    let mut terms = VecDeque::new();
    while let Some(next) = pending.pop() {
        if discriminant(next) == kind {
            pending.extend(operands(next));
        } else {
            visit_expression(next, bound);
            terms.push_back(replace(next, Expression::Coalesce(Vec::new())));
        }
    }
    while let Some(first) = terms.pop_front() {
        match terms.pop_front() {
            Some(second) => terms.push_back(connective(first.into(), second.into())),
            None => *expression = first,
        }
    }
}

/// Turns triple patterns into a chain of lateral joins, so that each pattern is looked up once for each solution of the
/// patterns before it. The next pattern is the one whose subject and object score highest: a variable that is already
/// bound scores 2, a constant 1, and an unbound variable 0.
fn lateral_joins(mut patterns: Vec<TriplePattern>, bound: &[TermPattern]) -> Option<GraphPattern> {
    let mut known = FxHashSet::from_iter(bound.iter().cloned());
    let next = || {
        let weight = |end: &TermPattern| match end {
            TermPattern::NamedNode(_) | TermPattern::Literal(_) => 1,
            _ => 2 * usize::from(known.contains(end)),
        };
        let best = (0..patterns.len())
            .rev()
            .max_by_key(|at| weight(&patterns[*at].subject) + weight(&patterns[*at].object))?;
        let triple = patterns.remove(best);
        known.extend([triple.subject.clone(), triple.object.clone()]);
        Some(GraphPattern::Bgp { patterns: vec![triple] })
    };
    std::iter::from_fn(next).reduce(|left, right| GraphPattern::Lateral { left: left.into(), right: right.into() })
}
