//! Orders triple patterns where the evaluator's planner should not be left to. Those within EXISTS it leaves as a product
//! that it works out for every row. And its time grows with the fourth power of a query's size, with no way to stop it.

use rustc_hash::FxHashSet;
use spareval::QueryEvaluator;
use spargebra::algebra::{Expression, GraphPattern};
use spargebra::term::{TermPattern, TriplePattern};

/// The most patterns and bindings that the evaluator's planner gets. This many take it about two seconds at worst.
const MAX_PLANNED: usize = 100;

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

fn children(pattern: &mut GraphPattern) -> Vec<&mut GraphPattern> {
    use GraphPattern::*;
    match pattern {
        Bgp { .. } | Path { .. } | Values { .. } => Vec::new(),
        Join { left, right }
        | LeftJoin { left, right, .. }
        | Lateral { left, right }
        | Union { left, right }
        | Minus { left, right } => vec![left, right],
        Filter { inner, .. }
        | Extend { inner, .. }
        | Graph { inner, .. }
        | Service { inner, .. }
        | OrderBy { inner, .. }
        | Project { inner, .. }
        | Distinct { inner }
        | Reduced { inner }
        | Slice { inner, .. }
        | Group { inner, .. } => vec![inner],
    }
}

/// Within an EXISTS, `bound` has the variables of the row that it is asked of. Elsewhere only `all` has patterns ordered.
fn visit(pattern: &mut GraphPattern, mut bound: Option<&[TermPattern]>, all: bool) {
    use GraphPattern::*;
    match pattern {
        Bgp { patterns } if all || bound.is_some() => {
            *pattern = chained(std::mem::take(patterns), bound.unwrap_or_default()).unwrap_or_default();
            return;
        }
        Filter { inner, expr: expression } | Extend { inner, expression, .. } => {
            let mut known = bound.unwrap_or_default().to_vec();
            inner.on_in_scope_variable(|variable| known.push(variable.clone().into()));
            visit_expression(expression, &known);
        }
        OrderBy { .. } | Project { .. } | Distinct { .. } | Reduced { .. } | Slice { .. } | Group { .. } => {
            bound = None
        }
        _ => {}
    }
    children(pattern).into_iter().for_each(|child| visit(child, bound, all));
}

fn visit_expression(expression: &mut Expression, bound: &[TermPattern]) {
    use Expression::*;
    match expression {
        Exists(pattern) => visit(pattern, Some(bound), false),
        Not(inner) => visit_expression(inner, bound),
        And(a, b) | Or(a, b) => [a, b].into_iter().for_each(|it| visit_expression(it, bound)),
        If(a, b, c) => [a, b, c].into_iter().for_each(|it| visit_expression(it, bound)),
        _ => {}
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
