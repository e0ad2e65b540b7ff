//! Built-ins that concatenate and match text.

use oxigraph::model::{Literal, NamedNode};
use regex::Regex;

use super::{Builtin, Call, Needs, Output};
use crate::base::diagnostic::{Code, Error};
use crate::base::vocab::local_name;

pub static ALL: &[Builtin] = &[
    Builtin::function("strConcat", 1..=usize::MAX, Output::Term, |call| call.result(Literal::from(joined(call)?))),
    Builtin::function("uriConcat", 1..=usize::MAX, Output::Term, |call| {
        call.result(NamedNode::new(joined(call)?).ok()?)
    }),
    Builtin {
        needs: Needs::First(2),
        check: |arguments, terms| match arguments[1].constant().map(|pattern| whole_pattern(terms.text(pattern))) {
            Some(Err(cause)) => {
                Err(Error::new(Code::BadValue, "not a valid regular expression").with_notes([cause.to_string()]))
            }
            _ => Ok(()),
        },
        ..Builtin::function("regex", 2..=usize::MAX, Output::Term, regex)
    },
    Builtin::function("nameKey", 3..=3, Output::Term, key),
];

/// Concatenates the text of every argument except the last.
fn joined(call: &Call<'_>) -> Option<String> {
    call.arguments[..call.arguments.len() - 1].iter().map(|id| Some(call.terms.text((*id)?))).collect()
}

/// Compiles a pattern so that it must match the whole of a text, as with Java's `matches`.
pub fn whole_pattern(pattern: &str) -> Result<Regex, regex::Error> {
    // The pattern must be valid alone, or one such as `a)|(b` would close the group and escape the anchors.
    Regex::new(pattern)?;
    Regex::new(&format!("^(?:{pattern})$"))
}

/// `regex(?text, ?pattern, ...)` holds if the pattern matches the whole text. Further arguments get its groups.
fn regex(call: &mut Call<'_>) -> Option<()> {
    let pattern = call.memo.pattern(call.arguments[1]?, call.terms)?;
    let found = pattern.captures(call.terms.text(call.arguments[0]?))?;
    let group = |number| Literal::from(found.get(number).map_or("", |group| group.as_str()));
    let groups: Vec<_> = (1..call.arguments.len() - 1).map(group).collect();
    let groups: Vec<_> = groups.iter().map(|group| call.terms.intern(group)).collect();
    call.answer(2, &groups)
}

/// Reduces a product's name to a key that its different spellings share: its words in lower case, without punctuation
/// or the words that match `noise`. `NVIDIA A100-SXM4-40GB` and `a100` have one key; `L40` and `L4` do not.
pub fn name_key(name: &str, noise: &Regex) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric());
    let telling: String = words.clone().filter(|word| !noise.is_match(word)).collect();
    if telling.is_empty() { words.collect() } else { telling }
}

/// `nameKey(?name, ?noise, ?key)` binds `?key` to the [`name_key`] of a literal's text or of an IRI's local name.
fn key(call: &mut Call<'_>) -> Option<()> {
    let name = call.arguments[0].filter(|name| !name.is_blank())?;
    let noise = call.arguments[1]?;
    if !call.memo.name_keys.contains_key(&(name, noise)) {
        let pattern = call.memo.pattern(noise, call.terms)?;
        let text = call.terms.text(name);
        let key = Literal::from(name_key(if name.is_iri() { local_name(text) } else { text }, pattern));
        call.memo.name_keys.insert((name, noise), call.terms.intern(&key));
    }
    call.answer(2, &[call.memo.name_keys[&(name, noise)]])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_cannot_close_the_group_that_anchors_it() {
        assert!(whole_pattern("a)|(b").is_err());
        let either = whole_pattern("(a)|(b)").unwrap();
        assert!(either.is_match("b") && !either.is_match("ab"));
    }
}
