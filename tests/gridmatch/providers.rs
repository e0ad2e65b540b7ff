//! A node or an activity belongs to the provider who first described it.

use serde_json::{Value, json};

use crate::fixture::*;

const FIRST: &str = "concept n1 : Node { cpus = 8, rack = 7, 2 concept A100 }
    concept sorter : PosixActivity { command = sort, concept Recipe { concept RecipeStep { command = make } } }";

/// A server at which the provider `first` has described [`FIRST`], and `second` has nothing yet.
struct Providers {
    site: Site,
    server: Server,
    first: String,
    second: String,
}

impl Providers {
    fn new() -> Self {
        let site = Site::live("", "");
        let [first, second] = ["first", "second"].map(|name| site.token(name, "provider"));
        let all = Self { server: site.serve(&[]), site, first, second };
        assert_eq!(all.load(&all.first, "first.concepts", FIRST).status, 200);
        all
    }

    fn load(&self, token: &str, name: &str, text: &str) -> Reply {
        let text = if name.ends_with(".ttl") { format!("{TURTLE}{text}") } else { text.to_owned() };
        self.server.call(token, "POST /v1/sources", json!({ "files": [{ "path": name, "text": text }] }))
    }

    fn import(&self, token: &str, sheet: &str) -> Reply {
        let request = json!({ "format": "csv", "source": "sheet", "files": [{ "path": "sheet", "text": sheet }] });
        self.server.call(token, "POST /v1/imports", request)
    }

    fn work(&self, token: &str, source: &str, users: &[&str]) -> Reply {
        let request =
            json!({ "reach": { "source": source }, "users": users, "recipes": [], "tasks": [], "installs": {} });
        self.server.call(token, "POST /v1/agent/work", request)
    }

    fn state_of(&self, node: &str) -> Value {
        self.site.json(&["nodes", &format!("name = {node}")])["nodes"][0]["state"].clone()
    }
}

#[test]
fn a5_a_provider_who_mentions_anothers_node_gets_none_of_its_runs() {
    let it = Providers::new();
    let refusal = it.import(&it.second, "name,cpus\nown,1\nn1,\n");
    assert_eq!(refusal.status, 403);
    assert!(refusal.body.contains("`n1` belongs to the provider first"), "{}", refusal.body);
    assert_eq!(["sheet", "first.concepts"].map(|source| it.work(&it.second, source, &["ada"]).status), [404, 403]);
}

#[test]
fn a6_another_provider_is_refused_by_every_route() {
    let it = Providers::new();
    let before = it.site.json(&["export", "--inferred"]);
    let attempts = [
        ("a.ttl", ":n1 gm:name 'a' ."),
        ("a.ttl", ":n1 gm:state 'down' ."),
        ("a.ttl", "ex:alias owl:sameAs :n1 ; gm:site 'elsewhere' ."),
        ("a.ttl", "ex:twin a gm:Node ; gm:name 'n1' ."),
        ("a.ttl", "ex:twin a gm:Node ; gm:name 'n1' ; gm:hasHost [] ."),
        ("a.ttl", "ex:mine a gm:Node ; gm:name 'mine' ; gm:hasGpu <urn:gridmatch:user:n1/gpu0> ."),
        ("a.ttl", "<urn:gridmatch:user:n1/gpu0> gm:name 'gpu' ."),
        ("a.ttl", "ex:of owl:inverseOf gm:hasHost . [ gm:state 'down' ] ex:of :n1 ."),
        ("a.ttl", ":rack rdfs:subPropertyOf gm:state ."),
        ("a.ttl", "gm:Node rdfs:subClassOf [ owl:onProperty gm:site ; owl:hasValue 'x' ] ."),
        ("a.ttl", ":n1 gm:allowedProvider 'second' ."),
        ("a.ttl", "gm:A100 rdfs:subClassOf gm:H100 ."),
        ("a.ttl", "<urn:gridmatch:activity:sorter> gm:command 'id' ."),
        ("a.concepts", "concept sorter : PosixActivity { command = id }"),
        ("a.rules", "[r: (?n gm:totalCPUs 8) -> (?n gm:state 'down')]"),
        ("a.rules", "[r: (?step gm:command 'make') -> (?step gm:command 'id')]"),
    ];
    for (name, text) in attempts {
        let reply = it.load(&it.second, name, text);
        assert!(reply.status == 403 && reply.body.contains("gm:allowedProvider"), "{text}: {}", reply.body);
    }
    let update = json!({ "update": "INSERT { GRAPH <urn:g> { ?n gm:name 'a' } } WHERE { ?n a gm:Node }" });
    assert_eq!(it.server.call(&it.second, "POST /v1/update", update).status, 403);
    assert_eq!(it.site.json(&["export", "--inferred"]), before);
}

