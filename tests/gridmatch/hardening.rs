//! Input that is mangled, or made to hurt.

use std::io::Write;

use gridmatch::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::fixture::*;
use crate::request;

const PIECES: &[&str] = &[
    "",
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    "\"",
    "'",
    "\\",
    ",",
    ":",
    "=",
    "<",
    ">",
    "-",
    ".",
    "#",
    "\n",
    "\r",
    "\0",
    " ",
    "é",
    "İ",
    "𝟗",
    "?x",
    "${",
    "/",
    "not ",
    " or ",
    " flex 9 per ",
    "concept ",
];
const NUMBERS: &[&str] =
    &["0", "-1", "1e999", "1e-999", "nan", "inf", "4294967296", "9223372036854775807", "99999999999999999999999"];

/// One way to damage a text at some place in it. Lengths are in bytes.
#[derive(Clone, Debug)]
enum Damage {
    Truncate,
    Repeat { length: usize, times: usize },
    ReplaceNextNumber(&'static str),
    Replace { length: usize, piece: &'static str },
}

fn damage() -> impl Strategy<Value = Damage> {
    let length = || select(&[0_usize, 1, 4, 30][..]);
    prop_oneof![
        2 => (length(), select(PIECES)).prop_map(|(length, piece)| Damage::Replace { length, piece }),
        2 => select(NUMBERS).prop_map(Damage::ReplaceNextNumber),
        1 => (length(), 1..4_usize).prop_map(|(length, times)| Damage::Repeat { length, times }),
        1 => Just(Damage::Truncate),
    ]
}

fn mangled(original: &str, damages: Vec<(prop::sample::Index, Damage)>) -> String {
    let mut text = original.to_owned();
    for (place, damage) in damages {
        let start = text.floor_char_boundary(place.index(text.len() + 1));
        let span = |length: usize| start..text.floor_char_boundary(start + length);
        let next = |from: usize, is_digit: bool| {
            text[from..].find(|c: char| c.is_ascii_digit() == is_digit).map_or(text.len(), |at| from + at)
        };
        match damage {
            Damage::Truncate => text.truncate(start),
            Damage::Repeat { length, times } => {
                let copies = text[span(length)].repeat(times);
                text.insert_str(start, &copies);
            }
            Damage::ReplaceNextNumber(number) => {
                let first_digit = next(start, true);
                let digits = first_digit..next(first_digit, false);
                text.replace_range(digits, number);
            }
            Damage::Replace { length, piece } => {
                let replaced = span(length);
                text.replace_range(replaced, piece);
            }
        }
    }
    text
}

/// Checks that `read` accepts the `originals`, and that it blames the input if it refuses a mangled copy of one.
/// `GRIDMATCH_FUZZ=N` gives each parser N inputs, from the seed N.
fn fuzz(originals: &[&str], read: impl Fn(&str) -> Result<()>) {
    let rounds: u32 = std::env::var("GRIDMATCH_FUZZ").map_or(60, |it| it.parse().unwrap());
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(rounds.into()), ..seeded(rounds) };
    originals.iter().for_each(|text| read(text).unwrap_or_else(|error| panic!("{text}: {error}")));
    let damages = prop::collection::vec((any::<prop::sample::Index>(), damage()), 1..4);
    let texts = (0..originals.len(), damages).prop_map(|(at, damages)| mangled(originals[at], damages));
    proptest!(config, |(text in texts)| {
        if let Err(error) = read(&text) {
            prop_assert!(error.code().exit_status() < 3, "{}", error);
        }
    });
}

#[test]
fn mangled_goals_times_and_quantities_get_an_answer_or_an_error() {
    let lab = broker(
        "concept n1 : Node { cpus = 64, memory = 512GiB, 4 concept A100 { memory = 40GiB }, concept Ubuntu { version = 22.04 } }",
    );
    let goals = [
        "2 gpu: Ampere { memory >= 40GB flex 3 per 1GiB }, (os: Ubuntu { version >= 20.04 } or not cpus < 8), prefer name = \"n1\"",
        "concepts g : Goal { concept n : Node { constraint totalCPUs { bounds min=4 max=64 }\n os: <urn:gridmatch:Linux> } }",
    ];
    fuzz(&goals, |goal| lab.matches(&MatchRequest::new(goal)).map(drop));
    fuzz(&["sum(gpu.memory) / (2GiB + -cpus) * 1.5, utility(1, 2, 3)"], |rank| {
        lab.matches(request!("goal": "Node", "rank": rank)).map(drop)
    });
    let offer = |key: &str, text: &str| lab.offer(request!("goal": "Node", "for": "1h", key: text)).map(drop);
    let times = ["2027-03-05T10:00:00+01:00", "friday 9:30 pm", "in 1d12h", "5 March 2027 10:00", "tomorrow 12:00"];
    fuzz(&times, |time| offer("at", time));
    fuzz(&["1d 2h30m", "1.5 hours", "90s"], |length| offer("for", length));
    fuzz(&["1.5e1 GiB", "64G"], |size| offer("memory", size));
    fuzz(&["gpus >= 2, memory >= 64GiB"], |total| offer("total", total));
}

#[test]
fn mangled_concepts_and_rules_get_an_answer_or_an_error() {
    let empty = broker("");
    let check = |name: &str, text: &str| empty.check(&LoadRequest::new([File::new(name, text)])).map(drop);
    let concepts = [
        "class X : Solaris\nconcepts c : Node { concept n : Node { cpus = 4, memory = 1GiB\n 2 concept T4 as gpu { a = \"x\" }\n load = ce.load() } }",
        "concept t : PosixActivity { concept In : DocumentArgument as input { default = 2 }\n command = \"cat {In}\", duration = 2h }",
    ];
    fuzz(&concepts, |text| check("f.concepts", text));
    let rules = "@prefix e: <urn:e:>.\n[r: (?a e:p ?b) noValue(?a, e:q) sum(?b, 1.5, ?c) regex(?a, '(.)r.*', ?d) -> (?a e:r ?c) (?a e:s 'x'^^xsd:string)]\n-> (e:a e:p 2).";
    fuzz(&[rules], |text| check("f.rules", text));
}

#[test]
fn mangled_inventories_and_traces_get_an_answer_or_an_error() {
    let empty = broker("");
    let inventories = [
        (
            "slurm",
            "NodeName=DEFAULT Sockets=2\nNodeName=n[01-03,7] CPUs=8 RealMemory=1024 Gres=gpu:a100:2 State=DRAIN\nPartitionName=p Nodes=n[01-02]",
        ),
        (
            "slurm",
            "NodeName=n1 Arch=x86_64 CoresPerSocket=4\n   CPUAlloc=2 CPUTot=8 CPULoad=0.5\n   Gres=gpu:t4:2(S:0-1)\n   OS=Linux 5.4 #1\n   RealMemory=1024 State=MIXED",
        ),
        (
            "htcondor",
            "Machine = \"n1\"\nName = \"slot1@n1\"\nTotalCpus = 8\nTotalMemory = 1024\nTotalGPUs = 2\nGPUs_X = [ DeviceName = \"T4\"; GlobalMemoryMb = 15000 ]\nList = { 1, \"a\" }",
        ),
        ("csv", "name;cpus;memory (GiB);gpus\nn[1-2];8;1,5;2 x A100 + 1 x T4\n"),
    ];
    let nvidia = crate::inventory::nvidia_xml(&[(1, "T4")]) + "GPU0\t X \tNV2\n  MIG 1g.5gb Device 0: (UUID: MIG-1)\n";
    let amd = r#"{"card0": {"PCI Bus": "0000:03:00.0", "Unique ID": "0x1f"}} PID 7 is using 1 DRM device(s): 0"#;
    for (format, seed) in [("nvidia-smi", &*nvidia), ("rocm-smi", amd)] {
        fuzz(&[seed], |text| {
            let files = [File::new("f", text)];
            empty.import(request!("format": format, "files": files, "node": "n1", "dry_run": true)).map(drop)
        });
    }
    for (format, seed) in inventories {
        fuzz(&[seed], |text| {
            empty.import(request!("format": format, "files": [File::new("f", text)], "dry_run": true)).map(drop)
        });
    }
    let trace = "; MaxProcs: 16\n1 0 5 100 4 -1 -1 4 200 -1 1 1 1 -1 1 -1 -1 -1\n2 50 0 900 16 -1 -1 16 999 -1 1 2 1 -1 1 -1 -1 -1\n";
    fuzz(&[trace], |text| empty.simulate(request!("trace": File::new("t.swf", text))).map(drop));
}

fn nested(before: &str, open: &str, middle: &str, close: &str, after: &str) -> String {
    [before, &open.repeat(30_000), middle, &close.repeat(30_000), after].concat()
}

#[test]
fn what_nests_or_expands_without_bound_is_refused_within_a_cap_on_memory() {
    let mut site = Site::new();
    site.wrapper = ["sh", "-c", "ulimit -d 800000; exec \"$0\" \"$@\""].map(String::from).into();
    let rdf = |entities: String, text: &str| {
        format!(
            "<!DOCTYPE r [{entities}]><r:RDF xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#'><r:A><r:p>{text}</r:p></r:A></r:RDF>"
        )
    };
    let laughs: String = (0..12)
        .map(|at| format!("<!ENTITY e{} \"lol{}\">", at, format!("&e{};", at - 1).repeat(10 * usize::from(at > 0))))
        .collect();
    let wide = rdf(format!("<!ENTITY e \"{}\">", "a".repeat(100_000)), &"&e;".repeat(100_000));
    let inputs = [
        ("query -f", "q", nested("ASK{FILTER(", "(", "1", ")", ")}")),
        ("query -f", "q", nested("ASK{FILTER(", "!", "true", "", ")}")),
        ("query -f", "q", nested("ASK{FILTER(1<", "(", "1>0", ")", ")}")),
        ("query -f", "q", nested("ASK{", "<< ", "", "", "}")),
        ("query -f", "q", nested("ASK{?s ", ":p/", ":p", "", " ?o}")),
        ("query -f", "q", nested("ASK{", "{}UNION", "{}", "", "}")),
        ("query -f", "q", format!("ASK{{FILTER({}true{})}}", "!(".repeat(40), ")".repeat(40))),
        ("query -f", "q", format!("ASK{{FILTER({}'a'{})}}", "SUBSTR(".repeat(40), ",1)".repeat(40))),
        ("update -f", "u", nested("DELETE {} WHERE {FILTER(", "1+", "1", "", ")}")),
        ("match -f", "g", nested("", "(", "Node", ")", "")),
        ("match -f", "g", "gpu:Gpu,".repeat(7_000) + "Node"),
        ("load", "f.concepts", nested("", "concept Node {", "", "}", "")),
        ("load", "f.jsonld", nested("", "{\"urn:p\":", "1", "}", "")),
        ("load", "f.n3", nested("<a> <p> ", "{<a> <p> ", "1", "}", ".")),
        ("load", "f.rdf", rdf(laughs, "&e11;")),
        ("load", "f.rdf", wide.clone()),
        ("import glue", "f.xml", wide),
        ("import kubernetes", "f.yaml", nested("items: ", "[", "", "]", "")),
        ("import kubernetes", "f.json", nested("", "[", "", "]", "")),
        ("import slurm", "f.conf", nested("NodeName=", "n", "[1-999999]", "", " CPUs=1")),
    ];
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    member.write_all(&vec![b' '; 1 << 20]).unwrap();
    let bomb = ("load", "f.ttl.gz", member.finish().unwrap().repeat(4_000));
    for (command, name, bytes) in
        inputs.map(|(command, name, text)| (command, name, text.into_bytes())).into_iter().chain([bomb])
    {
        site.write(name, &bytes);
        let outcome = site.run(&command.split(' ').chain([name]).collect::<Vec<_>>());
        assert!(outcome.status == 2 && outcome.err.len() < 4_000, "{}: {}", bytes[..40].escape_ascii(), outcome.err);
    }
}

#[test]
fn long_data_and_usual_nesting_pass_the_bounds_on_sparql() {
    let (lab, many) =
        (broker(""), |text: &str| String::from_iter((0..3_000).map(|at| text.replace('N', &at.to_string()))));
    lab.update(&UpdateRequest::new(format!("INSERT DATA {{ {} }}", many(":s :p <http://x/N_(a)>, -N . ")))).unwrap();
    assert!(ask(&lab, &format!("VALUES (?o) {{ {} }} :s :p ?o FILTER(?o IN ({}1))", many("(-N)"), many("-N, "))));
    assert!(ask(&lab, &format!("FILTER(!(!({}'a'{} = 'a')))", "REPLACE(".repeat(10), ", 'b', 'c')".repeat(10))));
}

/// The evaluator's own planner would run far past the time limit on these.
#[test]
fn the_largest_patterns_are_answered() {
    let site = Site::with("concept a : Node { cpus = 4 } concept b : Node { cpus = 8 } concept c : Node {}");
    let many = |count: usize, text: &str| String::from_iter((0..count).map(|at| text.replace('#', &at.to_string())));
    for (pattern, names) in [
        (many(390, "OPTIONAL { ?n gm:totalCPUs ?c# } "), "a b c"),
        (format!("?n gm:totalCPUs {} ?c FILTER(?c7 > 4)", many(1_900, "?c#, ")), "b"),
        (format!("?n {} gm:totalCPUs 4", many(390, "gm:name/^gm:name/")), "a"),
        (format!("?n gm:totalCPUs ?c FILTER({} ?c = 8 || ?unbound)", many(1_600, "?c = #.5 || ")), "b"),
        (format!("?n gm:totalCPUs ?c FILTER({} (?c = 4 || ?c = 5))", many(1_400, "?c != #.5 && ")), "a"),
        (format!("FILTER EXISTS {{ ?n gm:totalCPUs {} 8 }}", many(1_900, "?c#, ")), "b"),
    ] {
        let query = format!("SELECT ?x {{ ?n a gm:Node ; gm:name ?x . {pattern} }} ORDER BY ?x");
        let outcome = site.run(&["query", "--format", "csv", &query]);
        assert_eq!(Vec::from_iter(outcome.out.lines().skip(1)).join(" "), names, "{}", outcome.err);
    }
}

#[test]
fn a_full_disk_is_an_error_that_loses_nothing() {
    let mut site = Site::with("concept n : Node { cpus = 1000 }");
    site.wrapper = ["sh", "-c", "trap '' XFSZ; ulimit -f 800; exec \"$0\" \"$@\""].map(String::from).into();
    let (server, request) = (site.serve(&[]), serde_json::json!({ "goal": "Node", "cpus": 1, "for": "1h" }));
    let replies = std::iter::repeat_with(|| server.post("/v1/bookings", request.clone()));
    let (booked, refusal) = replies.take(1_000).enumerate().find(|(_, reply)| reply.status != 201).unwrap();
    assert!(booked > 0 && refusal.json()["error"]["code"] == "storage", "{}", refusal.body);
    assert_eq!(server.get("/v1/bookings").json()["bookings"].as_array().unwrap().len(), booked);
    assert_eq!(server.get("/readyz").status, 503);
    drop(server);
    assert_eq!(site.open().bookings(&BookingsRequest::default()).unwrap().bookings.len(), booked);
}
