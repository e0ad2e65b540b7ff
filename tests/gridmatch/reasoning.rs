//! Ontologies and rules. R1 and so on are cases that users of other reasoners have met.

use gridmatch::*;

use crate::fixture::*;

fn proof(broker: &Broker, fact: [&str; 3]) -> Result<Vec<ProofLine>> {
    broker.why(&WhyRequest::new(fact[0], fact[1], fact[2])).map(|reply| reply.proof)
}

fn warnings(text: &str) -> String {
    messages(&load(&broker(""), "mine.ttl", text).warnings)
}

/// What rules derive for `:out`, given the facts.
fn derived(facts: &str, rules: &str) -> Vec<String> {
    let broker = reasoner(Inference::Owl);
    load(&broker, "facts.ttl", facts);
    load(&broker, "mine.rules", rules);
    rows(&broker, "SELECT ?s ?o { ?s :out ?o }")
}

#[test]
fn r1_a_fact_with_two_proofs_goes_only_with_the_second() {
    let facts = ":n a gm:Node ; gm:name 'n' ; ex:has :g1 . :g1 a :CardX . :DataCentre rdfs:subClassOf gm:Gpu .";
    let (first, second) = (":CardX rdfs:subClassOf gm:Ampere .", ":CardX rdfs:subClassOf :DataCentre .");
    let state = |broker: &Broker| {
        (
            rows(broker, "SELECT * { ?s ?p ?o FILTER(isIRI(?s) && isIRI(?o)) }"),
            exact(broker, "has: Gpu"),
            exact(broker, "has: Ampere"),
        )
    };
    let fresh = |links: &str| {
        let broker = broker("");
        load(&broker, "facts.ttl", &format!("{facts} {links}"));
        broker
    };
    let (both, changing) = (format!("{first} {second}"), fresh(&format!("{first} {second}")));
    for (change, left, expected) in [("DELETE", first, second), ("DELETE", second, ""), ("INSERT", &*both, &*both)]
        .into_iter()
        .zip([(1, 0), (0, 0), (1, 1)])
        .map(|((verb, links, left), expected)| (format!("{verb} DATA {{ {links} }}"), left, expected))
    {
        update(&changing, &change);
        let now = state(&changing);
        assert_eq!((now.1.len(), now.2.len()), expected, "{change}");
        assert!(now == state(&fresh(left)), "{change}");
    }
}

#[test]
fn r2_a_cycle_gives_a_finite_proof_and_does_not_keep_itself_alive() {
    let broker = broker("");
    load(&broker, "cards.ttl", "gm:Gpu owl:equivalentClass :GraphicsCard . :g1 a gm:Gpu .");
    let lines = proof(&broker, ["g1", "a", "GraphicsCard"]).unwrap();
    let leaves: Vec<_> = lines
        .iter()
        .filter(|line| line.rule.is_none())
        .map(|line| format!("{} in {}", line.fact, line.sources[0]))
        .collect();
    assert_eq!(leaves, ["gm:Gpu owl:equivalentClass :GraphicsCard in cards.ttl", ":g1 rdf:type gm:Gpu in cards.ttl"]);
    update(&broker, "DELETE DATA { :g1 a gm:Gpu }");
    assert!(!ask(&broker, ":g1 a ?class"));
}

#[test]
fn a_rule_that_multiplies_the_schema_is_stopped_by_name() {
    let broker = reasoner(Inference::Owl);
    load(&broker, "marks.ttl", &String::from_iter((0..200).map(|number| format!(":m{number} :mark 1 ."))));
    let rule = "[cube: (?a :mark ?i) (?b :mark ?j) (?c :mark ?k) (?x rdf:type :Go) -> (?a ?b ?c)]";
    try_load(&broker, "cube.rules", rule).unwrap();
    let error = try_load(&broker, "go.ttl", ":x a :Go .").unwrap_err();
    assert!(error.code() == Code::RuleBudget && error.message().contains("`cube`"), "{error}");
}

