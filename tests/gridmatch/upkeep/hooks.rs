//! Hooks, benchmarks and providers that fail, and what hooks are told.

use super::*;

fn hook(on: &str, script: &str) -> String {
    format!("[[hook]]\non = '{on}'\ncommand = ['sh', '-c', '{script}']\n")
}

#[test]
fn d5_a_failing_start_hook_flags_the_booking_and_holds_its_step_until_it_succeeds() {
    let config = hook("start", "echo $GRIDMATCH_BOOKING >> begun")
        + &hook("start", "test ! -e broken || { echo no scratch >&2; exit 3; }");
    let machine = Machine::new("", &config);
    machine.site.write("broken", "");
    let booking = machine.id_of("book 'cpus >= 1' --for 1h");
    let run = machine.id_of(&format!("run --detach --booking {booking} -- touch ran"));
    eventually("it was flagged", || machine.shown(&booking, "problem").ends_with("exited with 3: no scratch"));
    eventually("the run said why it waits", || machine.run(&format!("show {run}")).out.contains("no scratch"));
    assert!(!machine.site.path("ran").exists());
    assert_eq!(machine.events("start-hook-failed")[0].owner.as_deref(), Some("ada"));

    std::fs::remove_file(machine.site.path("broken")).unwrap();
    eventually("it ran", || machine.shown(&run, "state") == "succeeded");
    eventually("it was sound", || machine.shown(&booking, "problem").is_empty());
    assert_eq!(machine.site.read("begun").matches(&booking).count(), 1);
}

#[test]
fn d5_a_failing_benchmark_provider_or_end_hook_is_an_event() {
    let config = "[providers]\nrack = ['cat', 'rack']\n[[benchmark]]\nname = 'speed'\ncommand = ['cat', 'speed']\nevery = '1s'\n";
    let machine =
        Machine::new("concept n : Node { property shelf = rack() }", &(config.to_owned() + &hook("end", "exit 4")));
    let faults = || machine.json("nodes")["nodes"][0]["faults"].as_array().unwrap().len();
    eventually("all were told", || faults() == 2 && !machine.events("hook-failed").is_empty());
    let notes = ["benchmark-failed", "provider-failed", "hook-failed"]
        .map(|state| machine.events(state)[0].note.clone().unwrap());
    assert_eq!(
        notes.map(|note| note.split(" failed: ").next().unwrap().to_owned()),
        ["the benchmark `speed`", "`rack()`", "the hook on `end`"]
    );

    machine.site.write("speed", "5");
    machine.site.write("rack", "r1");
    eventually("both recovered", || faults() == 0);
    assert_eq!(["benchmark-failed", "recovered"].map(|state| machine.events(state).len()), [1, 2]);
}

#[test]
fn d6_a_release_and_an_extension_are_changes_and_an_end_says_why() {
    let log =
        |on| hook(on, "echo $GRIDMATCH_EVENT $GRIDMATCH_CPUS $GRIDMATCH_REASON $GRIDMATCH_NOTE >> $GRIDMATCH_BOOKING");
    let machine = Machine::new("", &["start", "change", "end"].map(log).concat());
    let booking = machine.id_of("book Node --cpus 2 --for 1h");
    let commands = ["release ID --cpus 1", "extend ID --by 1h", "terminate ID --reason misuse"];
    for (done, command) in commands.iter().enumerate() {
        eventually("the hook ran", || machine.site.read(&booking).lines().count() == done + 1);
        machine.json(&command.replace("ID", &booking));
    }
    eventually("it ended", || machine.site.read(&booking).contains("end"));
    assert_eq!(machine.site.read(&booking), "start 2\nchange 1\nchange 1\nend 1 terminated misuse\n");
}

#[test]
fn a_booking_is_sound_again_once_its_failing_start_hook_is_taken_out() {
    let Machine { _agent: agent, _server: server, site } = Machine::new("", "");
    drop(agent);
    let agent = site.agent(&server, "n", &hook("start", "exit 3"));
    let booking = site.json(&words("book 'cpus >= 1' --for 1h"))["id"].as_str().unwrap().to_owned();
    let is_flagged = || site.json(&["show", &booking])["problem"].is_string();
    eventually("it was flagged", is_flagged);
    drop(agent);
    let _agent = site.agent(&server, "n", "");
    eventually("it was sound", || !is_flagged());
}
