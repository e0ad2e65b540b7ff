//! What is said when nothing is exact, and about one node.

use std::cell::Cell;

use gridmatch::*;
use proptest::prelude::*;

use crate::fixture::*;
use crate::twins;

const LAB: &str = "3 concept a : Node { cpus = 64, concept Rocky, 4 concept A100 { memory = 40GB } }
    concept h : Node { cpus = 16, concept Ubuntu, 2 concept H100 { memory = 80GB } }\n concept c : Node { cpus = 128, concept Rocky }";

fn diagnosis(broker: &Broker, goal: &str) -> Diagnosis {
    matches(broker, goal).diagnosis.unwrap()
}

#[test]
fn a_failed_goal_gets_counts_the_smallest_conflict_and_the_smallest_changes() {
    let found = diagnosis(&broker(LAB), "os: Linux, cpus >= 32, gpu: NvidiaGpu { memory >= 80GB }");
    assert_eq!(found.clauses.iter().map(|it| it.matches).collect::<Vec<_>>(), [5, 4, 1]);
    assert_eq!(found.conflict, ["cpus >= 32", "gpu: NvidiaGpu { memory >= 80GB }"]);
    let suggestions: Vec<_> = found.suggestions.iter().map(|it| (&*it.change, it.matches)).collect();
    assert_eq!(suggestions, [("gpu: memory 40GB instead of 80GB", 3), ("cpus 16 instead of 32", 1)]);
    assert_eq!(found.suggestions[0].goal, "os: Linux, cpus >= 32, gpu: NvidiaGpu { memory >= 40GB }");
}

#[test]
fn m1_and_m5_say_by_how_much_the_nearest_node_falls_short() {
    let broker = broker(
        "concept n1 : Node { concept Gpu { memory = 23028MiB } }\n concept many : Node { 31 concept L4 { memory = 16GiB } }",
    );
    let nearest = |goal| diagnosis(&broker, goal).suggestions.remove(0);
    assert_eq!(nearest("gpu { memory >= 24GiB }").nearest, "n1: gpu: memory is 22.5GiB, short by 1548MiB");
    assert_eq!(
        (nearest("32 gpu: L4").nearest, nearest("32 gpu: L4").goal),
        ("many: has 31 such, short by 1".into(), "31 gpu: L4".into())
    );
}

#[test]
fn clauses_that_each_fit_but_compete_for_devices_are_the_conflict() {
    let found = diagnosis(&broker(LAB), "cpus >= 1, 2 gpu: H100, gpu: Gpu");
    assert_eq!(
        (found.conflict, &*found.suggestions[0].goal),
        (vec!["2 gpu: H100".to_owned(), "gpu: Gpu".to_owned()], "cpus >= 1, 2 gpu: H100")
    );
}

#[test]
fn a_goal_that_no_machine_could_meet_is_reported_as_such() {
    let broker = broker(&format!("class NetGear : GigabitEthernet {{ incompatibleWith = Solaris }}\n{LAB}"));
    for goal in [
        "cpus > 8, cpus < 4",
        "cpus >= 8, memory > 0, cpus < 8",
        "os: Solaris, network: NetGear",
        "gpu: A100 { Hopper }",
        "gpu { memory = 1GB, memory = 2GB } or cpu: Zen3 { Aarch64 }",
        "gpu: A100, not gpu: NvidiaGpu",
    ] {
        assert!(diagnosis(&broker, goal).impossible.is_some(), "{goal}");
        assert!(broker.book(&BookingRequest::new(goal, "1h")).unwrap_err().message().starts_with("no machine could"));
    }
    for goal in [
        "cpus >= 8, cpus <= 8",
        "cpus > 8 flex 1, cpus < 4",
        "os: Unix, network: NetGear",
        "gpu: A100, gpu: H100",
        "gpu: NvidiaGpu, not gpu: A100, cpus > 999",
    ] {
        assert_eq!(diagnosis(&broker, goal).impossible, None, "{goal}");
    }
}

/// Checks the diagnosis of a goal that is possible but has no exact match. Returns how many suggestions it makes.
fn check_diagnosis(broker: &Broker, goal: &str) -> usize {
    let Some(found) = matches(broker, goal).diagnosis.filter(|it| it.impossible.is_none()) else { return 0 };
    assert!(!found.suggestions.is_empty(), "{goal}");
    let count = |goal: &str| matching(broker, goal, |it| it.limit = Some(0)).counts.exact;
    for suggestion in &found.suggestions {
        assert!(suggestion.matches > 0 && count(&suggestion.goal) == suggestion.matches, "{goal}: {suggestion:?}");
    }
    assert_eq!(count(&found.conflict.join(", ")), 0, "{goal}");
    for left_out in 0..found.conflict.len() {
        let rest =
            found.conflict.iter().enumerate().filter(|(at, _)| *at != left_out).map(|(_, clause)| clause.as_str());
        assert!(count(&rest.chain(["Node"]).collect::<Vec<_>>().join(", ")) > 0, "{goal}");
    }
    found.clauses.iter().for_each(|it| assert_eq!(count(&it.clause), it.matches, "{}", it.clause));
    found.suggestions.len()
}

#[test]
fn each_suggestion_yields_the_matches_that_it_promises_and_the_conflict_is_least() {
    let broker = twins::fixed_site(25);
    let suggestions = Cell::new(0);
    proptest!(seeded(400), |(first in twins::goal(), second in twins::goal())| {
        let made = check_diagnosis(&broker, &format!("{first}, {second}"));
        suggestions.update(|count| count + made);
    });
    assert!(suggestions.get() > 300, "{suggestions:?}");
}

#[test]
fn explain_gives_each_clause_its_verdict_and_proves_the_facts_behind_it() {
    let site = Site::with(LAB);
    let outcome = site.run(&["explain", "--proof", "gpu: Ampere, os: Ubuntu", "a-1"]);
    assert_eq!(outcome.status, 1);
    for part in [
        "a-1 does not match",
        "exact: gpu: Ampere",
        "gm:A100 rdfs:subClassOf gm:Ampere  [asserted in built-in/",
        "none: os: Ubuntu\n  os is Rocky",
        "gm:Rocky  [asserted in site.concepts]",
    ] {
        assert!(outcome.out.contains(part), "{part} is not in:\n{}", outcome.out);
    }
    site.write("wish.goal", "cpus >= 64");
    assert_eq!(site.json(&["explain", "-f", "wish.goal", "a-2"])["degree"], "exact");
    assert_eq!(site.run(&["explain", "Node", "a-9"]).status, 2);
}
