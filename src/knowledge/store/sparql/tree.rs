//! Lists the direct children of the patterns and expressions in a query's algebra.

use spargebra::algebra::{AggregateExpression, Expression, GraphPattern, OrderExpression};

pub fn children(pattern: &mut GraphPattern) -> Vec<&mut GraphPattern> {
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

pub fn expressions(pattern: &mut GraphPattern) -> Vec<&mut Expression> {
    use GraphPattern::*;
    match pattern {
        Filter { expr: expression, .. } | Extend { expression, .. } | LeftJoin { expression: Some(expression), .. } => {
            vec![expression]
        }
        OrderBy { expression: keys, .. } => {
            keys.iter_mut().map(|(OrderExpression::Asc(key) | OrderExpression::Desc(key))| key).collect()
        }
        Group { aggregates, .. } => Vec::from_iter(aggregates.iter_mut().filter_map(|(_, it)| match it {
            AggregateExpression::FunctionCall { expr, .. } => Some(expr),
            AggregateExpression::CountSolutions { .. } => None,
        })),
        _ => Vec::new(),
    }
}

pub fn operands(expression: &mut Expression) -> Vec<&mut Expression> {
    use Expression::*;
    match expression {
        NamedNode(_) | Literal(_) | Variable(_) | Bound(_) | Exists(_) => Vec::new(),
        Not(a) | UnaryPlus(a) | UnaryMinus(a) => vec![a],
        Or(a, b) | And(a, b) | Equal(a, b) | SameTerm(a, b) => vec![a, b],
        Greater(a, b) | GreaterOrEqual(a, b) | Less(a, b) | LessOrEqual(a, b) => vec![a, b],
        Add(a, b) | Subtract(a, b) | Multiply(a, b) | Divide(a, b) => vec![a, b],
        If(a, b, c) => vec![a, b, c],
        In(a, list) => list.iter_mut().chain([&mut **a]).collect(),
        Coalesce(list) | FunctionCall(_, list) => list.iter_mut().collect(),
    }
}
