//! Puts text into a line of shell.

/// Quotes a text so that a POSIX shell reads it as one word, whatever is in it.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
