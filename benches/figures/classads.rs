//! One goal on 100,000 nodes, against HTCondor's ClassAd library.

use std::process::Command;

use gridmatch::*;

use crate::matching::{GOAL, site};
use crate::{files_in, median, peer, ratio, report_of, rows, unpacked};

const REQUIREMENTS: &str =
    "Cpus >= 32 && Memory >= 274877906944 && OpSys == \"LINUX\" && Arch == \"X86_64\" && CudaMemory >= 40000000000";

/// The nodes as a flat table. ClassAds and the column engines have no classes, so they get what follows from those.
pub const FACTS: &str =
    "SELECT ?name ?cpus ?memory (SAMPLE(?linux) AS ?system) (SAMPLE(?x86) AS ?arch) (MAX(?cuda) AS ?card) {
    ?node a gm:Node ; gm:name ?name ; gm:totalCPUs ?cpus ; gm:memory ?memory
    BIND(IF(EXISTS { ?node gm:hasOperatingSystem [ a gm:Linux ] }, 'LINUX', 'OTHER') AS ?linux)
    BIND(IF(EXISTS { ?node gm:hasProcessor [ a gm:X86_64 ] }, 'X86_64', 'OTHER') AS ?x86)
    OPTIONAL { ?node gm:hasGpu [ a gm:NvidiaGpu ; gm:memory ?bytes ] } BIND(COALESCE(?bytes, 0) AS ?cuda)
} GROUP BY ?node ?name ?cpus ?memory";

pub fn run() {
    compare("nodes that all differ", File::new("site.concepts", site(100_000)), "at least 200");
    compare("Grid'5000 repeated", File::new("site.nt", repeated(100_000)), "at least 1000");
}

pub fn grid5000() -> Broker {
    let (folder, broker) =
        (unpacked("inventory/grid5000/grid5000-reference.tar.gz"), Broker::open(Options::default()).unwrap());
    let mut request = ImportRequest::new("grid5000", files_in(folder.path(), "/nodes/"));
    request.source = Some("g".into());
    broker.import(&request).unwrap();
    broker
}

/// Without the disks and the network cards, of which the goal says nothing.
fn repeated(nodes: usize) -> String {
    let (broker, mut request, mut text) = (grid5000(), ExportRequest::default(), Vec::new());
    request.format = Some("nt".into());
    broker.export(&request, &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    let text: String = text.split_inclusive('\n').filter(|line| !line.contains("/g-")).collect();
    let copy =
        |at: usize| text.replace(":node:", &format!(":node:{at}.")).replace(":name> \"", &format!(":name> \"{at}."));
    (0..nodes.div_ceil(broker.status().unwrap().totals.nodes)).map(copy).collect()
}

fn compare(what: &str, file: File, target: &str) {
    let broker = Broker::open(Options::default()).unwrap();
    broker.load(&LoadRequest::new([file])).unwrap();
    // Twenty attributes, which is few for a machine's ad.
    let others: String = (0..14).map(|at| format!("; Other{at} = {at}")).collect();
    let ad = |row: &str| {
        let [name, cpus, memory, system, arch, card] = row.split(',').collect::<Vec<_>>()[..] else { panic!("{row}") };
        format!(
            "[Name = \"{name}\"; Cpus = {cpus}; Memory = {memory}; OpSys = \"{system}\"; Arch = \"{arch}\"; CudaMemory = {card}{others}]\n"
        )
    };
    let ads = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&ads, rows(&broker, FACTS).lines().skip(1).map(ad).collect::<String>()).unwrap();
    let (theirs, answer) = report_of(Command::new(peer("classads")).arg(ads.path()).arg(REQUIREMENTS));

    let mut request = MatchRequest::new(GOAL);
    request.rank = Some("memory".into());
    let found = broker.matches(&request).unwrap();
    assert_eq!(
        Vec::from_iter([found.counts.exact.to_string()].into_iter().chain(found.matches.into_iter().map(|it| it.name))),
        answer
    );
    let ours = median(20_001, || broker.matches(&request).unwrap());
    ratio(&format!("{} {what}, {} matches: ClassAds / gridmatch", found.known, answer[0]), (theirs, ours), target);
}
