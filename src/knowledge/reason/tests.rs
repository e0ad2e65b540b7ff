//! Checks incremental reasoning against a naive closure, over random changes to facts and rules.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;

use super::join::{Flow, Join, Workspace};
use super::view::View;
use super::{Program, builtins, compile, maintain};
use crate::base::property_tests::{seeded, sequence};
use crate::base::vocab::{owl, rdf};
use crate::knowledge::store::{Action, Edit, Index, RdfFormat, SourceInfo, SourceKind, Sources, Store, parse_rdf};

const HEADER: &str = "@prefix : <urn:gridmatch:user:> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
    @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
    @prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .";

const OWL_RULES: &str = concat!(include_str!("../../../rules/rdfs.rules"), include_str!("../../../rules/owl.rules"));

const RULES: [&str; 12] = [
    "[a: (?x :p0 ?y) (?y :p1 ?z) -> (?x :p2 ?z) (?z rdf:type :C0)]",
    "[b: (?x rdf:type :C1) noValue(?x, :p0) -> (?x :lonely 1)]",
    "[c: (?x :p1 ?y) noValue(?y, :lonely) -> (?x :social ?y)]",
    "[d: (?x :size ?n) lessThan(?n, 3) addOne(?n, ?m) -> (?x :size ?m)]",
    "[e: (?x :p2 ?y) notEqual(?x, ?y) makeSkolem(?link, ?x, ?y) -> (?link :from ?x) (?link :to ?y)]",
    "[f: (?x rdf:type :C2) unstated(?x, :size) -> (?x :size 0)]",
    "[g: (?c owl:unionOf ?list) listLength(?list, ?n) -> (:report :length ?n)]",
    "[h: (?x :p3 ?y) (?y :p3 ?z) -> (?x :p3 ?z)]",
    "[i: (?x :p1 ?y) (?y :p1 ?z) notEqual(?y, :x0) -> (?x :p1 ?z)]",
    "[j: (?p :mirror ?q) (?x ?p ?y) -> (?y ?q ?x) (:report :mirrored ?p)]",
    "[k: (?x :p0 ?y) -> (?y :p3 ?x) (?x rdf:type :C3)]",
    "[l: (?x rdf:type :C4) unstated(?any, :p2, ?x) -> (?x :unlinked 1)]",
];

/// Runs every rule on all facts until nothing is new. Then repeats that, with negation evaluated against the last
/// result, until the result stops changing.
fn naive_closure(store: &mut Store, program: &Program) -> Index {
    let mut workspace = Workspace { terms: &mut store.terms, memo: Default::default(), fuel: u64::MAX };
    let mut negated = Index::default();
    loop {
        let mut facts = Index::from(Sources::default().diff_given(&store.sources).added);
        loop {
            let view = View { facts: &facts, sources: &store.sources, negated: &negated };
            let mut found = Vec::new();
            for rule in program.rules() {
                _ = Join::new(rule, view, None, &mut workspace).run(&mut |join| {
                    found.extend(rule.head.iter().filter_map(|atom| join.bindings.fact(atom)));
                    Flow::Continue(())
                });
            }
            if facts.insert(found).is_empty() {
                break;
            }
        }
        if negated.diff(&facts).len() == 0 {
            return facts;
        }
        negated = facts;
    }
}

