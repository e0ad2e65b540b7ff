//! The five syntaxes that Protégé saves.

use gridmatch::*;

use crate::fixture::*;

const NODES: &str = "concept large : Node { cpus = 128\n concept A100 { memory = 80GB } }
    concept small : Node { cpus = 64\n concept T4 { memory = 16GB } }";

/// One ontology in each syntax, with the extension that belongs to the syntax.
const LAB: [(&str, &str); 5] = [
    ("rdf", include_str!("../../ontologies/lab.rdf")),
    ("ttl", include_str!("../../ontologies/lab.ttl")),
    ("owx", include_str!("../../ontologies/lab.owx")),
    ("ofn", include_str!("../../ontologies/lab.ofn")),
    ("omn", include_str!("../../ontologies/lab.omn")),
];

#[test]
fn an_ontology_with_facets_and_a_rule_gives_the_same_answers_in_every_syntax() {
    for (extension, text) in LAB {
        for name in [format!("lab.{extension}"), "lab.owl".to_owned()] {
            let broker = broker(NODES);
            let loaded = load(&broker, &name, text);
            assert_eq!(loaded.sources[0].source.rules, 1, "{extension}: {}", messages(&loaded.warnings));
            for goal in ["BigNode", "'big node'", "gpu: LargeGpu"] {
                assert_eq!(exact(&broker, goal), ["large"], "{goal} in {extension}");
            }
            let proof = broker.why(&WhyRequest::new("large", "a", "BigNode")).unwrap().proof;
            assert_eq!(proof[0].rule.as_deref(), Some("many threads"), "{extension}");
        }
    }
}

#[test]
fn loading_the_same_text_again_changes_nothing() {
    for (extension, text) in LAB {
        let broker = broker("");
        load(&broker, "lab.owl", text);
        assert!(!load(&broker, "lab.owl", text).sources[0].changed, "{extension}");
    }
}

#[test]
fn a_file_that_was_cut_short_is_refused_and_changes_nothing() {
    for (extension, text) in LAB {
        let broker = broker(NODES);
        load(&broker, "lab.owl", text);
        for end in (0..text.trim_end().len()).step_by(7) {
            let cut = &text[..end];
            // These two syntaxes have nothing that ends a file, so a cut between two statements cannot be seen.
            let may_be_whole = match extension {
                "ttl" => cut.trim_end().ends_with(" ."),
                "omn" => cut.ends_with('\n'),
                _ => false,
            };
            if !may_be_whole {
                assert_eq!(refusal(try_load(&broker, "lab.owl", cut)), Code::Syntax, "{cut}");
            }
        }
        assert_eq!(exact(&broker, "BigNode"), ["large"]);
    }
}

