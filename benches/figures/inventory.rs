//! Whole commands on a spreadsheet of GPU nodes under the full foundation, against a plain load of the same triples.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::matching::GOAL;
use crate::{ratio, timed};

/// Names of cards, each with the least memory in GB that it is sold with if NVIDIA makes it.
const CARDS: [(&str, u64); 6] = [
    ("NVIDIA A100-SXM4-80GB", 80),
    ("NVIDIA H100 80GB HBM3", 80),
    ("Tesla T4", 16),
    ("GeForce RTX 4090", 24),
    ("L40S", 48),
    ("AMD Instinct MI210", 0),
];
const PROCESSORS: [&str; 3] = ["AMD EPYC 7763 64-Core Processor", "Intel(R) Xeon(R) Gold 6248R CPU", "AMD EPYC 9654"];
/// A goal for which an image has no column until it has been asked once.
const RARER_GOAL: &str = "canRun = \"torch 2.8+cu128\"";

pub struct Sheet {
    /// The nodes as an admin would write them down.
    pub text: String,
    /// The same nodes for a tool that knows no hardware, with what follows from the names filled in.
    pub flat: String,
}

pub fn sheet(nodes: usize) -> Sheet {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = "name,cpus,memory,gpus,gpu model,cpu model,os,cuda\n".to_owned();
    let mut flat = "name,cpus,memory,system,arch,card\n".to_owned();
    for number in 0..nodes {
        let cpus = 32 << random.u32(..3);
        let memory: u64 = 256 << random.u32(..3);
        let gpus = 2 << random.u32(..3);
        let (card, gigabytes) = CARDS[random.usize(..CARDS.len())];
        let processor = PROCESSORS[random.usize(..PROCESSORS.len())];
        let cuda = random.u32(..9);
        text += &format!("n{number},{cpus},{memory}GiB,{gpus},{card},{processor},Ubuntu 22.04,12.{cuda}\n");
        flat += &format!("n{number},{cpus},{},LINUX,X86_64,{}\n", memory << 30, gigabytes * 1_000_000_000);
    }
    Sheet { text, flat }
}

/// Runs a command in a folder, and returns its time and its output.
fn command(folder: &Path, arguments: &[&str]) -> (Duration, Vec<u8>) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gridmatch"));
    let (time, output) = timed(|| command.current_dir(folder).args(arguments).output().unwrap());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    (time, output.stdout)
}

/// The times of an import, of a plain load, of the first match after the import, and of a match on a rarer clause.
fn round(text: &str) -> [Duration; 4] {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let run = |arguments: &[&str]| command(folder.path(), arguments);
    std::fs::write(folder.path().join("nodes.csv"), text).unwrap();
    let (import, _) = run(&["--db", "site.db", "import", "csv", "nodes.csv"]);
    let [common, rare] = [GOAL, RARER_GOAL].map(|goal| run(&["--db", "site.db", "match", goal, "--rank", "memory"]).0);
    let (_, triples) = run(&["--db", "site.db", "export", "nodes.csv"]);
    std::fs::write(folder.path().join("nodes.ttl"), triples).unwrap();
    let (plain, _) = run(&["--db", "plain.db", "--inference", "none", "load", "nodes.ttl"]);
    [import, plain, common, rare]
}

pub fn run() {
    let text = sheet(100_000).text;
    let rounds = [(); 3].map(|()| round(&text));
    let [import, plain, common, rare] = std::array::from_fn(|which| {
        let mut times = rounds.map(|round| round[which]);
        times.sort();
        times[1]
    });
    ratio("100,000 GPU nodes: import / plain load", (import, plain), "at most 2");
    ratio("the first local match / plain load", (common, plain), "at most 0.1");
    ratio("a local match that has to build a column / plain load", (rare, plain), "at most 0.1");
}
