//! Reads XML by the local names of its elements, because each imported format comes in several namespaces.

use roxmltree::{Document, Node, ParsingOptions};

use super::File;
use crate::base::diagnostic::{Code, Error, Location, Result};

/// Parses a file. A DOCTYPE is allowed, but the DTD that it names is never fetched. Entity declarations are refused,
/// because none of the formats needs them.
pub fn parse(file: File<'_>) -> Result<Document<'_>> {
    if let Some(entity) = file.text.matches("<!ENTITY").next() {
        return Err(file.error(Code::Unsupported, "entities cannot be declared in this format", entity));
    }
    let skipped = file.text[..file.text.len() - file.text.trim_start().len()].matches('\n').count();
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(file.text.trim_start(), options).map_err(|cause| {
        let message = cause.to_string().replace(&format!(" at {}", cause.pos()), "");
        let place =
            Location::of_position(file.path, file.text, cause.pos().row as usize + skipped, cause.pos().col as usize);
        Error::new(Code::Syntax, format!("not valid XML: {message}")).located(place)
    })
}

pub fn name<'a>(element: Node<'_, 'a>) -> &'a str {
    element.tag_name().name()
}

pub fn elements<'a, 'i>(parent: Node<'a, 'i>) -> impl Iterator<Item = Node<'a, 'i>> + Clone {
    parent.children().filter(Node::is_element)
}

/// The first text that is directly inside `element` and is not blank, trimmed. It is empty if there is none.
pub fn text<'a>(element: Node<'a, '_>) -> &'a str {
    element
        .children()
        .filter(Node::is_text)
        .filter_map(|it| it.text())
        .map(str::trim)
        .find(|it| !it.is_empty())
        .unwrap_or_default()
}

/// The text of the first child element named `wanted`. Returns `None` if there is no such child, or it has no text.
pub fn field<'a>(parent: Node<'a, '_>, wanted: &str) -> Option<&'a str> {
    elements(parent).find(|child| name(*child) == wanted).map(text).filter(|text| !text.is_empty())
}

/// Makes an error that points at the element's start tag.
pub fn error(file: File<'_>, element: Node<'_, '_>, code: Code, message: impl Into<String>) -> Error {
    let start = file.text.len() - file.text.trim_start().len() + element.range().start;
    let length = file.text[start..].find(['>', ' ', '\n']).unwrap_or(1);
    file.error(code, message, &file.text[start..start + length])
}
