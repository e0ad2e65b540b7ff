//! The fast matcher against its plain twin, the same goal as SPARQL, on random sites that keep changing.

use std::cell::Cell;

use gridmatch::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::fixture::*;

pub const SYSTEMS: [&str; 8] = ["OperatingSystem", "Unix", "Windows", "Linux", "Solaris", "Ubuntu", "Rocky", "Debian"];
pub const GPUS: [&str; 8] = ["Gpu", "NvidiaGpu", "AmdGpu", "Ampere", "Hopper", "A100", "A10", "H100"];
const CPUS: [&str; 6] = ["X86_64", "Aarch64", "AMD", "Intel", "Zen3", "Xeon"];
const VERSIONS: [&str; 6] = ["9", "9.10", "12.2", "12.10", "22.04.3", "6.8.0-45-generic"];
const OPERATORS: [&str; 6] = ["=", "!=", "<", "<=", ">", ">="];

fn pick(options: &'static [&'static str]) -> impl Strategy<Value = &'static str> {
    select(options)
}

fn gigabytes() -> impl Strategy<Value = u64> {
    select(&[16, 32, 48, 64][..])
}

fn cpu_count() -> impl Strategy<Value = u32> {
    select(&[4, 8, 16, 32][..])
}

/// Generates a node's facts as Turtle predicates and objects. Any of them may be missing.
pub fn facts() -> impl Strategy<Value = String> {
    fn usually(fact: impl Strategy<Value = String>) -> impl Strategy<Value = Option<String>> {
        prop::option::weighted(5.0 / 6.0, fact)
    }
    let memory = || gigabytes().prop_map(|size| format!("gm:memory {}", size * 1_000_000_000));
    let cpus = pick(&["4", "8", "'08'^^xsd:int", "16.0", "32", "'8'"]).prop_map(|it| format!("gm:totalCPUs {it}"));
    let site = pick(&["'a'", "'b'", ":a"]).prop_map(|it| format!("gm:site {it}"));
    let version = pick(&["'9'", "9.10", "12.10", "'12.2'", "'22.04.3'", "'6.8.0-45-generic'", "'rolling'"]);
    let system = (pick(&SYSTEMS), version)
        .prop_map(|(class, version)| format!("gm:hasOperatingSystem [ a gm:{class} ; gm:version {version} ]"));
    let processor = pick(&CPUS).prop_map(|class| format!("gm:hasProcessor [ a gm:{class} ]"));
    let gpu = (pick(&GPUS), prop::option::weighted(0.75, memory()))
        .prop_map(|(class, memory)| format!("gm:hasGpu [ a gm:{class} ; {} ]", memory.unwrap_or_default()));
    let state =
        pick(&["'up'", "'Idle.'", "'down'", "'up', 'drained'", ":online"]).prop_map(|it| format!("gm:state {it}"));
    let own = (usually(cpus), usually(memory()), usually(site), prop::option::weighted(0.3, state));
    (own, usually(system), usually(processor), vec(usually(gpu), 0..5)).prop_map(
        |((cpus, memory, site, state), system, processor, gpus)| {
            [cpus, memory, site, state, system, processor]
                .into_iter()
                .chain(gpus)
                .flatten()
                .collect::<Vec<_>>()
                .join(" ; ")
        },
    )
}

fn node(number: usize, facts: &str) -> String {
    format!(":n{number} a gm:Node ; gm:name 'n{number}' ; {facts} .")
}

prop_compose! {
    /// Generates a clause that holds no other clause about the node.
    fn simple_clause()(
        form in 0..13_u8,
        operator in pick(&OPERATORS),
        flex in pick(&["", "", " flex 3"]),
        (cpus, memory) in (cpu_count(), gigabytes()),
        (system, version) in (pick(&SYSTEMS), pick(&VERSIONS)),
        (cpu, gpu) in (pick(&CPUS), pick(&GPUS)),
        (few, several) in (1..3_u8, 1..4_u8),
    ) -> String {
        match form {
            0 => format!("cpus {operator} {cpus}{flex}"),
            1 => format!("memory {operator} {memory}GB{flex}"),
            2 if few == 1 => format!("site {operator} \"a\""),
            2 => format!("name {operator} \"n{cpus}\""),
            3 => format!("os: {system}{flex}"),
            4 => format!("os: {system} {{ version {operator} {version} }}{flex}"),
            5 => format!("cpu: {cpu}"),
            6 => format!("{few} gpu: {gpu}{flex}"),
            7 => format!("gpu: {gpu} {{ memory {operator} {memory}GB }}"),
            8 => format!("count(gpu) {operator} {few}{flex}"),
            9 => format!("sum(gpu.memory) {operator} {memory}GB{flex}"),
            10 => format!("{}(gpu.memory) {operator} {memory}GB", ["min", "max"][usize::from(few - 1)]),
            11 => format!("state {operator} {}", ["up", "down"][usize::from(few - 1)]),
            _ => format!("{several} gpu {{ not {gpu} or computeCapability {operator} 8.6 }}"),
        }
    }
}

