//! A server with 10,000 nodes, idle and with all kinds of work at once. The clients run on the same machine.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use gridmatch::{Broker, File, LoadRequest, Options};
use serde_json::{Value, json};

use crate::{matching, ratio, timed};

const NODES: usize = 10_000;
const PHASE: Duration = Duration::from_secs(10);
/// Between one update and the next, and likewise for bookings.
const PAUSE: Duration = Duration::from_millis(20);
const SLOW_QUERY: &str = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f }";

struct Client(ureq::Agent, String);

impl Client {
    fn post(&self, path: &str, body: Value) -> u16 {
        let mut reply = self.0.post(format!("{}{path}", self.1)).send_json(body).unwrap();
        reply.body_mut().read_to_vec().unwrap();
        reply.status().as_u16()
    }

    /// The mean time of a match, with one after another for a whole phase.
    fn matches(&self) -> Duration {
        let (started, request) = (Instant::now(), json!({ "goal": matching::GOAL, "rank": "memory" }));
        let count = (0..)
            .take_while(|_| started.elapsed() < PHASE)
            .inspect(|_| assert_eq!(self.post("/v1/match", request.clone()), 200))
            .count();
        started.elapsed() / count as u32
    }

    /// The 99th percentile over a phase.
    fn bookings(&self) -> Duration {
        let (started, mut times) = (Instant::now(), Vec::new());
        while started.elapsed() < PHASE {
            times.push(
                timed(|| {
                    assert_eq!(
                        self.post("/v1/bookings", json!({ "goal": "gpu: NvidiaGpu, cpus >= 8", "duration": "1h" })),
                        201
                    )
                })
                .0,
            );
            std::thread::sleep(PAUSE);
        }
        times.sort();
        times[times.len() * 99 / 100]
    }

    fn update(&self) {
        let (node, load) = (fastrand::usize(..NODES), fastrand::f32());
        let update = format!(
            "DELETE {{ ?node gm:load ?old }} INSERT {{ ?node gm:load {load:.9} }}
             WHERE {{ ?node gm:name 'n{node}' OPTIONAL {{ ?node gm:load ?old }} }}"
        );
        let mut reply = self.0.post(format!("{}/v1/update", self.1)).send_json(json!({ "update": update })).unwrap();
        assert_eq!(reply.body_mut().read_json::<Value>().unwrap()["added"], 1);
        std::thread::sleep(PAUSE);
    }
}

pub fn run() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (mut options, database) = (Options::default(), folder.path().join("site.db"));
    options.database = Some(database.clone());
    Broker::open(options)
        .unwrap()
        .load(&LoadRequest::new([File::new("site.concepts", matching::site(NODES))]))
        .unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_gridmatch"));
    command.args(["serve", "--json", "--listen", "127.0.0.1:0", "--query-time", "12s", "--db"]).arg(database);
    let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let url = BufReader::new(server.stdout.take().unwrap())
        .lines()
        .find_map(|line| Some(line.unwrap().split('"').nth(3)?.to_owned()))
        .unwrap();
    let client = || {
        Client(ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent(), url.clone())
    };

    let (idle_match, idle_booking, is_over) = (client().matches(), client().bookings(), AtomicBool::new(false));
    let (busy_match, busy_booking) = std::thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!(client().post("/v1/query", json!({ "query": SLOW_QUERY })), 422, "it runs until its deadline")
        });
        scope.spawn(|| {
            std::iter::repeat(&client()).take_while(|_| !is_over.load(Ordering::Relaxed)).for_each(Client::update)
        });
        let bookings = scope.spawn(|| client().bookings());
        let times = (client().matches(), bookings.join().unwrap());
        is_over.store(true, Ordering::Relaxed);
        times
    });
    ratio("matches a second, busy / idle, as the time of one, idle / busy", (idle_match, busy_match), "at least 0.33");
    ratio("a booking's 99th percentile, busy / idle", (busy_booking, idle_booking), "at most 3");
    server.kill().and_then(|()| server.wait()).unwrap();
}
