//! A group of patterns and filters under construction, and shorthands for expressions.

use oxigraph::model::{Literal, NamedNode, Variable};
use spargebra::algebra::{AggregateExpression, AggregateFunction, Expression, Function, GraphPattern};
use spargebra::term::{TermPattern, TriplePattern};

#[derive(Clone, Default)]
pub struct Scope {
    triples: Vec<TriplePattern>,
    joins: Vec<GraphPattern>,
    optionals: Vec<GraphPattern>,
    bindings: Vec<(Variable, Expression)>,
    filters: Vec<Expression>,
}

impl Scope {
    pub fn triple(&mut self, subject: &Variable, predicate: NamedNode, object: impl Into<TermPattern>) {
        self.triples.push(TriplePattern {
            subject: subject.clone().into(),
            predicate: predicate.into(),
            object: object.into(),
        });
    }

    pub fn join(&mut self, pattern: GraphPattern) {
        self.joins.push(pattern);
    }

    pub fn optional(&mut self, pattern: GraphPattern) {
        self.optionals.push(pattern);
    }

    pub fn has_optionals(&self) -> bool {
        !self.optionals.is_empty()
    }

    pub fn bind(&mut self, variable: &Variable, value: Expression) {
        self.bindings.push((variable.clone(), value));
    }

    pub fn filter(&mut self, test: Expression) {
        self.filters.push(test);
    }

    pub fn pattern(self) -> GraphPattern {
        let mut pattern = GraphPattern::Bgp { patterns: self.triples };
        for right in self.joins {
            pattern = GraphPattern::Join { left: Box::new(pattern), right: Box::new(right) };
        }
        for right in self.optionals {
            pattern = GraphPattern::LeftJoin { left: Box::new(pattern), right: Box::new(right), expression: None };
        }
        for (variable, expression) in self.bindings {
            pattern = GraphPattern::Extend { inner: Box::new(pattern), variable, expression };
        }
        self.filters.into_iter().fold(pattern, |inner, expr| GraphPattern::Filter { expr, inner: Box::new(inner) })
    }

    pub fn exists(self) -> Expression {
        Expression::Exists(Box::new(self.pattern()))
    }

    /// Makes a subquery that binds `result`, for each `owner`, to the function of the values of `operand`. A count is
    /// of distinct values.
    pub fn aggregating(
        self,
        name: AggregateFunction,
        operand: &Variable,
        owner: &Variable,
        result: &Variable,
    ) -> GraphPattern {
        let distinct = name == AggregateFunction::Count;
        let aggregate = AggregateExpression::FunctionCall { name, expr: operand.clone().into(), distinct };
        GraphPattern::Group {
            inner: Box::new(self.pattern()),
            variables: vec![owner.clone()],
            aggregates: vec![(result.clone(), aggregate)],
        }
    }
}

pub fn all(tests: impl IntoIterator<Item = Expression>) -> Expression {
    tests.into_iter().reduce(|a, b| Expression::And(Box::new(a), Box::new(b))).unwrap_or(Literal::from(true).into())
}

pub fn any(tests: impl IntoIterator<Item = Expression>) -> Expression {
    tests.into_iter().reduce(|a, b| Expression::Or(Box::new(a), Box::new(b))).unwrap_or(Literal::from(false).into())
}

pub fn not(test: Expression) -> Expression {
    match test {
        Expression::Not(inner) => *inner,
        _ => Expression::Not(Box::new(test)),
    }
}

pub fn call<const N: usize>(function: Function, arguments: [Expression; N]) -> Expression {
    Expression::FunctionCall(function, arguments.into())
}

pub fn integer(value: u64) -> Expression {
    Literal::from(value).into()
}

pub fn text(value: &str) -> Expression {
    Literal::from(value).into()
}
