//! Parses Jena's rule syntax into trees. Nothing is checked or resolved here.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_till1, take_while1};
use nom::character::complete::{char, one_of};
use nom::combinator::{opt, recognize, value};
use nom::multi::many0_count;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use crate::base::diagnostic::{Code, Error, Result, Span};

/// A top-level statement of a rule file.
pub enum Item<'a> {
    Prefix { prefix: &'a str, namespace: &'a str },
    Include(&'a str),
    Rule(RuleText<'a>),
}

/// A parsed rule. `body` holds its premises and `head` its conclusions, whether it was written with `->` or `<-`.
pub struct RuleText<'a> {
    pub name: Option<&'a str>,
    pub text: &'a str,
    pub body: Vec<Clause<'a>>,
    pub head: Vec<Clause<'a>>,
}

pub enum Clause<'a> {
    Triple([Node<'a>; 3]),
    Call { name: &'a str, arguments: Vec<Node<'a>> },
}

/// A term or a variable, as it was written.
#[derive(Clone)]
pub struct Node<'a> {
    pub text: &'a str,
    pub kind: NodeKind<'a>,
}

#[derive(Clone)]
pub enum NodeKind<'a> {
    Variable,
    /// A prefixed name, an IRI with or without brackets, a number, a truth value or a blank node.
    Word,
    Literal {
        value: String,
        language: Option<&'a str>,
        datatype: Option<&'a str>,
    },
}

/// A syntax error: the rest of the input from where it occurred, and a message.
struct Fault<'a>(&'a str, &'static str);

type Parsed<'a, T> = IResult<&'a str, T, Fault<'a>>;

impl<'a> nom::error::ParseError<&'a str> for Fault<'a> {
    fn from_error_kind(input: &'a str, _: nom::error::ErrorKind) -> Self {
        Self(input, "this was not expected here")
    }

    fn append(_: &'a str, _: nom::error::ErrorKind, other: Self) -> Self {
        other
    }
}

fn fail<'a, T>(input: &'a str, message: &'static str) -> Parsed<'a, T> {
    Err(nom::Err::Failure(Fault(input, message)))
}

pub fn parse(text: &str) -> Result<Vec<Item<'_>>> {
    let mut items = Vec::new();
    let mut rest = skip_blank(text);
    while !rest.is_empty() {
        match alt((directive, rule)).parse(rest) {
            Ok((after, item)) => {
                items.push(item);
                rest = skip_blank(after);
            }
            Err(nom::Err::Error(Fault(at, message)) | nom::Err::Failure(Fault(at, message))) => {
                let token = at.split(ends_word).next().unwrap_or_default();
                return Err(Error::new(Code::Syntax, message).at(Span::of(token, text)));
            }
            Err(nom::Err::Incomplete(_)) => break,
        }
    }
    Ok(items)
}

/// Skips spaces, comments and commas, which Jena treats alike.
fn skip_blank(input: &str) -> &str {
    let comment = recognize((alt((tag("#"), tag("//"))), take_till(|c| c == '\n')));
    let blank = take_while1::<_, _, ()>(|c: char| c.is_whitespace() || c == ',');
    many0_count(alt((blank, comment))).parse(input).map_or(input, |(rest, _)| rest)
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || "()[],'\"".contains(c)
}

fn iri(input: &str) -> Parsed<'_, &str> {
    recognize(delimited(char('<'), take_till(|c: char| c == '>' || c.is_whitespace()), char('>'))).parse(input)
}

fn word(input: &str) -> Parsed<'_, &str> {
    alt((iri, take_till1(ends_word))).parse(input)
}

fn directive(input: &str) -> Parsed<'_, Item<'_>> {
    let (rest, keyword) = alt((tag("@prefix"), tag("@include"), tag("PREFIX "))).parse(input)?;
    let (rest, prefix) =
        opt(terminated(take_till(|c| c == ':' || c == '<' || ends_word(c)), char(':'))).parse(skip_blank(rest))?;
    let Ok((rest, target)) = word(skip_blank(rest)) else {
        return fail(skip_blank(rest), "expected an IRI in angle brackets");
    };
    let target = target.strip_prefix('<').and_then(|iri| iri.strip_suffix('>')).unwrap_or(target.trim_end_matches('.'));
    let rest = skip_blank(rest).strip_prefix('.').unwrap_or(rest);
    match (keyword, prefix) {
        ("@include", _) => Ok((rest, Item::Include(target))),
        (_, Some(prefix)) => Ok((rest, Item::Prefix { prefix, namespace: target })),
        (_, None) => fail(input, "expected a prefix and a colon, as in `@prefix ex: <http://example.org/> .`"),
    }
}

