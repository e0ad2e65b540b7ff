//! The figures in docs/performance.md. Each is a ratio of two things measured in one run.
//!
//! `cargo bench` runs them all, and `cargo bench -- matching` one group.

mod agents;
mod challenge;
mod federation;
mod heap;
mod matching;
mod planning;
mod reasoning;
mod server;
mod serving;
mod synthesis;

use std::time::{Duration, Instant};

#[global_allocator]
static HEAP: heap::Counting = heap::Counting;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let groups: [(&str, fn()); _] = [
        ("matching", matching::run),
        ("reasoning", reasoning::against_peers),
        ("changes", reasoning::changes),
        ("synthesis", synthesis::run),
        ("planning", planning::run),
        ("serving", serving::run),
        ("agents", agents::run),
        ("federation", federation::run),
    ];
    for (name, run) in groups.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name)) {
        println!("\n== {name}");
        run();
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
