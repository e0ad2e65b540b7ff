//! What one user's heavy requests, and a backlog of flagged or open bookings, cost everyone else.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use gridmatch::{BookingRequest, Broker, File, LoadRequest, Options};
use serde_json::{Value, json};

use crate::matching::site;
use crate::server::{Client, PHASE, Server};
use crate::{median, ratio, timed};

const NODES: usize = 10_000;
/// The pause between two plain bookings.
const PAUSE: Duration = Duration::from_millis(10);

/// Sends one heavy request. The number differs each time, so that no answer comes from a cache.
type Heavy = fn(&Client, usize);

pub fn run() {
    let cases: [(&str, Heavy); _] = [
        ("a batch of four SPARQL goals", sparql_batch),
        ("a re-import under SPARQL bookings", reimport),
        ("a batch of 1,000 distinct goals", large_batch),
        ("100 offers for three totals", offers),
        ("255 further goals", further_goals),
    ];
    for (name, heavy) in cases {
        let server = Server::start(site(NODES), &[]);
        sparql_batch(&server.client(), 0);
        let (idle, _) = plain_bookings(&server.client());
        let is_over = AtomicBool::new(false);
        let ((busy, longest), heavy_times) = std::thread::scope(|scope| {
            let heavy_times = scope.spawn(|| {
                let rounds = (1..).take_while(|_| !is_over.load(Ordering::Relaxed));
                rounds.map(|round| timed(|| heavy(&server.client(), round)).0).collect::<Vec<_>>()
            });
            let times = plain_bookings(&server.client());
            is_over.store(true, Ordering::Relaxed);
            (times, heavy_times.join().unwrap())
        });
        ratio(&format!("a booking's 99th percentile, beside {name} / idle"), (busy, idle), "at most 3");
        let each = heavy_times.iter().sum::<Duration>() / heavy_times.len() as u32;
        println!(
            "  longest booking {longest:.2?}; each heavy request {each:.2?}; {} MB resident",
            server.memory() >> 20
        );
    }
    flagged_backlog();
    open_backlog();
}

/// Books for one phase, and returns the 99th percentile and the longest of the times.
fn plain_bookings(client: &Client) -> (Duration, Duration) {
    let request = json!({ "goal": "gpu: NvidiaGpu, cpus >= 8", "duration": "1h" });
    let started = Instant::now();
    let mut times = Vec::new();
    while started.elapsed() < PHASE {
        times.push(timed(|| client.post("/v1/bookings", &request, 201)).0);
        std::thread::sleep(PAUSE);
    }
    times.sort();
    (times[times.len() * 99 / 100], times[times.len() - 1])
}

fn book_batch(client: &Client, goals: impl Iterator<Item = String>) {
    let requests: Vec<Value> = goals.map(|goal| json!({ "goal": goal, "duration": "1h" })).collect();
    let reply = client.post("/v1/batches", &json!({ "requests": requests }), 200);
    assert!(!reply.to_string().contains("\"error\":{"), "{reply}");
}

fn sparql_batch(client: &Client, round: usize) {
    let goal = |number| {
        format!(
            "SELECT DISTINCT ?node {{ ?node a gm:Node . ?other gm:site 's1' ; gm:cost ?cost
             FILTER(STRLEN(CONCAT(STR(?node), STR(?cost))) != {}) }}",
            1_000 + 4 * round + number
        )
    };
    book_batch(client, (0..4).map(goal));
}

/// Changes every node, so that every booking has to be checked.
fn reimport(client: &Client, round: usize) {
    let text = site(NODES).replace(", cost = ", &format!(", rack = {round}, cost = "));
    client.post(
        "/v1/sources",
        &json!({ "files": [{ "path": "site.concepts", "text": text }], "source": "site.concepts" }),
        200,
    );
}

fn large_batch(client: &Client, round: usize) {
    book_batch(client, (0..1_000).map(|number| format!("memory >= {}MiB", 1_000 * round + number)));
}

fn offers(client: &Client, round: usize) {
    let total = format!("cpus >= {}, memory >= 20TiB, gpus >= 40", 4_000 + round);
    client.post("/v1/offers", &json!({ "goal": "Node", "duration": "1h", "total": total, "limit": 100 }), 200);
}

fn further_goals(client: &Client, round: usize) {
    let with: Vec<_> = (0..255).map(|number| format!("memory >= {}MiB", 1_000 * round + number)).collect();
    client.post("/v1/bookings", &json!({ "goal": "Node", "duration": "1h", "with": with }), 201);
}

/// Loads 100 nodes in each of two racks. `state` is that of the first rack's.
fn load_racks(broker: &Broker, state: &str) {
    let node = |number| match number % 2 {
        0 => format!("concept n{number} : Node {{ cpus = 8, rack = 1, state = {state} }}\n"),
        _ => format!("concept n{number} : Node {{ cpus = 8, rack = 2 }}\n"),
    };
    broker.load(&LoadRequest::new([File::new("site.concepts", (0..200).map(node).collect::<String>())])).unwrap();
}

fn flagged_backlog() {
    let broker = Broker::open(Options::default()).unwrap();
    load_racks(&broker, "up");
    for _ in 0..2_000 {
        broker.book(&BookingRequest::new("rack = 1", "1h")).unwrap();
    }
    let book_and_cancel = || broker.cancel(&broker.book(&BookingRequest::new("rack = 2", "1h")).unwrap().id).unwrap();
    let without = median(101, book_and_cancel);
    load_racks(&broker, "down");
    ratio(
        "an unrelated booking and its cancellation, with 2,000 flagged / none",
        (median(101, book_and_cancel), without),
        "about 1",
    );
}

fn open_backlog() {
    let broker = Broker::open(Options::default()).unwrap();
    load_racks(&broker, "up");
    let mut request = BookingRequest::new("Node", "1h");
    request.open = true;
    // The first 200 fill the nodes. From then on each has to wait, and looks for others to move.
    let book = |count| median(count, || broker.book(&request).unwrap());
    book(200);
    let early = book(101);
    book(900);
    ratio("an open reservation, after 1,200 / after 200", (book(101), early), "about 1");
}
