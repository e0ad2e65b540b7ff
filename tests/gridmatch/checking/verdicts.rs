//! What passes a check, on the command line and over HTTP.

use serde_json::json;

use super::*;

/// The exit statuses of a check of one file against the lab, without `--strict` and with it.
fn statuses(name: &str, text: &str) -> [i32; 2] {
    let site = Site::with(LAB);
    site.write(name, &request_for(name, text).files[0].text);
    [site.run(&["check", name]).status, site.run(&["check", "--strict", name]).status]
}

#[test]
fn a_violation_fails_a_check() {
    assert_eq!(statuses("a.ttl", NEEDS_MEMORY), [2, 2]);
}

#[test]
fn an_unmet_expectation_fails_a_check() {
    assert_eq!(statuses("a.expect", "count Node => 1"), [2, 2]);
}

#[test]
fn a_deactivated_shape_passes_a_strict_check() {
    assert_eq!(statuses("a.ttl", &format!("{NEEDS_MEMORY} :Sized sh:deactivated true .")), [0, 0]);
}

#[test]
fn what_is_ignored_fails_only_a_strict_check() {
    assert_eq!(statuses("a.ttl", ":S sh:targetClass gm:Node ; sh:sparql [] ."), [0, 2]);
}

#[test]
fn a_shapes_warning_fails_only_a_strict_check() {
    assert_eq!(statuses("a.ttl", &NEEDS_MEMORY.replace("sh:minCount", "sh:severity sh:Warning ; sh:minCount")), [0, 2]);
}

#[test]
fn the_report_is_all_that_is_printed_so_that_it_can_be_loaded() {
    let site = Site::with(LAB);
    site.write("a.ttl", turtle(NEEDS_MEMORY));
    let broker = broker("");
    load(&broker, "report.ttl", &site.run(&["check", "--report", "a.ttl"]).out);
    assert_eq!(rows(&broker, "SELECT ?node ?path { [] sh:focusNode ?node ; sh:resultPath ?path }"), ["spare memory"]);
}

#[test]
fn an_http_client_gets_the_verdict_and_the_report() {
    let site = Site::with(LAB);
    let server = site.serve(&[]);
    let body = json!({ "files": [{ "path": "a.ttl", "text": turtle(NEEDS_MEMORY) }], "strict": true, "report": true });
    let reply = server.post("/v1/check", body).json();
    assert_eq!([&reply["verdict"]["passed"], &reply["verdict"]["violations"]], [&json!(false), &json!(1)]);
    assert!(reply["report"].as_str().unwrap().contains("sh:conforms false"));
}

#[test]
fn a_load_refuses_the_options_of_a_check() {
    let mut request = request_for("a.ttl", "");
    request.strict = true;
    assert_eq!(refusal(broker("").load(&request)), Code::BadRequest);
}
