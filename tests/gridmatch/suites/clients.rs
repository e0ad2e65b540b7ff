//! Python's usual SPARQL clients, as they come.

use super::tool;
use crate::fixture::*;

#[test]
#[ignore = "needs Python with rdflib and SPARQLWrapper"]
fn sparqlwrapper_and_rdflib_work_against_the_server() {
    let site = Site::with("concept n1 : Node { cpus = 8, concept H100 }");
    let server = site.serve(&[]);
    let output = tool("GRIDMATCH_TEST_PYTHON")
        .arg(repository().join("tests/python/clients.py"))
        .arg(format!("{}/sparql", server.url))
        .output();
    let outcome = Outcome::from(output.unwrap());
    assert_eq!((outcome.status, outcome.out.trim()), (0, "ok"), "{}", outcome.err);
}
