//! Parses rank expressions: arithmetic over a node's properties, with commas between successive sort keys.

use nom::Parser;
use nom::bytes::complete::{take_while, take_while1};
use nom::character::complete::one_of;
use nom::combinator::recognize;
use nom::number::complete::recognize_float;

use super::IsPrefix;
use super::ast::{Expression, Name};
use super::token::{Grammar, Parsed, is_word_char, skip_blank, symbol};
use crate::base::diagnostic::{Code, Error, Result};

const MAX_LENGTH: usize = 1_000;

pub fn parse_rank<'a>(text: &'a str, is_prefix: IsPrefix<'_>) -> Result<Vec<Expression<'a>>> {
    if text.len() > MAX_LENGTH {
        return Err(Error::new(Code::TooLarge, format!("a rank expression is at most {MAX_LENGTH} characters long")));
    }
    let grammar = Grammar::new(text, is_prefix);
    let keys = nom::multi::separated_list1(symbol(','), |input| grammar.operations(input, "+-")).parse(text);
    grammar.finish(keys, "an operator")
}

impl<'a> Grammar<'a, '_> {
    /// Parses one expression from the start of a longer text.
    pub(super) fn expression(&self, input: &'a str) -> Parsed<'a, Expression<'a>> {
        let start = &input[..input.floor_char_boundary(MAX_LENGTH)];
        let (rest, expression) = self.operations(start, "+-")?;
        Ok((&input[start.len() - rest.len()..], expression))
    }
    /// Parses operands joined by any of `operators`, associating to the left. `operators` is `"+-"` or `"*/"`.
    fn operations(&self, input: &'a str, operators: &'static str) -> Parsed<'a, Expression<'a>> {
        let operand = |input| if operators == "+-" { self.operations(input, "*/") } else { self.factor(input) };
        let (mut rest, mut left) = operand(input)?;
        while let Ok((after, operator)) = one_of::<_, _, ()>(operators).parse(skip_blank(rest)) {
            let (after, right) = operand(after)?;
            rest = after;
            left = Expression::Binary(Box::new(left), operator, Box::new(right));
        }
        Ok((rest, left))
    }

    /// Parses a negation, an expression in brackets, a quantity, a path or a function call.
    fn factor(&self, input: &'a str) -> Parsed<'a, Expression<'a>> {
        let input = skip_blank(input);
        if let Some(rest) = input.strip_prefix('-') {
            return self
                .nested(rest, |rest| self.factor(rest))
                .map(|(rest, inner)| (rest, Expression::Negated(Box::new(inner))));
        }
        if input.starts_with('(') {
            return self.enclosed(input, ['(', ')'], "an operator", |rest| self.operations(rest, "+-"));
        }
        if let Ok((rest, quantity)) =
            recognize((recognize_float::<_, ()>, take_while(char::is_alphabetic))).parse(input)
        {
            return Ok((rest, Expression::Quantity(quantity)));
        }
        let (rest, steps) = self.path(input)?;
        if symbol('(')(rest).is_err() {
            return Ok((rest, Expression::Path(steps)));
        }
        let function = &input[..input.len() - rest.len()];
        let arguments = |rest| nom::multi::separated_list1(symbol(','), |rest| self.operations(rest, "+-")).parse(rest);
        self.enclosed(rest, ['(', ')'], "an operator", arguments)
            .map(|(rest, arguments)| (rest, Expression::Call(function, arguments)))
    }

    fn path(&self, input: &'a str) -> Parsed<'a, Vec<Name<'a>>> {
        let step = |input| {
            self.must(input, "a property, a number or `(`", |input| {
                self.name_of(input, |input| take_while1(is_word_char).parse(input))
            })
        };
        nom::multi::separated_list1(nom::character::complete::char('.'), step).parse(input)
    }
}
