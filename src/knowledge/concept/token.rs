//! Parses the words, names and values that descriptions, goals and rank expressions share.
//!
//! Each parser skips the space before its token, but never the space after it, because the end of a line can end a
//! statement.

use std::cell::{Cell, RefCell};

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while1};
use nom::character::complete::{char, digit1, one_of, space1};
use nom::combinator::{opt, peek, recognize};
use nom::multi::many0_count;
use nom::sequence::{delimited, terminated};
use nom::{IResult, Parser};

use super::IsPrefix;
use super::ast::{Declarations, Name, NameForm, Value};
use crate::base::diagnostic::{Code, Error, Result, Span};

const MAX_DEPTH: usize = 32;
const MAX_COUNT: u32 = 1_000_000;

/// A parser's failure. It holds `None` if another alternative may be tried, and the error to report if not.
#[derive(Debug)]
pub struct Fault(Option<Error>);

pub type Parsed<'a, T> = IResult<&'a str, T, Fault>;

impl nom::error::ParseError<&str> for Fault {
    fn from_error_kind(_: &str, _: nom::error::ErrorKind) -> Self {
        Self(None)
    }

    fn append(_: &str, _: nom::error::ErrorKind, other: Self) -> Self {
        other
    }
}

/// Fails the whole parse with `error`. No other alternative is tried.
pub fn failure<'a, T>(error: Error) -> Parsed<'a, T> {
    Err(nom::Err::Failure(Fault(Some(error))))
}

/// Fails only this parser, so that the caller may try another alternative.
pub fn no_match<'a, T>() -> Parsed<'a, T> {
    Err(nom::Err::Error(Fault(None)))
}

fn skip(input: &str, is_blank: fn(char) -> bool) -> &str {
    let comment = recognize((alt((tag("#"), tag("//"))), take_till(|c| c == '\n')));
    // Examples in papers mark omitted text with a row of dots. The dots are skipped, so that such examples parse as
    // printed.
    let ellipsis = alt((recognize((tag("..."), many0_count(char('.')))), tag("…")));
    many0_count(alt((take_while1::<_, _, ()>(is_blank), comment, ellipsis)))
        .parse(input)
        .map_or(input, |(rest, _)| rest)
}

/// Skips spaces, comments and line ends.
pub fn skip_blank(input: &str) -> &str {
    skip(input, char::is_whitespace)
}

/// Skips spaces and comments, up to the end of the line.
pub fn skip_inline(input: &str) -> &str {
    skip(input, |c| c.is_whitespace() && c != '\n')
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Parses a word: letters, digits and `_`, with single `-` or `.` characters between them.
pub fn word(input: &str) -> Parsed<'_, &str> {
    let mut rest = input.trim_start_matches(is_word_char);
    if rest.len() == input.len() {
        return no_match();
    }
    while let Some(after) = rest.strip_prefix(['-', '.']).filter(|after| after.starts_with(is_word_char)) {
        rest = after.trim_start_matches(is_word_char);
    }
    Ok((rest, &input[..input.len() - rest.len()]))
}

/// Matches the whole word `expected`, in upper or lower case, on this line or a later one.
pub fn keyword<'a>(expected: &'static str) -> impl Fn(&'a str) -> Parsed<'a, &'a str> {
    move |input| match skip_blank(input).split_at_checked(expected.len()) {
        Some((found, rest)) if found.eq_ignore_ascii_case(expected) => {
            if rest.starts_with(|c| is_word_char(c) || c == '-') { no_match() } else { Ok((rest, found)) }
        }
        _ => no_match(),
    }
}

/// Matches a keyword that starts a statement. It does not match before a comparison operator, where the word is being
/// used as a property's name.
pub fn statement_keyword<'a>(expected: &'static str) -> impl Fn(&'a str) -> Parsed<'a, &'a str> {
    move |input| {
        let (rest, found) = keyword(expected)(input)?;
        let next = skip_inline(rest);
        // A `<` that opens an IRI is not an operator.
        let is_operator = next.starts_with(['=', '!', '<', '>', '≤', '≥', '≠']) && iri(next).is_err();
        if is_operator { no_match() } else { Ok((rest, found)) }
    }
}

pub fn symbol<'a>(expected: char) -> impl Fn(&'a str) -> Parsed<'a, &'a str> {
    move |input| recognize(char(expected)).parse(skip_blank(input))
}

pub fn iri(input: &str) -> Parsed<'_, &str> {
    let (rest, iri) =
        delimited(char('<'), take_till(|c: char| c == '>' || c.is_whitespace()), char('>')).parse(input)?;
    if iri.contains(':') { Ok((rest, iri)) } else { no_match() }
}

