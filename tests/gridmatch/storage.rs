//! What both databases must do: several processes on one, processes that die, backups and events.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::Mutex;

use gridmatch::*;
use serde_json::{Value, json};

use crate::fixture::*;
use crate::request;

macro_rules! on_both_databases {
    ($($case:ident)*) => {
        mod sqlite {
            $(#[test] fn $case() { super::$case(super::Site::new()) })*
        }
        mod postgres {
            $(#[test] #[ignore = "needs PostgreSQL"] fn $case() { super::$case(super::Site::on_postgres()) })*
        }
    };
}

on_both_databases! {
    b1_of_32_processes_that_book_3_of_8_gpus_two_succeed
    killing_a_server_during_bookings_loses_none_that_was_acknowledged_and_a_retry_makes_no_second
    brokers_on_one_database_see_each_others_changes_and_lose_none
    a_backup_moves_a_whole_site_there_and_back
    a_running_broker_follows_a_restore
    pages_of_bookings_leave_none_out_while_others_change
    a_stream_tells_of_bookings_and_nodes_and_resumes_where_it_was
    each_start_end_and_expiry_is_announced_once_however_many_servers_run
}

fn b1_of_32_processes_that_book_3_of_8_gpus_two_succeed(site: Site) {
    let site = site.having("concept n1 : Node { 8 concept H100 }");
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

fn killing_a_server_during_bookings_loses_none_that_was_acknowledged_and_a_retry_makes_no_second(site: Site) {
    let site = site.having("4 concept n : Node { cpus = 8 }");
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

fn brokers_on_one_database_see_each_others_changes_and_lose_none(site: Site) {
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
    let count = "SELECT count(*) FROM log WHERE kind = 'source'";
    let entries: i64 = match &site.postgres {
        Some(cluster) => ::postgres::Client::connect(&cluster.url(), ::postgres::NoTls)
            .unwrap()
            .query_one(&count.replace("log", "gridmatch.log"), &[])
            .unwrap()
            .get(0),
        None => {
            rusqlite::Connection::open(site.path("site.db")).unwrap().query_row(count, [], |row| row.get(0)).unwrap()
        }
    };
    assert!(entries < 800, "the log should have been folded, but has {entries} entries");
}

/// Some of all that can be stored.
fn furnished(site: Site) -> Site {
    let site = site.having("2 concept n : Node { cpus = 8, 2 concept T4 }");
    let broker = site.open();
    configure(&broker, "[prices]\ngpu_hour = 2").unwrap();
    update(&broker, "INSERT DATA { :n gm:name 'é' . GRAPH <urn:g> { :a :b 1 } }");
    broker.grant(request!("account": "project/x", "add": 50)).unwrap();
    broker.book(request!("goal": "gpu: T4", "for": "2h", "key": "k", "project": "x")).unwrap();
    broker.cancel(&book_at(&broker, "Node", "12:00", "1h").unwrap().id).unwrap();
    broker.book(request!("goal": "Node", "for": "1h", "hold": true)).unwrap();
    let provider = site.token("p", "provider");
    site.serve(&[]).call(&provider, "POST /v1/views", json!({ "name": "v" }));
    site
}

fn contents(site: &Site) -> Vec<Value> {
    let commands =
        ["bookings --all", "credits project/x", "configure", "token list", "view list", "export", "match Node"];
    let mut all = commands.map(|command| site.json(&command.split(' ').collect::<Vec<_>>())).to_vec();
    all.push(site.json(&["status"])["sources"].clone());
    all
}

fn a_backup_moves_a_whole_site_there_and_back(site: Site) {
    let (first, last) = (furnished(Site::new()), Site::new());
    for (from, to) in [(&first, &site), (&site, &last)] {
        let file = to.path("site.backup").display().to_string();
        from.json(&["backup", &file]);
        assert_eq!(from.run(&["backup", &file]).status, 2, "the file is there");
        to.json(&["restore", &file]);
        assert_eq!(contents(to), contents(&first));
    }
    assert!(contents(&last).last().unwrap().as_array().unwrap().iter().any(|source| source["owner"] == "p"));
    let retried = site.open().book(request!("goal": "gpu: T4", "for": "2h", "key": "k", "project": "x")).unwrap();
    assert_eq!(retried.id, contents(&first)[0]["bookings"][0]["id"]);
    assert!(!site.run(&["status"]).out.contains("hush"), "the password");
}

fn a_running_broker_follows_a_restore(site: Site) {
    let site = site.having("concept n : Node { cpus = 8 }");
    let (broker, token) = (site.open(), site.token("a", "admin"));
    let (kept, backup) = (book_at(&broker, "Node", "10:00", "1h").unwrap(), broker.backup().unwrap());
    book_at(&broker, "Node", "12:00", "1h").unwrap();
    update(&broker, "INSERT DATA { :later a gm:Node }");
    broker.revoke_token(&token).unwrap();
    assert_eq!(refusal(site.open().restore(&backup, request!())), Code::Conflict);
    for broken in [&b"no database at all, but some text"[..], &backup[..backup.len() / 2], &[]] {
        assert_eq!(refusal(site.open().restore(broken, request!("replace": true))), Code::BadValue);
    }
    site.open().restore(&backup, request!("replace": true)).unwrap();
    assert_eq!(
        (exact(&broker, "Node"), broker.bookings(request!()).unwrap().bookings),
        (vec!["n".to_owned()], vec![kept])
    );
    assert_eq!(["10:00", "12:00"].map(|start| book_at(&broker, "Node", start, "1h").is_ok()), [false, true]);
    assert!(broker.tokens().unwrap().tokens[0].revoked.is_some());
}

fn pages_of_bookings_leave_none_out_while_others_change(site: Site) {
    let site = site.having("3 concept n : Node { cpus = 8 }");
    let broker = site.open();
    let all: Vec<_> = (0..8).map(|_| broker.book(&BookingRequest::new("Node", "1h")).unwrap().id).collect();
    let (mut seen, mut cursor) = (Vec::new(), None);
    loop {
        let page = broker.bookings(request!("limit": 2, "cursor": cursor)).unwrap();
        broker.shorten(&page.bookings[0].id, request!("by": "1m")).unwrap();
        broker.cancel(&page.bookings[1].id).unwrap();
        seen.extend(page.bookings.into_iter().map(|it| it.id));
        cursor = page.next;
        if cursor.is_none() {
            break;
        }
    }
    assert_eq!(seen, all);
    assert_eq!(refusal(broker.booking("a\0b")), Code::BadValue);
}

fn a_stream_tells_of_bookings_and_nodes_and_resumes_where_it_was(site: Site) {
    let site = site.having("2 concept n : Node { cpus = 8 }");
    let (server, broker) = (site.serve(&[]), site.open());
    let mut stream = server.events(&[]);
    let id = book_at(&broker, "Node", "10:00", "1h").unwrap().id;
    let first = stream.next().unwrap();
    assert_eq!((&first["booking"], &first["change"]), (&json!(id), &json!("accepted")));
    drop(server);

    update(&broker, "INSERT { ?n gm:state 'drained' } WHERE { ?n gm:name 'n-1' }");
    let server = site.serve(&[]);
    let missed: Vec<_> = server.events(&[("last-event-id", &first["id"].to_string())]).take(2).collect();
    assert_eq!(missed[0]["nodes"], json!([{ "node": "n-1", "site": null, "change": "changed", "state": "drained" }]));
    assert_eq!(missed[1]["change"], "moved");
    assert!(broker.events(request!("after": 1_000_000)).unwrap().missed);
}

fn each_start_end_and_expiry_is_announced_once_however_many_servers_run(mut site: Site) {
    site.is_live = true;
    let site = site.having("concept n : Node { cpus = 8 }");
    site.write("site.toml", "hold = '1s'");
    site.json(&["configure", "site.toml"]);
    let servers = [site.serve(&[]), site.serve(&[])];
    let stream = servers[1].events(&[]);
    let requests = [
        json!({ "goal": "Node", "for": "2s" }),
        json!({ "goal": "Node", "for": "2s" }),
        json!({ "goal": "Node", "for": "1h", "hold": true }),
    ];
    servers[0].post("/v1/batches", json!({ "requests": requests }));
    let changes: Vec<_> =
        stream.take(8).map(|it| it["change"].as_str().unwrap().to_owned()).filter(|it| it != "expired").collect();
    assert_eq!(changes, ["accepted", "accepted", "held", "started", "completed", "started", "completed"]);
    assert_eq!(site.json(&["events"])["events"].as_array().unwrap().len(), 9, "those, and the load");
}
