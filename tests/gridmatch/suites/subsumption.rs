//! The hierarchy of defined classes against the HermiT reasoner.

use std::fmt::Write;

use fastrand::Rng;

use super::hermit::unsatisfiable_classes;
use crate::fixture::*;

const PAIRS: usize = 500;

/// Each kind of card, with the one above it and the most general ones that exclude it.
const CARDS: [(&str, &str, &[&str]); 6] = [
    ("Green", "Card", &["Red"]),
    ("Red", "Card", &["Green"]),
    ("GreenOld", "Green", &["Red", "GreenNew"]),
    ("GreenNew", "Green", &["Red", "GreenOld"]),
    ("GreenNewBig", "GreenNew", &["Red", "GreenOld", "GreenNewSmall"]),
    ("GreenNewSmall", "GreenNew", &["Red", "GreenOld", "GreenNewBig"]),
];

/// A clause of a goal. `Cards` is about the node, and `Kind` about a card.
#[derive(Clone)]
enum Clause {
    Kind(usize),
    /// The property `size`, an operator and a bound.
    Size(usize, u32),
    Cards(u32, Vec<Clause>),
    Not(Box<Clause>),
    Either(Box<Clause>, Box<Clause>),
}

/// Each operator, with its facet and that of its opposite.
const OPERATORS: [(&str, &str, &str); 4] = [
    (">=", "minInclusive", "maxExclusive"),
    (">", "minExclusive", "maxInclusive"),
    ("<=", "maxInclusive", "minExclusive"),
    ("<", "maxExclusive", "minInclusive"),
];

/// Joins two clauses with `or`, unless they are like `<= 1` and `< 1`. HermiT is wrong about such a union U: it does not
/// find `min 2 (U and C)` to be under `min 2 U`.
fn either(a: Clause, b: Clause) -> Clause {
    match (&a, &b) {
        (Clause::Size(first, bound), Clause::Size(second, other)) if first ^ second == 1 && bound == other => a,
        _ => Clause::Either(Box::new(a), Box::new(b)),
    }
}

fn of_card(random: &mut Rng, negates: bool) -> Clause {
    let plain = |random: &mut Rng| match random.bool() {
        true => Clause::Kind(random.usize(..CARDS.len())),
        false => Clause::Size(random.usize(..4), random.u32(1..4)),
    };
    match random.u8(..8) {
        0 if negates => Clause::Not(Box::new(plain(random))),
        1 => either(plain(random), plain(random)),
        _ => plain(random),
    }
}

fn of_node(random: &mut Rng, negates: bool) -> Clause {
    let size = |random: &mut Rng| Clause::Size(random.usize(..4), random.u32(1..4));
    let cards = |random: &mut Rng| {
        Clause::Cards(random.u32(1..3), (0..random.u8(..3)).map(|_| of_card(random, negates)).collect())
    };
    match random.u8(..8) {
        0 if negates => Clause::Not(Box::new(cards(random))),
        1 => either(size(random), size(random)),
        2 | 3 => size(random),
        _ => cards(random),
    }
}

/// Draws a clause near another, so that it often follows from it and often just fails to.
fn near(random: &mut Rng, clause: &Clause) -> Clause {
    match clause {
        _ if random.u8(..3) == 0 => clause.clone(),
        Clause::Kind(_) => Clause::Kind(random.usize(..CARDS.len())),
        Clause::Size(operator, _) => Clause::Size(operator ^ random.usize(..2), random.u32(1..4)),
        Clause::Cards(_, inner) => {
            let kept: Vec<_> = inner.iter().filter(|_| random.bool()).collect();
            let kept = kept.into_iter().map(|it| near(random, it)).collect();
            Clause::Cards(random.u32(1..4), kept)
        }
        Clause::Not(inner) => Clause::Not(Box::new(near(random, inner))),
        Clause::Either(a, b) => either(near(random, a), near(random, b)),
    }
}

impl Clause {
    fn goal(&self) -> String {
        match self {
            Self::Kind(kind) => CARDS[*kind].0.to_owned(),
            Self::Size(operator, bound) => format!(":size {} {bound}", OPERATORS[*operator].0),
            Self::Cards(count, inner) => format!("{count} :card {{ {} }}", goal(inner)),
            Self::Not(inner) => format!("not {}", inner.goal()),
            Self::Either(a, b) => format!("{} or {}", a.goal(), b.goal()),
        }
    }

    /// The OWL expression for being known to meet the clause, or with `is_met` unset, for being known to fail it.
    fn owl(&self, is_met: bool) -> String {
        match (self, is_met) {
            (Self::Kind(kind), true) => format!(":{}", CARDS[*kind].0),
            (Self::Kind(kind), false) => union(CARDS[*kind].2.iter().map(|other| format!(":{other}"))),
            (Self::Size(operator, bound), _) => {
                let facet = if is_met { OPERATORS[*operator].1 } else { OPERATORS[*operator].2 };
                format!(
                    "DataSomeValuesFrom(:size DatatypeRestriction(xsd:decimal xsd:{facet} \"{bound}.0\"^^xsd:decimal))"
                )
            }
            (Self::Cards(count, inner), true) => format!("ObjectMinCardinality({count} :card {})", suiting(inner)),
            (Self::Cards(count, inner), false) => {
                let failing = union(inner.iter().map(|it| it.owl(false)));
                format!(
                    "ObjectIntersectionOf(:FullyListed ObjectMaxCardinality({} :card ObjectComplementOf({failing})))",
                    count - 1
                )
            }
            (Self::Not(inner), _) => inner.owl(!is_met),
            (Self::Either(a, b), true) => union([a.owl(true), b.owl(true)]),
            (Self::Either(a, b), false) => intersection([a.owl(false), b.owl(false)]),
        }
    }
}

