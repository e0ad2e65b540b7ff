//! The SQLite file: its permissions, its journal, and the disk that it is on.

use std::process::Command;

use serde_json::json;

use crate::fixture::*;

const LAB: &str = "concept n1 : Node { cpus = 64 }";

/// A file system that is mounted for as long as this lives.
struct Mount(std::path::PathBuf);

impl Mount {
    /// `command` is given the folder as its last argument.
    fn new(site: &Site, name: &str, command: &[&str]) -> Self {
        std::fs::create_dir(site.path(name)).unwrap();
        assert!(Command::new(command[0]).args(&command[1..]).arg(site.path(name)).status().unwrap().success());
        Self(site.path(name))
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

fn book(server: &Server) -> u16 {
    server.post("/v1/bookings", json!({ "goal": "Node", "cpus": 1, "for": "1h" })).status
}

fn bookings_in_a_copy_of(site: &Site, name: &str) -> usize {
    std::fs::copy(site.path(name), site.path("copy.db")).unwrap();
    site.json(&["--db", "copy.db", "bookings"])["bookings"].as_array().unwrap().len()
}

#[test]
fn a2_a_new_database_and_its_folder_are_private() {
    let mut site = Site::with(LAB);
    site.set_umask("000");
    site.json(&["--db", "new/site.db", "load", "site.concepts"]);
    assert_eq!(["new", "new/site.db"].map(|name| site.mode(name)), [0o700, 0o600]);
}

#[test]
fn a2_an_existing_database_is_tightened_unless_its_group_may_write_it() {
    let site = Site::with(LAB);
    for (before, after) in [(0o644, 0o600), (0o646, 0o600), (0o660, 0o660), (0o664, 0o664)] {
        site.set_mode("site.db", before);
        site.json(&["status"]);
        assert_eq!(site.mode("site.db"), after, "{before:o}");
    }
}

#[test]
fn a3_after_a_server_has_stopped_the_database_is_one_whole_file() {
    let site = Site::with(LAB);
    let mut server = site.serve(&[]);
    assert_eq!([(); 20].map(|()| book(&server)), [201; 20]);
    server.stop();
    assert!(!site.path("site.db-wal").exists());
    assert_eq!(bookings_in_a_copy_of(&site, "site.db"), 20);
    assert_eq!(site.json(&["--db", "other.db", "restore", "site.db"])["bookings"], 20);
}

#[test]
fn a3_after_an_agent_with_the_database_has_stopped_it_is_one_whole_file() {
    let site = Site::live(LAB, "");
    let mut agent = site.spawn("agent.log", &["agent", "--node", "n1"]);
    eventually("the agent spoke", || site.read("agent.log").contains("speaking for"));
    site.json(&["book", "Node", "--for", "1h"]);
    agent.signal("TERM");
    assert!(agent.0.wait().unwrap().success());
    assert_eq!(bookings_in_a_copy_of(&site, "site.db"), 1);
}

#[test]
#[ignore = "needs root and bindfs"]
fn a4_off_the_local_disk_a_rollback_journal_is_used() {
    let site = Site::new();
    site.write("site.concepts", LAB);
    site.json(&["--db", "export/site.db", "load", "site.concepts"]);
    // Bytes 18 and 19 of an SQLite file are 2 under a write-ahead log, and otherwise 1.
    let journal = || std::fs::read(site.path("export/site.db")).unwrap()[18];
    assert_eq!(journal(), 2);

    let _mount = Mount::new(&site, "home", &["bindfs", site.path("export").to_str().unwrap()]);
    let server = site.serve(&["--db", "home/site.db"]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!([(); 5].map(|()| book(&server)), [201; 5]));
            scope.spawn(|| site.json(&["--db", "home/site.db", "book", "Node", "--cpus", "1", "--for", "1h"]));
        }
    });
    assert_eq!(journal(), 1);
    assert_eq!(bookings_in_a_copy_of(&site, "export/site.db"), 24);
}

#[test]
#[ignore = "needs root"]
fn a18_on_a_full_disk_a_server_is_not_ready_and_reads_work() {
    let site = Site::with(LAB);
    let _mount = Mount::new(&site, "disk", &["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs"]);
    for name in ["disk/served.db", "disk/idle.db"] {
        site.json(&["--db", name, "load", "site.concepts"]);
    }
    let server = site.serve(&["--db", "disk/served.db"]);
    assert_eq!(server.get("/readyz").status, 200);

    std::fs::write(site.path("disk/filler"), vec![1; 4 << 20]).unwrap_err();
    assert_eq!(["/readyz", "/v1/status", "/v1/nodes"].map(|path| server.get(path).status), [503, 200, 200]);
    assert_eq!(site.json(&["--db", "disk/idle.db", "match", "Node"])["counts"]["exact"], 1);
    site.json(&["--db", "disk/idle.db", "backup", "rescued"]);

    std::fs::remove_file(site.path("disk/filler")).unwrap();
    assert_eq!([server.get("/readyz").status, book(&server)], [200, 201]);
}
