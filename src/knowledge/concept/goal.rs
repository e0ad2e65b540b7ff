//! Parses goals. One grammar covers the short form, such as `cpus >= 4`, and goal documents, whose `constraint` blocks
//! are in `constraints.rs`. Clauses on parts are in `parts.rs`.

use std::cell::RefCell;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1};
use nom::character::complete::digit1;
use nom::combinator::{opt, value};
use nom::multi::many0;

use super::IsPrefix;
use super::ast::{Clause, Comparison, Expression, Flex, Goal, Measure, Name, NameForm, Operator, Part, Value};
use super::token::{
    Grammar, Parsed, failure, iri, keyword, no_match, skip_blank, skip_inline, statement_keyword, symbol,
};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::is_unit;

const MAX_LENGTH: usize = 64 << 10;
const RESERVED: [&str; 9] = ["and", "or", "not", "prefer", "flex", "per", "concept", "constraint", "bounds"];

/// Parses a goal: a list of clauses, a `concepts` block, or a concept file that contains one goal block.
pub fn parse_goal<'a>(text: &'a str, is_prefix: IsPrefix<'_>) -> Result<Goal<'a>> {
    if text.len() > MAX_LENGTH {
        return Err(Error::new(Code::TooLarge, format!("a goal is at most {} KiB long", MAX_LENGTH >> 10)));
    }
    let grammar = Grammar::new(text, is_prefix);
    let parser = GoalParser { grammar: &grammar, goal: RefCell::default() };
    // A file may hold descriptions as well as one goal. In that case only the goal's block is used.
    let mixed = if text.contains("concepts") { super::parse_descriptions(text, is_prefix).ok() } else { None };
    let clauses = match mixed.as_ref().map(|file| (&file.goals[..], &file.prefixes)) {
        Some((&[goal], prefixes)) => {
            grammar.prefixes.replace(prefixes.clone());
            grammar.finish(parser.block(goal), "a clause")?
        }
        Some((&[_, second, ..], _)) => {
            return Err(grammar.error(Code::Ambiguous, "the file holds more than one goal", skip_inline(second)));
        }
        _ => grammar.finish(parser.document(text), "a clause")?,
    };
    if clauses.is_empty() {
        return Err(Error::new(Code::Syntax, "the goal is empty").with_help("`Node` asks for any node"));
    }
    Ok(Goal { clauses, prefixes: parser.grammar.prefixes.take(), ..parser.goal.take() })
}

pub(super) struct GoalParser<'a, 'p> {
    pub(super) grammar: &'p Grammar<'a, 'p>,
    /// Collects the selected properties, the concepts' names and the ignored meta properties as they are parsed. The
    /// goal's clauses and prefixes are filled in at the end.
    goal: RefCell<Goal<'a>>,
}

impl<'a> Grammar<'a, '_> {
    /// Skips a goal's braces and their contents. They are parsed only to find where they end.
    pub(super) fn skip_goal(&self, input: &'a str) -> Parsed<'a, ()> {
        let parser = GoalParser { grammar: self, goal: RefCell::default() };
        self.must(input, "`{`", |input| parser.braces(input)).map(|(rest, _)| (rest, ()))
    }

    /// Parses the `= GOAL` of a class, if there is one.
    pub(super) fn definition(&self, input: &'a str) -> Parsed<'a, Vec<Clause<'a>>> {
        let Ok((rest, _)) = symbol('=')(input) else { return Ok((input, Vec::new())) };
        let parser = GoalParser { grammar: self, goal: RefCell::default() };
        match parser.clauses_until(rest, End::Statement)? {
            (_, clauses) if clauses.is_empty() => failure(self.expected(rest, "a goal after `=`")),
            found => Ok(found),
        }
    }
}

/// Where a list of clauses ends.
#[derive(Clone, Copy, PartialEq)]
enum End {
    /// At a closing bracket, or at the end of the text. A line end separates clauses.
    Bracket,
    /// Also at a line end that no comma or `and` continues, and before the next statement of a concept file.
    Statement,
}

pub(super) fn starts_with_reserved(input: &str) -> bool {
    RESERVED.into_iter().any(|word| keyword(word)(input).is_ok())
}

/// Returns the clause itself if there is exactly one, and otherwise wraps the clauses with `several`.
pub(super) fn single_or<'a>(mut clauses: Vec<Clause<'a>>, several: fn(Vec<Clause<'a>>) -> Clause<'a>) -> Clause<'a> {
    if clauses.len() == 1 { clauses.remove(0) } else { several(clauses) }
}