/// Generates a fact or an axiom in Turtle, over a vocabulary small enough that statements interact.
fn statement() -> impl Strategy<Value = String> {
    let names = |stem: &'static str, count: u8| (0..count).prop_map(move |number| format!(":{stem}{number}"));
    let classes = prop::array::uniform3(names("C", 6));
    let properties = prop::array::uniform3(names("p", 4));
    let individuals = prop::array::uniform2(names("x", 7));
    (0..41_u8, classes, properties, individuals, 0..4_usize).prop_map(
        |(form, [c, d, e], [p, q, r], [x, y], variant)| match form {
            0..=7 => format!("{x} {p} {y} ."),
            8..=13 => format!("{x} a {c} ."),
            14..=16 => format!("{c} rdfs:subClassOf {d} ."),
            17 => format!("{c} owl:equivalentClass {d} ."),
            18 => format!("{p} rdfs:subPropertyOf {q} ."),
            19 => format!("{p} rdfs:{} {c} .", ["domain", "range"][variant % 2]),
            20 => format!(
                "{p} a owl:{}Property .",
                ["Transitive", "Symmetric", "Functional", "InverseFunctional"][variant]
            ),
            21 => format!("{p} owl:inverseOf {q} ."),
            22 => format!("{p} owl:propertyChainAxiom ({q} {r} {p}) ."),
            23 => format!("{c} owl:intersectionOf ({d} {e}) ."),
            24 => format!("{c} owl:unionOf ({d} {e}) ."),
            25 => format!("[ owl:onProperty {p} ; owl:someValuesFrom {c} ] rdfs:subClassOf {d} ."),
            26 => format!("{c} rdfs:subClassOf [ owl:onProperty {p} ; owl:allValuesFrom {d} ] ."),
            27 => format!("{c} owl:equivalentClass [ owl:onProperty {p} ; owl:hasValue {x} ] ."),
            28 => format!("{x} owl:sameAs {y} ."),
            29 => format!("{c} owl:hasKey ({p} :size) ."),
            30 => format!("{c} owl:disjointWith {d} ."),
            31 => format!(
                "{c} owl:onProperty :size ; owl:someValuesFrom [ owl:onDatatype xsd:integer ; \
             owl:withRestrictions ([ xsd:minInclusive 2 ]) ] ."
            ),
            32 => format!("{p} :mirror {q} ."),
            33 => format!(":kind rdfs:subPropertyOf rdf:type . {x} :kind {c} ."),
            34 => format!(":narrows rdfs:subPropertyOf rdfs:subClassOf . {c} :narrows {d} ."),
            35 => format!("{x} {p} {y} . {y} {p} :x0 . :x0 {p} :x{variant} ."),
            36 => format!("{c} rdfs:subClassOf [ owl:onProperty :p0 ; owl:someValuesFrom :C0 ] .").repeat(variant + 2),
            _ => format!("{x} :size {variant} ."),
        },
    )
}

