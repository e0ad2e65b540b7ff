//! Requests at the same time: none is lost, none passes a limit, and none waits for another's search.

use std::io::{ErrorKind, Write};
use std::net::TcpStream;
use std::time::Duration;

use gridmatch::*;
use serde_json::{Value, json};

use crate::fixture::*;
use crate::peers::Member;

/// A goal whose evaluation would take years.
const ENDLESS: &str = "SELECT ?node { ?node a gm:Node . ?a ?b ?c . ?d ?e ?f . ?g ?h ?i
    FILTER(STRLEN(CONCAT(STR(?node), STR(?c), STR(?f), STR(?i))) < 0) }";

fn lab(nodes: usize) -> String {
    (0..nodes).map(|number| format!("concept n{number} : Node {{ cpus = 8 }}\n")).collect()
}

/// Runs `work` on eight threads at once, each with its number.
fn eight_at_once<T: Send>(work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let start = std::sync::Barrier::new(8);
    let run = |number| {
        start.wait();
        work(number)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|number| scope.spawn(move || run(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn eight_maintenance_windows_are_all_stored(site: &Site) {
    let servers = [site.serve(&[]), site.serve(&[])];
    let statuses = eight_at_once(|number| {
        let request = json!({ "goal": "Node", "at": format!("2027-04-0{}T00:00Z", number + 1), "for": "1h" });
        let reply = servers[number % 2].post("/v1/maintenance", request);
        assert_eq!(reply.status, 200, "{}", reply.body);
    });
    let stored = site.run(&["configure"]).out;
    assert_eq!(stored.matches("[[maintenance]]").count(), statuses.len(), "{stored}");
}

#[test]
fn t1_eight_maintenance_windows_at_once_are_all_stored() {
    eight_maintenance_windows_are_all_stored(&Site::with(&lab(2)));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn t1_eight_maintenance_windows_at_once_are_all_stored_on_postgresql() {
    eight_maintenance_windows_are_all_stored(&Site::on_postgres().having(&lab(2)));
}

#[test]
fn t2_a_quota_of_one_admits_one_of_eight_bookings_here_and_at_a_peer() {
    let home = Member::new("concept home : Node { cpus = 2 }", "[quota.user]\nbookings = 1");
    let peer = Member::new(&lab(8), "");
    home.knows("peer", &peer.server.url, 5);
    for local_share in [0, 4] {
        let replies = eight_at_once(|number| {
            let goal = if number < local_share { "cpus = 2" } else { "cpus = 8" };
            home.server
                .post("/v1/bookings", json!({ "goal": goal, "for": "1h", "federated": number >= local_share }))
                .json()
        });
        let (booked, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply["id"].is_string());
        assert_eq!(booked.len(), 1, "{replies:?}");
        assert!(refused.iter().all(|reply| reply["error"]["code"] == "over-quota"), "{replies:?}");
        home.site.json(&["cancel", booked[0]["id"].as_str().unwrap()]);
        assert_eq!(peer.site.json(&["bookings"])["bookings"], json!([]));
    }
}

#[test]
fn a_forwarded_booking_is_extended_only_within_the_quota_at_home() {
    let home = Member::new("concept home : Node { cpus = 2 }", "[quota.user]\ncpu_hours = 20");
    let peer = Member::new(&lab(1), "");
    home.knows("peer", &peer.server.url, 5);
    let booking = home.site.json(&["book", "cpus = 8", "--for", "1h", "--federated"]);
    let extend = || home.site.run(&["extend", booking["id"].as_str().unwrap(), "--by", "1h"]);
    assert_eq!(extend().status, 0);
    assert!(extend().err.contains("would hold 24 CPU hours"));
}

/// Sends a request, and leaves its reply unread.
fn begin(server: &Server, path: &str, body: &Value) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let body = body.to_string();
    let headers = format!("host: localhost\r\ncontent-type: application/json\r\ncontent-length: {}", body.len());
    write!(stream, "POST {path} HTTP/1.1\r\n{headers}\r\n\r\n{body}").unwrap();
    stream
}

/// Checks that an endless request takes the server's one query slot, holds up no booking, and stops when its client
/// leaves.
fn check_endless(path: &str, body: &Value) {
    let site = Site::with(&lab(2));
    let server = site.serve(&["--max-queries", "1", "--query-time", "1h"]);
    let query = || server.post("/v1/query", json!({ "query": "ASK {}" })).status;
    let endless = begin(&server, path, body);
    eventually("it took the slot", || query() == 503);

    assert_eq!(server.post("/v1/bookings", json!({ "goal": "Node", "for": "1h" })).status, 201);
    site.json(&["book", "Node", "--for", "1h"]);
    endless.set_nonblocking(true).unwrap();
    assert_eq!(endless.peek(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);

    drop(endless);
    eventually("it gave the slot back", || query() == 200);
    assert_eq!(site.json(&["bookings"])["bookings"].as_array().unwrap().len(), 2);
}

#[test]
fn t3_nobody_waits_for_a_batch_of_sparql_goals() {
    let requests = [json!({ "goal": "Node", "for": "1h" }), json!({ "goal": ENDLESS, "for": "1h" })];
    check_endless("/v1/batches", &json!({ "requests": requests }));
}

#[test]
fn t5_a_sparql_goal_counts_as_a_query() {
    check_endless("/v1/match", &json!({ "goal": ENDLESS }));
}

#[test]
fn t4_a_search_past_its_deadline_fails_and_books_nothing() {
    let mut options = options();
    options.query_time = Duration::from_nanos(1);
    let broker = Broker::open(options).unwrap();
    load(&broker, "lab.concepts", &lab(4));
    let with_many = booking("Node", "1h", |request| request.with = vec!["Node".to_owned(); 3]);
    let totals = booking("Node", "1h", |request| request.total = Some("cpus >= 16".to_owned()));
    let batch: BatchRequest = serde_json::from_value(json!({ "requests": [with_many, totals] })).unwrap();
    let refusals = [refusal(broker.book(&with_many)), refusal(broker.offer(&totals)), refusal(broker.book_all(&batch))];
    assert_eq!(refusals, [Code::QueryBudget; 3]);
    assert!(broker.bookings(&BookingsRequest::default()).unwrap().bookings.is_empty());
}

#[test]
fn t8_the_graph_of_bookings_is_built_only_for_a_query_that_reads_it_and_within_its_limits() {
    let mut options = options();
    options.query_memory = 100_000;
    let broker = Broker::open(options).unwrap();
    load(&broker, "lab.concepts", &lab(1));
    for _ in 0..100 {
        broker.book(&BookingRequest::new("Node", "1h")).unwrap();
    }
    assert!(!ask(&broker, "GRAPH <urn:example:other> { ?a ?b ?c }"));
    let reading = QueryRequest::new("ASK { GRAPH <urn:gridmatch:bookings> { ?a ?b ?c } }");
    assert_eq!(refusal(broker.query(&reading)), Code::QueryBudget);
}

#[test]
fn t8_a_server_deletes_ended_runs_once_the_operator_sets_a_retention() {
    let site = Site::live("", "");
    assert_eq!(site.run(&["run", "--", "true"]).status, 0);
    let _server = site.serve(&[]);
    let runs = || site.json(&["runs", "--all"])["runs"].as_array().unwrap().len();
    assert_eq!(runs(), 1);
    let old = "UPDATE records SET created = 0, body = json_set(body, '$.end.at', 0) WHERE kind = 'run'";
    rusqlite::Connection::open(site.path("site.db")).unwrap().execute(old, []).unwrap();
    site.write("site.toml", "retention = '30d'");
    site.json(&["configure", "site.toml"]);
    eventually("the run was deleted", || runs() == 0);
}
