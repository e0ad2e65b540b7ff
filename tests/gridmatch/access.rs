//! Tokens and roles.

use serde_json::{Value, json};

use crate::fixture::*;

const LAB: &str = "concept n1 : Node { cpus = 8, 2 concept A100 }";

/// Written out here, so that a change to a route's role does not also change what is expected.
const FOR_ADMINS: [&str; 17] = [
    "POST /v1/reconciliations",
    "POST /v1/bookings/{id}/adopt",
    "POST /v1/maintenance/removals",
    "POST /v1/maintenance",
    "POST /v1/peers",
    "DELETE /v1/peers/{name}",
    "GET /v1/backup",
    "POST /v1/restore",
    "POST /v1/invitations",
    "GET /v1/people",
    "POST /v1/people/{name}/link",
    "POST /v1/people/{name}/block",
    "POST /v1/people/{name}/unblock",
    "POST /v1/outbox/send",
    "POST /v1/configuration",
    "POST /v1/grants",
    "POST /v1/bookings/{id}/terminate",
];
const FOR_AGENTS: [&str; 8] = [
    "POST /v1/agent/endings",
    "POST /v1/agent/faults",
    "GET /v1/changes",
    "POST /v1/agent/reports",
    "POST /v1/agent/holdings",
    "POST /v1/agent/work",
    "POST /v1/agent/cards",
    "GET /v1/authorization",
];
const FOR_PROVIDERS: [&str; 18] = [
    "POST /v1/agent/endings",
    "POST /v1/agent/faults",
    "POST /v1/sources/{name}/unload",
    "POST /v1/drain",
    "POST /v1/resume",
    "POST /v1/agent/reports",
    "POST /v1/agent/holdings",
    "POST /v1/agent/work",
    "POST /v1/agent/cards",
    "POST /v1/agent/inventories",
    "POST /v1/agent/reservations",
    "POST /v1/deployments/removals",
    "POST /v1/sources",
    "DELETE /v1/sources/{name}",
    "POST /v1/imports",
    "POST /v1/update",
    "POST /v1/views",
    "DELETE /v1/views/{name}",
];

#[test]
fn every_route_in_the_document_wants_a_token_and_its_role() {
    let site = Site::with(LAB);
    let (tokens, server) = (["user", "provider", "admin"].map(|role| site.token(role, role)), site.serve(&[]));
    let (agent_token, peer_token) = (site.token("n1", "agent"), site.token("other", "peer"));
    site.json(&["peer", "add", "other"]);
    let document = server.call(&tokens[0], "GET /openapi.json", Value::Null).json();
    let paths = document["paths"].as_object().unwrap().iter();
    let routes: Vec<_> = paths
        .flat_map(|(path, methods)| {
            methods.as_object().unwrap().keys().map(move |it| format!("{} {path}", it.to_uppercase()))
        })
        .collect();
    assert!(
        FOR_ADMINS.iter().chain(&FOR_PROVIDERS).all(|route| routes.iter().any(|it| it == route)) && routes.len() > 60,
        "{routes:?}"
    );
    for route in routes.iter().filter(|route| *route != "GET /healthz") {
        let writes_a_graph = route.contains("/graphs") && !route.starts_with("GET");
        let least = if FOR_ADMINS.contains(&&**route) {
            2
        } else {
            usize::from(FOR_PROVIDERS.contains(&&**route) || writes_a_graph)
        };
        // The stream would never end, so it is asked for in a way that is refused once the token has passed.
        // The graph is one that a provider may have.
        let line = route
            .replace("/graphs/{name}", "/graphs/x?graph=urn:gridmatch:source:x")
            .replace(['{', '}'], "")
            .replace("/events", "/events?after=x");
        let (method, path) = line.split_once(' ').unwrap();
        let bare = server.send(method, path, &[], "");
        assert_eq!(
            (bare.status, bare.header("www-authenticate"), server.call("gm_guess", &line, Value::Null).status),
            (401, "Bearer", 401),
            "{route}"
        );
        assert_eq!(
            server.call(&agent_token, &line, Value::Null).status != 403,
            FOR_AGENTS.contains(&&**route),
            "{route}"
        );
        assert_eq!(
            server.call(&peer_token, &line, Value::Null).status != 403,
            route.contains("/federation/"),
            "{route}"
        );
        for (rank, token) in tokens.iter().enumerate() {
            let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", server.url));
            let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
            let status = agent
                .run(request.header("authorization", format!("Bearer {token}")).body(&[][..]).unwrap())
                .unwrap()
                .status()
                .as_u16();
            assert!(
                if rank < least { status == 403 } else { ![401, 403, 405].contains(&status) && status < 500 },
                "{route} as {rank}: {status}"
            );
        }
    }
    assert_eq!(server.call(&agent_token, "GET /sparql/?query=ASK%7B%7D", Value::Null).status, 403);
    assert_eq!(
        ["/healthz", "/", "/console/main.js", "/sparql/", "/anything"].map(|path| server.get(path).status),
        [200, 200, 200, 401, 401]
    );
}