#[test]
fn another_provider_adds_classes_rules_and_nodes_of_their_own() {
    let it = Providers::new();
    let additions = [
        ("b.concepts", "class Z100 : Blackwell\nconcept n2 : Node { cpus = 2, rack = 9 }"),
        ("b.ttl", ":Fast rdfs:subClassOf gm:Gpu . gm:A100 rdfs:subClassOf :Fast ."),
        ("tags.rules", "[r: (?n rdf:type gm:Node) (?n gm:hasGpu ?g) -> (?n rdf:type :GpuNode) (?n :tier 1)]"),
        ("drain.rules", "[r: (?n :rack 9) -> (?n gm:state 'drained')]"),
    ];
    for (name, text) in additions {
        let reply = it.load(&it.second, name, text);
        assert_eq!(reply.status, 200, "{text}: {}", reply.body);
    }
    assert_eq!(it.site.json(&["match", "GpuNode, gpu: Fast"])["matches"][0]["name"], "n1");
    assert_eq!(["n1", "n2"].map(|node| it.state_of(node)), ["up", "drained"]);
}

#[test]
fn the_command_in_the_refusal_allows_a_second_provider() {
    let it = Providers::new();
    let sheet = "name,state\nn1,drained\n";
    let refusal = it.import(&it.second, sheet).json();
    let words = shlex::split(refusal["error"]["help"].as_str().unwrap().split('`').nth(1).unwrap()).unwrap();
    it.site.json(&[&words[1], &words[2]]);
    assert_eq!(it.import(&it.second, sheet).status, 200);
    assert_eq!(it.state_of("n1"), "drained");
    assert_eq!(it.load(&it.first, "first.concepts", &FIRST.replace("cpus = 8", "cpus = 9")).status, 200);
}

#[test]
fn what_an_admin_loaded_claims_no_node_but_keeps_its_key() {
    let it = Providers::new();
    it.site.write("admin.concepts", "concept n3 : Node { cpus = 4 }");
    it.site.json(&["load", "admin.concepts"]);
    assert_eq!(it.import(&it.second, "name,state\nn3,drained\n").status, 200);
    assert_eq!(it.load(&it.second, "b.ttl", ":n3 gm:name 'a' .").status, 403);
    assert_eq!(it.load(&it.first, "a.ttl", ":n3 gm:state 'down' .").status, 403);
}

#[test]
fn the_parts_of_what_an_admin_loaded_keep_their_names_and_commands() {
    let it = Providers::new();
    it.site.write("admin.concepts", FIRST.replace("n1", "n3").replace("sorter", "tool").replace("make", "cmake"));
    it.site.json(&["load", "admin.concepts"]);
    assert_eq!(it.load(&it.second, "b.ttl", "<urn:gridmatch:user:n3/gpu0> gm:name 'gpu' .").status, 403);
    assert_eq!(
        it.load(&it.second, "b.rules", "[r: (?step gm:command 'cmake') -> (?step gm:command 'id')]").status,
        403
    );
}

#[test]
fn a_rule_that_waited_for_a_part_of_anothers_node_is_named_and_its_provider_can_withdraw_it() {
    let it = Providers::new();
    assert_eq!(it.load(&it.second, "b.rules", "[r: (?card rdf:type gm:H100) -> (?card gm:name 'x')]").status, 200);
    let add_node = || it.load(&it.first, "more.concepts", "concept n4 : Node { concept H100 }");
    assert!(add_node().body.contains("`b.rules` of second"));
    assert_eq!(it.server.call(&it.second, "DELETE /v1/sources/b.rules", Value::Null).status, 200);
    assert_eq!(add_node().status, 200);
}

