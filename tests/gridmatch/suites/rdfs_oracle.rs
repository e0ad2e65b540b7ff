//! Our RDFS rules against sophia's reasoner, on random graphs that keep changing.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::Stdio;

use gridmatch::*;

use super::tool;
use crate::fixture::*;

const TYPE: &str = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>";

fn statement(random: &mut fastrand::Rng) -> String {
    let [c, d, p, q, x, y] = ["C", "C", "p", "p", "x", "x"].map(|kind| format!("<urn:t:{kind}{}>", random.u8(..6)));
    let schema = |local| format!("<http://www.w3.org/2000/01/rdf-schema#{local}>");
    let [subject, predicate, object] = match random.u8(..12) {
        0..=2 => [x, p, y],
        3 => [c, p, d],
        4 | 5 => [x, TYPE.into(), c],
        6 | 7 => [c, schema("subClassOf"), d],
        8 => [p, schema("subPropertyOf"), q],
        9 => [p, schema("domain"), c],
        10 => [p, schema("range"), c],
        _ => [p, schema("subPropertyOf"), schema("subClassOf")],
    };
    format!("{subject} {predicate} {object} .\n")
}

/// Reasoners differ in the axioms that they state about the RDF vocabulary, so only what is said of the graph's own terms counts.
fn about_own_terms(triples: &[u8]) -> BTreeSet<String> {
    std::str::from_utf8(triples)
        .unwrap()
        .lines()
        .filter(|line| line.starts_with("<urn:t:"))
        .map(|line| line.split_whitespace().take(3).collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
#[ignore = "needs the oracle in tests/rdfs-oracle"]
fn rdfs_conclusions_agree_with_sophias() {
    let (mut random, broker, mut graph) = (fastrand::Rng::with_seed(9), reasoner(Inference::Rdfs), Vec::new());
    for _ in 0..150 {
        graph.retain(|_| random.u8(..4) > 0);
        graph.extend((0..random.usize(1..7)).map(|_| statement(&mut random)));
        load(&broker, "graph.nt", &graph.concat());
        let (mut request, mut ours) = (ExportRequest::default(), Vec::new());
        (request.inferred, request.format) = (true, Some("nt".into()));
        broker.export(&request, &mut ours).unwrap();

        let mut oracle =
            tool("GRIDMATCH_TEST_RDFS_ORACLE").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        oracle.stdin.take().unwrap().write_all(graph.concat().as_bytes()).unwrap();
        let (ours, theirs) = (about_own_terms(&ours), about_own_terms(&oracle.wait_with_output().unwrap().stdout));
        assert!(ours.len() > graph.len());
        assert!(
            ours == theirs,
            "only ours: {:#?}\nonly theirs: {:#?}\n{}",
            &ours - &theirs,
            &theirs - &ours,
            graph.concat()
        );
    }
}
