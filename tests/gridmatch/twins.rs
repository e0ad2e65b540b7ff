//! The fast matcher against its plain twin, the same goal as SPARQL, on random sites that keep changing.

use fastrand::Rng;
use gridmatch::*;

use crate::fixture::*;

pub const SYSTEMS: [&str; 8] = ["OperatingSystem", "Unix", "Windows", "Linux", "Solaris", "Ubuntu", "Rocky", "Debian"];
pub const GPUS: [&str; 8] = ["Gpu", "NvidiaGpu", "AmdGpu", "Ampere", "Hopper", "A100", "A10", "H100"];
const CPUS: [&str; 6] = ["X86_64", "Aarch64", "AMD", "Intel", "Zen3", "Xeon"];
const VERSIONS: [&str; 6] = ["9", "9.10", "12.2", "12.10", "22.04.3", "6.8.0-45-generic"];

pub fn pick<'a>(random: &mut Rng, options: &[&'a str]) -> &'a str {
    options[random.usize(..options.len())]
}

fn node(random: &mut Rng, name: &str) -> String {
    let version = pick(random, &["'9'", "9.10", "12.10", "'12.2'", "'22.04.3'", "'6.8.0-45-generic'", "'rolling'"]);
    let mut facts = vec![
        format!("gm:totalCPUs {}", pick(random, &["4", "8", "'08'^^xsd:int", "16.0", "32", "'8'"])),
        format!("gm:memory {}", 16_000_000_000 * random.u64(1..5)),
        format!("gm:site {}", pick(random, &["'a'", "'b'", ":a"])),
        format!("gm:hasOperatingSystem [ a gm:{} ; gm:version {version} ]", pick(random, &SYSTEMS)),
        format!("gm:hasProcessor [ a gm:{} ]", pick(random, &CPUS)),
    ];
    for _ in 0..random.usize(..5) {
        let memory = if random.u8(..4) > 0 {
            format!("; gm:memory {}", 16_000_000_000 * random.u64(1..5))
        } else {
            String::new()
        };
        facts.push(format!("gm:hasGpu [ a gm:{} {memory} ]", pick(random, &GPUS)));
    }
    facts.retain(|_| random.u8(..6) > 0);
    format!(":{name} a gm:Node ; gm:name '{name}' ; {} .", facts.join(" ; "))
}

fn clause(random: &mut Rng, depth: u8) -> String {
    let operator = pick(random, &["=", "!=", "<", "<=", ">", ">="]);
    let (memory, flex) = (16 * random.u8(1..5), pick(random, &["", "", " flex 3"]));
    match random.u8(..if depth == 0 { 9 } else { 13 }) {
        0 => format!("cpus {operator} {}{flex}", 4 << random.u8(..4)),
        1 => format!("memory {operator} {memory}GB{flex}"),
        2 => format!("site {operator} \"a\""),
        3 => format!("os: {}{flex}", pick(random, &SYSTEMS)),
        4 => format!("os: {} {{ version {operator} {} }}{flex}", pick(random, &SYSTEMS), pick(random, &VERSIONS)),
        5 => format!("cpu: {}", pick(random, &CPUS)),
        6 => format!("{} gpu: {}{flex}", random.u8(1..3), pick(random, &GPUS)),
        7 => format!("gpu: {} {{ memory {operator} {memory}GB }}", pick(random, &GPUS)),
        8 => format!("{} gpu {{ not {} or computeCapability {operator} 8.6 }}", random.u8(1..4), pick(random, &GPUS)),
        9 => format!("not ({})", clause(random, depth - 1)),
        10 => format!("{} or {}", clause(random, depth - 1), clause(random, depth - 1)),
        11 => format!("host {{ {} }}", clause(random, depth - 1)),
        _ => format!("({}, {})", clause(random, depth - 1), clause(random, depth - 1)),
    }
}

