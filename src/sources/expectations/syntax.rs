//! Reads a file of expectations.

use crate::base::diagnostic::{Code, Error, Result, Span};

/// Stands between a question and its expected answer.
const ARROW: &str = "=>";
const KEYWORDS: [&str; 5] = ["match", "count", "fact", "no fact", "ask"];

pub enum Expectation<'a> {
    /// The goal's exact matches have these names, in any order.
    Matches { goal: &'a str, names: Vec<&'a str> },
    /// The goal has this many exact matches.
    Count { goal: &'a str, count: usize },
    /// A subject, a predicate and an object, and whether that fact follows.
    Fact { terms: [&'a str; 3], follows: bool },
    /// A SPARQL ASK, and its answer.
    Ask { query: &'a str, answer: bool },
}

/// The text of one expectation, without its comments.
pub struct Entry {
    pub text: String,
    /// The place of the expectation's first line in the file.
    pub place: Span,
}

/// Cuts a file into its expectations. A line that is indented, or starts with `}`, continues the one before.
pub fn entries(text: &str) -> Vec<Entry> {
    let mut entries = Vec::<Entry>::new();
    for line in text.lines() {
        let content = without_comment(line).trim();
        match entries.last_mut() {
            _ if content.is_empty() => {}
            Some(entry) if line.starts_with([' ', '\t', '}']) => entry.text += &format!("\n{content}"),
            _ => entries.push(Entry { text: content.to_owned(), place: Span::of(content, text) }),
        }
    }
    entries
}

/// Cuts off a comment, which starts at a `#` that begins a word and is not between double quotes.
fn without_comment(line: &str) -> &str {
    let starts_comment = |at: &usize| {
        let before = &line[..*at];
        let quotes = before.matches('"').count() - before.matches("\\\"").count();
        (before.is_empty() || before.ends_with(char::is_whitespace)) && quotes.is_multiple_of(2)
    };
    line.match_indices('#').map(|(at, _)| at).find(starts_comment).map_or(line, |at| &line[..at])
}

pub fn parse(text: &str) -> Result<Expectation<'_>> {
    let (keyword, rest) = first_word(text);
    match &*keyword.to_lowercase() {
        "match" => {
            let (goal, answer) = question_and_answer(rest, "the names of its exact matches, or `none`")?;
            let names = answer.split(',').map(|name| name.trim().trim_matches('"')).filter(|name| !name.is_empty());
            Ok(Expectation::Matches { goal, names: if answer == "none" { Vec::new() } else { names.collect() } })
        }
        "count" => {
            let (goal, answer) = question_and_answer(rest, "the number of its exact matches")?;
            let count = answer.parse().map_err(|_| syntax_error(format!("`{answer}` is not a whole number")))?;
            Ok(Expectation::Count { goal, count })
        }
        "fact" => fact(rest, true),
        "no" if first_word(rest).0 == "fact" => fact(first_word(rest).1, false),
        "ask" => Ok(match text.rsplit_once(ARROW).map(|(query, answer)| (query, answer.trim().parse::<bool>())) {
            Some((query, Ok(answer))) => Expectation::Ask { query, answer },
            _ => Expectation::Ask { query: text, answer: true },
        }),
        _ => Err(syntax_error(format!("`{keyword}` starts no expectation"))
            .suggesting(keyword, KEYWORDS)
            .with_help(format!("start the line with one of: {}", KEYWORDS.join(", ")))),
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn question_and_answer<'a>(text: &'a str, wanted: &str) -> Result<(&'a str, &'a str)> {
    let parts = text.rsplit_once(ARROW).map(|(goal, answer)| (goal.trim(), answer.trim()));
    let complete = parts.filter(|(goal, answer)| !goal.is_empty() && !answer.is_empty());
    complete.ok_or_else(|| syntax_error(format!("expected a goal, `{ARROW}`, and {wanted}")))
}

fn fact(text: &str, follows: bool) -> Result<Expectation<'_>> {
    let (subject, rest) = first_word(text);
    let (predicate, object) = first_word(rest);
    let object = object.strip_suffix(" .").unwrap_or(object);
    // Further words would make an object that nothing has, and so `no fact` would hold whatever the facts are.
    let is_one_term = object.starts_with(['"', '\'']) || !object.contains(char::is_whitespace);
    if object.is_empty() || !is_one_term {
        return Err(syntax_error("expected a subject, a predicate and an object".to_owned()));
    }
    Ok(Expectation::Fact { terms: [subject, predicate, object], follows })
}

fn syntax_error(message: String) -> Error {
    Error::new(Code::Syntax, message)
}
