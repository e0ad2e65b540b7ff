//! Misspelt and undeclared terms.

use super::*;

#[test]
fn a_misspelt_term_is_reported_with_its_line_and_a_suggestion() {
    let broker = broker("");
    for (statement, suggestion) in [
        ("[] owl:onProperty gm:hasGpu ; owl:someValueFrom gm:Gpu", "`owl:someValuesFrom`"),
        (":X rdfs:subclassOf gm:Node", "`rdfs:subClassOf`"),
        ("[] xsd:minInclusiv 4", "`xsd:minInclusive`"),
        (":a :p '4'^^xsd:interger", "`xsd:integer`"),
        (":X owl:subClassOf gm:Node", "`rdfs:subClassOf`"),
        (":a rdf:lable 'a'", "`rdfs:label`"),
        (":S sh:minCont 1", "`sh:minCount`"),
        (":a <http://www.w3.org/2004/02/skos/core#prefLable> 'a'", "`skos:prefLabel`"),
        (":v a <http://www.w3.org/2003/11/swrl#Varible>", "`swrl:Variable`"),
        (":X a <https://www.w3.org/2002/07/owl#Class>", "<http://www.w3.org/2002/07/owl#>"),
        (":X rdfs:subClassOf gm:Linxu", "`Linux`"),
        (":BigNode a owl:Class . :Huge rdfs:subClassOf :BigNod", "`:BigNode`"),
        (":Huge rdfs:subClassOf :Node", "`gm:Node`"),
        ("ex:Big a owl:Class . [ owl:unionOf ( ex:Bigg gm:Gpu ) ] rdfs:subClassOf ex:Big", "`ex:Big`"),
        (":scratch a owl:DatatypeProperty . :a :scrach 4", "`:scratch`"),
    ] {
        let reply = check(&broker, "a.ttl", &format!("\n# {statement}\n{statement} ."));
        let is_reported = matches!(findings(&reply)[..], [(3, message)] if message.contains(suggestion));
        assert!(is_reported && !reply.verdict.unwrap().passed, "{statement}: {}", messages(&reply.warnings));
    }
}

#[test]
fn a_misspelt_class_in_a_rule_is_reported_with_its_line() {
    let broker = broker("class BigNode : Node");
    let reply = check(&broker, "a.rules", "[big: (?n gm:totalCPUs 128)\n -> (?n rdf:type :BigNod)]");
    assert_eq!(findings(&reply), [(2, "the class :BigNod is used once and never declared; did you mean `:BigNode`?")]);
}

#[test]
fn a_misspelt_standard_term_in_a_rule_is_reported_by_a_load() {
    let reply = load(&broker(""), "a.rules", "\n[(?a rdfs:subclassOf ?b) -> (?b :above ?a)]");
    assert_eq!(findings(&reply), [(2, "rdfs:subclassOf is not a term of RDF Schema; did you mean `rdfs:subClassOf`?")]);
}

#[test]
fn a_misspelt_term_in_rdf_xml_is_reported_with_its_line() {
    let text =
        "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#' xmlns:o='http://www.w3.org/2002/07/owl#'>
        <o:Class rdf:about='urn:example:A'>
        <o:disjointWiht rdf:resource='urn:gridmatch:Node'/></o:Class></rdf:RDF>";
    let expected = "owl:disjointWiht is not a term of OWL; did you mean `owl:disjointWith`?";
    assert_eq!(findings(&check(&broker(""), "a.rdf", text)), [(3, expected)]);
}

#[test]
fn a_class_that_is_declared_or_used_again_or_somebody_elses_is_no_slip() {
    let broker = broker("class Known : Node");
    load(&broker, "a.rules", "[(?n rdf:type :InARule) -> (?n :seen true)]");
    let text = ":a a :Known, :Twice, :InARule, <http://xmlns.com/foaf/0.1/Person>, <urn:other:Thing> .
        :b a :Twice ; :undeclared 1 ; rdf:_1 :a .";
    assert_eq!(findings(&check(&broker, "a.ttl", text)), []);
}

#[test]
fn a_slip_in_the_database_is_not_held_against_other_files() {
    let broker = broker("");
    load(&broker, "old.ttl", ":X rdfs:subclassOf :Lone . :a a :Alone .");
    assert!(check(&broker, "new.ttl", ":Y rdfs:subClassOf gm:Node .").verdict.unwrap().passed);
}

#[test]
fn a_language_tag_is_part_of_a_functional_propertys_value() {
    let broker = broker("");
    let facts = ":tag a owl:FunctionalProperty . :a :tag 'cold'@en, 'cold' . :b :tag 'cold'@en, 'hot'@en .
        :c :tag 'cold'@en, 'cold'@de . :d :tag 'cold'@en, 'cold'@EN . :e :tag 'cold'@en, 'cold'^^:unknown .";
    load(&broker, "tags.ttl", facts);
    assert_eq!(rows(&broker, "SELECT ?x { ?x gm:contradiction ?why }"), ["a", "b", "c"]);
}
