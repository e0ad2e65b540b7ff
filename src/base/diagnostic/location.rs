//! The place in a user's text that an error points at.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most characters of a line that are kept on each side of an error's column. It matters for very long lines, as in
/// minified JSON.
const CONTEXT: usize = 2_000;

/// A range of bytes in a text. The span does not say which text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    /// The place of `part`, which must be a slice of `whole`.
    pub fn of(part: &str, whole: &str) -> Self {
        let start = part.as_ptr().addr() - whole.as_ptr().addr();
        Self { start, end: start + part.len() }
    }
}

/// A place in a file or an argument, with the line it is on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Location {
    /// The file, or the name of the argument.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// How many characters are at fault.
    pub length: usize,
    /// The line itself; only the part around the column if it is very long.
    pub text: String,
}

impl Location {
    pub(crate) fn new(file: &str, line: usize, column: usize, length: usize, text: &str) -> Self {
        let skipped = column.saturating_sub(CONTEXT);
        let text = text.trim_end_matches('\r').chars().skip(skipped).take(2 * CONTEXT).collect();
        Self { file: file.to_owned(), line, column, length, text }
    }

    /// The place of something that is on no one line of its file, such as a rule that is made of triples. `text` shows
    /// it. Its line is 0.
    pub(crate) fn without_line(file: &str, text: &str) -> Self {
        Self::new(file, 0, 1, text.chars().count(), text)
    }

    /// The file and the line as `FILE:LINE`, or the file alone if there is no line.
    pub(crate) fn file_and_line(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }

    /// A place that a parser gave as a line and a column of `text`, both from 1.
    pub(crate) fn of_position(file: &str, text: &str, line: usize, column: usize) -> Self {
        Self::new(file, line, column.max(1), 1, text.lines().nth(line.saturating_sub(1)).unwrap_or_default())
    }

    /// The place of `span` in `text`. Only the first line of the span is marked.
    pub(crate) fn of_span(file: &str, text: &str, span: Span) -> Self {
        let before = text.get(..span.start.min(text.trim_end().len())).unwrap_or_default();
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let marked = text.get(span.start..span.end).and_then(|marked| marked.lines().next()).unwrap_or_default();
        Self::new(
            file,
            before.matches('\n').count() + 1,
            before[line_start..].chars().count() + 1,
            marked.chars().count().max(1),
            text[line_start..].lines().next().unwrap_or_default(),
        )
    }

    /// The range of bytes in `self.text` that is underlined when the error is printed.
    pub(super) fn underline(&self) -> Range<usize> {
        let byte = |nth| self.text.char_indices().nth(nth).map_or(self.text.len(), |(at, _)| at);
        let first = self.column.min(CONTEXT).saturating_sub(1);
        byte(first)..byte(first.saturating_add(self.length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_not_bytes() {
        let text = "first\r\nné = memroy\r\n";
        let place = Location::of_span("f", text, Span::of(&text[13..19], text));
        assert_eq!((place.line, place.column, place.length), (2, 6, 6));
        assert_eq!(&place.text[place.underline()], "memroy");
    }

    #[test]
    fn a_huge_line_is_cut_around_the_caret() {
        let text = format!("{}!{}", "a".repeat(50_000), "b".repeat(50_000));
        let place = Location::of_position("f", &text, 1, 50_001);
        assert_eq!(&place.text[place.underline()], "!");
        assert!(place.text.len() <= 2 * CONTEXT);
    }
}
