//! Limits on nesting and on the expansion of XML entities. They are checked before a text goes to a third-party parser
//! that has no such limits of its own.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::diagnostic::{Code, Error, Result, Span};

pub const MAX_NESTING: usize = 128;
/// How many bytes XML entities may expand to in a small file. A large file is allowed ten times its size.
const MAX_EXPANSION: usize = 16 << 20;

/// Matches a bracket, or a whole quoted string, so that the brackets inside strings can be skipped.
static BRACKETS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:\\.|[^"\\\n])*"|[\[\]{}]"#).expect("a valid pattern"));
/// Matches an entity declaration, capturing its name and value, or a reference to an entity.
static ENTITIES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"!ENTITY[\s%]*(\S+)\s+"([^"]*)"|&[^&;\s]+;"#).expect("a valid pattern"));

/// Fails with an error that points at `culprit`, which must be a slice of `text`.
fn too_large(message: String, culprit: &str, file: &str, text: &str) -> Result<()> {
    Err(Error::new(Code::TooLarge, message).at(Span::of(culprit, text)).within(file, text))
}

/// Refuses a JSON-LD, N3 or YAML text whose brackets nest too deeply, which could overflow the parser's stack.
pub fn check_nesting(file: &str, text: &str) -> Result<()> {
    let mut depth = 0_usize;
    for token in BRACKETS.find_iter(text).map(|it| it.as_str()).filter(|it| it.len() == 1) {
        depth = if "[{".contains(token) { depth + 1 } else { depth.saturating_sub(1) };
        if depth > MAX_NESTING {
            return too_large(format!("brackets nest more than {MAX_NESTING} deep"), token, file, text);
        }
    }
    Ok(())
}

/// Refuses an RDF/XML text whose entities expand to too much text. Entities cannot simply be banned, since they
/// commonly stand for namespaces. But an entity may refer to those declared before it, so their sizes can grow
/// exponentially.
pub fn check_entities(file: &str, text: &str) -> Result<()> {
    if !text.contains("!ENTITY") {
        return Ok(());
    }
    let most = MAX_EXPANSION.max(10 * text.len());
    let mut sizes = HashMap::new();
    let mut total = 0_usize;
    for found in ENTITIES.captures_iter(text) {
        let value = found.get(2).unwrap_or(found.get_match()).as_str();
        let names = value.split('&').skip(1).filter_map(|rest| Some(rest.split_once(';')?.0));
        let size = names.filter_map(|name| sizes.get(name).copied()).fold(value.len(), usize::saturating_add);
        if let Some(declared) = found.get(1) {
            sizes.insert(declared.as_str(), size);
        }
        total = total.saturating_add(size);
        if total > most {
            return too_large(format!("its entities expand to more than {} MiB", most >> 20), value, file, text);
        }
    }
    Ok(())
}
