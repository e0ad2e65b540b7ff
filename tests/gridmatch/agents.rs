//! Real agents, on loopback.

use serde_json::{Value, json};

use crate::fixture::*;
use crate::inventory::{install_driver, nvidia_xml};

fn state_of(site: &Site, node: &str) -> Value {
    site.json(&["nodes", &format!("name = {node}")])["nodes"][0]["state"].clone()
}

#[test]
fn one_report_describes_this_machine_and_how_it_is_doing() {
    let site = Site::new();
    let server = site.serve(&[]);
    let node = site.json(&["agent", "--server", &server.url, "--once"])["node"].clone();
    let goal = r#"os: Linux, cpus >= 1, freeMemory > 1MiB, load >= 0, serviceCapacity >= 0, software { model = "libstdc++", version >= 6 }"#;
    assert_eq!(server.post("/v1/match", json!({ "goal": goal })).json()["matches"][0]["name"], node);
    assert_eq!(site.json(&["match", goal])["counts"]["exact"], 1);
}

#[test]
fn a_killed_agents_node_goes_down_its_booking_moves_and_a_restart_of_the_server_marks_no_other() {
    let site = Site::live("", "");
    let server = site.serve(&[]);
    let hook = |on: &str| {
        format!("[[hook]]\non = '{on}'\ncommand = ['sh', '-c', 'echo $GRIDMATCH_NODE $GRIDMATCH_EVENT >> events']\n")
    };
    site.write("watcher.toml", format!("report = false\npoll = '1s'\n{}{}", hook("unreachable"), hook("reachable")));
    let _watcher = site.spawn(
        "watcher.log",
        &["agent", "--server", &server.url, "--token", &site.token("ada", "user"), "--config", "watcher.toml"],
    );
    let (a, b) = (site.agent(&server, "a", ""), site.agent(&server, "b", ""));
    let booking = site.json(&["book", "Node", "--at", "2099-01-01", "--for", "1h"]);
    assert_eq!(booking["allocations"][0]["node"], "a");

    drop(a);
    eventually("it moved", || site.json(&["show", booking["id"].as_str().unwrap()])["allocations"][0]["node"] == "b");
    assert_eq!([state_of(&site, "a"), state_of(&site, "b")].map(|it| it == "unreachable"), [true, false]);

    // By the time that the server is back, b's last report has expired.
    let address = server.url.replace("http://", "");
    b.signal("STOP");
    drop(server);
    eventually("it had expired", || site.json(&["nodes", "name = b"])["nodes"][0]["values"] == json!({}));
    site.write("site.toml", "[monitoring]\nperiod = '20s'");
    site.json(&["configure", "site.toml"]);
    let server = site.serve(&["--listen", &address]);
    let _a = site.agent(&server, "a", "");
    eventually("a was back", || site.read("events").lines().count() == 2);
    assert_eq!(site.read("events"), "a unreachable\na reachable\n");
    assert_ne!(state_of(&site, "b"), "unreachable");
}

#[test]
fn a_benchmarks_result_changes_a_ranking_and_one_that_hangs_is_killed_with_its_children() {
    let site = Site::live("", "");
    let server = site.serve(&[]);
    let config =
        |node: &str| format!("[[benchmark]]\nname = 'raytrace'\ncommand = ['cat', '{node}.result']\nevery = '1s'\n");
    site.write("a.result", "warming up\n12.5s\n");
    site.write("b.result", "9 s");
    let hanging =
        "[[benchmark]]\nname = 'slow'\ncommand = ['sh', '-c', 'sleep 600 & echo $! > child; wait']\ntimeout = '1s'";
    let _agents = [site.agent(&server, "a", &(config("a") + hanging)), site.agent(&server, "b", &config("b"))];
    let order = || {
        let found = site.run(&["match", "raytrace < 1min", "--rank", "-raytrace", "--json"]).json();
        found["matches"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| it["degree"] == "exact")
            .map(|it| it["name"].as_str().unwrap())
            .collect::<String>()
    };
    eventually("b was first", || order() == "ba");
    site.write("a.result", "800ms");
    eventually("a was first", || order() == "ab");
    let request = "<resource-request><parameter type='benchmark' mandatory='true'><name>raytrace</name><value>1</value>\
                   <modifier>orLower</modifier></parameter></resource-request>";
    assert_eq!(site.json(&["match", request])["counts"]["exact"], 1);
    assert!(
        site.read("a.log").contains("the benchmark `slow`: `sh` was killed after 1s") && !is_alive(&site.read("child"))
    );

    site.write("long.toml", hanging.replace("1s", "61s"));
    assert!(site.run(&["agent", "--once", "--config", "long.toml"]).err.contains("from a second to a minute"));
    site.write("shell.toml", "[providers]\nce = 'ceinfo --all'");
    assert!(site.run(&["agent", "--once", "--config", "shell.toml"]).err.contains("shell.toml:2:6"));
}

