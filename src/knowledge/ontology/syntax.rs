//! Tells which syntax a file is in.

use std::sync::LazyLock;

use quick_xml::Reader;
use quick_xml::events::Event;
use regex::Regex;

use crate::knowledge::store::{RdfFormat, rdf_format};

/// Matches the start of an XML document. An IRI at the start of Turtle differs from a tag in that it has no spaces.
static XML: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\A<([?!]|[\w:.-]+\s)").expect("a valid pattern"));
static FUNCTIONAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A(Prefix|Ontology)\s*\(").expect("a valid pattern"));

/// A syntax in which an ontology, or any other RDF, can be written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Rdf(RdfFormat),
    Owl(OwlSyntax),
}

/// A syntax that is made of OWL's axioms, and not of triples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OwlSyntax {
    Xml,
    Functional,
    Manchester,
}

impl Syntax {
    /// The syntax that a lower-case extension or name of a format stands for. Protégé uses `owl` and `xml` for several
    /// syntaxes, so for those the start of `text` decides.
    pub fn named(name: &str, text: &str) -> Option<Self> {
        match name {
            "owl" | "xml" => Some(Self::of(text)),
            "owx" | "owlxml" => Some(Self::Owl(OwlSyntax::Xml)),
            "ofn" | "functional" => Some(Self::Owl(OwlSyntax::Functional)),
            "omn" | "manchester" => Some(Self::Owl(OwlSyntax::Manchester)),
            _ => rdf_format(name).map(Self::Rdf),
        }
    }

    fn of(text: &str) -> Self {
        let mut start = text.trim_start_matches('\u{feff}').trim_start();
        while start.starts_with('#') {
            start = start.split_once('\n').map_or("", |(_, rest)| rest).trim_start();
        }
        // A file with nothing in it counts as XML, which refuses it as cut short.
        if start.is_empty() || XML.is_match(start) {
            if has_owl_root(start) { Self::Owl(OwlSyntax::Xml) } else { Self::Rdf(RdfFormat::RdfXml) }
        } else if FUNCTIONAL.is_match(start) {
            Self::Owl(OwlSyntax::Functional)
        } else if start.starts_with("Prefix:") || start.starts_with("Ontology:") {
            Self::Owl(OwlSyntax::Manchester)
        } else {
            Self::Rdf(RdfFormat::Turtle)
        }
    }
}

impl OwlSyntax {
    pub fn name(self) -> &'static str {
        match self {
            Self::Xml => "OWL/XML",
            Self::Functional => "functional syntax",
            Self::Manchester => "Manchester syntax",
        }
    }
}

/// Whether the root element is OWL/XML's `Ontology`. RDF/XML may have a root of that name too, but with `rdf:about`.
fn has_owl_root(xml: &str) -> bool {
    let mut reader = Reader::from_str(xml);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root) | Event::Empty(root)) => {
                let has_about = root.attributes().flatten().any(|it| it.key.local_name().as_ref() == b"about");
                return root.local_name().as_ref() == b"Ontology" && !has_about;
            }
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}
