//! Turns OWL/XML, functional and Manchester syntax into RDF. This is the only file that uses horned-owl.

use horned_owl::error::{HornedError, Location};
use horned_owl::io::{ParserConfiguration, ofn, omn, owx, rdf};
use horned_owl::model::{AnonymousIndividual, Build, Component, MutableOntology, OntologyID, RcStr};
use horned_owl::ontology::component_mapped::RcComponentMappedOntology;
use horned_owl::ontology::set::SetOntology;
use horned_owl::visitor::mutable::{VisitMut, WalkMut};

use super::syntax::OwlSyntax;
use crate::base::diagnostic::{Code, Error, Result, Span};

/// An ontology as RDF.
pub struct Converted {
    pub turtle: String,
    /// The prefixes that the file declares with their namespaces, sorted by prefix.
    pub prefixes: Vec<(String, String)>,
}

/// Converts `text`. An ontology that has no IRI gets `base` as its IRI, so that its imports are not lost.
pub fn to_rdf(file: &str, syntax: OwlSyntax, base: &str, text: &str) -> Result<Converted> {
    // horned-owl recurses, and panics on some malformed axioms. A thread gives it a large stack, and contains a panic.
    let outcome = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(crate::base::STACK_SIZE);
        thread.spawn_scoped(scope, || convert(syntax, base, text)).map(|thread| thread.join())
    });
    let outcome = outcome.map_err(|cause| Error::io(file, &cause))?;
    let malformed = |_| Err(Error::new(Code::Syntax, format!("not valid {}: an axiom is malformed", syntax.name())));
    outcome.unwrap_or_else(malformed).map_err(|error| match error.within(file, text) {
        error if error.location().is_some() => error,
        error => error.about(file),
    })
}

fn convert(syntax: OwlSyntax, base: &str, text: &str) -> Result<Converted> {
    let build = Build::<RcStr>::new();
    let configuration = ParserConfiguration::new(&build);
    let mut unread = text.as_bytes();
    let outcome: Result<(SetOntology<RcStr>, _), HornedError> = match syntax {
        OwlSyntax::Xml => owx::reader::read(&mut unread, configuration),
        OwlSyntax::Functional => ofn::reader::read(&mut unread, configuration),
        OwlSyntax::Manchester => omn::reader::read(&mut unread, configuration),
    };
    let (components, mapping) = outcome.map_err(|cause| syntax_error(syntax, &cause, text, unread.len()))?;

    let mut ontology = RcComponentMappedOntology::default();
    let mut id = OntologyID { iri: Some(build.iri(base)), viri: None };
    for mut annotated in components {
        WalkMut::new(BlankNodeLabels).annotated_component(&mut annotated);
        match &annotated.component {
            Component::OntologyID(given) if given.iri.is_some() => id = given.clone(),
            Component::OntologyID(_) => {}
            Component::Rule(rule) if rule.body.is_empty() || rule.head.is_empty() => {
                let message = format!("a SWRL rule with an empty body or head cannot be read from {}", syntax.name());
                return Err(Error::new(Code::Unsupported, message).with_help("save the file as Turtle or RDF/XML"));
            }
            _ => _ = ontology.insert(annotated),
        }
    }
    ontology.insert(id);

    let triples = rdf::writer::write_to_rdf_format(Vec::new(), &ontology, "nt")
        .map_err(|cause| Error::new(Code::Syntax, format!("an axiom has no form in RDF: {cause}")))?;
    let declared = mapping.mappings().filter(|(_, namespace)| oxiri::Iri::parse(namespace.as_str()).is_ok());
    let mut prefixes: Vec<_> = declared.map(|(prefix, namespace)| (prefix.clone(), namespace.clone())).collect();
    prefixes.sort();
    Ok(Converted { turtle: String::from_utf8_lossy(&triples).into_owned(), prefixes })
}

/// Gives anonymous individuals labels that are valid in RDF. The readers keep the `_:` in a label, and the writer adds
/// another.
struct BlankNodeLabels;

impl VisitMut<RcStr> for BlankNodeLabels {
    fn visit_anonymous_individual(&mut self, individual: &mut AnonymousIndividual<RcStr>) {
        let label = individual.0.trim_start_matches("_:");
        individual.0 = format!("i{:x}", xxhash_rust::xxh3::xxh3_128(label.as_bytes())).into();
    }
}

/// Words a reader's error as one of ours. `unread` is the number of bytes of `text` that the reader did not get to.
fn syntax_error(syntax: OwlSyntax, cause: &HornedError, text: &str, unread: usize) -> Error {
    let (message, location) = match cause {
        HornedError::ParserError(cause, location) => (cause.to_string(), location),
        HornedError::ValidityError(message, location) => (message.clone(), location),
        other => (other.to_string(), &Location::Unknown),
    };
    // The text readers count from the first character that is not blank.
    let blank = text.len() - text.trim_start().len();
    let offset = match location {
        _ if syntax == OwlSyntax::Xml => Some(text.len() - unread),
        Location::BytePosition(start) => Some(blank + *start as usize),
        Location::ByteSpan(span) => Some(blank + span.start as usize),
        Location::Unknown => None,
    };
    // A grammar's error draws the line at fault, and ends in `= expected …`. Only that end is kept.
    let message = message.rsplit_once("  = ").map_or(&*message, |(_, expectation)| expectation);
    let error = Error::new(Code::Syntax, format!("not valid {}: {message}", syntax.name()));
    match offset.map(|offset| text.floor_char_boundary(offset)) {
        Some(start) => error.at(Span { start, end: start }),
        None => error,
    }
}
