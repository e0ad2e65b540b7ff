//! Goals against nodes. M1 and so on are cases that users of other schedulers have met.

use gridmatch::*;

use crate::fixture::*;

const NONE: [&str; 0] = [];

fn remarks(found: &Match) -> String {
    found.clauses.iter().filter_map(|clause| clause.remark.clone()).collect::<Vec<_>>().join("; ")
}

fn refusal(broker: &Broker, goal: &str) -> Error {
    broker.matches(&MatchRequest::new(goal)).unwrap_err()
}

fn ranked(broker: &Broker, goal: &str, rank: &str) -> Vec<(String, Vec<Option<f64>>)> {
    matching(broker, goal, |it| it.rank = Some(rank.into())).matches.into_iter().map(|it| (it.name, it.rank)).collect()
}

#[test]
fn m1_gpu_memory_is_that_of_one_device_in_the_unit_that_was_written() {
    let broker = broker(
        "concept n1 : Node { concept Gpu { memory = 23028MiB } }\n concept n2 : Node { 8 concept Gpu { memory = 16GiB } }",
    );
    assert_eq!(exact(&broker, "gpu { memory >= 24GB }"), ["n1"]);
    assert_eq!(exact(&broker, "gpu { memory >= 24GiB }"), NONE);
    assert_eq!(exact(&broker, "gpu { memory >= 40GB }"), NONE);
    assert!(remarks(&matches(&broker, "gpu { memory >= 24GiB flex 1 }").matches[0]).contains("short by 1548MiB"));
}

#[test]
fn m2_versions_compare_by_component() {
    let broker = broker(
        "concept a : Node { concept Ubuntu { version = 9.10 }, concept Cuda { version = 12.2 } }
         concept b : Node { concept Ubuntu { version = 20.04, kernel = 6.8.0-45-generic }, concept Cuda { version = 12.10 } }
         concept c : Node { concept Ubuntu { version = 22.04.3 } }
         concept d : Node { concept Rocky { version = 9 } }",
    );
    load(&broker, "numbers.ttl", ":e a gm:Node ; gm:name 'e' ; gm:hasSoftware [ a gm:Cuda ; gm:version 12.10 ] .");
    assert_eq!(exact(&broker, "os: Ubuntu { version >= 20.04 }"), ["b", "c"]);
    assert_eq!(exact(&broker, "os { version = 22.04 }"), ["c"]);
    assert_eq!(exact(&broker, "software: Cuda { version >= 12.9 }"), ["b", "e"]);
    assert_eq!(exact(&broker, "os { kernel >= 5.15 }"), ["b"]);
}

#[test]
fn m3_a_model_is_recognised_by_its_whole_name_and_an_unknown_one_is_kept() {
    let node = |(name, model): (&str, &str)| {
        let gpu = serde_json::json!({ "nvidia0": { "vendor": "Nvidia", "model": model } });
        let node =
            serde_json::json!({ "type": "node", "uid": name, "architecture": { "nb_cores": 8 }, "gpu_devices": gpu });
        File::new(format!("{name}.json"), node.to_string())
    };
    let cards =
        [("a", "A10"), ("b", "A100-SXM4-40GB"), ("c", "A100-SXM4-80GB"), ("d", "L4"), ("e", "L40S"), ("z", "Z900")];
    let broker = broker("");
    let imported = broker.import(&ImportRequest::new("grid5000", cards.map(node))).unwrap();
    assert_eq!(imported.warnings.iter().map(Error::code).collect::<Vec<_>>(), [Code::Unclassified]);
    assert!(imported.warnings[0].message().contains("Z900"));
    for (goal, names) in [("A10", &["a"][..]), ("L4", &["d"]), ("A100", &["b", "c"]), ("Ampere", &["a", "b", "c"])] {
        assert_eq!(exact(&broker, &format!("gpu: {goal}")), names);
    }
    assert_eq!(exact(&broker, "gpu: NvidiaGpu").len(), 6);

    load(&broker, "new.concepts", "class Z900 : Hopper");
    assert_eq!(exact(&broker, "gpu: Hopper"), ["z"]);
}

