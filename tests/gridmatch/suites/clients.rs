//! Outside clients, as they come: Python's for SPARQL, a browser, and a fuzzer that reads the OpenAPI document.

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

fn lab() -> Site {
    let mut site = Site::with(include_str!("../../../examples/gpu-lab.concepts"));
    site.is_live = true;
    site.write("tools.concepts", include_str!("../../../examples/rendering.concepts"));
    site.json(&["load", "tools.concepts"]);
    site
}

#[test]
#[ignore = "needs Chromium, Python with pytest and playwright, axe-core in web/node_modules, and ../shared"]
fn the_console_passes_its_tests_in_a_browser() {
    let mut pytest = tool("GRIDMATCH_TEST_PYTHON");
    pytest
        .args(["-B", "-m", "pytest", "--quiet", "-p", "no:cacheprovider"])
        .arg(repository().join("tests/python/console"));
    let outcome = Outcome::from(pytest.env("GRIDMATCH_TEST_BINARY", env!("CARGO_BIN_EXE_gridmatch")).output().unwrap());
    assert_eq!(outcome.status, 0, "{}{}", outcome.out, outcome.err);
}

#[test]
#[ignore = "needs schemathesis"]
fn schemathesis_finds_no_server_error_and_no_reply_that_departs_from_the_document() {
    let site = lab();
    site.json(&["book", "gpu: Gpu", "--for", "1h"]);
    let (token, server) = (site.token("the-fuzzers-own", "admin"), site.serve(&["--query-time", "1s"]));
    let mut fuzzer = tool("GRIDMATCH_TEST_SCHEMATHESIS");
    fuzzer.current_dir(site.path("")).args([
        "run",
        &format!("{}/openapi.json", server.url),
        "--header",
        &format!("Authorization: Bearer {token}"),
    ]);
    fuzzer.args([
        "--checks",
        "not_a_server_error,response_schema_conformance",
        "--phases",
        "coverage,fuzzing",
        "--max-examples",
        "15",
        "--request-timeout",
        "120",
        "--seed",
        "1",
    ]);
    // A stream has no end, it would revoke its own token or block itself by what it finds in the lists, and the server would call the peers that it makes up.
    fuzzer.args([
        "--exclude-path",
        "/v1/peers",
        "--exclude-path",
        "/v1/events",
        "--exclude-path",
        "/v1/tokens/{id}",
        "--exclude-path",
        "/v1/people/{name}/block",
        "--suppress-health-check",
        "all",
    ]);
    let outcome = Outcome::from(fuzzer.output().unwrap());
    assert_eq!(outcome.status, 0, "{}{}", outcome.out, outcome.err);
    assert_eq!(server.call(&token, "GET /readyz", serde_json::Value::Null).status, 200);
}
