//! Rules with counts, sums and negation against clingo, on random stratified programs whose facts keep changing.

use std::collections::BTreeSet;

use fastrand::Rng;
use gridmatch::*;

use super::tool;
use crate::fixture::*;

const PROGRAMS: usize = 40;
const STRATA: usize = 4;
const INDIVIDUALS: u8 = 6;

/// Draws a rule that concludes in a stratum, in our syntax and in clingo's. Stratum `n` has a class `c<n>`, a link `p<n>`
/// and an amount `v<n>`. What is negated or counted comes from a lower one.
fn rule(random: &mut Rng, stratum: usize) -> (String, String) {
    let [class, link] = [(); 2].map(|()| random.usize(..=stratum));
    let [low, other] = [(); 2].map(|()| random.usize(..stratum));
    let bound = random.u8(..4);
    let ours = format!("(?x rdf:type :c{class})");
    let theirs = format!("t(X,type,c{class})");
    let parts = format!("V,Y : t(X,p{low},Y), t(Y,v{other},V)");
    let (ours, theirs) = match random.u8(..9) {
        0 => (
            format!("{ours} (?x :p{link} ?y) -> (?y rdf:type :c{stratum})"),
            format!("t(Y,type,c{stratum}) :- {theirs}, t(X,p{link},Y)"),
        ),
        1 => (
            format!("{ours} noValue(?x, rdf:type, :c{low}) -> (?x rdf:type :c{stratum})"),
            format!("t(X,type,c{stratum}) :- {theirs}, not t(X,type,c{low})"),
        ),
        2 => (
            format!("(?x :p{link} ?y) (?y :p{low} ?z) noValue(?x, :p{other}, ?z) -> (?x :p{stratum} ?z)"),
            format!("t(X,p{stratum},Z) :- t(X,p{link},Y), t(Y,p{low},Z), not t(X,p{other},Z)"),
        ),
        3 => (
            format!("{ours} countOf(?x, :p{low}, ?n) -> (?x :v{stratum} ?n)"),
            format!("t(X,v{stratum},N) :- {theirs}, N = #count {{ Y : t(X,p{low},Y) }}"),
        ),
        4 => (
            format!("(?x :p{link} ?y) countOf(?y, :p{low}, {bound}) -> (?x :p{stratum} ?y) (?y rdf:type :c{stratum})"),
            format!(
                "h{stratum}(X,Y) :- t(X,p{link},Y), {bound} = #count {{ Z : t(Y,p{low},Z) }}. t(X,p{stratum},Y) :- h{stratum}(X,Y). t(Y,type,c{stratum}) :- h{stratum}(_,Y)"
            ),
        ),
        5 => (
            format!("{ours} countLiteralValues(?x, :v{low}, ?n) ge(?n, {bound}) -> (?x rdf:type :c{stratum})"),
            format!("t(X,type,c{stratum}) :- {theirs}, {bound} <= #count {{ V : t(X,v{low},V) }}"),
        ),
        6 => (
            format!("{ours} sumOf(?x, :p{low}, :v{other}, ?n) -> (?x :v{stratum} ?n)"),
            format!("t(X,v{stratum},N) :- {theirs}, N = #sum {{ {parts} }}"),
        ),
        form => {
            let extreme = if form == 7 { "min" } else { "max" };
            (
                format!("{ours} {extreme}Of(?x, :p{low}, :v{other}, ?n) -> (?x :v{stratum} ?n)"),
                format!("t(X,v{stratum},N) :- {theirs}, N = #{extreme} {{ {parts} }}, N > #inf, N < #sup"),
            )
        }
    };
    (format!("[{ours}]\n"), format!("{theirs}.\n"))
}

fn fact(random: &mut Rng) -> [String; 3] {
    let [subject, object] = [(); 2].map(|()| format!("i{}", random.u8(..INDIVIDUALS)));
    match random.u8(..4) {
        0 => [subject, "type".to_owned(), "c0".to_owned()],
        1 => [subject, "v0".to_owned(), random.u8(..5).to_string()],
        _ => [subject, "p0".to_owned(), object],
    }
}

fn in_sparql([subject, predicate, object]: &[String; 3]) -> String {
    let predicate = if predicate == "type" { "a".to_owned() } else { format!(":{predicate}") };
    let object = if object.starts_with(char::is_numeric) { object.clone() } else { format!(":{object}") };
    format!(":{subject} {predicate} {object} .")
}

/// The one answer set of each program, as sorted triples.
fn solved(programs: &[String]) -> Vec<Vec<String>> {
    let script = "import clingo, json, sys
def solve(program):
    control = clingo.Control(['0', '--warn=none']); control.add(program); control.ground([('base', [])])
    [model] = [[' '.join(map(str, it.arguments)) for it in found.symbols(atoms=True) if it.name == 't'] for found in control.solve(yield_=True)]
    return sorted(model)
print(json.dumps([solve(program) for program in json.load(open(sys.argv[1]))]))";
    let site = Site::new();
    site.write("programs.json", serde_json::to_string(programs).unwrap());
    let outcome = Outcome::from(
        tool("GRIDMATCH_TEST_PYTHON").args(["-c", script]).arg(site.path("programs.json")).output().unwrap(),
    );
    serde_json::from_value(outcome.json()).unwrap()
}

#[test]
#[ignore = "needs clingo"]
fn rules_with_counts_and_negation_agree_with_clingo() {
    let mut random = Rng::with_seed(3);
    let mut programs = Vec::new();
    let mut closures = Vec::new();
    for _ in 0..PROGRAMS {
        let (ours, theirs): (String, String) = (0..4 * (STRATA - 1)).map(|at| rule(&mut random, 1 + at / 4)).collect();
        let broker = reasoner(Inference::Rdfs);
        let mut facts: BTreeSet<_> = (0..18).map(|_| fact(&mut random)).collect();
        update(
            &broker,
            &format!("INSERT DATA {{ {} }}", facts.iter().map(in_sparql).collect::<String>().replace('.', ". ")),
        );
        load(&broker, "program.rules", &ours);
        for _ in 0..8 {
            programs.push(facts.iter().map(|fact| format!("t({}).", fact.join(","))).collect::<String>() + &theirs);
            let ours = "SELECT ?s (IF(?p = rdf:type, 'type', ?p) AS ?q) ?o
                { ?s ?p ?o FILTER(STRSTARTS(STR(?s), STR(:i)) && !STRSTARTS(STR(?o), 'http')) }";
            closures.push(rows(&broker, ours));
            let removed = facts.iter().nth(random.usize(..facts.len())).unwrap().clone();
            let added = fact(&mut random);
            update(
                &broker,
                &format!("DELETE DATA {{ {} }} ; INSERT DATA {{ {} }}", in_sparql(&removed), in_sparql(&added)),
            );
            facts.remove(&removed);
            facts.insert(added);
        }
    }
    let derived: usize = closures.iter().flatten().filter(|fact| fact.contains(" v3 ")).count();
    assert!(derived > PROGRAMS, "only {derived} amounts were derived in the last stratum");
    for ((ours, theirs), program) in closures.iter().zip(solved(&programs)).zip(&programs) {
        assert_eq!(*ours, theirs, "{program}");
    }
}