#[test]
fn m4_every_clause_must_hold_and_a_misspelling_is_an_error() {
    let broker = broker(
        "concept n1 : Node { memory = 32GiB, concept L40S }
         concept n2 : Node { memory = 128GiB, concept L40S }
         concept n3 : Node { memory = 256GiB }",
    );
    assert_eq!(exact(&broker, "gpu: L40S, memory >= 64GiB"), ["n2"]);
    let error = refusal(&broker, "gpu: L40S, memroy >= 64GiB");
    assert_eq!(error.to_string(), "goal:1:12: `memroy` is not a known property; did you mean `memory`?");
}

#[test]
fn m5_device_clauses_take_distinct_devices_in_either_order() {
    let broker = broker(
        "concept two : Node { concept H100, concept T4 }\n concept one : Node { concept H100 }\n concept many : Node { 31 concept L4 }",
    );
    assert_eq!(exact(&broker, "gpu: Gpu, gpu: Hopper"), ["two"]);
    assert_eq!(exact(&broker, "gpu: Hopper, gpu: Gpu"), ["two"]);
    assert_eq!(exact(&broker, "gpu: Hopper or gpu: T4, gpu: H100"), ["two"]);
    assert_eq!(exact(&broker, "32 gpu: L4"), NONE);
    assert_eq!(remarks(&matches(&broker, "32 gpu: L4 flex 1").matches[0]), "has 31 such, short by 1");
}

#[test]
fn m6_numbers_compare_by_value_and_keep_their_spelling() {
    let broker = broker("");
    let loaded = load(
        &broker,
        "cpus.ttl",
        ":n1 a gm:Node ; gm:name 'n1' ; gm:totalCPUs '08'^^xsd:integer . :n2 a gm:Node ; gm:name 'n2' ; gm:totalCPUs '8'^^xsd:int .
         :n3 a gm:Node ; gm:name 'n3' ; gm:totalCPUs '8' .",
    );
    assert_eq!(exact(&broker, "cpus = 8"), ["n1", "n2"]);
    assert!(messages(&loaded.warnings).contains(":n3, is not a number"));
    assert!(messages(&matches(&broker, "cpus = 8").warnings).starts_with("n3: `cpus`"));
    let mut text = Vec::new();
    broker.export(&ExportRequest::default(), &mut text).unwrap();
    let copy = crate::fixture::broker("");
    load(&copy, "copy.ttl", &String::from_utf8(text).unwrap());
    assert!(ask(&copy, ":n1 gm:totalCPUs '08'^^xsd:integer . :n2 gm:totalCPUs '8'^^xsd:int . :n3 gm:totalCPUs '8'"));
}

#[test]
fn a_node_has_the_degree_of_its_worst_verdict() {
    let broker = broker(
        "concept solaris : Node { concept Solaris { version = 10 } }\n concept unix : Node { concept Unix }
         concept blank : Node { }\n concept linux : Node { concept Linux }",
    );
    let degrees =
        |goal| matches(&broker, goal).matches.iter().map(|it| format!("{} {}", it.name, it.degree)).collect::<Vec<_>>();
    assert_eq!(degrees("os: Solaris"), ["solaris exact", "unix general", "blank possible"]);
    assert_eq!(degrees("os: Solaris flex 5"), ["solaris exact", "unix general", "blank possible", "linux near"]);
    assert_eq!(degrees("not os: Solaris"), ["linux exact", "blank possible", "unix possible"]);
    assert_eq!(degrees("os: Solaris or os: Linux"), ["linux exact", "solaris exact", "unix general", "blank possible"]);
    assert_eq!(degrees("os: Solaris, gpu: Gpu"), NONE, "a node that lists no GPU has none");
}

#[test]
fn being_a_microarchitecture_is_not_running_its_code() {
    let broker = broker(
        "concept z3 : Node { concept Zen3 }\n concept z4 : Node { concept Zen4 }\n concept z2 : Node { concept Zen2 }",
    );
    assert_eq!(matches(&broker, "cpu: Zen4").matches.len(), 1);
    assert_eq!(exact(&broker, "cpu { runsCodeFor = Zen3 }"), ["z3", "z4"]);
}

