//! Live values, with the test in the place of the agents.

use serde_json::{Value, json};

use crate::fixture::*;
use crate::request;

const GIB: u64 = 1 << 30;

/// With no heartbeat, so it is shown at once.
fn report(server: &Server, node: &str, values: Value, more: Value) -> Value {
    let mut report = json!({
        "node": node, "digest": "1", "values": values,
        "description": { "machine": { "cpus": 8, "memory": 32 * GIB, "system": "linux", "architecture": "x86_64" } },
    });
    report.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    let reply = server.post("/v1/agent/reports", report);
    assert_eq!(reply.status, 200, "{}", reply.body);
    reply.json()
}

fn values(server: &Server, node: &str) -> Value {
    server.get(&format!("/v1/nodes?goal=name%3D{node}")).json()["nodes"][0]["values"].clone()
}

fn log_length(site: &Site) -> i64 {
    let database = rusqlite::Connection::open(site.path("site.db")).unwrap();
    database.query_row("SELECT max(position) FROM log", [], |row| row.get(0)).unwrap()
}

#[test]
fn they_reach_goals_and_sparql_in_every_process_but_not_the_log_and_they_expire() {
    let site = Site::new();
    site.write("old.csv", "name,cpus,load\nn1,8,7");
    site.json(&["import", "csv", "old.csv"]);
    let server = site.serve(&[]);
    report(&server, "n1", json!({ "load": 0.5 }), Value::Null);
    let length = log_length(&site);
    (0..5).for_each(|free| _ = report(&server, "n1", json!({ "load": 0.25, "freeCPUs": free }), Value::Null));
    assert_eq!(log_length(&site), length);

    let broker = site.open();
    assert_eq!(matches(&broker, "load < 1, freeCPUs = 4").matches[0].summary.observed, Some(at("08:00:00")));
    assert_eq!(
        rows(&broker, "SELECT ?load ?at { :n1 gm:load ?load ; gm:observed ?at }"),
        ["0.25 2027-03-01T08:00:00Z"]
    );
    assert_eq!(update(&broker, "DELETE WHERE { ?node gm:freeCPUs ?free }").removed, 0);
    assert!(!site.run(&["export"]).out.contains("freeCPUs"));

    let [soon, late] =
        ["08:00:44", "08:00:45"].map(|time| site.open_at(at(time)).nodes(request!()).unwrap().nodes.remove(0));
    assert_eq!((soon.age, soon.values["load"], late.age, late.values["load"]), (Some(44), 0.25, Some(45), 7.0));
    assert!(!late.values.contains_key("freeCPUs"));
}

#[test]
fn they_decide_where_a_booking_starts_now_and_never_keep_a_later_one_off() {
    let site = Site::new();
    let server = site.serve(&[]);
    report(&server, "busy", json!({ "freeCPUs": 0, "load": 9 }), Value::Null);
    report(&server, "calm", json!({ "freeCPUs": 8, "load": 0 }), Value::Null);
    let book = |goal: &str, more: &[&str]| {
        let booking = site.json(&[&["book", goal, "--for", "1h"], more].concat());
        format!(
            "{} {} {}",
            booking["allocations"][0]["node"],
            booking["allocations"][0]["cpus"],
            &booking["start"].as_str().unwrap()[11..19]
        )
    };
    assert_eq!(book("ce { freeCPUs >= 6 }, load < 1", &[]), "\"calm\" 6 08:00:00");
    assert_eq!(book("freeCPUs >= 6", &[]), "\"busy\" 6 08:00:45");
    assert_eq!(book("not load > 1", &["--nodes", "2", "--at", "12:00"]), "\"calm\" 8 12:00:00");
    report(&server, "calm", json!({ "freeCPUs": 0, "load": 9 }), Value::Null);
    assert_eq!(configure(&site.open(), "").unwrap().hit, []);
}

