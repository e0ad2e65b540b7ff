//! Bookings and runs on a real Slurm, in two versions.

/// Makes two tests of each function that takes a version.
macro_rules! on_both_versions {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            #[ignore = "needs Slurm 22.05, and root"]
            fn on_22_05() {
                super::$name(crate::fixture::SlurmVersion::V22);
            }

            #[test]
            #[ignore = "needs Slurm 24.11, and root"]
            fn on_24_11() {
                super::$name(crate::fixture::SlurmVersion::V24);
            }
        }
    )*};
}

mod calendar;
mod mixed;
mod reservations;
mod runs;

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

/// The server and the agent are on Slurm's machine, and the user's commands use the database.
struct Cluster {
    agent: Option<Process>,
    server: Server,
    token: String,
    site: Site,
    slurm: Slurm,
}

impl Cluster {
    fn start(version: SlurmVersion) -> Self {
        Self::on(Slurm::start(version, "CR_Core_Memory"), "", "")
    }

    /// A cluster that does not count memory, so that parts of nodes are reserved as cores.
    fn of_cores(version: SlurmVersion) -> Self {
        Self::on(Slurm::start(version, "CR_Core"), "", "")
    }

    /// `settings` are the operator's, and `keys` go under the agent's `[slurm]`.
    fn on(slurm: Slurm, settings: &str, keys: &str) -> Self {
        let mut site = Site::live(TOOLS, settings);
        site.set_mode("", 0o777);
        let users = "[users]\nvision = 'bob'\nghost = 'no-such-login'";
        site.write("agent.toml", format!("poll = '1s'\nsame_login = true\n[slurm]\nevery = '2s'\n{keys}\n{users}"));
        site.wrapper = slurm.wrapper(&site.path(""));
        let mut cluster =
            Self { agent: None, token: site.token("cluster", "provider"), server: site.serve(&[]), site, slurm };
        cluster.start_agent();
        let probe = ["--user", "ada", "book", "name = retired", "--for", "1h", "--dry-run", "--json"];
        eventually("the cluster was known", || cluster.site.run(&probe).out.contains("inactive"));
        cluster
    }

    fn start_agent(&mut self) {
        let arguments = ["agent", "--server", &self.server.url, "--token", &self.token, "--config", "agent.toml"];
        let mut command = self.site.command(&arguments);
        let log = std::fs::File::create(self.site.path("agent.log")).unwrap();
        self.agent = Some(Process(command.env("TZ", "America/New_York").stderr(log).spawn().unwrap()));
    }

    fn as_user(&self, user: &str, arguments: &[&str]) -> Outcome {
        self.site.run(&[&["--user", user], arguments].concat())
    }

    fn ada(&self, arguments: &[&str]) -> Value {
        self.site.json(&[&["--user", "ada"], arguments].concat())
    }

    fn book(&self, arguments: &[&str]) -> String {
        text(&self.ada(&[&["book"], arguments].concat())["id"])
    }

    fn reservation(&self, id: &str) -> String {
        self.slurm.run(&format!("scontrol -o show reservation gridmatch-{id}")).out
    }

    fn until_reserved(&self, id: &str, field: &str) {
        self.until(id, field, |shown| shown["enforced"] == true && self.reservation(id).contains(field));
    }

    fn until_refused(&self, id: &str, cause: &str) {
        let has_cause = |shown: &Value| shown["refusal"].as_str().is_some_and(|it| it.contains(cause));
        self.until(id, cause, |shown| has_cause(shown) && shown["enforced"] == false);
    }

    /// Waits for a booking or a run to be as `holds` says, and tells how it is if that never happens.
    fn until(&self, id: &str, what: &str, holds: impl Fn(&Value) -> bool) {
        let started = std::time::Instant::now();
        eventually(what, || {
            let shown = self.ada(&["show", id]);
            let evidence = || format!("{shown:#}\n{}\n{}", self.reservation(id), self.site.read("agent.log"));
            assert!(started.elapsed().as_secs() < 100, "never `{what}`: {}", evidence());
            holds(&shown)
        });
    }

    /// In how many minutes an hour's booking could start, to the nearest ten.
    fn wait_for(&self, arguments: &[&str]) -> i64 {
        let offers = self.ada(&[&["offer", "--for", "1h"], arguments].concat());
        let start: jiff::Timestamp = text(&offers["offers"][0]["start"]).parse().unwrap();
        (start.as_second() - jiff::Timestamp::now().as_second() + 300) / 600 * 10
    }

    /// Submits a job by the line that a booking gives for that.
    fn submit_in(&self, id: &str, login: &str) -> String {
        self.slurm.submit(login, &text(&self.ada(&["show", id])["submit"][0]))
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("no text: {value}")).to_owned()
}