#[test]
fn r3_a_runaway_rule_is_stopped_by_name_and_changes_nothing() {
    let broker = reasoner(Inference::Owl);
    load(&broker, "start.ttl", ":x :rank 0 .");
    let error = try_load(&broker, "up.rules", "[climb: (?x :rank ?n) addOne(?n, ?m) -> (?x :rank ?m)]").unwrap_err();
    assert!(error.code() == Code::RuleBudget && error.message().contains("`climb`"), "{error}");
    assert_eq!(rows(&broker, "SELECT ?n { :x :rank ?n }"), ["0"]);
    assert!(broker.status().unwrap().sources.iter().all(|source| source.name != "up.rules"));
}

#[test]
fn why_takes_values_in_any_unit_and_says_when_a_fact_does_not_hold() {
    let broker = broker("concept n1 : Node { concept Host { memory = 1GiB } }");
    assert_eq!(proof(&broker, ["n1", "memory", "1024MiB"]).unwrap()[0].rule.as_deref(), Some("inherit"));
    assert_eq!(proof(&broker, [":n1", "rdf:type", "gm:Gpu"]).unwrap_err().code(), Code::NotEntailed);
    assert_eq!(proof(&broker, ["n9", "a", "Node"]).unwrap_err().code(), Code::UnknownName);
}

#[test]
fn a_class_can_be_defined_by_a_facet_and_follows_the_data() {
    let broker = broker("concept big : Node { memory = 40GB }\n concept small : Node { memory = 39GB }");
    let range = "[ owl:onDatatype xsd:integer ; owl:withRestrictions ( [ xsd:minInclusive 40000000000 ] ) ]";
    load(
        &broker,
        "roomy.ttl",
        &format!(":Roomy owl:equivalentClass [ owl:onProperty gm:memory ; owl:someValuesFrom {range} ] ."),
    );
    assert_eq!(exact(&broker, "Roomy"), ["big"]);
    update(&broker, "DELETE WHERE { :big gm:memory ?m } ; INSERT DATA { :small gm:memory 41000000000 }");
    assert_eq!(exact(&broker, "Roomy"), ["small"]);
}

#[test]
fn lists_may_have_any_length() {
    let classes: String = (0..300).map(|at| format!(":C{at} ")).collect();
    let links: String = (0..40).map(|at| format!(":x{at} :p{at} :x{} . ", at + 1)).collect();
    let chain: String = (0..40).map(|at| format!(":p{at} ")).collect();
    let types = classes.trim().replace(' ', ", ");
    let facts = format!(
        ":All owl:intersectionOf ({classes}) . :a a {types} . :b a :C0 . :out owl:propertyChainAxiom ({chain}) . {links}"
    );
    assert_eq!(derived(&facts, "(?x rdf:type :All) -> (?x :out 1) ."), ["a 1", "x0 x40"]);
}

#[test]
fn a_contradiction_names_the_clashing_facts_and_their_sources_and_matches_nothing_extra() {
    let broker = broker("concept n : Node { concept Ubuntu }");
    let said = messages(&load(&broker, "typo.ttl", "<urn:gridmatch:user:n/os0> a gm:Windows .").warnings);
    for part in [
        "is in two disjoint classes",
        "rdf:type gm:Ubuntu (site.concepts)",
        "rdf:type gm:Windows (typo.ttl)",
        "owl:disjointWith",
    ] {
        assert!(said.contains(part), "{part} is not in: {said}");
    }
    assert_eq!(
        (
            exact(&broker, "os: Solaris").len(),
            exact(&broker, "gpu: Gpu").len(),
            broker.status().unwrap().contradictions
        ),
        (0, 0, 1)
    );
}

#[test]
fn a_load_warns_of_an_authors_mistakes() {
    for (text, expected) in [
        (":X rdfs:subClassOf gm:Linxu .", "gm:Linxu is not in the foundation ontology; did you mean `Linux`?"),
        (":n gm:cpus 4 .", "gm:cpus is not in the foundation ontology"),
        (":X rdfs:subClassOf gm:Debian, gm:Windows .", ":X can have no members"),
        (":n gm:memory '512GB' .", "is not a number"),
        (":n :born 'May'^^xsd:date .", "is not a valid value of its datatype"),
        (":p rdfs:range xsd:integer . :n :p 'x' .", "has a value of the wrong datatype"),
        (
            ":X rdfs:subClassOf [ owl:unionOf (:A :B) ] .",
            "owl:unionOf as something that follows from a class adds no facts about its members",
        ),
        ("[ owl:onProperty :p ; owl:hasSelf true ] rdfs:subClassOf :X .", "owl:hasSelf as a way into a class"),
        ("ex:o owl:imports ex:other .", "imports ex:other, which no loaded source declares"),
    ] {
        assert!(warnings(text).contains(expected), "{text}: {}", warnings(text));
    }
    assert_eq!(
        warnings("ex:o owl:imports ex:other . ex:other a owl:Ontology . [ owl:unionOf (:A :B) ] rdfs:subClassOf :X ."),
        ""
    );
}