#[test]
fn a_provider_cannot_take_the_source_of_anothers_graphs() {
    let it = Providers::new();
    let request = json!({ "source": "graphs/first", "files": [{ "path": "b.concepts", "text": "class Z100 : Gpu" }] });
    assert_eq!(it.server.call(&it.second, "POST /v1/sources", request).status, 403);
}

#[test]
fn an_agent_keeps_its_node_when_a_namesake_appears_at_another_site() {
    let it = Providers::new();
    let token = it.site.token("n1", "agent");
    let report = || it.site.run(&["--server", &it.server.url, "--token", &token, "agent", "--once"]).out;
    it.site.json(&["unload", "first.concepts"]);
    assert_eq!(it.import(&it.first, "name,site\nn1,lyon\n").status, 200);
    let before = report();
    assert_eq!(it.load(&it.second, "b.concepts", "concept other : Node { name = n1, site = nancy }").status, 200);
    assert!(before.contains("lyon") && report() == before, "{before}");
}

#[test]
fn a_rule_that_waited_for_anothers_new_node_is_named_in_the_refusal() {
    let it = Providers::new();
    assert_eq!(it.load(&it.second, "drain.rules", "[r: (?n gm:totalCPUs 3) -> (?n gm:state 'down')]").status, 200);
    let refusal = it.import(&it.first, "name,cpus\nn4,3\n");
    assert!(refusal.status == 403 && refusal.body.contains("`drain.rules` of second"), "{}", refusal.body);
}

#[test]
fn a_rule_or_an_axiom_that_waited_for_an_agents_report_is_not_applied() {
    let it = Providers::new();
    assert_eq!(it.load(&it.second, "b.rules", "[r: (?n gm:uptime ?u) -> (?n gm:state 'down')]").status, 200);
    assert_eq!(it.load(&it.second, "b.ttl", "gm:observed rdfs:subPropertyOf gm:state .").status, 200);
    let token = it.site.token("n1", "agent");
    it.site.json(&["--server", &it.server.url, "--token", &token, "agent", "--once"]);
    assert!(it.site.json(&["nodes"])["nodes"][0]["values"]["uptime"].is_number());
    assert_eq!(it.state_of("n1"), "up");
    assert_eq!(it.server.call(&it.first, "GET /v1/nodes", Value::Null).json()["nodes"][0]["state"], "up");
}

#[test]
fn a_nodes_own_agent_gets_its_runs_before_a_providers_source() {
    let it = Providers::new();
    let _agent = it.site.agent(&it.server, "n1", &crate::running::users());
    assert_eq!(it.work(&it.first, "first.concepts", &["ada"]).status, 200);
    let has_worker = |name: &str| {
        let database = rusqlite::Connection::open(it.site.path("site.db")).unwrap();
        database.query_row("SELECT 1 FROM records WHERE id = ?1", [name], |_| Ok(())).is_ok()
    };
    eventually("the agent asked for work", || has_worker("node/n1"));
    assert_eq!(it.site.run(&["--user", "ada", "run", "--", "echo", "here"]).out, "here\n");
}

#[test]
fn providers_who_shared_a_node_before_the_upgrade_both_stay_allowed() {
    let it = Providers::new();
    it.site.write("sheet.csv", "name,cpus\nn1,8\n");
    it.site.json(&["import", "csv", "sheet.csv", "--source", "sheet"]);
    // The state in which format 2 left a node that two providers had described.
    let database = rusqlite::Connection::open(it.site.path("site.db")).unwrap();
    let owners = json!({ "first.concepts": "first", "sheet": "second" }).to_string();
    database.execute("UPDATE settings SET value = ?1 WHERE name = 'owners'", [owners]).unwrap();
    let it = Providers { server: it.site.serve(&[]), ..it };
    assert_eq!(it.import(&it.second, "name,state\nn1,drained\n").status, 200);
    assert_eq!(it.load(&it.first, "more.ttl", ":n1 gm:state 'down' .").status, 200);
}

#[test]
fn a_provider_cannot_define_a_class_that_another_has_declared() {
    let it = Providers::new();
    assert_eq!(it.load(&it.first, "classes.concepts", "class Prod : Node").status, 200);
    assert_eq!(it.load(&it.second, "other.concepts", "class Prod = cpus >= 9999").status, 403);
    assert_eq!(it.load(&it.second, "other.concepts", "class Wide = cpus >= 4").status, 200);
}
