//! A node's facts, the site's models, imports, and sources that others have changed.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

fn upload(format: &str, path: &str, bytes: &[u8]) -> Value {
    json!({ "format": format, "path": path, "uploads": [{ "path": path, "base64": BASE64_STANDARD.encode(bytes) }] })
}

#[test]
fn state_up_is_met_by_all_that_is_in_service_and_by_nothing_else() {
    let broker = broker(
        "concept a : Node { }\n concept b : Node { state = idle }\n concept c : Node { state = up, state = drained }",
    );
    assert_eq!(exact(&broker, "state = up"), ["a", "b"]);
    assert_eq!(exact(&broker, "state != up"), ["c"]);
    assert_eq!(exact(&broker, "state != drained"), ["a", "b"]);
}

#[test]
fn suggestions_lead_to_nodes_that_are_in_service() {
    let broker = broker("concept a : Node { cpus = 64, state = drained }\n concept b : Node { cpus = 32 }");
    assert_eq!(matches(&broker, "cpus >= 128").diagnosis.unwrap().suggestions[0].goal, "cpus >= 32");
    let refusal = broker.book(&booking("cpus >= 64", "1h", |_| {})).unwrap_err();
    assert_eq!(json!(refusal)["alternatives"][0]["set"], json!({ "goal": "cpus >= 32" }), "{refusal}");
}

#[test]
fn a_node_has_each_fact_with_its_source_and_those_that_lost() {
    let (server, _site) = served(Site::new(), LAB, "");
    server.post("/v1/imports", upload("csv", "lab.csv", b"name,site,cpus,rack\ng1,lyon,64,B2\n"));
    server.post("/v1/imports", upload("slurm", "slurm.conf", b"NodeName=g1 CPUs=32 Gres=gpu:a100:1\n"));
    let node = server.get("/v1/nodes/lyon%2Fg1").json();
    let facts = rows(&node["facts"], &["part", "property", "value", "sources", "overridden"]);
    assert!(facts.contains(&r#"null rack B2 ["lab.csv"] false"#.to_owned()), "{facts:#?}");
    assert!(facts.contains(&"gpu0 class A100 [] false".to_owned()), "{facts:#?}");
    let cpus: Vec<_> = facts.iter().filter(|fact| fact.starts_with("null cpus")).collect();
    assert_eq!(cpus, [r#"null cpus 64 ["lab.csv"] false"#, r#"null cpus 32 ["slurm.conf"] true"#]);
}

#[test]
fn each_of_the_sites_models_has_a_clause_that_finds_its_cards() {
    let (server, site) = served(Site::new(), LAB, "");
    server.post("/v1/imports", upload("csv", "lab.csv", b"name,gpus\nx,3 x NVIDIA Z9000\n"));
    let models = &server.get("/v1/hardware").json()["models"];
    assert_eq!(rows(models, &["name", "cards", "most_on_node"]), ["A100 4 2", "NVIDIA Z9000 3 3"]);
    assert_eq!(exact(&site.open(), &format!("3 {}", models[1]["clause"].as_str().unwrap())), ["x"]);
}

#[test]
fn a_dry_run_says_how_each_column_and_model_of_an_upload_was_read() {
    let (server, _site) = served(Site::new(), LAB, "");
    let text = "\u{feff}Host;RAM (GiB);GPUs;Rack\ngé;512;2 x Tesla T4;B2\n";
    let mut request = upload("csv", "lab.csv", &Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    request["dry_run"] = true.into();
    let reading = &server.post("/v1/imports", request).json()["reading"];
    assert_eq!(rows(&reading["columns"], &["heading", "meaning"])[1], "RAM (GiB) its `memory`, in GiB");
    assert_eq!(rows(&reading["models"], &["written", "classes", "count"]), [r#"Tesla T4 ["T4"] 2"#]);
    assert_eq!(reading["nodes"][0][0], "gé");
}

#[test]
fn a_source_is_made_replaced_or_removed_only_at_the_version_that_was_seen() {
    let (server, _site) = served(Site::new(), LAB, "");
    let load = |text: &str, version: &Value| {
        server.post("/v1/sources", json!({ "files": [{ "path": "x.concepts", "text": text }], "if_version": version }))
    };
    let first = &load("class X : Node", &json!("none")).json()["sources"][0]["version"];
    assert_eq!(load("class Y : Node", &json!("none")).status, 409);
    let second = &load("class Y : Node", first).json()["sources"][0]["version"];
    let unload = |request| server.post("/v1/sources/x.concepts/unload", request).status;
    assert_eq!(unload(json!({ "if_version": first })), 409);
    assert_eq!(unload(json!({ "if_version": second, "dry_run": true })), 200);
    assert_eq!([unload(json!({ "if_version": second })), unload(json!({}))], [200, 404]);
}

#[test]
fn a_providers_dry_run_is_refused_as_the_load_would_be() {
    let site = Site::with(LAB);
    let [one, other] = ["one", "other"].map(|name| site.token(name, "provider"));
    let server = site.serve(&[]);
    let load = |token, path: &str, dry_run: bool| {
        let files = json!([{ "path": path, "text": "concept g : Node { cpus = 4 }" }]);
        server.call(token, "POST /v1/sources", json!({ "files": files, "dry_run": dry_run })).status
    };
    assert_eq!(load(&one, "g.concepts", false), 200);
    for path in ["g.concepts", "mine.concepts"] {
        assert_eq!([load(&other, path, true), load(&other, path, false)], [403, 403], "{path}");
    }
}
