//! Runs become jobs that take what was booked.

use super::*;

on_both_versions!(
    a_run_gets_the_partition_and_the_model_that_were_booked,
    a_run_that_waits_shows_slurms_reason,
    a_run_that_slurm_has_forgotten_keeps_its_outcome,
    a_job_outlives_its_agent_and_ends_with_its_booking,
    a_step_is_warned_of_the_end_and_goes_on_in_its_next_booking,
);

fn a_run_gets_the_partition_and_the_model_that_were_booked(version: SlurmVersion) {
    let cluster = Cluster::start(version);
    let script = "echo $SLURM_JOB_PARTITION $(scontrol -d show job $SLURM_JOB_ID | grep -o ' GRES=[^(]*')";
    for (goal, got) in [("gpu: A100", "gpu GRES=gpu:a100:1\n"), ("2 T4", "gpu GRES=gpu:t4:2\n")] {
        let outcome = cluster.as_user("ada", &["run", "--goal", goal, "--", "sh", "-c", script]);
        assert_eq!((outcome.status, &*outcome.out), (0, got), "{}", outcome.err);
    }
    let failed = cluster.as_user("ada", &["run", "--goal", "name = n1", "--", "sh", "-c", "exit 7"]);
    assert!(failed.status == 7 && failed.err.contains("exited with 7"), "{}", failed.err);

    let id = &cluster.book(&["cpus = 16", "--nodes", "2", "--for", "1h"]);
    cluster.ada(&["run", "--booking", id, "--have", "Name=it's $HOME", "--want", "Shout=shout.txt"]);
    assert_eq!(cluster.site.read("shout.txt"), format!("it's $HOME ada gridmatch-{id}\n").to_uppercase());
}

fn a_run_that_waits_shows_slurms_reason(version: SlurmVersion) {
    let cluster = Cluster::start(version);
    let id = &cluster.book(&["name = n1", "--for", "1h"]);
    cluster.until_reserved(id, "Nodes=n1 ");
    let own_job = cluster.submit_in(id, "ada");
    cluster.slurm.until_running(&own_job);
    let run = &text(&cluster.ada(&["run", "--detach", "--booking", id, "--", "true"])["id"]);
    let has_reason = |shown: &Value, end: &str| shown["reason"].as_str().is_some_and(|it| it.ends_with(end));
    cluster.until(run, "it waited", |shown| has_reason(shown, "waits: Resources"));
    cluster.slurm.ok(&format!("scancel {own_job}"));
    cluster.until(run, "it succeeded", |shown| shown["state"] == "succeeded" && shown["reason"].is_null());

    eventually("the node slept", || cluster.slurm.ok("scontrol show node asleep").contains("POWERED_DOWN"));
    let run = &text(&cluster.ada(&["run", "--detach", "--goal", "name = asleep", "--", "true"])["id"]);
    cluster.until(run, "it woke the node", |shown| has_reason(shown, "waits for its nodes to power up"));
}

fn a_job_outlives_its_agent_and_ends_with_its_booking(version: SlurmVersion) {
    let mut cluster = Cluster::start(version);
    let id = &cluster.book(&["name = n1", "--for", "1h"]);
    let run = cluster.ada(&["run", "--detach", "--booking", id, "--", "sh", "-c", "echo $$ > pid; exec sleep 600"]);
    let run = &text(&run["id"]);
    cluster.until(run, "it ran", |shown| shown["state"] == "running" && !cluster.site.read("pid").is_empty());
    cluster.agent = None;
    cluster.until(run, "the silence was noticed", |shown| shown["reason"] == "the agent of n1 has not been heard from");
    cluster.start_agent();
    cluster.until(run, "the agent was back", |shown| shown["reason"].is_null() && shown["state"] == "running");
    assert!(is_alive(&cluster.site.read("pid")));
    cluster.ada(&["cancel", id]);
    eventually("all was gone", || !cluster.reservation(id).contains("Nodes=") && !is_alive(&cluster.site.read("pid")));
    cluster.until(run, "it was cancelled", |shown| shown["state"] == "cancelled");
    assert_eq!(cluster.ada(&["runs", run])["steps"][0]["attempts"].as_array().unwrap().len(), 1);
}

fn a_run_that_slurm_has_forgotten_keeps_its_outcome(version: SlurmVersion) {
    let mut cluster = Cluster::start(version);
    cluster.slurm.ok("sed -i s/MinJobAge=300/MinJobAge=2/ slurm.conf; scontrol reconfigure");
    let script = "until [ -e go ]; do sleep 0.1; done";
    let run = &text(&cluster.ada(&["run", "--detach", "--goal", "name = n1", "--", "sh", "-c", script])["id"]);
    cluster.until(run, "it ran", |shown| shown["state"] == "running");
    let namesake = cluster.slurm.submit("eve", "sbatch -w n4 -J gridmatch-step-1");
    cluster.agent = None;
    cluster.site.write("go", "");
    eventually("Slurm forgot the job", || cluster.slurm.ok("squeue -h -t all -u ada").is_empty());
    cluster.start_agent();
    cluster.until(run, "it succeeded", |shown| shown["state"] == "succeeded");
    cluster.slurm.until_running(&namesake);
}

fn a_step_is_warned_of_the_end_and_goes_on_in_its_next_booking(version: SlurmVersion) {
    let cluster = Cluster::on(Slurm::start(version, "CR_Core_Memory"), "[runs]\noverrun = 'suspend'", "");
    let script = "trap 'echo warned' USR1; for i in $(seq 18); do sleep 1; done; echo done";
    let run = cluster.ada(&["run", "--goal", "name = n1", "--for", "15s", "--warn", "5s", "--", "sh", "-c", script]);
    let log = text(&cluster.ada(&["logs", &text(&run["id"])])["logs"][0]["text"]);
    assert!(log.starts_with("warned\n") && log.ends_with("done\n"), "{log}");
    let bookings = cluster.ada(&["bookings", "--all"]);
    assert!(bookings["bookings"].as_array().unwrap().iter().filter(|it| it["run"] == run["id"]).count() >= 2);
}