#[test]
fn bounds_in_one_pair_of_braces_hold_for_one_individual() {
    let broker =
        broker("concept n : Node { concept A100 { memory = 40GiB }, concept T4 { memory = 80GiB }, concept Ubuntu }");
    assert_eq!(exact(&broker, "gpu: A100 { memory >= 80GiB }"), NONE);
    assert_eq!(exact(&broker, "gpu: A100, gpu { memory >= 80GiB }, os: Linux, os: Ubuntu"), ["n"]);
}

#[test]
fn equals_are_ordered_by_preference_then_rank_then_name() {
    let broker = broker(
        "concept d : Node { cpus = 8, memory = 8GiB, 2 concept T4 { memory = 16GiB } }\n concept c : Node { cpus = 8, memory = 4GiB }
         concept b : Node { cpus = 4, memory = 4GiB, concept H100 { memory = 80GiB } }\n concept a : Node { }",
    );
    let names = |goal, rank| ranked(&broker, goal, rank).into_iter().map(|it| it.0).collect::<String>();
    assert_eq!(names("Node", "cpus"), "cdba");
    assert_eq!(names("Node", "-cpus"), "bcda", "an unknown value comes last either way");
    assert_eq!(names("Node", "cpus, memory"), "dcba");
    assert_eq!(names("prefer gpu: Hopper", "count(gpu)"), "bdac");
    assert_eq!(ranked(&broker, "name = d", "sum(gpu.memory) / 1GiB, 1 + cpus * 2")[0].1, [Some(32.0), Some(17.0)]);
}

#[test]
fn counts_cover_all_nodes_whatever_the_limit() {
    let found = broker("30 concept n : Node { cpus = 4 }").matches(&MatchRequest::new("cpus >= 4")).unwrap();
    assert_eq!((found.counts.exact, found.matches.len()), (30, 10));
}

#[test]
fn individuals_that_are_the_same_count_once() {
    let broker = broker("");
    load(&broker, "same.ttl", ":n a gm:Node ; gm:hasGpu :g1, :g2 ; owl:sameAs ex:n . :g1 owl:sameAs :g2 .");
    assert_eq!((matches(&broker, "gpu: Gpu").counts.exact, matches(&broker, "2 gpu: Gpu").counts.exact), (1, 0));
}

#[test]
fn a_users_terms_work_by_prefix_or_unique_local_name_and_ours_win_a_tie() {
    let broker = broker("concept ours : Node { concept Debian }");
    load(
        &broker,
        "a.ttl",
        "ex:Debian rdfs:subClassOf gm:Linux . ex:Rack a owl:Class . ex:n a gm:Node ; gm:name 'theirs' ; ex:row 7 ; gm:hasOperatingSystem [ a ex:Debian ] .",
    );
    assert_eq!(exact(&broker, "os: Debian"), ["ours"]);
    assert_eq!(exact(&broker, "os: ex:Debian, row >= 7"), ["theirs"]);
    load(&broker, "b.ttl", ":Rack a owl:Class .");
    assert_eq!(refusal(&broker, "Rack").help(), Some("write :Rack or ex:Rack"));
}

#[test]
fn a_goal_that_cannot_mean_anything_says_what_to_write() {
    let broker = broker("");
    for (goal, advice) in [
        ("memory >= 64", "needs a unit"),
        ("cpu: A100", "write `gpu: A100`"),
        ("gpu >= 4", "`4 gpu: Gpu`"),
        ("gpu: Ampre", "did you mean `Ampere`"),
        ("cpus: Zen3", "has values, not parts"),
        ("SELECT ?x { ?x a gm:Node }", "projects ?node or ?activity"),
    ] {
        let error = refusal(&broker, goal);
        assert!(format!("{error} {:?}", error.help()).contains(advice), "{goal}: {error:?}");
        assert_eq!(error.code().exit_status(), 2);
    }
}

#[test]
fn the_rows_of_a_sparql_goal_are_its_exact_matches() {
    let broker = broker("concept a : Node { cpus = 4 }\n concept b : Node { cpus = 9 }");
    assert_eq!(
        exact(&broker, "# big ones\nPREFIX x: <urn:gridmatch:>\nselect ?node { ?node x:totalCPUs ?c FILTER(?c > 8) }"),
        ["b"]
    );
}