#[test]
fn b7_one_user_cannot_touch_anothers_booking_and_no_secret_gets_out() {
    let site = Site::with(LAB);
    let ([owner, other], admin) =
        (["owner", "other"].map(|name| site.token(name, "user")), site.token("root", "admin"));
    let server = site.serve(&["--log-format", "json"]);
    let booked = server.call(&owner, "POST /v1/bookings", json!({ "goal": "Node", "duration": "2h" }));
    let path = booked.header("location");
    let ticket =
        server.call(&owner, &format!("POST {path}/ticket"), Value::Null).json()["ticket"].as_str().unwrap().to_owned();
    let deeds =
        [("extend", json!({ "by": "1h" })), ("shorten", json!({ "by": "1h" })), ("release", json!({ "cpus": 1 }))];
    for (deed, body) in deeds.into_iter().chain(["claim", "complete", "ticket"].map(|deed| (deed, json!({})))) {
        assert_eq!(server.call(&other, &format!("POST {path}/{deed}"), body).status, 403, "{deed}");
    }
    assert_eq!(server.call(&other, &format!("DELETE {path}"), Value::Null).status, 403);
    assert_eq!(
        server
            .send("DELETE", path, &[("authorization", &format!("Bearer {other}")), ("gridmatch-user", "owner")], "")
            .status,
        403
    );
    assert_eq!(
        server.call(&other, "POST /v1/bookings", json!({ "goal": "Node", "duration": "1h", "user": "owner" })).status,
        403
    );
    assert_eq!(
        server.call(&other, &format!("POST {path}/claim"), json!({ "ticket": ticket })).json()["state"],
        "claimed"
    );

    let everything = json!({ "query": "SELECT * { GRAPH ?g { ?s ?p ?o } }" });
    let reads = [
        "GET /v1/bookings",
        "GET /v1/history",
        "GET /v1/changes",
        "GET /v1/tokens",
        "GET /metrics",
        &format!("DELETE /v1/tokens/{other}"),
    ];
    let mut seen: String = reads.map(|route| server.call(&admin, route, Value::Null).body).concat();
    seen += &server.call(&admin, "POST /v1/query", everything).body;
    let log = std::fs::read_to_string(site.path("server.log")).unwrap();
    seen += &String::from_utf8_lossy(&site.open().backup().unwrap());
    assert!([&owner, &other, &admin, &ticket].iter().all(|secret| !seen.contains(*secret) && !log.contains(*secret)));
    let line = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .find(|it| it["request_id"] == booked.header("x-request-id"))
        .unwrap();
    assert_eq!(
        [&line["user"], &line["route"], &line["status"]],
        [&json!("owner"), &json!("/v1/bookings"), &json!(201)]
    );
}

