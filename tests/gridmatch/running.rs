//! Runs, on this machine and through agents.

use serde_json::{Value, json};

use crate::fixture::*;

/// Each step's name and state, and how many attempts it had.
fn course(run: &Value) -> Vec<String> {
    let step = |step: &Value| {
        let attempts = step["attempts"].as_array().unwrap().len();
        format!("{} {} {attempts}", step["name"].as_str().unwrap(), step["state"].as_str().unwrap())
    };
    run["steps"].as_array().unwrap().iter().map(step).collect()
}

/// Lets an agent run the jobs of ada under its own login.
pub fn users() -> String {
    let login = Outcome::from(std::process::Command::new("id").arg("-un").output().unwrap()).out;
    format!("[users]\nada = '{}'\n", login.trim())
}

#[test]
fn have_and_want_lead_to_a_file_on_this_machine_with_nothing_set_up() {
    let mut site = Site::new();
    site.is_live = true;
    site.write("it's $(a) text.txt", format!("{}one two\n", "two\n".repeat(250)));
    let tools = repository().join("examples/words.concepts");
    let run = site.json(&[
        "--load",
        tools.to_str().unwrap(),
        "run",
        "--have",
        "Prose=it's $(a) text.txt",
        "--want",
        "WordCounts=counts.txt",
    ]);
    assert_eq!(site.read("counts.txt").split_whitespace().collect::<Vec<_>>(), ["1", "one", "251", "two"]);
    assert_eq!(course(&run), ["split", "grep", "sort", "uniq"].map(|name| format!("{name} succeeded 1")));
    assert!(!site.path("site.db").exists());
}

#[test]
fn a_command_gets_its_arguments_as_they_are_and_its_failure_is_told() {
    let site = Site::live("", "");
    let outcome = site.run(&[
        "run",
        "--env",
        "X=a'b",
        "--",
        "sh",
        "-c",
        "printf '%s|' \"$@\" \"$X\" $GRIDMATCH_CPUS",
        "sh",
        "$HOME; `id`",
        "*",
        "a\nb",
    ]);
    assert_eq!((outcome.status, &*outcome.out, &*outcome.err), (0, "$HOME; `id`|*|a\nb|a'b|1|", ""));
    let outcome = site.run(&["run", "--class", "gold", "--", "sh", "-c", "echo no; exit 4"]);
    assert_eq!(
        (outcome.status, &*outcome.out, outcome.err.trim()),
        (
            4,
            &*"no\n".repeat(4),
            &*("warning: it is started again, as the class gold allows\n".repeat(3)
                + "error: `sh` failed: it exited with 4")
        )
    );
    assert_eq!(site.json(&["bookings"])["bookings"], json!([]));
    let refusals = [
        &["--env", "A B=1", "--", "true"][..],
        &["--cpus", "100000", "--", "true"],
        &["--folder", "none", "--", "true"],
        &[],
    ];
    assert_eq!(refusals.map(|it| site.run(&[&["run"], it].concat()).status), [2, 1, 2, 2]);
    assert_eq!(site.json(&["runs", "--all"])["runs"].as_array().unwrap().len(), 2);
}

#[test]
fn a_jsdl_job_is_run_or_refused_with_what_cannot_be_honoured() {
    let site = Site::live("", "");
    let job = |more: &str| {
        format!(
            "<JobDefinition xmlns='http://schemas.ggf.org/jsdl/2005/11/jsdl' xmlns:p='http://schemas.ggf.org/jsdl/2005/11/jsdl-posix'>
             <JobDescription><Application><p:POSIXApplication><p:Executable>/bin/sh</p:Executable><p:Argument>-c</p:Argument>
             <p:Argument>cat; echo $MOOD &gt;&amp;2</p:Argument><p:Input>../in</p:Input><p:Output>out</p:Output><p:Error>err</p:Error>
             <p:WorkingDirectory>work</p:WorkingDirectory><p:Environment name='MOOD'>fine</p:Environment>{more}</p:POSIXApplication></Application>
             <Resources><IndividualCPUCount><Exact>1</Exact></IndividualCPUCount></Resources></JobDescription></JobDefinition>"
        )
    };
    site.write("in", "text");
    site.write("job.jsdl", job("<p:WallTimeLimit>90</p:WallTimeLimit>"));
    site.json(&["run", "-f", "job.jsdl"]);
    assert_eq!([site.read("work/out"), site.read("work/err")], ["text", "fine\n"]);
    site.write("job.jsdl", job("<p:UserName>root</p:UserName>"));
    assert!(site.run(&["run", "-f", "job.jsdl"]).err.contains("`UserName` cannot be honoured"));
}

