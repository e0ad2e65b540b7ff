//! What the foundation knows of cards and processors, and the goals and bookings that rest on it.

mod agreement;
mod compatibility;
mod facts;
mod links;
mod names;
mod short_forms;

use gridmatch::*;

use crate::fixture::*;

pub use self::names::classes_by_name;

const LAB: &str = "name,cpus,memory,gpus,gpu model,cuda,driver
p100,16,128GB,2,Tesla P100-PCIE-16GB,12.8,
v100,16,128GB,4,Tesla V100-SXM2-32GB,12.8,
t4,16,128GB,2,Tesla T4,,560.35.03
a100,64,512GB,4,A100,12.4,
rtx,16,128GB,2,RTX 4090,12.8,
h100,64,1TB,8,NVIDIA H100 80GB HBM3,,580.65.06
mi210,64,512GB,4,AMD Instinct MI210,,
old,64,512GB,4,NVIDIA A100-SXM4-40GB,11.4,
";

fn lab() -> Broker {
    imported("csv", LAB)
}

/// The names of the exact matches in alphabetical order, with spaces between them.
fn found(broker: &Broker, goal: &str) -> String {
    let mut names = exact(broker, goal);
    names.sort();
    names.join(" ")
}

fn explanation(broker: &Broker, goal: &str, node: &str) -> Explanation {
    broker.explain(&ExplainRequest::new(goal, node)).unwrap_or_else(|error| panic!("{goal}: {error}"))
}

fn degree(broker: &Broker, goal: &str, node: &str) -> Degree {
    explanation(broker, goal, node).node.degree
}

/// The reason that is given for the goal's first clause.
fn reason(broker: &Broker, goal: &str, node: &str) -> String {
    explanation(broker, goal, node).node.clauses.remove(0).reason.unwrap()
}

/// Books the goal from 9:00, and returns the node and the cards.
fn book(broker: &Broker, goal: &str) -> String {
    let booking = book_at(broker, goal, "09:00", "1h").unwrap_or_else(|error| panic!("{goal}: {error}"));
    format!("{} {}", booking.allocations[0].node, booking.allocations[0].gpus.join(" "))
}
