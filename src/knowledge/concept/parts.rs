//! Parses a goal's clauses on parts, such as `2 linked gpu: A100 { memory >= 40GB }` and its short forms.

use nom::Parser;
use nom::character::complete::{char, digit1, satisfy};
use nom::combinator::{not, opt, peek};
use nom::sequence::terminated;

use super::ast::{Clause, Name, NameForm, Part};
use super::goal::{GoalParser, operator, starts_with_reserved};
use super::token::{Parsed, is_word_char, keyword, no_match, skip_blank, skip_inline, statement_keyword, word};

/// The most digits of a count that is joined to a name, as in `2xA100` or `a100:2`. A longer number is a model's.
const MAX_JOINED_DIGITS: usize = 2;
/// Words that are no part of a name that has several.
const AFTER_NAMES: [&str; 6] = ["linked", "as", "class", "concepts", "prefix", "meta"];

/// Parses the digits of a count that is joined to a name.
fn joined_count(input: &str) -> Parsed<'_, u32> {
    let (rest, digits) = digit1(input)?;
    match digits.parse() {
        Ok(count @ 1..) if digits.len() <= MAX_JOINED_DIGITS => Ok((rest, count)),
        _ => no_match(),
    }
}

/// Parses the count after a name, as in Slurm's `a100:2`, or in `A100 x2`.
fn trailing_count(input: &str) -> Parsed<'_, u32> {
    let Some(rest) = input.strip_prefix(':').or(input.strip_prefix(" x")) else { return no_match() };
    terminated(joined_count, not(satisfy(|c| is_word_char(c) || "-.".contains(c)))).parse(skip_inline(rest))
}

impl<'a> GoalParser<'a, '_> {
    /// Parses `each gpu { clauses }`.
    pub(super) fn each(&self, input: &'a str) -> Parsed<'a, Clause<'a>> {
        let (rest, _) = statement_keyword("each")(input)?;
        let (rest, role) = if starts_with_reserved(rest) { no_match() } else { self.grammar.name(rest) }?;
        let (rest, part) = self.part(rest, Part { count: 1, role: Some(role), ..Part::default() })?;
        Ok((rest, Clause::Each(part)))
    }

    /// Parses the count before a part, if there is one. A long number with no name after it is a model, such as `3090`.
    pub(super) fn leading_count(&self, input: &'a str) -> Parsed<'a, Option<u32>> {
        let times = (char('x'), peek(satisfy(char::is_alphanumeric)));
        if let Ok((rest, count)) = terminated(joined_count, times).parse(skip_blank(input)) {
            return Ok((rest, Some(count)));
        }
        let (rest, count) = opt(|input| self.grammar.count(input)).parse(input)?;
        let has_name = keyword("concept")(rest).is_ok() || self.is_before_name(rest);
        Ok(if count >= Some(100) && !has_name { (input, None) } else { (rest, count) })
    }

    /// Parses the word `linked`, if a name follows it, and says whether it was there.
    pub(super) fn leading_linked(&self, input: &'a str) -> (&'a str, bool) {
        match keyword("linked")(input) {
            Ok((rest, _)) if self.is_before_name(rest) => (rest, true),
            _ => (input, false),
        }
    }

    pub(super) fn starts_with_trailing_count(input: &str) -> bool {
        trailing_count(input).is_ok()
    }

    fn is_before_name(&self, input: &'a str) -> bool {
        !starts_with_reserved(input) && self.grammar.name_or_label(input).is_ok()
    }

    /// Parses a name, which may have several words without being in quotes, as `RTX 4070 Ti` has.
    pub(super) fn long_name(&self, input: &'a str) -> Parsed<'a, Name<'a>> {
        let start = skip_inline(input);
        let (mut rest, name) = self.grammar.name_or_label(start)?;
        if name.form != NameForm::Local(name.text) {
            return Ok((rest, name));
        }
        while !starts_with_reserved(rest)
            && trailing_count(rest).is_err()
            && AFTER_NAMES.iter().all(|stop| keyword(stop)(rest).is_err())
            && let Ok((after, _)) = word(skip_inline(rest))
            // The next word may start a clause, if a comma is missing.
            && operator(skip_inline(after)).is_err()
            && (!skip_inline(after).starts_with([':', '(']) || trailing_count(after).is_ok())
        {
            rest = after;
        }
        let text = &start[..start.len() - rest.len()];
        Ok((rest, Name { text, form: NameForm::Local(text) }))
    }

    /// Completes `part` with what follows its role in `role: Class { clauses } flex N`.
    pub(super) fn part(&self, input: &'a str, mut part: Part<'a>) -> Parsed<'a, Part<'a>> {
        let mut rest = input;
        if trailing_count(rest).is_err()
            && let Some(after) = skip_inline(rest).strip_prefix(':')
        {
            rest = after;
            if !skip_inline(rest).starts_with('{') {
                let class = |rest| if starts_with_reserved(rest) { no_match() } else { self.long_name(rest) };
                let (after, class) = self.grammar.must(rest, "a class or `{`", class)?;
                part.classes.push(class);
                rest = after;
            }
        }
        if part.counted_name.is_none()
            && let Ok((after, count)) = trailing_count(rest)
        {
            part.count = count;
            rest = after;
        }
        if !skip_inline(rest).starts_with('\n')
            && let Ok((after, _)) = statement_keyword("linked")(rest)
        {
            part.is_linked = true;
            rest = after;
        }
        let (rest, (early_flex, clauses, flex)) =
            (|rest| self.flex(rest), opt(|rest| self.braces(rest)), |rest| self.flex(rest)).parse(rest)?;
        Ok((rest, Part { clauses: clauses.unwrap_or_default(), flex: flex.or(early_flex), ..part }))
    }
}
