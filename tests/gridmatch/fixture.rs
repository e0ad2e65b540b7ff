//! A broker in memory, a site on disk, and a server.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use gridmatch::*;
use serde_json::Value;

pub const NOW: &str = "2027-03-01T08:00:00Z";

pub const TURTLE: &str = "@prefix gm: <urn:gridmatch:> . @prefix : <urn:gridmatch:user:> . @prefix ex: <urn:example:> .
    @prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
    @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n";

pub fn options() -> Options {
    let mut options = Options::default();
    (options.now, options.zone) = (Some(NOW.parse().unwrap()), Some("UTC".into()));
    options
}

pub fn reasoner(inference: Inference) -> Broker {
    let mut options = options();
    options.inference = inference;
    Broker::open(options).unwrap()
}

/// A broker that has loaded a concept file.
pub fn broker(concepts: &str) -> Broker {
    static FOUNDATION: std::sync::LazyLock<Broker> = std::sync::LazyLock::new(|| reasoner(Inference::Full));
    let broker = FOUNDATION.scratch().unwrap();
    load(&broker, "site.concepts", concepts);
    broker
}

/// Turtle gets the usual prefixes.
pub fn try_load(broker: &Broker, name: &str, text: &str) -> Result<Loaded> {
    let header = if name.ends_with(".ttl") { TURTLE } else { "" };
    broker.load(&LoadRequest::new([File::new(name, format!("{header}{text}"))]))
}

pub fn load(broker: &Broker, name: &str, text: &str) -> Loaded {
    try_load(broker, name, text).unwrap()
}

pub fn update(broker: &Broker, text: &str) -> UpdateReply {
    broker.update(&UpdateRequest::new(text)).unwrap()
}

pub fn matches(broker: &Broker, goal: &str) -> Matches {
    let mut request = MatchRequest::new(goal);
    request.limit = Some(10_000);
    broker.matches(&request).unwrap_or_else(|error| panic!("{goal}: {error}"))
}

/// The names of the exact matches, in order.
pub fn exact(broker: &Broker, goal: &str) -> Vec<String> {
    matches(broker, goal).matches.into_iter().filter(|it| it.degree == Degree::Exact).map(|it| it.name).collect()
}

/// Each row's values, with spaces between them and our namespaces left off, in order of text.
pub fn rows(broker: &Broker, query: &str) -> Vec<String> {
    let reply: Value = serde_json::from_str(
        &broker.query(&QueryRequest::new(query)).unwrap_or_else(|it| panic!("{query}: {it}")).body,
    )
    .unwrap();
    let variables = reply["head"]["vars"].as_array().unwrap();
    let short = |value: &Value| {
        value.as_str().unwrap_or("-").trim_start_matches("urn:gridmatch:").trim_start_matches("user:").to_owned()
    };
    let row = |row: &Value| {
        variables.iter().map(|name| short(&row[name.as_str().unwrap()]["value"])).collect::<Vec<_>>().join(" ")
    };
    let mut rows: Vec<_> = reply["results"]["bindings"].as_array().unwrap().iter().map(row).collect();
    rows.sort();
    rows
}

pub fn ask(broker: &Broker, pattern: &str) -> bool {
    !rows(broker, &format!("SELECT * {{ {pattern} }} LIMIT 1")).is_empty()
}

pub fn messages(warnings: &[Error]) -> String {
    warnings.iter().map(|it| format!("{it}\n{}\n", it.notes().join("\n"))).collect()
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A folder with a database in it, used through the binary.
pub struct Site(tempfile::TempDir);

pub struct Outcome {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Outcome {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {}{}", self.out, self.err))
    }
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap_or(-1), out, err }
    }
}

impl Site {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(concepts: &str) -> Self {
        let site = Self::new();
        site.write("site.concepts", concepts);
        site.json(&["load", "site.concepts"]);
        site
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn open(&self) -> Broker {
        self.open_at(NOW.parse().unwrap())
    }

    /// A new broker, as after a restart.
    pub fn open_at(&self, now: jiff::Timestamp) -> Broker {
        let mut options = options();
        (options.database, options.now) = (Some(self.path("site.db")), Some(now));
        Broker::open(options).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gridmatch"));
        command.current_dir(self.0.path()).args(arguments).env_clear().env("GRIDMATCH_DB", "site.db").env("TZ", "UTC");
        if !arguments.contains(&"--server") {
            command.env("GRIDMATCH_NOW", NOW);
        }
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }

    /// The JSON of a command that must succeed.
    pub fn json(&self, arguments: &[&str]) -> Value {
        let outcome = self.run(&[arguments, &["--json"]].concat());
        assert_eq!(outcome.status, 0, "{arguments:?}: {}{}", outcome.out, outcome.err);
        outcome.json()
    }

