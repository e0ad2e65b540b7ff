//! A server that hears from 10,000 agents, each every 20 seconds. They run on the same machine.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::matching::site;
use crate::server::Server;
use crate::{ratio, timed};

/// The agents report no cards, so their nodes have none.
const GOAL: &str = "cpus >= 32, memory >= 256GiB, os: Linux, cpu: X86_64";
const NODES: u32 = 10_000;
const PERIOD: Duration = Duration::from_secs(20);
const CONNECTIONS: u32 = 4;
const PERIODS: u32 = 36;

/// Every value is new each time.
fn report(node: u32) -> Value {
    let values = json!({ "freeCPUs": fastrand::u8(..5), "freeMemory": fastrand::u64(..1 << 33), "load": fastrand::f64(),
        "freeDisk": fastrand::u64(..1 << 40), "uptime": fastrand::u32(..) });
    json!({ "node": format!("n{node}"), "heartbeat": true, "digest": "1", "values": values, "busy": fastrand::f64() })
}

pub fn run() {
    let server = Server::start(site(NODES as usize), &[]);
    let (client, live_goal) = (server.client(), format!("{GOAL}, freeCPUs >= 1"));
    // While they join, none is to be missed.
    let configure = |period: &str| {
        let file = json!({ "path": "site.toml", "text": format!("[monitoring]\nperiod = '{period}'") });
        client.post("/v1/configuration", &json!({ "file": file }), 200)
    };
    configure("1h");
    let (joining, ()) = timed(|| {
        for node in 0..NODES {
            let mut first = report(node);
            first["description"] = json!({ "machine": { "name": format!("n{node}") } });
            client.post("/v1/agent/reports", &first, 200);
        }
    });
    println!("{NODES} agents joined in {joining:.1?}");
    let idle = [GOAL, &live_goal].map(|goal| client.matches(goal));
    configure("20s");

    let (started, is_over) = (Instant::now(), AtomicBool::new(false));
    let wait_until = |time: Duration| std::thread::sleep(time.saturating_sub(started.elapsed()));
    let agents = |first: u32| {
        let (client, turns) = (server.client(), (first..).step_by(CONNECTIONS as usize));
        let sent = turns.take_while(|_| !is_over.load(Ordering::Relaxed)).map(|turn| {
            wait_until(PERIOD * turn / NODES);
            assert_eq!(client.post("/v1/agent/reports", &report(turn % NODES), 200)["is_described"], true);
        });
        sent.count()
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..CONNECTIONS).map(|first| scope.spawn(move || agents(first))).collect();
        wait_until(PERIOD);
        for (goal, idle) in [GOAL, &live_goal].into_iter().zip(idle) {
            ratio(&format!("`{goal}`, busy / idle"), (client.matches(goal), idle), "at most 2");
        }
        for period in 3..=PERIODS {
            wait_until(PERIOD * period);
            println!(
                "after {period} periods: {} MB resident, {} MB on disk",
                server.memory() >> 20,
                server.disk() >> 20
            );
        }
        is_over.store(true, Ordering::Relaxed);
        let sent: usize = threads.into_iter().map(|thread| thread.join().unwrap()).sum();
        println!("{:.0} reports a second", sent as f64 / started.elapsed().as_secs_f64());
    });
    assert_eq!(client.post("/v1/match", &json!({ "goal": "freeCPUs >= 0" }), 200)["counts"]["exact"], NODES);
}
