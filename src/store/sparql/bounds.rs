//! Refuses what the parser and the planner could not bear. They recurse, they backtrack, and they cannot be stopped.

use std::sync::LazyLock;

use regex::Regex;

use crate::diagnostic::{Code, Error, Result, Span};

const MAX_DEPTH: usize = 64;
/// The tokens of one operation: those of its patterns, and those of its expressions. Data may have any number.
const MAX_TOKENS: [usize; 2] = [2_000, 10_000];
/// Tokens that the parser may read more than once, counted each time.
const MAX_REREAD: u64 = 2_000_000;

/// Strings, IRIs, comments and escapes, whose insides are not code.
pub const OPAQUE: &str = concat!(
    r#""""(?s:\\.|[^\\])*?"""|'''(?s:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#,
    r#"|<[^<>\s"{}]*>|#.*|\\."#
);

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"{OPAQUE}|\w*:[\w.:%-]*|[?$@]?\w+|<<|>>|\S")).expect("a valid pattern"));

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Pattern,
    Expression,
    Data,
}

pub fn check(text: &str) -> Result<()> {
    // For each open bracket, what it holds and how many times the parser may go over that.
    let mut open = Vec::<(Within, u64)>::new();
    let mut counts = [0; 2];
    let mut reread = 0;
    let mut from = 0;
    let mut previous = "";
    let mut is_negated = false;
    let mut has_values = false;
    while let Some(found) = TOKEN.find_at(text, from) {
        let (within, times) = open.last().copied().unwrap_or((Within::Pattern, 1));
        // In `1<(2>1)`, the `<` is an operator. An IRI with `://` could not be read so.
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
                open.push((inner, times << (u8::from(is_retried) + u8::from(std::mem::take(&mut is_negated)))));
                has_values &= token != "{";
            }
            "}" | ")" | "]" | ">>" => _ = open.pop(),
            ";" if open.is_empty() => counts = [0; 2],
            "!" | "=" | "&" | "|" | "," => is_negated = token == "!",
            _ => has_values |= token.eq_ignore_ascii_case("VALUES"),
        }
        let is_declaration = open.is_empty() && (token.contains(':') || token.eq_ignore_ascii_case("PREFIX"));
        if within != Within::Data && !is_declaration && !",.;)}]".contains(token) {
            counts[within as usize] += 1;
        }
        previous = token;
        reread = reread + times - 1;
        let fault = match () {
            () if open.len() > MAX_DEPTH => format!("brackets nest more than {MAX_DEPTH} deep"),
            () if counts[0] > MAX_TOKENS[0] => format!("its patterns have more than {} terms", MAX_TOKENS[0]),
            () if counts[1] > MAX_TOKENS[1] => format!("its expressions have more than {} terms", MAX_TOKENS[1]),
            () if reread > MAX_REREAD => "`!`, REGEX, SUBSTR, REPLACE or other functions nest too deep".to_owned(),
            () => continue,
        };
        let error =
            Error::new(Code::TooLarge, fault).with_help("VALUES takes a list of any length, and BIND names a step");
        return Err(error.at(Span::of(token, text)).within("query", text));
    }
    Ok(())
}
