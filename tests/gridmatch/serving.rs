//! Running a server: TLS, CORS, limits, metrics, backups and stopping.

use std::io::{Read, Write};

use serde_json::json;

use crate::fixture::*;

const LAB: &str = "3 concept n : Node { cpus = 8 }";

#[test]
fn tls_is_spoken_to_a_client_that_trusts_the_certificate() {
    let (site, made) = (Site::with(LAB), rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    site.write("chain.pem", made.cert.pem());
    site.write("key.pem", made.signing_key.serialize_pem());
    let server = site.serve(&["--tls-cert", "chain.pem", "--tls-key", "key.pem"]);
    let _silent = std::net::TcpStream::connect(server.url.trim_start_matches("https://")).unwrap();
    let mut status = site.command(&["--server", &server.url, "status", "--json"]);
    assert!(
        Outcome::from(status.output().unwrap()).json()["error"]["help"].as_str().unwrap().contains("SSL_CERT_FILE")
    );
    assert!(Outcome::from(status.env("SSL_CERT_FILE", "none.pem").output().unwrap()).out.contains("none.pem"));
    assert_eq!(Outcome::from(status.env("SSL_CERT_FILE", "chain.pem").output().unwrap()).json()["nodes"], 3);
    assert!(
        site.run(&["serve", "--tls-cert", "key.pem", "--tls-key", "chain.pem"])
            .err
            .contains("key.pem: there is no certificate")
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_is_reached_over_tls_by_the_settings_of_libpq() {
    let site = Site::on_postgres().having(LAB);
    let postgres = site.postgres.as_ref().unwrap();
    site.write("db.pem", postgres.insist_on_tls());
    let status = |query: &str, environment: &[(&str, &str)]| {
        let mut command = site.command(&["status", "--json", "--db", &format!("{}{query}", postgres.url())]);
        Outcome::from(command.envs(environment.iter().copied()).output().unwrap()).json()
    };
    assert_eq!(status("?sslmode=verify-full&sslrootcert=db.pem", &[])["nodes"], 3);
    assert_eq!(status("", &[("PGSSLMODE", "require"), ("PGSSLROOTCERT", "db.pem")])["nodes"], 3);
    assert_eq!(status("?sslmode=prefer", &[("SSL_CERT_FILE", "db.pem")])["nodes"], 3);
    assert!(status("?sslmode=require", &[])["error"]["help"].as_str().unwrap().contains("SSL_CERT_FILE"));
    assert_eq!(status("?sslmode=disable", &[])["error"]["code"], "storage");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_needs_no_more_than_a_schema_of_its_own() {
    let site = Site::on_postgres();
    let postgres = site.postgres.as_ref().unwrap();
    let write = || site.run(&["--db", &postgres.url().replace("site:", "weak:"), "token", "create", "a"]);
    postgres.execute("CREATE ROLE weak LOGIN");
    assert!(write().err.contains("CREATE SCHEMA gridmatch AUTHORIZATION"));
    postgres.execute("CREATE SCHEMA gridmatch AUTHORIZATION weak");
    assert_eq!(write().status, 0);
}

#[test]
fn a_malformed_database_url_is_not_taken_for_a_path() {
    for place in ["postgres:/site:hush@localhost/db", "host=localhost password=hush", "postgress://site:hush@localhost"]
    {
        let outcome = Site::new().run(&["--db", place, "token", "create", "a"]);
        assert!(outcome.status == 2 && !outcome.err.contains("hush"), "{place}: {}", outcome.err);
    }
}

#[test]
fn only_listed_origins_may_call_from_a_page() {
    let site = Site::with(LAB);
    let server = site.serve(&["--allow-origin", "https://Portal.example/"]);
    let from = |origin| {
        server.send(
            "POST",
            "/v1/match",
            &[("origin", origin), ("content-type", "application/json")],
            r#"{"goal": "Node"}"#,
        )
    };
    let seen = ["https://portal.example", "https://other.example"].map(from);
    assert_eq!(
        seen.each_ref().map(|it| (it.status, it.header("access-control-allow-origin"))),
        [(200, "https://portal.example"), (403, "")]
    );
    site.token("a", "user");
    let preflight = server.send(
        "OPTIONS",
        "/v1/match",
        &[("origin", "https://portal.example"), ("access-control-request-method", "POST")],
        "",
    );
    assert!(preflight.status == 200 && preflight.header("access-control-allow-headers").contains("authorization"));
    assert_eq!(site.run(&["serve", "--allow-origin", "*"]).status, 2);
}

#[test]
fn what_is_too_large_too_deep_or_too_often_is_refused_with_the_limit() {
    let site = Site::with(LAB);
    let server = site.serve(&[]);
    let (mut client, mut reply) =
        (std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap(), String::new());
    write!(
        client,
        "POST /v1/match HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: 3000000\r\n\r\n"
    )
    .unwrap();
    client.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 413") && reply.contains("at most 2 MiB"), "{reply}");
    let deep = server.send(
        "POST",
        "/v1/offers",
        &[("content-type", "application/json")],
        &format!("{{\"workflow\": {}", "[".repeat(100_000)),
    );
    assert!(deep.status == 400 && deep.body.contains("recursion limit"), "{}", deep.body);

    let server = site.serve(&["--max-rate", "2"]);
    let refused = (0..1_000).map(|_| server.get("/v1/me")).find(|reply| reply.status != 200).unwrap();
    assert_eq!(
        (refused.status, refused.header("retry-after"), &refused.json()["error"]["code"]),
        (429, "1", &json!("rate-limited"))
    );
    assert_eq!(server.send("GET", "/v1/me", &[("gridmatch-user", "another")], "").status, 200);
}

#[test]
fn metrics_count_requests_by_route_and_matches_come_in_pages() {
    let site = Site::with(LAB);
    let server = site.serve(&[]);
    let pages =
        [0, 2].map(|offset| server.post("/v1/match", json!({ "goal": "Node", "limit": 2, "offset": offset })).json());
    assert_eq!(
        [&pages[0]["matches"][1]["name"], &pages[1]["matches"][0]["name"], &pages[1]["counts"]["exact"]],
        [&json!("n-2"), &json!("n-3"), &json!(3)]
    );
    assert_eq!(server.send("GET", "/readyz", &[("x-request-id", "probe-1")], "").header("x-request-id"), "probe-1");
    let metrics = server.get("/metrics").body;
    for line in
        [r#"gridmatch_http_requests_total{method="POST",route="/v1/match",status="200"} 2"#, "gridmatch_nodes 3"]
    {
        assert!(metrics.lines().any(|it| it == line), "{metrics}");
    }
}

#[test]
fn a_backup_is_made_and_restored_through_a_server() {
    let site = Site::with(LAB);
    let server = site.serve(&[]);
    site.json(&["--server", &server.url, "backup", "copy"]);
    let mistyped =
        site.command(&["--db", "stie.db", "backup", "copy", "--replace"]).env("GRIDMATCH_SERVER", &server.url).output();
    assert!(Outcome::from(mistyped.unwrap()).err.contains("nothing is stored in stie.db"));
    site.json(&["unload", "site"]);
    assert_eq!(site.json(&["--server", &server.url, "restore", "copy", "--replace"])["nodes"], 3);
    assert!(site.run(&["backup", "site.db", "--replace"]).err.contains("in use"));
    assert!(site.run(&["completions", "bash"]).out.contains("--flex-start"));
}

#[cfg(unix)]
#[test]
fn a_server_that_is_told_to_stop_finishes_the_request_in_flight_and_ends_its_streams() {
    let site = Site::with(LAB);
    let mut server = site.serve(&[]);
    let (mut client, stream) =
        (std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap(), server.events(&[]));
    let body = r#"{"goal": "Node", "duration": "1h"}"#;
    let head = format!(
        "Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {}\r\nExpect: 100-continue",
        body.len()
    );
    write!(client, "POST /v1/bookings HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    client.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &format!("kill {}", server.process.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(stream.count(), 0);
    client.write_all(body.as_bytes()).unwrap();
    assert!(std::io::read_to_string(client).unwrap().starts_with("HTTP/1.1 201"));
    assert!(server.process.wait().unwrap().success());
}
