//! Defined classes, their hierarchy, the values that classes give their members, and counts in goals and rules.

mod agreement;
mod class_values;
mod counts;
mod dry_runs;
mod hierarchy;
mod in_goals;
mod in_owl;

use gridmatch::*;

use crate::fixture::*;

const LAB: &str = include_str!("../../../examples/gpu-lab.concepts");
const TRAINING: &str = "4 gpu { memory >= 40GB }, network: InfiniBand";

fn lab_with(file: &str, text: &str) -> Broker {
    let broker = broker(LAB);
    try_load(&broker, file, text).unwrap_or_else(|error| panic!("{error}"));
    broker
}

/// The names of the nodes that SPARQL finds in the class.
fn members(broker: &Broker, class: &str) -> Vec<String> {
    rows(broker, &format!("SELECT ?name {{ ?node a :{class}, gm:Node ; gm:name ?name }}"))
}

/// The whole reply to a match, as JSON.
fn reply(broker: &Broker, goal: &str) -> serde_json::Value {
    serde_json::to_value(matches(broker, goal)).unwrap()
}

fn proof(broker: &Broker, [subject, predicate, object]: [&str; 3]) -> Vec<ProofLine> {
    broker.why(crate::request!("subject": subject, "predicate": predicate, "object": object)).unwrap().proof
}

/// The CPUs and the cards that booking the goal takes.
fn booked(broker: &Broker, goal: &str) -> (String, u64, usize) {
    let allocation = book_at(&broker.scratch().unwrap(), goal, "09:00", "1h").unwrap().allocations.remove(0);
    (allocation.node, allocation.cpus, allocation.gpus.len())
}
