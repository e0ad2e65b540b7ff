//! Parses TOML, with errors that say where the mistake is and what to write instead.

use super::{Code, Error, Result, Span};

/// Parses `text`. An error carries a span, which the caller turns into a location with [`Error::within`].
pub fn from_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    toml::from_str(text).map_err(|cause| {
        let std::ops::Range { start, end } = cause.span().unwrap_or_default();
        let advice = [
            ("map, expected a sequence", "there may be several of these, so its header has double brackets"),
            ("expected a sequence", "a list is written in brackets, as in `[\"a\", \"b\"]`"),
            ("expected a map", "this is a table, with a header in brackets and a `key = value` on each line"),
            ("expected a string", "a text is in quotes, and a length of time has a unit, as in `\"2s\"`"),
            (
                "expected a login name",
                "a key below a header belongs to that table, so others go at the top of the file",
            ),
        ];
        let error = Error::new(Code::Syntax, cause.message()).at(Span { start, end });
        match advice.iter().find(|(sign, _)| cause.message().contains(sign)) {
            Some((_, help)) => error.with_help(*help),
            None => error,
        }
    })
}
