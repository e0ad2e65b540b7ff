//! Three servers on one PostgreSQL database.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, RwLock};

use serde_json::{Value, json};

use crate::fixture::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn b1_holds_across_three_servers_and_after_they_restart() {
    let site = Site::on_postgres().having("concept n1 : Node { 8 concept H100 }");
    let crowd = || {
        let (servers, wish) =
            ([(); 3].map(|()| site.serve(&[])), &json!({ "goal": "3 gpu: Gpu", "duration": "2h", "at": "10:00" }));
        let replies: Vec<_> = std::thread::scope(|scope| {
            let clients =
                servers.iter().cycle().take(32).map(|server| scope.spawn(|| server.post("/v1/bookings", wish.clone())));
            clients.collect::<Vec<_>>().into_iter().map(|client| client.join().unwrap()).collect()
        });
        assert!(replies.iter().all(|reply| [201, 409].contains(&reply.status)));
        let booked = replies.iter().filter(|reply| reply.status == 201);
        booked
            .flat_map(|reply| reply.json()["allocations"][0]["gpus"].as_array().unwrap().clone())
            .map(|it| it.to_string())
            .collect::<Vec<_>>()
    };
    let devices = crowd();
    assert_eq!((devices.len(), BTreeSet::from_iter(&devices).len(), crowd().len()), (6, 6, 0));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn killing_each_server_and_the_database_under_load_loses_nothing_and_repeats_nothing() {
    let mut site = Site::on_postgres().having("50 concept n : Node { cpus = 8 }");
    site.is_live = true;
    let mut servers = [(); 3].map(|()| site.serve(&[]));
    let (urls, acknowledged, is_over) =
        (RwLock::new(servers.each_ref().map(|it| it.url.clone())), Mutex::new(BTreeSet::new()), AtomicBool::new(false));
    // It tries one server after another, under the same key, until one answers.
    let book = |key: String| {
        let (headers, body) = (
            [("content-type", "application/json"), ("idempotency-key", &key)],
            br#"{"goal": "cpus >= 1", "duration": "2s"}"#,
        );
        eventually("a booking was acknowledged", || {
            let url = format!("{}/v1/bookings", urls.read().unwrap()[fastrand::usize(..3)]);
            let reply = try_send("POST", &url, &headers, body).ok().filter(|reply| reply.status != 503);
            reply
                .inspect(|it| assert_eq!(it.status, 201, "{}", it.body))
                .map(|it| acknowledged.lock().unwrap().insert(it.json()["id"].to_string()))
                .is_some()
        });
    };
    let progress = || {
        let before = acknowledged.lock().unwrap().len();
        eventually("bookings went on", || acknowledged.lock().unwrap().len() > before + 40);
    };
    let with_duties = |servers: &[Server]| {
        Vec::from_iter((0..3).filter(|at| servers[*at].get("/metrics").body.contains("gridmatch_timed_duties 1")))
    };
    let keys: usize = std::thread::scope(|scope| {
        let client = |name: usize| {
            let (book, is_over) = (&book, &is_over);
            scope.spawn(move || {
                (0..5_000)
                    .take_while(|_| !is_over.load(Ordering::Relaxed))
                    .inspect(|it| book(format!("{name}-{it}")))
                    .count()
            })
        };
        let clients = [0, 1, 2].map(client);
        for round in 0..4 {
            progress();
            let mut holders = Vec::new();
            eventually("one server had the duties", || (holders = with_duties(&servers), holders.len()).1 == 1);
            let victim = if round < 3 { round } else { holders[0] };
            servers[victim].process.kill().unwrap();
            progress();
            servers[victim] = site.serve(&[]);
            urls.write().unwrap()[victim] = servers[victim].url.clone();
        }
        let database = site.postgres.as_ref().unwrap();
        assert!(database.halt());
        assert_eq!([servers[0].get("/healthz").status, servers[0].get("/readyz").status], [200, 503]);
        database.resume();
        progress();
        is_over.store(true, Ordering::Relaxed);
        clients.into_iter().map(|client| client.join().unwrap()).sum()
    });

    let stored = servers[0].get("/v1/bookings?all=true").json()["bookings"].as_array().unwrap().clone();
    assert_eq!(
        (stored.len(), &stored.iter().map(|it| it["id"].to_string()).collect()),
        (keys, &*acknowledged.lock().unwrap())
    );
    let (mut stories, mut after) = (BTreeMap::<String, Vec<Value>>::new(), json!(0));
    eventually("all had ended", || {
        let page = servers[1].get(&format!("/v1/changes?after={after}")).json();
        let about_bookings = page["events"].as_array().unwrap().iter().filter(|it| it["topic"] == "booking");
        about_bookings.for_each(|it| stories.entry(it["booking"].to_string()).or_default().push(it["change"].clone()));
        let was_level = std::mem::replace(&mut after, page["next"].clone()) == page["next"];
        was_level && stories.len() == keys && stories.values().all(|story| story.last().unwrap() == "completed")
    });
    stories.values().for_each(|story| assert_eq!(*story, ["accepted", "started", "completed"]));
}
