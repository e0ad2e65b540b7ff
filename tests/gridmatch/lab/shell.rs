//! Getting to work in a booking.

use std::process::Command;

use super::*;

const SHOW: [&str; 4] = ["--", "sh", "-c", "echo \"$CUDA_VISIBLE_DEVICES|$GRIDMATCH_BOOKING|$SSH_CONNECTION\"; exit 7"];

/// Books the second T4 for ada.
fn second_card(site: &Site) -> String {
    book(&site.open(), "bob", "gpu: T4", "1h", json!({}));
    book(&site.open(), "ada", "gpu: T4", "1h", json!({})).id
}

#[test]
fn book_says_how_to_reach_the_node() {
    let shown = lab("ssh_host = '{name}.lab.example'").run(&["book", "2 T4", "--for", "1h"]).out;
    assert!(shown.contains("gridmatch shell ") && shown.contains("ssh small.lab.example"), "{shown}");
}

#[test]
fn a_shell_can_read_what_env_prints() {
    let site = Site::new();
    load(&site.open(), "a.ttl", ":n a gm:Node ; gm:name \"it's $(odd)\" ; gm:totalCPUs 4 ; gm:hasGpu [ a gm:T4 ] .");
    let id = &book(&site.open(), "ada", "gpu: T4", "1h", json!({})).id;
    let script = site.run(&["--user", "ada", "env", id]).out + "\necho \"$CUDA_VISIBLE_DEVICES $GRIDMATCH_NODES\"";
    assert_eq!(Outcome::from(Command::new("sh").args(["-c", &script]).output().unwrap()).out, "0 it's $(odd)\n");
}

#[test]
fn a_shell_here_has_the_booked_cards_and_claims_the_booking() {
    let site = lab("claim_within = '10m'");
    let id = &second_card(&site);
    let outcome = site.run(&[&["--user", "ada", "shell", id, "--here"], &SHOW[..]].concat());
    assert_eq!((outcome.status, outcome.out), (7, format!("1|{id}|\n")));
    assert_eq!(site.json(&["show", id])["state"], "claimed");
}

#[test]
fn there_is_no_shell_before_the_start_after_the_end_or_for_others() {
    let site = lab("");
    let id = &book(&site.open(), "ada", "gpu: T4", "1h", json!({ "at": "10:00" })).id;
    for (name, now, cause) in [
        ("ada", "2027-03-01T09:00Z", "does not start until"),
        ("ada", "2027-03-01T11:00Z", "cannot be used"),
        ("bob", "2027-03-01T10:30Z", "ada"),
    ] {
        let outcome = site.run(&[&["--user", name, "--now", now, "shell", id, "--here"], &SHOW[..]].concat());
        assert!(outcome.out.is_empty() && outcome.err.contains(cause), "{}", outcome.err);
    }
}

#[test]
fn a_booking_with_no_card_sees_none() {
    let broker = broker(LAB);
    let id = &book(&broker, "ada", "name = big", "1h", json!({ "cpus": 2 })).id;
    assert_eq!(broker.environment(id).unwrap().nodes[0].variables["CUDA_VISIBLE_DEVICES"], "");
}

#[test]
#[ignore = "needs OpenSSH, and root"]
fn a_shell_on_another_machine_goes_through_ssh() {
    let site = lab("ssh_host = '{name}.lab.example'");
    let id = &second_card(&site);
    let folder = site.path("").display().to_string();
    for key in ["host_key", "user_key"] {
        let mut keygen = Command::new("ssh-keygen");
        assert!(keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(site.path(key)).status().unwrap().success());
    }
    // The client starts the server itself, on a pipe, and only for the node's host name.
    std::fs::create_dir_all("/run/sshd").unwrap();
    site.write(
        "sshd_config",
        format!("HostKey {folder}/host_key\nAuthorizedKeysFile {folder}/user_key.pub\nStrictModes no\n"),
    );
    site.write(
        "ssh_config",
        format!(
            "Host small.lab.example\nProxyCommand /usr/sbin/sshd -i -f {folder}/sshd_config\nHost *\nProxyCommand false\n\
             IdentityFile {folder}/user_key\nUserKnownHostsFile {folder}/known\nStrictHostKeyChecking no\nBatchMode yes\n"
        ),
    );
    site.write("bin/ssh", format!("#!/bin/sh\nexec /usr/bin/ssh -F {folder}/ssh_config \"$@\"\n"));
    site.set_mode("bin/ssh", 0o755);
    let mut command = site.command(&[&["--user", "ada", "shell", id], &SHOW[..]].concat());
    let outcome = Outcome::from(command.env("PATH", format!("{folder}/bin:/usr/bin:/bin")).output().unwrap());
    assert_eq!(outcome.status, 7, "{}", outcome.err);
    assert!(outcome.out.starts_with(&format!("1|{id}|UNKNOWN")), "{}", outcome.out);
}
