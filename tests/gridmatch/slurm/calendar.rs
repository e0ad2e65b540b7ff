//! The calendar knows what Slurm knows.

use super::*;

on_both_versions!(
    each_jobs_cores_memory_and_cards_are_busy_on_each_node,
    whole_cores_are_counted,
    jobs_that_hold_more_than_they_show_are_counted,
    the_limits_of_partitions_and_nodes_are_known_before_booking,
    others_reservations_are_busy_for_as_long_as_they_last,
);

fn each_jobs_cores_memory_and_cards_are_busy_on_each_node(version: SlurmVersion) {
    let cluster = Cluster::start(version);
    let jobs = ["-p gpu -w mix --gres=gpu:a100:2 -t 600", "-w n1 --mem=60G -t 300", "-w n[2-3] -n 18 -m block -t 120"];
    for options in jobs {
        cluster.slurm.until_running(&cluster.slurm.submit("eve", &format!("sbatch {options}")));
    }
    eventually("the last job was counted", || cluster.wait_for(&["name = n2", "--cpus", "2"]) == 120);
    assert_eq!(cluster.wait_for(&["name = n3", "--cpus", "14", "--memory", "1GB"]), 0);
    assert_eq!([cluster.wait_for(&["gpu: A100"]), cluster.wait_for(&["2 T4"])], [600, 0]);
    let with_memory = |size| cluster.wait_for(&["name = n1", "--cpus", "2", "--memory", size]);
    assert_eq!([with_memory("8GiB"), with_memory("2GiB")], [300, 0]);
}

fn jobs_that_hold_more_than_they_show_are_counted(version: SlurmVersion) {
    let cluster = Cluster::start(version);
    let slurm = &cluster.slurm;
    let partitions =
        ["solo Nodes=n2 ExclusiveUser=YES", "few Nodes=n3 MaxCPUsPerNode=8", "late Nodes=n4 OverTimeLimit=UNLIMITED"];
    slurm.ok("scontrol update PartitionName=main Nodes=n1");
    partitions.iter().for_each(|fields| drop(slurm.ok(&format!("scontrol create PartitionName={fields}"))));
    for options in ["-p few -c 8 -t 120", "-p late -c 16 -t 10", "-w n1 --exclusive=user -t 120"] {
        slurm.until_running(&slurm.submit("eve", &format!("sbatch {options}")));
    }
    eventually("the last job was counted", || cluster.wait_for(&["name = n1", "--cpus", "2"]) == 120);
    assert!(cluster.wait_for(&["name = n4", "--cpus", "2"]) > 300 * 24 * 60);

    let part_of =
        |user, goal| text(&cluster.site.json(&["--user", user, "book", goal, "--cpus", "4", "--for", "1h"])["id"]);
    cluster.until_refused(&part_of("ada", "name = n3"), "the partition `few` may use 8 CPUs of n3");
    cluster.until_reserved(&part_of("ada", "name = n2"), "Nodes=n2 ");
    cluster.until_refused(&part_of("bob", "name = n2"), "ada has also booked n2");
}

fn whole_cores_are_counted(version: SlurmVersion) {
    let cluster = Cluster::on(Slurm::start(version, "CR_Core"), "", "reserve_nodes_for = []");
    let first = cluster.ada(&["book", "name = mix", "--cpus", "5", "--for", "1h"]);
    assert_eq!(first["allocations"][0]["cpus"], 6);
    assert_eq!(cluster.wait_for(&["name = mix", "--cpus", "27", "--memory", "1GB"]), 60);
    let second = cluster.book(&["name = mix", "--cpus", "26", "--for", "1h"]);
    for (id, cores) in [(text(&first["id"]), "CoreCnt=3 "), (second, "CoreCnt=13 ")] {
        cluster.until_reserved(&id, cores);
        cluster.slurm.until_running(&cluster.submit_in(&id, "ada"));
    }
}

fn the_limits_of_partitions_and_nodes_are_known_before_booking(version: SlurmVersion) {
    let cluster = Cluster::start(version);
    let refusal = |arguments: &[&str]| {
        let outcome = cluster.as_user("ada", &[&["book"], arguments].concat());
        assert_eq!(outcome.status, 1, "{}{}", outcome.out, outcome.err);
        outcome.err
    };
    assert!(refusal(&["gpu: A100", "--for", "13h"]).contains("the partition `gpu` runs a job for at most 12h"));
    assert!(refusal(&["name = retired", "--for", "1h"]).contains("the partition `old` is inactive"));
    assert!(refusal(&["name = n2", "--memory", "63GiB", "--for", "1h"]).contains("n2 is too small"));
    cluster.ada(&["run", "--goal", "name = n2", "--exclusive", "--", "true"]);

    let id = cluster.book(&["gpu: A100", "--for", "1h"]);
    cluster.until_reserved(&id, "Nodes=mix ");
    cluster.slurm.ok("scontrol update PartitionName=gpu State=DRAIN");
    cluster.until(&id, "it was not enforced", |shown| shown["enforced"] == false);
    cluster.slurm.ok("scontrol update PartitionName=gpu State=UP AllowGroups=bob");
    cluster.until_refused(&id, "ada is in no group that may use the partition `gpu`");
}

fn others_reservations_are_busy_for_as_long_as_they_last(version: SlurmVersion) {
    let cluster = Cluster::start(version);
    let reserve = |fields| cluster.slurm.ok(&format!("scontrol create reservation Users=root {fields}"));
    let later = &cluster.book(&["cpus = 16", "--cpus", "4", "--at", "2099-01-01T10:00Z", "--for", "1h"]);
    cluster
        .until_reserved(later, "StartTime=2099-01-01T10:00:00 EndTime=2099-01-01T11:00:00 Duration=01:00:00 Nodes=n1 ");
    reserve("ReservationName=works StartTime=2099-01-01T00:00 Duration=1440 Nodes=n1 Flags=MAINT");
    cluster.until_reserved(later, "Nodes=n2 ");

    reserve("ReservationName=theirs StartTime=now Duration=120 Nodes=n3");
    reserve("ReservationName=fix StartTime=now Duration=10 Nodes=n1 Flags=MAINT");
    eventually("the node was in maintenance", || cluster.slurm.ok("scontrol show node n1").contains("MAINT"));
    cluster.slurm.ok("scontrol update NodeName=n4 State=DRAIN Reason=later");
    eventually("the nodes were imported again", || cluster.site.run(&["nodes"]).out.contains("n4: drained (later"));
    assert_eq!(["name = n1", "name = n2", "name = n3"].map(|goal| cluster.wait_for(&[goal])), [10, 0, 120]);
}
