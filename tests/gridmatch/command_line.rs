//! The binary: its flags, its exit statuses and what it prints.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::fixture::*;

const LAB: &str = "concept n1 : Node { cpus = 64, memory = 512GiB, 4 concept A100 { memory = 40GiB } }";

#[test]
fn the_exit_status_tells_no_match_from_bad_input_and_json_is_printed_either_way() {
    let site = Site::with(LAB);
    let run = |arguments: &[&str]| {
        let outcome = site.run(&[&["--json"], arguments].concat());
        (outcome.status, outcome.json()["error"]["code"].clone())
    };
    assert_eq!(run(&["match", "gpu: Ampere"]), (0, json!(null)));
    assert_eq!(run(&["match", "gpu: Hopper"]), (1, json!(null)));
    assert_eq!(run(&["book", "gpu: Hopper", "--for", "1h"]), (1, json!("no-match")));
    assert_eq!(run(&["match", "gpu: Hoper"]), (2, json!("unknown-name")));
    assert_eq!(run(&["book", "Node"]), (2, json!("bad-request")));
    assert_eq!(run(&["load", "missing.ttl"]), (2, json!("not-found")));
    assert_eq!(run(&["cancel", "nothing"]), (2, json!("not-found")));
    assert_eq!(run(&["--db", "site.concepts/x.db", "update", "INSERT DATA { :a :b :c }"]), (3, json!("io")));
}

#[test]
fn an_error_shows_the_file_the_line_and_a_caret() {
    let site = Site::new();
    site.write("wish.goal", "cpus >= 4,\nos: Linxu\n");
    let expected = "error: `Linxu` is not a known class; did you mean `Linux`?\n --> wish.goal:2:5\n  |\n2 | os: Linxu\n  |     ^^^^^\n";
    assert_eq!(site.run(&["match", "-f", "wish.goal"]).err, expected);
}

#[test]
fn read_only_commands_create_no_database_and_load_adds_files_for_one_run() {
    let site = Site::new();
    site.write("lab.concepts", LAB);
    assert_eq!(site.json(&["--load", "lab.concepts", "match", "gpu: A100"])["matches"][0]["name"], "n1");
    assert_eq!(site.json(&["offer", "Node", "--for", "1h", "--load", "lab.concepts"])["offers"][0]["start"], NOW);
    assert_eq!(
        (site.json(&["status"])["nodes"].clone(), site.json(&["bookings"])["bookings"].clone()),
        (json!(0), json!([]))
    );
    assert_eq!(site.run(&["--load", "lab.concepts", "book", "Node", "--for", "1h"]).status, 2);
    assert!(!site.path("site.db").exists());
}

#[test]
fn a_booking_goes_from_offer_to_cancellation_and_a_bare_date_is_local_midnight() {
    let site = Site::with(LAB);
    let offers =
        site.json(&["offer", "2 gpu: Ampere", "--for", "6h", "--after", "2027-03-02", "--zone", "Europe/Paris"]);
    let id = offers["offers"][0]["id"].as_str().unwrap();
    let booking = site.json(&["accept", id]);
    assert_eq!(
        (&booking["state"], &booking["start"], &booking["end"]),
        (&json!("accepted"), &json!("2027-03-01T23:00:00Z"), &json!("2027-03-02T05:00:00Z"))
    );
    assert_eq!(booking["allocations"][0]["gpus"], json!(["gpu0", "gpu1"]));
    assert_eq!(site.json(&["bookings"])["bookings"], json!([booking]));
    assert!(
        site.run(&["bookings"])
            .out
            .contains("accepted operator 2027-03-01 23:00 UTC 2027-03-02 05:00 UTC n1     32 256GiB gpu0 gpu1")
    );
    assert_eq!(site.json(&["bookings", "--now", "2027-03-02T01:00Z"])["bookings"][0]["state"], "active");
    assert_eq!(site.json(&["cancel", id])["state"], "cancelled");
    assert_eq!(site.json(&["bookings"])["bookings"], json!([]));
}

#[test]
fn files_are_read_gzipped_with_a_byte_order_mark_or_from_standard_input() {
    let site = Site::new();
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    zipped.write_all(LAB.as_bytes()).unwrap();
    site.write("a.concepts.gz", zipped.finish().unwrap());
    site.write(
        "b.CONCEPTS",
        "\u{feff}concept n2 : Node {\r\n cpus = 2\r\n}\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_eq!(site.json(&["load", "a.concepts.gz", "b.CONCEPTS"])["cpus"], 66);
    let mut piped = site
        .command(&["load", "-", "--format", "concepts"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    piped.stdin.take().unwrap().write_all(b"concept n3 : Node { cpus = 1 }").unwrap();
    assert!(piped.wait().unwrap().success());
    assert_eq!(site.json(&["status"])["cpus"], 67);
    site.write("c.concepts", b"# caf\xe9\n");
    assert!(site.run(&["load", "c.concepts"]).err.contains("line 1 is not UTF-8"));
}

#[test]
fn import_local_describes_this_machine_and_again_changes_nothing() {
    let site = Site::new();
    assert_eq!(site.json(&["import", "local"])["cpus"], std::thread::available_parallelism().unwrap().get());
    let goal = format!("os: {}, cpu: {}, memory > 0", std::env::consts::OS, std::env::consts::ARCH);
    assert_eq!(site.json(&["match", &goal])["counts"]["exact"], 1);
    assert_eq!(site.json(&["import", "local"])["sources"][0]["changed"], false);
}

#[test]
fn every_command_gives_the_same_through_a_server() {
    let site = Site::new();
    let server = site.serve(&[]);
    let remote = |arguments: &[&str]| site.run(&[arguments, &["--server", &server.url]].concat());
    site.write("my lab.concepts", LAB);
    assert_eq!(remote(&["load", "my lab.concepts"]).out, "my lab.concepts: 20 triples\n1 node, 64 CPUs, 4 GPUs\n");
    let id = remote(&["book", "gpu: Gpu", "--for", "1h", "--json"]).json()["id"].as_str().unwrap().to_owned();
    for arguments in [
        &["match", "2 gpu: Ampere", "--rank", "-cpus"][..],
        &["match", "gpu: Ampre"],
        &["query", "nodes"],
        &["why", "n1", "a", "Host"],
        &["bookings", "--limit", "1"],
        &["export", "my lab", "--format", "nt"],
        &["check", "my lab.concepts"],
        &["status"],
    ] {
        let (local, remote) = (site.run(arguments), remote(arguments));
        assert!(local.out.len() + local.err.len() > 20);
        assert_eq!((remote.status, remote.out, remote.err), (local.status, local.out, local.err));
    }
    assert!(remote(&["cancel", &id]).out.starts_with("Cancelled"));
    assert_eq!(remote(&["unload", "my lab.concepts"]).out, "my lab.concepts: removed\n");
}

#[test]
fn a_closed_pipe_is_quiet_and_a_name_cannot_steer_the_terminal() {
    let site = Site::with("concept \"a\u{1b}[2Jb\" : Node { }");
    assert!(site.run(&["match", "Node"]).out.contains("a\\u{1b}[2Jb"));
    let mut export = site
        .command(&["export", "--inferred", "--format", "nt"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(export.stdout.take());
    let outcome = Outcome::from(export.wait_with_output().unwrap());
    assert_eq!((outcome.status, &*outcome.err), (0, ""));
}
