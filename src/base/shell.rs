//! Puts text into a line of shell.

/// Quotes a text so that a POSIX shell reads it as one word, whatever is in it.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// A word as a person would type it: quoted only if a shell would otherwise read something into it.
pub fn typed(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=:,./+@".contains(c));
    if is_plain { word.to_owned() } else { quoted(word) }
}