#[test]
fn a_step_that_keeps_failing_gives_way_to_another_chain_and_effects_are_applied_once() {
    let site = Site::live(
        &commands(&[
            "first: A > B = sh -c 'test -e ../tried || { touch ../tried; exit 1; }; cat $0' {A} / concept Charge as effect { cost = 5 }\nconcept Prepared : Effect",
            "direct: B > D = false / concept Charge as effect { cost = 100 }",
            "detour: B > C = rev / concept Prepared as assumption\nconcept Charge as effect\ncost = 2",
            "last: C > D = cat / concept Licensed : Assumption",
        ]),
        "",
    );
    site.write("a", "abc\n");
    let run = site.json(&["--user", "ada", "run", "--have", "A=a", "--want", "D=d", "--assume", "Licensed"]);
    assert_eq!(course(&run), ["first succeeded 2", "direct failed 2", "detour succeeded 1", "last succeeded 1"]);
    assert_eq!((site.read("d"), balance(&site.open(), "ada")), ("cba\n".to_owned(), -7));

    let refused = site.run(&["run", "--have", "A=a", "--want", "D", "--avoid", "direct"]);
    assert!(refused.status == 1 && refused.err.contains("add `--assume Licensed`"), "{}", refused.err);
    site.write("flow.json", site.run(&["compose", "--have", "B", "--want", "D", "--json"]).out);
    let failed = site.run(&["run", "--workflow", "flow.json", "--have", "B=a", "--class", "bronze", "--json"]);
    assert_eq!((failed.status, &failed.json()["reason"]), (3, &json!("`detour` failed: `detour` assumes Prepared")));
}

#[test]
fn an_assumption_is_checked_just_before_its_step() {
    let tools = commands(&[
        "paid: A > B = cat / concept Assumption { credits = 10 }",
        "fussy: A > C = cat / concept Assumption { requires = \"load < 0\" }",
    ]);
    let site = Site::live(&tools, "");
    site.write("a", "");
    let reason = |want: &str| {
        site.run(&["--user", "ada", "run", "--have", "A=a", "--want", want, "--json"]).json()["reason"].clone()
    };
    assert_eq!(reason("B"), "`paid` failed: it assumes 10 credits, and the account of ada has 0");
    assert!(reason("C").as_str().unwrap().starts_with("`fussy` failed: it assumes `load < 0`, which"));
    site.json(&["credits", "ada", "--add", "10"]);
    assert_eq!(reason("B"), Value::Null);
}

#[test]
fn an_overrun_is_stopped_or_else_suspended_until_its_node_is_free_again() {
    let site = Site::live("", "");
    site.json(&["import", "local"]);
    let outcome = site.run(&["run", "--for", "3s", "--", "sh", "-c", "sleep 600 & echo $! > child; wait"]);
    assert!(outcome.status == 3 && outcome.err.contains("it ran past the end of its booking"), "{}", outcome.err);
    eventually("its child was stopped", || !is_alive(&site.read("child")));

    site.write("site.toml", "[runs]\noverrun = 'suspend'");
    site.json(&["configure", "site.toml"]);
    let mut run = site.spawn(
        "out",
        &["run", "--for", "6s", "--", "sh", "-c", "echo $$ > pid; until [ -e go ]; do sleep 0.1; done; echo done"],
    );
    eventually("it began", || !site.read("pid").is_empty());
    let next = site.json(&["book", "Node", "--for", "1h"]);
    let is_stopped =
        || std::fs::read_to_string(format!("/proc/{}/stat", site.read("pid").trim())).unwrap().contains(") T ");
    eventually("it was suspended", || is_stopped() && site.json(&["bookings"])["bookings"][1]["run"].is_string());
    site.write("go", "");
    assert!(is_stopped());
    site.json(&["cancel", next["id"].as_str().unwrap()]);
    assert!(run.0.wait().unwrap().success());
    assert_eq!(site.read("out"), "done\n");
}

