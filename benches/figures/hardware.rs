//! What the foundation's knowledge of hardware costs a command, against a build with a smaller foundation.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::inventory::sheet;
use crate::{ratio, timed};

/// The time of one command on a database that `status` has just created.
fn on_empty_database(program: &Path, arguments: &[&str]) -> Duration {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| {
        let output = Command::new(program).arg("--db").arg(folder.path().join("db")).args(arguments).output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{}", String::from_utf8_lossy(&output.stderr));
    };
    run(&["status"]);
    timed(|| run(arguments)).0
}

/// The median times of a command in this build and in the baseline, which take turns.
fn compared(runs: usize, arguments: &[&str]) -> (Duration, Duration) {
    let baseline = std::env::var_os("GRIDMATCH_BENCH_BASELINE").expect("this names the binary to compare with");
    let programs = [Path::new(env!("CARGO_BIN_EXE_gridmatch")), Path::new(&baseline)];
    let rounds: Vec<_> = (0..runs).map(|_| programs.map(|program| on_empty_database(program, arguments))).collect();
    let median = |which: usize| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[which]).collect();
        times.sort();
        times[runs / 2]
    };
    (median(0), median(1))
}

pub fn run() {
    ratio("a match on an empty database: this build / the baseline", compared(101, &["match", "Node"]), "at most 1.5");
    let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
    std::fs::write(&file, sheet(10_000).text).unwrap();
    let import = ["import", "csv", file.path().to_str().unwrap()];
    ratio("importing 10,000 GPU nodes: this build / the baseline", compared(3, &import), "at most 1");
}
