//! Bookings and runs on a real Slurm.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::fixture::*;

const TOOLS: &str = r#"class Name : PrimitiveArgument
class Greeting : DocumentArgument
class Shout : DocumentArgument
concept greet : PosixActivity {
  concept Name as input
  concept Greeting as output
  command = "sh -c 'echo $1 $(id -un) $SLURM_JOB_RESERVATION' sh {Name}"
}
concept shout : PosixActivity {
  concept Greeting as input
  concept Shout as output
  command = "tr a-z A-Z < {Greeting}"
}"#;

/// The server and the agent are in Slurm's network, and the user's commands use the database.
struct Cluster {
    agent: Option<Process>,
    server: Server,
    token: String,
    site: Site,
    slurm: Slurm,
}

impl Cluster {
    fn start(settings: &str) -> Self {
        let (slurm, mut site) = (Slurm::start(), Site::live(TOOLS, settings));
        std::fs::set_permissions(site.path(""), PermissionsExt::from_mode(0o777)).unwrap();
        site.write(
            "agent.toml",
            "poll = '1s'\n[slurm]\nevery = '2s'\n[users]\nada = 'nobody'\nghost = 'no-such-login'",
        );
        site.wrapper = slurm.wrapper();
        let mut cluster =
            Self { agent: None, token: site.token("cluster", "provider"), server: site.serve(&[]), site, slurm };
        cluster.start_agent();
        eventually("its nodes were imported", || {
            cluster.site.run(&["match", "lrm: Slurm, cpus = 16", "--json"]).json()["counts"]["exact"] == 4
        });
        cluster
    }

    fn start_agent(&mut self) {
        let arguments = ["agent", "--server", &self.server.url, "--token", &self.token, "--config", "agent.toml"];
        self.agent = Some(self.site.spawn("agent.log", &arguments));
    }

    fn ada(&self, arguments: &[&str]) -> Value {
        self.site.json(&[&["--user", "ada"], arguments].concat())
    }

    fn book(&self, arguments: &[&str]) -> String {
        self.ada(&[&["book"], arguments].concat())["id"].as_str().unwrap().to_owned()
    }

    fn reservation(&self, id: &str) -> String {
        self.slurm.run(&format!("scontrol -o show reservation gridmatch-{id}")).out
    }

    fn until_reserved(&self, id: &str, field: &str) {
        eventually(field, || self.reservation(id).contains(field) && self.ada(&["show", id])["enforced"] == true);
    }
}

