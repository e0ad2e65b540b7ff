//! The SPARQL service description.

use oxigraph::io::RdfSerializer;
use oxigraph::model::vocab::rdf;
use oxigraph::model::{BlankNode, NamedNode, Triple};

use crate::api::Inference;
use crate::base::diagnostic::{Error, Result};
use crate::knowledge::store::RdfFormat;

const SD: &str = "http://www.w3.org/ns/sparql-service-description#";
const FORMATS: [&str; 11] = [
    "SPARQL_Results_JSON",
    "SPARQL_Results_XML",
    "SPARQL_Results_CSV",
    "SPARQL_Results_TSV",
    "Turtle",
    "N-Triples",
    "RDF_XML",
    "JSON-LD",
    "TriG",
    "N-Quads",
    "N3",
];

/// Serialises the description of the SPARQL service at the URL `endpoint`.
pub fn of(endpoint: &str, inference: Inference, format: RdfFormat) -> Result<Vec<u8>> {
    let ours = |local: &str| format!("{SD}{local}");
    let standard = |path: &str| format!("http://www.w3.org/ns/{path}");
    let mut statements = vec![("endpoint", endpoint.to_owned()), ("feature", ours("EmptyGraphs"))];
    statements.extend(["SPARQL11Query", "SPARQL11Update"].map(|language| ("supportedLanguage", ours(language))));
    statements.extend(FORMATS.map(|name| ("resultFormat", standard(&format!("formats/{name}")))));
    let (regime, profile) = match inference {
        Inference::Full | Inference::Owl => ("OWL-RDF-Based", Some(standard("owl-profile/RL"))),
        Inference::Rdfs => ("RDFS", None),
        Inference::None => ("Simple", None),
    };
    statements.push(("defaultEntailmentRegime", standard(&format!("entailment/{regime}"))));
    if let Some(profile) = profile {
        statements.push(("defaultSupportedEntailmentProfile", profile));
    }
    if inference != Inference::None {
        statements.push(("feature", ours("UnionDefaultGraph")));
    }

    let service = BlankNode::new_unchecked("service");
    let statements = statements.into_iter().map(|(property, value)| (NamedNode::new_unchecked(ours(property)), value));
    let mut writer = RdfSerializer::from_format(format).for_writer(Vec::new());
    let written =
        [(rdf::TYPE.into_owned(), ours("Service"))].into_iter().chain(statements).try_for_each(|(property, value)| {
            writer.serialize_triple(&Triple::new(service.clone(), property, NamedNode::new_unchecked(value)))
        });
    written.and_then(|()| writer.finish()).map_err(|cause| Error::io("the service description", &cause))
}
