//! TOML, with errors that say where and what to write.

use super::{Code, Error, Result, Span};

/// A fault has its place in `text`.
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
        advice
            .iter()
            .find(|(sign, _)| cause.message().contains(sign))
            .into_iter()
            .fold(error, |it, (_, help)| it.with_help(*help))
    })
}
