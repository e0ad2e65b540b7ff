//! Several processes on one database, and processes that die.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::Mutex;

use gridmatch::*;
use serde_json::{Value, json};

use crate::fixture::*;

#[test]
fn b1_of_32_processes_that_book_3_of_8_gpus_two_succeed() {
    let site = Site::with("concept n1 : Node { 8 concept H100 }");
    let crowd = || {
        let arguments = ["book", "3 gpu: Gpu", "--at", "2027-03-01T10:00Z", "--for", "2h", "--json"];
        let clients: Vec<_> =
            (0..32).map(|_| site.command(&arguments).stdout(Stdio::piped()).spawn().unwrap()).collect();
        let outcomes = clients.into_iter().map(|client| Outcome::from(client.wait_with_output().unwrap()));
        let (booked, refused): (Vec<_>, Vec<_>) = outcomes.partition(|outcome| outcome.status == 0);
        refused
            .iter()
            .for_each(|outcome| assert_eq!((outcome.status, &outcome.json()["error"]["code"]), (1, &json!("no-slot"))));
        booked
            .iter()
            .map(|outcome| outcome.json()["allocations"][0]["gpus"].as_array().unwrap().clone())
            .collect::<Vec<_>>()
    };
    let booked = crowd();
    assert_eq!((booked.len(), booked.iter().flatten().map(Value::to_string).collect::<BTreeSet<_>>().len()), (2, 6));
    assert_eq!(crowd().len(), 0, "every process is a restart");
    assert_eq!(site.json(&["bookings"])["bookings"].as_array().unwrap().len(), 2);
}

#[test]
fn killing_a_server_during_bookings_loses_none_that_was_acknowledged_and_a_retry_makes_no_second() {
    let site = Site::with("4 concept n : Node { cpus = 8 }");
    let (acknowledged, interrupted) = (Mutex::new(BTreeSet::new()), Mutex::new(Vec::new()));
    let body = json!({ "goal": "cpus >= 4", "duration": "1h" }).to_string();
    let book = |url: &str, key: &str| {
        let reply = try_send(
            "POST",
            &format!("{url}/v1/bookings"),
            &[("content-type", "application/json"), ("idempotency-key", key)],
            body.as_bytes(),
        );
        reply.map(|reply| acknowledged.lock().unwrap().insert(reply.json()["id"].as_str().unwrap().to_owned())).is_ok()
    };
    for round in 1..=3 {
        let server = site.serve(&[]);
        let url = &server.url.clone();
        std::thread::scope(|scope| {
            for client in 0..4 {
                let mut keys = (0..).map(move |number| format!("{round}-{client}-{number}"));
                let (book, interrupted) = (&book, &interrupted);
                scope.spawn(move || keys.find(|key| !book(url, key)).map(|key| interrupted.lock().unwrap().push(key)));
            }
            while acknowledged.lock().unwrap().len() < 25 * round {
                std::thread::yield_now();
            }
            drop(server);
        });
    }
    let stored = || {
        site.open()
            .bookings(&BookingsRequest::default())
            .unwrap()
            .bookings
            .into_iter()
            .map(|it| it.id)
            .collect::<BTreeSet<_>>()
    };
    assert!(stored().is_superset(&acknowledged.lock().unwrap()));
    let server = site.serve(&[]);
    assert!(interrupted.lock().unwrap().iter().all(|key| book(&server.url, key)));
    assert_eq!(stored(), *acknowledged.lock().unwrap());
}

#[test]
fn brokers_on_one_database_see_each_others_changes_and_lose_none() {
    let site = Site::new();
    let brokers = [site.open(), site.open()];
    update(&brokers[0], "INSERT DATA { :n a gm:Node ; gm:totalCPUs 0 }");
    std::thread::scope(|scope| {
        for broker in &brokers {
            let increment = "DELETE { :n gm:totalCPUs ?c } INSERT { :n gm:totalCPUs ?d } WHERE { :n gm:totalCPUs ?c BIND(?c + 1 AS ?d) }";
            scope.spawn(move || (0..400).for_each(|_| drop(update(broker, increment))));
        }
    });
    for broker in brokers.iter().chain([&site.open()]) {
        assert_eq!(exact(broker, "cpus = 800").len(), 1);
    }
    let entries: i64 = rusqlite::Connection::open(site.path("site.db"))
        .unwrap()
        .query_row("SELECT count(*) FROM log", [], |row| row.get(0))
        .unwrap();
    assert!(entries < 800, "the log should have been folded, but has {entries} entries");
}

#[test]
fn a_damaged_or_foreign_file_is_named_as_such() {
    let site = Site::with("concept n : Node { }");
    rusqlite::Connection::open(site.path("site.db")).unwrap().execute("UPDATE log SET checksum = 1", []).unwrap();
    assert!(site.open().status().unwrap_err().message().contains("`site.concepts` does not match its checksum"));
    site.write("notes.txt", "not a database, but somebody's notes");
    let outcome = site.run(&["--db", "notes.txt", "load", "site.concepts"]);
    assert_eq!((outcome.status, outcome.err.trim()), (3, "error: notes.txt: this is not a gridmatch database"));
    assert_eq!(std::fs::read_to_string(site.path("notes.txt")).unwrap(), "not a database, but somebody's notes");
}

#[test]
fn a_database_of_every_format_version_opens_whole() {
    let newest = broker("").status().unwrap().format;
    for version in 1..=newest {
        let site = Site::new();
        site.write("site.db", std::fs::read(repository().join(format!("tests/formats/{version}.db"))).unwrap());
        let broker = site.open();
        let loaded = broker.status().unwrap().sources.into_iter().filter(|source| source.kind != "built-in");
        let loaded: Vec<_> =
            loaded.map(|source| format!("{} {} {}", source.name, source.triples, source.rules)).collect();
        assert_eq!(
            loaded,
            ["csv 5 0", "default 2 0", "lab.concepts 10 0", "notes.trig 2 0", "tag.rules 0 1", "view/small 0 0"]
        );
        assert_eq!(exact(&broker, "2 gpu: Ampere, cost = 3, rack = 7, Tagged"), ["n1"]);
        assert!(ask(&broker, "GRAPH <urn:g> { [] ?p 'é'@fr, '01'^^xsd:int } GRAPH <urn:kept> { ?s ?q 1 }"));
        assert_eq!(matching(&broker, "cpus = 2", |it| it.view = Some("small".into())).counts.exact, 1);
        let mut all = BookingsRequest::default();
        all.all = true;
        let bookings = broker.bookings(&all).unwrap().bookings;
        assert_eq!(
            bookings.iter().map(|it| (it.state, it.allocations[0].gpus.len())).collect::<Vec<_>>(),
            [(BookingState::Accepted, 1), (BookingState::Cancelled, 1)]
        );
        assert_eq!(broker.book(&booking("gpu: A100", "2h", |it| it.key = Some("k".into()))).unwrap(), bookings[0]);
        assert_eq!(
            (balance(&broker, "operator"), broker.configuration().unwrap().text.lines().next()),
            (97, Some("cleanup = '10m'"))
        );
        assert_eq!(refusal(book_at(&broker, "Node", "10:05", "1h")), Code::NoSlot);
    }
}
