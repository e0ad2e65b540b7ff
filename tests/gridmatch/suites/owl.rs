//! The W3C's OWL 2 test cases: those written for the RL rules, and those tagged with the RL profile.

use gridmatch::*;
use oxigraph::io::{RdfFormat, RdfParser};
use oxigraph::model::vocab::rdf;

use super::{assert_only_excluded, text, unpacked};
use crate::fixture::*;

const BASE: &str = "http://example.org/case";

/// The conclusions of `profile-RL` cases that the RL rules do not reach. We must not get them wrong, but need not get them.
const BEYOND_THE_RULES: &str = "DisjointClasses-001 DisjointClasses-003 New-Feature-DisjointDataProperties-002
    New-Feature-DisjointObjectProperties-001 New-Feature-DisjointObjectProperties-002 New-Feature-ObjectQCR-002
    New-Feature-ReflexiveProperty-001 WebOnt-I4.6-005-Direct WebOnt-I5.26-010 WebOnt-I5.5-005 WebOnt-I5.8-006 WebOnt-I5.8-008
    WebOnt-I5.8-009 WebOnt-differentFrom-001 WebOnt-equivalentClass-008-Direct chain2trans1 owl2-rl-rules-fp-differentFrom
    owl2-rl-rules-ifp-differentFrom";

/// Whether the graph follows, its blank nodes standing for anything.
fn entails(broker: &Broker, conclusion: &str) -> bool {
    let parser = RdfParser::from_format(RdfFormat::RdfXml).with_base_iri(BASE).unwrap();
    let quads: Vec<_> = parser.for_slice(conclusion).map(Result::unwrap).collect();
    let is_header = |quad: &oxigraph::model::Quad| {
        quad.predicate == rdf::TYPE && quad.object.to_string().ends_with("owl#Ontology>")
    };
    ask(broker, &quads.iter().filter(|quad| !is_header(quad)).map(|quad| format!("{quad} .\n")).collect::<String>())
}

#[test]
#[ignore = "needs ../shared"]
fn every_rl_case_gets_the_right_answer() {
    let folder = unpacked("data/reasoning/owl2-tests.tar.gz");
    let (index, manifest) =
        (text(folder.path().join("owl2-tests/rl-index.tsv")), text(folder.path().join("owl2-tests/all.rdf")));
    let manifest = roxmltree::Document::parse_with_options(
        &manifest,
        roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() },
    )
    .unwrap();
    let attribute = |node: roxmltree::Node<'_, '_>| node.attributes().next().map(|it| it.value().to_owned());
    let described =
        |iri: &str| manifest.root_element().children().find(|node| attribute(*node).as_deref() == Some(iri)).unwrap();
    let (mut failures, mut ran, mut derived) = (Vec::new(), [0, 0], 0);
    for line in index.lines().skip(1) {
        let [group, name, _, kinds, _, has_premise, iri] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        if has_premise != "yes" {
            continue;
        }
        let field = |node: roxmltree::Node<'_, '_>, name: &str| {
            node.children().find(|it| it.has_tag_name(name)).and_then(|it| it.text().map(str::to_owned))
        };
        let case = described(iri);
        let imports = case
            .children()
            .filter(|it| it.has_tag_name("importedOntology"))
            .map(|it| described(&attribute(it).unwrap()));
        let texts =
            imports.filter_map(|it| field(it, "rdfXmlInputOntology")).chain(field(case, "rdfXmlPremiseOntology"));
        let mut request = LoadRequest::new(texts.enumerate().map(|(at, text)| File::new(format!("{at}.rdf"), text)));
        request.base = Some(BASE.into());
        let broker = reasoner(Inference::Owl);
        broker.load(&request).unwrap_or_else(|error| panic!("{name}: {error}"));
        ran[usize::from(group == "rdfbased")] += 1;

        let mut fail = |cause: &str| failures.push((name.to_owned(), cause.to_owned()));
        match (broker.status().unwrap().contradictions > 0, kinds.contains("InconsistencyTest")) {
            (true, false) => fail("found a contradiction"),
            (false, true) => fail("found no contradiction"),
            _ => {}
        }
        if field(case, "rdfXmlNonConclusionOntology").is_some_and(|graph| entails(&broker, &graph)) {
            fail("derived what does not follow");
        }
        match field(case, "rdfXmlConclusionOntology").map(|graph| entails(&broker, &graph)) {
            Some(true) => derived += usize::from(group == "profile-RL"),
            Some(false) if !BEYOND_THE_RULES.split_whitespace().any(|it| it == name) => {
                fail("did not derive the conclusion")
            }
            _ => {}
        }
    }
    assert_only_excluded(&failures, &[]);
    assert_eq!(ran, [86, 87]);
    assert!(derived >= 11, "{derived}");
}
