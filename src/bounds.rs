//! Quick looks at a text, before it goes to another's parser that has no such limit of its own.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::diagnostic::{Code, Error, Result, Span};

const MAX_NESTING: usize = 128;
/// What the entities of a small file may add to it, in bytes. A large one gets ten times its size.
const MAX_EXPANSION: usize = 16 << 20;

static BRACKETS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:\\.|[^"\\\n])*"|[\[\]{}]"#).expect("a valid pattern"));
static ENTITIES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"!ENTITY[\s%]*(\S+)\s+"([^"]*)"|&[^&;\s]+;"#).expect("a valid pattern"));

fn too_large(message: String, culprit: &str, file: &str, text: &str) -> Result<()> {
    Err(Error::new(Code::TooLarge, message).at(Span::of(culprit, text)).within(file, text))
}

/// For JSON-LD, N3 and YAML.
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

/// For RDF/XML, whose entities as a rule stand for namespaces. Each may use those that were declared before it.
pub fn check_entities(file: &str, text: &str) -> Result<()> {
    let most = MAX_EXPANSION.max(10 * text.len());
    let mut sizes = HashMap::new();
    let mut total = 0_usize;
    for found in text.contains("!ENTITY").then(|| ENTITIES.captures_iter(text)).into_iter().flatten() {
        let value = found.get(2).unwrap_or(found.get_match()).as_str();
        let names = value.split('&').skip(1).filter_map(|rest| Some(rest.split_once(';')?.0));
        let size = names.filter_map(|name| sizes.get(name).copied()).fold(value.len(), usize::saturating_add);
        sizes.extend(found.get(1).map(|name| (name.as_str(), size)));
        total = total.saturating_add(size);
        if total > most {
            return too_large(format!("its entities expand to more than {} MiB", most >> 20), value, file, text);
        }
    }
    Ok(())
}
