//! Parses SPARQL text into algebra. Known prefixes need no declaration, and a syntax error gives its line and column.

use std::sync::LazyLock;

use regex::Regex;
use spargebra::algebra::GraphPattern;
use spargebra::{Query, SparqlParser, SparqlSyntaxError, Update};

use super::bounds;
use crate::base::diagnostic::{Code, Error, Location, Result};
use crate::knowledge::store::Prefixes;

static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| Regex::new(bounds::OPAQUE).expect("a valid pattern"));

static SELECT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)select\s*(distinct|reduced)?\s*(?<all>\*)?").expect("a valid pattern"));

static POSITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)^error at (\d+):(\d+): (.*)").expect("a valid pattern"));

pub fn parse_query(text: &str, base: Option<&str>, prefixes: &Prefixes) -> Result<Query> {
    let mut query = parser(text, base, prefixes)?.parse_query(text).map_err(|cause| {
        if parse_update(text, base, prefixes).is_ok_and(|update| !update.operations.is_empty()) {
            Error::new(Code::Syntax, "this is an update, not a query")
                .with_command_help("run it with `gridmatch update`")
        } else {
            syntax_error("query", text, &cause)
        }
    })?;
    if let Query::Select { pattern, .. } = &mut query {
        order_columns(pattern, text);
    }
    Ok(query)
}

/// Orders the columns of `SELECT *` as their variables first appear in `text`, which is what people expect. The parser
/// sorts them by name.
fn order_columns(pattern: &mut GraphPattern, text: &str) {
    match pattern {
        GraphPattern::Slice { inner, .. } | GraphPattern::Distinct { inner } | GraphPattern::Reduced { inner } => {
            order_columns(inner, text)
        }
        // A text with no `*` at all is spared the regular expressions.
        GraphPattern::Project { variables, .. } if text.contains('*') => {
            let code = NOT_CODE.replace_all(text, " ");
            if SELECT.captures(&code).is_some_and(|first| first.name("all").is_some()) {
                let written: Vec<_> = code
                    .split(['?', '$'])
                    .skip(1)
                    .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
                    .collect();
                variables.sort_by_cached_key(|variable| written.iter().position(|name| *name == variable.as_str()));
            }
        }
        _ => {}
    }
}

pub fn parse_update(text: &str, base: Option<&str>, prefixes: &Prefixes) -> Result<Update> {
    parser(text, base, prefixes)?.parse_update(text).map_err(|cause| syntax_error("update", text, &cause))
}

/// Checks that `text` is safe to parse, and returns a parser that knows the base IRI and the prefixes.
fn parser(text: &str, base: Option<&str>, prefixes: &Prefixes) -> Result<SparqlParser> {
    bounds::check(text)?;
    let invalid = |cause| Error::new(Code::BadValue, format!("not a valid IRI: {cause}"));
    let parser =
        base.map_or(Ok(SparqlParser::new()), |base| SparqlParser::new().with_base_iri(base)).map_err(invalid)?;
    prefixes
        .iter()
        .try_fold(parser, |parser, (prefix, namespace)| parser.with_prefix(prefix, namespace))
        .map_err(invalid)
}

fn syntax_error(what: &str, text: &str, cause: &SparqlSyntaxError) -> Error {
    let message = cause.to_string();
    let Some((_, [line, column, expected])) = POSITION.captures(&message).map(|found| found.extract()) else {
        return Error::new(Code::Syntax, format!("not a valid SPARQL {what}: {message}"));
    };
    // The parser's message lists everything that could come next. A long list does not help the user, so it is
    // replaced, as are two misleading messages.
    let expected = match expected {
        _ if expected.contains("Prefix not found") => "the name before this has an undeclared prefix",
        "expected CONSTRUCT" => "expected SELECT, ASK, CONSTRUCT or DESCRIBE",
        _ if expected.len() > 120 => "this was not expected here",
        _ => expected,
    };
    let place = Location::of_position(what, text, line.parse().unwrap_or(1), column.parse().unwrap_or(1));
    Error::new(Code::Syntax, format!("not a valid SPARQL {what}: {expected}")).located(place)
}
