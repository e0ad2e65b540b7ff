//! Validation against SHACL shapes. The meaning of each constraint is tested by the W3C's suite.

use super::*;

fn violations(reply: &Loaded) -> Vec<&str> {
    let mut found: Vec<_> =
        reply.warnings.iter().filter(|it| it.code() == Code::ShapeViolation).map(Error::message).collect();
    found.sort();
    found
}

fn violators(reply: &Loaded) -> Vec<&str> {
    violations(reply).into_iter().map(|message| message.split(' ').next().unwrap()).collect()
}

fn add(broker: &Broker, name: &str, text: &str) -> Loaded {
    broker.load(&request_for(name, text)).unwrap()
}

#[test]
fn shapes_in_the_files_validate_the_database() {
    let reply = check(&broker(LAB), "shapes.ttl", NEEDS_MEMORY);
    assert_eq!(violations(&reply), ["spare violates :Sized: gm:memory has 0 values, but needs at least 1"]);
}

#[test]
fn shapes_in_the_database_validate_the_files() {
    let broker = broker("");
    add(&broker, "shapes.ttl", NEEDS_MEMORY);
    assert_eq!(violators(&check(&broker, "lab.concepts", LAB)), ["spare"]);
}

#[test]
fn a_check_reports_a_violation_that_the_database_already_has_once() {
    let broker = broker(LAB);
    add(&broker, "shapes.ttl", NEEDS_MEMORY);
    assert_eq!(violators(&check(&broker, "more.concepts", "concept bare : Node { cpus = 1 }")), ["bare", "spare"]);
}

#[test]
fn a_derived_value_counts() {
    let broker = broker("concept n : Node { concept Host { memory = 1GiB } }\nconcept m : Node { cpus = 1 }");
    assert_eq!(violators(&check(&broker, "shapes.ttl", NEEDS_MEMORY)), ["m"]);
}

#[test]
fn individuals_that_are_the_same_count_once() {
    let shape = ":S sh:targetSubjectsOf :owner ; sh:property [ sh:path :owner ; sh:maxCount 1 ] .";
    let facts = ":a :owner :x, :y . :x owl:sameAs :y . :b :owner :x, :z . :b owl:sameAs :c .";
    assert_eq!(violators(&check(&broker(""), "a.ttl", &format!("{shape} {facts}"))), [":b"]);
}

#[test]
fn a_closed_shape_looks_only_at_what_is_stated() {
    let shape = ":S sh:targetNode :a, :b ; sh:closed true ; sh:property [ sh:path :p ] .";
    let facts = ":p rdfs:subPropertyOf :q . :a :p 1 . :b :q 1 .";
    assert_eq!(violators(&check(&broker(""), "a.ttl", &format!("{shape} {facts}"))), [":b"]);
}

#[test]
fn paths_of_every_kind_can_be_combined() {
    let path = "( [ sh:inversePath ( :p :q ) ] [ sh:oneOrMorePath [ sh:alternativePath ( :r :s ) ] ] [ sh:zeroOrOnePath :t ] )";
    let facts = ":a :p :b . :b :q :c . :a :r :d . :d :s :e . :e :r :d ; :t :f .";
    let text = format!(":S sh:targetNode :c ; sh:path {path} ; sh:maxCount 0 . {facts}");
    let expected = ":c violates :S: ^(:p/:q)/(:r|:s)+/:t? has 3 values, but may have at most 0";
    assert_eq!(violations(&check(&broker(""), "a.ttl", &text)), [expected]);
}

const CHAIN: &str = ":Link sh:property [ sh:path :next ; sh:node :Link ], [ sh:path :broken ; sh:maxCount 0 ] .";

#[test]
fn a_recursive_shape_holds_on_a_circle_in_the_data_unless_a_member_breaks_it() {
    let facts = ":a :next :b . :b :next :a . :c :next :d . :d :next :e . :e :next :c ; :broken true .";
    let reply = check(&broker(""), "a.ttl", &format!("{CHAIN} :Link sh:targetNode :a, :c, :d . {facts}"));
    assert_eq!(violators(&reply), [":c", ":d"]);
}

#[test]
fn a_recursive_shape_follows_a_long_chain() {
    let links: String = (0..10_000).map(|at| format!(":x{at} :next :x{} .\n", at + 1)).collect();
    let text = format!("{CHAIN} :Link sh:targetNode :x0 . {links} :x10000 :broken true .");
    assert_eq!(violators(&check(&reasoner(Inference::None), "a.ttl", &text)), [":x0"]);
}

