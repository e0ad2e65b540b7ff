//! Counts and sums in goals and in rules.

use gridmatch::*;

use super::{LAB, booked, lab_with, proof};
use crate::fixture::*;

fn degree(broker: &Broker, goal: &str, node: &str) -> Degree {
    broker.explain(&ExplainRequest::new(goal, node)).unwrap().node.degree
}

#[test]
fn a_goal_compares_the_expressions_of_a_rank() {
    let broker = broker(LAB);
    assert_eq!(exact(&broker, "count(gpu) = 4"), ["ampere-1", "ampere-2", "instinct-1"]);
    assert_eq!(exact(&broker, "count(gpu) = 0"), ["bigmem"]);
    assert_eq!(exact(&broker, "sum(gpu.memory) >= 300GB"), ["hopper-1"]);
    assert_eq!(exact(&broker, "memory / cpus >= 32GiB"), ["bigmem"]);
    assert_eq!(exact(&broker, "(cpus + 4) / count(gpu) = 10, min(gpu.computeCapability) = 7.5"), ["workstation"]);
}

#[test]
fn a_sum_with_a_value_missing_is_known_only_from_below() {
    let broker = broker("concept n : Node { concept A100 { memory = 40GB }, concept Ampere }");
    let degrees = [">= 40GB", ">= 80GB", "<= 50GB", "< 40GB"]
        .map(|test| degree(&broker, &format!("sum(gpu.memory) {test}"), "n"));
    assert_eq!(degrees, [Degree::Exact, Degree::Possible, Degree::Possible, Degree::None]);
}

#[test]
fn a_sum_that_nothing_reaches_is_relaxed_to_the_greatest() {
    let diagnosis = matches(&broker(LAB), "sum(gpu.memory) >= 1TB").diagnosis.unwrap();
    assert_eq!(
        (diagnosis.suggestions[0].matches, &*diagnosis.suggestions[0].nearest),
        (1, "hopper-1: sum(gpu.memory) is 640GiB")
    );
}

#[test]
fn a_booking_takes_the_cards_that_reach_the_count_or_the_sum() {
    let broker = broker(LAB);
    assert_eq!(booked(&broker, "sum(gpu.memory) >= 300GB, cpus >= 2"), ("hopper-1".to_owned(), 2, 4));
    assert_eq!(booked(&broker, "name = workstation, sum(gpu.memory) >= 40GB").2, 1);
    assert_eq!(booked(&broker, "gpu: T4, count(gpu) >= 2").2, 2);
}

#[test]
fn the_order_of_clauses_does_not_change_how_many_cards_a_sum_takes() {
    let broker =
        broker("concept n : Node { cpus = 8, 3 concept T4 { memory = 16GB }, concept A100 { memory = 80GB } }");
    for other in ["count(gpu) >= 1", "gpu: Gpu"] {
        assert_eq!(booked(&broker, &format!("{other}, sum(gpu.memory) >= 80GB")).2, 1, "{other}");
    }
}

#[test]
fn a_card_that_is_out_of_service_does_not_count_towards_a_booking() {
    let broker = broker("concept n : Node { cpus = 8, concept T4, concept T4 { state = down } }");
    assert_eq!(refusal(book_at(&broker, "count(gpu) = 2", "09:00", "1h")), Code::Unavailable);
}

const RULES: &str = "[count: (?n rdf:type gm:Node) countOf(?n, gm:hasGpu, ?c) -> (?n :cards ?c)]
    [sum: (?n rdf:type gm:Node) sumOf(?n, gm:hasGpu, gm:memory, ?s) -> (?n :vram ?s)]
    [least: (?n rdf:type gm:Node) minOf(?n, gm:hasGpu, gm:memory, ?s) -> (?n :least ?s)]";

fn totals(broker: &Broker) -> Vec<String> {
    rows(broker, "SELECT ?cards ?vram ?least { :n :cards ?cards ; :vram ?vram OPTIONAL { :n :least ?least } }")
}

#[test]
fn a_rules_counts_and_sums_follow_the_facts() {
    let broker = lab_with("a.rules", RULES);
    update(&broker, "INSERT DATA { :n a gm:Node }");
    assert_eq!(totals(&broker), ["0 0 -"]);
    update(&broker, "INSERT DATA { :n gm:hasGpu :a, :b . :a gm:memory 16 . :b gm:memory 16, 16.0 }");
    assert_eq!(totals(&broker), ["2 32 16"]);
    update(&broker, "INSERT DATA { :a owl:sameAs :b }");
    assert_eq!(totals(&broker), ["1 16 16"]);
}

#[test]
fn the_greatest_version_is_found_by_component() {
    let broker = broker("concept n : Node { concept Cuda { version = 12.9 }, concept Cuda { version = 12.10 } }");
    load(&broker, "a.rules", "[(?n rdf:type gm:Node) maxOf(?n, gm:hasSoftware, gm:version, ?v) -> (?n :newest ?v)]");
    assert_eq!(rows(&broker, "SELECT ?v { ?n :newest ?v }"), ["12.10"]);
}

#[test]
fn a_proof_cites_what_was_counted() {
    let lines = proof(&lab_with("a.rules", RULES), ["ampere-1", ":cards", "4"]);
    assert_eq!(lines.iter().filter(|line| line.fact.contains("gm:hasGpu")).count(), 4);
}

#[test]
fn a_count_may_put_a_node_in_a_subclass_of_node() {
    let broker = lab_with("a.concepts", "class Dense : Node");
    load(&broker, "a.rules", "[(?n rdf:type gm:Node) countOf(?n, gm:hasGpu, ?c) ge(?c, 8) -> (?n rdf:type :Dense)]");
    assert_eq!(exact(&broker, "Dense"), ["hopper-1"]);
}

#[test]
fn a_rule_that_counts_its_own_conclusions_is_refused() {
    let error =
        try_load(&broker(LAB), "a.rules", "[grow: (?n rdf:type gm:Node) countOf(?n, :tag, ?c) -> (?n :tag ?c)]")
            .unwrap_err();
    assert!(error.code() == Code::NegationCycle && error.message().contains("`grow`"), "{error}");
}
