//! Parses a file in any [`Syntax`] into triples.

use oxigraph::model::TermRef;
use oxigraph::model::vocab::rdf;

use super::syntax::{OwlSyntax, Syntax};
use crate::base::diagnostic::{Error, Result};
use crate::base::vocab::OWL;
use crate::knowledge::store::{Document, Parsed, Progress, parse_rdf};

/// Parses `text`. Blank nodes are relabelled so that they belong to `source` alone, and errors call the text `file`.
pub fn parse_ontology(
    source: &str,
    file: &str,
    syntax: Syntax,
    base: &str,
    text: &str,
    progress: Progress<'_>,
) -> Result<Parsed> {
    match syntax {
        Syntax::Rdf(format) => parse_rdf(source, file, format, base, text, progress),
        Syntax::Owl(syntax) => parse_owl(source, file, syntax, base, text).inspect(|_| progress(text.len())),
    }
}

#[cfg(feature = "owl-syntaxes")]
fn parse_owl(source: &str, file: &str, syntax: OwlSyntax, base: &str, text: &str) -> Result<Parsed> {
    let text = super::prepare::prepare(file, syntax, text)?;
    let converted = super::convert::to_rdf(file, syntax, base, &text)?;
    let turtle = crate::knowledge::store::RdfFormat::Turtle;
    let (document, _) = parse_rdf(source, file, turtle, base, &converted.turtle, &|_| {}).map_err(|error| {
        // The error's line is one of the converted text, so the statement is shown in place of a line number.
        let statement = error.location().map(|place| place.text.clone());
        let cause = error.message().trim_start_matches("not valid Turtle: ");
        Error::new(error.code(), format!("an axiom is not valid as RDF: {cause}")).about(file).with_notes(statement)
    })?;
    Ok((document, converted.prefixes))
}

#[cfg(not(feature = "owl-syntaxes"))]
fn parse_owl(_source: &str, file: &str, syntax: OwlSyntax, _base: &str, _text: &str) -> Result<Parsed> {
    use crate::base::diagnostic::Code;

    Err(Error::new(Code::Unsupported, format!("this build of gridmatch does not read {}", syntax.name()))
        .about(file)
        .with_help("save the file as Turtle or RDF/XML, or build with the feature `owl-syntaxes`"))
}

/// What a file says about its place among ontologies.
#[derive(Default)]
pub struct Header {
    /// The IRIs of the ontologies that the file declares.
    pub declared: Vec<String>,
    /// The IRIs of the ontologies that the file imports.
    pub imported: Vec<String>,
}

impl Header {
    pub fn of(document: &Document) -> Self {
        let mut header = Self::default();
        for triple in document.triples() {
            let [subject, TermRef::NamedNode(property), TermRef::NamedNode(value)] = triple else { continue };
            if property.as_str().strip_prefix(OWL) == Some("imports") {
                header.imported.push(value.as_str().to_owned());
            } else if property == rdf::TYPE
                && value.as_str().strip_prefix(OWL) == Some("Ontology")
                && let TermRef::NamedNode(ontology) = subject
            {
                header.declared.push(ontology.as_str().to_owned());
            }
        }
        header
    }
}
