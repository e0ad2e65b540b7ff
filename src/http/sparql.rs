//! The SPARQL 1.1 Protocol.

use axum::Extension;
use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};

use super::access::ForCaller;
use super::endpoint::{Content, Endpoint};
use super::reply::{Failure, document};
use super::{description, negotiation};
use crate::api::Method::{Get, Post};
use crate::api::{QueryRequest, Role, Route, UpdateRequest};
use crate::base::diagnostic::{Code, Error, Result};

#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "the handler reads them itself, as some may be repeated")]
struct Parameters {
    /// A SPARQL query. Without one, the reply is the service description.
    query: Option<String>,
    /// Leave derived facts out.
    asserted: Option<bool>,
    /// RDF4J's way to leave derived facts out is to set this to false.
    infer: Option<bool>,
}

pub fn endpoints() -> Vec<Endpoint> {
    let bodies = Content::Document(&[
        "application/sparql-query",
        "application/sparql-update",
        "application/x-www-form-urlencoded",
    ]);
    let results = Content::Document(&["*/*"]);
    vec![
        Endpoint::new(Route::new(Get, "/sparql", "A query, by the SPARQL 1.1 Protocol"), handle, results)
            .asking::<Parameters>(),
        Endpoint::new(
            Route::new(Post, "/sparql", "A query, or a provider's update, by the same").for_uploads(),
            handle,
            results,
        )
        .taking(bodies)
        .answering(&[StatusCode::OK, StatusCode::NO_CONTENT]),
    ]
}

pub async fn handle(
    Extension(server): ForCaller,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Failure> {
    let mut parameters: Vec<(String, String)> =
        form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    if method == Method::POST {
        let text = || String::from_utf8(body.to_vec()).map_err(|_| Error::new(Code::BadValue, "the body is not UTF-8"));
        match &*negotiation::content_type(&headers) {
            "application/x-www-form-urlencoded" => parameters.extend(form_urlencoded::parse(&body).into_owned()),
            "application/sparql-query" => parameters.push(("query".into(), text()?)),
            "application/sparql-update" => parameters.push(("update".into(), text()?)),
            _ => {
                let accepted = "the body must be a form, application/sparql-query or application/sparql-update";
                return Ok((StatusCode::UNSUPPORTED_MEDIA_TYPE, accepted).into_response());
            }
        }
    }
    let all = |name: &str| {
        parameters.iter().filter(|(key, _)| key == name).map(|(_, value)| value.clone()).collect::<Vec<_>>()
    };
    let endpoint = format!("{}/sparql", server.origin(&headers));
    match (&mut all("query")[..], &mut all("update")[..]) {
        ([text], []) => {
            let request = QueryRequest {
                query: std::mem::take(text),
                asserted: all("asserted").iter().any(|value| value != "false")
                    || all("infer").iter().any(|value| value == "false"),
                format: Some(negotiation::for_rows(&headers).to_owned()),
                graph_format: Some(negotiation::for_graphs(&headers).media_type().to_owned()),
                base: Some(endpoint),
                default_graphs: all("default-graph-uri"),
                named_graphs: all("named-graph-uri"),
            };
            let reply = server.run_in_background(move |broker| broker.query(&request)).await?;
            Ok(document(&reply.media_type, reply.body))
        }
        ([], [text]) if method == Method::POST => {
            let default_graphs = all("using-graph-uri");
            let named_graphs = all("using-named-graph-uri");
            let request =
                UpdateRequest { update: std::mem::take(text), base: Some(endpoint), default_graphs, named_graphs };
            server.broker.caller().require(Role::Provider, "change sources")?;
            server.run_in_query_slot(move |broker| broker.update(&request)).await?;
            Ok(StatusCode::NO_CONTENT.into_response())
        }
        ([], []) if method != Method::POST => {
            let format = negotiation::for_graphs(&headers);
            Ok(document(format.media_type(), description::of(&endpoint, server.broker.inference(), format)?))
        }
        _ => Err(Error::new(Code::BadRequest, "a request has one `query`, or by POST one `update`").into()),
    }
}