#[derive(Clone, Debug)]
enum Change {
    /// Replaces the user's rules with these.
    Rules(Vec<&'static str>),
    /// Takes the statements at the `removed` positions out of a source, where it has any, and appends others.
    Facts { source: usize, removed: Vec<usize>, added: Vec<String> },
}

fn change() -> impl Strategy<Value = Change> {
    let rules = any::<[bool; RULES.len()]>().prop_map(|chosen| {
        Change::Rules(RULES.into_iter().zip(chosen).filter_map(|(rule, is_chosen)| is_chosen.then_some(rule)).collect())
    });
    let facts = (0..3_usize, vec(0..20_usize, 0..10), vec(statement(), 0..4))
        .prop_map(|(source, removed, added)| Change::Facts { source, removed, added });
    prop_oneof![5 => facts, 1 => rules]
}

/// Makes each change in turn. After each, it compares the facts with the naive closure, and looks for a proof of the
/// fact that the change's random index selects.
fn check_changes(changes: Vec<(Change, prop::sample::Index)>) {
    let mut store = Store::default();
    let mut program = Program::default();
    let mut earlier = (store.clone(), program.clone());
    let mut texts = vec![Vec::new(); 3];
    program.set("owl", compile("owl", OWL_RULES, &builtins::with_owl(), &mut store.terms).unwrap().rules);
    for (change, picked) in changes {
        match change {
            Change::Rules(rules) => {
                let text = rules.concat();
                program.set("user", compile("user", &text, &builtins::standard(), &mut store.terms).unwrap().rules);
            }
            Change::Facts { source, removed, added } => {
                let lines = &mut texts[source];
                let kept = std::mem::take(lines).into_iter().enumerate().filter(|(at, _)| !removed.contains(at));
                lines.extend(kept.map(|(_, line)| line).chain(added));
                let source = format!("s{source}");
                let text = format!("{HEADER} {}", lines.join("\n"));
                let (document, _) = parse_rdf(&source, "f", RdfFormat::Turtle, "urn:x", &text, &|_| {}).unwrap();
                store.apply(&Edit { source, action: Action::Replace(SourceInfo::of_kind(SourceKind::Rdf), document) });
            }
        }
        maintain((&earlier.0, &earlier.1), &mut store, &program).unwrap();
        let expected = naive_closure(&mut store, &program);
        let difference = expected.diff(&store.facts);
        let show = |facts: &[_]| {
            facts.iter().map(|fact| store.decode(*fact).map(|it| it.to_string())).collect::<BTreeSet<_>>()
        };
        assert_eq!((show(&difference.removed), show(&difference.added)), Default::default(), "{texts:#?}");
        let fact = store.facts.iter().nth(picked.index(store.facts.len())).unwrap();
        assert!(program.prove(&store, fact).is_some(), "{:?}", store.decode(fact));
        earlier = (store.clone(), program.clone());
    }
}

#[test]
fn after_any_changes_the_facts_are_the_naive_closure_and_each_has_a_proof() {
    proptest!(seeded(12), |(changes in sequence((change(), any::<prop::sample::Index>()), 40))| check_changes(changes));
}

/// Generates an axiom or a fact about a few restrictions, so that each is written many times.
fn use_of_restrictions() -> impl Strategy<Value = String> {
    let restriction =
        (0..2_u8, 0..2_u8).prop_map(|(p, c)| format!("[ owl:onProperty :p{p} ; owl:someValuesFrom :C{c} ]"));
    (0..12_u8, restriction, 0..12_u8, 0..12_u8).prop_map(|(form, restriction, c, d)| match form {
        0..=3 => format!(":C{c} rdfs:subClassOf {restriction} ."),
        4 => format!(":C{c} owl:equivalentClass {restriction} ."),
        5 => format!("{restriction} rdfs:subClassOf :C{c} ."),
        6 => format!(":C{c} owl:intersectionOf (:C{d} {restriction}) ."),
        7 => format!(":C{c} owl:unionOf (:C{d} {restriction}) ."),
        8 => format!(":C{c} owl:onProperty :p0 ; owl:someValuesFrom {restriction} ."),
        9 => format!(":C{c} owl:onProperty :p0 ; owl:allValuesFrom {restriction} ."),
        _ => format!(":x{c} a :C{d} ; :p1 :x{d} ."),
    })
}

/// Returns the closure of a text, without the links to anonymous classes other than memberships, and the number of
/// repeats.
fn facts_about_names(rules: &str, text: &str) -> (BTreeSet<[String; 3]>, usize) {
    let mut store = Store::default();
    let mut program = Program::default();
    let empty = (store.clone(), program.clone());
    program.set("owl", compile("owl", rules, &builtins::with_owl(), &mut store.terms).unwrap().rules);
    let (document, _) = parse_rdf("s", "f", RdfFormat::Turtle, "urn:x", text, &|_| {}).unwrap();
    store.apply(&Edit { source: "s".into(), action: Action::Replace(SourceInfo::of_kind(SourceKind::Rdf), document) });
    maintain((&empty.0, &empty.1), &mut store, &program).unwrap();
    let kept = store.facts.iter().filter(|[subject, property, object]| match *property {
        rdf::TYPE => true,
        owl::EQUIVALENT_CLASS => !subject.is_blank() && !object.is_blank(),
        _ => !object.is_blank(),
    });
    (kept.map(|fact| store.decode(fact).map(|it| it.to_string())).collect(), store.sources.repeats.len())
}

#[test]
fn comparing_only_one_copy_of_a_restriction_loses_no_member_and_no_named_superclass() {
    let (plain_rules, _) = OWL_RULES.split_once("[repeat:").unwrap();
    let declarations = ":p0 rdfs:subPropertyOf :p0, :p1 . :p1 rdfs:subPropertyOf :p1 . :C0 rdfs:subClassOf :C1 .";
    let repeats = std::cell::Cell::new(0);
    proptest!(seeded(12), |(statements in sequence(use_of_restrictions(), 30))| {
        let text = format!("{HEADER} {declarations} {}", statements.join("\n"));
        let (expected, none) = facts_about_names(plain_rules, &text);
        let (found, some) = facts_about_names(OWL_RULES, &text);
        assert_eq!((Vec::from_iter(expected.symmetric_difference(&found)), none), (Vec::new(), 0));
        repeats.update(|count| count + some);
    });
    assert!(repeats.get() > 100);
}