pub fn goal(random: &mut Rng) -> String {
    (0..random.usize(1..4)).map(|_| clause(random, 2)).collect::<Vec<_>>().join(", ")
}

pub fn site(random: &mut Rng, size: usize) -> Broker {
    let broker = broker("");
    load(&broker, "nodes.ttl", &(0..size).map(|at| node(random, &format!("n{at}"))).collect::<String>());
    broker
}

fn change(random: &mut Rng, broker: &Broker) {
    let name = format!("n{}", random.u8(..45));
    let text = match random.u8(..5) {
        0 => format!("DELETE WHERE {{ :{name} ?p ?o }} ; INSERT DATA {{ {} }}", node(random, &name)),
        1 => format!("DELETE DATA {{ :{name} a gm:Node }}"),
        2 => format!(
            "DELETE {{ ?g gm:memory ?m }} INSERT {{ ?g gm:memory 48000000000 }} WHERE {{ :{name} gm:hasGpu ?g . ?g gm:memory ?m }}"
        ),
        3 => format!("DELETE {{ ?g a ?c }} WHERE {{ :{name} gm:hasGpu ?g . ?g a ?c }}"),
        _ => format!(
            "DELETE WHERE {{ :{name} gm:totalCPUs ?c }} ; INSERT DATA {{ :{name} gm:totalCPUs {} }}",
            4 << random.u8(..4)
        ),
    };
    update(broker, &text);
}

#[test]
fn the_fast_matcher_and_the_goals_sparql_find_the_same_nodes() {
    let mut random = Rng::with_seed(1);
    let (broker, mut telling) = (site(&mut random, 40), 0);
    for _ in 0..400 {
        change(&mut random, &broker);
        let mut request = MatchRequest::new(goal(&mut random));
        (request.sparql, request.limit) = (true, Some(100));
        let found = broker.matches(&request).unwrap_or_else(|error| panic!("{}: {error}", request.goal));
        let fast =
            found.matches.iter().filter(|it| it.degree == Degree::Exact).map(|it| it.iri.rsplit(':').next().unwrap());
        let mut fast: Vec<_> = fast.collect();
        fast.sort_unstable();
        let sparql = found.sparql.unwrap();
        assert_eq!(fast, rows(&broker, &sparql), "{}\n{sparql}", request.goal);
        telling += usize::from((1..found.known).contains(&fast.len()));
    }
    assert!(telling > 200, "only {telling} goals split the nodes");
}

#[test]
fn a_goal_as_it_was_understood_is_the_same_goal_and_a_limit_only_cuts_the_list() {
    let mut random = Rng::with_seed(2);
    let broker = site(&mut random, 60);
    let summary =
        |found: &Matches| found.matches.iter().map(|it| (it.name.clone(), it.degree, it.distance)).collect::<Vec<_>>();
    for _ in 0..300 {
        let found = matches(&broker, &goal(&mut random));
        let mut request = MatchRequest::new(&found.goal);
        request.limit = Some(3);
        let again = broker.matches(&request).unwrap();
        assert_eq!((&again.goal, again.counts), (&found.goal, found.counts));
        assert_eq!(summary(&again), summary(&found)[..found.matches.len().min(3)], "{}", found.goal);
        for one in &found.matches {
            assert_eq!(
                one.clauses.iter().map(|clause| clause.degree).max(),
                Some(one.degree),
                "{}: {}",
                found.goal,
                one.name
            );
        }
    }
}

#[test]
fn adding_a_clause_never_enlarges_the_exact_set() {
    let mut random = Rng::with_seed(3);
    let broker = site(&mut random, 60);
    for _ in 0..200 {
        let (first, extra) = (goal(&mut random), clause(&mut random, 1));
        let wider = exact(&broker, &first);
        assert!(
            exact(&broker, &format!("{first}, {extra}")).iter().all(|name| wider.contains(name)),
            "{first}, {extra}"
        );
    }
}