#[test]
fn a_run_whose_process_was_killed_is_taken_up_where_it_stopped() {
    let waiting = "second: B > C = sh -c 'echo $$ > ../../pid; until [ -e ../../go ]; do sleep 0.1; done; cat $0' {B}";
    let site = Site::live(&commands(&["first: A > B = cat", waiting]), "");
    site.write("a", "text");
    let process = site.spawn("out", &["run", "--have", "A=a", "--want", "C=c", "--class", "bronze"]);
    eventually("the second began", || {
        !site.read("pid").is_empty() && site.json(&["runs"])["runs"][0]["steps"][1]["state"] == "running"
    });
    let id = site.json(&["runs"])["runs"][0]["id"].clone();
    assert!(site.run(&["run", "--resume", id.as_str().unwrap()]).err.contains("another process has"));
    drop(process);
    eventually("its step ended with it", || !is_alive(&site.read("pid")));
    site.write("go", "");
    assert_eq!(
        course(&site.json(&["run", "--resume", id.as_str().unwrap()])),
        ["first succeeded 1", "second succeeded 2"]
    );
    assert_eq!(site.read("c"), "text");

    let mut process = site.spawn("out", &["run", "--", "sleep", "600"]);
    eventually("it began", || site.json(&["runs"])["runs"][0]["state"] == "running");
    process.signal("INT");
    assert_eq!(
        (process.0.wait().unwrap().code(), &site.json(&["runs", "--all"])["runs"][1]["state"]),
        (Some(3), &json!("cancelled"))
    );
}

#[test]
fn a_step_on_a_failed_node_restarts_elsewhere_its_old_copy_is_stopped_and_the_server_may_restart() {
    let site = Site::live("", "");
    let server = site.serve(&[]);
    let (a, _b, token) =
        (site.agent(&server, "a", &users()), site.agent(&server, "b", &users()), site.token("ada", "user"));
    let script =
        "echo $$ > $GRIDMATCH_NODES; until [ -e go ]; do sleep 0.1; done; echo on $GRIDMATCH_NODES $GRIDMATCH_TOKEN";
    let request = json!({ "command": ["sh", "-c", script], "folder": site.path(""), "goal": "name = a or name = b", "class": "silver" });
    let mut id = Value::Null;
    eventually("a took work", || {
        let probe = server.call(
            &token,
            "POST /v1/runs",
            json!({ "command": ["true"], "folder": site.path(""), "goal": "name = a", "after": "2099-01-01" }),
        );
        id = probe.json()["id"].clone();
        probe.status == 201
    });
    let other = site.token("bob", "user");
    let route = |verb: &str, id: &Value, rest: &str| format!("{verb} /v1/runs/{}{rest}", id.as_str().unwrap());
    assert_eq!(
        [route("DELETE", &id, ""), route("GET", &id, "/logs")].map(|it| server.call(&other, &it, Value::Null).status),
        [403; 2]
    );
    assert_eq!(server.call(&other, "POST /v1/runs", request.clone()).json()["error"]["code"], "unavailable");
    assert_eq!(server.call(&token, &route("DELETE", &id, ""), Value::Null).json()["state"], "cancelled");

    let id = server.call(&token, "POST /v1/runs", request).json()["id"].clone();
    eventually("it ran on a", || server.call(&token, &route("GET", &id, ""), Value::Null).json()["state"] == "running");
    a.signal("STOP");
    eventually("it ran on b", || !site.read("b").is_empty());
    assert!(is_alive(&site.read("a")));
    a.signal("CONT");
    eventually("the old copy was stopped", || !is_alive(&site.read("a")));

    let address = server.url.replace("http://", "");
    drop(server);
    site.write("go", "");
    eventually("it ended meanwhile", || !is_alive(&site.read("b")));
    let server = site.serve(&["--listen", &address]);
    let run = || server.call(&token, &route("GET", &id, ""), Value::Null).json();
    eventually("the server heard", || run()["state"] == "succeeded");
    assert_eq!(run()["steps"][0]["attempts"][0]["failure"], "a is unreachable");
    assert_eq!(server.call(&token, &route("GET", &id, "/logs"), Value::Null).json()["logs"][1]["text"], "on b\n");
}

#[test]
fn a_higher_class_is_booked_first() {
    let site = Site::live("", "[runs.classes]\nbronze = { start = '10m' }");
    site.write("agent.toml", format!("node = 'n'\npoll = '1s'\n{}", users()));
    let _agent = site.spawn("agent.log", &["agent", "--config", "agent.toml"]);
    let submit = |class: &str| {
        site.run(&[
            "--user",
            "ada",
            "run",
            "--detach",
            "--json",
            "--exclusive",
            "--for",
            "9m",
            "--class",
            class,
            "--",
            "sh",
            "-c",
            &format!("echo {class} >> order"),
        ])
        .json()
    };
    eventually("the node was there", || site.run(&["match", "Node"]).status == 0);
    let blocker = site.json(&["book", "Node", "--for", "1h"])["id"].clone();
    eventually("it took work", || submit("bronze")["state"] == "pending");
    let platinum = submit("platinum");
    assert!(platinum["reason"].as_str().unwrap().ends_with("as the class platinum asks"));

    site.json(&["cancel", blocker.as_str().unwrap()]);
    eventually("both ran", || site.read("order").lines().count() == 2);
    assert_eq!(site.read("order"), "platinum\nbronze\n");
}
