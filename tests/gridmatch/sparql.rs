//! What is particular to our store in queries and updates, and their limits.

use std::time::Duration;

use gridmatch::*;

use crate::fixture::*;

fn limited(adjust: impl FnOnce(&mut Options)) -> Broker {
    let mut options = options();
    adjust(&mut options);
    Broker::open(options).unwrap()
}

fn refusal(broker: &Broker, query: &str) -> Error {
    broker.query(&QueryRequest::new(query)).unwrap_err()
}

#[test]
fn asserted_facts_can_be_queried_alone() {
    let broker = broker("concept n : Node { concept H100 }");
    let mut request = QueryRequest::new("SELECT ?class { :n gm:hasGpu/a ?class }");
    (request.asserted, request.format) = (true, Some("csv".into()));
    assert_eq!(broker.query(&request).unwrap().body, "class\r\nurn:gridmatch:H100\r\n");
    assert_eq!(rows(&broker, "SELECT ?g { GRAPH ?g { :n a gm:Node } }"), ["source:site.concepts"]);
}

#[test]
fn an_update_inserts_into_the_default_source_and_deletes_from_all_that_can_be_written() {
    let broker = broker("concept n : Node { cpus = 4 }");
    load(&broker, "again.ttl", ":n gm:totalCPUs 4 .");
    let reply = update(
        &broker,
        "DELETE DATA { :n gm:totalCPUs 4 . gm:Linux rdfs:subClassOf gm:Unix } ; INSERT DATA { :n gm:totalCPUs 8 }",
    );
    assert_eq!((reply.added, reply.removed), (1, 1));
    assert_eq!(rows(&broker, "SELECT ?g ?c { GRAPH ?g { :n gm:totalCPUs ?c } }"), ["source:default 8"]);
    assert!(ask(&broker, "gm:Linux rdfs:subClassOf gm:Unix"));
}

#[test]
fn a_later_operation_sees_what_follows_from_an_earlier_one_and_a_failure_undoes_both() {
    let broker = broker("");
    update(&broker, "INSERT DATA { :g a gm:H100 } ; INSERT { ?g :fast true } WHERE { ?g a gm:Hopper }");
    assert!(ask(&broker, ":g :fast true"));
    broker.update(&UpdateRequest::new("INSERT DATA { :h a gm:H100 } ; DROP GRAPH <urn:none>")).unwrap_err();
    assert!(!ask(&broker, ":h ?p ?o"));
}

#[test]
fn cross_products_are_stopped_by_the_deadline_and_by_the_memory_cap() {
    let values: String = ["a", "b", "c", "d", "e", "f"]
        .map(|name| format!("VALUES ?{name} {{ {} }}", (0..60).map(|n| format!("{n} ")).collect::<String>()))
        .concat();
    let (sorted, of_values) = (
        "SELECT * { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i } ORDER BY ?i LIMIT 1",
        format!("SELECT * {{ {values} }} ORDER BY ?f LIMIT 1"),
    );
    let hurried = limited(|it| (it.query_time, it.query_memory) = (Duration::from_millis(200), usize::MAX));
    let cramped = limited(|it| it.query_memory = 16 << 20);
    for query in [sorted, &of_values] {
        assert!(refusal(&hurried, query).message().contains("deadline"));
        assert!(refusal(&cramped, query).message().contains("16 MiB of memory"));
    }
    assert!(refusal(&hurried, &format!("SELECT (COUNT(*) AS ?n) {{ {values} }}")).message().contains("deadline"));
    assert!(ask(&cramped, "?s a owl:Class"), "the broker still answers");
}

#[test]
fn service_and_load_reach_neither_the_network_nor_files() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (broker, url, site) = (broker(""), format!("http://{}/", listener.local_addr().unwrap()), Site::new());
    site.write("secret.nt", "<urn:s> <urn:p> <urn:o> .");
    assert_eq!(refusal(&broker, &format!("SELECT * {{ SERVICE <{url}> {{ ?s ?p ?o }} }}")).code(), Code::Unsupported);
    for target in [url.clone(), format!("file://{}", site.path("secret.nt").display())] {
        assert_eq!(
            broker.update(&UpdateRequest::new(format!("LOAD <{target}>"))).unwrap_err().code(),
            Code::Unsupported
        );
    }
    load(&broker, "imports.ttl", &format!("ex:o owl:imports <{url}> ."));
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn deep_brackets_are_refused() {
    assert_eq!(refusal(&broker(""), &format!("ASK {}", "{".repeat(100_000))).code(), Code::TooLarge);
}

#[test]
fn an_overridden_statement_can_be_deleted_from_its_graph() {
    let site = Site::new();
    let broker = site.open();
    try_import(&broker, "csv", "name,cpus\nn,64").unwrap();
    try_import(&broker, "slurm", "NodeName=n CPUs=62").unwrap();
    let statement = "GRAPH <urn:gridmatch:source:slurm> { :n gm:totalCPUs 62 }";
    assert!(ask(&broker, statement));
    update(&broker, &format!("DELETE DATA {{ {statement} }}"));
    assert!(!ask(&broker, statement));
    assert!(!ask(&site.open(), statement), "the deletion is stored");
}
