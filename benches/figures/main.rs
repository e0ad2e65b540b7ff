//! The figures in docs/performance.md. Each is a ratio of two things measured in one run.
//!
//! `cargo bench -- matching` runs one group. `benches/peers/run` installs the peers, and runs the groups that need them.

mod agents;
mod challenge;
mod classads;
mod closure;
mod columns;
mod console;
mod definitions;
mod federation;
mod growth;
mod hardware;
mod heap;
mod hierarchies;
mod inventory;
mod isolation;
mod matching;
mod planning;
mod queries;
mod reasoning;
mod server;
mod serving;
mod synthesis;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

#[global_allocator]
static HEAP: heap::Counting = heap::Counting;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let groups: [(&str, fn()); _] = [
        ("matching", matching::run),
        ("inventory", inventory::run),
        ("hierarchies", hierarchies::run),
        ("changes", reasoning::changes),
        ("definitions", definitions::run),
        ("synthesis", synthesis::run),
        ("planning", planning::run),
        ("waiting", planning::waiting),
        ("serving", serving::run),
        ("isolation", isolation::run),
        ("agents", agents::run),
        ("federation", federation::run),
        ("reconciling", federation::reconciling),
        ("console", console::run),
        ("classads", classads::run),
        ("columns", columns::run),
        ("closure", closure::from_scratch),
        ("rete", closure::one_change),
        ("hardware", hardware::run),
        ("sparql", queries::run),
        ("opening", growth::opening),
        ("scaling", growth::scaling),
    ];
    let needs_peers = |name: &str| ["classads", "columns", "closure", "rete", "hardware"].contains(&name);
    let is_wanted =
        |name: &str| if wanted.is_empty() { !needs_peers(name) } else { wanted.iter().any(|it| it == name) };
    for (name, run) in groups.into_iter().filter(|(name, _)| is_wanted(name)) {
        println!("\n== {name}");
        run();
        heap::stop_counting();
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let started = Instant::now();
    let outcome = std::hint::black_box(work());
    (started.elapsed(), outcome)
}

fn median<T>(runs: usize, mut work: impl FnMut() -> T) -> Duration {
    let mut times: Vec<_> = (0..runs).map(|_| timed(&mut work).0).collect();
    times.sort();
    times[runs / 2]
}

fn ratio(what: &str, (above, below): (Duration, Duration), target: &str) {
    println!("{what}: {above:.2?} / {below:.2?} = {:.2} (target: {target})", above.div_duration_f64(below));
}

/// A gzipped file of public data.
fn shared(name: &str) -> impl std::io::Read + use<> {
    let path = format!("{}/../shared/data/{name}", env!("CARGO_MANIFEST_DIR"));
    flate2::read::GzDecoder::new(std::fs::File::open(&path).unwrap_or_else(|cause| panic!("{path}: {cause}")))
}

fn unpacked(archive: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    tar::Archive::new(shared(archive)).unpack(&folder).unwrap();
    folder
}

/// Those at any depth whose paths have this in them, in order.
fn files_in(folder: &Path, part: &str) -> Vec<gridmatch::File> {
    let paths = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let paths =
        paths.filter(|path| path.is_file()).map(|path| path.display().to_string()).filter(|it| it.contains(part));
    paths.map(|path| gridmatch::File::new(&path, std::fs::read_to_string(&path).unwrap())).collect()
}

/// Something that `benches/peers/run` has installed.
fn peer(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("GRIDMATCH_BENCH_PEERS").expect("this is run by benches/peers/run")).join(name)
}

/// The seconds that a peer prints first, and the words after them.
fn report_of(command: &mut std::process::Command) -> (Duration, Vec<String>) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut words: Vec<_> = String::from_utf8_lossy(&output.stdout).split_whitespace().map(str::to_owned).collect();
    (Duration::from_secs_f64(words.remove(0).parse().unwrap()), words)
}

/// The rows of a query, as CSV.
fn rows(broker: &gridmatch::Broker, query: &str) -> String {
    let mut request = gridmatch::QueryRequest::new(query);
    request.format = Some("csv".into());
    broker.query(&request).unwrap().body
}