/// Generates a clause in which others nest up to `depth` deep.
fn clause(depth: u8) -> BoxedStrategy<String> {
    if depth == 0 {
        return simple_clause().boxed();
    }
    let inner = clause(depth - 1);
    prop_oneof![
        9 => simple_clause(),
        1 => inner.clone().prop_map(|it| format!("not ({it})")),
        1 => (inner.clone(), inner.clone()).prop_map(|(a, b)| format!("{a} or {b}")),
        1 => inner.clone().prop_map(|it| format!("host {{ {it} }}")),
        1 => (inner.clone(), inner).prop_map(|(a, b)| format!("({a}, {b})")),
    ]
    .boxed()
}

pub fn goal() -> impl Strategy<Value = String> {
    vec(clause(2), 1..4).prop_map(|clauses| clauses.join(", "))
}

/// Returns a broker with a node for each list of facts.
pub fn site(nodes: &[String]) -> Broker {
    let broker = broker("");
    load(&broker, "nodes.ttl", &nodes.iter().enumerate().map(|(at, facts)| node(at, facts)).collect::<String>());
    broker
}

/// Returns a broker with `size` random nodes, the same on every run, for tests in which only the goals vary.
pub fn fixed_site(size: usize) -> Broker {
    let nodes = vec(facts(), size).new_tree(&mut TestRunner::new(seeded(1))).unwrap();
    site(&nodes.current())
}

/// Generates a SPARQL update of one node, which need not exist yet.
pub fn change() -> impl Strategy<Value = String> {
    (0..5_u8, 0..45_usize, cpu_count(), facts()).prop_map(|(form, number, cpus, facts)| {
        let name = format!("n{number}");
        match form {
            0 => format!("DELETE WHERE {{ :{name} ?p ?o }} ; INSERT DATA {{ {} }}", node(number, &facts)),
            1 => format!("DELETE DATA {{ :{name} a gm:Node }}"),
            2 => format!(
                "DELETE {{ ?g gm:memory ?m }} INSERT {{ ?g gm:memory 48000000000 }} WHERE {{ :{name} gm:hasGpu ?g . ?g gm:memory ?m }}"
            ),
            3 => format!("DELETE {{ ?g a ?c }} WHERE {{ :{name} gm:hasGpu ?g . ?g a ?c }}"),
            _ => format!("DELETE WHERE {{ :{name} gm:totalCPUs ?c }} ; INSERT DATA {{ :{name} gm:totalCPUs {cpus} }}"),
        }
    })
}

/// Checks that the matcher and the goal's SPARQL agree. Returns whether the goal matches some nodes but not all.
pub fn check_against_sparql(broker: &Broker, goal: &str) -> bool {
    let mut request = MatchRequest::new(goal);
    request.sparql = true;
    request.limit = Some(100);
    let found = broker.matches(&request).unwrap_or_else(|error| panic!("{goal}: {error}"));
    let fast =
        found.matches.iter().filter(|it| it.degree == Degree::Exact).map(|it| it.iri.rsplit(':').next().unwrap());
    let mut fast: Vec<_> = fast.collect();
    fast.sort_unstable();
    let sparql = found.sparql.unwrap();
    assert_eq!(fast, rows(broker, &sparql), "{goal}\n{sparql}");
    (1..found.known).contains(&fast.len())
}

#[test]
fn the_fast_matcher_and_the_goals_sparql_find_the_same_nodes() {
    let telling = Cell::new(0);
    proptest!(seeded(2), |(steps in sequence((change(), goal()), 200), nodes in sequence(facts(), 40))| {
        let broker = site(&nodes);
        for (change, goal) in steps {
            update(&broker, &change);
            let splits_the_nodes = check_against_sparql(&broker, &goal);
            telling.update(|count| count + usize::from(splits_the_nodes));
        }
    });
    assert!(telling.get() > 200, "only {} goals split the nodes", telling.get());
}

#[test]
fn a_goal_as_it_was_understood_is_the_same_goal_and_a_limit_only_cuts_the_list() {
    let broker = fixed_site(60);
    let summary =
        |found: &Matches| found.matches.iter().map(|it| (it.name.clone(), it.degree, it.distance)).collect::<Vec<_>>();
    proptest!(seeded(300), |(goal in goal())| {
        let found = matches(&broker, &goal);
        let again = matching(&broker, &found.goal, |it| it.limit = Some(3));
        assert_eq!((&again.goal, again.counts), (&found.goal, found.counts));
        assert_eq!(summary(&again), summary(&found)[..found.matches.len().min(3)], "{}", found.goal);
        for one in &found.matches {
            let worst = one.clauses.iter().map(|clause| clause.degree).max();
            assert_eq!(worst, Some(one.degree), "{}: {}", found.goal, one.name);
        }
    });
}

#[test]
fn adding_a_clause_never_enlarges_the_exact_set() {
    let broker = fixed_site(60);
    proptest!(seeded(200), |(first in goal(), extra in clause(1))| {
        let wider = exact(&broker, &first);
        let narrower = exact(&broker, &format!("{first}, {extra}"));
        prop_assert!(narrower.iter().all(|name| wider.contains(name)));
    });
}
