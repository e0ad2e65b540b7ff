//! Distances and ranks, against the worked values of Siddiqui and Fahringer's tables, as corrected.

use gridmatch::*;

use crate::fixture::*;

const TABLE_3_1: &str = "name,cpus,free cpus,clock (GHz),os,arch
    A,32,16,3.9,Linux,ia64\n B,132,39,1.4,Linux,x86_64\n C,8,7,3.0,Linux,x86_64
    D,64,49,2.8,Linux,x86_64\n E,128,96,3.2,Solaris,x86_64\n F,12,5,2.0,Linux,x86_64";
const EXAMPLE_5: &str = "cpu: X86_64, os: Linux, cpus >= 1, clock >= 2GHz, clock <= 4GHz";

fn ranks(rank: &str, digits: usize) -> Vec<String> {
    let found = matching(&imported("csv", TABLE_3_1), EXAMPLE_5, |it| it.rank = Some(rank.into()));
    found.matches.iter().map(|it| format!("{} {:.digits$}", it.name, it.rank[0].unwrap())).collect()
}

fn distances(broker: &Broker, goal: &str) -> Vec<String> {
    matches(broker, goal).matches.iter().map(|it| format!("{} {} {:.2}", it.name, it.degree, it.distance)).collect()
}

#[test]
fn table_3_1_ranks_by_the_clients_expression() {
    assert_eq!(ranks("1 + freeCPUs * clock / 1GHz", 1), ["D 138.2", "C 22.0", "F 11.0"]);
}

#[test]
fn table_3_2_ranks_by_the_providers_utility_with_any_weights() {
    assert_eq!(ranks("utility", 3), ["C 0.690", "D 0.678", "F 0.415"]);
    assert_eq!(ranks("utility(2, 1, 3)", 3), ranks("utility", 3), "only the proportions count");
    assert_eq!(
        ranks("utility(1, 0, 0)", 3)[0],
        format!("D {:.3}", (1.0 - (-64.0_f64 / 376.0).exp()) / (1.0 - (-1.0_f64).exp()))
    );
}

#[test]
fn table_6_1_orders_offers_by_distance() {
    let broker = imported("csv", "name,cpus,memory (GB),cost\nA,4,5,180\nB,2,6,140\nC,6,1.5,220");
    let goal = "cpus = 3 flex 1 per 1, memory = 2GB flex 4 per 1GB, cost = 150 flex 6 per 1";
    assert_eq!(distances(&broker, goal), ["B near 3.67", "A near 6.75", "C near 14.79"]);
}

#[test]
fn equation_6_2_doubles_with_each_step_through_a_common_ancestor() {
    let broker = imported("csv", "name,os\nubuntu,Ubuntu\nunix,Unix\nwindows,Windows");
    assert_eq!(distances(&broker, "os: Linux flex 4"), ["ubuntu exact 0.00", "unix general 0.50", "windows near 2.00"]);
    assert_eq!(distances(&broker, "os: Linux"), ["ubuntu exact 0.00", "unix general 2.00"]);
}

#[test]
fn example_29_has_exact_general_and_possible_matches() {
    let broker = broker(
        "concept Node4 : Node { concept Solaris, concept SGE }\n concept Node5 : Node { concept Solaris { concept Bit64 }, concept SGE }
         concept NodeX : Node { concept Unix, concept SGE }\n concept NodeY : Node { concept Solaris, concept LRM }
         concept Node1 : Node { concept Solaris }
         concept Node2 : Node { concept Linux, concept SGE }\n concept Node3 : Node { concept Solaris, concept PBS }",
    );
    let found: Vec<_> = matches(&broker, "os: Solaris, lrm: SGE")
        .matches
        .iter()
        .map(|it| format!("{} {}", it.name, it.degree))
        .collect();
    assert_eq!(found, ["Node4 exact", "Node5 exact", "NodeX general", "NodeY general", "Node1 possible"]);
}

#[test]
fn distance_covers_counts_parts_versions_or_and_not_in_any_unit() {
    let broker = broker(
        "concept n : Node { memory = 96GB, 3 concept A100 { memory = 40GB }, concept Ubuntu { version = 20.04 } }",
    );
    for (goal, distance) in [
        ("memory >= 128GB flex 5", "0.05"),
        ("memory >= 128000MB flex 5", "0.05"),
        ("4 gpu: A100 flex 1", "0.25"),
        ("4 gpu: A100 flex 2 per 1", "0.50"),
        ("gpu { memory >= 80GB flex 2 }", "0.25"),
        ("4 gpu { memory >= 80GB } flex 1", "0.75"),
        ("os { version >= 22.04 flex 4 }", "0.25"),
        ("memory >= 192GB flex 1 or 4 gpu: Gpu flex 1", "0.25"),
        ("not os: Ubuntu flex 2", "0.50"),
        ("2 gpu: A100, 2 gpu: Gpu flex 1", "0.50"),
    ] {
        assert_eq!(distances(&broker, goal), [format!("n near {distance}")], "{goal}");
    }
    assert_eq!(matches(&broker, "4 gpu { memory >= 80GB flex 1 }").matches.len(), 0, "the count is still hard");
}
