//! Pretty-prints a query. Only the space between its tokens, and the spelling of IRIs and literals, change.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;
use spargebra::Query;

use crate::knowledge::store::Prefixes;

/// Splits a query, as `spargebra` prints it, into strings, IRIs, braces, spaces and runs of anything else.
static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:\\.|[^"\\])*"(?:\^\^<[^>]*>)?|<[^<>\s]+>|[{} ]|[^"<{} ]+|<"#).expect("a valid pattern")
});

/// Writes the query on indented lines, after a `PREFIX` line for each prefix that it uses.
pub fn pretty(query: &Query, prefixes: &Prefixes) -> String {
    let text = query.to_string();
    let mut body = String::new();
    let mut used = BTreeSet::new();
    let mut depth = 0;
    let mut starts_line = false;
    for token in TOKENS.find_iter(&text).map(|token| token.as_str()) {
        let word = match token.parse::<oxigraph::model::Term>() {
            Ok(term) if token.starts_with(['"', '<']) => prefixes.show(term.as_ref()),
            _ => token.to_owned(),
        };
        let prefixed = word.rsplit("^^").next().filter(|name| !name.starts_with(['"', '<']) && word != token);
        if let Some((prefix, _)) = prefixed.and_then(|name| name.split_once(':')) {
            used.insert(prefix.to_owned());
        }
        depth -= usize::from(token == "}");
        starts_line |=
            token == "}" || ["FILTER(", "OPTIONAL", "BIND("].iter().any(|keyword| token.starts_with(keyword));
        if starts_line && token != " " {
            body.truncate(body.trim_end().len());
            body += &format!("\n{}", "  ".repeat(depth));
            starts_line = false;
        }
        body += &word;
        depth += usize::from(token == "{");
        starts_line |= token == "{" || token == ".";
    }
    let declarations = prefixes.iter().filter(|(prefix, _)| used.contains(*prefix));
    let mut whole = String::new();
    for (prefix, namespace) in declarations {
        _ = writeln!(whole, "PREFIX {prefix}: <{namespace}>");
    }
    whole + &body
}
