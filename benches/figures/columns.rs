//! One goal on many nodes, against the column engines Polars and DuckDB.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use gridmatch::{Broker, File, ImportRequest, LoadRequest, MatchRequest, Options};
use serde_json::json;

use crate::classads::FACTS;
use crate::inventory::sheet;
use crate::matching::{GOAL, site};
use crate::server::Server;
use crate::{median, peer, ratio, report_of, rows};

pub fn run() {
    let varied = Broker::open(Options::default()).unwrap();
    varied.load(&LoadRequest::new([File::new("site.concepts", site(100_000))])).unwrap();
    in_process("100,000 nodes that all differ", &varied, &rows(&varied, FACTS));
    drop(varied);

    let from_sheet = Broker::open(Options::default()).unwrap();
    let nodes = sheet(100_000);
    from_sheet.import(&ImportRequest::new("csv", [File::new("nodes.csv", nodes.text)])).unwrap();
    in_process("100,000 GPU nodes", &from_sheet, &nodes.flat);
    drop(from_sheet);

    over_http();
}

/// Returns an engine's time on a flat table, and its answer: the number of matches, and then the best names.
fn on_engine(engine: &str, table: &str) -> (Duration, Vec<String>) {
    let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
    std::fs::write(&file, table).unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/peers/columns.py");
    report_of(Command::new(peer("python/bin/python")).arg(script).arg(engine).arg(file.path()))
}

fn in_process(what: &str, broker: &Broker, table: &str) {
    let mut request = MatchRequest::new(GOAL);
    request.rank = Some("memory".into());
    let found = broker.matches(&request).unwrap();
    let names = found.matches.into_iter().map(|it| it.name);
    let our_answer = Vec::from_iter([found.counts.exact.to_string()].into_iter().chain(names));
    let ours = median(20_001, || broker.matches(&request).unwrap());
    let mut bounds = 1_000_000..;
    let new_goals = median(2_001, || {
        // The bound differs, and selects the same nodes.
        request.goal = GOAL.replace("cpus >= 32", &format!("cpus >= 31.{}", bounds.next().unwrap()));
        broker.matches(&request).unwrap()
    });
    println!("{what}: a match takes {ours:.2?}, and {new_goals:.2?} if its goal has not been read before");
    for engine in ["polars", "duckdb"] {
        let (theirs, answer) = on_engine(engine, table);
        assert_eq!(answer, our_answer, "{engine} gives another answer");
        ratio(&format!("{what}, {} matches: {engine} / gridmatch", answer[0]), (theirs, ours), "at least 20");
    }
}

fn over_http() {
    let nodes = sheet(30_000);
    let request = ImportRequest::new("csv", [File::new("nodes.csv", nodes.text)]);
    let server = Server::start_after(|broker| _ = broker.import(&request).unwrap(), &[]);
    let client = server.client();
    let request = json!({ "goal": GOAL, "rank": "memory" });
    let found = client.post("/v1/match", &request, 200);
    let names = found["matches"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned());
    let our_answer = Vec::from_iter([found["counts"]["exact"].to_string()].into_iter().chain(names));

    let matching = median(5_001, || client.bytes("/v1/match", Some(&request)));
    let empty = median(5_001, || client.bytes("/healthz", None));
    println!("over HTTP a match takes {matching:.2?}, and an empty request {empty:.2?}");
    let (theirs, answer) = on_engine("polars", &nodes.flat);
    assert_eq!(answer, our_answer, "polars gives another answer");
    ratio("30,000 GPU nodes: polars / gridmatch over HTTP, less that", (theirs, matching - empty), "at least 5");
}