/// The state that the parsers of one text share: the whole text, for the places of errors, the prefixes known so far,
/// and the depth of nesting.
pub struct Grammar<'a, 'p> {
    text: &'a str,
    is_prefix: IsPrefix<'p>,
    pub prefixes: RefCell<Declarations<'a>>,
    depth: Cell<usize>,
}

impl<'a, 'p> Grammar<'a, 'p> {
    pub fn new(text: &'a str, is_prefix: IsPrefix<'p>) -> Self {
        Self { text, is_prefix, prefixes: RefCell::default(), depth: Cell::new(0) }
    }

    /// Turns the outcome of parsing the whole text into a result. Leftover input is an error, which says that `what`
    /// was expected.
    pub fn finish<T>(&self, parsed: Parsed<'a, T>, what: &str) -> Result<T> {
        match parsed {
            Ok((rest, found)) if skip_blank(rest).is_empty() => Ok(found),
            Ok((rest, _)) if skip_blank(rest).starts_with(['}', ')']) => {
                Err(self.error(Code::Syntax, "this bracket closes nothing", &skip_blank(rest)[..1]))
            }
            Ok((rest, _)) => Err(self.expected(skip_blank(rest), what)),
            Err(nom::Err::Failure(Fault(Some(error)))) => Err(error),
            Err(_) => Err(self.expected(skip_blank(self.text), what)),
        }
    }

    pub fn error(&self, code: Code, message: impl Into<String>, culprit: &str) -> Error {
        Error::new(code, message).at(Span::of(culprit, self.text))
    }

    /// Builds the error "expected `what`, found …", which points at the first token of `input`.
    pub fn expected(&self, input: &'a str, what: &str) -> Error {
        let input = skip_inline(input);
        let token = word(input).map_or_else(|_| &input[..input.ceil_char_boundary(1)], |(_, word)| word);
        let found = match token {
            "" => "the end of the text".to_owned(),
            "\n" => "the end of the line".to_owned(),
            _ => format!("`{token}`"),
        };
        self.error(Code::Syntax, format!("expected {what}, found {found}"), token)
    }

    /// Runs `parser`. If it does not match, the whole parse fails with an error that says that `what` was expected.
    pub fn must<T>(&self, input: &'a str, what: &str, parser: impl FnOnce(&'a str) -> Parsed<'a, T>) -> Parsed<'a, T> {
        match parser(input) {
            Err(nom::Err::Error(_)) => failure(self.expected(input, what)),
            outcome => outcome,
        }
    }

    /// Runs `parser` one level deeper, and fails beyond [`MAX_DEPTH`] so that the stack cannot overflow.
    pub fn nested<T>(&self, input: &'a str, parser: impl FnOnce(&'a str) -> Parsed<'a, T>) -> Parsed<'a, T> {
        if self.depth.get() >= MAX_DEPTH {
            return failure(self.error(Code::TooLarge, format!("this nests more than {MAX_DEPTH} deep"), &input[..0]));
        }
        self.depth.set(self.depth.get() + 1);
        let outcome = parser(input);
        self.depth.set(self.depth.get() - 1);
        outcome
    }

    /// Runs `inner` between two brackets. If the closing bracket does not follow, the error says that `what` or that
    /// bracket was expected.
    pub fn enclosed<T>(
        &self,
        input: &'a str,
        [open, close]: [char; 2],
        what: &str,
        inner: impl FnOnce(&'a str) -> Parsed<'a, T>,
    ) -> Parsed<'a, T> {
        let (rest, opening) = symbol(open)(input)?;
        let (rest, found) = self.nested(rest, inner)?;
        if skip_blank(rest).is_empty() {
            return failure(self.error(Code::Syntax, format!("this `{open}` is never closed"), opening));
        }
        let (rest, _) = self.must(skip_blank(rest), &format!("{what} or `{close}`"), symbol(close))?;
        Ok((rest, found))
    }

    /// Parses a name on this line: `Linux`, `ex:Foo`, `:Foo` or `<urn:x>`.
    pub fn name(&self, input: &'a str) -> Parsed<'a, Name<'a>> {
        self.name_of(input, word)
    }