#[test]
fn check_fails_on_mistakes_and_loads_nothing() {
    let site = Site::new();
    site.write("bad.ttl", format!("{TURTLE} :X rdfs:subClassOf gm:Linxu ."));
    site.write("good.ttl", format!("{TURTLE} :X rdfs:subClassOf gm:Linux ."));
    assert_eq!((site.run(&["check", "bad.ttl"]).status, site.run(&["check", "good.ttl"]).status), (2, 0));
    assert!(!site.path("site.db").exists());
}

#[test]
fn rules_have_jenas_syntax_and_built_ins() {
    let facts = ":a :n 4 ; :m 6 ; :text 'node-17' ; :list (:p :q :r) . :b :n 1.5 .";
    for (rules, expected) in [
        ("@prefix x: <urn:gridmatch:user:>. [(?s x:out ?n) (?s x:out 0) <- (?s x:m ?n)]", &["a 0", "a 6"][..]),
        ("-> (:c :out 'axiom') .", &["c axiom"]),
        ("[(?s :n ?n) greaterThan(?n, 2) le(?n, 4) -> (?s :out ?n)]", &["a 4"]),
        (
            "[(?s :n ?n) (?s :m ?m) sum(?n, ?m, ?t) product(?t, 2, ?u) difference(?u, 1, ?v) max(?v, 3, ?w) -> (?s :out ?w)]",
            &["a 19"],
        ),
        ("[(?s :n ?n) (?s :m ?m) average(?n, ?m, ?t) -> (?s :out ?t)]", &["a 5"]),
        (
            r"[(?s :text ?t) regex(?t, '(\\w+)-(\\d+)', ?w, ?d) strConcat(?d, '/', ?w, ?o) -> (?s :out ?o)]",
            &["a 17/node"],
        ),
        ("[(?s :list ?l) listLength(?l, ?n) listEntry(?l, 1, ?e) listContains(?l, :r) -> (?e :out ?n)]", &["q 3"]),
        ("[(?s :n ?n) isLiteral(?n) notBNode(?s) isDType(?n, xsd:integer) -> (?s :out 1)]", &["a 1"]),
        ("[(?s :n ?n) noValue(?s, :m) -> (?s :out ?n)]", &["b 1.5"]),
        (
            "[(?s :n ?n) noValue(?s, rdf:type, :Big) -> (?s rdf:type :Small) (?s :out 0)] [(?s :m ?m) -> (?s rdf:type :Big)]",
            &["b 0"],
        ),
        (
            "[(?s :n ?n) makeTemp(?t) -> (?s :t ?t) (?t :v ?n)] [(?s :t ?t) (?t :v ?v) -> (?s :out ?v)]",
            &["a 4", "b 1.5"],
        ),
    ] {
        assert_eq!(derived(facts, rules), expected, "{rules}");
    }
}

#[test]
fn rules_are_replaced_like_any_source_and_survive_a_restart() {
    let site = Site::with("concept n : Node { cpus = 4 }");
    let rule = |class| format!("[(?n gm:totalCPUs ?c) makeTemp(?t) -> (?n :tag ?t) (?t rdf:type :{class})]");
    let (broker, tag) = (site.open(), "SELECT ?t ?c { :n :tag ?t . ?t a ?c }");
    load(&broker, "tag.rules", &rule("Old"));
    load(&broker, "tag.rules", &rule("New"));
    assert!(matches!(&rows(&broker, tag)[..], [row] if row.ends_with(" New")));
    assert_eq!(rows(&site.open(), tag), rows(&broker, tag), "the same rule and bindings make the same node");
}

