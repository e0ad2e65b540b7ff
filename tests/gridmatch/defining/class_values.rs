//! The values that members inherit from the bodies of their classes.

use crate::fixture::*;

fn cpus(broker: &gridmatch::Broker) -> Vec<String> {
    rows(broker, "SELECT ?name ?cpus { ?node a gm:Node ; gm:name ?name ; gm:totalCPUs ?cpus }")
}

#[test]
fn a_member_inherits_a_value_unless_it_or_a_subclass_gives_another() {
    let broker = broker(
        "class BigNode : Node { cpus = 64 }
         class HugeNode : BigNode { cpus = 128 }
         concept a : BigNode
         concept b : BigNode { cpus = 60 }
         concept c : HugeNode",
    );
    assert_eq!(cpus(&broker), ["a 64", "b 60", "c 128"]);
}

#[test]
fn values_of_an_additive_property_all_count() {
    let broker = broker("class Fast : Node { feature = fast }\nconcept a : Fast { feature = new }");
    assert_eq!(exact(&broker, "feature = fast, feature = new"), ["a"]);
}

#[test]
fn a_card_inherits_from_its_model() {
    let broker = broker("class Z900 : Hopper { memory = 96GB }\nconcept a : Node { concept Z900 }");
    assert_eq!(exact(&broker, "gpu { memory >= 90GB }"), ["a"]);
}

#[test]
fn a_value_comes_and_goes_with_a_defined_class() {
    let broker = broker("class Dear = cpus >= 64\nclass Dear { cost = 10 }");
    load(&broker, "n.concepts", "concept a : Node { cpus = 64 }");
    assert_eq!(exact(&broker, "cost = 10"), ["a"]);
    load(&broker, "n.concepts", "concept a : Node { cpus = 8 }");
    assert!(!ask(&broker, "?node a gm:Node ; gm:cost ?any"));
}

#[test]
fn a_changed_value_reaches_the_members() {
    let broker = broker("class BigNode : Node { cpus = 64 }");
    load(&broker, "n.concepts", "concept a : BigNode");
    load(&broker, "site.concepts", "class BigNode : Node { cpus = 96 }");
    assert_eq!(cpus(&broker), ["a 96"]);
}

#[test]
fn a_value_that_closes_a_cycle_through_negation_is_refused() {
    let broker = broker("class Cheap : Node");
    load(&broker, "a.rules", "[r: (?n gm:totalCPUs ?c) noValue(?n, gm:cost) -> (?n rdf:type :Cheap)]");
    assert_eq!(
        refusal(try_load(&broker, "site.concepts", "class Cheap : Node { cost = 1 }")),
        gridmatch::Code::NegationCycle
    );
}