fn rule(input: &str) -> Parsed<'_, Item<'_>> {
    let (rest, bracket) = opt(char('[')).parse(input)?;
    let (rest, name) = match word(skip_blank(rest)) {
        Ok((after, label)) if label.ends_with(':') => (after, label.strip_suffix(':')),
        Ok((after, label)) if skip_blank(after).starts_with(": ") => (&skip_blank(after)[1..], Some(label)),
        _ => (rest, None),
    };
    let (rest, left) = clauses(rest)?;
    let Ok((rest, is_forward)) = alt((value(true, tag::<_, _, ()>("->")), value(false, tag("<-")))).parse(rest) else {
        return fail(rest, "expected a triple pattern, a built-in, or the rule's arrow");
    };
    let (rest, right) = clauses(rest)?;
    let Some(rest) = rest.strip_prefix(if bracket.is_some() { ']' } else { '.' }) else {
        return match bracket {
            _ if rest.starts_with('[') => {
                fail(rest, "expected the end of the rule; a rule cannot conclude another rule")
            }
            Some(_) => fail(rest, "expected a triple pattern, or `]` to end the rule"),
            None => fail(rest, "expected a triple pattern, or `.` to end the rule"),
        };
    };
    let (body, head) = if is_forward { (left, right) } else { (right, left) };
    let text = &input[..input.len() - rest.len()];
    Ok((skip_blank(rest).strip_prefix('.').unwrap_or(rest), Item::Rule(RuleText { name, text, body, head })))
}

/// Parses one side of a rule: any number of triple patterns and calls.
fn clauses(input: &str) -> Parsed<'_, Vec<Clause<'_>>> {
    let mut clauses = Vec::new();
    let mut rest = skip_blank(input);
    loop {
        let (after_name, name) = opt(take_while1(|c: char| c.is_alphanumeric() || c == '_')).parse(rest)?;
        let Some(inside) = skip_blank(after_name).strip_prefix('(') else { return Ok((rest, clauses)) };
        let (after, arguments) = nodes(inside)?;
        clauses.push(match (name, <[Node<'_>; 3]>::try_from(arguments.clone())) {
            (Some(name), _) => Clause::Call { name, arguments },
            (None, Ok(triple)) => Clause::Triple(triple),
            (None, Err(_)) => return fail(rest, "a triple pattern has a subject, a predicate and an object"),
        });
        rest = skip_blank(after);
    }
}

/// Parses nodes up to a closing bracket, and consumes the bracket.
fn nodes(input: &str) -> Parsed<'_, Vec<Node<'_>>> {
    let mut nodes = Vec::new();
    let mut rest = skip_blank(input);
    loop {
        if let Some(after) = rest.strip_prefix(')') {
            return Ok((after, nodes));
        }
        let (after, kind) = match (literal(rest), word(rest)) {
            (Ok(literal), _) => literal,
            (Err(fault @ nom::Err::Failure(_)), _) => return Err(fault),
            (_, Ok((after, _))) if after.starts_with('(') => {
                return fail(rest, "expected `)`; functors are not supported as terms");
            }
            (_, Ok((_, "->" | "<-")) | Err(_)) => return fail(rest, "expected a term or `)`"),
            (_, Ok((after, word))) => (after, if word.starts_with('?') { NodeKind::Variable } else { NodeKind::Word }),
        };
        nodes.push(Node { text: &rest[..rest.len() - after.len()], kind });
        rest = skip_blank(after);
    }
}

fn literal(input: &str) -> Parsed<'_, NodeKind<'_>> {
    let (rest, quote) = one_of("'\"").parse(input)?;
    let mut value = String::new();
    let mut characters = rest.chars();
    loop {
        match characters.next() {
            None | Some('\n') => return fail(input, "this string is not closed"),
            Some(c) if c == quote => break,
            Some('\\') => match characters.next() {
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some('r') => value.push('\r'),
                Some(c @ ('\\' | '\'' | '"')) => value.push(c),
                // Any other escape keeps its backslash, so that a regular expression may be written with `\d` or `\\d`.
                other => value.extend(['\\'].into_iter().chain(other)),
            },
            Some(c) => value.push(c),
        }
    }
    let (rest, datatype) = opt(preceded(tag("^^"), word)).parse(characters.as_str())?;
    let (rest, language) = opt(preceded(char('@'), word)).parse(rest)?;
    Ok((rest, NodeKind::Literal { value, language, datatype }))
}
