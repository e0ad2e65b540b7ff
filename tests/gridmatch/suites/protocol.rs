//! The W3C's SPARQL Protocol and Graph Store Protocol tests, against a running server.

use oxigraph::io::RdfFormat;
use oxigraph::sparql::results::QueryResultsFormat;

use super::assert_only_excluded;
use super::manifest::*;
use crate::fixture::*;

fn has_status(reply: &Reply, name: &str) -> bool {
    match name.strip_prefix("StatusCode") {
        Some(class) => class[..1] == reply.status.to_string()[..1],
        None => {
            ureq::http::StatusCode::from_u16(reply.status).unwrap().canonical_reason().unwrap().replace(' ', "") == name
        }
    }
}

fn conversation(server: &Server, test: Item<'_>) -> Result<(), String> {
    let data: String = test
        .dataset()
        .iter()
        .map(|it| format!("GRAPH {} {{ {} {} {} }}\n", it.graph_name, it.subject, it.predicate, it.object))
        .collect();
    assert_eq!(
        server
            .send(
                "POST",
                "/sparql",
                &[("content-type", "application/sparql-update")],
                &format!("DROP ALL ; INSERT DATA {{ {data} }}")
            )
            .status,
        204
    );
    let mut location = String::new();
    for request in test.get("action").unwrap().list("requests") {
        let path = request.get("absolutePath").unwrap().value().replace("$LOCATION$", &location);
        let path = path.strip_prefix("/gsp").map_or(path.clone(), |rest| format!("/graphs{rest}"));
        let headers: Vec<_> = request
            .list("headers")
            .iter()
            .map(|it| ["fieldName", "fieldValue"].map(|field| it.get(field).unwrap().value()).into())
            .collect();
        let body = request.get("body").map_or(Vec::new(), |body| {
            match (body.get("characterEncoding").unwrap().value(), body.get("chars").unwrap().value()) {
                ("UTF-16", text) => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
                (_, text) => text.into(),
            }
        });
        let reply =
            try_send(request.get("methodName").unwrap().value(), &format!("{}{path}", server.url), &headers, &body)
                .unwrap();
        location = reply.header("location").to_owned();

        let (expected, kind) = (request.get("resp").unwrap(), reply.header("content-type"));
        let mut is_right = expected.all("expectedStatus").iter().any(|status| has_status(&reply, status.local()));
        is_right &= expected
            .list("headers")
            .iter()
            .all(|it| reply.header(it.get("fieldName").unwrap().value()) == it.get("fieldValue").unwrap().value());
        is_right &=
            expected.get("expectedBoolean").is_none_or(|truth| reply.json()["boolean"] == (truth.value() == "true"));
        is_right &= expected.get("expectedFormat").is_none_or(|format| match format.value() {
            "RDF" => RdfFormat::from_media_type(kind).is_some(),
            _ => QueryResultsFormat::from_media_type(kind).is_some(),
        });
        if !is_right {
            return Err(format!("{path}: {} {kind} {}", reply.status, reply.body));
        }
        if let Some(graph) = expected.get("body").and_then(|body| body.get("chars")) {
            let [found, expected] =
                [&reply.body, graph.value()].map(|text| statements(&parse_graph(RdfFormat::Turtle, text)));
            compare(&found, &expected)?;
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs ../shared"]
fn the_w3c_protocol_suites_pass() {
    let (manifests, site) = (Manifests::read(), Site::new());
    let server = site.serve(&["--inference", "none"]);
    let tests: Vec<_> = manifests.entries().filter(|test| test.kind().ends_with("ProtocolTest")).collect();
    let failures: Vec<_> =
        tests.iter().filter_map(|test| Some((test.name(), conversation(&server, *test).err()?))).collect();
    assert_only_excluded(&failures, &[]);
    assert_eq!(tests.len(), 34 + 13);
}