    /// Parses a name on this line, using `word` to read its prefix and its local part.
    pub fn name_of(&self, input: &'a str, word: fn(&'a str) -> Parsed<'a, &'a str>) -> Parsed<'a, Name<'a>> {
        let input = skip_inline(input);
        let is_prefix =
            |prefix: &str| (self.is_prefix)(prefix) || self.prefixes.borrow().iter().any(|(own, _)| *own == prefix);
        let (rest, form) = match (recognize(opt(word)), char(':'), word).parse(input) {
            Ok((rest, (prefix, _, local))) if is_prefix(prefix) => (rest, NameForm::Prefixed { prefix, local }),
            _ => alt((iri.map(NameForm::Iri), word.map(NameForm::Local))).parse(input)?,
        };
        Ok((rest, Name { text: &input[..input.len() - rest.len()], form }))
    }

    /// Parses the name of a concept, a class or a block, which may also be any text in quotes.
    pub fn title(&self, input: &'a str) -> Parsed<'a, Name<'a>> {
        match opt(|input| self.quoted(input)).parse(input)? {
            (rest, Some(Value { text, .. })) => {
                let mut inside = text.chars();
                // Drop the opening and the closing quote.
                inside.next();
                inside.next_back();
                Ok((rest, Name { text, form: NameForm::Local(inside.as_str()) }))
            }
            (_, None) => self.must(input, "a name", |input| self.name(input)),
        }
    }

    /// Parses a class or a property in a goal: a name, or a label in quotes.
    pub fn name_or_label(&self, input: &'a str) -> Parsed<'a, Name<'a>> {
        match self.quoted(input) {
            Err(nom::Err::Error(_)) => self.name(input),
            _ => self.title(input),
        }
    }

    /// Parses an optional list of base classes, written `: A B`.
    pub fn bases(&self, input: &'a str) -> Parsed<'a, Vec<Name<'a>>> {
        let Some(mut rest) = skip_inline(input).strip_prefix(':') else { return Ok((input, Vec::new())) };
        let mut bases = Vec::new();
        let is_keyword = |rest| ["as", "concept", "class"].into_iter().any(|word| keyword(word)(rest).is_ok());
        while !is_keyword(rest)
            && let Ok((after, base)) = self.name(rest)
        {
            bases.push(base);
            rest = after;
        }
        if bases.is_empty() { failure(self.expected(rest, "a class after `:`")) } else { Ok((rest, bases)) }
    }

    /// Parses an optional `as role`.
    pub fn role(&self, input: &'a str) -> Parsed<'a, Option<Name<'a>>> {
        let Ok((rest, _)) = keyword("as")(input) else { return Ok((input, None)) };
        self.must(rest, "a property after `as`", |rest| self.name(rest)).map(|(rest, role)| (rest, Some(role)))
    }

    /// Parses the number before a part or a concept: `4 ` or `4x `.
    pub fn count(&self, input: &'a str) -> Parsed<'a, u32> {
        let times = opt((opt(space1), one_of("x×*")));
        let (rest, digits) = terminated(digit1, (times, peek(space1))).parse(skip_blank(input))?;
        match digits.parse() {
            Ok(count @ 1..=MAX_COUNT) => Ok((rest, count)),
            Ok(0) => failure(
                self.error(Code::BadValue, "a count is 1 or more", digits)
                    .with_help("ask for none with `not`, as in `not gpu: Gpu`"),
            ),
            _ => failure(self.error(Code::TooLarge, format!("a count is at most {MAX_COUNT}"), digits)),
        }
    }

    /// Parses a text in single or double quotes. The curly quotes of word processors are accepted too.
    pub fn quoted(&self, input: &'a str) -> Parsed<'a, Value<'a>> {
        let input = skip_inline(input);
        let (rest, opening) = one_of("\"'“‘").parse(input)?;
        let closing = match opening {
            '“' => '”',
            '‘' => '’',
            straight => straight,
        };
        let mut content = String::new();
        let mut characters = rest.chars();
        loop {
            match characters.next() {
                None | Some('\n') => {
                    return failure(self.error(Code::Syntax, "this text is not closed", &input[..opening.len_utf8()]));
                }
                Some(c) if c == closing => break,
                Some('\\') => match characters.next() {
                    Some('n') => content.push('\n'),
                    Some(c @ ('\\' | '"' | '\'')) => content.push(c),
                    other => content.extend(['\\'].into_iter().chain(other)),
                },
                Some(c) => content.push(c),
            }
        }
        let rest = characters.as_str();
        Ok((rest, Value { text: &input[..input.len() - rest.len()], quoted: Some(content) }))
    }

    /// Parses `prefix ex: <iri>`, or Turtle's `@prefix ex: <iri> .`, and records the prefix.
    pub fn prefix_declaration(&self, input: &'a str) -> Parsed<'a, ()> {
        let (rest, _) = alt((keyword("@prefix"), statement_keyword("prefix"))).parse(input)?;
        let (rest, prefix) = self.must(skip_inline(rest), "a prefix and a colon", |rest| {
            terminated(recognize(opt(word)), char(':')).parse(rest)
        })?;
        let (rest, namespace) = self.must(skip_inline(rest), "an IRI in angle brackets", iri)?;
        self.prefixes.borrow_mut().push((prefix, namespace));
        Ok((skip_inline(rest).strip_prefix('.').unwrap_or(rest), ()))
    }
}
