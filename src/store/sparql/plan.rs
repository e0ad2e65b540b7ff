//! Reshapes a query where the evaluator's planner should not be left to. Patterns within EXISTS it leaves as a product
//! that it works out for every row. And its time grows with the fourth power of a query's size, with no way to stop it.

use std::collections::VecDeque;
use std::mem::{discriminant, replace, take};

use rustc_hash::FxHashSet;
use spareval::QueryEvaluator;
use spargebra::algebra::{Expression, GraphPattern};
use spargebra::term::{TermPattern, TriplePattern};

use super::tree::{children, expressions, operands};

/// The most patterns and bindings that the evaluator's planner gets. This many take it about two seconds at worst.
const MAX_PLANNED: usize = 100;

type Connective = fn(Box<Expression>, Box<Expression>) -> Expression;

/// Returns the evaluator that is to run it.
pub fn plan(pattern: &mut GraphPattern) -> QueryEvaluator {
    let is_large = size(pattern) > MAX_PLANNED;
    visit(pattern, None, is_large);
    if is_large { QueryEvaluator::new().without_optimizations() } else { QueryEvaluator::new() }
}

fn size(pattern: &mut GraphPattern) -> usize {
    let own = match pattern {
        GraphPattern::Bgp { patterns } => patterns.len().max(1),
        GraphPattern::Path { .. } | GraphPattern::Values { .. } | GraphPattern::Extend { .. } => 1,
        _ => 0,
    };
    own + children(pattern).into_iter().map(size).sum::<usize>()
}

/// Within an EXISTS, `bound` has the variables of the row that it is asked of. Elsewhere only `all` has patterns ordered.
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
            *pattern = chained(take(patterns), bound.unwrap_or_default()).unwrap_or_default();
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

/// The planner sorts all the terms of a chain of `||` or `&&` at each of its levels, so a chain is made a shallow tree.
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

/// Each pattern is looked up for the solutions of those before it. The next is the one with the most ends that are known.
fn chained(mut patterns: Vec<TriplePattern>, bound: &[TermPattern]) -> Option<GraphPattern> {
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
