//! Refuses SPARQL text that is too large or too deeply nested, before it is parsed. The parser and the planner recurse
//! and backtrack, and cannot be interrupted.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::diagnostic::{Code, Error, Result, Span};

const MAX_DEPTH: usize = 64;
/// The most tokens that the graph patterns of one query or update operation may have. Tokens of data, such as those in
/// `INSERT DATA` or `VALUES`, are not counted.
const MAX_PATTERN_TOKENS: usize = 2_000;
/// The most tokens that the expressions of one operation may have.
const MAX_EXPRESSION_TOKENS: usize = 10_000;
/// The most times, summed over all tokens, that backtracking may make the parser read a token again.
const MAX_REREAD: u64 = 2_000_000;

/// A pattern for strings, IRIs, comments and escapes, whose contents must not be read as code.
pub const OPAQUE: &str = concat!(
    r#""""(?s:\\.|[^\\])*?"""|'''(?s:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#,
    r#"|<[^<>\s"{}]*>|#.*|\\."#
);

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"{OPAQUE}|\w*:[\w.:%-]*|[?$@]?\w+|<<|>>|\S")).expect("a valid pattern"));

/// What a pair of brackets contains.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Pattern,
    Expression,
    Data,
}

/// Scans the tokens of `text`, and fails at the first one that exceeds a limit.
pub fn check(text: &str) -> Result<()> {
    // For each bracket that is still open, this stack holds the kind of its contents, and how many times the parser may
    // read them when it backtracks.
    let mut open = Vec::<(Within, u64)>::new();
    let mut pattern_tokens = 0;
    let mut expression_tokens = 0;
    let mut reread = 0;
    let mut from = 0;
    let mut previous = "";
    let mut is_negated = false;
    let mut has_values = false;
    while let Some(found) = TOKEN.find_at(text, from) {
        let (within, times) = open.last().copied().unwrap_or((Within::Pattern, 1));
        // In `1<(2>1)`, the token `<(2>` looks like an IRI, but starts with the operator `<`. A token that contains
        // `://` cannot be an expression, so it is always taken as an IRI.
        let is_operator = |it: &str| it.starts_with('<') && it.contains(['(', '\'']) && !it.contains("://");
        let token = if within == Within::Expression && is_operator(found.as_str()) {
            &found.as_str()[..1]
        } else {
            found.as_str()
        };
        from = found.start() + token.len();
        let follows = |words: &[&str]| words.iter().any(|word| previous.eq_ignore_ascii_case(word));
        let is_keyword = previous.starts_with(char::is_alphabetic) && !previous.contains(':') && previous != "a";
        match token {
            _ if token.starts_with('#') => continue,
            "{" | "(" | "[" | "<<" => {
                let inner = match token {
                    _ if within == Within::Data || has_values => Within::Data,
                    "{" if follows(&["DATA", "INSERT", "DELETE", "CONSTRUCT"]) => Within::Data,
                    "{" => Within::Pattern,
                    _ if is_keyword || open.is_empty() => Within::Expression,
                    _ => within,
                };
                let is_call = inner == Within::Expression
                    && (previous.contains(':') || previous.ends_with('>') && previous.len() > 1);
                let is_retried = is_call || follows(&["REGEX", "SUBSTR", "REPLACE", "GROUP_CONCAT"]);
                // The parser may read the operand of `!` twice, and also the arguments of a call for which `is_retried`
                // is set. Each doubles the number of times that the bracket's contents are read.
                let doublings = u8::from(is_retried) + u8::from(is_negated);
                open.push((inner, times << doublings));
                is_negated = false;
                has_values &= token != "{";
            }
            "}" | ")" | "]" | ">>" => {
                open.pop();
            }
            ";" if open.is_empty() => {
                pattern_tokens = 0;
                expression_tokens = 0;
            }
            "!" | "=" | "&" | "|" | "," => is_negated = token == "!",
            _ => has_values |= token.eq_ignore_ascii_case("VALUES"),
        }
        let is_declaration = open.is_empty() && (token.contains(':') || token.eq_ignore_ascii_case("PREFIX"));
        if !is_declaration && !",.;)}]".contains(token) {
            match within {
                Within::Pattern => pattern_tokens += 1,
                Within::Expression => expression_tokens += 1,
                Within::Data => {}
            }
        }
        previous = token;
        reread = reread + times - 1;
        let fault = if open.len() > MAX_DEPTH {
            format!("brackets nest more than {MAX_DEPTH} deep")
        } else if pattern_tokens > MAX_PATTERN_TOKENS {
            format!("its patterns have more than {MAX_PATTERN_TOKENS} terms")
        } else if expression_tokens > MAX_EXPRESSION_TOKENS {
            format!("its expressions have more than {MAX_EXPRESSION_TOKENS} terms")
        } else if reread > MAX_REREAD {
            "`!`, REGEX, SUBSTR, REPLACE or other functions nest too deep".to_owned()
        } else {
            continue;
        };
        let error =
            Error::new(Code::TooLarge, fault).with_help("VALUES takes a list of any length, and BIND names a step");
        return Err(error.at(Span::of(token, text)).within("query", text));
    }
    Ok(())
}
