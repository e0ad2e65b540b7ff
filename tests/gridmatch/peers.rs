//! Questions that travel among real brokers.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gridmatch::*;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::fixture::*;

/// A broker with its server.
pub struct Member {
    pub server: Server,
    pub site: Site,
}

impl Member {
    pub fn new(concepts: &str, federation: &str) -> Self {
        let site = Site::with(concepts);
        site.write("site.toml", format!("[federation]\nwait = '60s'\n{federation}"));
        site.json(&["configure", "site.toml"]);
        Self { server: site.serve(&[]), site }
    }

    pub fn of(node: &str) -> Self {
        Self::new(&format!("concept {node} : Node {{ cpus = 8 }}"), "")
    }

    pub fn knows(&self, name: &str, url: &str, confidence: u8) {
        self.site.json(&["peer", "add", name, url, "--confidence", &confidence.to_string()]);
    }

    fn matches(&self, goal: &str) -> Value {
        self.server.post("/v1/match", json!({ "goal": goal, "federated": true })).json()
    }
}

/// For each in the list, its fields with spaces between them.
pub fn rows(list: &Value, fields: &[&str]) -> Vec<String> {
    let row = |it: &Value| {
        Vec::from_iter(fields.iter().map(|key| it[key].as_str().map_or(it[key].to_string(), str::to_owned))).join(" ")
    };
    list.as_array().unwrap_or_else(|| panic!("no list: {list}")).iter().map(row).collect()
}

fn found(reply: &Value) -> Vec<String> {
    rows(&reply["matches"], &["name", "broker"])
}

fn heard(reply: &Value) -> Vec<String> {
    rows(&reply["peers"], &["broker", "status"])
}

#[test]
fn two_hops_count_only_if_both_confidences_are_high_enough_and_a_cycle_is_harmless() {
    let [a, b, c, d] = ["a1", "b1", "c1", "d1"].map(Member::of);
    a.knows("b", &b.server.url, 9);
    b.knows("c", &c.server.url, 9);
    b.knows("d", &d.server.url, 8);
    let reply = a.matches("Node");
    assert_eq!(found(&reply), ["a1 local", "b1 b", "c1 b/c"]);
    assert_eq!(heard(&reply), ["local answered", "b answered", "b/c answered", "b/d untrusted"]);
    assert_eq!(reply["peers"][3]["error"]["message"], "a confidence of 8 over 2 hops does not exceed 4");
    a.knows("b", &b.server.url, 2);
    assert_eq!(found(&a.matches("Node")), ["a1 local", "b1 b"]);

    // Now each knows all, itself too, and trust is no bound.
    let all = [("a", &a), ("b", &b), ("c", &c), ("d", &d)];
    for (_, member) in all {
        member.site.write("site.toml", "[federation]\nthreshold = 0\nhops = 200\nwait = '60s'");
        member.site.json(&["configure", "site.toml"]);
        all.iter().for_each(|(name, other)| member.knows(name, &other.server.url, 10));
    }
    let reply = a.matches("Node");
    assert_eq!(
        (found(&reply), &reply["counts"]["exact"]),
        (["a1 local", "b1 b", "c1 c", "d1 d"].map(String::from).into(), &json!(4))
    );
    assert_eq!(reply["peers"][1]["error"]["code"], "conflict");
}

#[test]
fn a_slow_peer_and_a_dead_one_are_named_and_hold_up_no_other() {
    let [a, quick, slow, dead] = ["a1", "q1", "s1", "d1"].map(Member::of);
    let never = Relay::to(&slow.server.url, |request, _| request.contains("summary") || (std::thread::park(), false).1);
    let gone = Relay::to(&dead.server.url, |request, _| request.contains("summary"));
    [("quick", &quick.server.url), ("slow", &never.url), ("dead", &gone.url)]
        .iter()
        .for_each(|(name, url)| a.knows(name, url, 5));
    a.site.write("site.toml", "[federation]\nwait = '4s'");
    a.site.json(&["configure", "site.toml"]);
    let outcome = a.site.run(&["match", "Node", "--federated"]);
    assert!(
        outcome.status == 0 && outcome.out.contains("Brokers: local, dead (no answer), quick, slow (no answer)."),
        "{}",
        outcome.out
    );
    assert!(outcome.err.contains("warning: slow did not answer") && outcome.out.contains("q1"), "{}", outcome.err);
}

