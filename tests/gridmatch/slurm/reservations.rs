//! Bookings and maintenance become reservations, and `enforced` says whether those hold.

use super::*;

on_both_versions!(
    a_reservation_follows_its_booking_through_changes_and_restarts,
    cores_of_two_nodes_are_reserved,
    some_of_a_nodes_cards_are_kept_from_outside_jobs,
    what_cannot_be_enforced_is_said_before_the_user_relies_on_it,
    maintenance_keeps_jobs_off,
    an_operator_can_reserve_over_a_shared_node_and_that_is_noticed,
    jobs_that_were_submitted_by_hand_are_cancelled_only_once_the_user_confirms,
    a_member_gets_a_shell_in_a_shared_booking,
);

fn a_reservation_follows_its_booking_through_changes_and_restarts(version: SlurmVersion) {
    let mut cluster = Cluster::start(version);
    let id = &cluster.book(&["cpus = 16", "--nodes", "2", "--for", "1h"]);
    cluster.until_reserved(id, "Nodes=n[1-2] ");
    assert!(cluster.reservation(id).contains("Users=ada "));
    let outsider = cluster.slurm.submit("eve", "sbatch -w n1");
    eventually("the job was kept off", || cluster.slurm.state_of(&outsider).starts_with("PENDING ReqNodeNotAvail"));
    cluster.slurm.ok(&format!("scancel {outsider}; scontrol delete reservation=gridmatch-{id}"));
    cluster.until_reserved(id, "Nodes=n[1-2] ");

    cluster.agent = None;
    let extended = cluster.ada(&["extend", id, "--by", "1h"]);
    assert_eq!([&extended["enforced"], &cluster.ada(&["release", id, "--node", "n2"])["enforced"]], [false; 2]);
    cluster.start_agent();
    cluster.until_reserved(id, "Nodes=n1 ");
    assert!(cluster.reservation(id).contains(&format!("EndTime={} ", text(&extended["end"]).trim_end_matches('Z'))));

    cluster.agent = None;
    cluster.until_refused(id, "has not been heard from");
    eventually("the nodes were unreachable", || cluster.site.run(&["nodes"]).out.matches("unreachable").count() >= 8);
    assert_eq!(cluster.as_user("ada", &["book", "name = n3", "--for", "1h"]).status, 1);
    cluster.start_agent();
    cluster.until_reserved(id, "Nodes=n1 ");
    let events = cluster.site.open().events(crate::request!()).unwrap().events;
    let health = events.iter().filter(|it| it.node.as_deref() == Some("n3")).filter_map(|it| it.state.as_deref());
    assert!(Vec::from_iter(health).ends_with(&["unreachable", "reachable"]));
}

fn cores_of_two_nodes_are_reserved(version: SlurmVersion) {
    let cluster = Cluster::of_cores(version);
    let id = &cluster.book(&["cpus = 16", "--nodes", "2", "--cpus", "8", "--for", "1h"]);
    cluster.until_reserved(id, "NodeCnt=2 CoreCnt=8 ");
    cluster.slurm.until_running(&cluster.slurm.submit("eve", "sbatch -w n[1-2] --ntasks-per-node=1 -c 8"));
    let outsider = cluster.slurm.submit("eve", "sbatch -w n2");
    cluster.slurm.until_running(&cluster.submit_in(id, "ada"));
    assert!(cluster.slurm.state_of(&outsider).starts_with("PENDING"));
}

fn some_of_a_nodes_cards_are_kept_from_outside_jobs(version: SlurmVersion) {
    let cluster = Cluster::start(version);
    let slurm = &cluster.slurm;
    slurm.until_running(&slurm.submit("eve", "sbatch -p gpu -w quad --gres=gpu:1 -t 300"));
    let ada = &cluster.book(&["2 V100", "--for", "1h"]);
    let vision = &text(&cluster.site.json(&["--user", "vision", "book", "gpu: V100", "--for", "1h"])["id"]);
    cluster.until_reserved(ada, "Users=ada ");
    cluster.until_reserved(vision, "Users=bob ");
    let outsider = slurm.submit("eve", "sbatch -p gpu -w quad --gres=gpu:3");
    eventually("the job was kept off", || slurm.state_of(&outsider).starts_with("PENDING ReqNodeNotAvail"));
    slurm.until_running(&cluster.submit_in(ada, "ada"));
    slurm.until_running(&cluster.submit_in(vision, "bob"));
    assert_eq!([ada, vision].map(|id| cluster.ada(&["show", id])["enforced"].clone()), [true; 2]);
}

