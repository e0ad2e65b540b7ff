//! Goals on 100,000 varied nodes.

use std::fmt::Write;

use gridmatch::{Broker, File, LoadRequest, MatchRequest, Options, QueryRequest};

use crate::{heap, median, ratio, timed};

const NODES: usize = 100_000;
pub const GOAL: &str = "cpus >= 32, memory >= 256GiB, os: Linux, cpu: X86_64, gpu: NvidiaGpu { memory >= 40GB }";

/// The same goal as a person would write it for speed, with the same order and limit.
const QUERY: &str = "SELECT DISTINCT ?name ?memory {
    ?node gm:hasGpu [ a gm:NvidiaGpu ; gm:memory ?gpuMemory ] FILTER(?gpuMemory >= 40000000000)
    ?node a gm:Node ; gm:totalCPUs ?cpus ; gm:memory ?memory FILTER(?cpus >= 32 && ?memory >= 274877906944)
    ?node gm:hasOperatingSystem [ a gm:Linux ] ; gm:hasProcessor [ a gm:X86_64 ] ; gm:name ?name
} ORDER BY DESC(?memory) ?name LIMIT 10";

/// Every property is drawn on its own, so hardly two nodes are alike.
pub fn site(nodes: usize) -> String {
    let (mut random, mut text) = (fastrand::Rng::with_seed(1), String::new());
    let systems = ["Ubuntu", "Debian", "Rocky", "Redhat", "Suse", "Windows", "FreeBSD"];
    let processors = ["Zen2", "Zen3", "Zen4", "Haswell", "Broadwell", "SapphireRapids", "NeoverseV2", "Power9"];
    let cards =
        [("T4", 16), ("V100", 32), ("A10", 24), ("A100", 40), ("A100", 80), ("L40S", 48), ("H100", 80), ("MI210", 64)];
    for number in 0..nodes {
        let (cpus, memory, site) =
            (4 * random.u32(1..=64), 1024 * random.u32(16..=2048) - 64 * random.u32(..16), random.u32(..40));
        let (system, processor) = (random.choice(systems).unwrap(), random.choice(processors).unwrap());
        write!(
            text,
            "concept n{number} : Node {{ site = s{site}, cpus = {cpus}, memory = {memory}MiB, cost = {}",
            random.u32(1..1000)
        )
        .unwrap();
        write!(text, ", concept {system} {{ version = {}.{} }}", random.u32(7..25), random.u32(..11)).unwrap();
        write!(text, ", concept {processor} {{ clockSpeed = {}MHz }}", 50 * random.u32(36..80)).unwrap();
        if let (count @ 1.., Some((card, memory))) =
            (random.choice([0, 0, 0, 0, 1, 2, 4]).unwrap(), random.choice(cards))
        {
            write!(text, ", {count} concept {card} {{ memory = {memory}GiB }}").unwrap();
        }
        text += " }\n";
    }
    text
}

pub fn run() {
    let request = LoadRequest::new([File::new("site.concepts", site(NODES))]);
    heap::start_counting();
    let broker = Broker::open(Options::default()).unwrap();
    let (loading, _) = timed(|| broker.load(&request).unwrap());
    let (bytes, status) = (heap::in_use(), broker.status().unwrap());
    heap::stop_counting();
    let triples = status.asserted + status.derived;
    println!(
        "{} nodes, {} asserted and {} derived triples, loaded in {loading:.2?}",
        status.totals.nodes, status.asserted, status.derived
    );
    println!(
        "bytes a triple: {} (target: under 100); for each asserted one: {}",
        bytes / triples,
        bytes / status.asserted
    );

    let ranked = |goal: &str| {
        let mut request = MatchRequest::new(goal);
        request.rank = Some("memory".into());
        broker.matches(&request).unwrap()
    };
    let (first, found) = timed(|| ranked(GOAL));
    println!("{} exact matches; the first match, which builds its columns, took {first:.2?}", found.counts.exact);
    let mut query = QueryRequest::new(QUERY);
    query.format = Some("csv".into());
    let rows = broker.query(&query).unwrap().body;
    assert!(rows.lines().skip(1).map(|row| row.split(',').next().unwrap()).eq(found.matches.iter().map(|it| &it.name)));
    let exact = median(201, || ranked(GOAL));
    ratio("SPARQL / match", (median(5, || broker.query(&query).unwrap()), exact), "at least 200");

    let flexible = GOAL.replace(',', " flex 5,") + " flex 5";
    assert!(ranked(&flexible).counts.near > NODES / 2);
    ratio("every clause flexible / exact", (median(51, || ranked(&flexible)), exact), "at most 10");
    let failing = GOAL
        .replace("cpus >= 32", "cpus >= 250")
        .replace("256GiB", "2047GiB")
        .replace("gpu:", "4 gpu:")
        .replace("40GB", "80GB");
    assert!(ranked(&failing).diagnosis.is_some_and(|it| it.conflict.len() > 1 && it.suggestions.len() > 1));
    ratio("failed and explained / exact", (median(51, || ranked(&failing)), exact), "at most 10");
}
