//! Checks incremental reasoning against a naive closure, over random changes to facts and rules.

use std::collections::BTreeSet;

use super::join::{Flow, Join, Workspace};
use super::view::View;
use super::{Program, builtins, compile, maintain};
use crate::knowledge::store::{Action, Edit, Index, RdfFormat, SourceInfo, SourceKind, Sources, Store, parse_rdf};

const HEADER: &str = "@prefix : <urn:gridmatch:user:> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
    @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .";

const RULES: [&str; 7] = [
    "[a: (?x :p0 ?y) (?y :p1 ?z) -> (?x :p2 ?z) (?z rdf:type :C0)]",
    "[b: (?x rdf:type :C1) noValue(?x, :p0) -> (?x :lonely 1)]",
    "[c: (?x :p1 ?y) noValue(?y, :lonely) -> (?x :social ?y)]",
    "[d: (?x :size ?n) lessThan(?n, 3) addOne(?n, ?m) -> (?x :size ?m)]",
    "[e: (?x :p2 ?y) notEqual(?x, ?y) makeSkolem(?link, ?x, ?y) -> (?link :from ?x) (?link :to ?y)]",
    "[f: (?x rdf:type :C2) unstated(?x, :size) -> (?x :size 0)]",
    "[g: (?c owl:unionOf ?list) listLength(?list, ?n) -> (:report :length ?n)]",
];

/// Runs every rule on all facts until nothing is new. Then repeats that, with negation evaluated against the last
/// result, until the result stops changing.
fn naive_closure(store: &mut Store, program: &Program) -> Index {
    let mut workspace = Workspace { terms: &mut store.terms, memo: Default::default(), fuel: u64::MAX };
    let mut negated = Index::default();
    loop {
        let mut facts = Index::from(Sources::default().diff(&store.sources).added);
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

/// Makes a random fact or axiom in Turtle, over a vocabulary small enough that statements interact.
fn statement(random: &mut fastrand::Rng) -> String {
    let [c, d, e] = [(); 3].map(|()| format!(":C{}", random.u8(..6)));
    let [p, q, r] = [(); 3].map(|()| format!(":p{}", random.u8(..4)));
    let [x, y] = [(); 2].map(|()| format!(":x{}", random.u8(..7)));
    match random.u8(..36) {
        0..=7 => format!("{x} {p} {y} ."),
        8..=13 => format!("{x} a {c} ."),
        14..=16 => format!("{c} rdfs:subClassOf {d} ."),
        17 => format!("{c} owl:equivalentClass {d} ."),
        18 => format!("{p} rdfs:subPropertyOf {q} ."),
        19 => format!("{p} rdfs:{} {c} .", ["domain", "range"][random.usize(..2)]),
        20 => format!(
            "{p} a owl:{}Property .",
            ["Transitive", "Symmetric", "Functional", "InverseFunctional"][random.usize(..4)]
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
        _ => format!("{x} :size {} .", random.u8(..4)),
    }
}

#[test]
fn after_any_changes_the_facts_are_the_naive_closure_and_each_has_a_proof() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut store = Store::default();
        let mut program = Program::default();
        let mut earlier = (store.clone(), program.clone());
        let mut texts = vec![Vec::new(); 3];
        for (name, text) in
            [("rdfs", include_str!("../../../rules/rdfs.rules")), ("owl", include_str!("../../../rules/owl.rules"))]
        {
            program.set(name, compile(name, text, &builtins::with_owl(), &mut store.terms).unwrap().rules);
        }
        for step in 0..40 {
            if random.u8(..6) == 0 {
                let text: String = RULES.iter().copied().filter(|_| random.bool()).collect();
                program.set("user", compile("user", &text, &builtins::standard(), &mut store.terms).unwrap().rules);
            } else {
                let source = random.usize(..texts.len());
                let lines = &mut texts[source];
                lines.retain(|_| random.u8(..5) > 0);
                lines.extend((0..random.usize(..4)).map(|_| statement(&mut random)));
                let source = format!("s{source}");
                let text = format!("{HEADER} {}", lines.join("\n"));
                let (document, _) = parse_rdf(&source, "f", RdfFormat::Turtle, "urn:x", &text, &|_| {}).unwrap();
                store.apply(&Edit { source, action: Action::Replace(SourceInfo::of_kind(SourceKind::Rdf), document) });
            }
            maintain((&earlier.0, &earlier.1), &mut store, &program).unwrap();
            let expected = naive_closure(&mut store, &program);
            let difference = expected.diff(&store.facts);
            let show = |facts: &[_]| {
                facts.iter().map(|fact| store.decode(*fact).map(|it| it.to_string())).collect::<BTreeSet<_>>()
            };
            assert_eq!(
                (show(&difference.removed), show(&difference.added)),
                Default::default(),
                "seed {seed}, step {step}: {texts:#?}"
            );
            let fact = store.facts.iter().nth(random.usize(..store.facts.len())).unwrap();
            assert!(program.prove(&store, fact).is_some(), "seed {seed}, step {step}: {:?}", store.decode(fact));
            earlier = (store.clone(), program.clone());
        }
    }
}