#[test]
fn a_provider_changes_only_their_own_sources_by_any_route() {
    let site = Site::with(LAB);
    let ([mine, theirs], user, server) =
        (["mine", "theirs"].map(|name| site.token(name, "provider")), site.token("user", "user"), site.serve(&[]));
    let load = |name: &str| json!({ "files": [{ "path": name, "text": "concept extra : Node { cpus = 4 }" }] });
    assert_eq!(server.call(&theirs, "POST /v1/sources", load("theirs.concepts")).status, 200);
    let dataset = |name: &str, graph: &str| json!({ "files": [{ "path": name, "text": format!("<urn:a> <urn:b> <urn:c> <{graph}> .") }] });
    assert_eq!(server.call(&theirs, "POST /v1/sources", dataset("graphs.nq", "urn:their-graph")).status, 200);
    assert_eq!(server.call(&theirs, "POST /v1/views", json!({ "name": "theirs" })).status, 200);
    let update = |token: &str, text: &str| {
        server
            .send(
                "POST",
                "/sparql",
                &[("authorization", &format!("Bearer {token}")), ("content-type", "application/sparql-update")],
                text,
            )
            .status
    };
    let (before, graph) = (site.json(&["export"]), "urn:gridmatch:source:theirs.concepts");

    let refused = [
        server.call(&mine, "POST /v1/sources", load("theirs.concepts")),
        server.call(&mine, "POST /v1/sources", load("site.concepts")),
        server.call(&mine, "POST /v1/imports", json!({ "format": "csv", "source": "theirs.concepts", "files": [{ "path": "x", "text": "name,cpus\nx,1" }] })),
        server.call(&mine, "DELETE /v1/sources/theirs", Value::Null),
        server.call(&mine, "POST /v1/sources", dataset("mine.nq", graph)),
        server.call(&mine, "POST /v1/sources", dataset("mine.nq", "urn:their-graph")),
        server.call(&mine, "POST /v1/sources", dataset("mine.nq", "urn:gridmatch:source:not-yet")),
        server.call(&mine, "POST /v1/sources", dataset("mine.nq", "urn:gridmatch:bookings")),
        server.call(&mine, "POST /v1/views", json!({ "name": "theirs", "goal": "cpus > 1" })),
        server.call(&mine, "DELETE /v1/views/theirs", Value::Null),
        server.call(&mine, &format!("DELETE /graphs?graph={graph}"), Value::Null),
        server.call(&mine, "POST /v1/update", json!({ "update": "INSERT DATA { :x a gm:Node }" })),
    ];
    assert_eq!(refused.map(|reply| reply.status), [403; 12]);
    let own = "GRAPH <urn:gridmatch:source:mine> { :m gm:totalCPUs 1 }";
    let updates = [
        format!("INSERT DATA {{ GRAPH <{graph}> {{ :a :b :c }} }}"),
        format!("INSERT DATA {{ {own} }}; CLEAR GRAPH <{graph}>"),
        format!("COPY DEFAULT TO <{graph}>"),
    ];
    assert_eq!(updates.map(|text| update(&mine, &text)), [403; 3]);
    assert_eq!(update(&user, &format!("INSERT DATA {{ {own} }}")), 403);

    assert_eq!(update(&mine, &format!("INSERT DATA {{ {own} }}")), 204);
    assert_eq!(update(&theirs, &format!("DELETE DATA {{ {own} }}")), 403);
    let new_graph = "INSERT DATA { GRAPH <urn:new> { :a :b :c } }";
    assert_eq!([update(&mine, new_graph), update(&theirs, new_graph)], [204, 403]);
    assert_eq!([update(&mine, "DELETE WHERE { ?n gm:totalCPUs ?c }"), update(&mine, "DROP ALL")], [204; 2]);
    assert_eq!(site.json(&["export"]), before);
    assert_eq!(server.call(&theirs, "DELETE /v1/sources/theirs", Value::Null).status, 200);
    assert_eq!(server.call(&mine, "POST /v1/sources", load("theirs.concepts")).status, 200);
}

#[test]
fn a_running_server_closes_with_the_first_token_and_never_opens_again() {
    let site = Site::with(LAB);
    let server = site.serve(&[]);
    let open_stream = server.events(&[]);
    let token = site.token("a", "user");
    let stream = server.events(&[("authorization", &format!("Bearer {token}"))]);
    let remotely = |token: &str| {
        site.run(&["--server", &server.url, "--token", token, "book", "gpu: Gpu", "--for", "1h", "--json"])
    };
    assert_eq!((server.get("/v1/status").status, &remotely(&token).json()["owner"]), (401, &json!("a")));
    assert_eq!(open_stream.count(), 0);
    site.json(&["token", "revoke", "a"]);
    site.json(&["book", "gpu: Gpu", "--for", "1h"]);
    assert!(stream.into_iter().all(|event| event["owner"] == "a"), "it ends before the booking that came after");
    assert_eq!((server.get("/v1/status").status, remotely(&token).status), (401, 3));
}

#[test]
fn an_admin_who_acts_as_a_user_is_named_in_the_history() {
    let site = Site::with(LAB);
    let (token, server) = (site.token("boss", "admin"), site.serve(&[]));
    let booking =
        site.json(&["--server", &server.url, "--token", &token, "--user", "guest", "book", "Node", "--for", "1h"]);
    assert_eq!([&booking["owner"], &booking["history"][0]["by"]], ["guest", "boss"]);
}
