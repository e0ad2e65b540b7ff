//! A real server on loopback, and its clients.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use gridmatch::{Broker, File, LoadRequest, Options};
use serde_json::{Value, json};

pub const PHASE: Duration = Duration::from_secs(10);

pub struct Server {
    process: Child,
    pub url: String,
    folder: tempfile::TempDir,
}

pub struct Client(ureq::Agent, String);

impl Server {
    pub fn start(concepts: String, flags: &[&str]) -> Self {
        let request = LoadRequest::new([File::new("site.concepts", concepts)]);
        Self::start_after(|broker| _ = broker.load(&request).unwrap(), flags)
    }

    /// Starts a server on a database that `fill` has filled.
    pub fn start_after(fill: impl FnOnce(&Broker), flags: &[&str]) -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (mut options, database) = (Options::default(), folder.path().join("site.db"));
        options.database = Some(database.clone());
        fill(&Broker::open(options).unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_gridmatch"));
        command.args(["serve", "--json", "--listen", "127.0.0.1:0"]).args(flags).arg("--db").arg(database);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let url = lines.find_map(|line| Some(line.unwrap().split('"').nth(3)?.to_owned())).unwrap();
        Self { process, url, folder }
    }

    pub fn client(&self) -> Client {
        Client::of(&self.url)
    }

    pub fn database(&self) -> std::path::PathBuf {
        self.folder.path().join("site.db")
    }

    /// The bytes of its resident memory.
    pub fn memory(&self) -> u64 {
        let (mut system, id) = (sysinfo::System::new(), sysinfo::Pid::from_u32(self.process.id()));
        system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[id]), true);
        system.process(id).unwrap().memory()
    }

    /// The bytes of its database, with the write-ahead log.
    pub fn disk(&self) -> u64 {
        std::fs::read_dir(self.folder.path()).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

impl Client {
    pub fn of(url: &str) -> Self {
        Self(ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent(), url.to_owned())
    }

    pub fn post(&self, path: &str, body: &Value, status: u16) -> Value {
        let mut reply = self.0.post(format!("{}{path}", self.1)).send_json(body).unwrap();
        let answer = reply.body_mut().read_json().unwrap();
        assert_eq!(reply.status(), status, "{answer}");
        answer
    }

    pub fn get(&self, path: &str, user: &str) -> Value {
        let mut reply = self.0.get(format!("{}{path}", self.1)).header("gridmatch-user", user).call().unwrap();
        let answer = reply.body_mut().read_json().unwrap();
        assert_eq!(reply.status(), 200, "{answer}");
        answer
    }

    /// Reads a reply without parsing it. A request with a body is a POST.
    pub fn bytes(&self, path: &str, body: Option<&Value>) -> Vec<u8> {
        let url = format!("{}{path}", self.1);
        let mut reply = body.map_or_else(|| self.0.get(&url).call(), |body| self.0.post(&url).send_json(body)).unwrap();
        assert_eq!(reply.status(), 200);
        reply.body_mut().read_to_vec().unwrap()
    }

    /// The mean time of a match, with one after another for a whole phase.
    pub fn matches(&self, goal: &str) -> Duration {
        let request = json!({ "goal": goal, "rank": "memory" });
        assert_ne!(self.post("/v1/match", &request, 200)["counts"]["exact"], 0, "no node meets `{goal}`");
        let started = Instant::now();
        let count = (0..).take_while(|_| started.elapsed() < PHASE).map(|_| self.post("/v1/match", &request, 200));
        let count = count.count();
        started.elapsed() / count as u32
    }
}
