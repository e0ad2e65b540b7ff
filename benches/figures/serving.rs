//! A server with 10,000 nodes, idle and with all kinds of work at once. The clients run on the same machine.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::matching::{GOAL, site};
use crate::server::{Client, PHASE, Server};
use crate::{ratio, timed};

const NODES: usize = 10_000;
/// Between one update and the next, and likewise for bookings.
const PAUSE: Duration = Duration::from_millis(20);
const SLOW_QUERY: &str = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f }";

/// The 99th percentile over a phase.
fn bookings(client: &Client) -> Duration {
    let (started, mut times) = (Instant::now(), Vec::new());
    let request = json!({ "goal": "gpu: NvidiaGpu, cpus >= 8", "duration": "1h" });
    while started.elapsed() < PHASE {
        times.push(timed(|| client.post("/v1/bookings", &request, 201)).0);
        std::thread::sleep(PAUSE);
    }
    times.sort();
    times[times.len() * 99 / 100]
}

fn update(client: &Client) {
    let (node, load) = (fastrand::usize(..NODES), fastrand::f32());
    let update = format!(
        "DELETE {{ ?node gm:load ?old }} INSERT {{ ?node gm:load {load:.9} }}
         WHERE {{ ?node gm:name 'n{node}' OPTIONAL {{ ?node gm:load ?old }} }}"
    );
    assert_eq!(client.post("/v1/update", &json!({ "update": update }), 200)["added"], 1);
    std::thread::sleep(PAUSE);
}

pub fn run() {
    let server = Server::start(site(NODES), &["--query-time", "12s"]);
    let client = || server.client();
    let (idle_match, idle_booking, is_over) = (client().matches(GOAL), bookings(&client()), AtomicBool::new(false));
    let (busy_match, busy_booking) = std::thread::scope(|scope| {
        // It runs until its deadline.
        scope.spawn(|| client().post("/v1/query", &json!({ "query": SLOW_QUERY }), 422));
        scope.spawn(|| std::iter::repeat(&client()).take_while(|_| !is_over.load(Ordering::Relaxed)).for_each(update));
        let bookings = scope.spawn(|| bookings(&client()));
        let times = (client().matches(GOAL), bookings.join().unwrap());
        is_over.store(true, Ordering::Relaxed);
        times
    });
    ratio("matches a second, busy / idle, as the time of one, idle / busy", (idle_match, busy_match), "at least 0.33");
    ratio("a booking's 99th percentile, busy / idle", (busy_booking, idle_booking), "at most 3");
}
