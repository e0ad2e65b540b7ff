//! The agent, on a machine whose drivers' tools are scripts that print files.

use super::drivers::{rocm_json, sliced_and_whole};
use super::*;

/// Gives the site's commands an `nvidia-smi` that runs the script `smi.sh`, which at first prints `xml`.
pub fn install_driver(site: &mut Site, xml: &str) {
    site.write("gpus.xml", xml);
    site.write("smi.sh", "case $1 in -q) cat gpus.xml ;; -L) cat list.txt ;; *) exit 2 ;; esac");
    install_tool(site, "nvidia-smi", ". ./smi.sh");
}

fn install_tool(site: &mut Site, name: &str, script: &str) {
    site.write(&format!("bin/{name}"), format!("#!/bin/sh\ncd {}\n{script}\n", site.path("").display()));
    site.set_mode(&format!("bin/{name}"), 0o755);
    site.wrapper = vec!["env".to_owned(), format!("PATH={}:/usr/bin:/bin", site.path("bin").display())];
    site.write("agent.toml", "node = 'n1'");
}

fn report(site: &Site) {
    site.json(&["agent", "--once", "--config", "agent.toml"]);
}

/// What a run on the goal's cards sees of the variables that select cards.
fn visible(site: &Site, goal: &str) -> String {
    let script = "echo \"cuda=${CUDA_VISIBLE_DEVICES-unset} rocr=$ROCR_VISIBLE_DEVICES\"";
    let outcome =
        site.run(&["run", "--config", "agent.toml", "--goal", goal, "--for", "10m", "--", "sh", "-c", script]);
    assert_eq!(outcome.status, 0, "{}{}", outcome.out, outcome.err);
    outcome.out.lines().find(|line| line.starts_with("cuda=")).unwrap().to_owned()
}

fn live_site() -> Site {
    let mut site = Site::new();
    site.is_live = true;
    site
}

#[test]
fn a_run_gets_the_card_that_it_booked_although_the_sheet_has_another_order() {
    let mut site = live_site().having("concept n1 : Node { cpus = 2, concept RTX4090 \n concept T4 }");
    install_driver(&mut site, &nvidia_xml(&[(1, "T4"), (2, "GeForce RTX 4090")]));
    let expected = format!("cuda={} rocr=", uuid(2));
    assert_eq!(visible(&site, "gpu: RTX4090"), expected);
    report(&site);
    assert_eq!(visible(&site, "gpu: RTX4090"), expected);
}

#[test]
fn a_run_on_a_slice_sees_that_slice() {
    let mut site = live_site();
    let (xml, list) = sliced_and_whole();
    install_driver(&mut site, &xml);
    site.write("list.txt", list);
    assert_eq!(visible(&site, "mig { memory < 10GB }"), "cuda=MIG-bbbb rocr=");
}

#[test]
fn a_run_on_an_amd_card_gets_only_amds_variable_which_counts_built_in_graphics() {
    let mut site = live_site();
    site.write("gpus.json", rocm_json());
    install_tool(&mut site, "rocm-smi", "[ $1 = --showpidgpus ] || cat gpus.json");
    assert_eq!(visible(&site, "gpu: MI300X"), "cuda=unset rocr=2");
}

#[test]
fn a_driver_that_fails_takes_the_cards_down_and_the_cause_is_told() {
    let mut site = Site::new();
    install_driver(&mut site, &nvidia_xml(&[(1, "T4"), (2, "T4")]));
    report(&site);
    let broker = site.open();
    let id = book(&broker, "gpu: T4").unwrap();
    site.write("smi.sh", "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18");
    report(&site);
    assert_eq!(card_states(&broker), ["gpu0 down", "gpu1 down"]);
    assert!(
        disagreements(&broker).contains("exited with 18: Failed to initialize NVML: Driver/library version mismatch")
    );
    assert_eq!(held(&broker, &id), "!n1 gpu0");
    book(&broker, "cpus >= 1").unwrap();
    install_driver(&mut site, &nvidia_xml(&[(2, "T4"), (1, "T4")]));
    report(&site);
    assert_eq!((held(&broker, &id), disagreements(&broker)), ("n1 gpu1".to_owned(), String::new()));
}

#[test]
fn a_driver_that_has_never_answered_takes_the_sheets_cards_down() {
    let mut site = Site::with("concept n1 : Node { 2 concept T4 }");
    install_tool(&mut site, "nvidia-smi", "exit 9");
    report(&site);
    assert_eq!(card_states(&site.open()), ["gpu0 down", "gpu1 down"]);
}

