//! Parses concept files, which describe nodes, activities and classes.

use nom::Parser;
use nom::combinator::opt;

use super::IsPrefix;
use super::ast::{Block, Body, Class, Concept, Descriptions, Property, Value};
use super::token::{
    Grammar, Parsed, failure, keyword, no_match, skip_blank, skip_inline, statement_keyword, symbol, word,
};
use crate::base::diagnostic::{Code, Result};

const KEYWORDS: [&str; 5] = ["concept", "concepts", "class", "meta", "property"];

pub fn parse_descriptions<'a>(text: &'a str, is_prefix: IsPrefix<'_>) -> Result<Descriptions<'a>> {
    let grammar = Grammar::new(text, is_prefix);
    let mut file = Descriptions::default();
    let parsed = grammar.statements(text, &mut file, true);
    let body = grammar.finish(parsed, "`concepts`, `concept` or `class`")?;
    if let Some(goal) = file.goals.first().filter(|_| file.blocks.len() + file.classes.len() + body.concepts.len() == 0)
    {
        let error = grammar.error(Code::BadRequest, "this is a goal, not a description", skip_inline(goal));
        return Err(error.with_command_help("run it with `gridmatch match -f FILE`"));
    }
    file.blocks.push(Block { name: None, kind: None, body });
    file.prefixes = grammar.prefixes.take();
    Ok(file)
}

