//! Brokers that ask each other, and that compare their bookings. All run on the same machine.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use gridmatch::{BookingRequest, Broker, Options, PeerRequest};
use serde_json::json;

use crate::matching::{GOAL, site};
use crate::server::{Client, Server};
use crate::{median, ratio, timed};

const DELAY: Duration = Duration::from_millis(50);

/// Returns the URL of a proxy that holds each request back.
fn far_away(server: &Server) -> String {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.url.replace("http://", ""));
    let url = format!("http://{}", listener.local_addr().unwrap());
    let pump = |mut from: TcpStream, mut to: TcpStream, delay: Duration| {
        let mut buffer = vec![0; 1 << 16];
        to.set_nodelay(true).unwrap();
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            if buffer.starts_with(b"POST ") {
                std::thread::sleep(delay);
            }
            _ = to.write_all(&buffer[..length]);
        }
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = TcpStream::connect(&target) else { return };
            let (from_client, to_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || pump(from_client, to_server, DELAY));
            std::thread::spawn(move || pump(server, client, Duration::ZERO));
        }
    });
    url
}

/// A broker with three peers, each of which is 50 ms away. All have 10,000 nodes.
pub fn run() {
    let servers = [(); 4].map(|()| Server::start(site(10_000), &[]));
    let (home, urls) = (servers[0].client(), Vec::from_iter(servers[1..].iter().map(far_away)));
    for (at, url) in urls.iter().enumerate() {
        home.post("/v1/peers", &json!({ "name": format!("p{at}"), "url": url }), 200);
    }
    let exact = |client: &Client, federated: bool| {
        let reply = client.post("/v1/match", &json!({ "goal": GOAL, "rank": "memory", "federated": federated }), 200);
        reply["counts"]["exact"].as_u64().unwrap()
    };
    assert_eq!(exact(&home, true), 4 * exact(&home, false));
    let slowest = urls.iter().map(|url| Client::of(url)).map(|peer| median(51, || exact(&peer, false))).max().unwrap();
    ratio("a federated match / the slowest peer's own", (median(51, || exact(&home, true)), slowest), "at most 1.5");
}

/// A home broker in this process that has forwarded `count` bookings to a server, and has reconciled with it.
fn with_forwarded(count: usize) -> (Broker, Server, tempfile::TempDir) {
    let nodes: String = (0..100).map(|number| format!("concept n{number} : Node {{ cpus = 128 }}\n")).collect();
    let lender = Server::start(nodes, &[]);
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut options = Options::default();
    options.database = Some(folder.path().join("home.db"));
    let home = Broker::open(options).unwrap();
    home.add_peer(&PeerRequest::new("lender", &lender.url, 5)).unwrap();
    let tomorrow = jiff::Timestamp::now() + Duration::from_secs(86_400);
    for number in 0..count {
        let mut request = BookingRequest::new("cpus >= 1", "1h");
        request.at = Some((tomorrow + Duration::from_secs(60 * number as u64)).strftime("%FT%RZ").to_string());
        request.federated = true;
        home.book(&request).unwrap();
    }
    let (time, reply) = timed(|| home.reconcile().unwrap());
    assert!(reply.peers[0].error.is_none() && reply.peers[0].strays.is_empty(), "{reply:?}");
    println!("comparing all of {count} forwarded bookings after a change: {time:.2?}");
    (home, lender, folder)
}

pub fn reconciling() {
    let sites = [10_000, 100].map(with_forwarded);
    let [many, few] =
        sites.each_ref().map(|(home, ..)| median(201, || home.reconcile().unwrap().peers[0].balance.unwrap()));
    ratio("reconciling when nothing has changed: 10,000 forwarded bookings / 100", (many, few), "at most 2");
}
