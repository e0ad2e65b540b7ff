//! Puts text into a line of shell.

use super::diagnostic::{Code, Error, Result};

/// Quotes a text so that a POSIX shell reads it as one word, whatever is in it.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A word as a person would type it: quoted only if a shell would otherwise read something into it.
pub fn typed(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=:,./+@".contains(c));
    if is_plain { word.to_owned() } else { quoted(word) }
}

/// Fails unless a shell would take the text as the name of a variable.
pub fn check_variable(name: &str) -> Result<()> {
    let is_name =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some(()).ok_or_else(|| Error::new(Code::BadValue, format!("`{name}` cannot be a variable's name")))
}
