//! What defined classes add to the cost of a change to one node.

use std::time::Duration;

use gridmatch::{Broker, File, LoadRequest, Options, UpdateRequest};

use crate::{matching, median, ratio, timed};

/// Fifty classes of nodes and cards, which read amounts, counts, sums and classes, some of them under `not`.
fn classes() -> String {
    let family = |step: u32| {
        let cpus = 24 * step;
        let memory = 8 * step;
        let count = 1 + step % 4;
        let system = ["Linux", "Ubuntu", "Rocky"][step as usize % 3];
        format!(
            "class Wide{step} = cpus >= {cpus}
             class Card{step} = Gpu, memory >= {memory}GB
             class Trainer{step} = {count} gpu: Card{step}, os: {system}
             class Plain{step} = not gpu: Card{step}, cpus < {cpus}
             class Pool{step} = sum(gpu.memory) >= {memory}GB, cpus >= {memory}\n"
        )
    };
    (1..=10).map(family).collect()
}

/// The median time of a change to one node's CPUs, and that of a change to one card's memory. Each `round` sets
/// values that no earlier one has, so that its changes are real.
fn costs(broker: &Broker, nodes: usize, round: u64) -> [Duration; 2] {
    let mut random = fastrand::Rng::with_seed(round);
    let replace = |subject: &str, property: &str, value: u64| {
        let text = format!(
            "DELETE {{ <{subject}> {property} ?old }} INSERT {{ <{subject}> {property} {value} }} WHERE {{ <{subject}> {property} ?old }}"
        );
        broker.update(&UpdateRequest::new(text)).unwrap();
    };
    let cards = crate::rows(broker, "SELECT ?card { ?node gm:hasGpu ?card } LIMIT 2000");
    let cards: Vec<_> = cards.lines().skip(1).map(str::trim).collect();
    let all = crate::rows(broker, "SELECT ?node { ?node a gm:Node }");
    let all: Vec<_> = all.lines().skip(1).map(str::trim).collect();
    assert_eq!(all.len(), nodes);
    [
        median(1001, || replace(all[random.usize(..nodes)], "gm:totalCPUs", 4 * random.u64(1..=64) + round)),
        median(1001, || replace(cards[random.usize(..cards.len())], "gm:memory", (random.u64(1..=10) << 33) + round)),
    ]
}

pub fn run() {
    let mut with_classes = Vec::new();
    for nodes in [10_000, 100_000] {
        let broker = Broker::open(Options::default()).unwrap();
        let (loading, _) =
            timed(|| broker.load(&LoadRequest::new([File::new("site.concepts", matching::site(nodes))])).unwrap());
        let without = costs(&broker, nodes, 1);
        let (defining, _) =
            timed(|| broker.load(&LoadRequest::new([File::new("classes.concepts", classes())])).unwrap());
        let with = costs(&broker, nodes, 2);
        ratio(&format!("{nodes} nodes: loading 50 classes / loading the nodes"), (defining, loading), "none");
        for (at, what) in ["a node's CPUs", "a card's memory"].into_iter().enumerate() {
            ratio(&format!("{nodes} nodes, {what}: 50 defined classes / none"), (with[at], without[at]), "at most 5");
        }
        with_classes.push(with);
    }
    for (at, what) in ["a node's CPUs", "a card's memory"].into_iter().enumerate() {
        ratio(&format!("{what}, at ten times the size"), (with_classes[1][at], with_classes[0][at]), "at most 2");
    }
}