fn goal(clauses: &[Clause]) -> String {
    clauses.iter().map(Clause::goal).collect::<Vec<_>>().join(", ")
}

fn joined(constructor: &str, of_none: &str, members: impl IntoIterator<Item = String>) -> String {
    match &Vec::from_iter(members)[..] {
        [] => of_none.to_owned(),
        [only] => only.clone(),
        several => format!("{constructor}({})", several.join(" ")),
    }
}

fn union(members: impl IntoIterator<Item = String>) -> String {
    joined("ObjectUnionOf", "owl:Nothing", members)
}

fn intersection(members: impl IntoIterator<Item = String>) -> String {
    joined("ObjectIntersectionOf", "owl:Thing", members)
}

fn suiting(clauses: &[Clause]) -> String {
    intersection(clauses.iter().map(|it| it.owl(true)))
}

/// The OWL expression for a definition of at most two clauses. As a goal, two clauses on cards need different cards.
fn expression(clauses: &[Clause], is_goal: bool) -> String {
    let together = match clauses {
        [Clause::Cards(m, a), Clause::Cards(n, b)] if is_goal => {
            Some(format!("ObjectMinCardinality({} :card {})", m + n, union([suiting(a), suiting(b)])))
        }
        _ => None,
    };
    intersection(["gm:Node".to_owned(), suiting(clauses)].into_iter().chain(together))
}

const HEADER: &str = "Prefix(:=<urn:gridmatch:user:>) Prefix(gm:=<urn:gridmatch:>)
    Prefix(xsd:=<http://www.w3.org/2001/XMLSchema#>) Prefix(owl:=<http://www.w3.org/2002/07/owl#>) Ontology(<urn:test>\n";

#[test]
#[ignore = "needs Java and HermiT"]
fn a_subsumption_is_derived_exactly_when_hermit_derives_it() {
    let mut taxonomy =
        ":Card a owl:Class, gm:ExclusiveTaxonomy . :size a owl:DatatypeProperty ; gm:dimension gm:Number .
        :card a owl:ObjectProperty, gm:PartProperty, gm:DeviceProperty ; rdfs:range :Card ."
            .to_owned();
    let mut oracle = format!("{HEADER}FunctionalDataProperty(:size) ObjectPropertyRange(:card :Card)\n");
    for (kind, above, excluding) in CARDS {
        write!(taxonomy, ":{kind} a owl:Class ; rdfs:subClassOf :{above} .").unwrap();
        writeln!(oracle, "SubClassOf(:{kind} :{above}) DisjointClasses(:{kind} :{})", excluding[excluding.len() - 1])
            .unwrap();
    }
    let site = broker("");
    load(&site, "cards.ttl", &taxonomy);

    let mut random = Rng::with_seed(17);
    let mut derived = Vec::new();
    for at in 0..PAIRS {
        // Every third pair is given to us in OWL too, where one card may meet both clauses.
        let is_goal = at % 3 > 0;
        let below: Vec<_> = (0..random.u8(1..3)).map(|_| of_node(&mut random, is_goal)).collect();
        let above: Vec<_> = match random.u8(..4) {
            0 => vec![of_node(&mut random, is_goal)],
            1 => below.iter().map(|it| near(&mut random, it)).collect(),
            _ => vec![near(&mut random, &below[0])],
        };
        let [a, b] = [&below, &above].map(|it| expression(it, is_goal));
        writeln!(
            oracle,
            "SubClassOf(:Empty{at} {a}) SubClassOf(:Outside{at} ObjectIntersectionOf({a} ObjectComplementOf({b})))"
        )
        .unwrap();
        let (file, text) = match is_goal {
            true => ("pair.concepts", format!("class A = {}\nclass B = {}", goal(&below), goal(&above))),
            false => ("pair.ofn", format!("{HEADER}EquivalentClasses(:A {a}) EquivalentClasses(:B {b}))")),
        };
        let broker = site.scratch().unwrap();
        let warnings =
            messages(&try_load(&broker, file, &text).unwrap_or_else(|error| panic!("{text}: {error}")).warnings);
        let is_empty = warnings.contains("`A` can have no members");
        derived.push(([is_empty, is_empty || ask(&broker, ":A rdfs:subClassOf :B")], text));
    }

    let unsatisfiable = unsatisfiable_classes(&(oracle + ")"));
    let theirs = |at: usize| ["Empty", "Outside"].map(|kind| unsatisfiable.contains(&format!("{kind}{at}")));
    let differing: Vec<_> = derived.iter().enumerate().filter(|(at, (ours, _))| *ours != theirs(*at)).collect();
    assert!(differing.is_empty(), "{differing:#?}");
    let proper = derived.iter().filter(|(ours, _)| *ours == [false, true]).count();
    println!("{proper} subsumptions, and {} empty classes", derived.iter().filter(|(ours, _)| ours[0]).count());
    assert!((PAIRS / 5..PAIRS * 4 / 5).contains(&proper), "{proper}");
}
