//! A site's own vocabulary that is mapped onto ours behaves like ours.

use super::*;

#[test]
fn nodes_of_one_name_at_two_mapped_sites_are_two_machines() {
    let nodes = "ex:a a gm:Node ; gm:name 'n1' ; ex:location 'Linz' ; gm:totalCPUs 8 ; gm:hasGpu [ a gm:H100 ] .
        ex:b a gm:Node ; gm:name 'n1' ; ex:location 'Graz' ; gm:totalCPUs 128 .";
    let mappings = [
        ("map.ttl", "ex:location rdfs:subPropertyOf gm:site ."),
        ("map.ttl", "ex:location owl:equivalentProperty gm:site ."),
        ("map.rules", "[map: (?node <urn:example:location> ?place) -> (?node gm:site ?place)]"),
    ];
    for (name, mapping) in mappings {
        let site = Site::new();
        let broker = site.open();
        load(&broker, "lab.ttl", nodes);
        load(&broker, name, mapping);
        for broker in [&broker, &site.open()] {
            assert_eq!(node_keys(broker), ["Graz/n1", "Linz/n1"], "{mapping}");
            assert_eq!(refusal(book(broker, "gpu: H100, cpus >= 100")), Code::NoMatch);
        }
        broker.unload(name).unwrap();
        assert_eq!(node_keys(&broker), ["n1"]);
    }
}

#[test]
fn a_mapped_capability_displaces_the_models_and_only_while_it_is_there() {
    let broker = broker("");
    let capabilities = || rows(&broker, "SELECT ?version { [] gm:hasGpu/gm:computeCapability ?version }");
    load(
        &broker,
        "lab.ttl",
        "ex:cc rdfs:subPropertyOf gm:computeCapability . ex:n a gm:Node ; gm:hasGpu ex:card . ex:card a gm:A100 .",
    );
    update(&broker, "INSERT DATA { <urn:example:card> <urn:example:cc> '7.0' }");
    assert_eq!(capabilities(), ["7.0"]);
    update(&broker, "DELETE WHERE { ?card <urn:example:cc> ?version }");
    assert_eq!(capabilities(), ["8.0"]);
}

#[test]
fn a_node_with_a_mapped_host_is_not_its_own_host_and_does_not_take_the_hosts_name() {
    let broker = broker("");
    let text = "ex:on rdfs:subPropertyOf gm:hasHost . ex:label rdfs:subPropertyOf gm:name .
        ex:n a gm:Node ; ex:label 'n1' ; ex:on ex:host . ex:host ex:label 'big' ; gm:totalCPUs 8 .";
    load(&broker, "lab.ttl", text);
    assert_eq!(rows(&broker, "SELECT ?host { <urn:example:n> gm:hasHost ?host }"), ["urn:example:host"]);
    assert_eq!(exact(&broker, "cpus = 8"), ["n1"]);
}

#[test]
fn a_mapped_revocation_keeps_an_activity_from_running() {
    let broker = broker("");
    let text = "ex:banned rdfs:subPropertyOf gm:revoked . ex:tool a gm:Activity ; ex:banned true .
        ex:n a gm:Node ; gm:hasDeployment [ gm:deploys ex:tool ] .";
    load(&broker, "lab.ttl", text);
    assert!(!ask(&broker, "?node gm:runs ?tool"));
}

#[test]
fn a_rule_that_derives_another_value_from_a_default_is_not_refused() {
    let broker = broker("concept n1 : Node { concept A100 }");
    load(&broker, "odd.rules", "[odd: (?card gm:computeCapability '8.0') -> (?card gm:computeCapability '8.00')]");
    assert_eq!(exact(&broker, "gpu: A100"), ["n1"]);
}