#[test]
fn a_driver_that_hangs_takes_the_cards_down_while_the_node_stays_up() {
    let mut site = Site::live("", "");
    install_driver(&mut site, &nvidia_xml(&[(1, "T4")]));
    let server = site.serve(&[]);
    let _agent = site.agent(&server, "n1", "");
    site.write("smi.sh", "exec sleep 60");
    let broker = site.open();
    eventually("the card was down", || card_states(&broker) == ["gpu0 down"]);
    let events = broker.events(request!()).unwrap().events;
    assert!(events.iter().all(|event| event.state.as_deref() != Some("unreachable")));
    assert!(disagreements(&broker).contains("20s"));
}

#[test]
fn each_cards_use_and_processes_are_live_values_and_a_display_server_is_nobodys_job() {
    let process = |kind, name| {
        format!(
            "<processes><process_info><pid>{}</pid><type>{kind}</type><process_name>{name}</process_name>\
         <used_memory>100 MiB</used_memory></process_info></processes>",
            std::process::id()
        )
    };
    let busy =
        process("C", "/opt/venv/bin/python --token secret") + "<utilization><gpu_util>97 %</gpu_util></utilization>";
    let mut site = Site::new();
    install_driver(
        &mut site,
        &nvidia_log(&(nvidia_card(1, "T4", &busy) + &nvidia_card(2, "T4", &process("G", "/usr/lib/xorg/Xorg")))),
    );
    report(&site);
    let broker = site.open();
    let login = String::from_utf8(std::process::Command::new("id").arg("-un").output().unwrap().stdout).unwrap();
    assert_eq!(
        rows(&broker, "SELECT ?name ?login { ?card gm:name ?name ; gm:usedBy ?login }"),
        [format!("gpu0 {}", login.trim())]
    );
    let node = broker.nodes(request!()).unwrap().nodes.remove(0);
    let card = &node.gpus[0];
    assert_eq!(
        (card.utilization, card.used_memory, card.processes[0].program.as_deref()),
        (Some(97.0), Some(3 << 20), Some("python"))
    );
    assert_eq!(node.values["freeGPUs"], 1.0);
    assert_eq!(broker.book(&booking("gpu { utilization < 5 }", "1h", |_| {})).unwrap().allocations[0].gpus, ["gpu1"]);
}

#[test]
fn an_agent_follows_its_node_from_no_site_to_one_site_and_another() {
    let mut site = Site::new();
    install_driver(&mut site, &nvidia_xml(&[(1, "T4")]));
    report(&site);
    let broker = site.open();
    let id = book(&broker, "gpu: T4").unwrap();
    for place in ["lyon", "paris"] {
        sheet(&broker, &format!("name,site\nn1,{place}\n"));
        for _ in ["before the next report", "after it"] {
            assert_eq!(
                (node_keys(&broker), held(&broker, &id)),
                (vec![format!("{place}/n1")], format!("{place}/n1 gpu0"))
            );
            report(&site);
        }
        let sources = broker.status().unwrap().sources.into_iter().map(|source| source.name);
        assert_eq!(Vec::from_iter(sources.filter(|name| name.starts_with("agent/"))), [format!("agent/n1@{place}")]);
    }
}

#[test]
fn a_running_step_outlives_the_joining_of_its_node() {
    let site = Site::live("", "");
    let server = site.serve(&[]);
    let login = String::from_utf8(std::process::Command::new("id").arg("-un").output().unwrap().stdout).unwrap();
    let _agent = site.agent(&server, "n1", &format!("[users]\nvision = '{}'", login.trim()));
    let script =
        format!("cd {}; touch began; until [ -e joined ]; do sleep 0.1; done; sleep 3", site.path("").display());
    let run = site.json(&["--user", "vision", "run", "--detach", "--for", "10m", "--", "sh", "-c", &script]);
    eventually("the step began", || site.path("began").exists());
    site.write("lab.csv", "name,site\nn1,lyon\n");
    site.json(&["import", "csv", "lab.csv"]);
    site.write("joined", "");
    let shown = || site.json(&["runs", run["id"].as_str().unwrap()]);
    eventually("the run ended", || !shown()["ended"].is_null());
    assert_eq!(
        (&shown()["state"], shown()["steps"][0]["attempts"].as_array().unwrap().len()),
        (&"succeeded".into(), 1)
    );
}