#[test]
fn a_name_means_what_it_does_at_home_and_a_peer_that_lacks_it_says_so() {
    let tools = "class Raw : DocumentArgument\nclass Done : DocumentArgument\nclass Half : DocumentArgument\n";
    let tool = |name: &str, from: &str, to: &str| {
        format!("concept {name} : PosixActivity {{ concept {from} as input, concept {to} as output }}\n")
    };
    let a = Member::new(
        &format!(
            "{tools}{}{}concept a1 : Node {{ concept Linux }}",
            tool("first", "Raw", "Half"),
            tool("second", "Half", "Done")
        ),
        "",
    );
    let b = Member::new(
        &format!(
            "{tools}{}class Illumos : Solaris\nconcept b1 : Node {{ concept Illumos }}",
            tool("both", "Raw", "Done")
        ),
        "",
    );
    a.knows("b", &b.server.url, 5);
    let reply = a.matches("os: Illumos");
    assert_eq!(
        (found(&reply), heard(&reply)),
        (vec!["b1 b".into()], vec!["local refused".into(), "b answered".into()])
    );
    assert_eq!(a.matches("os: Ilumos")["error"]["code"], "unknown-name");

    a.site
        .write("own.ttl", "<urn:a:Illumos> <http://www.w3.org/2000/01/rdf-schema#subClassOf> <urn:gridmatch:Linux> .");
    a.site.json(&["load", "own.ttl"]);
    let reply = a.matches("os: Illumos");
    assert_eq!((&reply["counts"]["exact"], &reply["peers"][1]["error"]["code"]), (&json!(0), &json!("unknown-name")));
    assert_eq!(found(&a.matches("SELECT ?node { ?node gm:hasOperatingSystem [ a gm:Unix ] }")), ["a1 local", "b1 b"]);

    let reply = a.site.json(&["compose", "--have", "Raw", "--want", "Done", "--limit", "2", "--federated"]);
    assert_eq!(rows(&reply["workflows"], &["broker", "layers"]), ["b 1", "local 2"]);
}

