//! Parses the `constraint` blocks of goal documents, with their `bounds`.

use nom::Parser;
use nom::bytes::complete::tag;

use super::ast::{Clause, Comparison, Flex, Name, Operator, Part};
use super::goal::{GoalParser, single_or};
use super::token::{Parsed, failure, keyword, skip_inline, symbol, word};
use crate::base::diagnostic::Code;

const BOUNDS: [&str; 6] = ["min", "max", "value", "range", "flex", "per"];

impl<'a> GoalParser<'a, '_> {
    /// Parses what follows the keyword in `constraint and|or|not { … }` or `constraint property { bounds … }`.
    pub(super) fn constraint(&self, input: &'a str) -> Parsed<'a, Clause<'a>> {
        let grammar = self.grammar;
        let (rest, name) = grammar.must(input, "a property, `and`, `or` or `not`", |input| grammar.name(input))?;
        grammar.must(rest, "`{`", symbol('{'))?;
        let combine: fn(Vec<Clause<'a>>) -> Clause<'a> = match &*name.text.to_lowercase() {
            "and" => |clauses| single_or(clauses, Clause::All),
            "or" => |clauses| single_or(clauses, Clause::Any),
            "not" => |clauses| Clause::Not(Box::new(single_or(clauses, Clause::All))),
            _ => return grammar.enclosed(rest, ['{', '}'], "`bounds`, a constraint", |rest| self.bounds(rest, name)),
        };
        let (rest, clauses) = grammar.enclosed(rest, ['{', '}'], "a clause", |rest| self.some_clauses(rest))?;
        Ok((rest, combine(clauses)))
    }

    /// Parses the inside of `constraint property { … }`. Bounds such as `min=4 max=8` become comparisons of the
    /// property. `range=Class` and nested clauses become a condition on a part that has the property as its role.
    fn bounds(&self, mut input: &'a str, property: Name<'a>) -> Parsed<'a, Clause<'a>> {
        let grammar = self.grammar;
        let mut limits = Vec::new();
        let mut classes = Vec::new();
        let mut level = None;
        let mut per = None;
        while let Ok((rest, _)) = keyword("bounds")(input) {
            // At least one key, such as `min=`, must follow `bounds`. This call only looks ahead, and the loop below
            // consumes the key.
            grammar.must(rest, "`min=`, `max=`, `value=` or `range=`", bound_key)?;
            input = rest;
            while let Ok((rest, key)) = bound_key(input) {
                let parse_value = || grammar.must(rest, "a value", |rest| self.value(rest, false));
                let mut add_limit = |operator| {
                    let (rest, value) = parse_value()?;
                    limits.push((operator, value));
                    Ok(rest)
                };
                input = match &*key.to_lowercase() {
                    "min" => add_limit(Operator::AtLeast)?,
                    "max" => add_limit(Operator::AtMost)?,
                    "value" => add_limit(Operator::Equal)?,
                    "per" => {
                        let (rest, scale) = parse_value()?;
                        per = Some((key, scale.text));
                        rest
                    }
                    "flex" => {
                        let (rest, found) = self.level(rest)?;
                        level = Some(found);
                        rest
                    }
                    "range" => {
                        let (rest, class) = grammar.must(rest, "a class", |rest| grammar.name_or_label(rest))?;
                        classes.push(class);
                        rest
                    }
                    _ => {
                        return failure(
                            grammar.error(Code::Syntax, format!("`{key}` is not a bound"), key).suggesting(key, BOUNDS),
                        );
                    }
                };
            }
        }
        if let (None, Some((key, _))) = (level, per) {
            let error = grammar.error(Code::Syntax, "`per=` needs `flex=`", key);
            return failure(error.with_help("add a flexibility from 1 to 10, as in `flex=4 per=1GB`"));
        }
        let flex = level.map(|level| Flex { level, per: per.map(|(_, scale)| scale) });
        let (rest, clauses) = self.clauses(input)?;
        let comparisons =
            limits.into_iter().map(|(operator, value)| Clause::Compare(Comparison { property, operator, value, flex }));
        let mut all: Vec<_> = comparisons.collect();
        if all.is_empty() || !classes.is_empty() || !clauses.is_empty() {
            all.push(Clause::Part(Part { count: 1, role: Some(property), classes, clauses, flex, ..Part::default() }));
        }
        Ok((rest, single_or(all, Clause::All)))
    }
}

/// Parses a key and its `=`, such as `min=`, after an optional comma. Returns the key.
fn bound_key(input: &str) -> Parsed<'_, &str> {
    let input = skip_inline(input);
    let (rest, key) = word(skip_inline(input.strip_prefix(',').unwrap_or(input)))?;
    tag("=").parse(skip_inline(rest)).map(|(rest, _)| (rest, key))
}
