//! Finds where a text writes an IRI. The RDF parsers keep no positions, so the text is searched.

use crate::base::diagnostic::Span;
use crate::base::vocab::{PREFIXES, local_name};

/// The most bytes of a line that are read to tell whether a place lies in a comment or a string.
const MAX_LINE: usize = 2_000;

/// How sure it is that a place means the IRI, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// The local name stands after a delimiter, as in a relative IRI.
    LocalName,
    /// The whole name stands in a comment or between quotes. XML and JSON write IRIs so.
    Quoted,
    /// The whole name stands outside comments and strings.
    Term,
}

/// Returns the likeliest places at which `text`, which declares `prefixes`, writes `iri`, in order.
pub fn places_of(iri: &str, text: &str, prefixes: &[(String, String)]) -> Vec<Span> {
    let declared = prefixes.iter().map(|(prefix, namespace)| (prefix.as_str(), namespace.as_str()));
    let mut spellings = vec![iri.to_owned()];
    for (prefix, namespace) in declared.chain(PREFIXES) {
        if let Some(local) = iri.strip_prefix(namespace) {
            spellings.extend([format!("{prefix}:{local}"), format!("&{prefix};{local}")]);
        }
    }
    let mut found = Vec::new();
    for spelling in &spellings {
        for span in occurrences(text, spelling).filter(|span| !text[..span.start].ends_with(is_name_character)) {
            let evidence = if is_in_comment_or_string(text, span.start) { Evidence::Quoted } else { Evidence::Term };
            found.push((evidence, span));
        }
    }
    if found.is_empty() && !local_name(iri).is_empty() {
        let is_delimited = |span: &Span| text[..span.start].ends_with(['#', '/', ':', ';', '<', '"']);
        found.extend(occurrences(text, local_name(iri)).filter(is_delimited).map(|span| (Evidence::LocalName, span)));
    }
    let best = found.iter().map(|(evidence, _)| *evidence).max();
    let mut spans: Vec<_> = found.into_iter().filter(|(it, _)| Some(*it) == best).map(|(_, span)| span).collect();
    spans.sort_by_key(|span| span.start);
    spans.dedup();
    spans
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || "_-".contains(character)
}

/// Lists the places at which `name` occurs and is not just the start of a longer name.
fn occurrences<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = Span> + 'a {
    let spans = text.match_indices(name).map(move |(_, found)| Span::of(found, text));
    spans.filter(move |span| !text[span.end..].starts_with(is_name_character))
}

/// Whether a comment or a string is open at `position`, going by its line alone.
fn is_in_comment_or_string(text: &str, position: usize) -> bool {
    let before = &text[text.floor_char_boundary(position.saturating_sub(MAX_LINE))..position];
    let line = before.rsplit('\n').next().unwrap_or(before);
    if line.trim_start().starts_with("//") {
        return true;
    }
    // The character that would close the string or the IRI that is open.
    let mut closer = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (closer, character) {
            (_, '\\') => _ = characters.next(),
            (None, '#') => return true,
            (None, '"' | '\'') => closer = Some(character),
            (None, '<') => closer = Some('>'),
            (Some('>'), ' ') => closer = None,
            _ if closer == Some(character) => closer = None,
            _ => {}
        }
    }
    closer.is_some_and(|closer| closer != '>')
}