#[test]
#[ignore = "needs Slurm, and root"]
fn a_booking_becomes_a_reservation_that_keeps_others_off_and_is_kept_in_step() {
    let mut cluster = Cluster::start("");
    let id = &cluster.book(&["lrm: Slurm", "--nodes", "2", "--for", "1h"]);
    cluster.until_reserved(id, "Nodes=n[1-2] ");
    assert!(cluster.reservation(id).contains("Users=nobody "));

    let outsider = cluster.slurm.ok("sbatch --parsable -w n1 -t 5 -o /dev/null --wrap true");
    let state_of = |cluster: &Cluster| cluster.slurm.ok(&format!("squeue -h -t all -j {outsider} -o '%T %r'"));
    eventually("the job was kept off", || state_of(&cluster).starts_with("PENDING ReqNodeNotAvail"));
    assert_eq!(cluster.slurm.ok("srun -N2 -t 5 sh -c 'echo $SLURM_JOB_NODELIST' | uniq"), "n[3-4]");

    let run = cluster.ada(&["run", "--booking", id, "--have", "Name=it's $HOME", "--want", "Shout=shout.txt"]);
    assert_eq!(cluster.site.read("shout.txt"), format!("it's $HOME nobody gridmatch-{id}\n").to_uppercase());
    assert_eq!(
        run["steps"].as_array().unwrap().iter().map(|it| &it["attempts"][0]["nodes"]).collect::<Vec<_>>(),
        [&json!(["n1"]); 2]
    );

    eventually("it could be deleted", || {
        cluster.slurm.run(&format!("scontrol delete reservation=gridmatch-{id}")).status == 0
    });
    cluster.slurm.ok(&format!("scancel {outsider}"));
    cluster.until_reserved(id, "Nodes=n[1-2] ");

    // What changes while the agent is away is not enforced until it is back.
    cluster.agent = None;
    let end = cluster.ada(&["extend", id, "--by", "1h"]);
    assert_eq!(
        (&end["enforced"], &cluster.ada(&["release", id, "--node", "n2"])["enforced"]),
        (&json!(false), &json!(false))
    );
    cluster.start_agent();
    cluster.until_reserved(id, "Nodes=n1 ");
    assert!(
        cluster.reservation(id).contains(&format!("EndTime={} ", end["end"].as_str().unwrap().trim_end_matches('Z')))
    );

    // A job outlives its agent, and ends with its booking.
    let run = cluster.ada(&["run", "--detach", "--booking", id, "--", "sh", "-c", "echo $$ > pid; exec sleep 600"]);
    let run = run["id"].as_str().unwrap();
    eventually("it ran", || cluster.ada(&["runs", run])["state"] == "running" && !cluster.site.read("pid").is_empty());
    cluster.start_agent();
    cluster.ada(&["cancel", id]);
    eventually("all was gone", || !cluster.reservation(id).contains("Nodes=") && !is_alive(&cluster.site.read("pid")));
    eventually("the run was cancelled", || cluster.ada(&["runs", run])["state"] == "cancelled");
    assert_eq!(cluster.ada(&["runs", run])["steps"][0]["attempts"].as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs Slurm, and root"]
fn what_others_hold_is_busy_and_what_slurm_refuses_is_not_enforced() {
    let cluster = Cluster::start("[runs]\noverrun = 'suspend'");
    let (site, slurm) = (&cluster.site, &cluster.slurm);
    let later = &cluster.book(&["lrm: Slurm", "--cpus", "4", "--at", "2099-01-01T10:00Z", "--for", "1h"]);
    cluster.until_reserved(later, "NodeName=n1 CoreIDs=0-3 ");
    slurm.ok("scontrol create reservation ReservationName=works StartTime=2099-01-01T00:00 Duration=1440 Nodes=n1 Users=root Flags=maint");
    cluster.until_reserved(later, "NodeName=n2 CoreIDs=0-3 ");

    slurm.ok("scontrol create reservation ReservationName=theirs StartTime=now Duration=120 Nodes=n1 Users=root");
    slurm.ok("sbatch -w n2 -c 16 -t 90 -o /dev/null --wrap 'sleep 600'");
    eventually("both were counted", || site.run(&["calendar", "--json"]).out.matches("\"outside\"").count() == 2);
    let far_ahead = site.run(&["calendar", "--json", "--after", "2099-01-01T00:00Z"]).out;
    assert_eq!(far_ahead.matches("\"outside\"").count(), 1, "{far_ahead}");
    let start = |goal: &str| {
        site.json(&["offer", goal, "--for", "1h"])["offers"][0]["start"]
            .as_str()
            .unwrap()
            .parse::<jiff::Timestamp>()
            .unwrap()
    };
    let minutes = ["name = n1", "name = n2", "name = n3"]
        .map(|goal| (start(goal).as_second() - jiff::Timestamp::now().as_second() + 300) / 600 * 10);
    assert_eq!(minutes, [120, 90, 0]);

    for (user, cause) in [("ghost", "Invalid user id"), ("stranger", "stranger is not among the `users`")] {
        let id = site.json(&["--user", user, "book", "name = n4", "--cpus", "1", "--for", "1h"])["id"].clone();
        let shown = || site.json(&["show", id.as_str().unwrap()]);
        eventually(cause, || shown()["refusal"].as_str().is_some_and(|it| it.contains(cause)));
        assert_eq!(shown()["enforced"], false);
    }
    let refused = site.run(&["--user", "stranger", "run", "--detach", "--", "true"]);
    assert!(refused.status == 1 && refused.err.contains("no agent runs the jobs of stranger"), "{}", refused.err);

    // Each step gets a reservation of its own, and one that overruns goes on in the next.
    cluster.ada(&["run", "--have", "Name=x", "--want", "Shout=shout.txt"]);
    assert!(site.read("shout.txt").starts_with("X NOBODY GRIDMATCH-"));
    let run =
        cluster.ada(&["run", "--for", "10s", "--", "sh", "-c", "for i in $(seq 14); do sleep 1; done; echo done"]);
    assert_eq!(cluster.ada(&["logs", run["id"].as_str().unwrap()])["logs"][0]["text"], "done\n");
    let bookings = cluster.ada(&["bookings", "--all"]);
    assert!(bookings["bookings"].as_array().unwrap().iter().filter(|it| it["run"] == run["id"]).count() >= 2);
    let failed = site.run(&["--user", "ada", "run", "--class", "bronze", "--", "sh", "-c", "exit 7"]);
    assert!(failed.status == 7 && failed.err.contains("exited with 7"), "{}", failed.err);
}

#[test]
#[ignore = "needs Slurm, and root"]
fn a_node_in_a_maintenance_reservation_is_closed_only_until_that_ends() {
    let cluster = Cluster::start("");
    cluster.slurm.ok(
        "scontrol create reservation ReservationName=fix StartTime=now Duration=10 Nodes=n1 Users=root Flags=MAINT",
    );
    eventually("the node was in maintenance", || cluster.slurm.ok("scontrol show node n1").contains("MAINT"));
    cluster.slurm.ok("scontrol update NodeName=n2 State=DRAIN Reason=later");
    eventually("the nodes were imported again", || cluster.site.run(&["nodes"]).out.contains("n2: drained (later"));
    let booking = cluster.ada(&["book", "name = n1", "--for", "1h"]);
    let wait =
        booking["start"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().duration_since(jiff::Timestamp::now());
    assert!((7..=10).contains(&wait.as_mins()), "{booking}");
}
