//! A machine that several logins share.

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;

use crate::fixture::*;

const LAB: &str = "concept n1 : Node { cpus = 8 }";
/// Logins that every Linux system has.
const NOBODY: u32 = 65_534;
const DAEMON: u32 = 1;

/// A site whose folder other logins can enter, with a copy of the binary that they can run.
fn shared_site() -> Site {
    let mut site = Site::live(LAB, "");
    site.set_umask("022");
    site.set_mode("", 0o755);
    std::fs::copy(env!("CARGO_BIN_EXE_gridmatch"), site.path("gridmatch")).unwrap();
    site
}

fn command_as(site: &Site, login: u32, program: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    // The variable claims another name, which must count for nothing.
    command.uid(login).gid(login).current_dir(site.path("")).args(arguments).env_clear().env("USER", "root");
    command
}

fn run_as(site: &Site, login: u32, arguments: &[&str]) -> Outcome {
    let program = site.path("gridmatch");
    command_as(site, login, program.to_str().unwrap(), arguments).output().expect("this test needs root").into()
}

#[test]
#[ignore = "needs root"]
fn a1_another_login_is_a_user_under_its_own_name() {
    let site = shared_site();
    for address in ["127.0.0.1:0", "127.0.0.2:0", "[::1]:0"] {
        let server = site.serve(&["--listen", address]);
        let nobody =
            |arguments: &[&str]| run_as(&site, NOBODY, &[&["--json", "--server", &server.url], arguments].concat());
        let owners = server.post("/v1/bookings", json!({ "goal": "Node", "cpus": 1, "for": "1h" })).json();
        let refused = [
            &["backup", "/tmp/never-written"][..],
            &["token", "create", "x", "--role", "admin"],
            &["--user", "operator", "run", "--", "id"],
            &["load", "site.concepts"],
            &["cancel", owners["id"].as_str().unwrap()],
        ];
        for arguments in refused {
            assert_eq!(nobody(arguments).json()["error"]["code"], "forbidden", "{arguments:?}");
        }
        assert_eq!(nobody(&["book", "Node", "--cpus", "1", "--for", "1h"]).json()["owner"], "nobody");
    }
}

#[test]
#[ignore = "needs root"]
fn a1_the_login_that_started_the_server_and_root_are_its_admins() {
    let site = shared_site();
    std::fs::create_dir(site.path("home")).unwrap();
    std::os::unix::fs::chown(site.path("home"), Some(DAEMON), None).unwrap();
    let arguments = ["--db", "home/site.db", "--json", "serve", "--listen", "127.0.0.1:0"];
    let mut command = command_as(&site, DAEMON, site.path("gridmatch").to_str().unwrap(), &arguments);
    let _server = Process(command.stdout(std::fs::File::create(site.path("url")).unwrap()).spawn().unwrap());
    eventually("the server listened", || site.read("url").contains('}'));
    let url = site.read("url").split('"').nth(3).unwrap().to_owned();
    let statuses = [DAEMON, 0, NOBODY].map(|login| run_as(&site, login, &["--server", &url, "people", "list"]).status);
    assert_eq!(statuses, [0, 0, 3]);
}

#[test]
#[cfg(target_os = "linux")]
fn a1_where_the_system_does_not_tell_who_calls_the_owner_gets_a_token() {
    use seccompiler::{SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule};

    // As under systemd's RestrictAddressFamilies. The filter holds for this test's thread and for what that starts.
    let is_netlink =
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_NETLINK as u64).unwrap();
    let rules = [(libc::SYS_socket, vec![SeccompRule::new(vec![is_netlink]).unwrap()])].into();
    let refusal = SeccompAction::Errno(libc::EAFNOSUPPORT as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into().unwrap());
    let program: seccompiler::BpfProgram = filter.unwrap().try_into().unwrap();
    let site = Site::with(LAB);
    let start = || {
        seccompiler::apply_filter(&program).unwrap();
        site.serve(&[])
    };
    let server = std::thread::scope(|scope| scope.spawn(start).join().unwrap());

    assert_eq!(server.get("/v1/me").status, 401);
    let log = site.read("server.log");
    let file = log.split("yours is in ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(site.mode(file), 0o600);
    assert_eq!(server.call(site.read(file).trim(), "GET /v1/me", json!(null)).json()["role"], "admin");
}

#[test]
#[ignore = "needs root"]
fn a2_another_login_reads_neither_the_database_nor_a_runs_log() {
    let site = shared_site();
    let server = site.serve(&[]);
    server.post("/v1/peers", json!({ "name": "far", "url": server.url, "peer_token": "gm_hush" }));
    let run = site.json(&["run", "--env", "KEY=hush", "--", "sh", "-c", "echo $KEY; echo public > result"]);
    let logs = site.json(&["logs", run["id"].as_str().unwrap()]);
    let can_read = |file: &str| {
        assert!(site.path(file).exists(), "{file}");
        command_as(&site, NOBODY, "/bin/cat", &[file]).output().unwrap().status.success()
    };
    let files = ["site.db", "site.db-wal", "site.db-shm", logs["logs"][0]["path"].as_str().unwrap(), "result"];
    assert_eq!(files.map(can_read), [false, false, false, false, true]);
}

#[test]
#[ignore = "needs root"]
fn a18_a_database_in_a_read_only_folder_is_read_in_any_format() {
    let site = shared_site();
    site.json(&["book", "Node", "--for", "1h"]);
    std::fs::copy(repository().join("tests/formats/2.db"), site.path("old.db")).unwrap();
    for name in ["site.db", "old.db"] {
        std::os::unix::fs::chown(site.path(name), Some(NOBODY), None).unwrap();
        let nobody = |arguments: &[&str]| run_as(&site, NOBODY, &[&["--db", name], arguments].concat());
        let elsewhere = tempfile::tempdir().unwrap();
        std::os::unix::fs::chown(&elsewhere, Some(NOBODY), None).unwrap();
        let backup = elsewhere.path().join("backup");
        let reads =
            [&["status"][..], &["match", "Node"], &["nodes"], &["calendar"], &["backup", backup.to_str().unwrap()]];
        for arguments in reads {
            let outcome = nobody(arguments);
            assert_eq!(outcome.status, 0, "{name} {arguments:?}: {}", outcome.err);
        }
        assert!(nobody(&["bookings", "--all"]).out.contains("n1"));
        assert_eq!(nobody(&["--json", "book", "Node", "--for", "1h"]).json()["error"]["code"], "storage");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_token_that_was_typed_leaves_an_agents_command_line() {
    let site = Site::live(LAB, "");
    let server = site.serve(&[]);
    let agent = site.agent(&server, "n1", "");
    let line = std::fs::read_to_string(format!("/proc/{}/cmdline", agent.0.id())).unwrap();
    assert!(line.contains("--server") && !line.contains("gm_"), "{line}");
}