#[test]
fn a_load_names_each_part_of_a_shape_that_is_not_used() {
    let deep: String = (0..64).map(|at| format!(":S{at} sh:node :S{} . ", at + 1)).collect();
    let deep = format!("sh:node :S1 . {deep} :S64 sh:class gm:Node");
    let broker = broker("");
    for (part, code, expected) in [
        ("sh:sparql [ sh:select 'SELECT' ]", Code::Unsupported, "sh:sparql of :S is ignored"),
        ("sh:rule [ a sh:TripleRule ]", Code::Unsupported, "sh:rule of :S is ignored"),
        ("sh:target [ a sh:SPARQLTarget ]", Code::Unsupported, "sh:target of :S is ignored"),
        ("sh:js [ sh:jsFunctionName 'f' ]", Code::Unsupported, "sh:js of :S is ignored"),
        ("sh:not :S", Code::Unsupported, "depends on its own negation"),
        ("sh:flags 'i'", Code::Unsupported, "it needs sh:pattern"),
        (&*deep, Code::Unsupported, "nested over 64 deep"),
        ("sh:name 's' . :T a sh:NodeShape ; sh:class gm:Node", Code::Unsupported, "the shape has no target"),
        ("sh:minCount 1", Code::BadValue, "needs a shape with sh:path"),
        ("sh:path :p ; sh:minCount 'one'", Code::BadValue, "takes a whole number"),
        ("sh:pattern '('", Code::BadValue, "is not a regular expression"),
        ("sh:in :a", Code::BadValue, "takes a list"),
        ("sh:node :Missing", Code::BadValue, "which nothing describes"),
        ("sh:property [ sh:maxCount 1 ]", Code::BadValue, "has no sh:path"),
        ("sh:path _:p . _:p sh:inversePath _:p", Code::BadValue, "contains itself"),
    ] {
        let warnings = add(&broker, "a.ttl", &format!(":S sh:targetClass gm:Node ; {part} .")).warnings;
        let is_named = warnings.iter().any(|it| it.code() == code && it.message().contains(expected));
        assert!(is_named, "{part}: {}", messages(&warnings));
    }
}

#[test]
fn an_ill_formed_parameter_is_reported_at_its_own_line() {
    let text =
        ":S sh:targetClass gm:Node ;\n sh:property [ sh:path :p ; sh:minCount 1 ],\n [ sh:path :q ; sh:minCount -1 ] .";
    let expected = "sh:minCount of the shape for :q takes a whole number of 0 or more, so it is ignored";
    assert_eq!(findings(&check(&broker(""), "a.ttl", text)), [(3, expected)]);
}

#[test]
fn loading_a_shape_reports_the_nodes_that_violate_it() {
    assert_eq!(violators(&add(&broker(LAB), "shapes.ttl", NEEDS_MEMORY)), ["spare"]);
}

#[test]
fn an_import_reports_only_the_violations_that_it_causes() {
    let broker = broker(LAB);
    add(&broker, "shapes.ttl", NEEDS_MEMORY);
    let reply = try_import(&broker, "csv", "name,cpus,memory\nfull,4,8GiB\nbare,4,\n").unwrap();
    assert_eq!(violators(&reply), ["bare"]);
}

#[test]
fn editing_a_file_of_shapes_does_not_repeat_their_violations() {
    let broker = broker(LAB);
    add(&broker, "shapes.ttl", NEEDS_MEMORY);
    let larger = ":Large sh:targetClass gm:Node ; sh:property [ sh:path gm:totalCPUs ; sh:minInclusive 32 ] .";
    assert_eq!(violators(&add(&broker, "shapes.ttl", &format!("{larger} {NEEDS_MEMORY}"))), ["workstation"]);
}

#[test]
fn a_load_reports_the_new_violations_that_two_whole_checks_differ_by() {
    let broker = reasoner(Inference::Owl);
    let shapes = ":A sh:targetSubjectsOf :p ; sh:property [ sh:path ( :p [ sh:inversePath :q ] :r ) ; sh:minCount 1 ] .
        :B sh:targetObjectsOf :q ; sh:property [ sh:path [ sh:zeroOrMorePath :r ] ; sh:maxCount 2 ] .";
    add(&broker, "shapes.ttl", shapes);
    let whole = || check(&broker, "empty.ttl", "");
    let mut random = fastrand::Rng::with_seed(17);
    let mut facts = vec![String::new(); 7];
    let mut reported = 0;
    for _ in 0..150 {
        let property = random.choice([":p", ":q", ":r", ":p", ":q", ":r", "owl:sameAs"]).unwrap();
        facts[random.usize(..7)] = format!(":n{} {property} :n{} .", random.u8(..6), random.u8(..6));
        let before = whole();
        let loaded = add(&broker, "facts.ttl", &facts.concat());
        let after = whole();
        let mut expected = violations(&after);
        expected.retain(|it| !violations(&before).contains(it));
        assert_eq!(violations(&loaded), expected, "{facts:?}");
        reported += expected.len();
    }
    assert!(reported > 30, "{reported}");
}