#[test]
fn a_cut_is_refused_in_the_other_rdf_syntaxes_too() {
    let broker = broker("");
    for (name, text) in [
        ("a.nt", "<urn:a> <urn:b> \"c\" ."),
        ("a.nq", "<urn:a> <urn:b> \"c\" <urn:g> ."),
        ("a.n3", "<urn:a> <urn:b> [ <urn:c> \"d\" ] ."),
        ("a.trig", "<urn:g> { <urn:a> <urn:b> \"c\" . }"),
        ("a.jsonld", r#"[{"@id": "urn:a", "urn:b": "c"}, {"@id": "urn:d", "urn:b": "e"}]"#),
    ] {
        load(&broker, name, text);
        for end in 1..text.len() {
            assert!(try_load(&broker, name, &text[..end]).is_err(), "{name}: {}", &text[..end]);
        }
    }
}

#[test]
fn a_graph_that_was_cut_short_is_refused_over_http() {
    let site = Site::new();
    let server = site.serve(&[]);
    let whole = LAB[0].1;
    let put = |text| server.send("PUT", "/graphs?graph=urn:g", &[("content-type", "application/rdf+xml")], text).status;
    assert_eq!(put(&whole[..whole.find("<swrl:Imp>").unwrap()]), 400);
    assert_eq!(put(whole), 201);
}

#[test]
fn a_syntax_error_gives_its_line() {
    let faults = [
        ("rdf:about=\"#LargeGpu\"", "rdf:about=\"not an IRI\""),
        ("owl:equivalentClass [", "owl:equivalentClass ]"),
        ("<Class abbreviatedIRI=\"gm:Gpu\"/>", "<Klass abbreviatedIRI=\"gm:Gpu\"/>"),
        ("Declaration(Class(:LargeGpu))", "Declaration(Klass(:LargeGpu))"),
        ("and (gm:memory", "and ) (gm:memory"),
    ];
    for ((extension, text), (right, wrong)) in LAB.into_iter().zip(faults) {
        let error = try_load(&broker(""), "lab.owl", &text.replace(right, wrong)).unwrap_err();
        let line = text.lines().position(|line| line.contains(right)).unwrap() + 1;
        assert_eq!(error.location().map(|it| it.line), Some(line), "{extension}: {error}");
    }
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth: usize| {
        let xml = ["<ObjectComplementOf>".repeat(depth), "</ObjectComplementOf>".repeat(depth)];
        [
            format!(
                "<Ontology xmlns='http://www.w3.org/2002/07/owl#'><SubClassOf><Class IRI='urn:a'/>{}</SubClassOf></Ontology>",
                xml.join("<Class IRI='urn:b'/>")
            ),
            format!(
                "Ontology(SubClassOf(<urn:a> {}<urn:b>{}))",
                "ObjectComplementOf(".repeat(depth),
                ")".repeat(depth)
            ),
            format!("Ontology:\nClass: <urn:a> SubClassOf: {}<urn:b>{}\n", "not (".repeat(depth), ")".repeat(depth)),
            format!("Ontology:\nClass: <urn:a> SubClassOf: {}<urn:b>\n", "<urn:p> some ".repeat(depth)),
        ]
    };
    let broker = reasoner(Inference::None);
    for text in nested(120) {
        assert!(load(&broker, "deep.owl", &text).sources[0].source.triples > 120);
    }
    for text in nested(10_000) {
        assert_eq!(refusal(try_load(&broker, "deep.owl", &text)), Code::TooLarge);
    }
}

#[test]
fn owl_xml_may_use_entities_and_a_base_of_its_own() {
    let broker = broker("");
    let text = r##"<!DOCTYPE Ontology [ <!ENTITY gm "urn:gridmatch:" > ]>
        <Ontology xmlns="http://www.w3.org/2002/07/owl#" xml:base="http://example.org/cards" ontologyIRI="urn:other">
          <SubClassOf><Class IRI="#Z900"/><Class IRI="&gm;Hopper"/></SubClassOf>
        </Ontology>"##;
    load(&broker, "cards.owl", text);
    assert!(ask(&broker, "<http://example.org/cards#Z900> rdfs:subClassOf gm:NvidiaGpu"));
}

#[test]
fn an_ontology_with_no_iri_keeps_its_imports() {
    let loaded = load(&broker(""), "a.ofn", "Ontology(Import(<urn:example:missing>))");
    assert!(messages(&loaded.warnings).contains("it imports <urn:example:missing>"));
}

#[test]
fn manchester_syntax_may_have_the_older_form_of_a_self_restriction() {
    let broker = broker("");
    load(&broker, "a.omn", "Prefix: : <urn:example:>\nClass: Loop SubClassOf: linkedTo some Self\n");
    assert!(ask(&broker, "<urn:example:Loop> rdfs:subClassOf [ owl:hasSelf true ]"));
}

#[test]
fn a_prefix_alone_is_a_name_in_manchester_syntax() {
    let broker = broker("");
    load(&broker, "a.omn", "Prefix: maker: <urn:example:maker>\nClass: <urn:a> Annotations: maker: \"Acme\"\n");
    assert!(ask(&broker, "<urn:a> <urn:example:maker> 'Acme'"));
}

#[test]
fn an_anonymous_individual_is_a_blank_node() {
    let broker = broker("");
    load(&broker, "a.ofn", "Ontology(ClassAssertion(<urn:gridmatch:H100> _:card))");
    assert!(ask(&broker, "?card a gm:Hopper FILTER isBlank(?card)"));
}