#[test]
fn providers_run_only_where_the_owner_allows_them_and_never_through_a_shell() {
    let site = Site::with(
        "concept n : Node {
           concept Host { name = ${HOSTNAME} }
           concept ComputingElement { freeCPUs = ce.freeCPUs()
             meta ce : infoProvider = /usr/bin/touch ran }
           concept OperatingSystem { kernel = os.kernel() }
           waiting = queue.length(a b, $(touch ran))
           room = hall-${ROOM}
           secret = ${GRIDMATCH_DB}
           harm = touch.ran()
         }",
    );
    site.write(
        "agent.toml",
        r#"variables = ["ROOM"]
[providers]
ce = ["sh", "-c", "test $0 = freeCPUs && echo 3"]
queue = ["sh", "-c", "echo $#"]"#,
    );
    let outcome = Outcome::from(
        site.command(&["agent", "--once", "--node", "n", "--config", "agent.toml"]).env("ROOM", "7").output().unwrap(),
    );
    assert!(outcome.status == 0 && outcome.err.matches("is not among the").count() == 2, "{}", outcome.err);
    let broker = site.open();
    assert_eq!(exact(&broker, "ce { freeCPUs = 3 }, waiting = 2, room = hall-7, os { kernel >= 2 }"), ["n"]);
    assert_eq!(rows(&broker, "SELECT ?free { :n gm:freeCPUs ?free ; gm:hasHost [ gm:name ?name ] }"), ["3"]);
    assert!(!site.path("ran").exists() && !ask(&broker, ":n :secret|:harm ?any"));
    assert_eq!(exact(&site.open_at(at("09:00:00")), "room = hall-7, not waiting = 2"), [""; 0]);
}

#[test]
fn a_source_is_refreshed_and_only_its_lasting_changes_are_logged() {
    let site = Site::live("", "");
    let node = |used: u32, state: &str| {
        site.write("nodes.txt", format!("NodeName=n1 CPUTot=16 CPUAlloc={used} State={state}\n"))
    };
    node(4, "MIXED");
    site.write(
        "agent.toml",
        "[[source]]\nformat = 'slurm'\ncommand = ['cat', 'nodes.txt']\nevery = '1s'\nsite = 'east'",
    );
    let _agent = site.spawn("agent.log", &["agent", "--config", "agent.toml"]);
    let changes = || {
        site.json(&["events"])["events"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["sources"] == json!(["slurm@east"]))
            .count()
    };
    for (used, state, goal, logged) in
        [(4, "MIXED", "freeCPUs = 12", 1), (9, "MIXED", "freeCPUs = 7", 1), (9, "DRAIN", "state = drained", 2)]
    {
        node(used, state);
        eventually(goal, || site.run(&["match", goal]).status == 0);
        assert_eq!(changes(), logged);
    }
}

#[test]
fn hooks_get_the_devices_at_a_start_and_an_end_and_the_check_lets_only_the_owner_in() {
    let mut site = Site::live("concept n : Node { cpus = 8, 4 concept A100 }", "");
    install_driver(&mut site, &nvidia_xml(&[1, 2, 3, 4].map(|serial| (serial, "A100"))));
    let server = site.serve(&[]);
    let hook = |on: &str| {
        format!(
            "[[hook]]\non = '{on}'\ncommand = ['sh', '-c', 'echo $GRIDMATCH_EVENT $GRIDMATCH_OWNER $GRIDMATCH_GPUS $GRIDMATCH_TOKEN >> hooks; cat > {on}']\n"
        )
    };
    let config = hook("start") + &hook("end");
    let agent = site.agent(&server, "n", &config);
    let verdicts = || {
        [&["ada", "n"][..], &["bob", "n"], &["bob", "n", "--or-unbooked"]]
            .map(|it| site.run(&[&["authorize"], it].concat()).status)
    };
    site.json(&["--user", "bob", "book", "gpu: Gpu", "--at", "2099-01-01", "--for", "1h"]);
    assert_eq!(verdicts(), [1, 1, 0]);

    let id = site.json(&["--user", "ada", "book", "2 gpu: Gpu", "--for", "1h"])["id"].clone();
    assert_eq!(verdicts(), [0, 1, 1]);
    eventually("it was remembered", || site.read("data/gridmatch/agent/n/agent.json").contains("gpu1"));
    assert_eq!(serde_json::from_str::<Value>(&site.read("start")).unwrap()["gpus"], json!(["gpu0", "gpu1"]));
    drop(agent);
    site.json(&["cancel", id.as_str().unwrap()]);
    let _agent = site.agent(&server, "n", &config);
    eventually("it ended", || site.read("hooks").lines().count() == 2);
    assert_eq!(site.read("hooks"), "start ada gpu0,gpu1\nend ada gpu0,gpu1\n");
}

#[test]
fn a_step_waits_for_the_start_hook_and_an_agents_token_hears_of_its_own_node_alone() {
    let site = Site::live("", "");
    let server = site.serve(&[]);
    let hook = |on: &str, what: &str| {
        format!("[[hook]]\non = '{on}'\ncommand = ['sh', '-c', 'sleep 1; echo ${what} >> {on}']\n")
    };
    let config = hook("start", "GRIDMATCH_BOOKING")
        + &hook("reachable", "GRIDMATCH_NODE")
        + &crate::running::users()
        + "\nghost = 'no-such-login'";
    let agents = [site.agent(&server, "n", &config), site.agent(&server, "other", "")];
    let run = |user: &str| {
        site.run(&["--user", user, "run", "--class", "bronze", "--", "sh", "-c", "grep $GRIDMATCH_BOOKING start"])
    };
    eventually("it took work", || site.run(&["--user", "ada", "run", "--detach", "--", "true"]).status == 0);
    assert_eq!(run("ada").status, 0);
    assert!(run("ghost").err.contains("the login `no-such-login`, which does not exist"));

    agents.iter().for_each(|agent| agent.signal("STOP"));
    eventually("both were down", || ["n", "other"].iter().all(|node| state_of(&site, node) == "unreachable"));
    agents.iter().rev().for_each(|agent| agent.signal("CONT"));
    eventually("the hook ran", || !site.read("reachable").is_empty());
    assert_eq!(site.read("reachable"), "n\n");
}
