//! A plain command runs once, passes its status on, and leaves the inventory alone.

use serde_json::{Value, json};

use crate::fixture::*;
use crate::running::users;

const LAB: &str = "concept gpu01 : Node { cpus = 8, 2 concept A100 }";

fn node_names(nodes: &Value) -> Vec<String> {
    crate::peers::rows(&nodes["nodes"], &["name"])
}

#[test]
fn a12_a_refused_run_changes_nothing() {
    let site = Site::live(LAB, "");
    let state = || [&["status"][..], &["events"], &["runs", "--all"], &["bookings", "--all"]].map(|it| site.json(it));
    let before = state();
    assert_eq!(site.run(&["run", "--goal", "2 gpu: Ampere, name = gpu01", "--", "true"]).status, 1);
    assert_eq!(state(), before);
}

#[test]
fn a12_this_machine_is_offered_to_nobody_while_a_command_runs_on_it() {
    let site = Site::live(LAB, "");
    let server = site.serve(&[]);
    let mut run =
        site.spawn("run.log", &["run", "--", "sh", "-c", "touch started; until [ -e go ]; do sleep 0.1; done"]);
    eventually("the command started", || site.path("started").exists());
    assert_eq!(node_names(&server.get("/v1/nodes").json()), ["gpu01"]);
    assert_eq!(site.run(&["book", "Node", "--nodes", "2", "--for", "1h"]).status, 1);

    // Processes that do not know the machine review all bookings, and leave the run's alone.
    site.json(&["configure", "site.toml"]);
    assert_eq!(site.json(&["bookings"])["bookings"][0]["problem"], Value::Null);
    site.write("go", "");
    assert!(run.0.wait().unwrap().success(), "{}", site.read("run.log"));
    assert_eq!(node_names(&site.json(&["nodes"])), ["gpu01"]);
}

#[test]
fn a12_a_run_does_not_move_anothers_booking_to_this_machine() {
    let site = Site::live(LAB, "");
    let id = site.json(&["book", "Node", "--cpus", "1", "--at", "in 1h", "--for", "1h"])["id"].clone();
    site.json(&["update", "INSERT DATA { :gpu01 gm:state 'down' }"]);
    site.json(&["run", "--", "true"]);
    assert_eq!(site.json(&["show", id.as_str().unwrap()])["allocations"][0]["node"], "gpu01");
}

#[test]
fn a12_a_tool_that_is_deployed_by_hand_is_listed_and_its_machine_is_not() {
    let tool = "concept tool : PosixActivity { concept Recipe { concept RecipeStep { command = \"true\" } } }";
    let site = Site::live(tool, "");
    site.write("own.toml", "recipes = ['*']");
    site.json(&["deploy", "tool", "--config", "own.toml"]);
    assert_eq!(
        crate::peers::rows(&site.json(&["deployments"])["deployments"], &["activity", "state"]),
        ["tool deployed"]
    );
    assert_eq!(site.json(&["nodes"])["nodes"], json!([]));
    site.json(&["undeploy", "tool", "--config", "own.toml"]);
    assert_eq!(site.json(&["deployments"])["deployments"], json!([]));
}

#[test]
fn a13_a_failing_command_runs_once_and_its_status_is_passed_on() {
    let site = Site::live("", "");
    for (ending, status) in [("exit 7", 7), ("exit 97", 97), ("kill -s KILL $$", 137)] {
        site.write("f", "");
        let outcome = site.run(&["run", "--", "sh", "-c", &format!("echo x >> f; {ending}")]);
        assert_eq!((outcome.status, &*site.read("f")), (status, "x\n"), "{}", outcome.err);
    }
    assert_eq!(site.run(&["--json", "run", "--", "sh", "-c", "exit 7"]).status, 7);
}

#[test]
fn a13_a_class_that_is_given_keeps_its_restarts() {
    let site = Site::live("", "");
    let outcome = site.run(&["run", "--class", "silver", "--", "sh", "-c", "echo x >> f; exit 7"]);
    assert_eq!((outcome.status, &*site.read("f")), (7, "x\nx\n"));
}

