//! Reading an ontology back: labels, DESCRIBE, and queries for asserted facts alone.

use gridmatch::*;

use crate::fixture::*;

const LABELS: &str = "@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
    ex:C1 a owl:Class ; rdfs:label 'Kühlknoten'@de, 'cooled node'@en ; rdfs:comment 'Cooled by water.' .
    ex:C2 a owl:Class ; skos:prefLabel 'fast card' ; skos:altLabel 'Speedy', 'cooled node' .
    gm:H100 rdfs:subClassOf ex:C2 .
    ex:p1 a owl:DatatypeProperty ; rdfs:label 'rack row' .
    :a a ex:C1 ; ex:p1 7 .";

fn labelled() -> Broker {
    let broker = broker("concept a : Node { 2 concept H100 }\n concept b : Node { concept T4 }");
    load(&broker, "labels.ttl", LABELS);
    broker
}

fn describe(broker: &Broker, resource: &str) -> String {
    broker.query(&QueryRequest::new(format!("DESCRIBE {resource}"))).unwrap().body
}

#[test]
fn a_goal_may_call_a_class_or_a_property_by_its_label() {
    let broker = labelled();
    for goal in ["\"cooled node\"", "gpu: 'fast card'", "2 gpu: Speedy", "'rack row' >= 5", "cpus >= 1 or 'Kühlknoten'"]
    {
        assert_eq!(exact(&broker, goal), ["a"], "{goal}");
    }
}

#[test]
fn a_label_that_nothing_has_is_an_unknown_name() {
    assert_eq!(refusal(labelled().matches(&MatchRequest::new("'warm node'"))), Code::UnknownName);
}

#[test]
fn the_vocabulary_gives_both_the_label_and_the_comment() {
    let classes = labelled().vocabulary().unwrap().classes;
    let class = classes.iter().find(|class| class.name == "C1").unwrap();
    assert_eq!((class.label.as_deref(), class.comment.as_deref()), (Some("cooled node"), Some("Cooled by water.")));
}

#[test]
fn the_description_of_a_node_has_prefixes_and_only_named_classes() {
    let broker = broker("concept a : Node { concept H100 }");
    load(&broker, "a.ttl", "ex:GpuNode owl:equivalentClass [ owl:onProperty gm:hasGpu ; owl:someValuesFrom gm:Gpu ] .");
    let text = describe(&broker, ":a");
    assert!(text.contains("ex:GpuNode") && text.contains("gm:hasGpu"), "{text}");
    assert!(!text.contains("owl:onProperty") && !text.contains("_:") && !text.contains('['), "{text}");
}

#[test]
fn the_description_of_a_defined_class_is_enough_to_define_it_again() {
    let nodes =
        "concept a : Node { concept H100 { memory = 80GB } }\n concept b : Node { concept T4 { memory = 16GB } }";
    let first = broker(nodes);
    load(&first, "lab.owl", include_str!("../../ontologies/lab.ttl"));
    let second = broker(nodes);
    load(&second, "described.owl", &describe(&first, "<https://example.org/lab#LargeGpu>"));
    assert_eq!(exact(&second, "gpu: LargeGpu"), ["a"]);
}

#[test]
fn infer_false_leaves_derived_facts_out() {
    let site = Site::with("concept a : Node { concept H100 }");
    let server = site.serve(&[]);
    let ask = |infer| server.get(&format!("/sparql?query=ASK%7B%5B%5D+a+gm:Hopper%7D&infer={infer}")).json();
    assert_eq!(ask("true")["boolean"], true);
    assert_eq!(ask("false")["boolean"], false);
}
