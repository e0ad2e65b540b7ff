//! Encodes terms as short strings, and packs many such strings into one allocation.
//!
//! The first character gives the kind: `<` an IRI, `_` a blank node, `"` a plain string, `@` a
//! language tag and `^` a datatype (each followed by a space and the text), or the letter of a
//! common datatype. The text is never normalised. Databases hold this form, so it cannot change.

use oxigraph::model::vocab::xsd;
use oxigraph::model::{BlankNodeRef, LiteralRef, NamedNodeRef, TermRef};
use serde::{Deserialize, Serialize};

use crate::base::values::TermKind;

const COMMON_DATATYPES: [(&str, NamedNodeRef<'_>); 5] =
    [("\"", xsd::STRING), ("i", xsd::INTEGER), ("d", xsd::DECIMAL), ("f", xsd::DOUBLE), ("b", xsd::BOOLEAN)];

/// Replaces the contents of `buffer` with the encoding of `term`.
pub fn encode(term: TermRef<'_>, buffer: &mut String) {
    buffer.clear();
    match term {
        TermRef::NamedNode(iri) => buffer.extend(["<", iri.as_str()]),
        TermRef::BlankNode(node) => buffer.extend(["_", node.as_str()]),
        TermRef::Literal(literal) => {
            let common = COMMON_DATATYPES.iter().find(|(_, datatype)| *datatype == literal.datatype());
            match (literal.language(), common) {
                (Some(language), _) => buffer.extend(["@", language, " "]),
                (None, Some((letter, _))) => buffer.push_str(letter),
                (None, None) => buffer.extend(["^", literal.datatype().as_str(), " "]),
            }
            buffer.push_str(literal.value());
        }
    }
}

pub fn decode(encoded: &str) -> TermRef<'_> {
    let (tag, rest) = encoded.split_at_checked(1).unwrap_or_default();
    let annotated = || rest.split_once(' ').unwrap_or_default();
    match tag {
        "<" => NamedNodeRef::new_unchecked(rest).into(),
        "_" => BlankNodeRef::new_unchecked(rest).into(),
        "@" => LiteralRef::new_language_tagged_literal_unchecked(annotated().1, annotated().0).into(),
        "^" => LiteralRef::new_typed_literal(annotated().1, NamedNodeRef::new_unchecked(annotated().0)).into(),
        _ => {
            let common = COMMON_DATATYPES.iter().find(|(letter, _)| *letter == tag);
            LiteralRef::new_typed_literal(rest, common.map_or(xsd::STRING, |(_, datatype)| *datatype)).into()
        }
    }
}

pub fn kind(encoded: &str) -> TermKind {
    match encoded.as_bytes().first() {
        Some(b'<') => TermKind::Iri,
        Some(b'_') => TermKind::Blank,
        _ => TermKind::Literal,
    }
}

/// A list of encoded terms, concatenated in one string.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TermTable {
    text: String,
    /// The offset in `text` at which each term ends.
    ends: Vec<u32>,
}

impl TermTable {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    pub fn get(&self, at: usize) -> &str {
        &self.text[self.span(at)]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|at| self.get(at))
    }

    pub fn push(&mut self, encoded: &str) {
        self.text.push_str(encoded);
        self.ends.push(self.text.len() as u32);
    }

    pub fn replace(&mut self, at: usize, encoded: &str) {
        let span = self.span(at);
        self.ends[at..].iter_mut().for_each(|end| *end = *end - span.len() as u32 + encoded.len() as u32);
        self.text.replace_range(span, encoded);
        self.shrink();
    }

    pub fn shrink(&mut self) {
        self.text.shrink_to_fit();
    }

    fn span(&self, at: usize) -> std::ops::Range<usize> {
        at.checked_sub(1).map_or(0, |previous| self.ends[previous] as usize)..self.ends[at] as usize
    }
}

#[cfg(test)]
mod tests {
    use oxigraph::model::Term;

    use super::*;

    #[test]
    fn every_kind_of_term_comes_back_as_written() {
        let mut buffer = String::new();
        for text in [
            "<urn:x>",
            "_:b1",
            r#""""#,
            r#""two words"@en-gb"#,
            r#""08"^^<http://www.w3.org/2001/XMLSchema#integer>"#,
            r#""20.10"^^<http://www.w3.org/2001/XMLSchema#decimal>"#,
            r#"" a b"^^<urn:type>"#,
        ] {
            encode(text.parse::<Term>().unwrap().as_ref(), &mut buffer);
            assert_eq!(decode(&buffer).to_string(), text);
        }
    }
}