#[test]
fn the_capacity_model_gives_the_values_of_midlands_equations_for_nodes_and_services() {
    let site = Site::with("concept blast : PosixActivity { }\nconcept n1 : Node { concept blast as runs }");
    site.write(
        "site.toml",
        "[capacity]\nweights = { freeCPUs = 0.3, freeMemory = 0.7 }\nforgetting = 0.5\nwindow = 2\nservslot = 20",
    );
    site.json(&["configure", "site.toml"]);
    let server = site.serve(&[]);
    let observe = |cpus: u64, gibibytes: u64| {
        report(&server, "n1", json!({ "freeCPUs": cpus, "freeMemory": gibibytes * GIB }), Value::Null);
        ["serviceCapacity", "serviceLoad", "servslot", "freeSlots"]
            .map(|name| values(&server, "n1")[name].as_f64().unwrap())
    };
    assert_eq!(observe(8, 32), [100.0, 0.0, 20.0, 5.0]);
    site.json(&["book", "cpus >= 2", "--for", "1h"]);
    // C = 100 × (0.3 × 6/8 + 0.7 × 24/32); ω = 20 + 0.5 × (100 - 20)
    assert_eq!(observe(6, 24), [75.0, 1.0, 60.0, 1.25]);
    site.json(&["book", "cpus >= 2, runs: blast", "--for", "1h"]);
    // C = ⌈46.25⌉; ω = 60 + 0.5 × ((100 + 75/2) / 2 - 60) = 64.375
    assert_eq!(observe(3, 16), [47.0, 2.0, 64.38, 0.73]);
    // ω = 64.375 + 0.5 × ((75/2 + 47/3) / 2 - 64.375) = 45.479
    assert_eq!(observe(8, 32), [100.0, 2.0, 45.48, 2.2]);
    // The service had loads of 0, 0, 1 and 1, so its ω went 20, 60, 73.75 and 61.5.
    assert_eq!(
        exact(&site.open(), "freeSlots > 2, deployment { servslot = 61.5, serviceLoad = 1, freeSlots = 1.63 }"),
        ["n1"]
    );
}

#[test]
fn work_beyond_what_is_booked_overloads_a_node_and_each_change_is_one_event() {
    let site = Site::new();
    let server = site.serve(&[]);
    let states = |busy: &[f64]| {
        busy.iter().for_each(|busy| _ = report(&server, "n1", json!({}), json!({ "busy": busy })));
        let events = site.open().events(request!()).unwrap().events;
        (
            server.get("/v1/nodes").json()["nodes"][0]["state"].clone(),
            Vec::from_iter(events.into_iter().filter_map(|it| it.state)).join(" "),
        )
    };
    assert_eq!(states(&[6.0, 7.0, 8.0, 6.2]), (json!("overloaded"), "overloaded".to_owned()));
    site.json(&["book", "cpus >= 4", "--for", "1h"]);
    assert_eq!(states(&[8.0]), (json!("up"), "overloaded relieved".to_owned()));
    assert_eq!(exact(&site.open(), "outsideLoad = 0.5"), ["n1"]);
}

#[test]
fn an_agents_token_speaks_for_its_own_node_alone() {
    let site =
        Site::with("concept a : Node { site = east }\nconcept b : Node { site = east, freeCPUs = ce.freeCPUs() }");
    let (token, server) = (site.token("a", "agent"), site.serve(&[]));
    let status = |route: &str, body: Value| server.call(&token, route, body).status;
    let described =
        |node: &str| json!({ "node": node, "digest": "1", "description": { "machine": { "name": "b", "cpus": 3 } } });
    assert_eq!(
        ["b", "b@east", "a@west", "new", "a@east", "a"].map(|node| status("POST /v1/agent/reports", described(node))),
        [403, 403, 403, 403, 200, 200]
    );
    let work = |reach: Value| json!({ "reach": reach, "users": ["x"], "recipes": [], "tasks": [], "installs": {} });
    let reaches = [json!({ "node": "b" }), json!({ "source": "site.concepts" }), json!({ "node": "a" })];
    assert_eq!(reaches.clone().map(|reach| status("POST /v1/agent/work", work(reach))), [403, 403, 200]);
    assert_eq!(reaches.map(|reach| status("POST /v1/agent/holdings", reach)), [403, 403, 200]);
    assert_eq!(
        ["b", "a"].map(|node| status(&format!("GET /v1/authorization?user=x&node={node}"), Value::Null)),
        [403, 200]
    );

    let mut forged = described("a");
    (forged["digest"], forged["provided"]) =
        (json!("2"), json!({ "urn:gridmatch:node:east/b/provider-freeCPUs": "9" }));
    forged["description"]["benchmarks"] = json!({ "name": "1", "site": "2" });
    assert_eq!(server.call(&token, "POST /v1/agent/reports", forged).json()["warnings"].as_array().unwrap().len(), 2);
    assert_eq!(status("POST /v1/agent/reports", json!({ "values": { "totalCPUs": 9 } })), 400);
    assert_eq!(
        rows(&site.open(), "SELECT ?n ?c { ?x a gm:Node ; gm:name ?n OPTIONAL { ?x gm:totalCPUs|gm:freeCPUs ?c } }"),
        ["a 3", "b -"]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn servers_on_postgresql_share_them() {
    let mut site = Site::on_postgres();
    site.is_live = true;
    let [one, other] = [(); 2].map(|()| site.serve(&[]));
    for load in [1, 2] {
        report(&one, "n1", json!({ "load": load }), json!({ "heartbeat": true }));
        eventually("the other saw it", || values(&other, "n1")["load"] == f64::from(load));
    }
    assert_eq!(site.json(&["run", "--", "true"])["state"], "succeeded");
}