    pub fn serve(&self, flags: &[&str]) -> Server {
        let mut command = self.command(&[&["serve", "--json", "--listen", "127.0.0.1:0"], flags].concat());
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let url = lines.find_map(|line| Some(line.unwrap().split('"').nth(3)?.to_owned()));
        Server { process, url: url.expect("the server did not start") }
    }
}

/// Killed, with no warning, when dropped.
pub struct Server {
    process: Child,
    pub url: String,
}

pub struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub body: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("not JSON: {}", self.body))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub fn try_send(
    method: &str,
    url: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> std::result::Result<Reply, ureq::Error> {
    let request = headers
        .iter()
        .fold(ureq::http::Request::builder().method(method).uri(url), |it, (name, value)| it.header(*name, *value));
    let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let (head, mut body) = agent.run(request.body(body)?)?.into_parts();
    Ok(Reply { status: head.status.as_u16(), headers: head.headers, body: body.read_to_string()? })
}

impl Server {
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        try_send(method, &format!("{}{path}", self.url), headers, body.as_bytes()).unwrap()
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, &[("content-type", "application/json")], &body.to_string())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

pub fn try_import(broker: &Broker, format: &str, text: &str) -> Result<Loaded> {
    broker.import(&ImportRequest::new(format, [File::new("input", text)]))
}

/// A broker that has imported an inventory.
pub fn imported(format: &str, text: &str) -> Broker {
    let broker = broker("");
    try_import(&broker, format, text).unwrap_or_else(|error| panic!("{error}"));
    broker
}

pub fn names(found: &Matches) -> Vec<&str> {
    found.matches.iter().map(|it| it.name.as_str()).collect()
}

pub fn matching(broker: &Broker, goal: &str, adjust: impl FnOnce(&mut MatchRequest)) -> Matches {
    let mut request = MatchRequest::new(goal);
    adjust(&mut request);
    broker.matches(&request).unwrap_or_else(|error| panic!("{goal}: {error}"))
}

pub fn booking(goal: &str, duration: &str, adjust: impl FnOnce(&mut BookingRequest)) -> BookingRequest {
    let mut request = BookingRequest::new(goal, duration);
    adjust(&mut request);
    request
}

/// Activities as a concept file, from `name: In In > Out[] / property = value; …`. `Sub<Base` puts a type under another.
pub fn tools(list: &str) -> String {
    let argument = |word: &str, role: &str| {
        let (class, base) =
            word.trim_end_matches("[]").split_once('<').unwrap_or((word.trim_end_matches("[]"), "Argument"));
        format!("concept {class} : {base} as {role} {{ collection = {} }}\n", word.ends_with("[]"))
    };
    let tool = |text: &str| {
        let (signature, properties) = text.split_once(" / ").unwrap_or((text, ""));
        let (name, (inputs, outputs)) =
            signature.split_once(':').map(|(name, rest)| (name, rest.split_once('>').unwrap())).unwrap();
        let arguments = [(inputs, "input"), (outputs, "output")];
        let arguments =
            arguments.iter().flat_map(|(words, role)| words.split_whitespace().map(|it| argument(it, role)));
        format!("concept {} : Activity {{\n{}{properties}\n}}\n", name.trim(), arguments.collect::<String>())
    };
    list.split(';').map(tool).collect()
}

pub fn composing(broker: &Broker, have: &str, want: &str, adjust: impl FnOnce(&mut ComposeRequest)) -> Workflows {
    let mut request = ComposeRequest::new(have.split_whitespace(), want.split_whitespace());
    adjust(&mut request);
    broker.compose(&request).unwrap_or_else(|error| panic!("{have} to {want}: {error}"))
}

/// Any request, from its JSON.
#[macro_export]
macro_rules! request {
    ($($fields:tt)*) => {
        &serde_json::from_value(serde_json::json!({ $($fields)* })).unwrap()
    };
}

/// A time on the day of `NOW`.
pub fn at(time: &str) -> jiff::Timestamp {
    format!("2027-03-01T{time}Z").parse().unwrap()
}

/// `10:00` on the day of `NOW`, and `03-02 10:00` on another.
pub fn clock(time: jiff::Timestamp) -> String {
    time.strftime("%m-%d %H:%M").to_string().trim_start_matches("03-01 ").to_owned()
}

pub fn book_at(broker: &Broker, goal: &str, time: &str, duration: &str) -> Result<Booking> {
    broker.book(&booking(goal, duration, |it| it.at = Some(time.into())))
}

pub fn configure(broker: &Broker, toml: &str) -> Result<Configured> {
    broker.configure(&ConfigureRequest::new(File::new("site.toml", toml)))
}

pub fn configured(concepts: &str, toml: &str) -> Broker {
    let broker = broker(concepts);
    configure(&broker, toml).unwrap_or_else(|error| panic!("{error}"));
    broker
}

pub fn nodes(allocations: &[Allocation]) -> String {
    allocations.iter().map(|it| &*it.node).collect::<Vec<_>>().join(" ")
}

pub fn balance(broker: &Broker, account: &str) -> i64 {
    broker.accounts(request!("account": account)).unwrap().accounts[0].balance
}

pub fn refusal<T: std::fmt::Debug>(outcome: Result<T>) -> Code {
    outcome.unwrap_err().code()
}