#[test]
fn a13_a_command_goes_on_and_is_not_run_again_when_its_agent_restarts() {
    // The agent dies either after the server has heard that the command began, or before.
    for is_heard in [true, false] {
        let site = Site::live(LAB, "");
        let server = site.serve(&[]);
        let agent = site.agent(&server, "gpu01", &users());
        let kill = if is_heard { String::new() } else { format!("kill -s KILL {};", agent.0.id()) };
        let script = format!("echo x >> f; {kill} until [ -e go ]; do sleep 0.1; done; exit 7");
        let submit = ["--user", "ada", "--json", "run", "--detach", "--", "sh", "-c", &script];
        eventually("the agent took work", || site.run(&submit).status == 0);
        let run = || site.json(&["runs", "--all"])["runs"][0].clone();
        eventually("the command began", || site.read("f") == "x\n" && (!is_heard || run()["state"] == "running"));
        drop(agent);
        if is_heard {
            eventually("the silence was noticed", || run()["reason"] == "the agent of gpu01 has not been heard from");
        }
        site.write("go", "");
        site.write("gpu01.log", "");
        let _agent = site.agent(&server, "gpu01", &users());
        eventually("the run ended", || run()["state"] == "failed");
        assert_eq!((&*site.read("f"), &run()["steps"][0]["attempts"][0]["status"]), ("x\n", &json!(7)));
    }
}

#[test]
fn a_command_that_only_other_nodes_could_hold_is_refused_at_once() {
    let site = Site::live("concept big : Node { cpus = 100000 }", "");
    let outcome = site.run(&["run", "--cpus", "90000", "--", "true"]);
    assert!(outcome.status == 1 && outcome.err.contains("it does not fit this machine"), "{}", outcome.err);
}

#[test]
fn a_command_is_warned_and_ends_with_its_booking_while_its_agent_is_away() {
    let site = Site::live(LAB, "");
    let server = site.serve(&[]);
    let agent = site.agent(&server, "gpu01", &users());
    let script = "trap 'touch saved' USR2; echo $$ > pid; while sleep 0.1; do :; done";
    let submit = [
        "--user", "ada", "run", "--detach", "--for", "12s", "--warn", "3s", "--signal", "sigusr2", "--", "sh", "-c",
        script,
    ];
    eventually("the agent took work", || site.run(&submit).status == 0);
    eventually("the command began", || site.read("pid").ends_with('\n'));
    drop(agent);
    eventually("it was stopped", || !is_alive(&site.read("pid")));
    assert!(site.path("saved").exists());
}

#[test]
fn a_workflows_warning_reaches_its_tool() {
    let tool = "save: Name > State = sh -c 'trap \"echo saved; exit 0\" USR1; while :; do sleep 0.1; done'";
    let site = Site::live(&commands(&[tool]), "");
    site.write("name", "x");
    site.json(&["run", "--have", "Name=name", "--want", "State=state.txt", "--for", "60s", "--warn", "55s"]);
    assert_eq!(site.read("state.txt"), "saved\n");
}

#[test]
fn a_warning_that_cannot_be_given_is_refused() {
    let site = Site::live("", "");
    for (flags, cause) in [(["--for", "5m"], "shorter than the run's 5m"), (["--signal", "KILL"], "is one of USR1")] {
        let outcome = site.run(&[&["run", "--warn", "10m"], &flags[..], &["--", "true"]].concat());
        assert!(outcome.status == 2 && outcome.err.contains(cause), "{}", outcome.err);
    }
}

#[test]
fn a_command_that_dies_of_its_warning_is_said_to() {
    let outcome = Site::live("", "").run(&["run", "--for", "60s", "--warn", "55s", "--", "sleep", "50"]);
    assert!(outcome.err.contains("it does not handle SIGUSR1"), "{}", outcome.err);
}

#[test]
fn processes_that_leave_their_group_end_with_the_run() {
    let site = Site::live("", "");
    let script =
        "setsid sh -c 'echo $$ > daemon; exec sleep 100' & exec timeout 100 sh -c 'echo $$ > pid; exec sleep 100'";
    site.run(&["run", "--for", "5s", "--", "sh", "-c", script]);
    let started = std::time::Instant::now();
    eventually("both had ended", || !is_alive(&site.read("pid")) && !is_alive(&site.read("daemon")));
    assert!(started.elapsed().as_secs() < 90, "they ended only by themselves");
}
