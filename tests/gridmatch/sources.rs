//! Loading, replacing, unloading and exporting.

use gridmatch::*;

use crate::fixture::*;

fn export(broker: &Broker, format: &str) -> String {
    let (mut request, mut text) = (ExportRequest::default(), Vec::new());
    request.format = Some(format.into());
    broker.export(&request, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn loading_again_replaces_and_unloading_takes_the_consequences_too() {
    let broker = broker("concept a : Node { concept H100 }\n concept b : Node { }");
    let again = load(&broker, "site.concepts", "concept a : Node { concept H100 }");
    assert_eq!((again.sources[0].added, again.sources[0].removed, again.totals.nodes), (0, 2, 1));
    assert!(ask(&broker, "?n gm:hasGpu [ a gm:Hopper ]"));
    broker.unload("site.concepts").unwrap();
    assert!(!ask(&broker, "?g a gm:Gpu"));
    assert_eq!(broker.unload("site.concepts").unwrap_err().code(), Code::NotFound);
}

#[test]
fn a_file_from_another_path_replaces_a_source_only_when_told_to() {
    let broker = broker("");
    load(&broker, "a/lab.ttl", ":a a gm:Node .");
    assert_eq!(try_load(&broker, "b/lab.ttl", ":b a gm:Node .").unwrap_err().code(), Code::Conflict);
    let mut request = LoadRequest::new([File::new("b/lab.ttl", format!("{TURTLE} :b a gm:Node ."))]);
    request.source = Some("lab.ttl".into());
    broker.load(&request).unwrap();
    assert_eq!(rows(&broker, "SELECT ?n { ?n a gm:Node }"), ["b"]);
}

#[test]
fn one_faulty_file_stops_the_whole_load_and_names_its_line() {
    let broker = broker("");
    let files = [
        File::new("good.nt", "<urn:a> <urn:b> <urn:c> ."),
        File::new("bad.nt", "<urn:a> <urn:b> <urn:c> .\n<urn:a> <urn:b> ."),
    ];
    assert!(
        broker.load(&LoadRequest::new(files)).unwrap_err().to_string().starts_with("bad.nt:2:17: not valid N-Triples")
    );
    assert!(!ask(&broker, "<urn:a> ?p ?o"));
}

#[test]
fn blank_nodes_and_a_datasets_graphs_belong_to_their_source() {
    let broker = broker("");
    for name in ["a.nq", "b.nq"] {
        load(&broker, name, "_:x <urn:p> <urn:o> <urn:g> .");
    }
    assert_eq!(rows(&broker, "SELECT (COUNT(*) AS ?n) { GRAPH <urn:g> { ?s ?p ?o } }"), ["2"]);
    broker.unload("a").unwrap();
    assert_eq!(rows(&broker, "SELECT (COUNT(*) AS ?n) { GRAPH <urn:g> { ?s ?p ?o } }"), ["1"]);
}

#[test]
fn every_syntax_is_written_and_read_back() {
    let original = broker("");
    load(
        &original,
        "data.ttl",
        "ex:n a gm:Node ; gm:load 20.10 ; rdfs:label 'a \"b\" <c>\\n'@fr ; gm:hasGpu [ a gm:T4 ] .",
    );
    for format in ["ttl", "nt", "nq", "trig", "rdf", "n3", "jsonld"] {
        let copy = broker("");
        assert_eq!(
            load(&copy, &format!("copy.{format}"), &export(&original, format)).sources[0].source.triples,
            5,
            "{format}"
        );
        assert!(
            ask(&copy, "?n gm:load 20.10 ; rdfs:label 'a \"b\" <c>\\n'@fr ; gm:hasGpu [ a gm:Turing ]"),
            "{format}"
        );
    }
}

#[test]
fn the_foundation_and_the_examples_have_no_mistakes() {
    let read =
        |path: std::path::PathBuf| File::new(path.display().to_string(), std::fs::read_to_string(&path).unwrap());
    let files = |folder| std::fs::read_dir(repository().join(folder)).unwrap().map(|entry| read(entry.unwrap().path()));
    let (broker, loadable) =
        (broker(""), |file: &File| ![".goal", ".csv", ".toml", ".py"].iter().any(|it| file.path.ends_with(it)));
    assert_eq!(broker.status().unwrap().contradictions, 0);
    assert_eq!(messages(&broker.check(&LoadRequest::new(files("ontologies"))).unwrap().warnings), "");
    assert_eq!(messages(&broker.load(&LoadRequest::new(files("examples").filter(loadable))).unwrap().warnings), "");
    assert_eq!(exact(&broker, "TrainingNode"), ["ampere-1", "ampere-2", "hopper-1"]);
    assert_eq!(exact(&broker, "arch: Bit32, lrm: PBS"), ["agrid1.uibk.ac.at", "hydra.gup.uni-linz.ac.at"]);
}

#[test]
fn every_file_in_queries_is_a_saved_query_that_finds_something() {
    let broker = broker(
        "concept n : Node { state = down, concept T4, concept Zen3, concept Debian, concept Linux : Windows }\n concept m : Node { cpus = 1 }
         concept tool : Activity { concept MediaFile as input }",
    );
    broker.book(&BookingRequest::new("cpus = 1", "1h")).unwrap();
    for entry in std::fs::read_dir(repository().join("queries")).unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        assert!(!rows(&broker, &name).is_empty(), "{name}");
    }
}
