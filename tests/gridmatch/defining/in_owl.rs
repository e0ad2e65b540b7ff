//! Classes that OWL expressions define.

use gridmatch::*;

use super::{LAB, booked, lab_with, members, reply};
use crate::fixture::*;

/// Turtle that defines a class of the nodes that meet all the restrictions.
fn node_class(name: &str, restrictions: &str) -> String {
    format!(":{name} owl:equivalentClass [ owl:intersectionOf ( gm:Node {restrictions} ) ] .\n")
}

fn on_gpus(restriction: &str) -> String {
    format!("[ a owl:Restriction ; owl:onProperty gm:hasGpu ; {restriction} ]")
}

const LARGE: &str = ":LargeGpu owl:equivalentClass [ owl:intersectionOf ( gm:Gpu [ owl:onProperty gm:memory ;
    owl:someValuesFrom [ owl:onDatatype xsd:integer ; owl:withRestrictions ( [ xsd:minInclusive 40000000000 ] ) ] ] ) ] .\n";

#[test]
fn a_qualified_cardinality_finds_members_and_rules_out_the_rest() {
    let class = node_class("Trainer", &on_gpus("owl:minQualifiedCardinality 4 ; owl:onClass :LargeGpu"));
    let broker = lab_with("a.ttl", &format!("{LARGE}{class}"));
    assert_eq!(members(&broker, "Trainer"), ["ampere-1", "ampere-2", "hopper-1", "instinct-1"]);
    assert_eq!(reply(&broker, "Trainer"), reply(&broker, "4 gpu: Gpu { memory >= 40GB }"));
}

#[test]
fn one_card_may_meet_two_restrictions_and_is_booked_once() {
    let both = on_gpus("owl:someValuesFrom :LargeGpu") + &on_gpus("owl:someValuesFrom gm:Hopper");
    let broker = broker("concept one : Node { cpus = 8, concept H100 { memory = 80GB } }");
    load(&broker, "a.ttl", &format!("{LARGE}{}", node_class("Both", &both)));
    assert_eq!(members(&broker, "Both"), ["one"]);
    assert_eq!(booked(&broker, "Both").2, 1);
    assert!(exact(&broker, "gpu: LargeGpu, gpu: Hopper").is_empty());
}

#[test]
fn two_cards_are_booked_where_no_one_card_meets_both_restrictions() {
    let both = on_gpus("owl:someValuesFrom :LargeGpu") + &on_gpus("owl:someValuesFrom gm:T4");
    let broker = lab_with("a.ttl", &format!("{LARGE}{}", node_class("Mixed", &both)));
    assert_eq!(booked(&broker, "Mixed"), ("workstation".to_owned(), 16, 2));
}

#[test]
fn a_complement_is_the_same_as_not() {
    let classes = node_class("GpuNode", &on_gpus("owl:someValuesFrom gm:Gpu"))
        + &node_class("CpuNode", "[ owl:complementOf :GpuNode ]");
    let broker = lab_with("a.ttl", &classes);
    assert_eq!(members(&broker, "CpuNode"), ["bigmem"]);
    assert_eq!(reply(&broker, "not GpuNode"), reply(&broker, "not gpu: Gpu"));
}

#[test]
fn a_member_that_gets_a_card_of_another_kind_leaves_and_the_card_stays_what_it_is() {
    let classes = node_class("Green", &on_gpus("owl:allValuesFrom gm:NvidiaGpu"))
        + &node_class("Single", &on_gpus("owl:maxCardinality 1"));
    let broker = lab_with("a.ttl", &classes);
    update(&broker, "INSERT DATA { :n a gm:Node ; gm:name 'n' ; gm:hasGpu :first . :first a gm:T4 }");
    assert!(ask(&broker, ":n a :Green, :Single"));
    update(&broker, "INSERT DATA { :n gm:hasGpu :second . :second a gm:MI210 }");
    assert!(!ask(
        &broker,
        "{ :n a :Green } UNION { :n a :Single } UNION { :second a gm:NvidiaGpu } UNION { :first owl:sameAs :second }"
    ));
}

#[test]
fn a_way_into_a_class_is_closed_under_not() {
    let broker = broker(LAB);
    broker.load(&LoadRequest::new([File::new("e.ttl", include_str!("../../../examples/extension.ttl"))])).unwrap();
    assert_eq!(
        exact(&broker, "not TrainingNode"),
        exact(&broker, "not (gpu: Gpu { memory >= 40GB }, network: InfiniBand)")
    );
    assert_eq!(exact(&broker, "not TrainingNode"), ["bigmem", "instinct-1"]);
}

#[test]
fn a_stated_member_of_an_owl_class_is_a_member() {
    let class = node_class("HopperNode", &on_gpus("owl:someValuesFrom gm:Hopper"));
    let broker = lab_with("a.ttl", &format!("{class} :said a :HopperNode ; gm:name 'said' ."));
    assert_eq!(names(&matches(&broker, "HopperNode"))[..2], ["hopper-1", "said"]);
    assert!(!names(&matches(&broker, "HopperNode")).contains(&"bigmem"));
}

#[test]
fn an_equivalent_property_is_ours_in_a_goal() {
    let broker = lab_with("a.ttl", ":hasCard owl:equivalentProperty gm:hasGpu .");
    assert_eq!(reply(&broker, "not hasCard: Gpu"), reply(&broker, "not gpu: Gpu"));
    assert_eq!(booked(&broker, "2 hasCard: Hopper").2, 2);
}

#[test]
fn a_definition_that_is_reasoned_with_gets_no_warning() {
    let foreign = "ex:Parent owl:equivalentClass [ owl:onProperty ex:child ; owl:someValuesFrom ex:Person ] .";
    let loaded = load(&broker(LAB), "a.ttl", &(node_class("GpuNode", &on_gpus("owl:minCardinality 1")) + foreign));
    assert_eq!(messages(&loaded.warnings), "");
}

#[test]
fn a_cycle_through_a_complement_is_refused() {
    assert_eq!(
        refusal(try_load(&broker(LAB), "a.ttl", &node_class("Odd", "[ owl:complementOf :Odd ]"))),
        Code::NegationCycle
    );
}
