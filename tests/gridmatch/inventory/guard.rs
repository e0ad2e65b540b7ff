//! The agent on a plain server that two logins share. Its driver's tool and its device files are stand-ins.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::*;

/// The ids of two logins that only this test's commands know.
const ADA: u32 = 2_101;
const BOB: u32 = 2_102;

struct SharedServer {
    agent: Option<Process>,
    server: Server,
    token: String,
    site: Site,
}

/// A program of one login that has a card open, and a terminal of that login.
struct Work {
    process: Process,
    terminal: pty_process::blocking::Pty,
    _far_end: pty_process::blocking::Pts,
}

impl Work {
    fn has_ended(&mut self) -> bool {
        self.process.0.try_wait().unwrap().is_some()
    }

    /// What has been written to the terminal since the last call.
    fn screen(&mut self) -> String {
        let mut bytes = Vec::new();
        _ = self.terminal.read_to_end(&mut bytes);
        String::from_utf8(bytes).unwrap()
    }
}

impl SharedServer {
    /// `settings` are the operator's, and `keys` go under the agent's `[cards]`.
    fn start(settings: &str, keys: &str) -> Self {
        let mut site = Site::live("", settings);
        site.set_mode("", 0o755);
        install_driver(&mut site, "");
        let people = format!("ada:x:{ADA}:{ADA}::/tmp:/bin/sh\nbob:x:{BOB}:{BOB}::/tmp:/bin/sh\n");
        site.write("passwd", std::fs::read_to_string("/etc/passwd").unwrap() + &people);
        let with_logins = ["unshare", "--mount", "sh", "-c", "mount --bind passwd /etc/passwd && exec \"$0\" \"$@\""];
        site.wrapper.splice(..0, with_logins.map(str::to_owned));
        for card in ["dev/nvidia0", "dev/nvidia1"] {
            site.write(card, "");
            site.set_mode(card, 0o666);
        }
        site.write("proc/driver/nvidia/params", "ResmanDebugLevel: 4294967295\nModifyDeviceFiles: 0\n");
        let mut lab = Self { agent: None, token: site.token("n1", "agent"), server: site.serve(&[]), site };
        lab.show_use([(0, &[]), (0, &[])]);
        lab.start_agent(keys);
        lab
    }

    fn start_agent(&mut self, keys: &str) {
        let root = self.site.path("");
        self.site
            .write("agent.toml", format!("poll = '1s'\nsame_login = true\n[cards]\nsystem_root = {root:?}\n{keys}"));
        self.site.write("agent.log", "");
        let arguments = ["agent", "--server", &self.server.url, "--token", &self.token, "--config", "agent.toml"];
        self.agent = Some(self.site.spawn("agent.log", &arguments));
        eventually("the agent spoke", || self.site.read("agent.log").contains("speaking for"));
    }

    /// Has the driver report each card's utilisation and processes.
    fn show_use(&self, cards: [(u32, &[&Work]); 2]) {
        let card = |(number, (share, works)): (usize, (u32, &[&Work]))| {
            let process =
                |work: &&Work| format!("<process_info><pid>{}</pid><type>C</type></process_info>", work.process.0.id());
            let processes: String = works.iter().map(process).collect();
            let usage =
                format!("<utilization><gpu_util>{share} %</gpu_util></utilization><processes>{processes}</processes>");
            nvidia_card(number + 1, "T4", &format!("<minor_number>{number}</minor_number>{usage}"))
        };
        self.site.write("next.xml", nvidia_log(&cards.into_iter().enumerate().map(card).collect::<String>()));
        std::fs::rename(self.site.path("next.xml"), self.site.path("gpus.xml")).unwrap();
    }

    fn work(&self, uid: u32, card: &str) -> Work {
        let (terminal, far_end) = pty_process::blocking::open().unwrap();
        std::os::unix::fs::fchown(&far_end, Some(uid), None).unwrap();
        rustix::fs::fcntl_setfl(&terminal, rustix::fs::OFlags::NONBLOCK).unwrap();
        let card = std::fs::File::open(self.site.path(card)).unwrap();
        let process = Process(Command::new("sleep").arg("600").uid(uid).stdin(card).spawn().unwrap());
        Work { process, terminal, _far_end: far_end }
    }

    fn can_open(&self, uid: u32, card: &str) -> bool {
        let mut command = Command::new("cat");
        command.arg(self.site.path(card)).uid(uid).gid(uid).stderr(Stdio::null()).status().unwrap().success()
    }

    fn book(&self, goal: &str) -> String {
        self.site.json(&["--user", "ada", "book", goal, "--for", "1h"])["id"].as_str().unwrap().to_owned()
    }

