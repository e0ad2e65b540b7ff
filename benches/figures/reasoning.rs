//! Loading, reasoning and keeping up with changes, on machines of 30 triples each.

use std::fmt::Write;

use gridmatch::*;

use crate::{heap, median, ratio, timed};

const PREFIXES: &str = "@prefix : <urn:lab:> . @prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .";

/// Hierarchies, domains and ranges, an inverse, a transitive property, a chain and defined classes.
const ONTOLOGY: &str = "
    :Server rdfs:subClassOf :Machine . :Machine rdfs:subClassOf <urn:gridmatch:Node> .
    :Os0 rdfs:subClassOf :Linux . :Os1 rdfs:subClassOf :Linux . :Os2 rdfs:subClassOf :Unix . :Linux rdfs:subClassOf :Unix . :Unix rdfs:subClassOf :System .
    :Cpu0 rdfs:subClassOf :X86 . :Cpu1 rdfs:subClassOf :X86 . :Cpu2 rdfs:subClassOf :Arm . :X86 rdfs:subClassOf :Processor . :Arm rdfs:subClassOf :Processor .
    :Card0 rdfs:subClassOf :Ampere . :Card1 rdfs:subClassOf :Hopper . :Card2 rdfs:subClassOf :Gpu . :Ampere rdfs:subClassOf :Nvidia .
    :Hopper rdfs:subClassOf :Nvidia . :Nvidia rdfs:subClassOf :Gpu . :Gpu owl:equivalentClass :Accelerator .
    :hasGpu rdfs:subPropertyOf :hasPart ; rdfs:domain :Machine ; rdfs:range :Gpu . :hasCpu rdfs:subPropertyOf :hasPart .
    :within a owl:TransitiveProperty . :rack owl:inverseOf :holds ; rdfs:subPropertyOf :within . :owner owl:propertyChainAxiom ( :rack :runBy ) .
    :GpuMachine owl:equivalentClass [ a owl:Restriction ; owl:onProperty :hasGpu ; owl:someValuesFrom :Nvidia ] .
    :LinuxMachine owl:equivalentClass [ a owl:Restriction ; owl:onProperty :hasOs ; owl:someValuesFrom :Linux ] .
    :Public owl:equivalentClass [ a owl:Restriction ; owl:onProperty :access ; owl:hasValue :open ] .
    :Trainer owl:intersectionOf ( :GpuMachine :LinuxMachine ) .";

pub fn machines(count: usize) -> String {
    let (mut random, mut text) = (fastrand::Rng::with_seed(1), format!("{PREFIXES}{ONTOLOGY}\n"));
    for rack in 0..count / 40 {
        writeln!(text, ":r{rack} :within :site{} ; :runBy :team{} .", rack / 25, rack / 5).unwrap();
    }
    for n in 0..count {
        let [os, cpu, card] = [(); 3].map(|()| random.u8(..3));
        let (cpus, memory, access) =
            (4 * random.u32(1..=64), random.u64(16..=2048) << 30, random.choice(["open", "closed"]).unwrap());
        writeln!(
            text,
            ":m{n} a :Server ; :name \"m{n}\" ; :cpus {cpus} ; :memory {memory} ; :load {}.5 ; :uptime {} ; :cost {} ;",
            random.u8(..64),
            random.u32(..9_000_000),
            random.u8(..)
        )
        .unwrap();
        writeln!(text, "  :rack :r{} ; :access :{access} ; :hasOs :os{n} ; :hasCpu :cpu{n} ; :hasDisk :disk{n} ; :hasGpu :gpu{n}a, :gpu{n}b .", n / 40).unwrap();
        writeln!(
            text,
            ":os{n} a :Os{os} ; :version \"{}.04\" ; :kernel \"6.{}\" .",
            random.u8(18..25),
            random.u8(..12)
        )
        .unwrap();
        writeln!(
            text,
            ":cpu{n} a :Cpu{cpu} ; :cores {} ; :clock {} . :disk{n} a :Disk ; :capacity {} .",
            cpus / 2,
            random.u32(1800..4000),
            random.u8(1..30)
        )
        .unwrap();
        for slot in ["a", "b"] {
            writeln!(
                text,
                ":gpu{n}{slot} a :Card{card} ; :memory {} ; :slot \"{slot}\" ; :watts {} .",
                random.u64(2..11) << 33,
                random.u32(70..700)
            )
            .unwrap();
        }
    }
    text
}

/// With OWL 2 RL and no foundation ontology, as the peers have it.
pub fn loaded(text: String) -> Broker {
    let mut options = Options::default();
    options.inference = Inference::Owl;
    let broker = Broker::open(options).unwrap();
    broker.load(&LoadRequest::new([File::new("machines.ttl", text)])).unwrap();
    broker
}

/// Swaps a card for one of another kind, which changes what its machine is. That is two changed facts.
fn swap_card(broker: &Broker, machine: usize, round: usize) {
    let gpu = format!("<urn:lab:gpu{machine}a>");
    let kinds: String = (0..3).map(|kind| format!("{gpu} a <urn:lab:Card{kind}> . ")).collect();
    broker
        .update(&UpdateRequest::new(format!(
            "DELETE DATA {{ {kinds} }} ; INSERT DATA {{ {gpu} a <urn:lab:Card{}> }}",
            round % 3
        )))
        .unwrap();
}

pub fn changes() {
    let mut costs = Vec::new();
    for count in [10_000, 100_000] {
        let text = machines(count);
        let (closure, broker) = timed(|| loaded(text));
        let (mut random, mut round) = (fastrand::Rng::with_seed(2), 0);
        let cost = median(2001, || (round += 1, swap_card(&broker, random.usize(..count), round))) / 2;
        ratio(&format!("{count} machines: full closure / one changed fact"), (closure, cost), "at least 1000");
        costs.push(cost);
    }
    ratio("one changed fact, at ten times the size", (costs[1], costs[0]), "at most 2");

    heap::start_counting();
    let broker = loaded(machines(10_000));
    let mut marks = Vec::new();
    for round in 0..1_000_000_usize {
        let (machine, earlier) =
            (format!("<urn:lab:m{}> <urn:lab:reading>", round % 10_000), round.saturating_sub(10_000));
        broker
            .update(&UpdateRequest::new(format!(
                "DELETE DATA {{ {machine} {earlier} }} ; INSERT DATA {{ {machine} {round} }}"
            )))
            .unwrap();
        if (round + 1) % 100_000 == 0 {
            marks.push(format!("{:.1}", heap::in_use() as f64 / 1e6));
        }
    }
    println!("MB in use after each 100,000 updates, every value a new term: {} (target: flat)", marks.join(" "));
}
