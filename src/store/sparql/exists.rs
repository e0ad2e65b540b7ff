//! Orders the triple patterns within EXISTS. The evaluator's planner leaves them as a product that it works out for every row.

use spargebra::algebra::{Expression, GraphPattern};
use spargebra::term::{TermPattern, TriplePattern};

/// Those of the EXISTS in filters and bindings, at any depth.
pub fn plan(pattern: &mut GraphPattern) {
    visit(pattern, None);
}

/// Within an EXISTS, `bound` has the variables of the row that it is asked of.
fn visit(pattern: &mut GraphPattern, bound: Option<&[TermPattern]>) {
    use GraphPattern::*;
    match pattern {
        Bgp { patterns } => {
            if let Some(chain) = bound.and_then(|bound| chained(std::mem::take(patterns), bound.to_vec())) {
                *pattern = chain;
            }
        }
        Filter { inner, expr: expression } | Extend { inner, expression, .. } => {
            let mut known = bound.unwrap_or_default().to_vec();
            inner.on_in_scope_variable(|variable| known.push(variable.clone().into()));
            visit_expression(expression, &known);
            visit(inner, bound);
        }
        Join { left, right } | LeftJoin { left, right, .. } | Union { left, right } | Minus { left, right } => {
            [left, right].into_iter().for_each(|side| visit(side, bound));
        }
        Graph { inner, .. } => visit(inner, bound),
        OrderBy { inner, .. }
        | Project { inner, .. }
        | Distinct { inner }
        | Reduced { inner }
        | Slice { inner, .. }
        | Group { inner, .. } => visit(inner, None),
        _ => {}
    }
}

fn visit_expression(expression: &mut Expression, bound: &[TermPattern]) {
    use Expression::*;
    match expression {
        Exists(pattern) => visit(pattern, Some(bound)),
        Not(inner) => visit_expression(inner, bound),
        And(a, b) | Or(a, b) => [a, b].into_iter().for_each(|it| visit_expression(it, bound)),
        If(a, b, c) => [a, b, c].into_iter().for_each(|it| visit_expression(it, bound)),
        _ => {}
    }
}

/// Each pattern is looked up for the solutions of those before it. The next is the one with the most ends that are known.
fn chained(mut patterns: Vec<TriplePattern>, mut known: Vec<TermPattern>) -> Option<GraphPattern> {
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