    fn show(&self, id: &str) -> Value {
        self.site.json(&["show", id])
    }

    fn until_refused(&self, id: &str, cause: &str) {
        eventually(cause, || self.show(id)["refusal"].as_str().is_some_and(|it| it.contains(cause)));
        assert_eq!(self.show(id)["enforced"], false);
    }

    /// The notes of the events in this state.
    fn events(&self, state: &str) -> Vec<String> {
        let events = self.site.open().events(request!()).unwrap().events.into_iter();
        events.filter(|it| it.state.as_deref() == Some(state)).filter_map(|it| it.note).collect()
    }

    /// Books both cards for ada, and has ada and bob work on the first. Returns once that has been reported.
    fn with_intruder(&self) -> (String, Work, Work) {
        let id = self.book("2 T4");
        let (ada, bob) = (self.work(ADA, "dev/nvidia0"), self.work(BOB, "dev/nvidia0"));
        self.show_use([(99, &[&ada, &bob]), (0, &[])]);
        let note = format!("bob uses gpu0 without a booking, in the way of ada's booking `{id}`");
        eventually("bob was reported", || !self.events("unbooked-use").is_empty());
        assert_eq!(self.events("unbooked-use"), [note]);
        (id, ada, bob)
    }
}

/// Terminals are found by their owners, so tests that have terminals of the same logins take turns.
fn turn() -> std::fs::File {
    let file = std::fs::File::create(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("terminals.lock")).unwrap();
    file.lock().unwrap();
    file
}

#[test]
#[ignore = "needs root"]
fn a_booking_avoids_a_card_in_use_and_by_default_its_user_is_only_reported() {
    let _turn = turn();
    let lab = SharedServer::start("", "");
    let mut bob = lab.work(BOB, "dev/nvidia0");
    lab.show_use([(99, &[&bob]), (0, &[])]);
    eventually("bob was reported", || {
        lab.events("unbooked-use") == ["bob uses gpu0 without a booking; nobody has booked it"]
    });
    eventually("the use was known", || lab.site.run(&["match", "gpu { utilization > 90 }"]).status == 0);
    assert_eq!(lab.show(&lab.book("gpu: T4"))["allocations"][0]["gpus"][0], "gpu1");

    let last = lab.site.run(&["--user", "ada", "book", "gpu: T4", "--for", "1h"]);
    assert!(last.err.contains("someone is using gpu0 of n1"), "{}", last.err);
    eventually("he was in the way", || lab.events("unbooked-use").iter().any(|it| it.contains("in the way of ada's")));
    assert_eq!((bob.screen(), bob.has_ended(), lab.can_open(BOB, "dev/nvidia1")), (String::new(), false, true));
}

#[test]
#[ignore = "needs root"]
fn the_second_login_is_warned_and_the_owner_is_not() {
    let _turn = turn();
    let lab = SharedServer::start("", "policy = 'warn'\ngrace = '1s'");
    let (id, mut ada, mut bob) = lab.with_intruder();
    let screen = bob.screen();
    assert!(screen.contains("you are using gpu0") && screen.contains("which ada has booked until"), "{screen}");
    assert_eq!((ada.screen(), bob.has_ended(), &lab.show(&id)["enforced"]), (String::new(), false, &false.into()));
}

#[test]
#[ignore = "needs root"]
fn the_second_login_is_stopped_after_the_grace_period_and_the_owner_and_root_are_not() {
    let _turn = turn();
    let lab = SharedServer::start("", "policy = 'stop'\ngrace = '4s'");
    let (_, mut ada, mut bob) = lab.with_intruder();
    assert!(bob.screen().contains("in 4s will be stopped"));
    let mut root = lab.work(0, "dev/nvidia0");
    lab.show_use([(99, &[&ada, &bob, &root]), (0, &[])]);
    eventually("bob was stopped", || bob.has_ended());
    // The grace period for the other card starts after root's, so root has been spared once this one is stopped.
    let mut later = lab.work(BOB, "dev/nvidia1");
    lab.show_use([(99, &[&ada, &root]), (99, &[&later])]);
    eventually("bob was stopped again", || later.has_ended());
    eventually("both were told of", || lab.events("use-stopped").len() == 2);
    assert_eq!((ada.screen(), ada.has_ended(), root.has_ended()), (String::new(), false, false));
    assert!(!root.screen().contains(&format!("process {})", root.process.0.id())));
}