impl<'a> GoalParser<'a, '_> {
    /// Parses prefix declarations, and then either a `concepts` block or bare clauses.
    fn document(&self, input: &'a str) -> Parsed<'a, Vec<Clause<'a>>> {
        let grammar = self.grammar;
        let (input, _) = many0(|input| grammar.prefix_declaration(input)).parse(input)?;
        statement_keyword("concepts")(input).map_or_else(|_| self.clauses(input), |(rest, _)| self.block(rest))
    }

    /// Parses what follows the word `concepts`: a name, an optional `: Goal`, and clauses in braces.
    fn block(&self, input: &'a str) -> Parsed<'a, Vec<Clause<'a>>> {
        let grammar = self.grammar;
        let (rest, (_, kinds)) = (|rest| grammar.title(rest), |rest| grammar.bases(rest)).parse(input)?;
        if let Some(kind) = kinds.iter().find(|kind| !kind.text.eq_ignore_ascii_case("Goal")) {
            let error = grammar.error(Code::BadRequest, "this is a description, not a goal", kind.text);
            return failure(
                error
                    .with_command_help("a goal starts `concepts NAME : Goal {`; descriptions are for `gridmatch load`"),
            );
        }
        grammar.must(rest, "`{`", |rest| self.braces(rest))
    }

    pub(super) fn braces(&self, input: &'a str) -> Parsed<'a, Vec<Clause<'a>>> {
        self.grammar.enclosed(input, ['{', '}'], "a clause", |rest| self.clauses(rest))
    }

    /// Parses any number of clauses, separated by commas, semicolons, `and` or line ends.
    pub(super) fn clauses(&self, input: &'a str) -> Parsed<'a, Vec<Clause<'a>>> {
        self.clauses_until(input, End::Bracket)
    }

    fn clauses_until(&self, mut input: &'a str, end: End) -> Parsed<'a, Vec<Clause<'a>>> {
        let grammar = self.grammar;
        let mut clauses = Vec::new();
        let mut previous_and = None;
        loop {
            if end == End::Statement && self.starts_statement(input) {
                return Ok((input, clauses));
            }
            if let Ok((rest, _)) = statement_keyword("meta")(input) {
                input = self.meta(rest)?.0;
                continue;
            }
            let (rest, preference) = opt(statement_keyword("prefer")).parse(input)?;
            let (rest, alternatives) = match preference.or(previous_and) {
                Some(_) => grammar.must(rest, "a clause", |rest| self.alternatives(rest))?,
                None => match opt(|rest| self.alternatives(rest)).parse(rest)? {
                    (rest, Some(alternatives)) => (rest, alternatives),
                    (_, None) => return Ok((input, clauses)),
                },
            };
            let (rest, next_and) = opt(alt((keyword("and"), |rest| tag("&&").parse(skip_blank(rest))))).parse(rest)?;
            if let (Some(and), 2..) = (previous_and.or(next_and), alternatives.len()) {
                let error = grammar.error(Code::Ambiguous, "`and` next to `or` can be read in two ways", and);
                return failure(error.with_help("put brackets around the part that belongs together"));
            }
            let clause = single_or(alternatives, Clause::Any);
            clauses.push(match preference {
                Some(keyword) => Clause::Prefer(keyword, Box::new(clause)),
                None => clause,
            });
            previous_and = next_and;
            let starts_block = ["concept", "constraint", "meta"].into_iter().any(|word| keyword(word)(rest).is_ok());
            input = match skip_blank(rest).strip_prefix([',', ';']) {
                Some(rest) => rest,
                None if next_and.is_some() => rest,
                None if end == End::Statement && skip_inline(rest).starts_with('\n') => return Ok((rest, clauses)),
                None if starts_block || skip_inline(rest).starts_with(['\n', '}', ')']) => rest,
                None if skip_blank(rest).is_empty() => rest,
                None => return failure(grammar.expected(rest, "`,` or `or` between clauses")),
            };
        }
    }

    fn starts_statement(&self, input: &'a str) -> bool {
        let after_count = self.grammar.count(input).map_or(input, |(rest, _)| rest);
        ["class", "concept", "concepts", "prefix"].into_iter().any(|word| statement_keyword(word)(after_count).is_ok())
    }

    /// Parses what follows the word `meta`, and records it in `self.goal`.
    fn meta(&self, input: &'a str) -> Parsed<'a, ()> {
        let (rest, meta) = self.grammar.must(input, "a name after `meta`", |rest| self.grammar.property(rest, true))?;
        let mut goal = self.goal.borrow_mut();
        if meta.name.text.eq_ignore_ascii_case("select") {
            let words = meta.value.text.split([' ', '\t', ',', '?', '"']).filter(|word| !word.is_empty());
            goal.select.extend(words.map(|text| {
                self.grammar.name(text).map_or(Name { text, form: NameForm::Local(text) }, |(_, name)| name)
            }));
        } else {
            goal.ignored.push(meta.name);
        }
        Ok((rest, ()))
    }

    /// Parses one or more clauses that are separated by `or`.
    fn alternatives(&self, input: &'a str) -> Parsed<'a, Vec<Clause<'a>>> {
        let (mut rest, first) = self.unary(input)?;
        let mut alternatives = vec![first];
        while let Ok((after, _)) = alt((keyword("or"), |rest| tag("||").parse(skip_blank(rest)))).parse(rest) {
            let (after, next) = self.grammar.must(after, "a clause after `or`", |after| self.unary(after))?;
            alternatives.push(next);
            rest = after;
        }
        Ok((rest, alternatives))
    }

    /// Parses one clause with no `and` or `or` outside brackets.
    fn unary(&self, input: &'a str) -> Parsed<'a, Clause<'a>> {
        let grammar = self.grammar;
        if let Ok((rest, _)) = keyword("not")(input) {
            let (rest, clause) =
                grammar.nested(rest, |rest| grammar.must(rest, "a clause after `not`", |rest| self.unary(rest)))?;
            return Ok((rest, Clause::Not(Box::new(clause))));
        }
        if let (rest, Some(measure)) = opt(|input| self.measure(input)).parse(input)? {
            return Ok((rest, measure));
        }
        if symbol('(')(input).is_ok() {
            let (rest, clauses) = grammar.enclosed(input, ['(', ')'], "a clause", |rest| self.some_clauses(rest))?;
            return Ok((rest, single_or(clauses, Clause::All)));
        }
        if let Ok((rest, _)) = statement_keyword("constraint")(input) {
            return self.constraint(rest);
        }
        if let (rest, Some(each)) = opt(|input| self.each(input)).parse(input)? {
            return Ok((rest, each));
        }
        let (rest, count) = self.leading_count(input)?;
        if let Ok((rest, _)) = statement_keyword("concept")(rest) {
            return self.concept(rest, count.unwrap_or(1));
        }
        let (rest, is_linked) = self.leading_linked(rest);
        let rest = statement_keyword("property")(rest).map_or(skip_blank(rest), |(rest, _)| rest);
        let (rest, name) = match count {
            Some(_) => grammar.must(rest, "a part after the count", |rest| self.long_name(rest))?,
            None if starts_with_reserved(rest) => return no_match(),
            None => self.long_name(rest)?,
        };
        let has_count = count.is_some() || Self::starts_with_trailing_count(rest);
        if has_count || is_linked || skip_inline(rest).starts_with([':', '{']) {
            let start = skip_blank(input);
            let counted_name = count.map(|_| &start[..start.len() - rest.len()]);
            let part = Part { count: count.unwrap_or(1), is_linked, counted_name, role: Some(name), ..Part::default() };
            return self.part(rest, part).map(|(rest, part)| (rest, Clause::Part(part)));
        }
        match opt(operator).parse(skip_inline(rest))? {
            (rest, Some((operator, is_negated))) => {
                let (rest, value) = grammar.must(rest, "a value", |rest| self.value(rest, true))?;
                let (rest, flex) = self.flex(rest)?;
                let comparison = Clause::Compare(Comparison { property: name, operator, value, flex });
                Ok((rest, if is_negated { Clause::Not(Box::new(comparison)) } else { comparison }))
            }
            (_, None) => self.flex(rest).map(|(rest, flex)| (rest, Clause::Class(name, flex))),
        }
    }

    /// Parses a comparison of an expression that is more than one property, such as `count(gpu) = 4`.
    fn measure(&self, input: &'a str) -> Parsed<'a, Clause<'a>> {
        let grammar = self.grammar;
        let input = skip_blank(input);
        let after_name = grammar.name(input).map(|(rest, _)| rest).ok();
        // A name may hold a `-`, so `scratch-size >= 1TB` is no subtraction.
        if starts_with_reserved(input) || after_name.is_some_and(|rest| operator(skip_inline(rest)).is_ok()) {
            return no_match();
        }
        let is_call = after_name.is_some_and(|rest| rest.starts_with('('));
        let (rest, expression) = match grammar.expression(input) {
            Ok((_, Expression::Quantity(_))) => return no_match(),
            Err(_) if !is_call => return no_match(),
            outcome => outcome?,
        };
        let text = &input[..input.len() - rest.len()];
        let (rest, (operator, is_negated)) = match operator(skip_inline(rest)) {
            Err(_) if is_call => return failure(grammar.expected(rest, "a comparison, such as `>= 2`")),
            outcome => outcome?,
        };
        let (rest, value) = grammar.must(rest, "a value", |rest| self.value(rest, false))?;
        let (rest, flex) = self.flex(rest)?;
        let measure = Clause::Measure(Measure { text, expression, operator, value, flex });
        Ok((rest, if is_negated { Clause::Not(Box::new(measure)) } else { measure }))
    }

    /// Parses a list of clauses, and fails if it is empty.
    pub(super) fn some_clauses(&self, input: &'a str) -> Parsed<'a, Vec<Clause<'a>>> {
        match self.clauses(input)? {
            (rest, clauses) if clauses.is_empty() => failure(self.grammar.expected(skip_blank(rest), "a clause")),
            found => Ok(found),
        }
    }

    /// Parses what follows the keyword in `concept x : Class as role { clauses }`. With no class, `x` is the class.
    fn concept(&self, input: &'a str, count: u32) -> Parsed<'a, Clause<'a>> {
        let grammar = self.grammar;
        let (rest, (name, bases, role)) =
            (|r| grammar.title(r), |r| grammar.bases(r), |r| grammar.role(r)).parse(input)?;
        let (rest, (clauses, flex)) = (opt(|rest| self.braces(rest)), |rest| self.flex(rest)).parse(rest)?;
        self.goal.borrow_mut().variables.push(name.text);
        let classes = if bases.is_empty() { vec![name] } else { bases };
        let clauses = clauses.unwrap_or_default();
        Ok((rest, Clause::Part(Part { count, role, classes, clauses, flex, ..Part::default() })))
    }

    /// Parses a value: a quoted text, an IRI, a number with its unit, or a bare word. If `may_have_spaces` is set, the
    /// value may be several bare words.
    pub(super) fn value(&self, input: &'a str, may_have_spaces: bool) -> Parsed<'a, Value<'a>> {
        let input = skip_inline(input);
        if let (rest, Some(quoted)) = opt(|input| self.grammar.quoted(input)).parse(input)? {
            return Ok((rest, quoted));
        }
        let mut token = take_till1(|c: char| c.is_whitespace() || ",;(){}<>=!&|\"".contains(c));
        let (mut rest, first) =
            if starts_with_reserved(input) { no_match() } else { iri(input).or_else(|_| token.parse(input)) }?;
        let is_number = first.parse::<f64>().is_ok();
        while !starts_with_reserved(rest)
            && let Ok((after, next)) = token.parse(skip_inline(rest))
        {
            let starts_clause = next.contains(':') || operator(skip_inline(after)).is_ok();
            if starts_clause || !(if is_number { is_unit(next) } else { may_have_spaces }) {
                break;
            }
            rest = after;
        }
        if is_number
            && rest.strip_prefix(',').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
            && self.grammar.count(&rest[1..]).is_err()
        {
            let error = self.grammar.error(
                Code::Ambiguous,
                "a comma separates clauses, so it cannot be part of a number",
                &rest[..1],
            );
            return failure(error.with_help("write a decimal point, and no thousands separator"));
        }
        Ok((rest, Value { text: &input[..input.len() - rest.len()], quoted: None }))
    }

    /// Parses an optional `flex N` or `flex N per QUANTITY`.
    pub(super) fn flex(&self, input: &'a str) -> Parsed<'a, Option<Flex<'a>>> {
        let Ok((rest, _)) = keyword("flex")(input) else { return Ok((input, None)) };
        let (rest, level) = self.level(rest)?;
        let Ok((rest, _)) = keyword("per")(rest) else { return Ok((rest, Some(Flex { level, per: None }))) };
        let (rest, scale) = self.grammar.must(rest, "a quantity after `per`", |rest| self.value(rest, false))?;
        Ok((rest, Some(Flex { level, per: Some(scale.text) })))
    }

    pub(super) fn level(&self, input: &'a str) -> Parsed<'a, u8> {
        let (rest, digits) = self.grammar.must(skip_inline(input), "a flexibility from 0 to 10", digit1)?;
        match digits.parse() {
            Ok(level @ 0..=10) => Ok((rest, level)),
            _ => failure(self.grammar.error(Code::BadValue, "a flexibility is from 0 (none) to 10", digits)),
        }
    }
}

/// Parses a comparison operator, and also returns whether it is negated, as `!=` is.
pub(super) fn operator(input: &str) -> Parsed<'_, (Operator, bool)> {
    alt((
        value((Operator::AtLeast, false), alt((tag(">="), tag("≥")))),
        value((Operator::AtMost, false), alt((tag("<="), tag("≤")))),
        value((Operator::Equal, true), alt((tag("!="), tag("≠")))),
        value((Operator::Equal, false), alt((tag("=="), tag("=")))),
        value((Operator::Greater, false), tag(">")),
        value((Operator::Less, false), tag("<")),
    ))
    .parse(input)
}