#[test]
fn rules_that_we_cannot_honour_are_refused_by_name() {
    let broker = broker("concept n : Node { }");
    for (rules, code, names) in [
        ("[r: (?x :p ?y) -> remove(0)]", Code::Unsupported, &["remove"][..]),
        ("[r: (?x :p ?y) now(?t) -> (?x :q ?t)]", Code::UnknownName, &["now"]),
        ("[r: (?x :p ?y) lesThan(?y, 1) -> (?x :q ?y)]", Code::UnknownName, &["lesThan", "lessThan"]),
        (
            "[one: (?x rdf:type gm:Node) noValue(?x, :a) -> (?x :b 1)] [two: (?x :b 1) -> (?x :a 1)]",
            Code::NegationCycle,
            &["one", "two"],
        ),
    ] {
        let error = try_load(&broker, "mine.rules", rules).unwrap_err();
        assert!(
            error.code() == code && names.iter().all(|name| format!("{error:?}").contains(name)),
            "{rules}: {error:?}"
        );
    }
    load(&broker, "mine.rules", "[tag: (?x rdf:type gm:Node) noValue(?x, rdf:type, :A) -> (?x rdf:type :B)]");
    let error = try_load(&broker, "cycle.ttl", ":B rdfs:subClassOf :A .").unwrap_err();
    assert!(
        error.code() == Code::NegationCycle && format!("{error:?}").contains("tag"),
        "a schema can close the cycle too: {error:?}"
    );
}

#[test]
fn a_long_rule_in_the_worst_order_stays_within_the_budget() {
    let facts: String = (0..2000).map(|at| format!(":x{at} a :T ; :next :x{} . ", at + 1)).collect();
    let body =
        "(?a rdf:type :T) (?b rdf:type :T) (?c rdf:type :T) (?d rdf:type :T) (?c :next ?d) (?a :next ?b) (?b :next ?c)";
    assert_eq!(derived(&facts, &format!("[{body} -> (?a :out ?d)]")).len(), 1997);
}

#[test]
fn negation_compares_numbers_by_value_as_patterns_do() {
    let facts = ":a :seven 7 ; :p '08'^^xsd:int . :b :seven 7 ; :p 9 .";
    for negation in ["noValue", "unstated"] {
        for test in [format!("{negation}(?x, :p, 8)"), format!("addOne(?n, ?m) {negation}(?x, :p, ?m)")] {
            let broker = reasoner(Inference::Owl);
            load(&broker, "facts.ttl", facts);
            load(&broker, "mine.rules", &format!("[r: (?x :seven ?n) {test} -> (?x :out 1)]"));
            let lacking = || rows(&broker, "SELECT ?x { ?x :out 1 }");
            assert_eq!(lacking(), ["b"], "{test}");
            update(&broker, "INSERT DATA { :b :p 8.0 }");
            assert!(lacking().is_empty(), "{test}");
            update(&broker, "DELETE WHERE { :a :p ?value }");
            assert_eq!(lacking(), ["a"], "{test}");
        }
    }
}

#[test]
fn a_class_is_found_empty_however_often_the_restriction_that_it_clashes_with_is_written() {
    let restriction = "[ a owl:Restriction ; owl:onProperty :p ; owl:someValuesFrom :C ]";
    let others =
        |from: usize| String::from_iter((from..from + 4).map(|n| format!(":D{n} rdfs:subClassOf {restriction} . ")));
    for axiom in [
        format!(":B owl:disjointWith {restriction} ."),
        format!("{restriction} owl:disjointWith :B ."),
        format!(":B owl:complementOf {restriction} ."),
    ] {
        let found = warnings(&format!("{} {axiom} {} :X rdfs:subClassOf :B, {restriction} .", others(0), others(4)));
        assert!(found.contains(":X can have no members"), "{axiom}: {found}");
    }
}

#[test]
fn a_hierarchy_too_deep_for_the_budget_is_refused_with_the_property_that_causes_it() {
    let chain = String::from_iter((0..3_000).map(|n| format!(":C{} rdfs:subClassOf :C{n} .\n", n + 1)));
    let error = try_load(&reasoner(Inference::Rdfs), "chain.ttl", &chain).unwrap_err();
    assert_eq!(error.code(), Code::RuleBudget);
    assert!(error.help().unwrap().contains("rdf-schema#subClassOf> is transitive"), "{error:?}");
}