#[test]
#[ignore = "needs root"]
fn a_locked_card_is_enforced_only_while_the_lock_holds() {
    let _turn = turn();
    let lab = SharedServer::start("", "policy = 'lock'");
    let early = lab.work(BOB, "dev/nvidia0");
    let id = &lab.book("gpu: T4");
    lab.until_refused(id, "bob has it open");
    drop(early);
    eventually("it was enforced", || lab.show(id)["enforced"] == true);
    assert_eq!([ADA, 0, BOB].map(|uid| lab.can_open(uid, "dev/nvidia0")), [true, true, false]);
    assert!(lab.can_open(BOB, "dev/nvidia1"));

    lab.site.set_mode("dev/nvidia0", 0o666);
    eventually("it was locked again", || !lab.can_open(BOB, "dev/nvidia0"));
    let driver = lab.site.read("smi.sh");
    lab.site.write("smi.sh", "exit 9");
    lab.until_refused(id, "the driver does not list it");
    assert!(!lab.can_open(BOB, "dev/nvidia0"));
    lab.site.write("smi.sh", driver);
    lab.site.write("proc/driver/nvidia/params", "ModifyDeviceFiles: 1\n");
    lab.until_refused(id, "NVreg_ModifyDeviceFiles=0");
    lab.site.json(&["--user", "ada", "cancel", id]);
    eventually("it was unlocked", || lab.can_open(BOB, "dev/nvidia0"));
}

#[test]
#[ignore = "needs root"]
fn locks_are_undone_when_the_agent_is_stopped_or_comes_back_with_another_policy() {
    let mut lab = SharedServer::start("", "policy = 'lock'\nrequire_booking = true");
    let is_as_before = |site: &Site, card| (site.mode(card), site.path(card).metadata().unwrap().uid()) == (0o666, 0);
    let id = &lab.book("gpu: T4");
    eventually("it was enforced", || lab.show(id)["enforced"] == true);
    assert!(!lab.can_open(ADA, "dev/nvidia1"));
    let mut agent = lab.agent.take().unwrap();
    agent.signal("TERM");
    assert!(agent.0.wait().unwrap().success());
    assert!(is_as_before(&lab.site, "dev/nvidia0") && is_as_before(&lab.site, "dev/nvidia1"));
    assert_eq!(lab.show(id)["enforced"], false);

    lab.start_agent("policy = 'lock'");
    eventually("it was enforced again", || lab.show(id)["enforced"] == true);
    lab.agent = None;
    lab.start_agent("");
    eventually("it was unlocked", || is_as_before(&lab.site, "dev/nvidia0") && lab.show(id)["enforced"] == false);
}

#[test]
#[ignore = "needs root"]
fn use_is_a_claim_and_an_idle_card_is_taken_back_after_a_warning() {
    let _turn = turn();
    let lab = SharedServer::start("claim_within = '10m'\nidle_limit = '6s'", "");
    let mut ada = lab.work(ADA, "dev/nvidia0");
    lab.show_use([(99, &[&ada]), (0, &[])]);
    let id = &lab.book("2 T4");
    eventually("it was claimed", || lab.show(id)["state"] == "claimed");
    eventually("the idle card was taken back", || {
        lab.show(id)["allocations"][0]["gpus"] == serde_json::json!(["gpu0"])
    });
    assert!(ada.screen().contains(&format!("gpu1 of your booking {id} is idle")));
    lab.show_use([(0, &[&ada]), (0, &[])]);
    eventually("the other was too", || lab.show(id)["state"] == "terminated");
}

#[test]
#[ignore = "needs root"]
fn a_card_that_cannot_be_read_is_not_taken_back() {
    let lab = SharedServer::start("idle_limit = '4s'", "");
    let card =
        |number, share| nvidia_card(number, "T4", &format!("<utilization><gpu_util>{share}</gpu_util></utilization>"));
    lab.site.write("next.xml", nvidia_log(&(card(1, "N/A") + &card(2, "0 %"))));
    std::fs::rename(lab.site.path("next.xml"), lab.site.path("gpus.xml")).unwrap();
    let id = &lab.book("2 T4");
    eventually("the idle card was taken back", || {
        lab.show(id)["allocations"][0]["gpus"] == serde_json::json!(["gpu0"])
    });
    assert_eq!(lab.show(id)["state"], "active");
}

#[test]
#[ignore = "needs root"]
fn an_agent_that_starts_with_no_broker_undoes_the_locks_of_the_one_before() {
    let mut lab = SharedServer::start("", "policy = 'lock'\nrequire_booking = true");
    eventually("it was locked", || !lab.can_open(BOB, "dev/nvidia0"));
    lab.agent = None;
    lab.server.stop();
    let _agent = lab.site.spawn("agent.log", &["agent", "--server", &lab.server.url, "--config", "agent.toml"]);
    eventually("it was unlocked", || lab.can_open(BOB, "dev/nvidia0"));
}