#[test]
fn a_peer_reads_and_books_nothing_beyond_its_view() {
    let a = Member::of("a1");
    let b = Member::new(
        "concept lent : Node { cpus = 16, rack = 1 } concept kept : Node { cpus = 977, rack = 2, concept H100 }",
        "",
    );
    let (token, own) = (b.site.token("a", "peer"), b.site.json(&["book", "name = kept", "--for", "1h", "--key", "k"]));
    let added = a.site.json(&["peer", "add", "b", &b.server.url, "--peer-token", &token]);
    assert!(added["error"]["message"].as_str().unwrap().contains("no agreement with `a`"), "{added}");
    b.site.json(&["view", "create", "shared", "rack = 1"]);
    b.site.json(&["peer", "add", "a", "--view", "shared"]);
    a.site.json(&["peer", "add", "b", &b.server.url, "--peer-token", &token]);
    b.site.json(&["peer", "add", "a", "--confidence", "2"]);
    a.site.json(&["peer", "add", "b"]);
    assert_eq!(found(&a.matches("cpus >= 8")), ["a1 local", "lent b"]);
    assert!(!a.site.run(&["--json", "peer", "list"]).out.contains(&token));

    let journey = || json!({ "id": fastrand::u64(..).to_string(), "through": ["x"], "hops": 9, "weakest": 10, "threshold": 0, "scope": "", "milliseconds": 60000 });
    let ask = |route: &str, request: Value| {
        b.server.call(
            &token,
            &format!("POST /v1/federation/{route}"),
            json!({ "journey": journey(), "request": request }),
        )
    };
    let tell = |key: &Value, deed: Value| {
        b.server.call(
            &token,
            "POST /v1/federation/bookings",
            json!({ "journey": journey(), "route": [], "key": key, "deed": deed }),
        )
    };
    let told = [
        b.server.call(&token, "GET /v1/federation/summary", Value::Null),
        ask("matches", json!({ "goal": "cpus >= 900" })),
        ask("matches", json!({ "goal": "gpu: Gpu flex 9", "rank": "max(cpus)" })),
        ask("offers", json!({ "goal": "cpus >= 900 flex 9", "for": "1h" })),
        ask("quotes", json!({ "booking": { "goal": "Node", "for": "1h", "with": ["gpu: H100"] } })),
    ];
    let id = regex::Regex::new(r#""id":"\w+""#).unwrap();
    for reply in told {
        let text = id.replace_all(&reply.body, "");
        assert!(reply.status == 200 && !text.contains("kept") && !text.contains("977"), "{text}");
    }
    for request in [
        json!({ "goal": "Node", "view": "shared" }),
        json!({ "goal": "SELECT ?node { ?node ?p ?o . [] gm:totalCPUs 977 }" }),
    ] {
        assert_eq!(ask("matches", request).json()["findings"][0]["error"]["code"], "forbidden");
    }
    let reserve = |request: Value| tell(&json!("mine"), json!({ "reserve": request })).status;
    assert_eq!(
        [
            reserve(json!({ "goal": "gpu: H100", "for": "1h" })),
            reserve(json!({ "goal": "Node", "for": "1h", "user": "operator" }))
        ],
        [409, 403]
    );
    assert_eq!([&own["id"], &json!("k")].map(|key| tell(key, json!("cancel")).status), [404; 2]);
    assert_eq!(
        ["POST /v1/match", "GET /v1/bookings", "GET /sparql", "GET /v1/peers"]
            .map(|route| b.server.call(&token, route, Value::Null).status),
        [403; 4]
    );

    let offer = a.site.json(&["offer", "name = lent", "--for", "1h", "--federated"])["offers"][0]["id"].clone();
    b.site.json(&["view", "create", "shared", "rack = 3"]);
    assert!(a.site.run(&["accept", offer.as_str().unwrap()]).err.contains("lent is no longer shared"));
}

/// Generates a list with one item from each of the `groups`, in which bars separate the items.
fn one_of_each(groups: [&'static str; 3]) -> impl Strategy<Value = String> {
    groups.map(|group| prop::sample::select(Vec::from_iter(group.split('|')))).prop_map(|items| items.join(", "))
}

#[test]
fn a_summary_rules_a_peer_out_only_if_it_has_no_match_of_any_degree() {
    let a = Member::new(
        "concept all : Node { cpus = 4, cpus = 16, cpus = 64, 8 concept A100, 8 concept MI210 }",
        "period = '1h'",
    );
    let peer = Member::of("n");
    let home = a.site.open();
    let other = peer.site.open();
    let node = one_of_each([
        "cpus = 4|cpus = 16|cpus = 64|cost = 1",
        "concept Ubuntu|concept Unix|concept Windows|rack = 1",
        "2 concept A100|concept NvidiaGpu|4 concept MI210|room = 1",
    ]);
    let goal = one_of_each([
        "cpus >= 16|cpus < 16|cpus = 16|cpus > 16 flex 2|not cpus = 5",
        "gpu: Ampere|3 gpu: Gpu|gpu: AmdGpu|4 gpu: A100 flex 1|Node",
        "Node|(Node or os: Linux)",
    ]);
    let ruled_out = Cell::new(0);
    proptest!(seeded(8), |(goals in sequence(goal, 25), nodes in prop::collection::vec(node, 1..4))| {
        let concepts = nodes.iter().enumerate().map(|(at, parts)| format!("concept n{at} : Node {{ {parts} }}\n"));
        peer.site.write("site.concepts", concepts.collect::<String>());
        peer.site.json(&["load", "site.concepts"]);
        home.add_peer(&PeerRequest::new("p", &peer.server.url, 5)).unwrap();
        for goal in goals {
            let reply = matching(&home, &goal, |it| it.federated = true);
            if reply.peers[1].status == PeerStatus::RuledOut {
                assert_eq!(matching(&other, &goal, |_| {}).counts, Counts::default(), "{goal}");
                ruled_out.update(|count| count + 1);
            }
        }
    });
    assert!(ruled_out.get() > 30, "{ruled_out:?}");

    // One that is out of date turns no yes into a no.
    peer.site.write("site.concepts", "concept new : Node { concept H100 }");
    peer.site.json(&["load", "site.concepts"]);
    assert_eq!(found(&a.matches("gpu: Hopper")), ["new p"]);
}

#[test]
fn a_broker_asks_a_few_peers_keeps_the_one_that_answered_and_never_grows_its_degree() {
    let (a, asked) = (Member::new("", "neighbours = 2\nfanout = 1\nexploration = 0"), Arc::new(AtomicUsize::new(0)));
    let peers = ["Ubuntu", "Rocky", "Debian", "Suse"]
        .map(|system| Member::new(&format!("concept n : Node {{ concept {system} }}"), ""));
    for (at, peer) in peers.iter().enumerate() {
        let asked = asked.clone();
        // With no summary, none is ruled out.
        let relay = Relay::to(&peer.server.url, move |request, is_after| {
            !request.contains("summary") && (asked.fetch_add(is_after.into(), Ordering::SeqCst), true).1
        });
        a.knows(&format!("p{at}"), &relay.url, 5);
    }
    for (system, peer) in [("Debian", "p2"), ("Ubuntu", "p0"), ("Suse", "p3")] {
        assert_eq!(found(&a.matches(&format!("os: {system}"))), [format!("n {peer}")]);
        asked.store(0, Ordering::SeqCst);
        let again = a.matches(&format!("os: {system}"));
        assert_eq!(
            (asked.load(Ordering::SeqCst), heard(&again).iter().filter(|it| it.ends_with("not-asked")).count()),
            (1, 3)
        );
    }
    assert_eq!(
        rows(&a.site.json(&["peer", "list"])["peers"], &["name", "neighbour"]),
        ["p0 true", "p1 false", "p2 false", "p3 true"]
    );
}

#[test]
fn adaptive_neighbours_need_fewer_queries_and_steps_most_of_all_on_repetitive_jobs() {
    let reply = broker("").simulate_network(&NetworkRequest::default()).unwrap();
    let [fixed, adaptive, fixed_repetitive, repetitive] = &reply.scores[..] else { panic!() };
    assert_eq!((reply.brokers, reply.jobs), (300, 200));
    // Blind search draws one kind in thirty, and overshoots by less than a doubling round.
    assert!([fixed, fixed_repetitive].iter().all(|it| (27.0..58.0).contains(&it.queries)), "{reply:?}");
    assert!(
        repetitive.queries < adaptive.queries && adaptive.queries < fixed.queries && adaptive.steps < fixed.steps,
        "{reply:?}"
    );
    assert!(reply.scores.iter().all(|it| (it.parts - 1.0).abs() < 1e-9), "{reply:?}");
}

#[test]
#[ignore = "needs ../shared"]
fn grid5000_split_over_three_brokers_gives_the_same_matches_as_one() {
    let (members, whole) = ([(); 3].map(|()| Member::new("", "period = '1h'")), Site::new());
    let archive = crate::suites::unpacked("data/inventory/grid5000/grid5000-reference.tar.gz");
    let sites = walkdir::WalkDir::new(&archive).sort_by_file_name().into_iter().map(Result::unwrap);
    let sites: Vec<_> = sites.filter(|it| it.path().join("clusters").is_dir()).collect();
    assert!(sites.len() >= 6);
    for (folder, member) in sites.iter().zip(members.iter().cycle()) {
        [&member.site, &whole]
            .iter()
            .for_each(|site| _ = site.json(&["import", "grid5000", folder.path().to_str().unwrap()]));
    }
    members[1..].iter().zip(["b", "c"]).for_each(|(peer, name)| members[0].knows(name, &peer.server.url, 5));
    let (home, one) = (members[0].site.open(), whole.open());
    let goals = [
        "Node",
        "2 gpu: NvidiaGpu { memory >= 32GB }",
        "cpu: Aarch64",
        "memory >= 1TiB flex 3, prefer gpu: Gpu",
        "gpu: AmdGpu",
        "cpus >= 9000",
    ];
    for (goal, (limit, offset, rank)) in
        goals.iter().flat_map(|it| [(it, (10_000, 0, None)), (it, (7, 3, Some("memory, -cpus")))])
    {
        let [split, single] = [(&home, true), (&one, false)].map(|(broker, federated)| {
            let reply = matching(broker, goal, |it| {
                (it.federated, it.limit, it.offset, it.rank) = (federated, Some(limit), offset, rank.map(Into::into))
            });
            (
                reply.counts,
                Vec::from_iter(reply.matches.into_iter().map(|it| (it.name, it.site, it.degree, it.distance))),
            )
        });
        assert_eq!(split, single, "{goal}");
    }
    assert!(matching(&one, "Node", |_| {}).counts.exact > 600);
}