impl<'a> Grammar<'a, '_> {
    /// Parses statements for as long as there are any. Properties and concepts go into the returned body, and classes
    /// and blocks into `file`. A `concepts` block is allowed only at the top level of the file, where `is_top` is set.
    fn statements(&self, mut input: &'a str, file: &mut Descriptions<'a>, is_top: bool) -> Parsed<'a, Body<'a>> {
        let mut body = Body::default();
        loop {
            input = skip_blank(input);
            input = if let Some(rest) = input.strip_prefix([',', ';']) {
                rest
            } else if let (rest, Some(())) = opt(|input| self.prefix_declaration(input)).parse(input)? {
                rest
            } else if is_top && let Ok((rest, _)) = statement_keyword("concepts")(input) {
                self.block(rest, file)?.0
            } else if let Ok((rest, _)) = statement_keyword("class")(input) {
                let (rest, (name, bases)) = (|rest| self.title(rest), |rest| self.bases(rest)).parse(rest)?;
                let (rest, body) = self.body(rest, file)?;
                let (rest, definition) = self.definition(rest)?;
                file.classes.push(Class { name, bases, body, definition });
                rest
            } else if let (rest, Some(concept)) = opt(|input| self.concept(input, file)).parse(input)? {
                body.concepts.push(concept);
                rest
            } else if let Ok((rest, _)) = statement_keyword("meta")(input) {
                let (rest, meta) = self.must(rest, "a name after `meta`", |rest| self.property(rest, true))?;
                body.metas.push(meta);
                rest
            } else if let (rest, Some(property)) = opt(|input| self.property(input, false)).parse(input)? {
                body.properties.push(property);
                rest
            } else {
                return Ok((input, body));
            };
        }
    }

    /// Parses what follows the word `concepts`, and adds it to `file` as a block or as a goal's text.
    fn block(&self, input: &'a str, file: &mut Descriptions<'a>) -> Parsed<'a, ()> {
        let (rest, (name, kinds)) = (|rest| self.title(rest), |rest| self.bases(rest)).parse(input)?;
        if kinds.iter().any(|kind| kind.text.eq_ignore_ascii_case("Goal")) {
            let (rest, ()) = self.skip_goal(rest)?;
            file.goals.push(&input[..input.len() - rest.len()]);
            return Ok((rest, ()));
        }
        self.must(rest, "`{`", symbol('{'))?;
        let (rest, body) = self.body(rest, file)?;
        file.blocks.push(Block { name: Some(name), kind: kinds.first().copied(), body });
        Ok((rest, ()))
    }

    fn concept(&self, input: &'a str, file: &mut Descriptions<'a>) -> Parsed<'a, Concept<'a>> {
        let (rest, (count, _)) = (opt(|input| self.count(input)), statement_keyword("concept")).parse(input)?;
        let (rest, (name, bases, role)) = (|r| self.title(r), |r| self.bases(r), |r| self.role(r)).parse(rest)?;
        let (rest, body) = self.body(rest, file)?;
        Ok((rest, Concept { count: count.unwrap_or(1), name, bases, role, body }))
    }

    /// Parses statements in braces. The braces may be left out when there are no statements.
    fn body(&self, input: &'a str, file: &mut Descriptions<'a>) -> Parsed<'a, Body<'a>> {
        let braces = |input| {
            self.enclosed(input, ['{', '}'], "a property, a concept", |rest| self.statements(rest, file, false))
        };
        opt(braces).map(Option::unwrap_or_default).parse(input)
    }

    /// Parses `[property] name [: type] = value`. After a type, and in a meta property, `=` may be left out.
    pub(super) fn property(&self, input: &'a str, is_meta: bool) -> Parsed<'a, Property<'a>> {
        let (rest, declared) = opt(statement_keyword("property")).parse(input)?;
        let (rest, name) = self.name(rest)?;
        let (rest, datatype) = match skip_inline(rest).strip_prefix(':') {
            Some(rest) => {
                self.must(rest, "a type after `:`", |rest| self.name(rest)).map(|(rest, name)| (rest, Some(name)))?
            }
            None => (rest, None),
        };
        let rest = match skip_inline(rest).strip_prefix('=') {
            // A meta property's value, such as a provider's long name, may start on the next line.
            Some(rest) if is_meta => skip_blank(rest),
            Some(rest) => rest,
            None if is_meta || datatype.is_some() => rest,
            None => {
                let error = match name.text {
                    "constraint" | "bounds" => self.error(Code::Syntax, "a constraint belongs in a goal", name.text),
                    _ => {
                        match crate::base::diagnostic::closest(name.text, KEYWORDS).filter(|word| *word != name.text) {
                            Some(_) => {
                                self.error(Code::Syntax, format!("`{}` starts no statement", name.text), name.text)
                            }
                            None => self.expected(rest, &format!("`=` after `{}`", name.text)),
                        }
                    }
                };
                return failure(error.suggesting(name.text, KEYWORDS.into_iter().filter(|word| *word != name.text)));
            }
        };
        let (rest, value) = match (self.text_value(rest), datatype) {
            (Err(nom::Err::Error(_)), Some(datatype)) => {
                let name = name.text;
                let value = datatype.text;
                let help = format!("a value is written `{name} = {value}`, and a part `concept {value} as {name}`");
                return failure(self.expected(rest, "a value after the type").with_help(help));
            }
            (outcome, _) => self.must(rest, "a value", |_| outcome)?,
        };
        Ok((rest, Property { is_declared: declared.is_some(), name, datatype, value }))
    }

    /// Parses a quoted text, or else everything up to the end of the line or block, a comment, or the next statement.
    fn text_value(&self, input: &'a str) -> Parsed<'a, Value<'a>> {
        if let (rest, Some(quoted)) = opt(|input| self.quoted(input)).parse(input)? {
            return Ok((rest, quoted));
        }
        let input = input.trim_start_matches([' ', '\t']);
        let starts_statement = |rest: &'a str| {
            let after_count = self.count(rest).map_or(rest, |(rest, _)| rest);
            keyword("concept")(after_count).is_ok()
                || word(skip_inline(rest)).is_ok_and(|(rest, _)| skip_inline(rest).starts_with('='))
        };
        let mut open_braces = 0;
        let ends = |&(at, c): &(usize, char)| match c {
            '\n' => true,
            '#' => at == 0 || input[..at].ends_with(char::is_whitespace),
            ',' | ';' => starts_statement(&input[at + 1..]),
            '{' | '}' => {
                open_braces += if c == '{' { 1 } else { -1 };
                open_braces < 0
            }
            _ => false,
        };
        let end = input.char_indices().find(ends).map_or(input.len(), |(at, _)| at);
        match input[..end].trim_end_matches(|c: char| c.is_whitespace() || c == ',' || c == ';') {
            "" => no_match(),
            text => Ok((&input[end..], Value { text, quoted: None })),
        }
    }
}