#[test]
#[ignore = "needs root"]
fn nobody_is_stopped_for_an_owner_whose_login_is_mistyped() {
    let _turn = turn();
    let lab = SharedServer::start("", "policy = 'stop'\ngrace = '1s'\n[users]\nada = 'adda'");
    let (_, mut ada, mut bob) = lab.with_intruder();
    assert_eq!([ada.screen(), bob.screen()], [""; 2]);
}

#[test]
#[ignore = "needs root"]
fn a_booking_does_not_lapse_unclaimed_while_its_agent_is_silent() {
    let mut lab = SharedServer::start("claim_within = '10m'", "");
    let id = &lab.book("gpu: T4");
    lab.agent = None;
    eventually("it was flagged", || lab.show(id)["problem"].is_string());
    assert!(lab.show(id)["claim_by"].is_null());
    lab.start_agent("");
    eventually("it had to be claimed again", || lab.show(id)["claim_by"].is_string());
}

#[test]
#[ignore = "needs root"]
fn a_shared_card_is_locked_for_all_the_members() {
    let lab = SharedServer::start("[projects.course]\nmembers = ['ada', 'bob']", "policy = 'lock'");
    let id = &lab.book("gpu: T4");
    let access = || [ADA, BOB, BOB + 1].map(|uid| lab.can_open(uid, "dev/nvidia0"));
    eventually("it was ada's", || access() == [true, false, false]);
    lab.site.json(&["edit", id, "--share"]);
    eventually("it was the course's", || access() == [true, true, false]);
    lab.site.json(&["edit", id, "--share", "no"]);
    eventually("it was ada's again", || access() == [true, false, false]);
    lab.site.json(&["edit", id, "--share"]);
    eventually("it was the course's again", || access() == [true, true, false]);
    lab.site.json(&["cancel", id]);
    eventually("it was unlocked", || access() == [true; 3]);
}

#[test]
#[ignore = "needs root"]
fn unbooked_and_idle_are_told_apart() {
    let _turn = turn();
    let lab = SharedServer::start("", "");
    lab.book("gpu: T4");
    let bob = lab.work(BOB, "dev/nvidia1");
    lab.show_use([(0, &[]), (99, &[&bob])]);
    let cards = || {
        let listed = lab.site.json(&["free"]);
        [0, 1].map(|at| ["booked_by", "in_use", "used_by"].map(|key| listed["gpus"][at][key].to_string()).join(" "))
    };
    eventually("the use was known", || cards() == [r#""ada" false []"#, r#"null true ["bob"]"#]);
    let goal = "idleGPUs = 1, unbookedGPUs = 1, freeGPUs = 0";
    eventually("goals knew it", || lab.site.run(&["match", goal]).status == 0);
}

#[test]
#[ignore = "needs root"]
fn usage_sets_used_hours_against_booked_ones() {
    let _turn = turn();
    let lab = SharedServer::start("", "");
    let ada = lab.work(ADA, "dev/nvidia0");
    lab.show_use([(99, &[&ada]), (0, &[])]);
    eventually("the use was known", || lab.site.json(&["free"])["gpus"][0]["in_use"] == true);
    let id = &lab.book("2 T4");
    let hours = || {
        let row = lab.site.json(&["usage"])["rows"][0].clone();
        ["gpu_hours", "measured_gpu_hours", "used_gpu_hours"].map(|key| row[key].as_f64().unwrap_or_default())
    };
    eventually("some time had passed", || hours()[0] > 12.0 / 3600.0);
    lab.site.json(&["complete", id]);
    eventually("it was measured", || hours()[1] > 0.0);
    let [booked, measured, used] = hours();
    assert!(measured <= booked && (used / measured - 0.5).abs() < 0.01, "{:?}", hours());
}

#[test]
#[ignore = "needs root"]
fn the_owner_is_told_of_an_intruder_and_of_an_idle_card() {
    let _turn = turn();
    let mail = "[notices.mail]\nhost = '127.0.0.1'\nport = 1\nfrom = 'gpus@lab.example'\ndomain = 'lab.example'";
    let lab = SharedServer::start(&format!("idle_limit = '6s'\n{mail}"), "");
    let (id, _ada, _bob) = lab.with_intruder();
    for news in ["has someone else on its card", "has an idle card", "has lost an idle card"] {
        eventually(news, || lab.site.run(&["outbox"]).out.contains(&format!("Booking {id} {news}")));
    }
}