fn what_cannot_be_enforced_is_said_before_the_user_relies_on_it(version: SlurmVersion) {
    let cluster = Cluster::on(Slurm::start(version, "CR_Core_Memory"), "", "reserve_nodes_for = []");
    let offered = cluster.as_user("ada", &["offer", "gpu: A100", "--for", "1h"]).out;
    assert!(
        offered.contains("would not be enforced: Slurm reserves its cores, but other jobs can take its GPUs"),
        "{offered}"
    );
    let booked = cluster.as_user("ada", &["book", "gpu: A100", "--for", "1h"]).out;
    assert!(
        booked.contains("Not enforced: Slurm reserves its cores") && booked.contains("--gres=gpu:a100:1"),
        "{booked}"
    );

    let causes = [
        ("ghost", "nvalid user"),
        ("stranger", "stranger has no login here"),
        ("root", "`root` is a system account"),
        ("daemon", "`daemon` is a system account"),
    ];
    for (user, cause) in causes {
        let id = text(&cluster.site.json(&["--user", user, "book", "cpus = 16", "--for", "1h"])["id"]);
        cluster.until_refused(&id, cause);
        assert!(!cluster.reservation(&id).contains("Nodes="));
    }
}

fn an_operator_can_reserve_over_a_shared_node_and_that_is_noticed(version: SlurmVersion) {
    let cluster = Cluster::start(version);
    let [whole, part] = ["name = n1", "gpu: A100"].map(|goal| cluster.book(&[goal, "--for", "1h"]));
    cluster.until_reserved(&whole, "Nodes=n1 ");
    cluster.until_reserved(&part, "Nodes=mix ");
    let reserve = |node| {
        cluster.slurm.run(&format!("scontrol create reservation Users=eve StartTime=now Duration=5 Nodes={node}"))
    };
    assert_eq!(["n1", "mix"].map(|node| reserve(node).status), [1, 0]);
    cluster.until_refused(&part, "has its node");
}

fn maintenance_keeps_jobs_off(version: SlurmVersion) {
    let cluster = Cluster::start(version);
    cluster.site.json(&["maintenance", "name = n3", "--for", "1h"]);
    eventually("it was reserved", || cluster.slurm.ok("scontrol -o show reservation").contains("MAINT"));
    let job = cluster.slurm.submit("eve", "sbatch -w n3");
    eventually("the job was kept off", || cluster.slurm.state_of(&job).starts_with("PENDING ReqNodeNotAvail"));
    cluster.site.json(&["configure", "site.toml"]);
    cluster.slurm.until_running(&job);
}

fn jobs_that_were_submitted_by_hand_are_cancelled_only_once_the_user_confirms(version: SlurmVersion) {
    let cluster = Cluster::start(version);
    let id = &cluster.book(&["name = n1", "--for", "1h"]);
    cluster.until_reserved(id, "Nodes=n1 ");
    let job = cluster.submit_in(id, "ada");
    cluster.until(id, "the job claimed it", |shown| shown["jobs"] == json!([job]) && shown["state"] == "claimed");
    let refused = cluster.as_user("ada", &["cancel", id]);
    assert!(
        refused.status != 0 && refused.err.contains(&job) && refused.err.contains("--with-jobs"),
        "{}",
        refused.err
    );
    assert!(cluster.slurm.state_of(&job).starts_with("RUNNING"));
    cluster.ada(&["cancel", id, "--with-jobs"]);
    eventually("all was gone", || {
        cluster.slurm.state_of(&job).starts_with("CANCELLED") && !cluster.reservation(id).contains("Nodes=")
    });
}

fn a_member_gets_a_shell_in_a_shared_booking(version: SlurmVersion) {
    let course = "[projects.course]\nmembers = ['ada', 'vision']";
    let cluster = Cluster::on(Slurm::start(version, "CR_Core_Memory"), course, "");
    let id = &cluster.book(&["name = n1", "--for", "1h", "--share"]);
    cluster.until_reserved(id, "Users=ada,bob ");

    // The command runs as bob, as it would on a login node.
    let token = cluster.site.token("vision", "user");
    let gridmatch = cluster.site.path("gridmatch");
    std::fs::copy(env!("CARGO_BIN_EXE_gridmatch"), &gridmatch).unwrap();
    let report = "sh -c 'echo $(id -un) $SLURM_JOB_RESERVATION $SLURMD_NODENAME $GRIDMATCH_BOOKING'";
    let client = format!("{} --server {} --token {token}", gridmatch.display(), cluster.server.url);
    let shown = cluster.slurm.ok(&format!("runuser -u bob -- {client} shell {id} -- {report}"));
    assert_eq!(shown, format!("bob gridmatch-{id} n1 {id}"));
}
