//! The server. R4 and R5 are cases that users of other SPARQL endpoints have met.

use std::io::Write;

use serde_json::json;

use crate::fixture::*;

const LAB: &str = "concept n1 : Node { cpus = 8, memory = 8GiB, 2 concept A100 }";
const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");
const QUERY: (&str, &str) = ("content-type", "application/sparql-query");
const ENDLESS: &str = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }";

fn form(pairs: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

#[test]
fn the_v1_routes_match_offer_book_list_and_cancel() {
    let site = Site::with(LAB);
    let server = site.serve(&[]);
    assert_eq!(server.send("GET", "/healthz", &[], "").status, 200);
    assert_eq!(server.post("/v1/match", json!({ "goal": "gpu: Ampere", "limit": 1 })).json()["counts"]["exact"], 1);
    assert_eq!(
        server.post("/v1/offers", json!({ "goal": "Node", "duration": 3600, "memory": 1 << 30 })).json()["offers"][0]["allocations"]
            [0]["cpus"],
        1
    );
    let wish = json!({ "goal": "2 gpu: Gpu", "duration": "2h", "at": "2027-03-01T10:00:00Z" });
    let (booked, refused) = (server.post("/v1/bookings", wish.clone()), server.post("/v1/bookings", wish.clone()));
    assert_eq!((booked.status, refused.status, &refused.json()["error"]["code"]), (201, 409, &json!("no-slot")));
    assert_eq!(server.send("GET", "/v1/bookings?limit=5", &[], "").json(), json!({ "bookings": [booked.json()] }));
    assert_eq!(server.send("DELETE", booked.header("location"), &[], "").json()["state"], "cancelled");
    assert_eq!(server.post("/v1/bookings", wish).status, 201);
}

#[test]
fn every_refusal_is_json_with_a_code() {
    let site = Site::new();
    let server = site.serve(&[]);
    let as_json = [("content-type", "application/json")];
    for (reply, status, code) in [
        (server.post("/v1/match", json!({ "goal": "cpus >" })), 400, "syntax"),
        (server.post("/v1/match", json!({ "goal": "Node", "limt": 3 })), 400, "bad-request"),
        (server.send("POST", "/v1/match", &as_json, "{"), 400, "bad-request"),
        (server.send("POST", "/v1/match", &[], "{}"), 415, "bad-request"),
        (server.send("GET", "/v1/match", &[], ""), 405, "bad-request"),
        (server.send("GET", "/v2", &[], ""), 404, "not-found"),
        (server.send("DELETE", "/v1/bookings/none", &[], ""), 404, "not-found"),
        (server.send("GET", "/v1/status", &[("host", "rebound.example")], ""), 403, "forbidden"),
        (
            server.send("POST", "/sparql", &[FORM, ("origin", "http://page.example")], "update=CLEAR+ALL"),
            403,
            "forbidden",
        ),
    ] {
        assert_eq!((reply.status, &reply.json()["error"]["code"]), (status, &json!(code)), "{}", reply.body);
    }
    assert_eq!(site.run(&["serve", "--listen", "0.0.0.0:0"]).status, 2);
}

#[test]
fn a_line_loaded_beside_a_running_server_matches_without_a_restart() {
    let site = Site::with("concept n1 : Node { concept Gpu { model = NVIDIA Z900 PCIe 96GB } }");
    let server = site.serve(&[]);
    let hoppers = || server.post("/v1/match", json!({ "goal": "gpu: Hopper" })).json()["counts"]["exact"].clone();
    assert_eq!(hoppers(), 0);
    site.write("new.concepts", "class Z900 : Hopper");
    site.json(&["load", "new.concepts"]);
    assert_eq!(hoppers(), 1);
}

#[test]
fn r4_extra_parameters_are_ignored_and_the_format_suits_the_query() {
    let site = Site::with(LAB);
    let server = site.serve(&[]);
    let (select, construct) = ("SELECT ?n { ?n a gm:Node }", "CONSTRUCT WHERE { ?n a gm:Node }");
    let extra = server.send(
        "GET",
        &format!("/sparql?{}", form(&[("query", select), ("format", "json"), ("output", "json")])),
        &[],
        "",
    );
    assert_eq!(
        (extra.status, &extra.json()["results"]["bindings"][0]["n"]["value"]),
        (200, &json!("urn:gridmatch:user:n1"))
    );
    for (query, accept, expected) in [
        (construct, "text/turtle,*/*;q=0.9", "text/turtle"),
        (select, "text/turtle,*/*;q=0.9", "application/sparql-results+json"),
        (select, "text/turtle, application/sparql-results+xml;q=0.5", "application/sparql-results+xml"),
        (select, "text/csv", "text/csv"),
        (select, "text/tab-separated-values", "text/tab-separated-values"),
        (construct, "application/rdf+xml;q=0.2, application/ld+json", "application/ld+json"),
    ] {
        let reply = server.send("POST", "/sparql", &[FORM, ("accept", accept)], &form(&[("query", query)]));
        assert!(
            reply.header("content-type").starts_with(expected) && reply.body.contains("user:n1"),
            "{accept}: {}",
            reply.body
        );
    }
}

#[test]
fn r5_a_query_that_fails_after_producing_rows_gets_an_error_status() {
    let site = Site::new();
    let server = site.serve(&["--query-time", "1s", "--result-size", "1MiB"]);
    for query in
        ["SELECT * { ?a ?b ?c . ?d ?e ?f }", &format!("SELECT * {{ {{ BIND(1 AS ?first) }} UNION {{ {ENDLESS} }} }}")]
    {
        let reply = server.send("POST", "/sparql", &[QUERY], query);
        assert_eq!((reply.status, &reply.json()["error"]["code"]), (422, &json!("query-budget")));
    }
}

#[test]
fn a_slow_query_holds_up_no_booking_and_stops_when_its_client_goes() {
    let site = Site::with(LAB);
    let server = site.serve(&["--max-queries", "1", "--query-time", "1h"]);
    let mut client = std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(client, "GET /sparql?{} HTTP/1.1\r\nHost: localhost\r\n\r\n", form(&[("query", ENDLESS)])).unwrap();
    assert_eq!(server.post("/v1/bookings", json!({ "goal": "Node", "duration": "1h" })).status, 201);
    assert_eq!(server.send("POST", "/sparql", &[QUERY], "ASK {}").status, 503, "the one turn is taken");
    drop(client);
    assert_eq!(server.send("POST", "/sparql", &[QUERY], "ASK {}").status, 200);
}

#[test]
fn the_endpoint_describes_itself() {
    let site = Site::new();
    let server = site.serve(&[]);
    let broker = reasoner(gridmatch::Inference::None);
    load(&broker, "service.ttl", &server.send("GET", "/sparql", &[], "").body);
    let sd = "http://www.w3.org/ns/sparql-service-description#";
    assert!(ask(
        &broker,
        &format!(
            "GRAPH ?g {{ ?s a <{sd}Service> ; <{sd}endpoint> <{}/sparql> ; <{sd}supportedLanguage> <{sd}SPARQL11Update> }}",
            server.url
        )
    ));
}
